//! Finds the things near a place without looking at all the others.

use foldhash::HashMap;

use super::Position;

/// Several times the distances asked about, so that most searches look in one cell or two.
const CELL_M: f64 = 2000.0;

/// Its cells are cubes in space, which have no seam at the poles or the 180th meridian.
pub struct Grid<T> {
    things: Vec<(Position, T)>,
    cells: HashMap<[i32; 3], Vec<usize>>,
}

impl<T> Grid<T> {
    pub fn add(&mut self, position: Position, thing: T) {
        self.cells.entry(position.in_space().map(cell)).or_default().push(self.things.len());
        self.things.push((position, thing));
    }

    /// Of those within a distance, the one that was added first.
    pub fn first_within(&self, position: Position, within_m: f64) -> Option<&T> {
        let [xs, ys, zs] = position.in_space().map(|it| cell(it - within_m)..=cell(it + within_m));
        let columns = xs.flat_map(|x| ys.clone().map(move |y| (x, y)));
        let cells = columns.flat_map(|(x, y)| zs.clone().map(move |z| [x, y, z]));
        let is_near = |&&index: &&usize| position.distance_m(self.things[index].0) <= within_m;
        let firsts = cells.filter_map(|cell| self.cells.get(&cell)?.iter().find(is_near));
        firsts.min().map(|&index| &self.things[index].1)
    }
}

impl<T> Default for Grid<T> {
    fn default() -> Self {
        Self { things: Vec::new(), cells: HashMap::default() }
    }
}

fn cell(metres: f64) -> i32 {
    (metres / CELL_M).floor() as i32
}
