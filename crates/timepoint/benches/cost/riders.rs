//! What riders' apps and displays ask of a server with a live fleet.

use anyhow::Context;
use serde_json::Value;

use crate::binary::Server;
use crate::interfaces::{CONNECTIONS, send};
use crate::network::Network;

const REQUESTS: usize = 5000;
/// How many replies the stated size is the mean of.
const SAMPLES: usize = 20;
const FEED: &str = "/feed/realtime/trip_updates.pb";
/// About as many vehicles as a phone's map of a city centre shows.
const IN_A_BOX: usize = 175;

pub async fn measure(network: &Network, server: &Server) -> anyhow::Result<()> {
    let get = async |path: &str| -> anyhow::Result<Value> {
        let reply = server.client.get(format!("{}{path}", server.url)).send().await?;
        Ok(serde_json::from_slice(&reply.error_for_status()?.bytes().await?)?)
    };
    let fleet = get("/v2/vehiclepositions?limit=10000").await?;
    let fleet = fleet["features"].as_array().context("no vehicles")?;
    let map = get("/v2/public/vehiclepositions").await?;
    let map = map["features"].as_array().context("no vehicles")?;
    let stops: Vec<_> =
        network.timetable.stops.iter().filter(|stop| !stop.calls.is_empty()).collect();

    let stop = || escaped(&stops[fastrand::usize(..stops.len())].id);
    let vehicle = || text(&any(map)["properties"]["vehicle_id"]);
    let trip = || text(&any(fleet)["properties"]["trip"]["gtfs"]["trip_id"]);
    // A vehicle asks about its next stop.
    let mut arrivals = Vec::new();
    for marker in map {
        let [vehicle, trip] = ["vehicle_id", "gtfs_trip_id"].map(|it| &marker["properties"][it]);
        let is_it = |it: &&Value| it["properties"]["trip"]["gtfs"]["trip_id"] == *trip;
        let next = fleet
            .iter()
            .find(is_it)
            .map(|it| &it["properties"]["last_position"]["next_stop"]["id"]);
        let next = next.filter(|next| next.is_string());
        arrivals
            .extend(next.map(|next| format!("stopId={}&vehicleId={}", text(next), text(vehicle))));
    }
    let boxes: Vec<_> = (0..100).map(|_| box_around(any(map), map)).collect();

    let scopes = "scopes=info&scopes=stop_times&scopes=shapes&scopes=vehicle_descriptor";
    #[rustfmt::skip]
    let kinds: [(&str, usize, &dyn Fn() -> String); 14] = [
        ("a board of up to 20 rows", 1, &|| format!("/v2/pid/departureboards?ids={}&limit=20", stop())),
        ("an app's board of up to 30 rows", 1, &|| format!(r#"/v2/public/departureboards?stopIds={{"0":["{}"]}}&limit=30&minutesAfter=360"#, stop())),
        ("a transfer board, v3", 1, &|| format!("/v3/pid/transferboards?stopId={}", stop())),
        ("a transfer board, v4", 1, &|| format!("/v4/pid/transferboards?{}", any(&arrivals))),
        ("the vehicles in a box", 1, &|| format!("/v2/public/vehiclepositions?boundingBox={}", any(&boxes))),
        ("all vehicles", 5, &|| "/v2/public/vehiclepositions".into()),
        ("a vehicle", 1, &|| format!("/v2/public/vehiclepositions/{}?scopes=info", vehicle())),
        ("a vehicle, four scopes", 1, &|| format!("/v2/public/vehiclepositions/{}?{scopes}", vehicle())),
        ("100 live trips in full", 5, &|| "/v2/vehiclepositions?limit=100".into()),
        ("a live trip in full", 1, &|| format!("/v2/vehiclepositions/{}?includeNotTracking=true", trip())),
        ("a trip of the timetable, four scopes", 1, &|| format!("/v2/public/gtfs/trips/{}?{scopes}", trip())),
        ("a stop", 1, &|| format!("/v2/gtfs/stops/{}", stop())),
        ("the infotexts", 1, &|| "/v3/pid/infotexts".into()),
        ("serving trip_updates.pb", 5, &|| FEED.into()),
    ];
    for (name, fewer, path) in kinds {
        ask(server, name, REQUESTS / fewer, "identity", path).await?;
    }
    ask(server, "serving trip_updates.pb, gzipped", REQUESTS / 5, "gzip", &|| FEED.into()).await
}

async fn ask(
    server: &Server,
    name: &str,
    count: usize,
    coding: &str,
    path: &dyn Fn() -> String,
) -> anyhow::Result<()> {
    let request =
        || server.client.get(format!("{}{}", server.url, path())).header("accept-encoding", coding);
    let mut bytes = 0;
    for _ in 0..SAMPLES {
        bytes += request().send().await?.bytes().await?.len();
    }
    let name = format!("{name} ({:.1} kB)", bytes as f64 / SAMPLES as f64 / 1e3);
    let work = async { send((0..count).map(|_| request()), CONNECTIONS).await.map(|()| count) };
    server.cost(&name, work).await
}

/// The smallest square around a marker that holds [`IN_A_BOX`] of them.
fn box_around(centre: &Value, markers: &[Value]) -> String {
    let place =
        |it: &Value| [0, 1].map(|at| it["geometry"]["coordinates"][at].as_f64().unwrap_or(0.0));
    let [x, y] = place(centre);
    let mut reaches: Vec<_> =
        markers.iter().map(place).map(|[a, b]| (a - x).abs().max((b - y).abs())).collect();
    reaches.sort_by(f64::total_cmp);
    let reach = reaches[IN_A_BOX.min(reaches.len()) - 1];
    format!("{},{},{},{}", y + reach, x - reach, y - reach, x + reach)
}

fn any<T>(items: &[T]) -> &T {
    &items[fastrand::usize(..items.len())]
}

fn text(value: &Value) -> String {
    escaped(value.as_str().unwrap_or_default())
}

fn escaped(id: &str) -> String {
    form_urlencoded::byte_serialize(id.as_bytes()).collect::<String>().replace('+', "%20")
}
