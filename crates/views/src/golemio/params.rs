//! Query strings as Golemio reads them: a list is `k=a&k=b` or `k[]=a`, a scalar may not repeat,
//! and unknown parameters are ignored.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::ApiError;

pub struct Params<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Params<'a> {
    pub fn new(query: &'a str) -> Self {
        Self(form_urlencoded::parse(query.as_bytes()).collect())
    }

    pub fn list(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let named =
            self.0.iter().filter(move |(key, _)| key.strip_suffix("[]").unwrap_or(key) == name);
        named.map(|(_, value)| &**value)
    }

    pub fn text(&self, name: &'static str) -> Result<Option<&str>, ApiError> {
        let mut values = self.list(name);
        match (values.next(), values.next()) {
            (value, None) => Ok(value),
            _ => Err(ApiError::bad_parameter(name, "must be given once")),
        }
    }

    pub fn integer(
        &self,
        name: &'static str,
        range: RangeInclusive<i64>,
    ) -> Result<Option<i64>, ApiError> {
        let read = |text: &str| {
            text.parse().ok().filter(|value| range.contains(value)).ok_or_else(|| {
                let problem =
                    format!("must be a whole number from {} to {}", range.start(), range.end());
                ApiError::bad_parameter(name, &problem)
            })
        };
        self.text(name)?.map(read).transpose()
    }

    pub fn choice<T: Copy>(
        &self,
        name: &'static str,
        options: &[(&str, T)],
    ) -> Result<Option<T>, ApiError> {
        self.text(name)?.map(|text| choose(name, text, options)).transpose()
    }

    pub fn choices<T: Copy>(
        &self,
        name: &'static str,
        options: &[(&str, T)],
    ) -> Result<Vec<T>, ApiError> {
        self.list(name).map(|text| choose(name, text, options)).collect()
    }
}

fn choose<T: Copy>(name: &str, text: &str, options: &[(&str, T)]) -> Result<T, ApiError> {
    options.iter().find(|(option, _)| *option == text).map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<&str> = options.iter().map(|&(option, _)| option).collect();
        ApiError::bad_parameter(name, &format!("must be one of {}", names.join(", ")))
    })
}
