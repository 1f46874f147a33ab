//! Azure Language's `PiiEntityRecognition`.

use anyhow::{Context, anyhow};
use leakmeter_adapter::{Fault, Span};
use serde_json::{Value, json};

use super::call::{Call, offset, word};

const PATH: &str = "/language/:analyze-text?api-version=2023-04-01";

pub fn find(call: Call) -> Result<Vec<Span>, Fault> {
    // Unless it is told otherwise, it counts graphemes.
    let mut parameters = json!({"stringIndexType": "UnicodeCodePoint", "loggingOptOut": true});
    for (setting, parameter) in [("model_version", "modelVersion"), ("domain", "domain")] {
        if let Some(value) = call.config.get(setting) {
            parameters[parameter] = value.clone();
        }
    }
    let request = json!({
        "kind": "PiiEntityRecognition",
        "parameters": parameters,
        "analysisInput": {"documents": [{"id": "1", "language": call.lang, "text": call.text}]},
    });
    let reply = call.post(PATH, &request)?;
    // A document's own error comes with the status 200.
    if let Some(error) = reply.pointer("/results/errors/0/error") {
        return Err(anyhow!("the service refused the document: {error}").into());
    }
    let entities = reply.pointer("/results/documents/0/entities").and_then(Value::as_array);
    let span = |entity: &Value| {
        let start = offset(entity, "offset")?;
        let span =
            Span::new(start, start.saturating_add(offset(entity, "length")?), word(entity, "category")?);
        Ok(Span { score: entity["confidenceScore"].as_f64(), ..span })
    };
    call.in_bytes(entities.context("the reply has no entities")?.iter().map(span).collect())
}
