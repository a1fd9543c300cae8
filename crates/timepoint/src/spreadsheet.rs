//! Somebody else's text in a CSV cell. An apostrophe stops a spreadsheet running it as a formula.

use std::borrow::Cow;

pub fn cell(text: &str) -> Cow<'_, str> {
    if needs_apostrophe(text) { format!("'{text}").into() } else { text.into() }
}

/// The text that [`cell`] was given.
pub fn text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_apostrophe(text)).unwrap_or(cell)
}

fn needs_apostrophe(text: &str) -> bool {
    let bare = text.trim_start_matches('\'').trim_start();
    bare.starts_with(['=', '+', '-', '@']) && !bare.parse().is_ok_and(f64::is_finite)
}
