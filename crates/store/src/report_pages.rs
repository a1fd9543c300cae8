//! Reads any amount of reports a page at a time. No transaction stays open between pages, so a slow
//! reader holds nothing up.

use std::ops::{ControlFlow, RangeInclusive};

use sqlx::Row;
use timepoint_timetable::UnixTime;

use crate::report_format::{Entry, entries};
use crate::reports::{each_in_journal, each_in_traces};
use crate::sql::Sql;
use crate::{Result, Store, StoredReport};

const TRACES_AT_ONCE: usize = 64;

pub struct ReportPages {
    store: Store,
    period: RangeInclusive<UnixTime>,
    /// The last trace that has been read, or nothing once the journal has been too.
    after: Option<i64>,
}

/// Reports in their stored form.
pub struct ReportPage(Vec<u8>);

impl ReportPage {
    pub fn reports(&self) -> impl Iterator<Item = Result<StoredReport>> + Send {
        entries(&self.0).map(|entry| entry.and_then(|entry| entry.read(&entry.head()?)))
    }
}

impl Store {
    /// Each vehicle's reports come in the order of their receipt.
    pub fn report_pages(&self, period: RangeInclusive<UnixTime>) -> ReportPages {
        ReportPages { store: self.clone(), period, after: Some(0) }
    }
}

impl ReportPages {
    pub async fn next(&mut self) -> Result<Option<ReportPage>> {
        let Some(after) = self.after else { return Ok(None) };
        let (from, until, mut page) = (self.period.start().0, self.period.end().0, Vec::new());
        let mut keep = |entry: Entry<'_>| {
            if self.period.contains(&entry.head()?.time()) {
                page.extend_from_slice(entry.0);
            }
            Ok(ControlFlow::Continue(()))
        };
        let traces = |select| {
            Sql::new(select)
                .with(" FROM traces WHERE id >", after)
                .with(" AND last_time >=", from)
                .with(" AND first_time <=", until)
                .with(" ORDER BY id LIMIT", TRACES_AT_ONCE as i64)
        };
        // One transaction, so that filing cannot move reports from under the last page.
        let mut reader = self.store.readers().begin().await?;
        let ids = traces("SELECT id").rows(&mut reader, |row| Ok(row.try_get(0)?)).await?;
        let _whole = each_in_traces(traces("SELECT reports"), &mut reader, &mut keep).await?;
        self.after = ids.get(TRACES_AT_ONCE - 1).copied();
        if self.after.is_none() {
            let _whole = each_in_journal(&mut reader, &mut keep).await?;
        }
        Ok(Some(ReportPage(page)))
    }
}
