//! Wakes a stream only for news of what it shows, so that a fix costs the same however many are open.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use foldhash::HashMap;
use timepoint_engine::Snapshot;
use timepoint_timetable::PatternIdx;
use tokio::sync::Notify;

/// A pattern's trips, or else anything.
pub type Subject = Option<PatternIdx>;
type Bells = HashMap<Subject, Vec<Weak<Notify>>>;

#[derive(Default)]
pub struct Watchers(Mutex<Bells>);

impl Watchers {
    /// It lasts as long as the bell, or until the timetable or its service changes are replaced.
    pub fn add(&self, subjects: impl IntoIterator<Item = Subject>, bell: &Arc<Notify>) {
        let mut all = self.bells();
        for subject in subjects {
            let bells = all.entry(subject).or_default();
            // Those of streams that have ended go before the list grows, even if it has no news.
            if bells.len() == bells.capacity() {
                bells.retain(|bell| bell.strong_count() > 0);
            }
            bells.push(Arc::downgrade(bell));
        }
    }

    /// Rings for what differs, once `publish` has put `next` in the place of `last`.
    pub(super) fn tell(&self, last: &Snapshot, next: &Snapshot, publish: impl FnOnce()) {
        // Held throughout, so that a stream that has seen the next snapshot is not forgotten.
        let mut all = self.bells();
        publish();
        let is_alike = Arc::ptr_eq(&last.changes, &next.changes);
        all.retain(|subject, bells| {
            if !is_alike || subject.is_none_or(|pattern| !next.shares_trips_of(pattern, last)) {
                bells.retain(|bell| bell.upgrade().inspect(|bell| bell.notify_one()).is_some());
            }
            is_alike && !bells.is_empty()
        });
    }

    fn bells(&self) -> MutexGuard<'_, Bells> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
