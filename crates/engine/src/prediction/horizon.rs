//! What depends on the time ahead is learned at a few horizons, and blended between them.

/// Each is two or three times the one before, as errors grow with the ratio, not the difference.
pub const KNOTS_SECS: [f32; KNOTS] = [0.0, 120.0, 360.0, 900.0, 1800.0, 3600.0, 7200.0];
pub const KNOTS: usize = 7;

/// The knots on either side of a time ahead, each with its share.
pub fn knots(ahead_secs: f32) -> [(usize, f32); 2] {
    let before = KNOTS_SECS[1..KNOTS - 1].iter().filter(|&&knot| knot <= ahead_secs).count();
    let (from, to) = (KNOTS_SECS[before], KNOTS_SECS[before + 1]);
    let share = ((ahead_secs - from) / (to - from)).clamp(0.0, 1.0);
    [(before, 1.0 - share), (before + 1, share)]
}
