//! The pictograms for what a rider can change to at a place.

use timepoint_timetable::{Route, StopIdx, Timetable};

const CODES: [(&str, &[&str]); 10] = [
    ("Ma", &["metro", "a"]),
    ("Mb", &["metro", "b"]),
    ("Mc", &["metro", "c"]),
    ("Md", &["metro", "d"]),
    ("Sb", &["train", "s_bahn"]),
    ("Ra", &["train"]),
    ("Ap", &["airport"]),
    ("Fu", &["funicular"]),
    ("Fe", &["ferry"]),
    ("Tb", &["trolleybus"]),
];

/// From Prague's two-letter codes, or without them from the other trunk lines at the stop's node.
pub fn icons(
    codes: Option<&str>,
    stop: StopIdx,
    own: &Route,
    timetable: &Timetable,
) -> Vec<&'static str> {
    let mut named: Vec<&[&str]> = match codes {
        Some(codes) => {
            let pairs = codes.as_bytes().chunks(2);
            pairs
                .filter_map(|pair| CODES.iter().find(|(code, _)| code.as_bytes() == pair))
                .map(|&(_, names)| names)
                .collect()
        }
        None if timetable.has_icons => Vec::new(),
        None => derived(stop, own, timetable),
    };
    let is_metro = |names: &&[&str]| names[0] == "metro";
    named.sort_by_key(|names| !is_metro(names));
    let (metro, others) = named.split_at(named.partition_point(is_metro));
    let space = (!metro.is_empty() && !others.is_empty()).then_some(&["space"][..]);
    let mut icons = Vec::new();
    for name in metro.iter().copied().chain(space).chain(others.iter().copied()).flatten() {
        icons.extend((!icons.contains(name)).then_some(name));
    }
    icons
}

fn derived(stop: StopIdx, own: &Route, timetable: &Timetable) -> Vec<&'static [&'static str]> {
    let platforms = timetable.nodes[timetable.stops[stop].node]
        .stops
        .iter()
        .map(|&stop| &timetable.stops[stop]);
    let patterns = platforms.filter(|stop| stop.is_trunk_post()).flat_map(|stop| &stop.calls);
    let routes = patterns
        .map(|&(pattern, _)| &timetable.routes[timetable.patterns[pattern].route])
        .filter(|route| route.id != own.id);
    let lettered = |route: &Route| {
        CODES[..4].iter().find(|(_, names)| names[1].eq_ignore_ascii_case(&route.name))
    };
    // Elsewhere a B may stand for Blue.
    let has_letters = routes
        .clone()
        .chain([own])
        .all(|route| route.route_type != Route::METRO || lettered(route).is_some());
    let mut named: Vec<&[&str]> = routes
        .filter_map(|route| match route.route_type {
            Route::METRO => Some(
                lettered(route).filter(|_| has_letters).map_or(&["metro"][..], |&(_, names)| names),
            ),
            Route::RAIL => Some(&["train"]),
            Route::FERRY => Some(&["ferry"]),
            Route::FUNICULAR => Some(&["funicular"]),
            _ => None,
        })
        .collect();
    named.sort_unstable();
    named
}
