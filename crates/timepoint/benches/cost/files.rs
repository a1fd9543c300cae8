//! The commands that read files.

use std::process::Command;

use timepoint::inputs::json;

use crate::network::Network;
use crate::rig::{BINARY, Process, Usage};
use crate::table::{row, row_beside};

const COLUMNS: [&str; 6] = ["vehicle_id", "timestamp", "latitude", "longitude", "speed", "trip_id"];
const REPLAYED_FIXES: usize = 100_000;

pub fn measure(network: &Network) -> anyhow::Result<()> {
    let zip = network.zip.path();
    let unzip = Process::run(Command::new("unzip").arg("-p").arg(zip))?;
    let Usage { cpu_secs, peak_mb } = Process::run(Command::new(BINARY).arg("check").arg(zip))?;
    row_beside("`check`", cpu_secs * 1e3, "ms", ("unzip", unzip.cpu_secs * 1e3));
    row("`check`: peak memory", peak_mb, "MB");

    let folder = tempfile::tempdir()?;
    let (log, mut fixes) = (folder.path().join("positions.csv"), 0);
    let mut writer = csv::Writer::from_path(&log)?;
    writer.write_record(COLUMNS)?;
    for (_, reports) in network.seconds().take(network.secs_for(REPLAYED_FIXES, 20, 3600)) {
        for report in reports.iter().map(json::write) {
            let text = |it: &serde_json::Value| it.as_str().map_or(it.to_string(), String::from);
            writer.write_record(COLUMNS.map(|name| text(&report[name])))?;
            fixes += 1;
        }
    }
    writer.flush()?;
    let mut command = Command::new(BINARY);
    command.args(["replay", "--gtfs"]).arg(zip).arg("--out").arg(folder.path().join("out"));
    let replay_secs = Process::run(command.arg(log))?.cpu_secs - cpu_secs;
    row(
        "`replay`: a fix, with its rows of predictions",
        replay_secs * 1e6 / f64::from(fixes),
        "µs",
    );
    Ok(())
}
