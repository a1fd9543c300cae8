//! The record as CSV. It is sent as it is read, one route's day or one page of reports at a time.

use std::ops::RangeInclusive;
use std::panic::AssertUnwindSafe;

use axum::body::Body;
use axum::http::StatusCode;
use futures_util::{FutureExt, stream};
use serde_json::Value;
use timepoint_engine::Snapshot;
use timepoint_timetable::{ServiceDate, UnixTime};
use tokio::sync::mpsc;
use tokio::task::block_in_place;

use super::csv_file::{CsvFile, download};
use super::recorded::{self, Recorded};
use super::tides::{self, Performed};
use crate::http::{Call, Failure, Office, Reply};
use crate::inputs::contract::{HINT_FIELDS, NUMBER_FIELDS};
use crate::server::{Hub, Pending};

#[derive(Clone, Copy)]
enum Source {
    Runs(fn(&Performed<'_>) -> Vec<Value>),
    Reports(fn(&Recorded<'_>) -> Option<Value>),
}

struct Export<'a> {
    hub: &'a Hub,
    snapshot: &'a Snapshot,
    now: UnixTime,
    dates: RangeInclusive<ServiceDate>,
    file: CsvFile,
    /// When it is full, the export waits for its reader. An error breaks the reply off.
    pieces: &'a mpsc::Sender<anyhow::Result<Vec<u8>>>,
}

pub async fn answer(call: Call) -> Reply {
    let Office::Here(hub, _) = &call.app.office else { return Err(Failure::only_at_leader()) };
    let listed = |columns: &'static str| columns.split_whitespace().collect();
    let (columns, source): (Vec<_>, _) = match &*call.parameter {
        "stop_visits" => (listed(tides::STOP_VISITS), Source::Runs(tides::stop_visits)),
        "trips_performed" => (listed(tides::TRIPS_PERFORMED), Source::Runs(tides::trip_performed)),
        "vehicle_locations" => {
            (listed(tides::VEHICLE_LOCATIONS), Source::Reports(tides::vehicle_location))
        }
        "reports" => {
            let columns =
                ["timestamp", "vehicle_id"].into_iter().chain(NUMBER_FIELDS).chain(HINT_FIELDS);
            (columns.collect(), Source::Reports(|recorded| Some(recorded.to_replay())))
        }
        _ => {
            let known =
                "The exports are stop_visits, trips_performed, vehicle_locations and reports.";
            return Err(Failure::new(StatusCode::NOT_FOUND, known));
        }
    };
    let (hub, (snapshot, now), dates) = (hub.clone(), call.live()?.now(), super::dates(&call)?);
    let file = CsvFile::new(columns).map_err(Failure::internal)?;
    hub.flush(Pending::Anything).await;
    let (pieces, mut sent) = mpsc::channel(1);
    let body = Body::from_stream(stream::poll_fn(move |context| sent.poll_recv(context)));
    let reply = download(&call.parameter, &dates, body);
    tokio::spawn(async move {
        let export = Export { hub: &hub, snapshot: &snapshot, now, dates, file, pieces: &pieces };
        // A file that a panic cut short must not look whole.
        let written = AssertUnwindSafe(export.write(source)).catch_unwind().await;
        if let Err(error) = written.unwrap_or_else(|_| Err(anyhow::anyhow!("it has failed")))
            && !pieces.is_closed()
        {
            tracing::warn!("cannot finish an export: {error:#}");
            drop(pieces.send(Err(error)).await);
        }
    });
    Ok(reply)
}

impl Export<'_> {
    async fn write(mut self, source: Source) -> anyhow::Result<()> {
        self.send().await?;
        match source {
            Source::Runs(rows) => self.write_runs(rows).await,
            Source::Reports(row) => self.write_reports(row).await,
        }
    }

    async fn write_runs(&mut self, rows: fn(&Performed<'_>) -> Vec<Value>) -> anyhow::Result<()> {
        let timetable = &self.snapshot.timetable;
        for date in self.dates.start().through(*self.dates.end()) {
            for route_id in &self.hub.store.routes_of_day(date).await? {
                let mut turn = self.hub.archive.turn(self.snapshot, self.now).await;
                for sheet in turn.read(date, Some(route_id)).await?.values() {
                    let runs = sheet.runs.iter().filter(|run| run.has_visits());
                    let rows = runs
                        .flat_map(|run| rows(&Performed { date, route_id, sheet, run, timetable }));
                    block_in_place(|| rows.into_iter().try_for_each(|row| self.file.add(&row)))?;
                }
                drop(turn);
                self.send().await?;
            }
        }
        Ok(())
    }

    async fn write_reports(
        &mut self,
        row: fn(&Recorded<'_>) -> Option<Value>,
    ) -> anyhow::Result<()> {
        let mut reader =
            recorded::Reader::new(&self.hub.store, &self.snapshot.timetable, self.dates.clone());
        while let Some(page) = reader.next_page().await? {
            // The archive is not read, but its turns keep all exports together to one core.
            let turn = self.hub.archive.turn(self.snapshot, self.now).await;
            block_in_place(|| {
                reader.each(&page, |recorded| {
                    Ok(row(recorded).map_or(Ok(()), |row| self.file.add(&row))?)
                })
            })?;
            drop(turn);
            self.send().await?;
        }
        Ok(())
    }

    async fn send(&mut self) -> anyhow::Result<()> {
        let piece = self.file.take()?;
        self.pieces.send(Ok(piece)).await.map_err(|_| anyhow::anyhow!("its reader has gone"))
    }
}
