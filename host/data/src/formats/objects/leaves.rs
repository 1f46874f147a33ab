//! The paths at which a file's records hold strings, other than those that are read.

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;
use leakmeter_protocol::text::hash64;
use serde_json::Value;

use crate::formats::names::{is_identifier, is_plain_key};
use crate::formats::paths::{EACH, is_payload, is_structure, lies_within};
use crate::formats::record::Object;
use crate::formats::scalars::unpacked;

/// Further keys are taken for ids or for pieces of text, and go under `[]`.
const MOST_PATHS: usize = 20_000;
/// So many strings show whether a path always holds the same.
const MOST_COMPARED: u64 = 200;

#[derive(Clone, Copy, PartialEq)]
enum Use {
    Unread,
    /// It holds a path that is read.
    Above,
    /// All the text within it is read.
    Text,
    Whole,
}

pub struct Leaf {
    pub path: String,
    /// The same, without the keys that may be somebody's text.
    pub shown: String,
    /// Some string has three words, or an `@`.
    pub has_prose: bool,
    strings: u64,
    distinct: HashSet<u64>,
    used: Use,
    children: HashMap<String, usize, RandomState>,
}

impl Leaf {
    pub fn varies(&self) -> bool {
        self.strings == 1 || 2 * self.distinct.len() as u64 > self.strings.min(MOST_COMPARED)
    }
}

pub struct Leaves {
    /// The record itself comes first.
    all: Vec<Leaf>,
    read: Vec<(String, Use)>,
    /// The keys of the records themselves that may be printed, whatever they look like.
    names: HashSet<String>,
}

impl Leaves {
    /// `text` and `others` are the paths that are read.
    pub fn new(text: &[String], others: &[String], names: HashSet<String>) -> Self {
        let of = |paths: &[String], used| Vec::from_iter(paths.iter().map(|path| (path.clone(), used)));
        let mut leaves =
            Self { all: Vec::new(), read: [of(others, Use::Whole), of(text, Use::Text)].concat(), names };
        leaves.add(String::new(), String::new());
        leaves
    }

    /// A string that stands in `text` has been read, wherever else it is.
    pub fn see(&mut self, record: &Object, text: &str) {
        for (key, value) in record {
            self.see_field(0, key, value, text);
        }
    }

    pub fn found(&self) -> impl Iterator<Item = &Leaf> {
        self.all.iter().filter(|leaf| leaf.strings > 0)
    }

    fn see_field(&mut self, parent: usize, key: &str, value: &Value, text: &str) {
        if !matches!(value, Value::String(_) | Value::Array(_) | Value::Object(_)) {
            return;
        }
        let is_in_text = self.all[parent].used == Use::Text;
        if is_in_text && !is_structure(key, value) && (value.is_string() || is_payload(key, value)) {
            return;
        }
        // JSON within a string may be the text itself.
        if value.as_str() == Some(text) && !text.is_empty() {
            return;
        }
        let at = self.child(parent, key);
        let is_own_path = |used| self.all[at].used == used && !is_in_text;
        let packed = (is_own_path(Use::Above) || is_own_path(Use::Text)).then(|| unpacked(value));
        match packed.as_deref().unwrap_or(value) {
            _ if is_own_path(Use::Whole) => {}
            Value::Object(fields) => {
                fields.iter().for_each(|(key, value)| self.see_field(at, key, value, text))
            }
            Value::Array(items) => items.iter().for_each(|item| self.see_field(at, EACH, item, text)),
            Value::String(string) if !is_own_path(Use::Text) => self.count(at, string, text),
            _ => {}
        }
    }

    fn count(&mut self, at: usize, string: &str, text: &str) {
        let leaf = &mut self.all[at];
        let is_prose = || string.contains('@') || string.split_whitespace().nth(2).is_some();
        let is_news = leaf.strings < MOST_COMPARED || (!leaf.has_prose && is_prose());
        // A short word may stand in any text by chance.
        let is_in_text = || string == text || (string.len() > 8 && text.contains(string));
        if is_news && !string.trim().is_empty() && !is_in_text() {
            leaf.strings += 1;
            leaf.has_prose |= is_prose();
            leaf.distinct.insert(hash64(string));
        }
    }

    fn child(&mut self, parent: usize, key: &str) -> usize {
        if let Some(&at) = self.all[parent].children.get(key) {
            return at;
        }
        let is_name =
            parent == 0 || (is_identifier(key) && key.bytes().filter(u8::is_ascii_digit).count() < 4);
        if key != EACH && (!is_name || self.all.len() >= MOST_PATHS) {
            return self.child(parent, EACH);
        }
        let is_shown = is_plain_key(key) || (parent == 0 && self.names.contains(key));
        let below = |above: &str, key: &str| match key {
            _ if above.is_empty() || key == EACH => format!("{above}{key}"),
            _ => format!("{above}.{key}"),
        };
        let Leaf { path, shown, .. } = &self.all[parent];
        let hidden = if parent == 0 { "(another name)" } else { EACH };
        let at = self.add(below(path, key), below(shown, if is_shown { key } else { hidden }));
        self.all[parent].children.insert(key.into(), at);
        at
    }

    fn add(&mut self, path: String, shown: String) -> usize {
        let within = self.read.iter().find(|(own, _)| lies_within(&path, own)).map(|&(_, used)| used);
        let is_above = self.read.iter().any(|(own, _)| lies_within(own, &path));
        let used = within.unwrap_or(if is_above { Use::Above } else { Use::Unread });
        let (distinct, children) = Default::default();
        self.all.push(Leaf { path, shown, has_prose: false, strings: 0, distinct, used, children });
        self.all.len() - 1
    }
}
