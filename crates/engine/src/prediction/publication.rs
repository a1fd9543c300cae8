//! From the likeliest time to the one that riders are told: a little early, and steady.

use timepoint_timetable::UnixTime;

/// A missed bus is worse than a wait, so a time is published up to this early. That is about
/// as long as a bus stands at a stop. On recordings, each second more costs about 0.1 s of mean error.
const LEAN_SECS: f32 = 22.0;
/// Nor is it ever more than a share of the journey, so that a stalled bus's countdown does not run
/// out, or of the uncertainty, so that a punctual railway is shown on time.
const JOURNEY_SHARE: f32 = 0.25;
const UNCERTAINTY_SHARE: f32 = 0.5;
/// Riders set out for a stop within the first of these. From the second on, they will look again.
const WALK_SECS: f32 = 12.0 * 60.0;
const PLANNING_SECS: f32 = 24.0 * 60.0;
/// A change of under this share of the uncertainty is no news.
const STEADY_SHARE: f32 = 0.1;

/// `shown` is what was published last.
pub fn arrival(
    likeliest: UnixTime,
    journey_secs: f32,
    uncertainty_secs: f32,
    shown: Option<UnixTime>,
) -> UnixTime {
    let fading = ((PLANNING_SECS - journey_secs) / (PLANNING_SECS - WALK_SECS)).clamp(0.0, 1.0);
    let lean_secs = (fading * LEAN_SECS)
        .min(JOURNEY_SHARE * journey_secs)
        .min(UNCERTAINTY_SHARE * uncertainty_secs);
    let arrival = likeliest - lean_secs as i64;
    let steady_secs = (STEADY_SHARE * uncertainty_secs.min(journey_secs)) as i64;
    shown.filter(|&shown| (shown - arrival).abs() <= steady_secs).unwrap_or(arrival)
}
