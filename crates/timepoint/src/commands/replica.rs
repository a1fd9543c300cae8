//! `timepoint serve --replica`.

use std::sync::Arc;

use super::banner;
use crate::cli::ServerOptions;
use crate::http::{App, Office};
use crate::redis::{Redis, replication};
use crate::registry::Registrar;
use crate::server::leading::Term;
use crate::server::{Doors, Front, Tasks};

pub async fn run(options: &ServerOptions, redis: Redis) -> anyhow::Result<()> {
    let front = Front::new(options, Arc::new(Registrar::without_store()), Term::lapsed());
    let (app, mut tasks) =
        (App::new(front.clone(), Office::Elsewhere(redis.clone())), Tasks::default());
    let http = Doors::new(options, &mut tasks)?.open_http(&app)?;
    tasks.spawn(replication::follow(redis, front.clone()));
    tasks.run(async { banner::print_for_replica(http, front.live.wait().await) }).await?;
    front.stopping.drain().await;
    Ok(())
}
