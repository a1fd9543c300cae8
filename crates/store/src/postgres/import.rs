//! Copies a data folder's facts into an empty database, whole or not at all.

use futures_util::TryStreamExt;
use sqlx::Row;
use sqlx::any::AnyRow;

use crate::sql::{Sql, inserts};
use crate::{Result, Store, StoreError};

/// Each table's name, the query of its rows, and the start of their insertion.
macro_rules! tables {
    ($($name:literal),*) => {
        [$(($name, concat!("SELECT * FROM ", $name), concat!("INSERT INTO ", $name))),*]
    };
}

const TABLES: [(&str, &str, &str); 13] = tables![
    "counters",
    "resources",
    "timetables",
    "timetable_parts",
    "runs",
    "steps",
    "filed_visits",
    "new_visits",
    "journal",
    "traces",
    "model",
    "days",
    "sheets"
];
/// A row may be a mebibyte.
const ROWS_HELD: usize = 96;

impl Store {
    /// Returns how many rows it copied.
    pub async fn import(&self, source: &Self) -> Result<u64> {
        let (mut writer, mut reader) = (self.begin().await?, source.readers().begin().await?);
        let used = Sql::new("SELECT id FROM timetables UNION ALL SELECT id FROM resources LIMIT 1");
        if !used.rows(&mut writer, |_| Ok(())).await?.is_empty() {
            return Err(StoreError::DatabaseOccupied);
        }
        Sql::new("DELETE FROM counters WHERE name <> 'term'").execute(&mut writer).await?;
        let mut count = 0;
        for (table, select, insert) in TABLES {
            let types = "SELECT data_type::text FROM information_schema.columns \
                WHERE table_schema = current_schema() AND table_name::text = $1 ORDER BY ordinal_position";
            let types: Vec<String> = Sql::new(types)
                .bind(table.to_owned())
                .rows(&mut writer, |row| Ok(row.try_get(0)?))
                .await?;
            let mut chunks = Sql::new(select).stream(&mut reader).try_chunks(ROWS_HELD);
            while let Some(rows) = chunks.try_next().await.map_err(|error| error.1)? {
                let rows = rows.iter().map(|row| cells(row, &types)).collect::<Result<Vec<_>>>()?;
                for statement in inserts(insert, &rows, |sql, row| bind(sql, row)) {
                    count += statement.execute(&mut writer).await?;
                }
            }
        }
        // The outbox's mark may be past the last step that is still kept.
        let serials = "SELECT \
            setval('steps_id_seq', GREATEST(1, (SELECT MAX(id) FROM steps), (SELECT value FROM counters WHERE name = 'sent'))), \
            setval('journal_id_seq', GREATEST(1, (SELECT MAX(id) FROM journal))), \
            setval('traces_id_seq', GREATEST(1, (SELECT MAX(id) FROM traces)))";
        Sql::new(serials).execute(&mut writer).await?;
        writer.commit().await?;
        Ok(count)
    }
}

/// PostgreSQL needs to know the type even of a null.
enum Cell {
    Number(Option<i64>),
    Text(Option<String>),
    Bytes(Option<Vec<u8>>),
}

fn cells(row: &AnyRow, types: &[String]) -> Result<Vec<Cell>> {
    let cells = types.iter().enumerate().map(|(column, name)| {
        Ok(match name.as_str() {
            "bigint" => Cell::Number(row.try_get(column)?),
            "bytea" => Cell::Bytes(row.try_get(column)?),
            _ => Cell::Text(row.try_get(column)?),
        })
    });
    cells.collect()
}

fn bind(sql: Sql, row: &[Cell]) -> Sql {
    row.iter().enumerate().fold(sql, |sql, (place, cell)| {
        let before = if place == 0 { "" } else { "," };
        match cell {
            Cell::Number(value) => sql.with(before, *value),
            Cell::Text(value) => sql.with(before, value.clone()),
            Cell::Bytes(value) => sql.with(before, value.clone()),
        }
    })
}
