//! A short cut for records in exactly the native form, which spares building a tree for each.
//! Whatever it does not recognise takes the general way, so it decides nothing of its own.

use serde::Deserialize;

use super::record::{MOST_SPANS, Place, RawSpan, Record, Sink};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Native {
    id: String,
    lang: Option<String>,
    group: Option<String>,
    #[serde(default, deserialize_with = "never_null")]
    text: Option<String>,
    spans: Vec<Span>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Span {
    start: i64,
    end: i64,
    label: String,
    score: Option<f64>,
}

fn never_null<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
    String::deserialize(value).map(Some)
}

pub fn record(json: &str, place: &Place, sink: &mut Sink) -> Option<Record> {
    // serde would also take a list's items as the fields, in order.
    let Native { id, lang, group, text, spans } =
        serde_json::from_str(Some(json).filter(|json| json.starts_with('{'))?).ok()?;
    let labels = spans.iter().map(|span| &span.label);
    let is_tidy = [&id]
        .into_iter()
        .chain(&lang)
        .chain(&group)
        .chain(labels)
        .all(|word| !word.is_empty() && word.trim().len() == word.len());
    if !is_tidy || spans.len() > MOST_SPANS || (sink.needs_text && text.is_none()) {
        return None;
    }
    let fields = [
        ("id", true),
        ("spans", true),
        ("lang", lang.is_some()),
        ("group", group.is_some()),
        ("text", text.is_some()),
    ];
    for (name, _) in fields.into_iter().filter(|field| field.1) {
        sink.notes.fields.entry(name).or_insert_with(|| name.into());
    }
    let spans = spans.into_iter().map(|Span { start, end, label, score }| RawSpan {
        start,
        end,
        label,
        score,
        ..RawSpan::default()
    });
    Some(Record {
        place: place.clone(),
        id: Some(id),
        lang,
        group,
        text,
        spans: Some(spans.collect()),
        ..Record::default()
    })
}
