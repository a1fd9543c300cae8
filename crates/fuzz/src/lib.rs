//! Fuzz targets: each gives any bytes to a parser, and then uses the result as the server would.
//!
//! `scripts/fuzz` runs them under libFuzzer, from the paragraphs of `seeds/`.
#![expect(clippy::unwrap_used, reason = "a target fails by panicking")]

mod gtfs;
mod prague;
mod queries;
mod reports;
mod times;
mod town;

use std::sync::LazyLock;

/// It says whether the parser made anything of the bytes.
type Target = fn(&[u8]) -> bool;

const TARGETS: [(&str, Target); 5] = [
    ("times", times::run),
    ("reports", reports::run),
    ("prague", prague::run),
    ("queries", queries::run),
    ("gtfs", gtfs::run),
];

/// Runs the target that `FUZZ_TARGET` names.
pub fn run_chosen(bytes: &[u8]) {
    static CHOSEN: LazyLock<Option<Target>> = LazyLock::new(|| {
        let chosen = std::env::var("FUZZ_TARGET").ok()?;
        Some(TARGETS.iter().find(|(name, _)| *name == chosen)?.1)
    });
    CHOSEN.expect("FUZZ_TARGET must name a target")(bytes);
}

#[cfg(test)]
mod tests {
    /// A seed that its parser refuses would leave the fuzzer outside the code that matters.
    #[test]
    fn every_seed_gets_through_its_parser() {
        for (name, target) in super::TARGETS {
            for seed in std::fs::read_to_string(format!("seeds/{name}.txt")).unwrap().split("\n\n")
            {
                assert!(target(seed.trim_end().as_bytes()), "{name}: {seed}");
            }
        }
    }
}
