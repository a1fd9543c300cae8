//! A leader, its Redis and a replica, with the fleet reporting at the real pace.

use std::net::TcpListener;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Context;
use timepoint::inputs::json;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::binary::{Process, Server};
use crate::network::Network;
use crate::row;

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
            let body: serde_json::Value = part().map(json::write).collect();
            (body.to_string(), part().next_back().map(|it| it.vehicle_id.to_string()))
        })
    });
    let batches: Vec<Batch> = batches.collect();
    run(network, &batches, "no Redis", None).await?;
    run(network, &batches, "Databús's keys and a replica", Some(&["--no-golemio-caches"])).await?;
    run(network, &batches, "both layouts and a replica", Some(&[])).await
}

async fn run(
    network: &Network,
    batches: &[Batch],
    name: &str,
    redis_options: Option<&[&str]>,
) -> anyhow::Result<()> {
    let (data, redis) = (tempfile::tempdir()?, Redis::start()?);
    let options = redis_options.map(|more| [&["--redis", &*redis.url], more].concat());
    let leader =
        Server::start_with(network, data.path(), network.start, &options.unwrap_or_default())?;
    let replica = redis_options.map(|_| Server::replica(&redis.url)).transpose()?;
    let cpu_secs = async || {
        let replicas = match &replica {
            Some(replica) => replica.metric("process_cpu_seconds").await?,
            None => 0.0,
        };
        let redis = redis.info("used_cpu_sys:")? + redis.info("used_cpu_user:")?;
        anyhow::Ok([leader.metric("process_cpu_seconds").await?, redis, replicas])
    };
    let (mut probes, mut before, start) = (JoinSet::new(), None, Instant::now());
    for (number, (body, vehicle)) in batches.iter().enumerate() {
        // At a random moment of its turn, so that it keeps no step with the server's own timers.
        let due_secs = (number as f64 + fastrand::f64()) / BATCHES_A_SECOND as f64;
        sleep_until(start + Duration::from_secs_f64(due_secs)).await;
        if number == WARM_UP_SECS * BATCHES_A_SECOND {
            before = Some((Instant::now(), cpu_secs().await?));
        }
        leader.telemetry(body.clone()).send().await?.error_for_status()?;
        if let (Some(replica), Some(id), Some(_)) = (&replica, vehicle, before) {
            let urls = [&leader, replica]
                .map(|it| format!("{}/v2/public/vehiclepositions/{id}?scopes=info", it.url));
            probes.spawn(lag(replica.client.clone(), urls, Instant::now()));
        }
    }
    let ((since, before), after) = (before.context("it ended too soon")?, cpu_secs().await?);
    let share =
        |process: usize| 100.0 * (after[process] - before[process]) / since.elapsed().as_secs_f64();
    row(&format!("with {name}: the leader"), share(0), "% of a core");
    row("  its peak memory", leader.peak_memory_mb().unwrap_or(f64::NAN), "MB");
    if replica.is_some() {
        row("  Redis", share(1), "% of a core");
        row("  its peak memory", redis.info("used_memory_peak:")? / 1e6, "MB");
        row("  the replica", share(2), "% of a core");
        let mut lags = probes.join_all().await.into_iter().collect::<anyhow::Result<Vec<_>>>()?;
        lags.sort();
        row(
            "  how far it is behind, at p99",
            lags[lags.len() * 99 / 100].as_secs_f64() * 1e3,
            "ms",
        );
    }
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

struct Redis {
    _process: Process,
    url: String,
}

impl Redis {
    fn start() -> anyhow::Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--port", &port, "--save", ""]).stdout(Stdio::null());
        let process = Process(command.spawn().context("this part needs redis-server")?);
        Ok(Self { _process: process, url: format!("redis://127.0.0.1:{port}") })
    }

    fn info(&self, name: &str) -> anyhow::Result<f64> {
        let info: String = redis::cmd("INFO").query(&mut redis::Client::open(&*self.url)?)?;
        Ok(info
            .lines()
            .find_map(|line| line.strip_prefix(name))
            .context("Redis does not say")?
            .parse()?)
    }
}
