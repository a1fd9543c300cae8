//! Requests as fast as a server will answer them, from `wrk`.

use std::process::Command;

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;

use super::TOKEN;

/// It asks for each line of a file in turn.
const SCRIPT: &str = "
local requests, turn = {}, 0
function init(arguments)
  for path in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format(nil, path) end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
function done(summary)
  print(summary.requests, summary.errors.status)
end";

/// Returns how many were answered in so many seconds.
pub fn hammer(url: &str, paths: &[String], coding: &str, secs: u32) -> anyhow::Result<usize> {
    let (script, list) = (NamedTempFile::new()?, NamedTempFile::new()?);
    std::fs::write(&script, SCRIPT)?;
    std::fs::write(&list, paths.join("\n"))?;
    let mut command = Command::new("wrk");
    command.args(["-t1", "-c16", "--timeout=30", &format!("-d{secs}")]);
    command.args(["-H", &format!("Accept-Encoding: {coding}")]);
    if paths.iter().any(|path| path.starts_with("/api/")) {
        command.args(["-H", &format!("Authorization: Token {TOKEN}")]);
    }
    command.arg("-s").arg(script.path()).args([url, "--"]).arg(list.path());
    let output = String::from_utf8(command.output().context("this part needs wrk")?.stdout)?;
    let counts = output.lines().last().and_then(|line| line.split_once('\t'));
    let (answered, failed) = counts.with_context(|| format!("wrk failed: {output}"))?;
    let (answered, failed) = (answered.parse()?, failed.parse::<usize>()?);
    // A vehicle may end its run while it is being asked about.
    ensure!(failed * 5 < answered, "{failed} of {answered} requests like {} failed", paths[0]);
    Ok(answered)
}
