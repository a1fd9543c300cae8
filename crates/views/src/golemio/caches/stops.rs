//! From national numbers to nodes, and from nodes to platforms.

use super::{Fields, append};
use crate::golemio::Scene;
use crate::golemio::json::{self, object};

/// Each node's stop ids, each national number's node, and each post's details.
pub fn all(scene: Scene<'_>) -> [Fields; 3] {
    let timetable = scene.timetable();
    let (mut by_node, mut details) = (Fields::new(), Fields::new());
    let platforms = || timetable.stops.named().map(|(_, it)| it).filter(|it| it.is_platform());
    for stop in platforms() {
        let node = timetable.nodes[stop.node].number;
        append(&mut by_node, &node.to_string(), &stop.id);
        // Golemio takes the first number in an id for its node, and knows no stop that is not there.
        let mut numbers = stop.id.split(|it: char| !it.is_ascii_digit());
        let assumed = numbers.find(|digits| !digits.is_empty()).unwrap_or_default();
        let is_node = |it: u32| timetable.nodes.numbered(it).is_some() && it.to_string() == assumed;
        if !assumed.parse().is_ok_and(is_node) {
            append(&mut by_node, assumed, &stop.id);
        }
        // Prague gives a post one id for each fare zone, of which not all need be in use.
        let post = format!("{node}/{}", stop.post);
        if !stop.calls.is_empty() || !details.contains_key(&post) {
            let detail = json::bytes(&object! {
                stop_id: &*stop.id,
                asw_node_id: node,
                stop_name: &*stop.name,
                platform_code: stop.platform_code.as_deref(),
                wheelchair_boarding: json::code(stop.wheelchair_boarding),
                zone_id: stop.zone_id.as_deref(),
                computed_cis_stop_id: &post,
            });
            details.insert(post, detail.as_slice().into());
        }
    }
    let own = platforms().flat_map(|stop| {
        let code = stop.code.as_deref().and_then(|code| code.parse().ok());
        code.into_iter().chain([timetable.nodes[stop.node].number])
    });
    let listed = &scene.side.cis_stops;
    let nodes = listed.keys().copied().chain(own.filter(|_| listed.is_empty())).filter_map(|cis| {
        let stop = &timetable.stops[*scene.side.stops_of_cis(cis, timetable).first()?];
        Some((cis.to_string(), timetable.nodes[stop.node].number.to_string().into()))
    });
    [by_node, nodes.collect(), details]
}
