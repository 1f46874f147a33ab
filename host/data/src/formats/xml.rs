//! XML as i2b2 and MEDDOCAN write it: a text with a list of tags beside it, or with tags within it.

use anyhow::{Context, Result, ensure};
use leakmeter_protocol::text::Text;
use serde_json::Value;

use super::record::{FILE_KEY, Object, RawRecord, RawSpan, ReadingNotes};
use super::roles::field;
use super::sink::Sink;
use super::span_parts::{Part, Parts};
use super::spans;
use super::stream::Stream;
use super::xml_tree::{Element, Tree};

/// These lay a text out, and mark no entity.
const STRUCTURE: [&str; 9] = ["p", "s", "br", "div", "b", "i", "sentence", "paragraph", "section"];

pub fn read(stream: &Stream, file_id: &str, sink: &mut Sink) -> Result<()> {
    let tree = Tree::parse(stream.whole()?.trim_start_matches('\u{feff}'), &stream.place)?;
    let texts = texts(&tree);
    let has_offsets = |element: &Element| Parts::of(&element.attributes).has_offsets();
    let is_standoff = tree.elements.iter().any(|element| has_offsets(element) || is_called(element, "tags"));
    ensure!(
        !texts.is_empty() && (!is_standoff || texts.iter().all(|text| is_called(text, "text"))),
        "{}: this XML has neither i2b2's <TEXT> and <TAGS> nor tags within a text. Export it as JSON Lines, \
         CoNLL or WebAnno TSV",
        stream.place
    );
    sink.notes.format.insert(if is_standoff { "i2b2 XML" } else { "XML with inline tags" });
    sink.notes.marks_fields.insert("tags".into());
    let is_labelled = is_standoff || texts.iter().any(|text| tree.inside(text).iter().any(marks_entity));
    for (at, &element) in texts.iter().enumerate() {
        let holder = element.parent.map_or(element, |parent| &tree.elements[parent]);
        let spans = if is_standoff {
            let is_alone =
                tree.inside(holder).iter().filter(|other| is_called(other, "text")).nth(1).is_none();
            ensure!(is_alone, "{}: several <TEXT> share one list of tags. Give each its own", element.place);
            listed_spans(&tree, holder, &mut sink.notes)?
        } else {
            inline_spans(&tree, element)
        };
        let own_id = [element, holder].into_iter().find_map(|element| attribute(&element.attributes, "id"));
        let id = if texts.len() == 1 { file_id.into() } else { own_id.unwrap_or(format!("{file_id}-{at}")) };
        sink.put(RawRecord {
            place: element.place.clone(),
            id: Some(id.into()),
            text: Some(tree.text[element.bytes.clone()].into()),
            spans: is_labelled.then_some(spans),
            keys: vec![(FILE_KEY.into(), file_id.into())],
            ..RawRecord::default()
        })?;
    }
    Ok(())
}

fn is_called(element: &Element, name: &str) -> bool {
    element.name.eq_ignore_ascii_case(name)
}

fn attribute(attributes: &Object, name: &str) -> Option<String> {
    Some(field(attributes, name)?.as_str()?.to_owned())
}

/// The elements that are documents: those called `text`, or else those whose text has tags within it.
fn texts(tree: &Tree) -> Vec<&Element> {
    let outermost = |is_text: &dyn Fn(&Element) -> bool| {
        let mut texts = Vec::new();
        let mut next = 0;
        while let Some(element) = tree.elements.get(next) {
            next = if is_text(element) { element.inner.end } else { next + 1 };
            texts.extend(Some(element).filter(|element| is_text(element)));
        }
        texts
    };
    let has_listed_offsets = tree
        .elements
        .iter()
        .any(|element| is_called(element, "location") && element.attributes.contains_key("offset"));
    let named = outermost(&|element| is_called(element, "text"));
    let marked = outermost(&|element| element.has_own_text && !element.inner.is_empty());
    match marked.first() {
        // BioC has a <text> in each annotation too.
        _ if has_listed_offsets => Vec::new(),
        Some(first) if named.is_empty() => outermost(&|element| element.name == first.name),
        _ => named,
    }
}

fn marks_entity(element: &Element) -> bool {
    !STRUCTURE.iter().any(|name| is_called(element, name))
}

/// `<PHI TYPE="DOCTOR">` is a DOCTOR, and `<DOCTOR>` is too.
fn label(element: &Element) -> &str {
    let stated = Parts::of(&element.attributes).get(Part::Label).and_then(Value::as_str);
    stated.filter(|label| !label.trim().is_empty()).unwrap_or(&element.name)
}

fn listed_spans(tree: &Tree, holder: &Element, notes: &mut ReadingNotes) -> Result<Vec<RawSpan>> {
    let mut found = Vec::new();
    for tag in tree.inside(holder).iter().filter(|tag| tag.inner.is_empty() && !is_called(tag, "text")) {
        let mut span = tag.attributes.clone();
        // MAE writes `spans="5~8"`.
        if let Some((start, end)) = attribute(&span, "spans").as_ref().and_then(|range| range.split_once('~'))
        {
            span.extend([("start".into(), start.into()), ("end".into(), end.into())]);
        }
        span.insert("label".into(), label(tag).into());
        let parts = Parts::of(&span);
        if parts.has_offsets() {
            found.extend(spans::of_parts(&parts, &tag.place, notes).with_context(|| tag.place.to_string())?);
        } else if tag.parent.is_some_and(|list| is_called(&tree.elements[list], "tags")) {
            notes.problem("tags have no offsets, and were skipped", &tag.place);
        }
    }
    Ok(found)
}

fn inline_spans(tree: &Tree, element: &Element) -> Vec<RawSpan> {
    let text = Text::new(&tree.text[element.bytes.clone()]);
    let at = |byte: usize| text.at_byte(byte - element.bytes.start).unwrap_or_default();
    let tags = tree.inside(element).iter().filter(|tag| marks_entity(tag));
    tags.map(|tag| RawSpan::derived(at(tag.bytes.start), at(tag.bytes.end), label(tag))).collect()
}
