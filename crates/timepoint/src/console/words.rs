//! What riders read, in their language. The console's scripts use the same file.

use std::sync::LazyLock;

use foldhash::HashMap;

/// By key, then by language.
static WORDS: LazyLock<HashMap<String, HashMap<String, String>>> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../../console/src/words.json")).unwrap_or_default()
});

#[derive(Clone, Copy)]
pub struct Language(pub &'static str);

impl Language {
    /// The first of these tags, such as `es-CR`, that there are words for; or else English.
    pub fn first_of(tags: [Option<&str>; 2]) -> Self {
        let known = |tag: &str| {
            let code = tag.split('-').next()?.to_lowercase();
            Some(&**WORDS.values().next()?.get_key_value(&code)?.0)
        };
        Self(tags.into_iter().flatten().find_map(known).unwrap_or("en"))
    }

    pub fn say(self, key: &'static str) -> &'static str {
        WORDS.get(key).and_then(|texts| texts.get(self.0)).map_or(key, String::as_str)
    }
}
