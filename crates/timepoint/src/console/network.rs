//! The whole network as one small `GeoJSON` document, made once for each timetable.

use std::collections::BTreeSet;
use std::sync::{Arc, Weak};

use foldhash::HashSet;
use serde_json::{Value, json};
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{StopIdx, Timetable};
use tokio::sync::Mutex;
use tokio::task::block_in_place;

use super::assets::Body;
use crate::http::{Call, Reply};

/// Less than a lane's width, so a line stays on its street.
const TOLERANCE_M: f64 = 3.0;

/// The weak pointer keeps the address from being reused, and not the timetable in memory.
pub type Cache = Mutex<Option<(Weak<Timetable>, Body)>>;

pub async fn get(call: Call) -> Reply {
    let timetable = call.live()?.snapshot().timetable.clone();
    let mut cache = call.front().console.network.lock().await;
    cache.take_if(|(made_from, _)| made_from.as_ptr() != Arc::as_ptr(&timetable));
    let (_, body) = cache.get_or_insert_with(|| {
        let json = block_in_place(|| collection(&timetable).to_string());
        (Arc::downgrade(&timetable), Body::new("application/geo+json", json.into()))
    });
    Ok(body.send(&call))
}

fn collection(timetable: &Timetable) -> Value {
    let (mut lines, mut drawn) = (vec![Vec::new(); timetable.routes.len()], HashSet::default());
    for pattern in &timetable.patterns {
        if drawn.insert((pattern.route, Arc::as_ptr(&pattern.path))) {
            let line = pattern.path.simplified(TOLERANCE_M).into_iter().map(rounded);
            lines[pattern.route.index()].push(line.collect::<Vec<_>>());
        }
    }
    let routes = timetable.routes.iter().zip(lines).filter(|(_, lines)| !lines.is_empty());
    let routes = routes.map(|(route, lines)| {
        let properties = json!({
            "id": route.id, "name": route.name, "long_name": route.long_name, "color": route.color,
        });
        feature("MultiLineString", &json!(lines), &properties)
    });
    let stops = timetable.stops.indices().filter_map(|stop| stop_feature(stop, timetable));
    json!({"type": "FeatureCollection", "features": routes.chain(stops).collect::<Vec<_>>()})
}

/// A station has the routes of its platforms. A stop with none may yet serve in a detour.
fn stop_feature(index: StopIdx, timetable: &Timetable) -> Option<Value> {
    let stop = &timetable.stops[index];
    let calls = timetable.with_children(index).flat_map(|it| &timetable.stops[it].calls);
    let routes: BTreeSet<&str> =
        calls.map(|&(pattern, _)| timetable.routes.id(timetable.patterns[pattern].route)).collect();
    let position = stop.position.filter(|_| stop.is_platform() || !routes.is_empty())?;
    let mut properties = json!({"id": stop.id, "name": stop.name, "routes": routes});
    if let Some(parent) = stop.parent {
        properties["parent"] = timetable.stops.id(parent).into();
    }
    Some(feature("Point", &json!(rounded(position)), &properties))
}

fn feature(kind: &str, coordinates: &Value, properties: &Value) -> Value {
    let geometry = json!({"type": kind, "coordinates": coordinates});
    json!({"type": "Feature", "geometry": geometry, "properties": properties})
}

/// To about a metre.
fn rounded(position: Position) -> [f64; 2] {
    [position.longitude, position.latitude].map(|degrees| (degrees * 1e5).round() / 1e5)
}
