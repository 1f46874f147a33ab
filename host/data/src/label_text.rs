//! A label that holds a document's text must never reach a result or a message.

use std::collections::{BTreeMap, HashMap};

use leakmeter_protocol::document::{Answer, Document, Name, Span};
use leakmeter_protocol::text::Text;

use crate::formats::UNTYPED;
use crate::formats::names::{is_common_label, is_identifier};

pub const WARNING: &str = "spans have a label that holds their own text. That part of it is left out";
/// A longer label is a sentence, and a shorter value may stand in any label by chance.
const LONGEST_LABEL: usize = 80;
const SHORTEST_VALUE: usize = 3;
const SEPARATORS: [char; 6] = [':', '|', '=', '(', ')', '/'];

/// A label holds text if each of its spans has its own text in it. One "Hospital" under HOSPITAL proves nothing.
#[derive(Default)]
pub struct LabelCheck {
    /// For each label: what would replace it, or `None` once a span has cleared it.
    verdicts: HashMap<Name, Option<Name>, foldhash::fast::RandomState>,
}

impl LabelCheck {
    pub fn weigh<'v>(&mut self, label: &str, value: impl FnOnce() -> &'v str) {
        if self.verdicts.get(label) != Some(&None) {
            self.verdicts.insert(label.into(), without_text(label, value()));
        }
    }

    /// Each label that holds text, with the one to use in its place.
    pub fn replacements(self) -> BTreeMap<Name, Name> {
        self.verdicts.into_iter().filter_map(|(label, other)| Some((label, other?))).collect()
    }
}

/// `None` if the label does not hold the value.
fn without_text(label: &str, value: &str) -> Option<Name> {
    let plain = |words: &str| words.to_lowercase().replace('_', " ");
    let value = plain(value.trim());
    let holds_value = |own: &str| match value.chars().count() {
        0 => false,
        1..SHORTEST_VALUE => plain(own).split([' ', ':', '|', '=']).any(|word| word == value),
        _ => plain(own).contains(&value),
    };
    // `PERSON:Ida` for "Ida Sand".
    let is_piece = |part: &str| part.trim().chars().nth(1).is_some() && value.contains(&plain(part.trim()));
    let holds_piece = label.split(SEPARATORS).skip(1).any(is_piece);
    if label.len() <= LONGEST_LABEL && (is_common_label(label) || !(holds_value(label) || holds_piece)) {
        return None;
    }
    let mut parts = label.split(SEPARATORS).map(str::trim);
    let is_type = |part: &&str| is_identifier(part) && !holds_value(part) && !value.contains(&plain(part));
    Some(parts.next().filter(is_type).filter(|_| label.len() <= LONGEST_LABEL).unwrap_or(UNTYPED).into())
}

/// Returns how many spans had such a label.
pub fn relabel<'s>(
    spans: impl IntoIterator<Item = &'s mut Span>,
    replacements: &BTreeMap<Name, Name>,
) -> usize {
    let mut count = 0;
    for span in spans {
        if let Some(label) = replacements.get(&span.label) {
            span.label = label.clone();
            count += 1;
        }
    }
    count
}

/// The labels of a tool's spans that hold text, among those that `is_known` does not vouch for.
pub fn of_answers(
    documents: &[Document],
    answers: &[Answer],
    is_known: impl Fn(&str) -> bool,
) -> BTreeMap<Name, Name> {
    let mut check = LabelCheck::default();
    for (document, answer) in documents.iter().zip(answers) {
        let text = std::cell::LazyCell::new(|| Text::new(&document.text));
        for span in answer.spans() {
            check.weigh(&span.label, || text.slice(span.start, span.end));
        }
    }
    let mut replacements = check.replacements();
    replacements.retain(|label, _| !is_known(label));
    replacements
}
