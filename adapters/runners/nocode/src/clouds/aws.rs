//! Amazon Comprehend's `DetectPiiEntities`.

use anyhow::Context;
use leakmeter_adapter::{Fault, Span};
use serde_json::{Value, json};

use super::call::{Call, offset, word};

pub fn find(call: Call) -> Result<Vec<Span>, Fault> {
    let reply = call.post("/", &json!({"Text": call.text, "LanguageCode": call.lang}))?;
    let entities = reply["Entities"].as_array().context("the reply has no Entities")?;
    let span = |entity: &Value| {
        let span =
            Span::new(offset(entity, "BeginOffset")?, offset(entity, "EndOffset")?, word(entity, "Type")?);
        Ok(Span { score: entity["Score"].as_f64(), ..span })
    };
    call.in_bytes(entities.iter().map(span).collect())
}
