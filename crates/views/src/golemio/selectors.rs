//! The ways in which a query names stops.

use timepoint_timetable::{Stop, StopIdx, Timetable};

use super::params::Params;
use super::{ApiError, Scene};
use crate::departures::platforms;

pub const SELECTORS: [&str; 4] = ["ids", "cisIds", "aswIds", "names"];

/// `ids` and `cisIds` add up, and `aswIds` and `names` narrow that down. `None` if there is no selector.
/// With `only_platforms`, a station stands for its platforms. They come in the order of their ids.
pub fn select(
    params: &Params<'_>,
    only_platforms: bool,
    scene: Scene<'_>,
) -> Result<Option<Vec<StopIdx>>, ApiError> {
    let timetable = scene.timetable();
    let widened = |stops: Vec<StopIdx>| {
        if only_platforms {
            stops.into_iter().flat_map(|stop| platforms(stop, timetable)).collect()
        } else {
            stops
        }
    };
    let mut by_id = widened(params.list("ids").filter_map(|id| timetable.stops.find(id)).collect());
    for text in params.list("cisIds") {
        by_id.extend(
            by_cis(text, scene)
                .ok_or_else(|| ApiError::bad_parameter("cisIds", "must be a number"))?,
        );
    }
    let mut by_asw = Vec::new();
    for text in params.list("aswIds") {
        by_asw
            .extend(by_asw_id(text, timetable).ok_or_else(|| {
                ApiError::bad_parameter("aswIds", "must be a node, or node_stop")
            })?);
    }
    let by_name = widened(
        params.list("names").flat_map(|name| timetable.nodes.stops_named(name)).copied().collect(),
    );

    let sets = [
        (params.has("ids") || params.has("cisIds"), by_id),
        (params.has("aswIds"), by_asw),
        (params.has("names"), by_name),
    ];
    let sets = sets.into_iter().filter_map(|(is_given, stops)| is_given.then_some(stops));
    let mut stops = sets
        .reduce(|stops, others| stops.into_iter().filter(|stop| others.contains(stop)).collect());
    if let Some(stops) = &mut stops {
        in_order(stops, timetable);
    }
    Ok(stops)
}

pub fn in_order(stops: &mut Vec<StopIdx>, timetable: &Timetable) {
    stops.sort_unstable_by_key(|&stop| &timetable.stops[stop].id);
    stops.dedup();
}

/// `node`, `node_stop` or `node/stop`. `None` if it is none of those.
pub fn by_asw_id(text: &str, timetable: &Timetable) -> Option<Vec<StopIdx>> {
    let (node, post) =
        text.split_once(['_', '/']).map_or((text, None), |(node, post)| (node, Some(post)));
    Some(by_post(node.parse().ok()?, post.map(str::parse).transpose().ok()?, timetable))
}

pub fn by_post(node: u32, post: Option<u32>, timetable: &Timetable) -> Vec<StopIdx> {
    let stops = timetable.nodes.numbered(node).into_iter().flat_map(|node| &node.stops);
    stops
        .copied()
        .filter(|&stop| post.is_none_or(|post| timetable.stops[stop].post == post))
        .collect()
}

/// By the national list if there is one, else by `stop_code`, else by node. `None` if it is no number.
pub fn by_cis(text: &str, scene: Scene<'_>) -> Option<Vec<StopIdx>> {
    Some(scene.side.stops_of_cis(text.parse().ok()?, scene.timetable()))
}

/// Every platform in the same nodes that `is_wanted`.
pub fn neighbours(
    stops: &[StopIdx],
    is_wanted: impl Fn(&Stop) -> bool,
    timetable: &Timetable,
) -> Vec<StopIdx> {
    let all = stops.iter().flat_map(|&stop| &timetable.nodes[timetable.stops[stop].node].stops);
    let mut all = all.copied().filter(|&stop| is_wanted(&timetable.stops[stop])).collect();
    in_order(&mut all, timetable);
    all
}
