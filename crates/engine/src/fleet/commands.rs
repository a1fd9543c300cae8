//! One vehicle: what people's commands do to it.

use std::sync::Arc;

use timepoint_timetable::{DatedTrip, Timetable, UnixTime};

use super::{Context, Vehicle};
use crate::Reason;
use crate::assignment::correct;
use crate::lifecycle::{Command, CommandRefusal, RunId, RunState, Signs};
use crate::tracking::Progress;

impl Vehicle {
    /// Makes a driver's run. One that the system had guessed gives way to it.
    pub fn sign_on(
        &mut self,
        operator_id: &Arc<str>,
        trip: DatedTrip,
        now: UnixTime,
        timetable: &Timetable,
        context: &mut Context,
    ) -> (RunId, RunState) {
        if let Some(guess) = &mut self.work.run {
            guess.give_way(&timetable.schedule(guess.trip), now, &mut context.events);
        }
        let guess = self.work.run.clone();
        self.settle(now, timetable, context);
        let progress = Progress::unseen(&timetable.schedule(trip), now);
        let run = self.work.open(
            Some(operator_id.clone()),
            Reason::SignedOn,
            trip,
            progress,
            now,
            context,
        );
        if let Some(guess) = &guess {
            correct(guess, Some(run), timetable, &mut context.events);
        }
        (run.id, run.state)
    }

    pub fn take_orders(&mut self, now: UnixTime, timetable: &Timetable, context: &mut Context) {
        self.work.read_orders(now, timetable, context);
        self.settle(now, timetable, context);
    }

    pub fn obey(
        &mut self,
        command: &Command,
        now: UnixTime,
        timetable: &Timetable,
        context: &mut Context,
    ) -> Result<RunState, CommandRefusal> {
        let silence_from =
            |time: UnixTime| self.intervals.silence_after(time, time, &context.fleet_intervals);
        let run = self.work.run.as_mut().ok_or(CommandRefusal::NotLive)?;
        let newest = self.fixes.newest.filter(|_| self.is_live);
        let silence = command.last_seen.map_or(self.silence, silence_from);
        let signs = Signs {
            speed_mps: command.speed_mps.or(newest.and_then(|newest| newest.fix.speed_mps)),
            is_heard: now <= silence.lost,
            is_expired: now > silence.expires.max(run.since),
        };
        let transition = command.check(run, &signs, timetable)?;
        run.obey(
            transition,
            command.actor,
            &timetable.schedule(run.trip),
            now,
            &mut context.events,
        );
        let used_up = run.uses_up_trip().then_some(run.trip);
        match transition.to {
            // On a person's word alone, a silent vehicle has one more silence in which to report.
            RunState::InProgress if !self.is_live => self.silence = silence_from(now),
            RunState::NoSignal => self.fall_silent(context),
            state if state.is_final() => {
                self.work.finished.extend(used_up);
                self.work.guesser.stand_down();
            }
            _ => {}
        }
        self.settle(now, timetable, context);
        Ok(transition.to)
    }
}
