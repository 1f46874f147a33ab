//! Where the spans or the text are in a program's or a service's JSON.

use std::mem::{Discriminant, discriminant};
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use leakmeter_adapter::{Fault, Output, Span, Task};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::offsets;
use crate::offsets::OffsetUnit;

// The usual names. Case and underscores do not count.
const SPANS: &[&str] =
    &["spans", "entities", "findings", "results", "matches", "detections", "predictions", "pii"];
const TEXT: &[&str] =
    &["redacted", "redactedtext", "anonymized", "anonymizedtext", "masked", "maskedtext", "output", "result"];
const START: &[&str] = &["start", "begin", "offset", "beginoffset", "startoffset", "startindex", "startchar"];
const END: &[&str] = &["end", "stop", "endoffset", "endindex", "endchar"];
const LABEL: &[&str] = &["label", "entitytype", "entitygroup", "type", "category", "entity", "kind", "tag"];
const SCORE: &[&str] = &["score", "confidence", "confidencescore", "probability"];
/// Ends the path of a list that a service leaves out when it is empty.
const MAY_BE_ABSENT: char = '?';
/// For a span that has no label.
const UNLABELLED: &str = "OTHER";

/// Each is a path such as `result.entities`. One that is not given is looked for under its usual names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub spans: Option<String>,
    pub text: Option<String>,
    pub start: Option<String>,
    pub end: Option<String>,
    pub label: Option<String>,
    pub score: Option<String>,
    pub unit: Option<OffsetUnit>,
}

fn at_path<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    let mut steps = path.split('.').filter(|step| !step.is_empty());
    steps.try_fold(value, |value, step| value.get(step).or_else(|| value.get(step.parse::<usize>().ok()?)))
}

fn field<'a>(value: &'a Value, path: &Option<String>, usual: &[&str]) -> Option<&'a Value> {
    if let Some(path) = path {
        return at_path(value, path);
    }
    let named = |name: &&str| {
        let is_it = |key: &str| key.replace('_', "").eq_ignore_ascii_case(name);
        value.as_object()?.iter().find(|(key, _)| is_it(key)).map(|(_, value)| value)
    };
    usual.iter().find_map(named)
}

/// Some services write numbers as strings.
pub fn whole_number(value: &Value) -> Option<usize> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    (number >= 0.0 && number.fract() == 0.0).then_some(number as usize)
}

fn is_set(value: &Value) -> bool {
    !["null", "false", "0", "\"\"", "[]", "{}"].contains(&value.to_string().as_str())
}

/// For an error. It names no value.
fn shape(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            format!("has the fields {}", Vec::from_iter(fields.keys().cloned()).join(", "))
        }
        Value::Array(_) => "is a list".into(),
        _ => "is a single value".into(),
    }
}

impl Layout {
    pub fn names_a_place(&self) -> bool {
        self.spans.is_some() || self.text.is_some()
    }

    /// The list of spans, if the reply has one.
    pub fn list_in<'a>(&self, reply: &'a Value) -> Option<&'a [Value]> {
        let list = match (reply, self.names_a_place()) {
            (Value::Array(_), false) => reply,
            (_, true) if self.spans.is_none() => return None,
            _ => match self.spans.as_ref().and_then(|path| path.strip_suffix(MAY_BE_ABSENT)) {
                Some(path) => at_path(reply, path).unwrap_or(&Value::Null),
                None => field(reply, &self.spans, SPANS)?,
            },
        };
        // Go and others write an empty list as null.
        if list.is_null() { Some(&[]) } else { list.as_array().map(Vec::as_slice) }
    }

    pub fn text_in<'a>(&self, reply: &'a Value) -> Option<&'a str> {
        // Beside another text or list, `text` may well be an echo of the input.
        let mut others = reply.as_object().into_iter().flatten().filter(|(key, _)| *key != "text");
        let stands_alone = self.text.is_none()
            && others.all(|(_, value)| value.is_number() || value.is_boolean() || value.is_null());
        let plain = || reply.get("text").filter(|_| stands_alone);
        reply.as_str().or_else(|| field(reply, &self.text, TEXT).or_else(plain)?.as_str())
    }

    /// A reply that has no list of spans where one is expected is an error, and never an empty find.
    pub fn read(&self, reply: &Value, text: &str, task: Task) -> Result<Output, Fault> {
        if let Some(error) =
            ["error", "errors"].iter().filter_map(|key| reply.get(key)).find(|error| is_set(error))
        {
            return Err(anyhow!("the reply has an error: {error}").into());
        }
        let wants_spans = task == Task::Detect && (self.spans.is_some() || self.text.is_none());
        if let Some(list) = self.list_in(reply).filter(|_| wants_spans) {
            let spans = list.iter().map(|item| self.span(item)).collect::<Result<Vec<_>>>()?;
            let spans = offsets::in_bytes(spans, text, self.unit.unwrap_or_default())?;
            let redacted = self.text.as_ref().and(self.text_in(reply)).map(Into::into);
            return Ok(Output::Detection { spans, redacted });
        }
        match self.text_in(reply).filter(|_| !(wants_spans && self.spans.is_some())) {
            Some(output) => Ok(text_output(output.into(), task)),
            None => Err(anyhow!(
                "the reply {}. Say where its spans or its text are, with `spans` or `text` in [output]",
                shape(reply)
            )
            .into()),
        }
    }

    fn span(&self, item: &Value) -> Result<Span> {
        if let Some([start, end, rest @ ..]) =
            item.as_array().map(Vec::as_slice).filter(|_| self.start.is_none())
        {
            let Some((start, end)) = whole_number(start).zip(whole_number(end)) else {
                bail!(
                    "a span is a list that does not begin with two offsets. Name `start` and `end` in [output]"
                );
            };
            let span = Span::new(start, end, rest.first().and_then(Value::as_str).unwrap_or(UNLABELLED));
            return Ok(Span { score: rest.get(1).and_then(Value::as_f64), ..span });
        }
        let lacks = |key: &str| format!("a span {}. Say which is its `{key}` in [output]", shape(item));
        let start = field(item, &self.start, START).and_then(whole_number).with_context(|| lacks("start"))?;
        let by_length = || start.checked_add(whole_number(field(item, &None, &["length"])?)?);
        let end = field(item, &self.end, END).and_then(whole_number).or_else(by_length);
        let label = field(item, &self.label, LABEL).and_then(Value::as_str);
        ensure!(label.is_some() || self.label.is_none(), lacks("label"));
        let score = field(item, &self.score, SCORE).and_then(Value::as_f64);
        Ok(Span {
            score,
            ..Span::new(start, end.with_context(|| lacks("end"))?, label.unwrap_or(UNLABELLED))
        })
    }
}

/// Holds all replies to the form of the first, so that an odd one is not scored by another rule.
#[derive(Default)]
pub struct Form(OnceLock<Discriminant<Output>>);

impl Form {
    pub fn kept_by(&self, output: Output) -> Result<Output, Fault> {
        if *self.0.get_or_init(|| discriminant(&output)) != discriminant(&output) {
            let advice = "Name the list in [output], with a final ? if it is left out when empty";
            return Err(anyhow!("some replies have spans, and others only text. {advice}").into());
        }
        Ok(output)
    }
}

pub fn text_output(text: String, task: Task) -> Output {
    if task == Task::Language { Output::Language(text.trim().into()) } else { Output::Text(text) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(layout: &Layout, reply: Value) -> Result<Output, Fault> {
        layout.read(&reply, "🎉 Ida", Task::Detect)
    }

    #[test]
    fn the_usual_layouts_need_no_declaring() {
        let replies = [
            json!([{"start": 2, "end": 5, "entity_type": "name"}]),
            json!({"text": "🎉 Ida", "Entities": [{"BeginOffset": "2", "EndOffset": 5, "Type": "name"}]}),
            json!({"spans": [[2, 5, "name"]]}),
            json!({"findings": [{"offset": 2, "length": 3, "category": "name"}]}),
        ];
        for reply in replies {
            assert_eq!(read(&Layout::default(), reply), Ok(Output::spans([Span::new(5, 8, "name")])));
        }
    }

    #[test]
    fn a_reply_without_the_declared_list_is_no_empty_find() {
        let layout = Layout { spans: Some("result.0.hits".into()), ..Layout::default() };
        assert_eq!(read(&layout, json!({"result": [{"hits": null}]})), Ok(Output::spans([])));
        let fault = read(&layout, json!({"status": "busy", "text": "x"})).unwrap_err();
        assert!(fault.message.contains("has the fields status, text"));
        assert!(read(&layout, json!({"result": [{"hits": null}], "error": "the model crashed"})).is_err());

        let optional = Layout { spans: Some("hits?".into()), ..Layout::default() };
        assert_eq!(read(&optional, json!({"error": null})), Ok(Output::spans([])));
    }

    #[test]
    fn an_echo_of_the_input_is_not_taken_for_the_output() {
        let plain = |reply| read(&Layout::default(), reply);
        assert_eq!(plain(json!({"text": "🎉 X", "ms": 3})), Ok(Output::Text("🎉 X".into())));
        assert_eq!(plain(json!({"text": "🎉 Ida", "masked_text": "🎉 X"})), Ok(Output::Text("🎉 X".into())));
        assert!(plain(json!({"text": "🎉 Ida", "hidden": "🎉 X"})).is_err());

        let form = Form::default();
        assert!(form.kept_by(Output::spans([])).is_ok() && form.kept_by(Output::Text("Ida".into())).is_err());
    }
}
