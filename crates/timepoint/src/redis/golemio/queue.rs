//! Golemio's `ensureCache` queue, on which any message asks for the slow caches to be rebuilt.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::Context;
use futures_util::StreamExt;
use lapin::options::{BasicAckOptions, BasicConsumeOptions, QueueDeclareOptions};
use lapin::types::FieldTable;
use lapin::uri::AMQPUri;
use lapin::{Connection, ConnectionProperties, Consumer};
use tokio::time::timeout;

use super::ensure;
use crate::outage::Outage;
use crate::redis::Redis;

const QUEUE: &str = "vehicle-positions.ropidgtfs.ensureCache";
const TIMEOUT: Duration = Duration::from_secs(20);
const RETRY: Duration = Duration::from_secs(2);

/// The queue takes the keys' prefix, since agencies that share a Redis may share a broker.
pub async fn listen(uri: AMQPUri, redis: Redis) -> anyhow::Result<()> {
    let (queue, mut outage) = (redis.key(QUEUE), Outage::default());
    let work = format!("take requests from the queue {queue}");
    loop {
        let Err(error): anyhow::Result<Infallible> = async {
            let subscribed = timeout(TIMEOUT, subscribe(&uri, &queue)).await;
            let (_connection, mut messages) = subscribed.context("it does not answer")??;
            outage.note(&work, anyhow::Ok(()));
            loop {
                let message = messages.next().await.context("the queue has gone")??;
                // A Redis that cannot be asked is written in full when it is back, so nothing is lost.
                if let Ok(mut connection) = redis.connect().await {
                    drop(ensure::ask(&redis, &mut connection).await);
                }
                message.ack(BasicAckOptions::default()).await?;
            }
        }
        .await;
        outage.note(&work, Err::<(), _>(error));
        tokio::time::sleep(RETRY).await;
    }
}

async fn subscribe(uri: &AMQPUri, queue: &str) -> lapin::Result<(Connection, Consumer)> {
    let connection = Connection::connect_uri(uri.clone(), ConnectionProperties::default()).await?;
    let durable = QueueDeclareOptions { durable: true, ..QueueDeclareOptions::default() };
    // A queue that Golemio made has other arguments. The refusal then costs only this channel.
    let maker = connection.create_channel().await?;
    drop(maker.queue_declare(queue.into(), durable, FieldTable::default()).await);
    let (channel, options) = (connection.create_channel().await?, BasicConsumeOptions::default());
    let messages =
        channel.basic_consume(queue.into(), "".into(), options, FieldTable::default()).await?;
    Ok((connection, messages))
}
