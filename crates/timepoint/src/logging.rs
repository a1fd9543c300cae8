//! The log, on standard error. Whatever is written there is rationed, cut short and cleared of
//! secrets in this one place, so that no caller has to remember to.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroU32;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use governor::{DefaultDirectRateLimiter, Quota};
use regex::Regex;
use tracing::callsite::Identifier;
use tracing::{Level, Metadata};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::MakeWriter;

/// These libraries log each connection or failure, and in detail whole packets, passwords and all.
/// What matters of that is logged by their callers, once.
const LEVELS: &str = "info,lapin=off,rumqttc=off,sqlx=off,tungstenite=off";
/// Each statement that logs may write this many lines at once, and then one in each interval.
const RATION: (u32, Duration) = (100, Duration::from_secs(10));
const LINE_LIMIT_BYTES: usize = 2000;

pub fn start() {
    let asked = std::env::var("TIMEPOINT_LOG").unwrap_or_default();
    tracing_subscriber::fmt()
        .with_env_filter(EnvFilter::new(format!("{LEVELS},{asked}")))
        .with_target(false)
        // Complaining that a log cannot be written would panic, and a full disk must not stop us.
        .log_internal_errors(false)
        .with_writer(Log::default())
        .with_ansi(io::stderr().is_terminal())
        .init();
    std::panic::set_hook(Box::new(|panic| match Backtrace::capture() {
        trace if trace.status() == BacktraceStatus::Captured => tracing::error!("{panic}\n{trace}"),
        _ => tracing::error!("{panic}"),
    }));
}

/// An error and its causes, as one line. Libraries often repeat a cause in their own message.
pub fn explain(error: &impl Display) -> String {
    let whole = format!("{error:#}");
    let mut causes: Vec<_> = whole.split(": ").collect();
    causes.dedup();
    without_secrets(&causes.join(": ")).into()
}

/// The command line's parser quotes a value that it refuses.
pub fn exit_with(error: &clap::Error) -> ! {
    let text = error.to_string();
    match without_secrets(&text) {
        cleared if error.use_stderr() && cleared != text => {
            eprint!("{cleared}");
            std::process::exit(error.exit_code())
        }
        _ => error.exit(),
    }
}

/// Without the credentials and the query of each URL in it, even of one that is not well formed.
fn without_secrets(text: &str) -> Cow<'_, str> {
    #[expect(clippy::unwrap_used, reason = "the pattern is fixed")]
    static URL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"://(?:[^ \n?]*@)?([^ \n?]*)(?:\?[^ \n'"]*)?"#).unwrap());
    if text.contains("://") { URL.replace_all(text, "://$1") } else { text.into() }
}

/// Allows a burst, and then one in each interval.
pub struct Ration(DefaultDirectRateLimiter);

impl Ration {
    pub fn new((burst, interval): (u32, Duration)) -> Self {
        let quota = Quota::with_period(interval).unwrap_or(Quota::per_second(NonZeroU32::MAX));
        let burst = NonZeroU32::new(burst).unwrap_or(NonZeroU32::MIN);
        Self(DefaultDirectRateLimiter::direct(quota.allow_burst(burst)))
    }

    pub fn take(&self) -> bool {
        self.0.check().is_ok()
    }
}

/// Each statement's ration, and how many of its lines have been left out since its last.
#[derive(Default)]
struct Log(Mutex<HashMap<Identifier, (Ration, u64)>>);

/// It is given a whole line in one write.
enum Line {
    LeftOut,
    Whole,
    Short { left_out: u64 },
}

impl MakeWriter<'_> for Log {
    type Writer = Line;

    fn make_writer(&self) -> Line {
        Line::Whole
    }

    fn make_writer_for(&self, statement: &Metadata<'_>) -> Line {
        // Whoever asks for detail wants all of it.
        if *statement.level() > Level::INFO {
            return Line::Whole;
        }
        let mut rations = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (ration, left_out) =
            rations.entry(statement.callsite()).or_insert_with(|| (Ration::new(RATION), 0));
        if !ration.take() {
            *left_out += 1;
            Line::LeftOut
        } else if *statement.level() == Level::ERROR {
            Line::Whole
        } else {
            Line::Short { left_out: std::mem::take(left_out) }
        }
    }
}

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (limit, note) = match *self {
            Self::LeftOut => return Ok(bytes.len()),
            Self::Whole => (usize::MAX, String::new()),
            Self::Short { left_out: 0 } => (LINE_LIMIT_BYTES, String::new()),
            Self::Short { left_out } => {
                (LINE_LIMIT_BYTES, format!(" ({left_out} lines like this were left out)"))
            }
        };
        let text = String::from_utf8_lossy(bytes);
        let text = without_secrets(text.trim_end());
        let line = format!("{}{note}\n", &text[..text.floor_char_boundary(limit)]);
        io::stderr().write_all(line.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_loses_its_credentials_and_its_query() {
        for (given, shown) in [
            ("cannot use redis://:p@ss/word@host:6379/0 now", "cannot use redis://host:6379/0 now"),
            ("value 'http://ana:secret@[x' for", "value 'http://[x' for"),
            ("'https://host/feed?key=a@secret&b=c' and", "'https://host/feed' and"),
            ("ana@example.org asks why?", "ana@example.org asks why?"),
        ] {
            assert_eq!(without_secrets(given), shown);
        }
    }
}
