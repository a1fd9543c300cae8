//! Query strings as Golemio reads them: a list is `k=a&k=b` or `k[]=a`, a scalar may not repeat,
//! and unknown parameters are ignored.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use timepoint_timetable::UnixTime;

use super::ApiError;

const TIME_FROM_SECS: RangeInclusive<i64> = -6 * 3600..=48 * 3600;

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

    /// Adds the parameters of another query that this one does not have.
    pub fn fall_back_on(&mut self, query: &'a str) {
        let others: Vec<_> = Self::new(query)
            .0
            .into_iter()
            .filter(|(name, _)| self.0.iter().all(|(own, _)| own != name))
            .collect();
        self.0.extend(others);
    }

    pub fn has(&self, name: &'static str) -> bool {
        self.list(name).next().is_some()
    }

    /// `expected` ends the sentence "It must be".
    pub fn parse<T: FromStr>(
        &self,
        name: &'static str,
        expected: &str,
    ) -> Result<Option<T>, ApiError> {
        let read = |text: &str| {
            text.parse().map_err(|_| ApiError::bad_parameter(name, &format!("must be {expected}")))
        };
        self.text(name)?.map(read).transpose()
    }

    pub fn flag(&self, name: &'static str) -> Result<Option<bool>, ApiError> {
        self.choice(name, &[("true", true), ("false", false), ("1", true), ("0", false)])
    }

    pub fn count(&self, name: &'static str) -> Result<Option<usize>, ApiError> {
        Ok(self.integer(name, 0..=i32::MAX.into())?.map(|count| count as usize))
    }

    /// `offset`, and `limit`.
    pub fn page(&self, usual_rows: usize, most_rows: usize) -> Result<(usize, usize), ApiError> {
        let limit = self.count("limit")?.unwrap_or(usual_rows);
        if limit > most_rows {
            return Err(ApiError::too_large(&format!("limit must be at most {most_rows}")));
        }
        Ok((self.count("offset")?.unwrap_or(0), limit))
    }

    /// `preferredTimezone`. Displays that cannot send a slash write `Europe_Prague`.
    pub fn zone(&self, usual: &TimeZone) -> Result<TimeZone, ApiError> {
        const NAME: &str = "preferredTimezone";
        let Some(name) = self.text(NAME)? else { return Ok(usual.clone()) };
        let zone = TimeZone::get(name).or_else(|_| TimeZone::get(&name.replacen('_', "/", 1)));
        zone.map_err(|_| ApiError::bad_parameter(NAME, "must be a zone such as Europe/Prague"))
    }

    /// One with no offset is in `zone`.
    pub fn time(&self, name: &'static str, zone: &TimeZone) -> Result<Option<UnixTime>, ApiError> {
        let read = |text: &str| {
            // An offset's plus sign, sent bare, arrives as a space.
            let exact = text.parse::<Timestamp>().or_else(|_| text.replace(' ', "+").parse());
            let time = exact.or_else(|_| zone.to_timestamp(text.parse::<DateTime>()?));
            time.map(UnixTime::from)
                .map_err(|_| ApiError::bad_parameter(name, "must be an ISO 8601 time"))
        };
        self.text(name)?.map(read).transpose()
    }

    pub fn time_from(&self, zone: &TimeZone, now: UnixTime) -> Result<UnixTime, ApiError> {
        let time = self.time("timeFrom", zone)?.unwrap_or(now);
        let too_far =
            || ApiError::bad_parameter("timeFrom", "must be from 6 hours ago to 48 hours ahead");
        TIME_FROM_SECS.contains(&(time - now)).then_some(time).ok_or_else(too_far)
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
