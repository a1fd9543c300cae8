//! The XML of Prague's inputs, in which all the data is in attributes.

use jiff::tz::TimeZone;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use timepoint_engine::{Fault, Refusal};
use timepoint_timetable::UnixTime;

use crate::inputs::contract::{ITEM_LIMIT_BYTES, Value};
use crate::inputs::timestamps;

pub const MALFORMED: Refusal = Refusal { field: "report", fault: Fault::Malformed };
pub const TOO_LONG: Refusal = Refusal { field: "report", fault: Fault::TooLong };

#[derive(Debug, Default)]
pub struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
}

/// An element, with those that follow it up to the next of its name.
pub type Message = Result<Vec<Element>, Refusal>;

/// What comes before the first element of a name, and then each such element. Each is read apart,
/// when it is asked for, so that broken XML costs only the message that it is in. Nesting is ignored.
pub fn messages<'a>(
    bytes: &'a [u8],
    name: &str,
) -> (Message, impl ExactSizeIterator<Item = Message> + use<'a>) {
    let (text, tag) = (String::from_utf8_lossy(bytes), format!("<{name}"));
    let is_whole_name =
        |&start: &usize| text[start + tag.len()..].starts_with([' ', '\t', '\r', '\n', '/', '>']);
    let starts: Vec<_> = text
        .match_indices(&tag)
        .map(|(start, _)| start)
        .filter(is_whole_name)
        .chain([text.len()])
        .collect();
    let head = elements(&text[..starts[0]]);
    (head, (1..starts.len()).map(move |next| elements(&text[starts[next - 1]..starts[next]])))
}

fn elements(text: &str) -> Message {
    if text.len() > ITEM_LIMIT_BYTES {
        return Err(TOO_LONG);
    }
    let (mut reader, mut elements) = (Reader::from_str(text), Vec::new());
    (reader.config_mut().check_end_names, reader.config_mut().allow_unmatched_ends) = (false, true);
    loop {
        match reader.read_event().map_err(|_| MALFORMED)? {
            Event::Start(tag) | Event::Empty(tag) => elements.push(element(&tag).ok_or(MALFORMED)?),
            Event::Eof => return Ok(elements),
            _ => {}
        }
    }
}

fn element(tag: &BytesStart<'_>) -> Option<Element> {
    let attributes = tag.attributes().map(|attribute| {
        let attribute = attribute.ok()?;
        Some((
            attribute.key.as_ref().into(),
            attribute.normalized_value(quick_xml::XmlVersion::default()).ok()?.into(),
        ))
    });
    Some(Element {
        name: tag.name().as_ref().into(),
        attributes: attributes.collect::<Option<_>>()?,
    })
}

impl Element {
    /// Without the spaces that pad it; `None` if that leaves nothing.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.attributes
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.trim())
            .filter(|value| !value.is_empty())
    }

    pub fn required(&self, name: &'static str) -> Result<&str, Refusal> {
        self.text(name).ok_or(Refusal { field: name, fault: Fault::Missing })
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.text(name)?.parse().ok()
    }

    pub fn value(&self, name: &str) -> Value<'_> {
        self.text(name).map_or(Value::Absent, Value::Text)
    }

    /// One with no offset is UTC.
    pub fn time(&self, name: &'static str) -> Result<UnixTime, Refusal> {
        timestamps::read(Value::Text(self.required(name)?), &TimeZone::UTC)
            .ok_or(Refusal { field: name, fault: Fault::Malformed })
    }
}
