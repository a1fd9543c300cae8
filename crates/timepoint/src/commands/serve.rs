//! `timepoint serve`.

use std::time::Duration;

use anyhow::Context;
use serde_json::json;
use timepoint_store::Store;

use super::{banner, learn_from, replica};
use crate::access::{Role, tokens};
use crate::cli::ServeOptions;
use crate::databus::events;
use crate::inputs::{outside_broker, polling};
use crate::redis::Redis;
use crate::server::leading::{self, Term};
use crate::server::{Clock, Hub, Server};
use crate::timetables::Keeper;
use crate::{fields, golemio};

pub async fn run(options: ServeOptions) -> anyhow::Result<()> {
    let amqp = options.amqp.as_deref().map(events::address).transpose()?;
    let redis =
        options.redis.as_deref().map(|url| Redis::new(url, &options.redis_prefix)).transpose()?;
    if options.replica {
        return replica::run(&options.server, redis.context("--replica needs --redis")?).await;
    }
    let gtfs = options.gtfs.context("name the timetable with --gtfs")?;
    let broker = options.broker.as_deref().map(outside_broker::options).transpose()?;
    let (store, term, lease) = if let Some((beside, url)) = options.folder.open_database().await? {
        let (store, term, lease) = leading::stand_by(beside, url).await;
        (store, term, Some(lease))
    } else {
        let data = &options.folder.data;
        let store = Store::open_for_server(data).await;
        (
            store.with_context(|| format!("cannot open the data in {}", data.display()))?,
            Term::default(),
            None,
        )
    };
    let (mut server, inbox) = Server::listen(&options.server, store.clone(), term).await?;
    if let Some(lease) = lease {
        server.spawn(lease);
    }
    golemio::tcp::listen(&options.tcp, &mut server)?;
    golemio::side_files::follow(&options.reading, &mut server).await?;
    let opened = Keeper::open(gtfs, &options.reading, &store, |timetable| {
        options.server.now.map_or(Ok(Clock::default()), |now| now.clock(&timetable.zone))
    });
    let (opened, hub) = (opened.await?, server.hub.clone());
    learn_from::run(&options.learn_from, &options.reading, &opened.timetable, &store).await?;
    if let Some(amqp) = amqp.clone() {
        store.open_outbox().await?;
        server.spawn(events::publish(amqp, hub.clone()));
    }
    let live = server.start(inbox, opened, options.retention).await?;
    server.spawn(Keeper::watch(
        hub.clone(),
        live.clone(),
        Duration::from_secs(options.check_every),
    ));
    if let Some(redis) = redis {
        redis.mirror(&mut server, &live);
        if !options.no_golemio_caches {
            redis.mirror_golemio(amqp, &mut server, &live);
        }
    }
    if let Some(broker) = broker {
        server.spawn(outside_broker::subscribe(broker, hub.clone()));
    }
    if let Some(url) = options.positions {
        server.spawn(polling::poll(url, Duration::from_secs(options.poll_every), hub.clone()));
    }
    // Made only now, so that a start that fails does not keep a token that it never showed.
    let needs_token =
        options.server.admin_token.is_none() && !tokens::has_admin(&hub.registrar.current());
    let token = if needs_token { Some(first_token(&hub, live.clock()).await?) } else { None };
    server.run(|server| banner::print(server, &live, token.as_deref())).await
}

async fn first_token(hub: &Hub, clock: Clock) -> anyhow::Result<String> {
    let secret = tokens::secret()?;
    let token = fields::document(json!({"role": Role::Admin.name(), "name": "first start"}));
    hub.registrar.edit(clock.exact(), |edit| tokens::issue(edit, token, &secret)).await?;
    Ok(secret)
}
