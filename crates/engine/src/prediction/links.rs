//! The timetable's links. Routes that call at the same two stops in a row share one.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use timepoint_timetable::{Schedule, StopIdx, Timetable, UnixTime};

use super::carried::running_secs;
use super::link::{Holding, Hour, Link, Outlook, Pass, Surprise};

/// Until it is measured: an early vehicle gives up this share of its lead at a timepoint.
const TIMEPOINT_HOLDS: f32 = 0.25;
/// The network's habits follow about this many of the latest passes.
const HABIT_MEMORY_PASSES: f32 = 100_000.0;
const YEAR_DAYS: usize = 366;

#[derive(Debug)]
pub struct Links {
    /// By pattern and call: the link that ends there. Leaving a terminal is a link from it to itself.
    places: Vec<Box<[u32]>>,
    plans: Vec<Plan>,
    /// Shared with checkpoints, and among the links of which nothing is known yet.
    learned: Vec<Arc<Link>>,
    /// At other stops, and at timepoints.
    habits: [Holding; 2],
}

/// A link in the timetable.
#[derive(Debug)]
struct Plan {
    stops: [StopIdx; 2],
    /// Each trip counts once for each day that it runs, so that a holiday's hardly count.
    trips: i64,
    total_secs: i64,
}

impl Plan {
    fn mean_secs(&self) -> f32 {
        self.total_secs as f32 / self.trips.max(1) as f32
    }
}

/// By stop ids, with the timetable's mean time then.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedLinks {
    links: Vec<([Arc<str>; 2], f32, Arc<Link>)>,
    habits: [Holding; 2],
}

impl Links {
    pub fn new(timetable: &Timetable) -> Self {
        let (mut plans, mut known) = (Vec::new(), HashMap::default());
        let mut place_of = |stops| {
            *known.entry(stops).or_insert_with(|| {
                plans.push(Plan { stops, trips: 0, total_secs: 0 });
                plans.len() as u32 - 1
            })
        };
        let patterns = timetable.patterns.iter().map(|pattern| {
            let ends =
                |call: usize| [call.saturating_sub(1), call].map(|it| pattern.calls[it].stop);
            (0..pattern.calls.len()).map(|call| place_of(ends(call))).collect()
        });
        let places: Vec<Box<[u32]>> = patterns.collect();
        let days = timetable.services.iter().map(|service| {
            let dates = service.days().into_iter().flat_map(|it| it.start().through(*it.end()));
            dates.take(YEAR_DAYS).filter(|&date| service.runs_on(date)).count() as i64
        });
        let days: Vec<_> = days.collect();
        for trip in timetable.trips.iter() {
            let days = days[trip.service.index()];
            let times = timetable.timings[trip.timing].windows(2);
            for (&place, times) in places[trip.pattern.index()][1..].iter().zip(times) {
                let plan = &mut plans[place as usize];
                plan.trips += days;
                plan.total_secs += days * i64::from(times[1].arrival - times[0].departure);
            }
        }
        let learned = std::iter::repeat_n(Arc::default(), plans.len()).collect();
        Self { places, plans, learned, habits: Default::default() }
    }

    pub fn learn(&mut self, schedule: &Schedule<'_>, call: usize, pass: &Pass) -> Surprise {
        let (place, (kind, habit)) = (self.place(schedule, call), self.habit(schedule, call));
        let (surprise, holding) = Arc::make_mut(&mut self.learned[place]).learn(pass, habit);
        self.habits[kind].add(holding, 1.0 - 1.0 / HABIT_MEMORY_PASSES);
        surprise
    }

    /// By the call that each link ends at. Those before `from` are left blank.
    pub fn outlooks(&self, schedule: &Schedule<'_>, from: usize, now: UnixTime) -> Vec<Outlook> {
        let link = |call| &self.learned[self.place(schedule, call)];
        let mut outlooks = vec![Outlook::default(); schedule.times.len()];
        for (call, outlook) in outlooks.iter_mut().enumerate().skip(from) {
            let hour = Hour::of(schedule, call.saturating_sub(1));
            *outlook = link(call).outlook(hour, self.habit(schedule, call).1, now);
        }
        // Other trips round differently, so their mean, at this trip's speed, has no rounding.
        let (mut own_secs, mut others_secs) = (1.0, 1.0);
        for call in 1..outlooks.len() {
            let (planned_secs, trust) = link(call).planned();
            own_secs += trust * running_secs(schedule, call);
            others_secs += trust * planned_secs;
        }
        let speed = own_secs / others_secs.max(1.0);
        for (call, outlook) in outlooks.iter_mut().enumerate().skip(from.max(1)) {
            let (planned_secs, trust) = link(call).planned();
            outlook.rounding = trust * (planned_secs * speed - running_secs(schedule, call));
        }
        outlooks
    }

    fn place(&self, schedule: &Schedule<'_>, call: usize) -> usize {
        self.places[schedule.trip.pattern.index()][call] as usize
    }

    /// The kind of stop that the link to a call starts at, and the share of holding at such stops.
    fn habit(&self, schedule: &Schedule<'_>, call: usize) -> (usize, f32) {
        let kind = usize::from(schedule.pattern.calls[call.saturating_sub(1)].is_timepoint);
        (kind, self.habits[kind].share([0.0, TIMEPOINT_HOLDS][kind]))
    }

    pub fn save(&self, timetable: &Timetable) -> SavedLinks {
        let known = self.plans.iter().zip(&self.learned).filter(|(_, link)| link.is_known());
        let links = known.map(|(plan, link)| {
            (
                plan.stops.map(|stop| timetable.stops[stop].id.clone()),
                plan.mean_secs(),
                link.clone(),
            )
        });
        SavedLinks { links: links.collect(), habits: self.habits }
    }

    /// Links that this timetable lacks are dropped, which bounds the memory.
    pub fn restore(&mut self, saved: &SavedLinks, timetable: &Timetable) {
        let by_ids: HashMap<_, _> = saved.links.iter().map(|it| (&it.0, it)).collect();
        for (plan, link) in self.plans.iter().zip(&mut self.learned) {
            let ids = plan.stops.map(|stop| timetable.stops[stop].id.clone());
            if let Some((_, planned_secs, known)) = by_ids.get(&ids) {
                link.clone_from(known);
                let longer_secs = plan.mean_secs() - planned_secs;
                if longer_secs != 0.0 {
                    Arc::make_mut(link).retime(longer_secs);
                }
            }
        }
        self.habits = saved.habits;
    }
}
