//! The paragraphs of an HTML page, as plain text.

use html5gum::{DefaultEmitter, Token, Tokenizer};

#[derive(Default)]
pub struct Page {
    /// The language of the `<html>` element.
    pub lang: Option<String>,
    /// The text of each `<p>` element, with a line end for each `<br>`.
    pub paragraphs: Vec<String>,
}

pub fn parse(html: &str) -> Page {
    let mut page = Page::default();
    // The paragraph that is open. The next one closes it too, as in a browser.
    let mut open: Option<String> = None;
    let mut is_in_code = false;
    let mut emitter = DefaultEmitter::default();
    // A script may hold what looks like a tag.
    emitter.naively_switch_states(true);
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) => match tag.name.as_slice() {
                b"html" => {
                    let lang = tag.attributes.get(b"lang".as_slice()).filter(|lang| !lang.is_empty());
                    page.lang = lang.map(|lang| String::from_utf8_lossy(lang).into());
                }
                b"p" => page.paragraphs.extend(open.replace(String::new())),
                b"br" => open.iter_mut().for_each(|text| text.push('\n')),
                b"script" | b"style" => is_in_code = true,
                _ => {}
            },
            Token::EndTag(_) if is_in_code => is_in_code = false,
            Token::EndTag(tag) if tag.name.as_slice() == b"p" => page.paragraphs.extend(open.take()),
            Token::String(piece) if !is_in_code => {
                open.iter_mut().for_each(|text| *text += &String::from_utf8_lossy(&piece))
            }
            _ => {}
        }
    }
    page.paragraphs.extend(open);
    page
}
