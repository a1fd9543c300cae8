//! Reads the files that Prague keeps beside its timetable, and again whenever one changes. The runs
//! file is not among these: it is part of the timetable.

mod formats;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use formats::Folder;
use jiff::Timestamp;
use timepoint_timetable::table::Encoding;
use timepoint_views::golemio::side_data::SideData;

use crate::cli::ReadingOptions;
use crate::files::{glance, read_if_there};
use crate::outage::Outage;
use crate::registry::Edit;
use crate::server::{Hub, Server};

/// The files as they were read, and what they say.
#[derive(Default)]
pub struct SideFiles {
    pub files: Files,
    pub data: SideData,
}

pub type Files = BTreeMap<&'static str, Bytes>;

impl SideFiles {
    pub const NAMES: [&str; 5] = formats::NAMES;

    pub fn read(files: Files, encoding: Option<&'static Encoding>) -> anyhow::Result<Self> {
        Ok(Self { data: Folder { files: &files, encoding }.side_data()?, files })
    }
}

/// A file that cannot be read stops a start. Later, it leaves the last good ones in use.
pub async fn follow(reading: &ReadingOptions, server: &mut Server) -> anyhow::Result<()> {
    let Some(path) = reading.side_files.clone() else { return Ok(()) };
    let (encoding, hub) = (reading.text.encoding, server.hub.clone());
    let stamp = |path: &Path| SideFiles::NAMES.map(|name| glance(&path.join(name)));
    let (mut known, mut outage) = (stamp(&path), Outage::default());
    load(&path, encoding, &hub).await.context("cannot read the side files")?;
    server.spawn(async move {
        loop {
            tokio::time::sleep(Duration::from_secs(2)).await;
            if std::mem::replace(&mut known, stamp(&path)) != known {
                outage.note("read the side files", load(&path, encoding, &hub).await);
            }
        }
    });
    Ok(())
}

async fn load(path: &Path, encoding: Option<&'static Encoding>, hub: &Hub) -> anyhow::Result<()> {
    let (side, vehicles) = tokio::task::block_in_place(|| {
        let mut files = Files::new();
        for name in SideFiles::NAMES {
            files.extend(read_if_there(&path.join(name))?.map(|bytes| (name, bytes)));
        }
        let vehicles = Folder { files: &files, encoding }.descriptors()?;
        anyhow::Ok((SideFiles::read(files, encoding)?, vehicles))
    })?;
    hub.front.side.store(Arc::new(side));
    let describe = |edit: &mut Edit| {
        vehicles.into_iter().try_for_each(|(id, vehicle)| edit.describe_vehicle(&id, vehicle))
    };
    Ok(hub.registrar.edit(Timestamp::now(), describe).await?)
}
