//! Writes a large cache a piece at a time, so that neither we nor Redis hold or wait for all of it.

use redis::Arg;

use crate::redis::link::Link;
use crate::redis::records::Changes;

/// Redis takes a few milliseconds over so much.
pub const PIECE_BYTES: usize = 512 * 1024;

/// What `write` does for one item is in one transaction.
pub async fn in_pieces<T: Sync>(
    link: &mut Link,
    items: &[T],
    mut write: impl FnMut(&mut Changes, &T) + Send,
) -> anyhow::Result<()> {
    let mut items = items.iter();
    while items.len() > 0 {
        let (mut changes, mut bytes) = (link.changes(), 0);
        while bytes < PIECE_BYTES
            && let Some(item) = items.next()
        {
            let before = changes.commands().len();
            write(&mut changes, item);
            let added = changes.commands().cmd_iter().skip(before);
            bytes += added.flat_map(redis::Cmd::args_iter).map(|it| size(&it)).sum::<usize>();
        }
        link.write(changes).await?;
    }
    Ok(())
}

fn size(argument: &Arg<&[u8]>) -> usize {
    if let Arg::Simple(bytes) = argument { bytes.len() } else { 0 }
}
