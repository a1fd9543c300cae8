//! How long a vehicle may be silent: a minute, or longer for trackers that are always slow.

use timepoint_timetable::UnixTime;

use super::fixes::TimedFix;

/// No Signal after 60 s and expiry after 300 s, as in Databús.
const SILENCE_SECS: i64 = 60;
const EXPIRY_FACTOR: i64 = 5;
/// Two fixes in a row may be lost before a vehicle is.
const INTERVALS_ALLOWED: i64 = 3;
/// A longer gap is a vehicle switched off, and says nothing of its tracker.
const LONGEST_INTERVAL_SECS: i64 = 15 * 60;
/// Held fixes follow one another faster than this.
const BURST_SECS: i64 = 5;
const REMEMBERED: usize = 7;
/// With fewer intervals of its own than this, a vehicle is judged by its fleet's.
const OWN_INTERVALS_NEEDED: usize = 3;

/// The latest few intervals between fixes.
#[derive(Debug, Default)]
pub struct Intervals {
    secs: [i64; REMEMBERED],
    count: usize,
}

impl Intervals {
    /// An interval is the age that a fix reaches before the next one arrives, so that a feed which
    /// is always late is allowed for too. Fixes that arrive together only show their spacing.
    pub fn note(&mut self, previous: &TimedFix, new: &TimedFix) {
        let replaced = if new.received > previous.received { new.received } else { new.time };
        let secs = replaced - previous.time;
        if (1..=LONGEST_INTERVAL_SECS).contains(&secs) {
            self.secs[self.count % REMEMBERED] = secs;
            self.count += 1;
        }
    }

    fn median_secs(&self) -> i64 {
        let mut secs = self.secs;
        let known = &mut secs[..self.count.min(REMEMBERED)];
        known.sort_unstable();
        known.get(known.len().saturating_sub(1) / 2).copied().unwrap_or(0)
    }

    /// From a sign of life at `time`, which was learned of at `received`.
    pub fn silence_after(&self, time: UnixTime, received: UnixTime, fleet: &Self) -> Silence {
        let usual = if self.count >= OWN_INTERVALS_NEEDED { self } else { fleet };
        let usual_secs = usual.median_secs();
        let limit_secs = (INTERVALS_ALLOWED * usual_secs).max(SILENCE_SECS);
        let measured = time.min(received);
        let live_until = measured + limit_secs;
        // A device that is sending its held fixes keeps its run, however old they are.
        let lost = live_until.max(received + BURST_SECS);
        let expires = (measured + EXPIRY_FACTOR * limit_secs).max(received + limit_secs);
        Silence { usual_secs, live_until, lost, expires }
    }
}

/// What happens if no newer fix comes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Silence {
    pub usual_secs: i64,
    /// After this the fix is too old to publish.
    pub live_until: UnixTime,
    pub lost: UnixTime,
    pub expires: UnixTime,
}

impl Silence {
    pub fn cut_to(&mut self, latest: Self) {
        self.live_until = self.live_until.min(latest.live_until);
        self.lost = self.lost.min(latest.lost);
        self.expires = self.expires.min(latest.expires);
    }
}
