//! Transitions that have yet to reach a message broker. They are stored anyway, so the outbox is
//! only a mark of how far they have been sent.

use crate::runs::{read_run, read_step};
use crate::spelling::Cells;
use crate::sql::Sql;
use crate::{Result, RunRecord, Step, Store};

impl Store {
    /// The first time, the outbox starts empty: it does not send what came before there was one.
    pub async fn open_outbox(&self) -> Result<()> {
        let sql = "INSERT INTO counters (name, value) SELECT 'sent', COALESCE(MAX(id), 0) FROM steps \
            WHERE TRUE ON CONFLICT (name) DO NOTHING";
        self.write(Sql::new(sql)).await.map(drop)
    }

    /// The oldest first, each with a number that rises.
    pub async fn unsent(&self, limit: usize) -> Result<Vec<(i64, Step, RunRecord)>> {
        let sql = "SELECT steps.id AS serial, run_id, event, steps.actor AS actor, time_ms, from_state, to_state, \
            stop_id, refusal, runs.id AS id, vehicle_id, operator_id, timetable_id, route_id, trip_id, direction_id, \
            shape_id, start_date, start_time, due_end, requested_ms, state, changed_ms \
            FROM steps JOIN runs ON runs.id = run_id \
            WHERE steps.id > (SELECT value FROM counters WHERE name = 'sent') AND from_state <> to_state \
            ORDER BY steps.id LIMIT $1";
        let read = |row: &_| Ok((Cells(row).get("serial")?, read_step(row)?, read_run(row)?));
        Sql::new(sql).bind(limit as i64).rows(&mut *self.reader().await?, read).await
    }

    pub async fn mark_sent(&self, serial: i64) -> Result<()> {
        self.write(Sql::new("UPDATE counters SET value = $1 WHERE name = 'sent'").bind(serial))
            .await
            .map(drop)
    }
}
