//! regex-pii-rs as a WebAssembly guest. leakmeter supplies `wit/adapter.wit` when it builds this.

wit_bindgen::generate!({ world: "adapter", path: "wit" });

/// The crate exports neither its version nor its kinds. Keep both in step with `Cargo.toml`.
const VERSION: &str = "0.1.0";
const KINDS: [&str; 5] = ["api_key", "credit_card", "email", "phone", "ssn"];

struct Scanner;

impl Guest for Scanner {
    fn describe() -> Description {
        Description {
            contract: 1,
            tool_version: VERSION.into(),
            model_version: String::new(),
            labels: KINDS.map(String::from).into(),
            tasks: vec![Task::Detect],
            unit: Unit::Utf8,
        }
    }

    fn load(_config_json: String, task: Task) -> Result<(), String> {
        match task {
            Task::Detect => Ok(()),
            _ => Err("regex-pii-rs only detects".into()),
        }
    }

    fn process(document: Document) -> Result<Answer, String> {
        // Offsets fit in u32 because wasm32 addresses do.
        let spans = regex_pii_rs::find(&document.text)
            .into_iter()
            .map(|finding| Span {
                start: finding.byte_pos as u32,
                end: (finding.byte_pos + finding.value.len()) as u32,
                label: finding.kind.into(),
                score: None,
                text: Some(finding.value),
            })
            .collect();
        Ok(Answer { output: Output::Detection(Detection { spans, redacted: None }), truncated: false })
    }
}

export!(Scanner);
