//! Finds a feed's files in its zip.

use std::io::{self, Read};

use zip::ZipArchive;

use super::{LoadError, runs};
use crate::Archive;
use crate::table::{Encoding, Table, TableError};

/// Several times the largest `stop_times.txt` of a national feed.
const FILE_LIMIT_BYTES: u64 = 16 << 30;
/// Timetables pack to a tenth or a thirtieth. Only the same bytes over and over pack to this.
const EXPANSION_LIMIT: u64 = 100;
/// A file of this size does no harm, however it was packed.
const HARMLESS_BYTES: u64 = 16 << 20;
/// The two files that are most of a feed, and several times their rows in a country's.
const LONG_FILES: [&str; 2] = ["stop_times.txt", "shapes.txt"];
const LONG_ROWS_LIMIT: u64 = 200_000_000;

#[derive(Clone, Copy, Default)]
pub struct LoadOptions<'a> {
    /// The text's encoding, where it is not UTF-8.
    pub encoding: Option<&'static Encoding>,
    pub progress: Option<Progress<'a>>,
    /// A runs file that is published apart from the feed.
    pub runs_file: Option<&'a [u8]>,
    /// How long a timed transfer waits, where the feed does not say.
    pub guaranteed_wait_secs: u32,
}

/// Told a file's name, the bytes read of it and its size, as reading goes on.
pub type Progress<'a> = &'a dyn Fn(&str, u64, u64);

pub(super) fn check_size(name: &str, size: u64) -> Result<(), LoadError> {
    if size > FILE_LIMIT_BYTES {
        let limit = FILE_LIMIT_BYTES >> 30;
        return Err(LoadError::PastLimit(format!("{name} is larger than {limit} GiB")));
    }
    Ok(())
}

pub(super) struct Files<'a> {
    zip: ZipArchive<Archive>,
    zip_size: u64,
    /// The paths of the feed's files within the zip.
    paths: Vec<String>,
    options: LoadOptions<'a>,
}

impl<'a> Files<'a> {
    pub fn open(zip: Archive, options: LoadOptions<'a>) -> Result<Self, LoadError> {
        let zip_size = zip.size();
        let zip = ZipArchive::new(zip).map_err(LoadError::NotZip)?;
        let mut paths: Vec<String> = zip.file_names().flatten().map(String::from).collect();
        let folder = feed_folder(&paths)?.to_owned();
        paths.retain(|path| split(path).0 == folder);
        Ok(Self { zip, zip_size, paths, options })
    }

    pub fn required(
        &mut self,
        name: &'static str,
        columns: &[&'static str],
    ) -> Result<Table<'_>, LoadError> {
        self.optional(name, columns)?.ok_or(LoadError::MissingFile(name))
    }

    /// One that lacks its `key` column counts as absent.
    pub fn if_it_has(
        &mut self,
        name: &'static str,
        key: &'static str,
    ) -> Result<Option<Table<'_>>, LoadError> {
        match self.optional(name, &[key]) {
            Err(LoadError::Table(TableError::NoColumn { .. })) => Ok(None),
            table => table,
        }
    }

    pub fn optional(
        &mut self,
        name: &'static str,
        columns: &[&'static str],
    ) -> Result<Option<Table<'_>>, LoadError> {
        let Some(path) = self.paths.iter().find(|path| split(path).1.eq_ignore_ascii_case(name))
        else {
            let apart = self.options.runs_file.filter(|_| name == runs::FILE);
            return Ok(apart
                .map(|bytes| Table::open(name, bytes, self.options.encoding, columns))
                .transpose()?);
        };
        let bytes = self.zip.by_name(path).map_err(LoadError::NotZip)?;
        let size = bytes.size();
        check_size(name, size)?;
        if size > HARMLESS_BYTES.max(bytes.compressed_size().min(self.zip_size) * EXPANSION_LIMIT) {
            let cause = format!("{name} unpacks to more than {EXPANSION_LIMIT} times its size");
            return Err(LoadError::PastLimit(cause));
        }
        let metered = Metered { bytes, name, read: 0, size, options: self.options };
        let table = Table::open(name, metered, self.options.encoding, columns)?;
        Ok(Some(if LONG_FILES.contains(&name) {
            table.with_rows_limit(LONG_ROWS_LIMIT)
        } else {
            table
        }))
    }
}

/// Feeds are often zipped with their folder. The feed is wherever the outermost `stops.txt` is.
fn feed_folder(paths: &[String]) -> Result<&str, LoadError> {
    let mut folders: Vec<&str> = (paths.iter().map(|path| split(path)))
        .filter_map(|(folder, name)| name.eq_ignore_ascii_case("stops.txt").then_some(folder))
        .collect();
    let depth = |folder: &str| folder.matches(['/', '\\']).count();
    let outermost = folders.iter().map(|folder| depth(folder)).min();
    folders.retain(|folder| Some(depth(folder)) == outermost);
    match folders[..] {
        [] => Err(LoadError::MissingFile("stops.txt")),
        [folder] => Ok(folder),
        _ => Err(LoadError::SeveralFeeds(folders.join(" and "))),
    }
}

fn split(path: &str) -> (&str, &str) {
    path.split_at(path.rfind(['/', '\\']).map_or(0, |slash| slash + 1))
}

/// Reports progress, and holds an archive to the size that it declared.
struct Metered<'a, R> {
    bytes: R,
    name: &'static str,
    read: u64,
    size: u64,
    options: LoadOptions<'a>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        self.read += count as u64;
        if self.read > self.size {
            return Err(io::Error::other("it is longer than its stated size"));
        }
        if let Some(progress) = self.options.progress {
            progress(self.name, self.read, self.size);
        }
        Ok(count)
    }
}
