//! `timepoint replay`: recorded reports go through the engine in order of time, and it sees each
//! only when its time has come.

mod feed_files;
mod score_table;
mod tables;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Context;
use feed_files::FeedFiles;
use tables::Tables;
use timepoint_engine::Engine;
use timepoint_timetable::{Timetable, UnixTime};

use crate::cli::ReplayOptions;
use crate::inputs::log_file::{Entry, LogReader};
use crate::progress;

pub async fn run(options: ReplayOptions) -> anyhow::Result<()> {
    let timetable = Arc::new(options.gtfs.load(&options.reading).await?.timetable);
    let reader = LogReader {
        ignored: &options.ignore,
        encoding: options.reading.text.encoding,
        zone: &timetable.zone,
    };
    let entries = reader.read_all(&options.files)?;
    let mut engine = Engine::new(timetable.clone(), 0);
    let outcomes = replay(&entries, &mut engine, &timetable, &options)
        .with_context(|| format!("cannot write to {}", options.out.display()))?;
    let out = &mut io::stdout().lock();
    writeln!(out, "Replayed {} reports into {}", entries.len(), options.out.display())?;
    for (outcome, count) in outcomes {
        writeln!(out, "{count:>10}  {outcome}")?;
    }
    Ok(score_table::write(out, &engine.scoreboard().total)?)
}

/// Returns how many reports had each outcome.
fn replay(
    entries: &[Entry],
    engine: &mut Engine,
    timetable: &Timetable,
    options: &ReplayOptions,
) -> anyhow::Result<BTreeMap<&'static str, usize>> {
    std::fs::create_dir_all(&options.out)?;
    let mut tables = Tables::create(&options.out, timetable)?;
    let mut feeds = options.feeds_every.map(|every| FeedFiles::new(&options.out, every.into()));
    let mut outcomes = BTreeMap::new();
    let mut clock = None;
    for Entry { time, checked } in
        progress::bar("Replaying", entries.len() as u64).wrap_iter(entries.iter())
    {
        if clock.replace(*time) != Some(*time) {
            if let Some(feeds) = &mut feeds {
                feeds.write_before(*time, engine)?;
            }
            engine.tick(*time);
        }
        let taken = match checked {
            Ok(report) => match engine.report(report, *time) {
                Ok(outcome) => Ok((report, outcome)),
                Err(refusal) => Err((Some(&report.vehicle_id), refusal)),
            },
            Err(refused) => Err((refused.vehicle_id.as_ref(), refused.refusal)),
        };
        *outcomes
            .entry(taken.as_ref().map_or("refused", |(_, outcome)| outcome.reason.name()))
            .or_default() += 1;
        match taken {
            Ok((report, outcome)) if report.fix.is_some() => {
                tables.fix(*time, &report.vehicle_id, &outcome)?;
            }
            Ok(_) => {}
            Err((vehicle_id, refusal)) => {
                tables.unmatched(*time, vehicle_id.map_or("", |id| id), &refusal.to_string())?;
            }
        }
        engine.drain_events().try_for_each(|event| tables.event(&event))?;
    }
    if let Some(feeds) = &mut feeds {
        feeds.write_before(UnixTime::NEVER, engine)?;
    }
    // Silence ends the runs that are left, as it would on a server.
    engine.tick(UnixTime::NEVER);
    engine.drain_events().try_for_each(|event| tables.event(&event))?;
    tables.finish()?;
    Ok(outcomes)
}
