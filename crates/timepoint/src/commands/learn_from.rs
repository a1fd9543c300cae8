//! `serve --learn-from`: a server that has learned nothing yet starts from a recording.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use timepoint_engine::Engine;
use timepoint_store::Store;
use timepoint_timetable::Timetable;

use crate::cli::ReadingOptions;
use crate::inputs::log_file::LogReader;
use crate::progress;
use crate::server::learning;

/// Only the model is kept: the recording's runs are no part of the server's record.
pub async fn run(
    files: &[PathBuf],
    reading: &ReadingOptions,
    timetable: &Arc<Timetable>,
    store: &Store,
) -> anyhow::Result<()> {
    if files.is_empty() {
        return Ok(());
    }
    if learning::stored(store).await?.is_some_and(|model| model.is_ready()) {
        tracing::info!("--learn-from is passed over, since the server has already learned");
        return Ok(());
    }
    let reader = LogReader { ignored: &[], encoding: reading.text.encoding, zone: &timetable.zone };
    let entries = reader.read_all(files)?;
    let mut engine = Engine::new(timetable.clone(), 0);
    let seconds = entries.chunk_by(|a, b| a.time == b.time);
    let bar = progress::bar("Learning", entries.len() as u64);
    for second in seconds {
        engine.tick(second[0].time);
        for report in second.iter().filter_map(|entry| entry.checked.as_ref().ok()) {
            // What a server would refuse teaches nothing.
            engine.report(report, second[0].time).ok();
        }
        engine.drain_events().for_each(drop);
        bar.inc(second.len() as u64);
    }
    let checkpoint = engine.checkpoint().without_scores();
    ensure!(
        checkpoint.is_ready(),
        "the files of --learn-from show too few trips of this timetable to learn from \
        (`timepoint replay` says what became of each report)"
    );
    Ok(store.save_checkpoint(checkpoint).await?)
}
