//! `timepoint check`.

use std::io::{self, Write};

use serde_json::json;
use timepoint_timetable::gtfs::Loaded;

use crate::cli::CheckOptions;

/// A person wants the kinds of problem in each file. `--json` has the long list.
const SHOWN_PER_FILE: usize = 10;

pub async fn run(options: CheckOptions) -> anyhow::Result<()> {
    let loaded = options.feed.load(&options.reading).await?;
    let out = &mut io::stdout().lock();
    let written = if options.json { write_json(&loaded, out) } else { write_text(&loaded, out) };
    // A reader such as `head` may have had enough.
    Ok(written.or_else(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) }
    })?)
}

fn counts(Loaded { timetable, .. }: &Loaded) -> [(&'static str, usize); 7] {
    [
        ("stops", timetable.stops.len()),
        ("routes", timetable.routes.len()),
        ("trips", timetable.trips.len()),
        ("stop_times", timetable.stop_time_count()),
        ("patterns", timetable.patterns.len()),
        ("blocks", timetable.blocks.len()),
        ("transfers", timetable.transfers.len()),
    ]
}

fn write_json(loaded: &Loaded, out: &mut impl Write) -> io::Result<()> {
    let Loaded { timetable, problems } = loaded;
    let dates = timetable.service_days();
    let listed = problems
        .listed
        .iter()
        .map(|it| json!({ "file": it.file, "line": it.line, "message": it.message }));
    let mut summary = json!({
        "time_zone": timetable.zone.iana_name(),
        "first_date": dates.as_ref().map(|dates| dates.start().to_string()),
        "last_date": dates.as_ref().map(|dates| dates.end().to_string()),
        "problem_count": problems.count,
        "problems": listed.collect::<Vec<_>>(),
    });
    for (name, count) in counts(loaded) {
        summary[name] = count.into();
    }
    writeln!(out, "{summary:#}")
}

fn write_text(loaded: &Loaded, out: &mut impl Write) -> io::Result<()> {
    let Loaded { timetable, problems } = loaded;
    for (name, count) in counts(loaded) {
        writeln!(out, "{:12}{count}", name.replace('_', " "))?;
    }
    if let Some(dates) = timetable.service_days() {
        writeln!(out, "{:12}{} to {}", "dates", dates.start().civil(), dates.end().civil())?;
    }
    writeln!(out, "{:12}{}", "time zone", timetable.zone.iana_name().unwrap_or_default())?;
    writeln!(out, "{:12}{}", "problems", problems.count)?;
    let mut listed: Vec<_> = problems.listed.iter().collect();
    listed.sort_by_key(|problem| (&problem.file, problem.line));
    let by_file = listed.chunk_by(|a, b| a.file == b.file);
    let shown: Vec<_> = by_file.flat_map(|file| file.iter().take(SHOWN_PER_FILE)).collect();
    for problem in &shown {
        writeln!(out, "  {problem}")?;
    }
    if problems.count > shown.len() {
        writeln!(
            out,
            "  and {} more; --json lists up to a thousand for each file",
            problems.count - shown.len()
        )?;
    }
    Ok(())
}
