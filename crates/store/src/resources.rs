//! The registry's documents. Each edit has a revision, so that a process can learn what others did.

use sqlx::AnyConnection;

use crate::spelling::Cells;
use crate::sql::{Sql, Writer, inserts};
use crate::{Result, Store};

#[derive(Clone, Debug)]
pub struct Resource {
    pub kind: String,
    pub id: String,
    pub revision: i64,
    /// JSON, or nothing if it has been deleted.
    pub document: Option<String>,
}

/// An edit in progress. No other can begin until it ends, in any process.
pub struct RegistryEdit {
    writer: Writer,
    pub revision: i64,
}

impl Store {
    pub async fn resources_since(&self, revision: i64) -> Result<Vec<Resource>> {
        since(&mut *self.reader().await?, revision).await
    }

    pub async fn edit_registry(&self) -> Result<RegistryEdit> {
        let mut writer = self.begin().await?;
        let next = Sql::new(
            "UPDATE counters SET value = value + 1 WHERE name = 'registry' RETURNING value",
        );
        let revision =
            next.rows(&mut writer, |row| Cells(row).get("value")).await?.pop().unwrap_or(0);
        Ok(RegistryEdit { writer, revision })
    }
}

impl RegistryEdit {
    pub async fn resources_since(&mut self, revision: i64) -> Result<Vec<Resource>> {
        since(&mut self.writer, revision).await
    }

    /// No resource may be named twice.
    pub async fn commit(mut self, resources: &[Resource]) -> Result<()> {
        let statements = inserts(
            "INSERT INTO resources (kind, id, revision, document)",
            resources,
            |sql, it| {
                sql.with("", it.kind.clone())
                    .and(it.id.clone())
                    .and(it.revision)
                    .and(it.document.clone())
            },
        );
        for insert in statements {
            let or_replace = " ON CONFLICT (kind, id) DO UPDATE SET revision = excluded.revision, document = excluded.document";
            insert.then(or_replace).execute(&mut self.writer).await?;
        }
        self.writer.commit().await
    }

    pub async fn abandon(self) -> Result<()> {
        self.writer.roll_back().await
    }
}

async fn since(connection: &mut AnyConnection, revision: i64) -> Result<Vec<Resource>> {
    let sql =
        Sql::new("SELECT * FROM resources WHERE revision > $1 ORDER BY revision").bind(revision);
    sql.rows(connection, |row| {
        let cells = Cells(row);
        Ok(Resource {
            kind: cells.get("kind")?,
            id: cells.get("id")?,
            revision: cells.get("revision")?,
            document: cells.get("document")?,
        })
    })
    .await
}
