//! Several vehicles may bid for one dated trip. One leads, and riders see only its times.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use timepoint_timetable::{DatedTrip, UnixTime};

use crate::prediction::with_waits;
use crate::{LiveTrip, Snapshot};

/// A leader that has stood this long while another went past it has been replaced.
const BROKEN_DOWN_SECS: i64 = 120;
/// A wait is passed on at once through this many connections, which may well form a ring.
const CHAIN_LIMIT: usize = 2;

/// How good a bid is, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    /// The trip is later in the vehicle's duty.
    LaterInDuty,
    /// It comes next in the duty, but nobody has said that this vehicle will work it.
    Presumed,
    Named,
    AtTerminal,
    /// On the route, but not yet seen to follow it.
    Joined,
    /// Seen to follow it, but nobody has named the trip.
    Guessed,
    Finished,
    UnderWay,
}

#[derive(Debug)]
pub struct Bid {
    pub standing: Standing,
    pub along_m: f64,
    pub advanced_at: UnixTime,
    pub trip: Arc<LiveTrip>,
}

impl Bid {
    /// A tie stays with the leader, so that the lead never flips to and fro.
    fn displaces(&self, leader: &Self) -> bool {
        let has_passed_it = matches!(self.standing, Standing::Guessed | Standing::UnderWay)
            && self.standing == leader.standing
            && self.along_m > leader.along_m
            && self.advanced_at - leader.advanced_at > BROKEN_DOWN_SECS;
        self.standing > leader.standing || has_passed_it
    }
}

#[derive(Debug, Default)]
pub struct Leadership {
    /// The leader first.
    bids: HashMap<DatedTrip, Vec<Bid>>,
    /// A finished trip's bid outlives its run, and lapses by the clock.
    lapses: BTreeSet<(UnixTime, DatedTrip, Arc<str>)>,
}

impl Leadership {
    /// Makes or renews a vehicle's bid, and says whether riders are shown it.
    pub fn bid(&mut self, bid: Bid, snapshot: &mut Snapshot) -> bool {
        let trip = bid.trip.clone();
        if bid.standing == Standing::Finished {
            self.lapses.insert((trip.live_until, trip.dated, trip.vehicle_id.clone()));
        }
        let bids = self.bids.entry(trip.dated).or_default();
        match bids.iter_mut().find(|held| held.trip.vehicle_id == trip.vehicle_id) {
            Some(held) => *held = bid,
            None => bids.push(bid),
        }
        elect(bids);
        let leads =
            bids[0].trip.vehicle_id == trip.vehicle_id && !snapshot.is_cancelled(trip.dated);
        self.publish(trip.dated, snapshot);
        leads
    }

    pub fn withdraw(&mut self, trip: DatedTrip, vehicle_id: &str, snapshot: &mut Snapshot) {
        let Some(bids) = self.bids.get_mut(&trip) else { return };
        bids.retain(|bid| &*bid.trip.vehicle_id != vehicle_id);
        elect(bids);
        if bids.is_empty() {
            self.bids.remove(&trip);
        }
        self.publish(trip, snapshot);
    }

    /// Shows riders a trip as its leader predicts it, and then the trips that wait for it.
    pub fn publish(&self, trip: DatedTrip, snapshot: &mut Snapshot) {
        self.publish_chain(trip, CHAIN_LIMIT, snapshot);
    }

    fn publish_chain(&self, trip: DatedTrip, links: usize, snapshot: &mut Snapshot) {
        let leader = self.bids.get(&trip).map(|bids| bids[0].trip.clone());
        let shown =
            if snapshot.is_cancelled(trip) { None } else { with_waits(trip, leader, snapshot) };
        let shown = shown.map(|live| snapshot.changes_to(trip).mark(live));
        snapshot.set_trip(trip, shown);
        let waiters: Vec<_> = snapshot.timetable.waiters(trip).map(|(_, waiter)| waiter).collect();
        for waiter in waiters.into_iter().filter(|_| links > 0) {
            self.publish_chain(waiter, links - 1, snapshot);
        }
    }

    pub fn trips(&self) -> impl Iterator<Item = DatedTrip> {
        self.bids.keys().copied()
    }

    pub fn leader(&self, trip: DatedTrip) -> Option<&str> {
        Some(&self.bids.get(&trip)?[0].trip.vehicle_id)
    }

    pub fn has_bid(&self, trip: DatedTrip) -> bool {
        self.leader(trip).is_some()
    }

    pub fn tick(&mut self, now: UnixTime, snapshot: &mut Snapshot) {
        while self.lapses.first().is_some_and(|(until, ..)| *until < now) {
            if let Some((_, trip, vehicle_id)) = self.lapses.pop_first() {
                self.withdraw(trip, &vehicle_id, snapshot);
            }
        }
    }
}

fn elect(bids: &mut [Bid]) {
    for rival in 1..bids.len() {
        if bids[rival].displaces(&bids[0]) {
            bids.swap(0, rival);
        }
    }
}
