//! Finds a feed's files, in a zip or a folder.

use std::fs::{self, File};
use std::io::{self, Cursor, Read, Write};
use std::path::PathBuf;

use bytes::Bytes;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::LoadError;
use crate::table::{Encoding, Table};

/// Several times the largest `stop_times.txt` of a national feed.
const FILE_LIMIT_BYTES: u64 = 16 << 30;

#[derive(Clone, Debug)]
pub enum Feed {
    Zip(Bytes),
    Folder(PathBuf),
}

#[derive(Clone, Copy, Default)]
pub struct LoadOptions<'a> {
    /// The text's encoding, where it is not UTF-8.
    pub encoding: Option<&'static Encoding>,
    pub progress: Option<Progress<'a>>,
}

/// Told a file's name, the bytes read of it and its size, as reading goes on.
pub type Progress<'a> = &'a dyn Fn(&str, u64, u64);

/// Packs named files into a zip.
pub fn zip_files<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> io::Result<Bytes> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(name, SimpleFileOptions::default().compression_level(Some(1)))?;
        zip.write_all(content)?;
    }
    Ok(zip.finish()?.into_inner().into())
}

pub(super) struct Files<'a> {
    store: Store,
    /// The paths of the feed's files within the store.
    paths: Vec<String>,
    options: LoadOptions<'a>,
}

enum Store {
    Zip(ZipArchive<Cursor<Bytes>>),
    Folder(PathBuf),
}

impl<'a> Files<'a> {
    pub fn open(feed: &Feed, options: LoadOptions<'a>) -> Result<Self, LoadError> {
        let (mut paths, store): (Vec<String>, _) = match feed {
            Feed::Zip(bytes) => {
                let zip = ZipArchive::new(Cursor::new(bytes.clone())).map_err(LoadError::NotZip)?;
                (zip.file_names().flatten().map(String::from).collect(), Store::Zip(zip))
            }
            Feed::Folder(folder) => {
                let entries = fs::read_dir(folder).map_err(LoadError::Unreadable)?.flatten();
                let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
                (names.collect(), Store::Folder(folder.clone()))
            }
        };
        let folder = feed_folder(&paths)?.to_owned();
        paths.retain(|path| split(path).0 == folder);
        Ok(Self { store, paths, options })
    }

    pub fn required(
        &mut self,
        name: &'static str,
        columns: &[&'static str],
    ) -> Result<Table<'_>, LoadError> {
        self.optional(name, columns)?.ok_or(LoadError::MissingFile(name))
    }

    pub fn optional(
        &mut self,
        name: &'static str,
        columns: &[&'static str],
    ) -> Result<Option<Table<'_>>, LoadError> {
        let Some(path) = self.paths.iter().find(|path| split(path).1.eq_ignore_ascii_case(name))
        else {
            return Ok(None);
        };
        let (size, bytes): (u64, Box<dyn Read>) = match &mut self.store {
            Store::Zip(zip) => {
                let file = zip.by_name(path).map_err(LoadError::NotZip)?;
                (file.size(), Box::new(file))
            }
            Store::Folder(folder) => {
                let file = File::open(folder.join(path)).map_err(LoadError::Unreadable)?;
                (file.metadata().map_err(LoadError::Unreadable)?.len(), Box::new(file))
            }
        };
        if size > FILE_LIMIT_BYTES {
            let limit = FILE_LIMIT_BYTES >> 30;
            return Err(LoadError::PastLimit(format!("{name} is larger than {limit} GiB")));
        }
        let metered = Metered { bytes, name, read: 0, size, options: self.options };
        Ok(Some(Table::open(name, metered, self.options.encoding, columns)?))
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
