//! How the engine's values are written in rows. These spellings are part of the stored format.

use std::str::FromStr;

use jiff::Timestamp;
use sqlx::Row;
use sqlx::any::AnyRow;
use timepoint_engine::lifecycle::{Actor, RunEvent, RunId, RunState};
use timepoint_timetable::UnixTime;

use crate::{Result, damaged};

pub fn event(event: RunEvent) -> &'static str {
    match event {
        RunEvent::Validate => "validate",
        RunEvent::Initialize => "initialize",
        RunEvent::Confirm => "confirm",
        RunEvent::Reject => "reject",
        RunEvent::Cancel => "cancel",
        RunEvent::Interrupt => "interrupt",
        RunEvent::ShortTurn => "short_turn",
        RunEvent::TrackingStarted => "tracking_started",
        RunEvent::Started => "started",
        RunEvent::TrackingLost => "tracking_lost",
        RunEvent::TrackingRestored => "tracking_restored",
        RunEvent::TrackingExpired => "tracking_expired",
        RunEvent::Complete => "complete",
    }
}

pub fn actor(actor: Actor) -> &'static str {
    match actor {
        Actor::System => "system",
        Actor::Driver => "driver",
        Actor::Dispatcher => "dispatcher",
    }
}

pub fn run(id: RunId) -> String {
    id.0.to_string()
}

/// Reads a row's columns by name.
pub struct Cells<'a>(pub &'a AnyRow);

impl Cells<'_> {
    pub fn get<T: for<'r> sqlx::Decode<'r, sqlx::Any> + sqlx::Type<sqlx::Any>>(
        &self,
        column: &str,
    ) -> Result<T> {
        Ok(self.0.try_get(column)?)
    }

    pub fn parsed<T: FromStr<Err: std::fmt::Display>>(&self, column: &str) -> Result<Option<T>> {
        self.get::<Option<String>>(column)?.map(|text| text.parse().map_err(damaged)).transpose()
    }

    pub fn time(&self, column: &str) -> Result<UnixTime> {
        self.get(column).map(UnixTime)
    }

    pub fn millis(&self, column: &str) -> Result<Timestamp> {
        Timestamp::from_millisecond(self.get(column)?).map_err(damaged)
    }

    pub fn run(&self, column: &str) -> Result<RunId> {
        self.named(column, |text| text.parse().ok().map(RunId))
    }

    pub fn state(&self, column: &str) -> Result<RunState> {
        self.named(column, RunState::named)
    }

    pub fn event(&self, column: &str) -> Result<RunEvent> {
        self.named(column, |text| RunEvent::all().find(|&known| event(known) == text))
    }

    pub fn actor(&self, column: &str) -> Result<Actor> {
        self.named(column, |text| {
            [Actor::System, Actor::Driver, Actor::Dispatcher]
                .into_iter()
                .find(|&known| actor(known) == text)
        })
    }

    fn named<T>(&self, column: &str, find: impl Fn(&str) -> Option<T>) -> Result<T> {
        let text: &str = self.0.try_get(column)?;
        find(text).ok_or_else(|| damaged(format!("{column} is {text:?}")))
    }
}
