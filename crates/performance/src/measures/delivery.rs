//! How many of the timetable's trips, or of their calls, a vehicle was seen to make.

use serde_json::Value;

use super::{Measure, RouteDay, percent};
use crate::trips::Passage;

#[derive(Default)]
pub struct Delivery {
    scheduled: i64,
    delivered: i64,
    cancelled: i64,
}

impl Measure for Delivery {
    const COLUMNS: &[&str] = &["scheduled", "delivered", "cancelled", "delivered_pct"];

    fn add(day: &mut RouteDay<'_, Self>) {
        day.each_trip(|day, trip, passages| {
            let (Some(first), Some(last)) = (passages.first(), passages.last()) else { return };
            if !trip.is_planned || last.due > day.query.now {
                return;
            }
            let is_about_stops = day.is_about_stops();
            let mut count = |at: &Passage, is_delivered: bool| {
                if let Some(row) = day.row(at.stop, at.due) {
                    row.scheduled += 1;
                    row.delivered += i64::from(is_delivered);
                    row.cancelled += i64::from(trip.is_cancelled && !is_delivered);
                }
            };
            if is_about_stops {
                for passage in passages {
                    count(passage, passage.seen.is_some());
                }
            } else {
                let seen = passages.iter().filter(|passage| passage.seen.is_some()).count();
                count(first, 2 * seen >= passages.len());
            }
        });
    }

    fn cells(&self) -> Vec<Value> {
        let Self { scheduled, delivered, cancelled } = *self;
        vec![scheduled.into(), delivered.into(), cancelled.into(), percent(delivered, scheduled)]
    }
}
