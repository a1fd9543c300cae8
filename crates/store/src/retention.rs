//! Forgets old facts, a few at a time so that no commit waits long. Their space is used again.

use jiff::tz::TimeZone;
use timepoint_timetable::{ServiceDate, UnixTime};

use crate::spelling::Cells;
use crate::sql::Sql;
use crate::{Result, Store};

impl Store {
    pub async fn forget_reports(&self, before: UnixTime) -> Result<()> {
        let sql =
            "DELETE FROM traces WHERE id IN (SELECT id FROM traces WHERE received < $1 LIMIT 2000)";
        while self.write(Sql::new(sql).bind(before.0)).await? > 0 {}
        // After a long stop, the journal is old too.
        self.write(Sql::new("DELETE FROM journal WHERE received < $1").bind(before.0))
            .await
            .map(drop)
    }

    /// Runs that ended before a time, with their steps and visits.
    pub async fn forget_runs(&self, before: UnixTime) -> Result<()> {
        let delete = |from| {
            let oldest = " IN (SELECT id FROM runs WHERE is_live = 0 AND changed_ms < $1 ORDER BY changed_ms, id LIMIT 200)";
            Sql::new(from).then(oldest).bind(before.0 * 1000)
        };
        loop {
            let mut writer = self.begin().await?;
            delete("DELETE FROM filed_visits WHERE run_id").execute(&mut writer).await?;
            delete("DELETE FROM new_visits WHERE run_id").execute(&mut writer).await?;
            delete("DELETE FROM steps WHERE run_id").execute(&mut writer).await?;
            let count = delete("DELETE FROM runs WHERE id").execute(&mut writer).await?;
            writer.commit().await?;
            if count == 0 {
                return Ok(());
            }
        }
    }

    /// A day goes after its last run, or it would be filed again from those that are left.
    pub async fn forget_days(&self, before: UnixTime) -> Result<()> {
        let sql = "SELECT date FROM days WHERE date < $1 \
            AND NOT EXISTS (SELECT 1 FROM runs WHERE start_date = days.date)";
        let before = ServiceDate::at(before, &TimeZone::UTC).plus_days(-1).to_string();
        let old = Sql::new(sql).bind(before);
        let old =
            old.rows(&mut *self.reader().await?, |row| Cells(row).get::<String>("date")).await?;
        for date in old {
            let tables = ["DELETE FROM sheets WHERE date = $1", "DELETE FROM days WHERE date = $1"];
            self.write_all(tables.map(|sql| Sql::new(sql).bind(date.clone())).into()).await?;
        }
        Ok(())
    }

    /// The marks that deleted resources leave. Only a process that is already running needs them.
    pub async fn forget_deleted_resources(&self) -> Result<()> {
        self.write(Sql::new("DELETE FROM resources WHERE document IS NULL")).await.map(drop)
    }
}
