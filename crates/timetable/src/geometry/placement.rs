//! Places a pattern's stops on its shape, all together and in order.
//!
//! A stop's nearest point is often on the wrong pass of a loop or an out-and-back street. So each
//! stop offers all its passes, and the chain of passes that goes forward and lies closest wins.

use super::{Path, Position};

/// A station's coordinates can be a train's length from the track; further is another street.
const REACH_M: f64 = 250.0;
/// Neighbouring stops may be surveyed out of order by the length of a bus bay or two.
const DISORDER_M: f64 = 30.0;
/// Ten passes for each stop of the longest trip allowed. A shape that offers more is a scribble.
const CHOICES_LIMIT: usize = 50_000;

struct Choice {
    stop: usize,
    along_m: f64,
    /// The closeness of the best chain that ends here, and the choice before this in it.
    score: f64,
    before: Option<usize>,
    /// The best score of this choice and all earlier ones, which lets the search stop early.
    best_so_far: f64,
}

/// Each stop's distance along the path, or `None` if the path is not these stops' shape.
pub fn place_stops(path: &Path, stops: &[Position]) -> Option<Vec<f64>> {
    let placed = closest_chain(path, stops)?;
    let strays = placed.iter().filter(|along| along.is_none()).count();
    let cut_short = |end: &[Option<f64>]| end.iter().all(Option::is_none);
    if strays * 4 > stops.len() || cut_short(&placed[..2]) || cut_short(&placed[stops.len() - 2..])
    {
        return None;
    }
    let mut along = Vec::with_capacity(stops.len());
    let mut reached_m: f64 = 0.0;
    for (stop, &position) in stops.iter().enumerate() {
        reached_m = reached_m.max(placed[stop].unwrap_or_else(|| {
            let next_m = placed[stop..].iter().flatten().next().copied().unwrap_or(path.length_m());
            nearest_between(path, position, reached_m, next_m)
        }));
        along.push(reached_m);
    }
    Some(along)
}

fn closest_chain(path: &Path, stops: &[Position]) -> Option<Vec<Option<f64>>> {
    let mut choices: Vec<Choice> = Vec::new();
    for (stop, &position) in stops.iter().enumerate() {
        let earlier = choices.len();
        let passes = path.passes(position, REACH_M);
        if earlier + passes.len() > CHOICES_LIMIT {
            return None;
        }
        for pass in passes {
            let (mut score, mut before) = (0.0, None);
            for (index, choice) in choices[..earlier].iter().enumerate().rev() {
                if choice.best_so_far <= score {
                    break;
                }
                // Two calls belong at one spot only as a last resort: a loop's ends do not.
                let crowding_m = (choice.along_m + 1.0 - pass.along_m).max(0.0);
                if crowding_m <= DISORDER_M && choice.score - crowding_m > score {
                    (score, before) = (choice.score - crowding_m, Some(index));
                }
            }
            score += 2.0 * REACH_M - pass.offset_m;
            let best_so_far = choices.last().map_or(score, |last| last.best_so_far.max(score));
            choices.push(Choice { stop, along_m: pass.along_m, score, before, best_so_far });
        }
    }
    let mut placed = vec![None; stops.len()];
    let mut next =
        (0..choices.len()).max_by(|&a, &b| choices[a].score.total_cmp(&choices[b].score));
    while let Some(choice) = next.map(|index| &choices[index]) {
        placed[choice.stop] = Some(choice.along_m);
        next = choice.before;
    }
    Some(placed)
}

/// Where a stop that is far from its shape, or out of order, goes between its neighbours.
fn nearest_between(path: &Path, stop: Position, from_m: f64, to_m: f64) -> f64 {
    let passes = path.passes(stop, f64::INFINITY).into_iter().map(|pass| pass.along_m);
    let between = passes.filter(|along_m| (from_m..=to_m).contains(along_m));
    let offset_m = |along_m: &f64| path.at(*along_m).0.distance_m(stop);
    let nearest = between.chain([from_m, to_m]).min_by(|a, b| offset_m(a).total_cmp(&offset_m(b)));
    nearest.unwrap_or(from_m)
}
