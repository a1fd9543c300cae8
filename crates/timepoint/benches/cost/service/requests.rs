//! What riders' apps, displays and staff ask, about stops and vehicles drawn at random.

use anyhow::Context;
use serde_json::Value;
use timepoint_timetable::Stop;

use crate::network::Network;

/// Of each kind.
const PATHS: usize = 2000;
/// About as many vehicles as a phone's map of a city centre shows.
const IN_A_BOX: usize = 175;
const SCOPES: &str = "scopes=info&scopes=stop_times&scopes=shapes&scopes=vehicle_descriptor";

pub struct Requests {
    /// Each kind's name and paths. The first is a stop display's board.
    pub kinds: Vec<(&'static str, Vec<String>)>,
    markers: Vec<[f64; 2]>,
}

impl Requests {
    /// The vehicles are those that the server at `url` has.
    pub async fn draw(
        network: &Network,
        client: &reqwest::Client,
        url: &str,
    ) -> anyhow::Result<Self> {
        let features = async |path: &str| -> anyhow::Result<Vec<Value>> {
            let reply = client.get(format!("{url}{path}")).send().await?.error_for_status()?;
            let mut reply: Value = serde_json::from_slice(&reply.bytes().await?)?;
            let features: Vec<Value> = serde_json::from_value(reply["features"].take())?;
            features.first().context("no vehicles")?;
            Ok(features)
        };
        let (map, fleet) = (
            features("/v2/public/vehiclepositions").await?,
            features("/v2/vehiclepositions?limit=5000").await?,
        );
        let place =
            |it: &Value| [0, 1].map(|at| it["geometry"]["coordinates"][at].as_f64().unwrap_or(0.0));
        let mut requests = Self { kinds: Vec::new(), markers: map.iter().map(place).collect() };
        let boxes: Vec<_> =
            (0..100).map(|_| requests.box_around(*any(&requests.markers))).collect();
        let timetable = &network.timetable;
        let stops: Vec<_> = timetable.stops.iter().filter(|stop| !stop.calls.is_empty()).collect();
        let post = |stop: &Stop| format!("{}_{}", timetable.nodes[stop.node].number, stop.post);
        // A vehicle asks about its next stop.
        let arrivals = fleet.iter().map(|it| &it["properties"]).filter_map(|it| {
            let next = timetable.stops.find(it["last_position"]["next_stop"]["id"].as_str()?)?;
            let number = it["trip"]["vehicle_registration_number"].to_string();
            let number = it["trip"]["vehicle_id"].as_str().unwrap_or(&number);
            Some(format!(
                "aswId={}&routeType=3&vehicleRegistrationNumber={number}",
                post(&timetable.stops[next])
            ))
        });
        let arrivals: Vec<_> = arrivals.collect();

        let stop = || escaped(&any(&stops).id);
        let word = || escaped(any(&stops).name.split(' ').next().unwrap_or_default());
        let near = || {
            any(&requests.markers)
                .map(|it| it.to_string())
                .into_iter()
                .rev()
                .collect::<Vec<_>>()
                .join(",")
        };
        let vehicle = || text(&any(&map)["properties"]["vehicle_id"]);
        let trip = || text(&any(&fleet)["properties"]["trip"]["gtfs"]["trip_id"]);
        let route = || text(&any(&fleet)["properties"]["trip"]["gtfs"]["route_id"]);
        let date = timepoint_timetable::ServiceDate::at(network.start, &timetable.zone).civil();
        #[rustfmt::skip]
        let kinds: [(&str, &dyn Fn() -> String); 22] = [
            ("A board of up to 20 rows", &|| format!("/v2/pid/departureboards?ids={}&limit=20", stop())),
            ("An app's board of up to 30 rows", &|| format!("/v2/public/departureboards?stopIds=%7B%220%22:%5B%22{}%22%5D%7D&limit=30&minutesAfter=360", stop())),
            ("A transfer board, v3", &|| format!("/v3/pid/transferboards?stopId={}", stop())),
            ("A transfer board, v4", &|| format!("/v4/pid/transferboards?{}", any(&arrivals))),
            ("The vehicles in a box", &|| format!("/v2/public/vehiclepositions?boundingBox={}", any(&boxes))),
            ("All vehicles", &|| "/v2/public/vehiclepositions".into()),
            ("A vehicle", &|| format!("/v2/public/vehiclepositions/{}?scopes=info", vehicle())),
            ("A vehicle, four scopes", &|| format!("/v2/public/vehiclepositions/{}?{SCOPES}", vehicle())),
            ("100 live trips in full", &|| format!("/v2/vehiclepositions?limit=100&offset={}", fastrand::usize(..=fleet.len().saturating_sub(100).min(1000)))),
            ("A live trip in full", &|| format!("/v2/vehiclepositions/{}?includeNotTracking=true", trip())),
            ("A trip of the timetable, four scopes", &|| format!("/v2/public/gtfs/trips/{}?{SCOPES}", trip())),
            ("A trip", &|| format!("/v2/gtfs/trips/{}", trip())),
            ("A route", &|| format!("/v2/gtfs/routes/{}", route())),
            ("A stop", &|| format!("/v2/gtfs/stops/{}", stop())),
            ("20 of a stop's times", &|| format!("/v2/gtfs/stoptimes/{}?date={date}&limit=20", stop())),
            ("A search for 10 stops", &|| format!("/v2/gtfs/stops?search={}&limit=10", word())),
            ("The 10 nearest stops", &|| format!("/v2/gtfs/stops?latlng={}&limit=10", near())),
            ("The infotexts", &|| "/v3/pid/infotexts".into()),
            ("A stop display's page", &|| format!("/board/{}", stop())),
            ("Databús: a vehicle's record", &|| format!("/api/vehicle/{}/", vehicle())),
            ("The console's fleet", &|| "/api/fleet/".into()),
            ("What needs attention", &|| "/api/attention/".into()),
        ];
        let kinds = kinds.map(|(name, path)| (name, (0..PATHS).map(|_| path()).collect()));
        requests.kinds = kinds.into();
        Ok(requests)
    }

    pub fn board(&self) -> &str {
        any::<String>(&self.kinds[0].1)
    }

    /// The smallest square around a longitude and latitude that holds [`IN_A_BOX`] vehicles.
    pub fn box_around(&self, [x, y]: [f64; 2]) -> String {
        let reach = |[a, b]: &[f64; 2]| (a - x).abs().max((b - y).abs());
        let mut reaches: Vec<_> = self.markers.iter().map(reach).collect();
        let place = IN_A_BOX.min(reaches.len()) - 1;
        let reach = *reaches.select_nth_unstable_by(place, f64::total_cmp).1;
        format!("{:.5},{:.5},{:.5},{:.5}", y + reach, x - reach, y - reach, x + reach)
    }
}

fn any<T>(items: &[T]) -> &T {
    &items[fastrand::usize(..items.len())]
}

fn text(value: &Value) -> String {
    escaped(value.as_str().unwrap_or_default())
}

fn escaped(id: &str) -> String {
    percent_encoding::utf8_percent_encode(id, percent_encoding::NON_ALPHANUMERIC).to_string()
}
