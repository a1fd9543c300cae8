//! What a server prints once it is ready: where it listens, and something to try.

use std::io::{self, Write};
use std::net::SocketAddr;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Url;
use timepoint_timetable::Timetable;

use crate::server::{Addresses, Live, Server};

pub fn print(server: &Server, live: &Live, new_token: Option<&str>) -> anyhow::Result<()> {
    let http = server.http.plain;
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
    let inputs = format!(
        "
  Reports       http://{http}/api/telemetry/
                mqtt://{}  on transit/vehicle/<id>/position
  Every route   http://{http}/openapi.json
{}{}{}{}",
        server.mqtt.plain,
        tcp.concat(),
        secure.unwrap_or_default(),
        token.unwrap_or_default(),
        open.unwrap_or_default(),
    );
    print_around(&inputs, http, live)
}

pub fn print_for_replica(http: Addresses, live: &Live) -> anyhow::Result<()> {
    let secure = http.secure.map(|https| format!("  Over TLS      https://{https}\n"));
    let rest = format!("{}\n  This is a read replica.\n", secure.unwrap_or_default());
    print_around(&rest, http.plain, live)
}

fn print_around(rest: &str, http: SocketAddr, live: &Live) -> anyhow::Result<()> {
    let (snapshot, now) = live.now();
    let timetable = &snapshot.timetable;
    let (routes, stops, trips) =
        (timetable.routes.len(), timetable.stops.len(), timetable.trips.len());
    let board = format!("http://{http}/v2/pid/departureboards");
    let stop = busiest_stop(timetable);
    let board = Url::parse_with_params(&board, [("ids", stop)])?;
    let display = utf8_percent_encode(stop, NON_ALPHANUMERIC);
    let time = now.timestamp().to_zoned_datetime(timetable.zone.clone());
    write!(
        io::stdout(),
        "Timepoint is serving {routes} routes, {stops} stops and {trips} trips. Its clock says {}.

  Console       http://{http}/
  Stop display  http://{http}/board/{display}

  Departures    {board}
  Map layer     http://{http}/v2/public/vehiclepositions
  Vehicles      http://{http}/feed/realtime/vehicle_positions.json  (or .pb)
  Predictions   http://{http}/feed/realtime/trip_updates.json  (or .pb)
{rest}
Press Ctrl-C to stop.
",
        time.strftime("%Y-%m-%d %H:%M %Z"),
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
