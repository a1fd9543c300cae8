//! What a server prints once it is ready: where it listens, and something to try.

use std::io::{self, Write};

use reqwest::Url;
use timepoint_timetable::Timetable;

use crate::server::{Live, Server};

pub fn print(server: &Server, live: &Live, new_token: Option<&str>) -> anyhow::Result<()> {
    let (snapshot, now) = live.now();
    let (timetable, http) = (&snapshot.timetable, server.http.plain);
    let (routes, stops, trips) =
        (timetable.routes.len(), timetable.stops.len(), timetable.trips.len());
    let board = format!("http://{http}/v2/pid/departureboards");
    let board = Url::parse_with_params(&board, [("ids", busiest_stop(timetable))])?;
    let time = now.timestamp().to_zoned_datetime(timetable.zone.clone());
    let token = new_token.map(|token| format!("  Admin token   {token}  (shown only this once)\n"));
    let secure =
        server.http.secure.zip(server.mqtt.secure).map(|(https, mqtts)| {
            format!("  Over TLS      https://{https}  and  mqtts://{mqtts}\n")
        });
    let tcp: Vec<_> = server
        .tcp
        .iter()
        .map(|(name, address)| format!("  {name:12}  tcp://{address}\n"))
        .collect();
    let open = server
        .hub
        .front
        .access
        .trusts_local
        .then_some("  Programs on this machine need no token (--no-auth).\n");
    write!(
        io::stdout(),
        "Timepoint is serving {routes} routes, {stops} stops and {trips} trips. Its clock says {}.

  Departures    {board}
  Map layer     http://{http}/v2/public/vehiclepositions
  Vehicles      http://{http}/feed/realtime/vehicle_positions.json  (or .pb)
  Predictions   http://{http}/feed/realtime/trip_updates.json  (or .pb)

  Reports       http://{http}/api/telemetry/
                mqtt://{}  on transit/vehicle/<id>/position
  Every route   http://{http}/openapi.json
{}{}{}{}
Press Ctrl-C to stop.
",
        time.strftime("%Y-%m-%d %H:%M %Z"),
        server.mqtt.plain,
        tcp.concat(),
        secure.unwrap_or_default(),
        token.unwrap_or_default(),
        open.unwrap_or_default(),
    )?;
    Ok(())
}

/// The first of the stops with the most departures, or its station.
fn busiest_stop(timetable: &Timetable) -> &str {
    let mut departures = vec![0; timetable.stops.len()];
    for pattern in &timetable.patterns {
        for call in &pattern.calls[..pattern.calls.len() - 1] {
            departures[timetable.stops[call.stop].parent.unwrap_or(call.stop).index()] +=
                pattern.starts.len();
        }
    }
    let busiest =
        timetable.stops.iter().zip(departures).rev().max_by_key(|&(_, departures)| departures);
    busiest.map_or("", |(stop, _)| &stop.id)
}
