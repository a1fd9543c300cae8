//! The stored form of reports: protobuf messages one after another, each after its length.
//!
//! The field numbers are part of the stored format. Fields may be added, and never reused.

use std::sync::Arc;

use prost::Message;
use timepoint_engine::lifecycle::RunId;
use timepoint_engine::recollection::RecalledReport;
use timepoint_engine::{Fix, Hints, Occupancy, Outcome, Report, StopStatus};
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{ServiceDate, ServiceTime, Timetable, UnixTime};

use crate::{Result, damaged};

#[derive(Clone, Debug, PartialEq)]
pub struct StoredReport {
    pub past: RecalledReport,
    /// Absent unless it was a new fix on a run.
    pub stop: Option<StopNearby>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StopNearby {
    pub stop_id: String,
    pub stop_sequence: u32,
    pub status: StopStatus,
}

impl StoredReport {
    pub fn time(&self) -> UnixTime {
        self.past.report.timestamp.unwrap_or(self.past.received)
    }
}

const STATUSES: [StopStatus; 3] =
    [StopStatus::IncomingAt, StopStatus::StoppedAt, StopStatus::InTransitTo];

/// What sorting and searching need of a report, which is quicker to read than the whole.
#[derive(Message)]
pub(crate) struct Head {
    #[prost(string, tag = "1")]
    pub vehicle_id: String,
    #[prost(int64, tag = "2")]
    pub received: i64,
    /// Seconds from the timestamp to the receipt.
    #[prost(sint64, optional, tag = "3")]
    age: Option<i64>,
}

impl Head {
    pub fn time(&self) -> UnixTime {
        UnixTime(self.received - self.age.unwrap_or(0))
    }
}

#[derive(Message)]
struct Body {
    #[prost(message, optional, tag = "4")]
    fix: Option<StoredFix>,
    #[prost(message, optional, tag = "5")]
    occupancy: Option<StoredOccupancy>,
    #[prost(message, optional, tag = "6")]
    held_occupancy: Option<StoredOccupancy>,
    #[prost(string, optional, tag = "7")]
    trip_id: Option<String>,
    /// Days since 1970.
    #[prost(int32, optional, tag = "8")]
    start_date: Option<i32>,
    #[prost(int32, optional, tag = "9")]
    start_time: Option<i32>,
    #[prost(string, optional, tag = "10")]
    route_id: Option<String>,
    #[prost(string, optional, tag = "11")]
    block_id: Option<String>,
    #[prost(bytes, tag = "12")]
    run: Vec<u8>,
    #[prost(message, optional, tag = "13")]
    stop: Option<StoredStop>,
    #[prost(uint32, optional, tag = "14")]
    run_number: Option<u32>,
    #[prost(string, optional, tag = "15")]
    line: Option<String>,
    #[prost(uint32, optional, tag = "16")]
    trip_number: Option<u32>,
    #[prost(int64, optional, tag = "17")]
    scheduled_time: Option<i64>,
    #[prost(bool, tag = "18")]
    trip_ended: bool,
}

#[derive(Clone, Copy, Message)]
struct StoredFix {
    #[prost(double, tag = "1")]
    latitude: f64,
    #[prost(double, tag = "2")]
    longitude: f64,
    #[prost(double, optional, tag = "3")]
    speed_mps: Option<f64>,
    #[prost(double, optional, tag = "4")]
    bearing: Option<f64>,
    #[prost(double, optional, tag = "5")]
    odometer_m: Option<f64>,
}

#[derive(Clone, Copy, Message)]
struct StoredOccupancy {
    #[prost(uint32, optional, tag = "1")]
    percentage: Option<u32>,
    #[prost(uint32, optional, tag = "2")]
    count: Option<u32>,
}

#[derive(Message)]
struct StoredStop {
    #[prost(string, tag = "1")]
    id: String,
    #[prost(uint32, tag = "2")]
    sequence: u32,
    /// Its place in [`STATUSES`].
    #[prost(uint32, tag = "3")]
    status: u32,
}

/// The head and the body have no field in common, so together they read as one message.
pub(crate) fn append(
    bytes: &mut Vec<u8>,
    report: &Report,
    received: UnixTime,
    outcome: &Outcome<'_>,
    timetable: &Timetable,
) {
    let Report { vehicle_id, timestamp, fix, occupancy, hints } = report;
    let head = Head {
        vehicle_id: (**vehicle_id).into(),
        received: received.0,
        age: timestamp.map(|time| received - time),
    };
    let stored = |Occupancy { percentage, count }| StoredOccupancy { percentage, count };
    let text = |id: &Option<Arc<str>>| id.as_deref().map(String::from);
    let stop = outcome.run.filter(|_| outcome.reason.is_new_fix()).map(|run| {
        let call = &timetable.patterns[timetable.trips[run.trip.trip].pattern].calls[run.call];
        StoredStop {
            id: (*timetable.stops[call.stop].id).into(),
            sequence: call.stop_sequence,
            status: STATUSES.iter().position(|&status| status == run.status).unwrap_or(0) as u32,
        }
    });
    let body = Body {
        fix: fix.map(
            |Fix { position: Position { latitude, longitude }, speed_mps, bearing, odometer_m }| {
                StoredFix { latitude, longitude, speed_mps, bearing, odometer_m }
            },
        ),
        occupancy: occupancy.map(stored),
        held_occupancy: outcome.occupancy.map(stored),
        trip_id: text(&hints.trip_id),
        start_date: hints.start_date.map(|date| date.days_since(ServiceDate::EPOCH)),
        start_time: hints.start_time.map(|time| time.0),
        route_id: text(&hints.route_id),
        block_id: text(&hints.block_id),
        run_number: hints.run_number,
        line: text(&hints.line),
        trip_number: hints.trip_number,
        scheduled_time: hints.scheduled_time.map(|time| time.0),
        trip_ended: hints.trip_ended,
        run: outcome.run.map(|run| run.id.0.into()).unwrap_or_default(),
        stop,
    };
    prost::encoding::encode_varint((head.encoded_len() + body.encoded_len()) as u64, bytes);
    head.encode_raw(bytes);
    body.encode_raw(bytes);
}

/// One report, with its length.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a>(pub &'a [u8]);

pub(crate) fn entries(mut bytes: &[u8]) -> impl Iterator<Item = Result<Entry<'_>>> {
    std::iter::from_fn(move || {
        (!bytes.is_empty()).then(|| {
            let length = prost::decode_length_delimiter(bytes).map_err(damaged)?;
            let entry =
                bytes.split_off(..length.saturating_add(prost::length_delimiter_len(length)));
            entry.map(Entry).ok_or_else(|| damaged("a report is cut short"))
        })
    })
}

impl Entry<'_> {
    pub fn head(self) -> Result<Head> {
        Head::decode_length_delimited(self.0).map_err(damaged)
    }

    pub fn read(self, head: &Head) -> Result<StoredReport> {
        let body = Body::decode_length_delimited(self.0).map_err(damaged)?;
        let occupancy = |StoredOccupancy { percentage, count }| Occupancy { percentage, count };
        let report = Report {
            vehicle_id: head.vehicle_id.as_str().into(),
            timestamp: head.age.map(|_| head.time()),
            fix: body.fix.map(
                |StoredFix { latitude, longitude, speed_mps, bearing, odometer_m }| Fix {
                    position: Position { latitude, longitude },
                    speed_mps,
                    bearing,
                    odometer_m,
                },
            ),
            occupancy: body.occupancy.map(occupancy),
            hints: Hints {
                trip_id: body.trip_id.map(Arc::from),
                start_date: body.start_date.map(|days| ServiceDate::EPOCH.plus_days(days)),
                start_time: body.start_time.map(ServiceTime),
                route_id: body.route_id.map(Arc::from),
                block_id: body.block_id.map(Arc::from),
                run_number: body.run_number,
                line: body.line.map(Arc::from),
                trip_number: body.trip_number,
                scheduled_time: body.scheduled_time.map(UnixTime),
                trip_ended: body.trip_ended,
            },
        };
        let past = RecalledReport {
            report,
            received: UnixTime(head.received),
            run: body.run.try_into().ok().map(RunId),
            occupancy: body.held_occupancy.map(occupancy),
        };
        let stop = body.stop.and_then(|StoredStop { id, sequence, status }| {
            Some(StopNearby {
                stop_id: id,
                stop_sequence: sequence,
                status: *STATUSES.get(status as usize)?,
            })
        });
        Ok(StoredReport { past, stop })
    }
}
