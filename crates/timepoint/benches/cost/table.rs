//! The result: a row for each kind of work, and a column for each network.
#![expect(clippy::print_stdout, reason = "the table is the result")]

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;

#[derive(Default)]
struct Table {
    columns: Vec<String>,
    /// By the work and its unit, then by the column.
    rows: IndexMap<(String, String), Vec<String>>,
}

fn table() -> MutexGuard<'static, Table> {
    static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn begin_column(name: &str) {
    eprintln!("\n{name}");
    table().columns.push(name.into());
}

pub fn row(work: &str, amount: f64, unit: &str) {
    add(work, rounded(amount), unit);
}

/// `limit` is what the plain server of that name takes.
pub fn row_beside(work: &str, amount: f64, unit: &str, (name, limit): (&str, f64)) {
    let cell = format!("{} ({:.1} × {})", rounded(amount), amount / limit, rounded(limit));
    add(work, cell, &format!("{unit} (× {name})"));
}

/// `own` is what Timepoint takes for the same.
pub fn golemios_row(work: &str, micros: f64, own: f64) {
    let cell = format!("{} ({} ×)", rounded(micros), rounded(micros / own));
    add(&format!("{work}: Golemio"), cell, "µs (× Timepoint)");
}

fn add(work: &str, cell: String, unit: &str) {
    eprintln!("  {work:<62}{cell:>22} {unit}");
    let Table { columns, rows } = &mut *table();
    let cells = rows.entry((work.into(), unit.into())).or_default();
    cells.resize(columns.len() - 1, String::new());
    cells.push(cell);
}

/// The machine's noise leaves no more than three figures.
fn rounded(amount: f64) -> String {
    let decimals = [1.0, 30.0].into_iter().filter(|&bound| amount < bound).count();
    format!("{amount:.decimals$}")
}

/// In Markdown.
pub fn print() {
    let Table { columns, rows } = &mut *table();
    println!("| Work | Unit | {} |", columns.join(" | "));
    println!("|---|---|{}", "--:|".repeat(columns.len()));
    for ((work, unit), cells) in rows {
        cells.resize(columns.len(), String::new());
        println!("| {work} | {unit} | {} |", cells.join(" | "));
    }
}
