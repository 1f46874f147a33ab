//! Puts something else in the place of each mask. A text that was JSON stays JSON, also within a string.

pub mod json;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use self::json::{Decoded, Token, TokenKind};
use crate::document::{Name, Span};
use crate::labels::OTHER;
use crate::text::Text;

/// JSON within a string within JSON, and so on. Any deeper, and it is taken for plain text.
pub const MOST_DEPTH: usize = 16;

/// A text's masks are in order, and do not overlap.
#[derive(Clone, Debug, PartialEq)]
pub struct Mask {
    /// In bytes.
    pub range: Range<usize>,
    pub kind: Name,
}

impl Mask {
    /// Spans that overlap make one mask, which the longest that has a type names. Their labels must be types.
    pub fn covering(text: &Text, spans: &[Span]) -> Vec<Self> {
        let mut spans = Vec::from_iter(spans.iter().filter(|span| span.start < span.end));
        spans.sort_by_key(|span| span.start);
        let byte = |at: u32| text.slice(0, at).len();
        let merit = |span: &Span| (span.label != OTHER, span.end - span.start);
        let mut masks: Vec<(Range<usize>, &Span)> = Vec::new();
        for span in spans {
            match masks.last_mut().filter(|(range, _)| byte(span.start) < range.end) {
                Some((range, naming)) => {
                    range.end = range.end.max(byte(span.end));
                    *naming = if merit(span) > merit(naming) { span } else { naming };
                }
                None => masks.push((byte(span.start)..byte(span.end), span)),
            }
        }
        masks.into_iter().map(|(range, span)| Self { range, kind: span.label.clone() }).collect()
    }

    /// In code points.
    pub fn span(&self, text: &Text) -> Span {
        let [start, end] =
            [self.range.start, self.range.end].map(|at| text.at_byte(at).unwrap_or(text.len()));
        Span::new(start, end, self.kind.clone())
    }

    /// The parts of these masks that lie in the range, counted from its start.
    pub fn within(masks: &[Self], range: Range<usize>) -> Vec<Self> {
        let touching = masks[masks.partition_point(|mask| mask.range.end <= range.start)..].iter();
        let part = |mask: &Self| Self {
            range: mask.range.start.max(range.start) - range.start
                ..mask.range.end.min(range.end) - range.start,
            kind: mask.kind.clone(),
        };
        let parts = touching.take_while(|mask| mask.range.start < range.end).map(part);
        parts.filter(|mask| !mask.range.is_empty()).collect()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Replacement {
    /// `<EMAIL>`
    #[default]
    Type,
    /// `<EMAIL_1>`, which stands for one value throughout a record.
    Numbered,
    /// One for each character.
    Stars,
}

/// From a mask's type and the value under it, to what stands in its place.
pub type Replace<'a> = dyn FnMut(&str, &str) -> String + 'a;

impl Replacement {
    pub fn for_one_record(self) -> impl FnMut(&str, &str) -> String {
        let mut known = HashMap::<String, String>::new();
        let mut counts = HashMap::<String, usize>::new();
        move |kind, value| match self {
            Self::Type => format!("<{kind}>"),
            Self::Stars => "*".repeat(value.chars().count()),
            Self::Numbered => {
                let next = || {
                    let count = counts.entry(kind.into()).or_default();
                    *count += 1;
                    format!("<{kind}_{count}>")
                };
                known.entry(value.into()).or_insert_with(next).clone()
            }
        }
    }
}

/// A text's edits are in order, and do not overlap.
pub struct Edit {
    pub range: Range<usize>,
    pub with: String,
    /// The type of its mask. `None` for what only keeps JSON whole.
    pub kind: Option<Name>,
}

impl Edit {
    fn insertion(at: usize, with: impl Into<String>) -> Self {
        Self { range: at..at, with: with.into(), kind: None }
    }
}

pub fn edited(text: &str, edits: &[Edit]) -> String {
    let (mut whole, mut done) = (String::with_capacity(text.len()), 0);
    for edit in edits {
        whole.extend([&text[done..edit.range.start], &edit.with]);
        done = edit.range.end;
    }
    whole + &text[done..]
}

pub fn redacted(text: &str, masks: &[Mask], replace: &mut Replace) -> String {
    edited(text, &edits(text, masks, replace))
}

pub fn edits(text: &str, masks: &[Mask], replace: &mut Replace) -> Vec<Edit> {
    Editor { replace, depth: 0 }.text(text, masks)
}

/// Each leaf comes with the masks of its decoded text.
pub fn json_edits(json: &str, leaves: &[(&Token, Vec<Mask>)], replace: &mut Replace) -> Vec<Edit> {
    Editor { replace, depth: 0 }.json(json, leaves)
}

struct Editor<'e, 'r> {
    replace: &'e mut Replace<'r>,
    depth: usize,
}

impl Editor<'_, '_> {
    fn text(&mut self, text: &str, masks: &[Mask]) -> Vec<Edit> {
        let may_be_json = !masks.is_empty() && self.depth < MOST_DEPTH;
        let Some(leaves) = may_be_json.then(|| json::leaves(text)).flatten() else {
            let edit = |Mask { range, kind }: &Mask| Edit {
                with: (self.replace)(kind, &text[range.clone()]),
                range: range.clone(),
                kind: Some(kind.clone()),
            };
            return masks.iter().map(edit).collect();
        };
        let own = |leaf| (leaf, masks_of_leaf(text, leaf, masks));
        self.json(text, &Vec::from_iter(leaves.iter().map(own)))
    }

    fn json(&mut self, json: &str, leaves: &[(&Token, Vec<Mask>)]) -> Vec<Edit> {
        let mut keys = None;
        let mut all = Vec::new();
        for (leaf, masks) in leaves.iter().filter(|(_, masks)| !masks.is_empty()) {
            let decoded = leaf.decoded(json);
            let mut own = Editor { replace: self.replace, depth: self.depth + 1 }.text(&decoded.text, masks);
            if let TokenKind::Key { object } = leaf.kind {
                let keys = keys.get_or_insert_with(|| Keys::unmasked(json, leaves));
                let suffix = keys.suffix(object, edited(&decoded.text, &own));
                own.push(Edit::insertion(decoded.text.len(), suffix));
            }
            // A number that is masked becomes a string.
            let quote = |at| (!leaf.is_quoted()).then(|| Edit::insertion(at, "\""));
            all.extend(quote(leaf.range.start));
            all.extend(own.into_iter().map(|edit| as_written(edit, &decoded, leaf.range.start)));
            all.extend(quote(leaf.range.end));
        }
        all
    }
}

/// A mask that touches an escape takes all of it.
fn masks_of_leaf(json: &str, leaf: &Token, masks: &[Mask]) -> Vec<Mask> {
    let mut own = Mask::within(masks, leaf.range.clone());
    let decoded = std::cell::LazyCell::new(|| leaf.decoded(json));
    let mut done = 0;
    own.retain_mut(|mask| {
        let meant = decoded.meant(mask.range.clone());
        mask.range = meant.start.max(done)..meant.end;
        done = meant.end;
        !mask.range.is_empty()
    });
    own
}

fn as_written(edit: Edit, decoded: &Decoded, offset: usize) -> Edit {
    let (range, quoted) = (decoded.written(edit.range), serde_json::Value::from(edit.with).to_string());
    Edit { range: offset + range.start..offset + range.end, with: quoted[1..quoted.len() - 1].into(), ..edit }
}

/// Two keys of one object that became the same would lose a value.
#[derive(Default)]
struct Keys {
    taken: HashSet<(usize, String)>,
    last_numbers: HashMap<(usize, String), usize>,
}

impl Keys {
    fn unmasked(json: &str, leaves: &[(&Token, Vec<Mask>)]) -> Self {
        let key = |(leaf, masks): &(&Token, Vec<Mask>)| match leaf.kind {
            TokenKind::Key { object } if masks.is_empty() => Some((object, leaf.decoded(json).text.into())),
            _ => None,
        };
        Self { taken: leaves.iter().filter_map(key).collect(), ..Self::default() }
    }

    fn suffix(&mut self, object: usize, key: String) -> String {
        let number = self.last_numbers.entry((object, key.clone())).or_default();
        loop {
            *number += 1;
            let suffix = if *number == 1 { String::new() } else { format!(" {number}") };
            if self.taken.insert((object, format!("{key}{suffix}"))) {
                return suffix;
            }
        }
    }
}
