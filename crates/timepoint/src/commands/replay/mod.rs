//! `timepoint replay`: recorded reports go through the engine in order of time, and it sees each
//! only when its time has come.

mod feed_files;
mod tables;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, ensure};
use feed_files::FeedFiles;
use tables::Tables;
use timepoint_engine::Engine;
use timepoint_timetable::{Timetable, UnixTime};

use crate::cli::ReplayOptions;
use crate::inputs::log_file::{Entry, LogReader};
use crate::progress;

/// Bad rows that are named one by one; the rest are counted.
const PROBLEMS_SHOWN: usize = 20;

pub async fn run(options: ReplayOptions) -> anyhow::Result<()> {
    let timetable = Arc::new(options.gtfs.load(&options.reading).await?.timetable);
    let entries = read_logs(&options, &timetable)?;
    let outcomes = replay(&entries, &timetable, &options)
        .with_context(|| format!("cannot write to {}", options.out.display()))?;
    let out = &mut io::stdout().lock();
    writeln!(out, "Replayed {} reports into {}", entries.len(), options.out.display())?;
    for (outcome, count) in outcomes {
        writeln!(out, "{count:>10}  {outcome}")?;
    }
    Ok(())
}

fn read_logs(options: &ReplayOptions, timetable: &Timetable) -> anyhow::Result<Vec<Entry>> {
    let reader = LogReader {
        ignored: &options.ignore,
        encoding: options.reading.text.encoding,
        zone: &timetable.zone,
    };
    let (mut entries, mut problems) = (Vec::new(), 0);
    let bar = progress::bar("Reading reports", options.files.len() as u64);
    for path in bar.wrap_iter(options.files.iter()) {
        reader.read(path, &mut entries, |line, cause| {
            problems += 1;
            if problems <= PROBLEMS_SHOWN {
                bar.suspend(|| {
                    eprintln!("{} line {line}: {cause}; the row is left out", path.display());
                });
            }
        })?;
    }
    if problems > PROBLEMS_SHOWN {
        eprintln!("and {} more bad rows", problems - PROBLEMS_SHOWN);
    }
    ensure!(entries.iter().any(|entry| entry.checked.is_ok()), "no row is usable");
    entries.sort_by_key(|entry| entry.time);
    Ok(entries)
}

/// Returns how many reports had each outcome.
fn replay(
    entries: &[Entry],
    timetable: &Arc<Timetable>,
    options: &ReplayOptions,
) -> anyhow::Result<BTreeMap<&'static str, usize>> {
    std::fs::create_dir_all(&options.out)?;
    let mut engine = Engine::new(timetable.clone(), 0);
    let mut tables = Tables::create(&options.out, timetable)?;
    let mut feeds = options.feeds_every.map(|every| FeedFiles::new(&options.out, every.into()));
    let mut outcomes = BTreeMap::new();
    let mut clock = None;
    for Entry { time, checked } in
        progress::bar("Replaying", entries.len() as u64).wrap_iter(entries.iter())
    {
        if clock.replace(*time) != Some(*time) {
            if let Some(feeds) = &mut feeds {
                feeds.write_before(*time, &mut engine)?;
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
        feeds.write_before(UnixTime::NEVER, &mut engine)?;
    }
    // Silence ends the runs that are left, as it would on a server.
    engine.tick(UnixTime::NEVER);
    engine.drain_events().try_for_each(|event| tables.event(&event))?;
    tables.finish()?;
    Ok(outcomes)
}
