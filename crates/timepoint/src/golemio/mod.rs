//! Golemio PID's interface: its routes, and Prague's inputs. The answers are made in the `views`
//! crate, and the inputs only translate.

mod answers;
mod batch;
mod dpp;
mod jis;
mod moment;
mod mpvnet;
pub mod offline;
pub mod side_files;
mod streams;
pub mod tcp;
mod telmax;
mod xml;

pub use answers::look;
use answers::{Caching, LIVE, STATIC};
use axum::http::StatusCode;
pub use moment::Moment;
pub use streams::board_stream;
use timepoint_views::golemio::{self as views, lookups};

use crate::access::Roles;
use crate::http::Route;

const SELECTORS: &str = "ids aswIds cisIds names";
const BOARD: &str = "minutesBefore minutesAfter timeFrom includeMetroTrains airCondition preferredTimezone \
    mode order filter skip limit total offset appendHeadsignsLimit preset";
const MAP: &str = "boundingBox routeShortName routeType";

pub fn routes() -> Vec<Route> {
    let mut routes = riders_routes();
    // Golemio's code, its OpenAPI file and its manual each give another prefix.
    for prefix in ["/v1", "/v2", "/input-gateway/v1"] {
        let line = |path| format!("POST {prefix}/{path}");
        let positions =
            Route::new(&line("vehiclepositions"), "Send a batch from MPVNet", mpvnet::post);
        let notices = [
            Route::new(&line("jis/events"), "Add, change or withdraw events", jis::events),
            Route::new(&line("jis/infotexts"), "Replace the stop displays' texts", jis::infotexts),
            Route::new(&line("ropidgtfs/presets"), "Replace the saved displays", jis::presets),
        ];
        let notices = notices
            .map(|route| route.open_to(Roles::DISPATCH).bulk("application/json").takes("[object]"));
        let inputs =
            notices.into_iter().chain([positions.open_to(Roles::GATEWAYS).bulk("text/xml")]);
        routes.extend(inputs.map(|route| route.answers(StatusCode::NO_CONTENT)));
    }
    routes
}

#[rustfmt::skip]
fn riders_routes() -> Vec<Route> {
    const TEXTS: Caching = "public, s-maxage=10, stale-while-revalidate=10";
    const APPS: Caching = "public, s-maxage=3, stale-while-revalidate=2";
    const EVENTS: &[&str] = &["text/event-stream"];
    let view = answers::route;
    let routes = [
        (Route::new("GET /v2/pid/departureboards", "A stop display", answers::departure_board).query(SELECTORS.split(' ')), BOARD),
        (view("/v2/public/departureboards", "Departures from groups of stops", APPS, views::public_board).misses_with("[object]"), "stopIds limit routeShortNames minutesBefore minutesAfter"),
        (view("/v3/pid/transferboards", "Changes at a station", LIVE, views::station_transfers).misses_with("empty-board"), "cisId stopId tripNumber timeFrom"),
        (view("/v4/pid/transferboards", "Changes from an arriving vehicle", LIVE, views::vehicle_transfers).misses_with("empty-board"), "aswId stopId vehicleRegistrationNumber vehicleId routeType timeFrom limit"),
        (view("/v3/pid/departurepresets", "The saved displays", TEXTS, views::presets), ""),
        (view("/v3/pid/infotexts", "The stop displays' texts", TEXTS, views::infotexts), "includeFuture"),
        (view("/v2/pid/infotexts", "The same, at their former address", TEXTS, views::infotexts), "includeFuture"),
        (view("/v1/jis/events/custom-format", "Incidents and changes to the service", LIVE, views::events), "displayPeriodStart displayPeriodEnd organizationNames type"),
        (Route::new("GET /v2/public/vehiclepositions", "A point for each vehicle", answers::map), MAP),
        (view("/v2/public/vehiclepositions/{id}", "A vehicle; `;gtfsTripId=` after its id chooses a trip", LIVE, views::vehicle_detail), "scopes"),
        (Route::new("GET /v2/vehiclepositions", "Live trips in full", answers::live_trips), "limit offset includeNotTracking includeNotPublic cisTripNumber preferredTimezone routeId routeShortName updatedSince"),
        (Route::new("GET /v2/vehiclepositions/{id}", "A live trip", answers::live_trip), "includeNotTracking includePositions preferredTimezone"),
        (view("/v2/public/gtfs/trips/{id}", "A trip as the timetable has it", STATIC, views::trip_detail), "scopes"),
        (view("/v2/gtfs/services", "Calendars", STATIC, lookups::services), "date limit offset"),
        (view("/v2/gtfs/routes", "Routes", STATIC, lookups::routes), "limit offset"),
        (view("/v2/gtfs/routes/{id}", "A route", STATIC, lookups::route), ""),
        (view("/v2/gtfs/trips", "Trips", STATIC, lookups::trips), "stopId date limit offset"),
        (view("/v2/gtfs/trips/{id}", "A trip", STATIC, lookups::trip), "includeShapes includeStops includeStopTimes includeService includeRoute date"),
        (view("/v2/gtfs/shapes/{id}", "A shape's points", STATIC, lookups::shape), "limit offset"),
        (view("/v2/gtfs/stops", "Stops; `search` ignores case and accents", STATIC, lookups::stops).query(SELECTORS.split(' ')), "search latlng range limit offset"),
        (view("/v2/gtfs/stops/{id}", "A stop", STATIC, lookups::stop), ""),
        (view("/v2/gtfs/stoptimes/{id}", "A stop's timetable", STATIC, lookups::stop_times), "date from to includeStop limit offset"),
        (Route::new("GET /v2/stream/departureboards", "A stop display, as server-sent events", streams::board).gives(EVENTS).token_in_url().query(SELECTORS.split(' ')), BOARD),
        (Route::new("GET /v2/stream/vehiclepositions", "The vehicles in a box, as server-sent events", streams::vehicles).gives(EVENTS).token_in_url(), MAP),
    ];
    routes.into_iter().map(|(route, names)| route.for_riders().query(names.split_whitespace())).collect()
}
