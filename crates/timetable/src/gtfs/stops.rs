//! `stops.txt`: stops, platforms and the stations that hold them.

use foldhash::HashMap;
use index_vec::{IndexSlice, IndexVec};

use super::{Files, LoadError, Problems, values};
use crate::{ById, Pattern, PatternIdx, Stop, StopIdx};

const FILE: &str = "stops.txt";
/// From this `location_type` on, a location is inside a station and needs no coordinates.
const GENERIC_NODE: u8 = 3;

/// The node and post numbers of the stops that the feed itself numbers.
pub type Posts = HashMap<StopIdx, (u32, u32)>;

pub fn read(
    files: &mut Files<'_>,
    problems: &mut Problems,
) -> Result<(ById<StopIdx, Stop>, Posts), LoadError> {
    let table = files.required(FILE, &["stop_id", "stop_lat", "stop_lon"])?;
    let [id, name, latitude, longitude] =
        table.columns(["stop_id", "stop_name", "stop_lat", "stop_lon"]);
    let [kind, parent, platform] =
        table.columns(["location_type", "parent_station", "platform_code"]);
    let [zone, level, wheelchair] = table.columns(["zone_id", "level_id", "wheelchair_boarding"]);
    let [code, node, post] = table.columns(["stop_code", "asw_node_id", "asw_stop_id"]);
    let (mut stops, mut posts) = (ById::default(), Posts::default());
    let mut parents = Vec::new();
    problems.each_row(table, |row, problems| {
        let location_type = problems.optional(row, values::code(row, kind, 4)).unwrap_or(0);
        let position = values::position(row, latitude, longitude);
        let stop = Stop {
            id: problems.public_id(row, id)?.into(),
            name: row.text(name).unwrap_or_default().into(),
            position: if location_type < GENERIC_NODE { Some(position?) } else { position.ok() },
            location_type,
            parent: None,
            children: Vec::new(),
            node: 0.into(),
            post: 0,
            code: row.text(code).map(Box::from),
            platform_code: row.text(platform).map(Box::from),
            zone_id: row.text(zone).map(Box::from),
            level_id: row.text(level).map(Box::from),
            wheelchair_boarding: problems.optional(row, values::yes_or_no(row, wheelchair)),
            calls: Vec::new(),
        };
        let [node, post] = [node, post].map(|column| problems.optional(row, row.parse(column)));
        let numbers =
            node.map(|node| (node, post.unwrap_or(0))).or_else(|| numbers_in_id(&stop.id));
        let stop = stops.add(stop.id.clone(), stop)?;
        posts.extend(numbers.map(|numbers| (stop, numbers)));
        parents.extend(row.text(parent).map(|parent| (stop, parent.to_owned(), row.line)));
        Ok(())
    })?;
    if stops.is_empty() {
        return Err(problems.no_usable_row(FILE));
    }
    for (child, parent_id, line) in parents {
        if let Some(parent) = stops.find(&parent_id).filter(|&parent| parent != child) {
            adopt(stops.rows_mut(), parent, child);
        } else {
            let message =
                format!("parent_station {parent_id:?} is not defined; the value is ignored");
            problems.add(FILE, line, message);
        }
    }
    Ok((stops, posts))
}

/// Prague's older feeds have them only in ids such as `U118Z101P`.
fn numbers_in_id(id: &str) -> Option<(u32, u32)> {
    let (node, rest) = id.strip_prefix('U')?.split_once('Z')?;
    Some((node.parse().ok()?, rest.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()?))
}

fn adopt(stops: &mut IndexSlice<StopIdx, [Stop]>, parent: StopIdx, child: StopIdx) {
    stops[parent].children.push(child);
    stops[child].parent = Some(parent);
    stops[child].wheelchair_boarding =
        stops[child].wheelchair_boarding.or(stops[parent].wheelchair_boarding);
}

pub fn index_calls(stops: &mut ById<StopIdx, Stop>, patterns: &IndexVec<PatternIdx, Pattern>) {
    for (index, pattern) in patterns.iter_enumerated() {
        for (place, call) in pattern.calls.iter().enumerate() {
            stops.rows_mut()[call.stop].calls.push((index, place));
        }
    }
    stops.rows_mut().iter_mut().for_each(|stop| stop.calls.shrink_to_fit());
}
