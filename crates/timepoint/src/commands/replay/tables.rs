//! Writes `matches.csv`, `predictions.csv` and `stop_visits.csv`.

use std::fs::File;
use std::path::Path;

use csv::{ByteRecord, Writer, WriterBuilder};
use foldhash::HashMap;
use timepoint_engine::lifecycle::RunId;
use timepoint_engine::{Event, EventKind, Outcome, StopVisit};
use timepoint_timetable::{DatedTrip, Timetable, UnixTime};

use crate::spreadsheet;

const MATCHES: &str = "timestamp,vehicle_id,trip_id,start_date,start_time,state,stop_sequence,stop_status,delay,reason";
const PREDICTIONS: &str = "timestamp,vehicle_id,trip_id,start_date,start_time,stop_sequence,stop_id,arrival_time,departure_time,uncertainty";
const STOP_VISITS: &str = "vehicle_id,trip_id,start_date,start_time,stop_sequence,stop_id,arrival_time,departure_time,skipped";

pub struct Tables<'a> {
    timetable: &'a Timetable,
    matches: Table,
    predictions: Table,
    stop_visits: Table,
    /// A run's visits are held until it ends, since tracking may yet take some back.
    visits: HashMap<RunId, Vec<StopVisit>>,
}

impl<'a> Tables<'a> {
    pub fn create(out: &Path, timetable: &'a Timetable) -> csv::Result<Self> {
        Ok(Self {
            timetable,
            matches: Table::create(&out.join("matches.csv"), MATCHES)?,
            predictions: Table::create(&out.join("predictions.csv"), PREDICTIONS)?,
            stop_visits: Table::create(&out.join("stop_visits.csv"), STOP_VISITS)?,
            visits: HashMap::default(),
        })
    }

    pub fn fix(
        &mut self,
        time: UnixTime,
        vehicle_id: &str,
        outcome: &Outcome<'_>,
    ) -> csv::Result<()> {
        let timetable = self.timetable;
        let Some(run) = outcome.run else {
            return self.unmatched(time, vehicle_id, outcome.reason.name());
        };
        let call = &timetable.schedule(run.trip).pattern.calls[run.call];
        let row = self.matches.keep(0).number(time.0).id(vehicle_id).trip(run.trip, timetable);
        row.text(run.state.name()).number(call.stop_sequence).text(run.status.name());
        row.text(&run.delay_secs.map(|delay| delay.to_string()).unwrap_or_default());
        row.text(outcome.reason.name()).write()?;

        for trip in outcome.trips {
            let calls = &timetable.schedule(trip.dated).pattern.calls;
            let shared = self
                .predictions
                .keep(0)
                .number(time.0)
                .id(vehicle_id)
                .trip(trip.dated, timetable)
                .row
                .len();
            for (call, live) in trip.numbered_calls().filter(|&(call, _)| call >= trip.next_call) {
                let row = self.predictions.keep(shared).number(calls[call].stop_sequence);
                row.id(&timetable.stops[calls[call].stop].id)
                    .number(live.arrival.0)
                    .number(live.departure.0);
                row.number(live.uncertainty_secs).write()?;
            }
        }
        Ok(())
    }

    pub fn unmatched(&mut self, time: UnixTime, vehicle_id: &str, reason: &str) -> csv::Result<()> {
        let row = self.matches.keep(0).number(time.0).id(vehicle_id);
        while row.row.len() < MATCHES.matches(',').count() {
            row.text("");
        }
        row.text(reason).write()
    }

    pub fn event(&mut self, event: &Event) -> csv::Result<()> {
        match event.kind {
            EventKind::Visit { visit, .. } => self.visits.entry(event.run).or_default().push(visit),
            EventKind::Rewound { kept } => self.visits.entry(event.run).or_default().truncate(kept),
            EventKind::Transition(transition, _) if transition.to.is_final() => {
                let calls = &self.timetable.schedule(event.trip).pattern.calls;
                for StopVisit { call, arrival, departure, skipped } in
                    self.visits.remove(&event.run).unwrap_or_default()
                {
                    let row = self
                        .stop_visits
                        .keep(0)
                        .id(&event.vehicle_id)
                        .trip(event.trip, self.timetable);
                    row.number(calls[call].stop_sequence)
                        .id(&self.timetable.stops[calls[call].stop].id);
                    if skipped {
                        row.text("").text("").text("true").write()?;
                    } else {
                        row.number(arrival.0).number(departure.0).text("false").write()?;
                    }
                }
            }
            EventKind::Made { .. } | EventKind::Transition(..) | EventKind::Scored { .. } => {}
        }
        Ok(())
    }

    pub fn finish(self) -> std::io::Result<()> {
        [self.matches, self.predictions, self.stop_visits]
            .iter_mut()
            .try_for_each(|table| table.writer.flush())
    }
}

/// A CSV file, and the row being built for it.
struct Table {
    writer: Writer<File>,
    row: ByteRecord,
}

impl Table {
    fn create(path: &Path, header: &str) -> csv::Result<Self> {
        let mut writer = WriterBuilder::new().buffer_capacity(1 << 18).from_path(path)?;
        writer.write_record(header.split(','))?;
        Ok(Self { writer, row: ByteRecord::new() })
    }

    /// Starts a row with the first cells of the one before.
    fn keep(&mut self, cells: usize) -> &mut Self {
        self.row.truncate(cells);
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.row.push_field(text.as_bytes());
        self
    }

    fn id(&mut self, id: &str) -> &mut Self {
        self.text(&spreadsheet::cell(id))
    }

    fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.text(itoa::Buffer::new().format(number))
    }

    fn trip(&mut self, dated: DatedTrip, timetable: &Timetable) -> &mut Self {
        self.id(&timetable.trips[dated.trip].id)
            .text(&dated.date.to_string())
            .text(&dated.start.to_string())
    }

    fn write(&mut self) -> csv::Result<()> {
        self.writer.write_byte_record(&self.row)
    }
}
