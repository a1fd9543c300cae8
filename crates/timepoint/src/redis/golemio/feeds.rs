//! The GTFS-Realtime feeds, as they are served, and their times.

use timepoint_views::gtfs_realtime::{FeedKind, Format};

use super::keys;
use crate::http::Editions;
use crate::redis::link::Link;
use crate::server::{Front, Live};

pub async fn write(link: &mut Link, front: &Front, live: &Live) -> anyhow::Result<()> {
    let edition = Editions::private(live, front.registrar.current().alerts.clone());
    for kind in FeedKind::ALL {
        let mut changes = link.changes();
        let body = front.editions.body(&edition, (kind, Format::Protobuf), false).await?;
        let feeds = changes.key(keys::FEEDS);
        let [in_millis, in_secs] = keys::feed_times(kind.name()).map(|key| changes.key(&key));
        // Golemio reads the field as text, with one character for each byte.
        let text = encoding_rs::mem::decode_latin1(&body);
        let writes = changes.commands().hset(feeds, keys::feed_field(kind.name()), &*text);
        writes.set(in_millis, edition.time.0 * 1000).set(in_secs, edition.time.0);
        link.write(changes).await?;
    }
    Ok(())
}
