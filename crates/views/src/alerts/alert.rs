//! One message to riders, whatever its source, as it is stored.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use serde::Deserialize;
use timepoint_timetable::UnixTime;

#[derive(Clone, Debug, Deserialize)]
pub struct Alert {
    /// The input that it came by. Staff's own have none.
    pub source: Option<String>,
    /// What its source calls it.
    #[serde(default)]
    pub source_id: String,
    #[serde(default, rename = "type")]
    pub kind: AlertKind,
    #[serde(default)]
    pub severity_level: Severity,
    pub header_text: Option<Text>,
    pub description_text: Option<Text>,
    pub description_html: Option<Text>,
    pub url: Option<Text>,
    /// In GTFS-Realtime's words.
    pub cause: Option<String>,
    #[serde(default)]
    pub effects: Vec<String>,
    pub cause_detail: Option<Text>,
    pub effect_detail: Option<Text>,
    /// With none, it is always active.
    #[serde(default)]
    pub active_periods: Vec<Period>,
    pub daily_window: Option<DailyWindow>,
    /// When lists should show it, which may begin well before it is active.
    pub display_period: Option<Period>,
    #[serde(default)]
    pub routes: Vec<String>,
    #[serde(default)]
    pub stops: Vec<String>,
    /// The saved displays that it is meant for.
    #[serde(default)]
    pub presets: Vec<String>,
    #[serde(default)]
    pub display_type: DisplayType,
    /// A text for displays names the event that it is about, and takes its header from there.
    pub event_id: Option<String>,
    /// Whether GTFS-Realtime's alerts feed carries it.
    pub in_feed: bool,
    pub organization_name: Option<String>,
    pub created_timestamp: Option<Timestamp>,
    pub last_modified_timestamp: Option<Timestamp>,
    pub deleted_at: Option<Timestamp>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AlertKind {
    #[default]
    Incident,
    Disruption,
    ServiceChange,
    /// For staff alone.
    Internal,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, serde::Serialize,
)]
#[serde(rename_all = "UPPERCASE")]
pub enum Severity {
    #[default]
    Info,
    Warning,
    Severe,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DisplayType {
    /// A ticker under the departures.
    #[default]
    Inline,
    /// In place of the departures.
    General,
}

/// One text in the agency's language, or a text for each language.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a text, or an object of texts by language")]
pub enum Text {
    Plain(String),
    Translated(BTreeMap<String, Option<String>>),
}

impl Text {
    /// Each with its language, if that is known.
    pub fn translations<'a>(
        &'a self,
        main_language: Option<&'a str>,
    ) -> Vec<(Option<&'a str>, &'a str)> {
        let all = match self {
            Self::Plain(text) => vec![(main_language, text.as_str())],
            Self::Translated(texts) => texts
                .iter()
                .filter_map(|(tag, text)| Some((Some(tag.as_str()), text.as_deref()?)))
                .collect(),
        };
        all.into_iter().filter(|(_, text)| !text.is_empty()).collect()
    }

    pub fn in_language(&self, language: &str) -> Option<&str> {
        let Self::Translated(texts) = self else { return None };
        texts.get(language)?.as_deref()
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Period {
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
}

impl Period {
    pub fn from(self) -> UnixTime {
        self.start.map_or(UnixTime(0), UnixTime::from)
    }

    pub fn until(self) -> UnixTime {
        self.end.map_or(UnixTime::NEVER, UnixTime::from)
    }

    pub fn covers(self, other: Self) -> bool {
        self.from() <= other.from() && other.until() <= self.until()
    }
}

/// In the agency's time. It may cross midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DailyWindow {
    pub start: Time,
    pub end: Time,
}

impl DailyWindow {
    fn contains(self, time: Time) -> bool {
        if self.start <= self.end {
            (self.start..=self.end).contains(&time)
        } else {
            time >= self.start || time <= self.end
        }
    }
}

impl Alert {
    /// Its periods that have not ended.
    pub fn periods_from(&self, time: UnixTime) -> impl Iterator<Item = Period> {
        let always = self.active_periods.is_empty().then(Period::default);
        self.active_periods
            .iter()
            .copied()
            .chain(always)
            .filter(move |period| time <= period.until())
    }

    /// The present or next period, or else the last.
    pub fn period_at(&self, time: UnixTime) -> Period {
        let last = || self.active_periods.iter().copied().max_by_key(|period| period.until());
        self.periods_from(time).min_by_key(|period| period.from()).or_else(last).unwrap_or_default()
    }

    pub fn is_active(&self, time: UnixTime, zone: &TimeZone) -> bool {
        self.periods_from(time).any(|period| period.from() <= time)
            && self
                .daily_window
                .is_none_or(|window| window.contains(zone.to_datetime(time.timestamp()).time()))
    }

    pub fn created(&self) -> Timestamp {
        self.created_timestamp.unwrap_or(self.created_at)
    }

    /// What a display shows of it.
    pub fn message(&self) -> Option<&Text> {
        self.description_text.as_ref().or(self.header_text.as_ref())
    }
}
