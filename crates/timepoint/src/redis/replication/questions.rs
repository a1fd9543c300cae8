//! The little that riders may ask of the store. A replica has none, so it asks its leader.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use redis::AsyncCommands;
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::redis::{Redis, keys};
use crate::server::{Hub, Question};

/// A question is put again after each wait, for longer than a takeover takes.
const WAIT_SECS: f64 = 2.0;
const PATIENCE: Duration = Duration::from_secs(14);
const KEPT_SECS: i64 = 5;
/// Past this many, the oldest go unanswered.
const QUESTIONS_LIMIT: isize = 1000;
/// Each question takes a connection. Past this many, others wait their turn.
static ASKING: Semaphore = Semaphore::const_new(32);

pub async fn ask(redis: &Redis, question: &Question) -> anyhow::Result<Value> {
    tokio::time::timeout(PATIENCE, keep_asking(redis, question))
        .await
        .context("it does not answer")?
}

async fn keep_asking(redis: &Redis, question: &Question) -> anyhow::Result<Value> {
    let _turn = ASKING.acquire().await?;
    let (mut connection, number) = (redis.connect().await?, getrandom::u64()?);
    let (list, json) = (redis.key(keys::QUESTIONS), serde_json::to_vec(&(number, question))?);
    let mut put = redis::pipe();
    put.atomic().rpush(&list, json).ltrim(&list, -QUESTIONS_LIMIT, -1).expire(&list, KEPT_SECS);
    loop {
        put.exec_async(&mut connection).await?;
        let answer: Option<((), Vec<u8>)> =
            connection.blpop(redis.key(&keys::answer(number)), WAIT_SECS).await?;
        if let Some(((), json)) = answer {
            return serde_json::from_slice::<Option<_>>(&json)?.context("its store has failed");
        }
    }
}

/// The mirror already logs a Redis that fails.
pub async fn answer(redis: Redis, hub: Arc<Hub>) -> anyhow::Result<()> {
    loop {
        let _failed: anyhow::Result<Infallible> = async {
            let mut connection = redis.connect().await?;
            loop {
                let asked: Option<((), Vec<u8>)> =
                    connection.blpop(redis.key(keys::QUESTIONS), WAIT_SECS).await?;
                let asked = asked.and_then(|((), json)| serde_json::from_slice(&json).ok());
                let Some((number, question)): Option<(u64, Question)> = asked else { continue };
                let (key, answer) =
                    (redis.key(&keys::answer(number)), question.answer(&hub).await.ok());
                let mut reply = redis::pipe();
                reply.atomic().rpush(&key, serde_json::to_vec(&answer)?).expire(&key, KEPT_SECS);
                reply.exec_async(&mut connection).await?;
            }
        }
        .await;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
