//! Writes JSON objects whose keys are known when compiling.
//!
//! Keys are most of a reply, and a serializer would look at each of their letters for something to
//! escape. Here they are copied whole. Values are left to `serde_json`.

use std::borrow::Cow;
use std::collections::BTreeMap;

use jiff::civil::{Date, Time};

use crate::alerts::{AlertKind, DisplayType, Severity};

pub trait Encode {
    fn encode(&self, json: &mut Vec<u8>);
}

/// An object, or a part of one that may be left out.
pub trait Members {
    /// Each comes after a comma.
    fn encode_members(&self, json: &mut Vec<u8>);
}

pub struct Object<M>(pub M);

/// A JSON object. A `..part` adds another's members.
macro_rules! object {
    (..$first:ident $(, ..$part:ident)*) => { object!(@ [] [$first $($part)*]) };
    ($($key:ident: $value:expr),+ $(, ..$part:ident)* $(,)?) => { object!(@ [$($key: $value),+] [$($part)*]) };
    (@name r#type) => { "type" };
    (@name $key:ident) => { stringify!($key) };
    (@ [$($key:ident: $value:expr),*] [$($part:ident)*]) => {{
        #[allow(unused_imports)]
        use $crate::golemio::encode::{Encode, Members, Object};
        #[allow(clippy::struct_field_names)]
        struct Fields<$($key,)* $($part,)*> {
            $($key: $key,)*
            $($part: $part,)*
        }
        impl<$($key: Encode,)* $($part: Members,)*> Members for Fields<$($key,)* $($part,)*> {
            fn encode_members(&self, json: &mut Vec<u8>) {
                $(
                    json.extend_from_slice(concat!(",\"", object!(@name $key), "\":").as_bytes());
                    self.$key.encode(json);
                )*
                $(self.$part.encode_members(json);)*
            }
        }
        Object(Fields { $($key: $value,)* $($part,)* })
    }};
}
pub(super) use object;

/// The first item's comma, if there is one, becomes the opening bracket.
#[inline]
fn enclose([open, close]: [u8; 2], json: &mut Vec<u8>, items: impl FnOnce(&mut Vec<u8>)) {
    let start = json.len();
    items(json);
    match json.get_mut(start) {
        Some(comma) => *comma = open,
        None => json.push(open),
    }
    json.push(close);
}

impl<M: Members> Encode for Object<M> {
    fn encode(&self, json: &mut Vec<u8>) {
        enclose(*b"{}", json, |json| self.0.encode_members(json));
    }
}

impl<M: Members> Members for Object<M> {
    fn encode_members(&self, json: &mut Vec<u8>) {
        self.0.encode_members(json);
    }
}

impl<M: Members> Members for Option<M> {
    fn encode_members(&self, json: &mut Vec<u8>) {
        if let Some(part) = self {
            part.encode_members(json);
        }
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, json: &mut Vec<u8>) {
        match self {
            Some(value) => value.encode(json),
            None => json.extend_from_slice(b"null"),
        }
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, json: &mut Vec<u8>) {
        T::encode(self, json);
    }
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, json: &mut Vec<u8>) {
        enclose(*b"[]", json, |json| {
            for item in self {
                json.push(b',');
                item.encode(json);
            }
        });
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, json: &mut Vec<u8>) {
        self[..].encode(json);
    }
}

impl<T: Encode, const LENGTH: usize> Encode for [T; LENGTH] {
    fn encode(&self, json: &mut Vec<u8>) {
        self[..].encode(json);
    }
}

impl<T: Encode> Encode for BTreeMap<&str, T> {
    fn encode(&self, json: &mut Vec<u8>) {
        enclose(*b"{}", json, |json| {
            for (key, value) in self {
                json.push(b',');
                key.encode(json);
                json.push(b':');
                value.encode(json);
            }
        });
    }
}

macro_rules! by_serde {
    ($($kind:ty),+) => {$(
        impl Encode for $kind {
            #[inline]
            fn encode(&self, json: &mut Vec<u8>) {
                // Writing these to memory cannot fail.
                drop(serde_json::to_writer(json, self));
            }
        }
    )+};
}

by_serde!((), bool, u8, u16, u32, u64, usize, i32, i64, f64, str, String, Cow<'_, str>);
by_serde!(serde_json::Value, Date, Time, AlertKind, DisplayType, Severity);
