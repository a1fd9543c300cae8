//! Files that are read whole. They may be absent, or change while the server runs.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, bail};
use bytes::Bytes;
use timepoint_timetable::table::{Encoding, UTF_8};

/// For a fleet list or a side file: ten times the largest of Prague's.
pub const LIMIT_BYTES: u64 = 256 << 20;

/// A file's size and time, by which a change in it is told.
pub type Glance = Option<(u64, SystemTime)>;

pub fn glance(path: &Path) -> Glance {
    path.metadata().and_then(|file| Ok((file.len(), file.modified()?))).ok()
}

pub fn read(path: &Path, limit_bytes: u64) -> io::Result<Bytes> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    check_size(file.metadata()?.len(), limit_bytes)?;
    // A pipe tells no size.
    file.take(limit_bytes + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64, limit_bytes).map(|()| bytes.into())
}

pub fn check_size(size: u64, limit_bytes: u64) -> io::Result<()> {
    if size > limit_bytes {
        return Err(io::Error::other(format!("it is larger than {} MiB", limit_bytes >> 20)));
    }
    Ok(())
}

pub fn read_if_there(path: &Path) -> anyhow::Result<Option<Bytes>> {
    match read(path, LIMIT_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// A byte-order mark overrides the encoding.
pub fn text<'a>(
    bytes: &'a [u8],
    encoding: Option<&'static Encoding>,
) -> anyhow::Result<Cow<'a, str>> {
    let (text, encoding, is_malformed) = encoding.unwrap_or(UTF_8).decode(bytes);
    if is_malformed {
        let line = 1 + text.lines().take_while(|line| !line.contains('\u{fffd}')).count();
        bail!("line {line} is not {} text: save it as UTF-8", encoding.name());
    }
    Ok(text)
}
