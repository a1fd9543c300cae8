//! The checkpoint of what has been learned for predictions.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use sqlx::Row;
use timepoint_engine::Checkpoint;

use crate::sql::Sql;
use crate::{Result, Store, damaged};

impl Store {
    pub async fn save_checkpoint(&self, checkpoint: Checkpoint) -> Result<()> {
        let bytes =
            tokio::task::spawn_blocking(move || pack(&checkpoint)).await.map_err(damaged)??;
        let sql = "INSERT INTO model (id, version, checkpoint) VALUES (1, $1, $2) \
            ON CONFLICT (id) DO UPDATE SET version = excluded.version, checkpoint = excluded.checkpoint";
        self.write(Sql::new(sql).bind(Checkpoint::VERSION).bind(bytes)).await.map(drop)
    }

    /// One that is of another version, or cannot be read, is [`Damaged`](crate::StoreError::Damaged).
    pub async fn checkpoint(&self) -> Result<Option<Checkpoint>> {
        let sql = Sql::new("SELECT version, checkpoint FROM model");
        let rows = sql
            .rows(&mut *self.reader().await?, |row| match row.try_get(0).map_err(damaged)? {
                Checkpoint::VERSION => unpack(row.try_get(1).map_err(damaged)?),
                version => Err(damaged(format!("the model is in format {version}"))),
            })
            .await;
        Ok(rows?.pop())
    }
}

/// Gzip has a checksum, without which damaged bytes would still read as numbers.
fn pack(checkpoint: &Checkpoint) -> Result<Vec<u8>> {
    let mut zipped = GzEncoder::new(Vec::new(), Compression::fast());
    zipped.write_all(&postcard::to_stdvec(checkpoint).map_err(damaged)?).map_err(damaged)?;
    zipped.finish().map_err(damaged)
}

fn unpack(zipped: &[u8]) -> Result<Checkpoint> {
    let mut bytes = Vec::new();
    GzDecoder::new(zipped).read_to_end(&mut bytes).map_err(damaged)?;
    postcard::from_bytes(&bytes).map_err(damaged)
}
