//! A JSON service, from a template of its request.

use anyhow::{Result, anyhow, ensure};
use leakmeter_adapter::{Document, Fault, Output, Setup, Task};
use serde_json::Value;

use crate::Layout;
use crate::answerer::Answerer;
use crate::layout::{Form, text_output};
use crate::pieces::SizeLimit;
use crate::relay::Relay;

pub const TEXT_SLOT: &str = "{text}";
const DEFAULT_LANGUAGE: &str = "en";

struct Service {
    relay: Relay,
    request: Value,
    layout: Layout,
    config: Value,
    task: Task,
    form: Form,
}

pub fn load(request: &Value, layout: &Layout, limit: SizeLimit, setup: &Setup) -> Result<Answerer> {
    for slot in regex::Regex::new(r#""\{(\w+)\}""#)?.captures_iter(&request.to_string()) {
        let is_known = ["text", "lang"].contains(&&slot[1]) || setup.config.get(&slot[1]).is_some();
        ensure!(is_known, "nothing fills {} in the request. Use text, lang or a key of [config]", &slot[0]);
    }
    let service = Service {
        relay: Relay::new()?,
        request: request.clone(),
        layout: layout.clone(),
        config: setup.config.clone(),
        task: setup.task,
        form: Form::default(),
    };
    Ok(Box::new(move |document| service.answer(document, limit)))
}

/// A string that is one slot takes the value with its type. Nothing that is filled in is read again.
fn filled(template: &Value, slots: &Value) -> Value {
    match template {
        Value::Array(items) => items.iter().map(|item| filled(item, slots)).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, item)| (key.clone(), filled(item, slots))).collect()
        }
        Value::String(words) => {
            let slot = |rest: &str| {
                rest.strip_prefix('{')?
                    .split_once('}')
                    .and_then(|(name, _)| slots.get(name).map(|value| (name.len() + 2, value)))
            };
            if let Some((_, value)) = slot(words).filter(|&(length, _)| length == words.len()) {
                return value.clone();
            }
            let mut whole = String::new();
            let mut rest = words.as_str();
            while let Some(first) = rest.chars().next() {
                let (length, value) =
                    slot(rest).map_or((first.len_utf8(), None), |(length, value)| (length, Some(value)));
                match value {
                    Some(Value::String(value)) => whole += value,
                    Some(value) => whole += &value.to_string(),
                    None => whole.push(first),
                }
                rest = &rest[length..];
            }
            whole.into()
        }
        plain => plain.clone(),
    }
}

impl Service {
    fn ask(&self, text: &str, lang: &str) -> Result<Output, Fault> {
        let mut slots = self.config.clone();
        slots["text"] = text.into();
        slots["lang"] = if lang.is_empty() { DEFAULT_LANGUAGE } else { lang }.into();
        let reply = self.relay.post("/", &filled(&self.request, &slots).to_string(), text)?;
        match serde_json::from_str(&reply) {
            Ok(reply) => self.form.kept_by(self.layout.read(&reply, text, self.task)?),
            Err(_) => Err(anyhow!("the reply is not JSON. Is the address that of the service's API?").into()),
        }
    }

    fn answer(&self, Document { text, lang, .. }: &Document, limit: SizeLimit) -> Result<Output, Fault> {
        let pieces = limit.end_to_end(text);
        if text.trim().is_empty() && self.task != Task::Language {
            return Ok(if self.layout.text.is_none() && self.task == Task::Detect {
                Output::spans([])
            } else {
                text_output(text.clone(), self.task)
            });
        }
        let opening = &text[pieces[0].clone()];
        match self.ask(opening, lang)? {
            first if pieces.len() == 1 => Ok(first),
            Output::Detection { spans: first, .. } => {
                let find = |piece: &str| match piece == opening {
                    true => Ok(first.clone()),
                    false => match self.ask(piece, lang)? {
                        Output::Detection { spans, .. } => Ok(spans),
                        _ => {
                            Err(anyhow!("the service gave spans for one piece, and none for another").into())
                        }
                    },
                };
                limit.spans(text, find).map(Output::spans)
            }
            Output::Text(mut whole) => {
                for piece in &pieces[1..] {
                    let Output::Text(next) = self.ask(&text[piece.clone()], lang)? else {
                        return Err(
                            anyhow!("the service gave text for one piece, and none for another").into()
                        );
                    };
                    whole += &next;
                }
                Ok(Output::Text(whole))
            }
            other => Ok(other.truncated_if(true)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn slots_keep_their_type_and_a_text_is_never_a_template() {
        let template =
            json!({"input": ["{text}"], "note": "é {lang}: {text} {other}", "least": "{threshold}"});
        let slots = json!({"text": "say \"{lang}\"", "lang": "en", "threshold": 0.5});
        let wanted =
            json!({"input": ["say \"{lang}\""], "note": "é en: say \"{lang}\" {other}", "least": 0.5});
        assert_eq!(super::filled(&template, &slots), wanted);
    }
}
