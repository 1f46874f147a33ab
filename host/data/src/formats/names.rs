//! What the words in a name say of a field or a label.

use leakmeter_protocol::labels::OTHER;

use super::record::{FILE_KEY, INDEX_KEY, LINE_KEY};
use super::roles::folded;
use crate::labels;

/// In lower case: `pred` and `tags`, for `pred_tags`, `predTags` or `Pred. Tags2`.
pub fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for c in name.chars() {
        if !c.is_alphabetic() || (previous.is_lowercase() && c.is_uppercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_alphabetic()) {
            word.extend(c.to_lowercase());
        }
        previous = c;
    }
    words.retain(|word| !word.is_empty());
    words
}

fn is_among(word: &str, known: &str) -> bool {
    known.split(' ').any(|known| known == word)
}

fn has_word(name: &str, known: &str) -> bool {
    words(name).iter().any(|word| is_among(word, known))
}

fn ends_in(name: &str, known: &str) -> bool {
    words(name).last().is_some_and(|word| is_among(word, known))
}

/// Who made the marks in a field, as far as its name says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Author {
    Person,
    Tool,
    Unsaid,
}

pub fn author(name: &str) -> Author {
    const TOOL: &str = "suggestion suggestions suggested detected detections hyp hypothesis guess model system \
                        llm tool auto automatic machine gpt claude gemini llama presidio spacy gliner";
    const PERSON: &str = "gold golden truth groundtruth true reference expected responses human manual correct \
                          corrected";
    if says_predicted(name) || has_word(name, TOOL) {
        Author::Tool
    } else if has_word(name, PERSON) || folded(name).starts_with("gold") || folded(name) == "target" {
        Author::Person
    } else {
        Author::Unsaid
    }
}

/// `predictions`, `pred_tags` or `y_pred`, but not `predicate` or `predicted_at`.
pub fn says_predicted(name: &str) -> bool {
    const STEMS: &str = "predictions prediction predicted preds pred";
    let whole = folded(name);
    let mut endings = STEMS.split(' ').filter_map(|stem| whole.strip_prefix(stem));
    let is_of_something_else = ends_in(name, "at time date id score scores confidence count lang language");
    (has_word(name, STEMS) && !is_of_something_else) || endings.any(says_marks)
}

/// Whether it speaks of spans, entities or the like.
pub fn says_marks(name: &str) -> bool {
    const MARKS: &str = "span spans entity entities ents ner nertags pii phi label labels tag tags annotation \
                         annotations mask masks findings identifiers values mentions detections redactions";
    has_word(name, MARKS)
}

/// Whether it as often holds the classes of a whole record, such as "billing".
pub fn may_say_classes(name: &str) -> bool {
    is_among(&folded(name), "label labels tag tags annotation")
}

/// Whether it speaks of what came out of something.
pub fn says_output(name: &str) -> bool {
    ends_in(name, "output outputs result results response answer completion matches found")
        || says_predicted(name)
}

pub fn says_redacted(name: &str) -> bool {
    const STEMS: &str = "redact masked anonym deid scrub sanitis sanitiz pseudonym censor";
    let whole = folded(name);
    STEMS.split(' ').any(|stem| whole.contains(stem)) && !whole.starts_with("un")
}

/// Whether it heads or sums up a text, and so may hold names too.
pub fn says_heading(name: &str) -> bool {
    ends_in(name, "subject title summary headline")
}

/// Whether it names a record, as `example_id`, `File` and `Ticket No` do.
pub fn says_key(name: &str) -> bool {
    const KEYS: &str = "id uid uuid guid key doc document docid no nr num number ticket record ref example";
    let is_of_a_span = has_word(name, "span entity mention annotation annotator user token");
    (ends_in(name, KEYS) && !is_of_a_span) || says_file(name) || says_position(name)
}

pub fn says_file(name: &str) -> bool {
    name == FILE_KEY
        || is_among(&folded(name), "file filename filepath path fname sourcefile docname documentname")
}

/// Whether it counts records, as `Line` and `Index` do.
pub fn says_position(name: &str) -> bool {
    const POSITIONS: &str =
        "line lineno linenumber index idx docindex documentindex row rowno rownumber rowindex";
    [LINE_KEY, INDEX_KEY].contains(&name) || is_among(&folded(name), POSITIONS)
}

/// Whether it is among the common spellings of types.
pub fn is_common_label(word: &str) -> bool {
    labels::of_gold().get(word).is_some_and(|kind| kind != OTHER)
}

/// The common label of which this is the singular or the plural.
pub fn as_common_label(word: &str) -> Option<&str> {
    let singulars =
        [Some(word), word.strip_suffix(['s', 'S']), word.strip_suffix("es"), word.strip_suffix("ES")];
    let people = word.eq_ignore_ascii_case("people").then_some("person");
    singulars.into_iter().chain([people]).flatten().find(|singular| is_common_label(singular))
}

/// A common label, or one that is written as `MEDICAL_RECORD` is.
pub fn looks_like_label(word: &str) -> bool {
    let is_in_capitals = word.starts_with(char::is_uppercase)
        && word.chars().all(|c| c.is_uppercase() || c.is_ascii_digit() || matches!(c, '_' | '-'));
    word.len() <= 48 && (is_in_capitals || is_common_label(word))
}

/// Whether it is written as programs write names.
pub fn is_identifier(name: &str) -> bool {
    name.len() <= 48
        && name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.' | '-'))
}

/// Whether a program would have named a field so. Any other key may be somebody's text.
pub fn is_plain_key(key: &str) -> bool {
    is_identifier(key)
        && (key.contains('_') || !key.starts_with(char::is_uppercase))
        && key.bytes().filter(u8::is_ascii_digit).count() < 4
}
