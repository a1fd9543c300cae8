//! Several vehicles may have a claim on one dated trip. One leads, and riders see only its times.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use timepoint_timetable::{DatedTrip, UnixTime};

use crate::{LiveTrip, Snapshot};

/// A leader that has stood this long while another went past it has been replaced.
const BROKEN_DOWN_SECS: i64 = 120;

/// How good a claim is, weakest first.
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
    Finished,
    UnderWay,
}

#[derive(Debug)]
pub struct Claim {
    pub standing: Standing,
    pub along_m: f64,
    pub advanced_at: UnixTime,
    pub trip: Arc<LiveTrip>,
}

impl Claim {
    /// A tie stays with the leader, so that the lead never flips to and fro.
    fn displaces(&self, leader: &Self) -> bool {
        let has_passed_it = self.standing == Standing::UnderWay
            && self.along_m > leader.along_m
            && self.advanced_at - leader.advanced_at > BROKEN_DOWN_SECS;
        self.standing > leader.standing || has_passed_it
    }
}

#[derive(Debug, Default)]
pub struct Leadership {
    /// The leader first.
    claims: HashMap<DatedTrip, Vec<Claim>>,
    /// A finished trip's claim outlives its run, and lapses by the clock.
    lapses: BTreeSet<(UnixTime, DatedTrip, Arc<str>)>,
}

impl Leadership {
    /// Makes or renews a vehicle's claim, and says whether that vehicle leads.
    pub fn claim(&mut self, claim: Claim, snapshot: &mut Snapshot) -> bool {
        let trip = claim.trip.clone();
        if claim.standing == Standing::Finished {
            self.lapses.insert((trip.live_until, trip.dated, trip.vehicle_id.clone()));
        }
        let claims = self.claims.entry(trip.dated).or_default();
        match claims.iter_mut().find(|held| held.trip.vehicle_id == trip.vehicle_id) {
            Some(held) => *held = claim,
            None => claims.push(claim),
        }
        elect(claims);
        snapshot.set_trip(trip.dated, Some(claims[0].trip.clone()));
        claims[0].trip.vehicle_id == trip.vehicle_id
    }

    pub fn withdraw(&mut self, trip: DatedTrip, vehicle_id: &str, snapshot: &mut Snapshot) {
        let Some(claims) = self.claims.get_mut(&trip) else { return };
        claims.retain(|claim| &*claim.trip.vehicle_id != vehicle_id);
        elect(claims);
        snapshot.set_trip(trip, claims.first().map(|leader| leader.trip.clone()));
        if claims.is_empty() {
            self.claims.remove(&trip);
        }
    }

    pub fn is_claimed(&self, trip: DatedTrip) -> bool {
        self.claims.contains_key(&trip)
    }

    pub fn tick(&mut self, now: UnixTime, snapshot: &mut Snapshot) {
        while self.lapses.first().is_some_and(|(until, ..)| *until < now) {
            if let Some((_, trip, vehicle_id)) = self.lapses.pop_first() {
                self.withdraw(trip, &vehicle_id, snapshot);
            }
        }
    }
}

fn elect(claims: &mut [Claim]) {
    for rival in 1..claims.len() {
        if claims[rival].displaces(&claims[0]) {
            claims.swap(0, rival);
        }
    }
}
