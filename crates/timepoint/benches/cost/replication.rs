//! A leader, its Redis and a replica, with the fleet reporting at the real pace.

use std::process::Command;
use std::time::Duration;

use anyhow::Context;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::network::Network;
use crate::rig::{Meter, Process, Server, batch, p99_ms};
use crate::table::row;

/// Long enough for every run to have begun, and for the slow caches to be written.
const WARM_UP_SECS: usize = 25;
const MEASURED_SECS: usize = 30;
const BATCHES_A_SECOND: usize = 10;

/// A body of reports, and the last vehicle in it.
type Batch = (String, Option<String>);

pub async fn measure(network: &Network) -> anyhow::Result<()> {
    let seconds = network.seconds().take(WARM_UP_SECS + MEASURED_SECS);
    let batches = seconds.flat_map(|(_, reports)| {
        (0..BATCHES_A_SECOND).map(move |first| {
            let part = || reports.iter().skip(first).step_by(BATCHES_A_SECOND);
            (batch(part()), part().next_back().map(|it| it.vehicle_id.to_string()))
        })
    });
    let batches: Vec<Batch> = batches.collect();
    run(network, &batches, "With Databús's keys in Redis", &["--no-golemio-caches"]).await?;
    run(network, &batches, "With Golemio's caches too", &[]).await
}

async fn run(
    network: &Network,
    batches: &[Batch],
    name: &str,
    options: &[&str],
) -> anyhow::Result<()> {
    let (redis, port) = Process::listening(|port| {
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""]);
        Ok(command)
    })?;
    let (data, url) = (tempfile::tempdir()?, format!("redis://127.0.0.1:{port}"));
    let options = [&["--redis", &*url], options].concat();
    let leader = Server::start_with(network, data.path(), network.start, &options)?;
    let replica = Server::replica(&url)?;
    let processes =
        [("the leader", &leader.process), ("Redis", &redis), ("a replica", &replica.process)];
    let (mut probes, mut meters, start) = (JoinSet::new(), None::<[Meter; 3]>, Instant::now());
    for (number, (body, vehicle)) in batches.iter().enumerate() {
        // At a random moment of its turn, so that it keeps no step with the server's own timers.
        let due_secs = (number as f64 + fastrand::f64()) / BATCHES_A_SECOND as f64;
        sleep_until(start + Duration::from_secs_f64(due_secs)).await;
        if number == WARM_UP_SECS * BATCHES_A_SECOND {
            meters = Some(processes.map(|(_, process)| process.meter()));
        }
        leader.telemetry(body.clone()).send().await?.error_for_status()?;
        if let Some(id) = vehicle.as_ref().filter(|_| meters.is_some()) {
            let urls = [&leader, &replica]
                .map(|it| format!("{}/v2/public/vehiclepositions/{id}?scopes=info", it.url));
            probes.spawn(lag(replica.client.clone(), urls, Instant::now()));
        }
    }
    for ((part, process), meter) in processes.into_iter().zip(meters.context("it ended too soon")?)
    {
        row(&format!("{name}: {part}"), 100.0 * meter.share(), "% of a core");
        row(&format!("{name}: {part}, peak memory"), process.peak_mb(), "MB");
    }
    let lags = probes.join_all().await.into_iter().collect::<anyhow::Result<_>>()?;
    row(&format!("{name}: the replica's lag, at p99"), p99_ms(lags), "ms");
    Ok(())
}

/// How long after `acknowledged` the replica first says what its leader does.
async fn lag(
    client: reqwest::Client,
    [leaders, replicas]: [String; 2],
    acknowledged: Instant,
) -> anyhow::Result<Duration> {
    let get = async |url| client.get(url).send().await?.bytes().await;
    let caught_up = async {
        let wanted = get(&leaders).await?;
        while get(&replicas).await? != wanted {
            sleep(Duration::from_millis(10)).await;
        }
        anyhow::Ok(())
    };
    // By then the vehicle has reported again, and the two may never be seen to agree.
    timeout(Duration::from_secs(5), caught_up).await.unwrap_or(Ok(()))?;
    Ok(acknowledged.elapsed())
}
