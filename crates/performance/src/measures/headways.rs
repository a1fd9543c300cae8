//! The gaps between one route's vehicles at a stop, and what they cost riders in waiting.

use serde_json::Value;
use timepoint_engine::attention::{BUNCHED_UNDER, GAPPED_FROM};
use timepoint_timetable::UnixTime;

use super::{Measure, RouteDay, decimal, mean, percent};

/// A longer gap in the timetable is a break in service, which nobody waits through.
const LONGEST_SECS: i64 = 3600;

#[derive(Default)]
pub struct Headways {
    scheduled: Gaps,
    actual: Gaps,
    bunched: i64,
    gapped: i64,
}

#[derive(Default)]
struct Gaps {
    count: i64,
    secs: i64,
    squares: i64,
}

impl Gaps {
    fn add(&mut self, secs: i64) {
        self.count += 1;
        self.secs += secs;
        self.squares += secs * secs;
    }

    /// Of a rider who comes at random.
    fn mean_wait_secs(&self) -> f64 {
        self.squares as f64 / (2 * self.secs) as f64
    }
}

#[derive(Clone, Copy)]
struct Slot {
    due: UnixTime,
    fate: Fate,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Seen(UnixTime),
    Missed,
    /// It may have run with no tracker, so the gap across it is not known.
    Unknown,
}

impl Measure for Headways {
    const COLUMNS: &[&str] = &[
        "headways",
        "scheduled_secs",
        "actual_secs",
        "bunched_pct",
        "gapped_pct",
        "excess_wait_secs",
    ];

    fn add(day: &mut RouteDay<'_, Self>) {
        // By stop, and then direction.
        let mut queues = vec![[Vec::new(), Vec::new()]; day.sheet.stop_ids.len()];
        day.each_trip(|_, trip, passages| {
            let is_missed = trip.is_cancelled || trip.plan.keeps_headway;
            let unseen = if is_missed { Fate::Missed } else { Fate::Unknown };
            // Nobody boards at the last stop.
            for passage in passages.split_last().map_or(passages, |(_, others)| others) {
                let slot = Slot { due: passage.due, fate: passage.seen.map_or(unseen, Fate::Seen) };
                queues[passage.stop][usize::from(trip.plan.direction == Some(1))].push(slot);
            }
        });
        for (stop, directions) in queues.iter_mut().enumerate() {
            for queue in directions {
                queue.sort_by_key(|slot| slot.due);
                let spells = queue.chunk_by(|one, next| next.due - one.due <= LONGEST_SECS);
                for slots in spells.flat_map(|spell| spell.split(|it| it.fate == Fate::Unknown)) {
                    add_gaps(day, stop, slots);
                }
            }
        }
    }

    fn cells(&self) -> Vec<Value> {
        let Self { scheduled, actual, bunched, gapped } = self;
        vec![
            actual.count.into(),
            mean(scheduled.secs, scheduled.count),
            mean(actual.secs, actual.count),
            percent(*bunched, actual.count),
            percent(*gapped, actual.count),
            decimal(actual.mean_wait_secs() - scheduled.mean_wait_secs()),
        ]
    }
}

/// Vehicles take the slots in the order in which they came, since one may overtake another.
fn add_gaps(day: &mut RouteDay<'_, Headways>, stop: usize, slots: &[Slot]) {
    let seen = |(place, slot): (usize, &Slot)| match slot.fate {
        Fate::Seen(time) => Some((place, time)),
        Fate::Missed | Fate::Unknown => None,
    };
    let (places, mut times): (Vec<_>, Vec<_>) = slots.iter().enumerate().filter_map(seen).unzip();
    times.sort();
    for (&[before, place], &[earlier, time]) in places.array_windows().zip(times.array_windows()) {
        let Some(row) = day.row(stop, slots[place].due) else { return };
        for [one, next] in slots[before..=place].array_windows() {
            row.scheduled.add(next.due - one.due);
        }
        let (actual_secs, scheduled_secs) =
            (time - earlier, slots[place].due - slots[place - 1].due);
        row.actual.add(actual_secs);
        row.bunched += i64::from(100 * actual_secs < BUNCHED_UNDER * scheduled_secs);
        row.gapped +=
            i64::from(scheduled_secs > 0 && 100 * actual_secs >= GAPPED_FROM * scheduled_secs);
    }
}
