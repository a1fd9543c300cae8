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
/// Only the best bids for a trip are kept, which bounds the work when a whole fleet names it.
/// The others are made again with each fix.
const BIDS_LIMIT: usize = 32;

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
        if bids.len() > BIDS_LIMIT
            && let Some(weakest) = (1..bids.len()).rev().min_by_key(|&it| bids[it].standing)
        {
            bids.remove(weakest);
        }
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

    /// Withdraws the finished trips that, by a clock that has been set back, are yet to finish.
    pub fn set_back(&mut self, now: UnixTime, snapshot: &mut Snapshot) {
        let early = self.bids.values().flatten().filter(|bid| bid.trip.timestamp > now);
        let early: BTreeSet<_> =
            early.map(|bid| (bid.trip.dated, bid.trip.vehicle_id.clone())).collect();
        for (trip, vehicle_id) in early {
            self.withdraw(trip, &vehicle_id, snapshot);
        }
        // These have no bid, and were shown only as waiting for others.
        let held = snapshot.trips(now).filter(|trip| trip.timestamp > now);
        for trip in held.map(|trip| trip.dated).collect::<Vec<_>>() {
            snapshot.set_trip(trip, None);
        }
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
