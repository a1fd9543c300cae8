//! Golemio PID in a harness that is already running, with its fleet filled in.
//!
//! The harness's folder has each process's id. Its API is on one port, and on another it can be
//! told to simulate positions or to rebuild its caches.

use std::path::Path;

use anyhow::Context;
use serde_json::Value;

use crate::rig::Meter;

const CONTROL: &str = "http://127.0.0.1:3042";
const ID_FILES: [&str; 4] = ["api.pid", "engine.pid", "redis.pid", "pg/postmaster.pid"];
const POSITIONS: usize = 200;

pub struct Golemio {
    ids: Vec<u32>,
    client: reqwest::Client,
}

impl Golemio {
    pub const URL: &str = "http://127.0.0.1:3041";

    pub fn at(folder: &Path) -> anyhow::Result<Self> {
        let id = |name| {
            let text = std::fs::read_to_string(folder.join(name)).ok()?;
            text.lines().next()?.parse().ok()
        };
        let ids: Option<_> = ID_FILES.into_iter().map(id).collect();
        let client = reqwest::Client::builder().no_proxy().build()?;
        Ok(Self { ids: ids.context("Golemio's harness is not running")?, client })
    }

    /// It counts their children too, since the database has one for each connection.
    pub fn meter(&self) -> Meter {
        let children = self.ids.iter().flat_map(|id| {
            let list = std::fs::read_to_string(format!("/proc/{id}/task/{id}/children"));
            list.unwrap_or_default().split(' ').filter_map(|id| id.parse().ok()).collect::<Vec<_>>()
        });
        Meter::of(children.chain(self.ids.iter().copied()).collect())
    }

    /// Its caches last a minute, and nothing renews them but this.
    pub async fn refresh(&self) -> anyhow::Result<()> {
        self.client.post(format!("{CONTROL}/refresh")).send().await?.error_for_status()?;
        Ok(())
    }

    pub async fn position_micros(&self) -> anyhow::Result<f64> {
        let fleet = self.client.get(format!("{CONTROL}/fleet?limit={POSITIONS}"));
        let body = fleet.send().await?.bytes().await?;
        let (count, meter) = (serde_json::from_slice::<Vec<Value>>(&body)?.len(), self.meter());
        let ingest = self.client.post(format!("{CONTROL}/positions")).body(body);
        ingest.header("content-type", "application/json").send().await?.error_for_status()?;
        Ok(meter.micros_each(count, 0.0))
    }
}
