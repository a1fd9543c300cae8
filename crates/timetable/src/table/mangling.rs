//! What spreadsheets and data frames make of an id that they take for a number or a date.

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Says so, if an id looks like `1.23E+11`, `1001.0`, `3-Mar` or `03/01/2024`.
pub fn mangling(column: &str, id: &str) -> Option<String> {
    let kind = if is_number(id) { "a number" } else { is_date(id).then_some("a date")? };
    Some(format!("{column} {id:?} looks like an id that a spreadsheet has turned into {kind}"))
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_number(id: &str) -> bool {
    let Some((digits, exponent)) = id.split_once('+') else {
        return id.strip_suffix(".0").is_some_and(is_digits);
    };
    let digits = digits.strip_suffix(['E', 'e']);
    is_digits(exponent) && digits.is_some_and(|it| it.splitn(2, ['.', ',']).all(is_digits))
}

fn is_date(id: &str) -> bool {
    let is_month = |text: &str| MONTHS.iter().any(|month| month.eq_ignore_ascii_case(text));
    let is_day = |text: &str| text.len() <= 2 && is_digits(text);
    let is_year = |text: &str| text.len() == 4 && text.starts_with("20") && is_digits(text);
    let mut parts = id.split(['-', '/', '.']);
    match [(); 4].map(|()| parts.next()) {
        [Some(a), Some(b), None, _] => is_day(a) && is_month(b) || is_month(a) && is_day(b),
        [Some(a), Some(b), Some(c), None] => {
            is_day(a) && (is_day(b) && is_year(c) || is_month(b) && is_digits(c))
        }
        _ => false,
    }
}
