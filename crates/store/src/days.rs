//! Service days, each kept as one sheet a route, and the runs that sheets are made from.

use std::collections::BTreeMap;

use sqlx::Row;
use sqlx::any::AnyRow;
use timepoint_engine::lifecycle::RunId;
use timepoint_timetable::{ServiceDate, UnixTime};

use crate::runs::{read_run, read_visit};
use crate::spelling::{self, Cells};
use crate::sql::{Sql, inserts};
use crate::{Result, RunRecord, Store, Visit, damaged};

const IDS_AT_ONCE: usize = 250;

/// How far a day's sheets go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DayRecord {
    /// Trips that were due to start by then have been taken from the timetable.
    pub planned_until: UnixTime,
    pub runs: usize,
}

/// A route's id, and its sheet.
pub type StoredSheet = (String, Vec<u8>);

impl Store {
    pub async fn day(&self, date: ServiceDate) -> Result<Option<DayRecord>> {
        let sql = Sql::new("SELECT * FROM days WHERE date = $1").bind(date.to_string());
        let read = |row: &AnyRow| {
            let (planned_until, runs) =
                (Cells(row).time("planned_until")?, Cells(row).get::<i64>("runs")?);
            Ok(DayRecord { planned_until, runs: runs as usize })
        };
        Ok(sql.rows(&mut *self.reader().await?, read).await?.pop())
    }

    pub async fn sheets(
        &self,
        date: ServiceDate,
        route_id: Option<&str>,
    ) -> Result<Vec<StoredSheet>> {
        of_day("SELECT route_id, sheet FROM sheets WHERE date =", date, route_id)
            .rows(&mut *self.reader().await?, |row| Ok((row.try_get(0)?, row.try_get(1)?)))
            .await
    }

    /// A few sheets to a commit, so that reports wait little. The day's record comes last, so it
    /// never promises more than they hold.
    pub async fn save_day(
        &self,
        date: ServiceDate,
        record: DayRecord,
        sheets: &[StoredSheet],
    ) -> Result<()> {
        let into = "INSERT INTO sheets (date, route_id, sheet)";
        for insert in inserts(into, sheets, |sql, (route_id, sheet)| {
            sql.with("", date.to_string()).and(route_id.clone()).and(sheet.clone())
        }) {
            let or_replace = " ON CONFLICT (date, route_id) DO UPDATE SET sheet = excluded.sheet";
            self.write(insert.then(or_replace)).await?;
        }
        let sql = "INSERT INTO days (date, planned_until, runs) VALUES ($1, $2, $3) \
            ON CONFLICT (date) DO UPDATE SET planned_until = excluded.planned_until, runs = excluded.runs";
        let sql = Sql::new(sql).bind(date.to_string()).bind(record.planned_until.0);
        self.write(sql.bind(record.runs as i64)).await.map(drop)
    }

    /// The days that have runs which their sheets lack.
    pub async fn unfiled_days(&self) -> Result<Vec<ServiceDate>> {
        let sql = "SELECT start_date FROM runs WHERE start_date IS NOT NULL GROUP BY start_date \
            HAVING COUNT(*) > COALESCE((SELECT days.runs FROM days WHERE date = start_date), 0)";
        Sql::new(sql)
            .rows(&mut *self.reader().await?, |row| {
                row.try_get::<&str, _>(0)?.parse().map_err(damaged)
            })
            .await
    }

    /// The routes that have a sheet or a run on a day, in order.
    pub async fn routes_of_day(&self, date: ServiceDate) -> Result<Vec<String>> {
        let sql = "SELECT route_id FROM sheets WHERE date = $1 \
            UNION SELECT route_id FROM runs WHERE start_date = $1 ORDER BY 1";
        let sql = Sql::new(sql).bind(date.to_string());
        sql.rows(&mut *self.reader().await?, |row| Ok(row.try_get(0)?)).await
    }

    /// It reads only an index.
    pub async fn count_runs(&self, date: ServiceDate, route_id: Option<&str>) -> Result<usize> {
        let sql = of_day("SELECT COUNT(*) FROM runs WHERE start_date =", date, route_id);
        let count =
            sql.rows(&mut *self.reader().await?, |row| Ok(row.try_get::<i64, _>(0)?)).await?;
        Ok(count.iter().sum::<i64>() as usize)
    }

    pub async fn run_ids(&self, date: ServiceDate, route_id: Option<&str>) -> Result<Vec<RunId>> {
        let sql = of_day("SELECT id FROM runs WHERE start_date =", date, route_id);
        sql.rows(&mut *self.reader().await?, |row| Cells(row).run("id")).await
    }

    pub async fn runs_with_visits(&self, ids: &[RunId]) -> Result<Vec<(RunRecord, Vec<Visit>)>> {
        let mut runs = Vec::new();
        for ids in ids.chunks(IDS_AT_ONCE) {
            runs.extend(self.some_runs_with_visits(ids).await?);
        }
        Ok(runs)
    }

    /// As of one moment, so that a run which has ended has all its visits.
    async fn some_runs_with_visits(&self, ids: &[RunId]) -> Result<Vec<(RunRecord, Vec<Visit>)>> {
        let among = |select| {
            let ids = ids.iter().enumerate().fold(Sql::new(select), |sql, (place, &id)| {
                sql.with(if place == 0 { " IN (" } else { "," }, spelling::run(id))
            });
            ids.then(")")
        };
        let mut reader = self.readers().begin().await?;
        let runs = among("SELECT * FROM runs WHERE id").rows(&mut reader, read_run).await?;
        let mut runs: BTreeMap<_, _> =
            runs.into_iter().map(|run| (run.id, (run, Vec::new()))).collect();
        let visits = among("SELECT * FROM visits WHERE run_id").then(" ORDER BY run_id, ordinal");
        let visits =
            visits.rows(&mut reader, |row| Ok((Cells(row).run("run_id")?, read_visit(row)?)));
        for (run, visit) in visits.await? {
            runs.entry(run).and_modify(|(_, visits)| visits.push(visit));
        }
        Ok(runs.into_values().collect())
    }
}

fn of_day(select: &'static str, date: ServiceDate, route_id: Option<&str>) -> Sql {
    Sql::new("").with(select, date.to_string()).maybe(" AND route_id =", route_id.map(String::from))
}
