//! A node is the stops that riders think of as one place, and can change between on foot.
//!
//! Prague numbers its nodes and the posts in them. Elsewhere a node is a station, or the stops of
//! one name that stand together, and its number is made from its name so that it lasts.

use foldhash::HashMap;
use index_vec::IndexVec;

use crate::geometry::Grid;
use crate::nearness::Nearness;
use crate::{ById, NodeIdx, Stop, StopIdx};

/// Two kerbs of a large junction. Further apart, one name is two places.
const TOGETHER_M: f64 = 300.0;
/// Made numbers have seven digits, which no numbering of an agency's own reaches.
const MADE_NUMBERS: std::ops::Range<u32> = 1_000_000..10_000_000;
const FIRST_TRUNK_POST: u32 = 100;

#[derive(Debug, Default)]
pub struct Node {
    pub number: u32,
    /// Its platforms, in the order of their ids.
    pub stops: Vec<StopIdx>,
}

#[derive(Debug, Default)]
pub struct Nodes {
    rows: IndexVec<NodeIdx, Node>,
    by_number: HashMap<u32, NodeIdx>,
    by_name: HashMap<Box<str>, Vec<StopIdx>>,
    by_code: HashMap<Box<str>, Vec<StopIdx>>,
    /// Each name without case or accents, and as it is.
    plain_names: Vec<(String, Box<str>)>,
    pub(crate) nearness: Nearness,
}

impl Stop {
    /// A platform, or anything else that a timetable calls at.
    pub fn is_platform(&self) -> bool {
        self.location_type == 0 || !self.calls.is_empty()
    }

    pub fn is_trunk_post(&self) -> bool {
        self.post >= FIRST_TRUNK_POST
    }
}

impl Nodes {
    /// `given` has the node and post of each stop that the feed numbers itself.
    pub(crate) fn group(
        stops: &mut ById<StopIdx, Stop>,
        given: &HashMap<StopIdx, (u32, u32)>,
        is_trunk: impl Fn(&Stop) -> bool,
    ) -> Self {
        let mut nodes = Self::default();
        let mut in_order: Vec<StopIdx> = stops.indices().collect();
        in_order.sort_by_key(|&stop| &stops[stop].id);
        let places = nodes.number_places(stops, &in_order, given);
        let mut posts = HashMap::<(NodeIdx, bool), u32>::default();
        for index in in_order {
            let own = given.get(&index).copied();
            let node = nodes
                .with_number(own.map_or_else(|| places[&top(index, stops)], |(number, _)| number));
            let stop = &mut stops.rows_mut()[index];
            stop.node = node;
            if stop.is_platform() {
                let is_trunk = is_trunk(stop);
                let last = posts.entry((node, is_trunk)).or_insert(if is_trunk {
                    FIRST_TRUNK_POST
                } else {
                    0
                });
                *last += 1;
                stop.post = own.map_or(*last, |(_, post)| post);
                nodes.rows[node].stops.push(index);
            }
            nodes.by_name.entry(stop.name.clone()).or_default().push(index);
            if let Some(code) = &stop.code {
                nodes.by_code.entry(code.clone()).or_default().push(index);
            }
        }
        nodes.plain_names =
            nodes.by_name.keys().map(|name| (plain_name(name), name.clone())).collect();
        nodes.plain_names.sort_unstable();
        nodes
    }

    /// A number for each station and each stop that is in none.
    fn number_places(
        &mut self,
        stops: &ById<StopIdx, Stop>,
        in_order: &[StopIdx],
        given: &HashMap<StopIdx, (u32, u32)>,
    ) -> HashMap<StopIdx, u32> {
        let (mut numbers, mut by_name) =
            (HashMap::default(), HashMap::<&str, Grid<StopIdx>>::default());
        for (stop, &(number, _)) in
            in_order.iter().filter_map(|stop| Some((*stop, given.get(stop)?)))
        {
            self.with_number(number);
            numbers.entry(top(stop, stops)).or_insert(number);
        }
        for place in in_order.iter().map(|&stop| top(stop, stops)) {
            if numbers.contains_key(&place) {
                continue;
            }
            let stop = &stops[place];
            let is_first = !by_name.contains_key(&*stop.name);
            let namesakes = by_name.entry(&stop.name).or_default();
            let position = stop.position.filter(|_| !stop.name.is_empty());
            let number = match position.and_then(|it| namesakes.first_within(it, TOGETHER_M)) {
                Some(other) => numbers[other],
                None if is_first => self.free_number(&stop.name),
                None => self.free_number(&stop.id),
            };
            numbers.insert(place, number);
            if let Some(position) = position {
                namesakes.add(position, place);
            }
        }
        numbers
    }

    /// From the FNV-1a hash of a name, which is the same in every release.
    fn free_number(&mut self, name: &str) -> u32 {
        let hash = name
            .bytes()
            .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        let mut number = MADE_NUMBERS.start + hash % (MADE_NUMBERS.end - MADE_NUMBERS.start);
        while self.by_number.contains_key(&number) {
            number += 1;
        }
        self.with_number(number);
        number
    }

    pub(crate) fn with_number(&mut self, number: u32) -> NodeIdx {
        *self
            .by_number
            .entry(number)
            .or_insert_with(|| self.rows.push(Node { number, stops: Vec::new() }))
    }

    pub fn numbered(&self, number: u32) -> Option<&Node> {
        self.by_number.get(&number).map(|&node| &self.rows[node])
    }

    pub fn stops_named(&self, name: &str) -> &[StopIdx] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn stops_coded(&self, code: &str) -> &[StopIdx] {
        self.by_code.get(code).map_or(&[], Vec::as_slice)
    }

    /// Stops whose names have each word of the text. Those that begin with it come first.
    pub fn search(&self, text: &str) -> impl Iterator<Item = StopIdx> + use<'_> {
        let wanted = plain_name(text);
        let first = self.plain_names.partition_point(|(plain, _)| *plain < wanted);
        let (earlier, rest) = self.plain_names.split_at(first);
        let (begun, later) =
            rest.split_at(rest.partition_point(|(plain, _)| plain.starts_with(&wanted)));
        // Most searches are satisfied before they come to these.
        let others = earlier.iter().chain(later);
        let others =
            others.filter(move |(plain, _)| wanted.split(' ').all(|word| plain.contains(word)));
        begun.iter().chain(others).flat_map(|(_, name)| self.stops_named(name)).copied()
    }
}

impl std::ops::Index<NodeIdx> for Nodes {
    type Output = Node;
    fn index(&self, node: NodeIdx) -> &Node {
        &self.rows[node]
    }
}

/// A boarding area is in a platform, which is in a station.
fn top(stop: StopIdx, stops: &ById<StopIdx, Stop>) -> StopIdx {
    let mut up = std::iter::successors(Some(stop), |&stop| stops[stop].parent).take(3);
    up.find(|&place| stops[place].parent.is_none()).unwrap_or(stop)
}

/// Words without case, accents or punctuation.
fn plain_name(name: &str) -> String {
    let ascii = deunicode::deunicode(name).to_lowercase();
    ascii
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}
