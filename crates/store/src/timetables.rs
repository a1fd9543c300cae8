//! The timetables' own zips: the one in force, those that wait, and those that a live run is on.

use bytes::{Bytes, BytesMut};
use futures_util::TryStreamExt;
use sqlx::Row;
use timepoint_timetable::{Archive, ServiceDate};

use crate::spelling::Cells;
use crate::sql::Sql;
use crate::{Result, Store};

/// A zip is kept in parts, since a database limits the size of one value.
const PART_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimetableRecord {
    pub id: String,
    /// Where it came from, without secrets.
    pub source: String,
    /// Its first and last service day.
    pub days: Option<(ServiceDate, ServiceDate)>,
}

impl Store {
    /// In the order of their latest publication.
    pub async fn timetables(&self) -> Result<Vec<TimetableRecord>> {
        let sql = Sql::new("SELECT * FROM timetables ORDER BY serial");
        sql.rows(&mut *self.reader().await?, |row| {
            let cells = Cells(row);
            let days = cells.parsed("first_day")?.zip(cells.parsed("last_day")?);
            Ok(TimetableRecord { id: cells.get("id")?, source: cells.get("source")?, days })
        })
        .await
    }

    /// Makes it the latest, even if it has been published before.
    pub async fn save_timetable(&self, record: &TimetableRecord, zip: &Archive) -> Result<()> {
        // A commit a part, so that reports wait little. The zip counts only once its record is there.
        if self.timetables().await?.iter().all(|known| known.id != record.id) {
            for (part, bytes) in zip.pieces(PART_BYTES).enumerate() {
                let bytes = bytes.map_err(sqlx::Error::Io)?;
                let sql = "INSERT INTO timetable_parts (timetable_id, part, bytes) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
                self.write(Sql::new(sql).bind(record.id.clone()).bind(part as i64).bind(bytes))
                    .await?;
            }
        }
        let sql = "INSERT INTO timetables (id, source, first_day, last_day, serial) \
            VALUES ($1, $2, $3, $4, (SELECT COALESCE(MAX(serial), 0) + 1 FROM timetables)) \
            ON CONFLICT (id) DO UPDATE SET source = excluded.source, serial = excluded.serial";
        let sql = Sql::new(sql).bind(record.id.clone()).bind(record.source.clone());
        let (first, last) =
            record.days.map(|(first, last)| (first.to_string(), last.to_string())).unzip();
        self.write(sql.bind(first).bind(last)).await.map(drop)
    }

    /// Empty if there is no such timetable.
    pub async fn timetable_zip(&self, id: &str) -> Result<Bytes> {
        let (mut reader, mut zip) = (self.reader().await?, BytesMut::new());
        let sql =
            Sql::new("SELECT bytes FROM timetable_parts WHERE timetable_id = $1 ORDER BY part");
        let mut parts = sql.bind(id.to_owned()).stream(&mut reader);
        while let Some(part) = parts.try_next().await? {
            zip.extend_from_slice(part.try_get(0)?);
        }
        Ok(zip.freeze())
    }

    /// Drops those before this one's predecessor, whose night trips it may need, unless a live run is on them.
    pub async fn drop_timetables_before(&self, id: &str) -> Result<()> {
        let records = "DELETE FROM timetables WHERE serial < (SELECT MAX(serial) FROM timetables \
            WHERE serial < (SELECT serial FROM timetables WHERE id = $1)) \
            AND id NOT IN (SELECT timetable_id FROM runs WHERE is_live = 1)";
        let parts =
            "DELETE FROM timetable_parts WHERE timetable_id NOT IN (SELECT id FROM timetables)";
        self.write_all(vec![Sql::new(records).bind(id.to_owned()), Sql::new(parts)]).await
    }
}
