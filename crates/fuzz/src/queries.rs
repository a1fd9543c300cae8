//! Queries, as `view/id?query`, to Golemio's views of the town. Every answer is JSON.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use timepoint::inputs::json;
use timepoint_engine::Snapshot;
use timepoint_views::alerts::Alerts;
use timepoint_views::golemio::side_data::SideData;
use timepoint_views::golemio::{self as views, MapQuery, Preset, Reply, Request, Scene, lookups};

use crate::town::{self, NOW, TIMETABLE};

static SNAPSHOT: LazyLock<Arc<Snapshot>> = LazyLock::new(|| {
    let fleet = json!([
        {"vehicle_id": "service-0-9001", "trip_id": "9_out", "latitude": 50.08, "longitude": 14.421},
        {"vehicle_id": "service-3-1001", "trip_id": "350_north", "latitude": 50.078, "longitude": 14.428},
        {"vehicle_id": "train-9301", "trip_number": 9301, "latitude": 50.08, "longitude": 14.42},
        {"vehicle_id": "service-0-5500", "latitude": 50.09, "longitude": 14.41},
    ]);
    let reports = json::batch(fleet.to_string().as_bytes()).unwrap();
    Arc::new(town::take(&TIMETABLE, &reports).unwrap())
});
static ALERTS: LazyLock<Alerts> = LazyLock::new(|| {
    let alert = json!({
        "source_id": "works", "header_text": "Works", "description_text": "Use the other side",
        "stops": ["U3Z1"], "routes": ["L9"], "in_feed": true, "organization_name": "Town",
        "active_periods": [{"start": "2026-05-01T00:00:00Z"}],
        "created_at": "2026-05-01T00:00:00Z", "updated_at": "2026-05-01T00:00:00Z",
    });
    Alerts::new(vec![serde_json::from_value(alert).unwrap()])
});
static PRESETS: LazyLock<Vec<Preset>> = LazyLock::new(|| {
    serde_json::from_value(json!([{"name": "hall", "query": "?aswIds=3&limit=4"}])).unwrap()
});
static SIDE: LazyLock<SideData> = LazyLock::new(town::side_data);

pub fn run(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let (path, query) = text.split_once('?').unwrap_or((&text, ""));
    let (name, id) = path.split_once('/').unwrap_or((path, ""));
    let Some(view) = view(name) else { return false };
    let scene =
        Scene { snapshot: &SNAPSHOT, alerts: &ALERTS, presets: &PRESETS, side: &SIDE, now: NOW };
    view(scene, Request { id, query })
        .map(|answer| serde_json::from_slice::<Value>(&answer).unwrap())
        .is_ok()
}

fn view(name: &str) -> Option<fn(Scene<'_>, Request<'_>) -> Reply> {
    Some(match name {
        "board" => views::departure_board,
        "public_board" => views::public_board,
        "station_transfers" => views::station_transfers,
        "vehicle_transfers" => views::vehicle_transfers,
        "infotexts" => views::infotexts,
        "events" => views::events,
        "map" => |scene, request| {
            let (query, mut map) = (MapQuery::parse(request.query)?, views::Map::default());
            Ok(views::feature_collection(&map.markers(&query, scene), ""))
        },
        "vehicle_detail" => views::vehicle_detail,
        "live_trips" => |scene, request| Ok(views::live_trips(scene, request)?.0),
        "live_trip" => |scene, request| {
            let (is_wanted, _) = views::trail_wanted(scene, request)?;
            views::live_trip(scene, request, is_wanted.then_some(&[]))
        },
        "trip_detail" => views::trip_detail,
        "services" => lookups::services,
        "routes" => lookups::routes,
        "route" => lookups::route,
        "trips" => lookups::trips,
        "trip" => lookups::trip,
        "shape" => lookups::shape,
        "stops" => lookups::stops,
        "stop" => lookups::stop,
        "stop_times" => lookups::stop_times,
        _ => return None,
    })
}
