//! `stops.txt`: stops, platforms and the stations that hold them.

use index_vec::IndexVec;

use super::{Files, LoadError, Problems, values};
use crate::{ById, Pattern, PatternIdx, Stop, StopIdx};

const FILE: &str = "stops.txt";
/// From this `location_type` on, a location is inside a station and needs no coordinates.
const GENERIC_NODE: u8 = 3;

pub fn read(
    files: &mut Files<'_>,
    problems: &mut Problems,
) -> Result<ById<StopIdx, Stop>, LoadError> {
    let table = files.required(FILE, &["stop_id", "stop_lat", "stop_lon"])?;
    let [id, name, latitude, longitude] =
        table.columns(["stop_id", "stop_name", "stop_lat", "stop_lon"]);
    let [kind, parent, platform] =
        table.columns(["location_type", "parent_station", "platform_code"]);
    let [zone, level, wheelchair] = table.columns(["zone_id", "level_id", "wheelchair_boarding"]);
    let mut stops = ById::default();
    let mut parents = Vec::new();
    problems.each_row(table, |row, problems| {
        let location_type = problems.optional(row, values::code(row, kind, 4)).unwrap_or(0);
        let position = values::position(row, latitude, longitude);
        let stop = Stop {
            id: row.required_text(id)?.into(),
            name: row.text(name).unwrap_or_default().into(),
            position: if location_type < GENERIC_NODE { Some(position?) } else { position.ok() },
            location_type,
            parent: None,
            children: Vec::new(),
            platform_code: row.text(platform).map(Box::from),
            zone_id: row.text(zone).map(Box::from),
            level_id: row.text(level).map(Box::from),
            wheelchair_boarding: problems.optional(row, values::yes_or_no(row, wheelchair)),
            calls: Vec::new(),
        };
        let stop = stops.add(stop.id.clone(), stop)?;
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
    Ok(stops)
}

fn adopt(stops: &mut IndexVec<StopIdx, Stop>, parent: StopIdx, child: StopIdx) {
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
}
