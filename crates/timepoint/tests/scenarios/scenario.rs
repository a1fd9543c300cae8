//! Drives an engine by the clock, and prints what it publishes.

use std::fmt::Write;
use std::sync::Arc;

use jiff::civil::{Date, DateTime};
use serde_json::{Value, json};
use timepoint::inputs::contract::Checked;
use timepoint::inputs::json;
use timepoint_engine::lifecycle::{Actor, Command, CommandRefusal, RunEvent, RunId};
use timepoint_engine::{Engine, Event, EventKind, RunRequest, ServiceChange};
use timepoint_timetable::{Timetable, UnixTime};
use timepoint_views::alerts::Alerts;
use timepoint_views::golemio::side_data::SideData;
use timepoint_views::golemio::{self, Reply, Request, Scene};
use timepoint_views::gtfs_realtime::{FeedKind, FeedWriter, Format};

use crate::tiny_feed::{Place, TinyFeed, position};

pub struct Scenario {
    pub engine: Engine,
    pub now: UnixTime,
    /// The date that times of day refer to; at first Monday 2023-08-07.
    date: Date,
    timetable: Arc<Timetable>,
    /// Added to each fix; at first vehicle V1 on trip T1.
    sender: Value,
    events: Vec<Event>,
    /// The latest that was asked for.
    run: Option<RunId>,
}

impl Scenario {
    #[expect(clippy::needless_pass_by_value, reason = "reads better in the scenarios")]
    pub fn new(feed: TinyFeed) -> Self {
        let timetable = Arc::new(feed.load().unwrap().timetable);
        let (engine, date) = (Engine::new(timetable.clone(), 0), Date::constant(2023, 8, 7));
        let sender = json!({"vehicle_id": "V1", "trip_id": "T1"});
        Self { engine, now: UnixTime(0), date, timetable, sender, events: Vec::new(), run: None }
    }

    pub fn on(&mut self, date: &str) -> &mut Self {
        self.date = date.parse().unwrap();
        self
    }

    pub fn time(&self, time: &str) -> UnixTime {
        let local: DateTime = self.date.to_datetime(time.parse().unwrap());
        self.timetable.zone.to_timestamp(local).unwrap().into()
    }

    pub fn at(&mut self, time: &str) -> &mut Self {
        self.now = self.time(time);
        self.wait(0)
    }

    pub fn wait(&mut self, secs: i64) -> &mut Self {
        self.now = self.now + secs;
        self.engine.tick(self.now);
        self
    }

    pub fn sender(&mut self, vehicle_id: &str, trip_id: &str) -> &mut Self {
        self.sender = json!({"vehicle_id": vehicle_id, "trip_id": trip_id});
        self
    }

    pub fn change(&mut self, changes: &[ServiceChange]) {
        self.engine.change_service(&changes.into(), self.now);
    }

    pub fn hint(&mut self, field: &str, value: &str) -> &mut Self {
        self.sender[field] = value.into();
        self
    }

    /// Sends the next commands to a vehicle's present run.
    pub fn pick_run(&mut self, vehicle_id: &str) -> &mut Self {
        let vehicle = self.engine.snapshot().vehicle(vehicle_id, self.now);
        self.run = vehicle.and_then(|vehicle| Some(vehicle.run?.id));
        self
    }

    /// Asks for a run, as `V1 Ana T1`, with the route after them if it is not R1.
    pub fn request(&mut self, words: &str) -> String {
        let words: Vec<_> = words.split(' ').collect();
        let request = RunRequest {
            vehicle_id: words[0].into(),
            operator_id: words[1].into(),
            trip_id: words[2].into(),
            route_id: (*words.get(3).unwrap_or(&"R1")).into(),
            direction: None,
            shape_id: None,
            start_date: None,
            start_time: None,
        };
        match self.engine.request_run(&request, self.now) {
            Ok((id, state)) => {
                let is_new = self.run.replace(id) != Some(id);
                format!("{} {}", if is_new { "new" } else { "same" }, state.name())
            }
            Err(refusal) => format!("{refusal:?}"),
        }
    }

    /// A confirmed run, whose vehicle sends no hints.
    pub fn sign_on(&mut self, words: &str) -> &mut Self {
        assert_eq!(self.request(words), "new Initialized");
        assert_eq!(self.tell(RunEvent::Confirm), "Confirmed");
        self.sender(words.split(' ').next().unwrap(), "")
    }

    pub fn tell(&mut self, event: RunEvent) -> String {
        self.tell_as(Actor::Driver, event, None)
    }

    pub fn tell_as(&mut self, actor: Actor, event: RunEvent, stop_id: Option<&str>) -> String {
        let command = Command {
            event,
            actor,
            stop_id: stop_id.map(String::from),
            speed_mps: None,
            last_seen: None,
        };
        match self.engine.command(self.run.unwrap(), &command, self.now) {
            Ok(state) => state.name().into(),
            Err(CommandRefusal::Guard(_, guard)) => format!("not {guard:?}"),
            Err(refusal) => format!("{refusal:?}"),
        }
    }

    /// A fix with no speed or bearing, stamped now.
    pub fn fix(&mut self, place: Place) -> String {
        self.fix_with(place, json!({}))
    }

    pub fn halt(&mut self, place: Place) -> String {
        self.fix_with(place, json!({"speed": 0}))
    }

    #[expect(clippy::needless_pass_by_value, reason = "reads better in the scenarios")]
    pub fn fix_with(&mut self, place: Place, fields: Value) -> String {
        let position = position(place);
        let mut report = json!({"timestamp": self.now.0, "latitude": position.latitude, "longitude": position.longitude});
        for extra in [&self.sender, &fields] {
            report.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        }
        self.post(&format!("[{report}]")).remove(0)
    }

    /// A fix at each place, `secs` after the one before. One line for each.
    pub fn drive(&mut self, secs: i64, places: &[Place]) -> String {
        let lines = places.iter().map(|&place| format!("{place:?} {}", self.wait(secs).fix(place)));
        lines.collect::<Vec<_>>().join("\n")
    }

    pub fn post(&mut self, body: &str) -> Vec<String> {
        json::batch(body.as_bytes())
            .unwrap()
            .into_iter()
            .map(|checked| self.take(checked))
            .collect()
    }

    pub fn publish(&mut self, topic: &str, payload: &str) -> String {
        json::message(topic, payload.as_bytes())
            .map_or("ignored".into(), |checked| self.take(checked))
    }

    /// The run and the reason, or the refusal.
    fn take(&mut self, checked: Checked) -> String {
        let report = checked.map_err(|refused| refused.refusal);
        let line = report.and_then(|report| self.engine.report(&report, self.now)).map(|outcome| {
            let Some(run) = outcome.run else { return outcome.reason.name().to_owned() };
            let schedule = self.timetable.schedule(run.trip);
            let stop = &self.timetable.stops[schedule.pattern.calls[run.call].stop].id;
            let delay = run.delay_secs.map(|delay| format!(" {delay:+}")).unwrap_or_default();
            let (trip, state, status) = (schedule.trip_id(), run.state.name(), run.status.name());
            format!(
                "{trip} {state}, {status} {stop}#{}{delay}, {}",
                run.call + 1,
                outcome.reason.name()
            )
        });
        line.unwrap_or_else(|refusal| format!("refused: {refusal}"))
    }

    pub fn feed(&self, kind: FeedKind) -> Value {
        let json = FeedWriter::new(kind, Format::Json).write(
            self.engine.snapshot(),
            &Alerts::default(),
            self.now,
        );
        serde_json::from_slice(&json).unwrap()
    }

    /// Each `vehicle` of the positions feed.
    pub fn vehicles(&self) -> Vec<Value> {
        let feed = self.feed(FeedKind::VehiclePositions);
        items(&feed["entity"]).map(|entity| entity["vehicle"].clone()).collect()
    }

    /// One line for each trip update.
    pub fn updates(&self) -> String {
        let mut text = String::new();
        for entity in items(&self.feed(FeedKind::TripUpdates)["entity"])
            .filter(|it| it["trip_update"].is_object())
        {
            let (update, trip) = (&entity["trip_update"], &entity["trip_update"]["trip"]);
            let names = [
                &trip["trip_id"],
                &trip["start_date"],
                &trip["start_time"],
                &update["vehicle"]["id"],
            ];
            let stops = items(&update["stop_time_update"]).map(|stop| {
                let times =
                    stop["arrival"]["time"].as_i64().zip(stop["departure"]["time"].as_i64());
                let times = times
                    .map_or("skipped".into(), |(from, to)| self.span(UnixTime(from), UnixTime(to)));
                format!("{} {times}", word(&stop["stop_id"]))
            });
            writeln!(
                text,
                "{}: {}",
                names.map(word).join(" "),
                stops.collect::<Vec<_>>().join(", ")
            )
            .unwrap();
        }
        text
    }

    /// What one of Golemio's endpoints answers, or its error. `path` is an id, a query, or `id?query`.
    pub fn ask(&self, endpoint: impl FnOnce(Scene<'_>, Request<'_>) -> Reply, path: &str) -> Value {
        let (snapshot, alerts) = (&Arc::new(self.engine.snapshot().clone()), &Alerts::default());
        let scene =
            Scene { snapshot, alerts, presets: &[], side: &SideData::default(), now: self.now };
        let (id, query) = path.split_once('?').unwrap_or(("", path));
        endpoint(scene, Request { id, query })
            .map_or_else(|error| error.body, |json| serde_json::from_slice(&json).unwrap())
    }

    pub fn board_json(&self, query: &str) -> Value {
        self.ask(golemio::departure_board, query)
    }

    /// One line for each row of a board.
    pub fn board(&self, query: &str) -> String {
        let mut text = String::new();
        for row in items(&self.board_json(query)["departures"]) {
            let leaves = &row["departure_timestamp"]["predicted"];
            let time =
                if leaves.is_null() { &row["arrival_timestamp"]["predicted"] } else { leaves };
            let delay = row["delay"]["seconds"].as_i64().map(|delay| format!(" live {delay:+}"));
            writeln!(
                text,
                "{} {}{}",
                word(&row["trip"]["id"]),
                word(time),
                delay.unwrap_or_default()
            )
            .unwrap();
        }
        text
    }

    fn events(&mut self) -> Vec<Event> {
        self.events.extend(self.engine.drain_events());
        self.events.clone()
    }

    /// The stop visits that stand.
    pub fn visits(&mut self) -> String {
        let mut visits = Vec::new();
        for event in self.events() {
            match event.kind {
                EventKind::Visit { ordinal, visit } => {
                    visits.push(((event.run, ordinal), event.trip, visit));
                }
                EventKind::Rewound { kept } => {
                    visits.retain(|&((run, ordinal), ..)| run != event.run || ordinal < kept);
                }
                EventKind::Made { .. } | EventKind::Transition(..) | EventKind::Scored { .. } => {}
            }
        }
        let lines = visits.into_iter().map(|(_, trip, visit)| {
            let stop = &self.timetable.stops
                [self.timetable.schedule(trip).pattern.calls[visit.call].stop]
                .id;
            format!(
                "{stop} {}",
                if visit.skipped {
                    "skipped".into()
                } else {
                    self.span(visit.arrival, visit.departure)
                }
            )
        });
        lines.collect::<Vec<_>>().join(", ")
    }

    /// One line for each run: the states that it went through.
    pub fn histories(&mut self) -> String {
        let mut runs = std::collections::BTreeMap::new();
        for event in self.events() {
            if let EventKind::Transition(transition, _) = event.kind {
                let start = || {
                    format!(
                        "{} {}: Requested",
                        event.vehicle_id, self.timetable.trips[event.trip.trip].id
                    )
                };
                write!(runs.entry(event.run).or_insert_with(start), ", {}", transition.to.name())
                    .unwrap();
            }
        }
        runs.into_values()
            .collect::<Vec<_>>()
            .join("\n")
            .replace("Requested, Validated, Initialized, Confirmed", "made")
    }

    fn span(&self, from: UnixTime, to: UnixTime) -> String {
        let [from, to] =
            [from, to].map(|time| self.timetable.zone.to_datetime(time.timestamp()).time());
        if from == to { from.to_string() } else { format!("{from}-{to}") }
    }
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or("-")
}
