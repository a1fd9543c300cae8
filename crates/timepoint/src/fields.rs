//! The fields of a JSON body. One description checks a request and documents it.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Value, json};

use crate::inputs::contract;

const TEXT_LIMIT_BYTES: usize = 4096;

pub type Document = serde_json::Map<String, Value>;

#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    pub of: Type,
    pub is_required: bool,
    /// As JSON.
    pub default: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub enum Type {
    Id,
    Text,
    Texts,
    /// Taken exactly as given, and never shown.
    Secret,
    Flag,
    Count,
    Url,
    Choice(&'static [&'static str]),
    /// The id of a resource of this kind, or a list of such.
    One(&'static str),
    Many(&'static str),
    /// Whatever the function allows.
    Json(fn(&Value) -> Result<(), String>),
    /// A time that the server sets.
    Stamp,
    /// Anything else that only the server sets.
    Own,
}

pub const fn optional(name: &'static str, of: Type) -> Field {
    Field { name, of, is_required: false, default: None }
}

pub const fn required(name: &'static str, of: Type) -> Field {
    Field { is_required: true, ..optional(name, of) }
}

pub const fn defaulted(name: &'static str, of: Type, json: &'static str) -> Field {
    Field { default: Some(json), ..optional(name, of) }
}

/// The check of a [`Type::Json`] that must read as a `T`.
pub fn is<T: serde::de::DeserializeOwned>(json: &Value) -> Result<(), String> {
    T::deserialize(json).map(drop).map_err(|error| format!("{error}."))
}

/// A document of the values that are not null.
pub fn document(json: Value) -> Document {
    let Value::Object(mut document) = json else { return Document::new() };
    document.retain(|_, value| !value.is_null());
    document
}

/// What is wrong with each field.
#[derive(Debug, Default, serde::Serialize)]
pub struct Errors(BTreeMap<&'static str, Vec<String>>);

impl Errors {
    pub const REQUIRED: &str = "This field is required.";

    pub fn of(field: &'static str, message: impl Into<String>) -> Self {
        Self([(field, vec![message.into()])].into())
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each =
            self.0.iter().map(|(field, messages)| format!("{field}: {}", messages.join(" ")));
        f.write_str(&each.collect::<Vec<_>>().join(" "))
    }
}

impl std::error::Error for Errors {}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// A required field may be left out, though not emptied.
    Part,
}

pub fn parse(body: &[u8], fields: &[Field], extent: Extent) -> Result<Document, Errors> {
    let unusable =
        |error| Errors::of("non_field_errors", format!("The body must be a JSON object: {error}."));
    read(&serde_json::from_slice(body).map_err(unusable)?, fields, extent)
}

/// The known fields that were given, tidied. An empty one is null.
pub fn read(given: &Document, fields: &[Field], extent: Extent) -> Result<Document, Errors> {
    let (mut document, mut errors) = (Document::new(), Errors::default());
    for field in fields.iter().filter(|field| !matches!(field.of, Type::Stamp | Type::Own)) {
        let value = match given.get(field.name) {
            Some(Value::Null) => Ok(Value::Null),
            Some(Value::Array(items)) if items.is_empty() => Ok(Value::Null),
            Some(Value::String(text)) if text.trim().is_empty() => Ok(Value::Null),
            Some(value) => field.of.read(value),
            None if field.is_required && extent == Extent::Whole => Ok(Value::Null),
            None => continue,
        };
        match value {
            Ok(Value::Null) if field.is_required => {
                drop(errors.0.insert(field.name, vec![Errors::REQUIRED.into()]));
            }
            Ok(value) => drop(document.insert(field.name.into(), value)),
            Err(message) => drop(errors.0.insert(field.name, vec![message])),
        }
    }
    if errors.0.is_empty() { Ok(document) } else { Err(errors) }
}

pub fn text<'a>(document: &'a Document, field: &str) -> Option<&'a str> {
    document.get(field)?.as_str()
}

pub fn parsed<T: std::str::FromStr<Err: ToString>>(
    given: &Document,
    field: &'static str,
) -> Result<Option<T>, Errors> {
    text(given, field)
        .map(str::parse)
        .transpose()
        .map_err(|cause: T::Err| Errors::of(field, cause.to_string()))
}

pub fn flag(document: &Document, field: &str) -> bool {
    document.get(field) == Some(&Value::Bool(true))
}

impl Type {
    fn read(self, value: &Value) -> Result<Value, String> {
        let each = |of: Self| match value {
            Value::Array(items) => items.iter().map(|item| of.read(item)).collect(),
            alone => Ok(json!([of.read(alone)?])),
        };
        match self {
            Self::Texts => each(Self::Text),
            Self::Many(kind) => each(Self::One(kind)),

            Self::Json(check) => check(value).map(|()| value.clone()),
            _ => match value {
                Value::String(text) if text.len() > TEXT_LIMIT_BYTES => {
                    Err(format!("Ensure this field has no more than {TEXT_LIMIT_BYTES} bytes."))
                }
                Value::String(text) => self.read_text(text),
                Value::Number(_) => self.read_text(&value.to_string()),
                Value::Bool(_) if matches!(self, Self::Flag) => Ok(value.clone()),
                _ => Err("Not a valid value.".into()),
            },
        }
    }

    fn read_text(self, exact: &str) -> Result<Value, String> {
        let text = exact.trim();
        let is_web = |url: reqwest::Url| matches!(url.scheme(), "http" | "https");
        match self {
            Self::Secret => Ok(exact.into()),
            Self::Id if matches!(text, "." | "..") => Err("An id cannot be only dots.".into()),
            Self::Id | Self::One(_) if !contract::is_id(text) => {
                Err("An id has up to 255 bytes, and no control characters.".into())
            }
            Self::Flag => yes_or_no(text).map(Value::from).ok_or("Must be a valid boolean.".into()),
            Self::Count => text
                .parse::<u32>()
                .map(Value::from)
                .map_err(|_| "A whole number from 0 is required.".into()),
            Self::Url if !text.parse().is_ok_and(is_web) => {
                Err("Enter an http or https URL.".into())
            }
            Self::Choice(choices) => {
                let choice = choices
                    .iter()
                    .find(|choice| choice.eq_ignore_ascii_case(&text.replace(' ', "_")));
                let unknown =
                    || format!("\"{text:.60}\" is not a valid choice: {}.", choices.join(", "));
                choice.map(|&choice| choice.into()).ok_or_else(unknown)
            }
            _ if text.contains('\0') => Err("Null characters are not allowed.".into()),
            _ => Ok(text.into()),
        }
    }

    /// As a JSON Schema.
    pub fn schema(self) -> Value {
        match self {
            Self::Id | Self::Text => json!({"type": "string"}),
            Self::Texts => json!({"type": "array", "items": {"type": "string"}}),
            Self::Secret => json!({"type": "string", "format": "password", "writeOnly": true}),
            Self::Flag => json!({"type": "boolean"}),
            Self::Count => json!({"type": "integer", "minimum": 0}),
            Self::Url => json!({"type": "string", "format": "uri"}),
            Self::Choice(choices) => json!({"type": "string", "enum": choices}),
            Self::One(kind) => {
                json!({"type": "string", "description": format!("The id of a {kind}")})
            }
            Self::Many(kind) => json!({"type": "array", "items": Self::One(kind).schema()}),
            Self::Json(_) => json!({}),
            Self::Own => json!({"readOnly": true}),
            Self::Stamp => json!({"type": "string", "format": "date-time", "readOnly": true}),
        }
    }
}

pub fn yes_or_no(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" => Some(false),
        _ => None,
    }
}
