//! `timepoint ensure-cache`.

use std::io::{self, Write};

use anyhow::Context;

use crate::cli::EnsureCacheOptions;
use crate::redis::{Redis, golemio};

pub async fn run(options: EnsureCacheOptions) -> anyhow::Result<()> {
    let redis = Redis::new(&options.redis, &options.redis_prefix)?;
    golemio::ensure::rebuild(&redis).await.context("cannot have the caches rebuilt")?;
    Ok(writeln!(io::stdout(), "Rebuilt the caches.")?)
}
