//! Makes a feed's zip, of a folder or of files in memory.

use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::files::check_size;
use super::runs;

/// The files that the GTFS reference defines, and Prague's two.
const TABLES: &str = "agency areas attributions booking_rules calendar calendar_dates \
    fare_attributes fare_leg_join_rules fare_leg_rules fare_media fare_products fare_rules \
    fare_transfer_rules feed_info frequencies levels location_group_stops location_groups networks \
    pathways rider_categories route_networks routes shapes stop_areas stop_times stops timeframes \
    transfers translations trips route_stops route_sub_agencies";

/// Packs named files into a zip. The same files always give the same bytes.
pub fn zip_files<'a>(files: impl IntoIterator<Item = (&'a str, impl Read)>) -> io::Result<Bytes> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new())).set_auto_large_file();
    for (name, mut content) in files {
        let options = SimpleFileOptions::default().compression_level(Some(1));
        zip.start_file(name, options)?;
        io::copy(&mut content, &mut zip)?;
    }
    Ok(zip.finish()?.into_inner().into())
}

/// The files of a folder that belong to a feed. Whatever else lies there is not to be published.
pub fn tables_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let is_table = name
            .strip_suffix(".txt")
            .is_some_and(|stem| TABLES.split(' ').any(|table| table == stem));
        is_table || name == "locations.geojson" || name == runs::FILE
    });
    paths.sort();
    Ok(paths)
}

pub fn zip_folder(folder: &Path) -> io::Result<Bytes> {
    let paths = tables_in(folder)?;
    let files = paths.iter().map(|path| {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        check_size(name, path.metadata()?.len()).map_err(io::Error::other)?;
        Ok((name, File::open(path)?))
    });
    zip_files(files.collect::<io::Result<Vec<_>>>()?)
}
