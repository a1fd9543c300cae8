//! How much slower than usual one vehicle has been: its driver, its load and its luck.

use timepoint_timetable::UnixTime;

use super::link::Surprise;

/// A load or a gap ahead lasts about half an hour, and a driver about half a shift.
const TRIP_FADES_SECS: f32 = 1800.0;
const VEHICLE_FADES_SECS: f32 = 4.0 * 3600.0;
/// Each starts as if the vehicle had kept to the usual times for this long.
const TRIP_PRIOR_SECS: f32 = 600.0;
const VEHICLE_PRIOR_SECS: f32 = 1800.0;

#[derive(Debug, Default)]
pub struct Pace {
    trip: Sums,
    vehicle: Sums,
    time: UnixTime,
}

#[derive(Debug, Default)]
struct Sums {
    usual_secs: f32,
    lost_secs: f32,
}

impl Pace {
    pub fn learn(&mut self, surprise: Surprise, time: UnixTime) {
        self.fade(time);
        for sums in [&mut self.trip, &mut self.vehicle] {
            sums.usual_secs += surprise.usual_secs;
            sums.lost_secs += surprise.lost_secs;
        }
    }

    pub fn start_trip(&mut self, time: UnixTime) {
        self.fade(time);
        self.trip = Sums::default();
    }

    /// Seconds lost in each usual second.
    pub fn on_trip(&self) -> f32 {
        self.trip.lost_secs / (self.trip.usual_secs + TRIP_PRIOR_SECS)
    }

    pub fn of_vehicle(&self) -> f32 {
        self.vehicle.lost_secs / (self.vehicle.usual_secs + VEHICLE_PRIOR_SECS)
    }

    fn fade(&mut self, time: UnixTime) {
        let age_secs = (time - std::mem::replace(&mut self.time, time)).max(0) as f32;
        for (sums, fades_secs) in
            [(&mut self.trip, TRIP_FADES_SECS), (&mut self.vehicle, VEHICLE_FADES_SECS)]
        {
            let kept = (-age_secs / fades_secs).exp();
            sums.usual_secs *= kept;
            sums.lost_secs *= kept;
        }
    }
}
