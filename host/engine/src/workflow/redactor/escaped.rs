//! Tools miss a value that has or follows an escape, such as `\n`. So where a text is JSON, each string that has one
//! is also read as what it says, and its masks are added to the text's.

use leakmeter_protocol::document::{Document, Span};
use leakmeter_protocol::redaction::json::{Token, escaped_strings};
use leakmeter_protocol::redaction::{MOST_DEPTH, Mask};
use leakmeter_protocol::text::Text;

use super::masked::{Masked, Unmasked};

/// Where a decoded string is written.
pub struct Origin {
    document: usize,
    string: Token,
}

/// Appends those strings to the documents, and returns the origin of each.
pub fn add_decoded(documents: &mut Vec<Document>) -> Vec<Origin> {
    let mut origins = Vec::new();
    let mut level = 0..documents.len();
    for _ in 0..MOST_DEPTH {
        for document in level.clone() {
            for string in escaped_strings(&documents[document].text) {
                let Document { text, lang, .. } = &documents[document];
                let (text, lang) = (string.decoded(text).text.into(), lang.clone());
                documents.push(Document { text, lang, ..Document::default() });
                origins.push(Origin { document, string });
            }
        }
        level = level.end..documents.len();
    }
    origins
}

/// Takes the results of those strings off the end, and gives each to its origin. A failure goes there too.
pub fn fold_decoded(documents: &[Document], origins: &[Origin], results: &mut Vec<Result<Masked, Unmasked>>) {
    for of_one in origins.chunk_by(|one, other| one.document == other.document).rev() {
        let strings: Result<Vec<Masked>, Unmasked> = results.drain(results.len() - of_one.len()..).collect();
        let document = of_one[0].document;
        match (&mut results[document], strings) {
            (Ok(whole), Ok(strings)) => add_masks(&documents[document].text, whole, of_one, strings),
            (whole @ Ok(_), Err(why)) => *whole = Err(why),
            (Err(_), _) => {}
        }
    }
}

fn add_masks(json: &str, whole: &mut Masked, origins: &[Origin], strings: Vec<Masked>) {
    for (Origin { string, .. }, own) in origins.iter().zip(strings) {
        let (decoded, start) = (string.decoded(json), string.range.start);
        for Mask { range, kind } in own.masks {
            let written = decoded.written(range);
            whole.masks.push(Mask { range: start + written.start..start + written.end, kind });
        }
    }
    let text = Text::new(json);
    let spans: Vec<Span> = whole.masks.iter().map(|mask| mask.span(&text)).collect();
    whole.masks = Mask::covering(&text, &spans);
}
