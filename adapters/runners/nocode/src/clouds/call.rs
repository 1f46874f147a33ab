//! One request to a cloud, and the reading of its reply's fields.

use anyhow::{Context, Result};
use leakmeter_adapter::{Fault, Span};
use serde_json::Value;

use crate::layout::whole_number;
use crate::relay::Relay;
use crate::{OffsetUnit, offsets};

/// One piece of a document, on its way to a service.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub(super) relay: &'a Relay,
    pub(super) config: &'a Value,
    pub(super) text: &'a str,
    pub(super) lang: &'a str,
}

impl Call<'_> {
    pub(super) fn post(&self, path: &str, body: &Value) -> Result<Value> {
        self.relay.post_json(path, body, self.text)
    }

    /// All three are asked for code points.
    pub(super) fn in_bytes(&self, spans: Result<Vec<Span>>) -> Result<Vec<Span>, Fault> {
        offsets::in_bytes(spans?, self.text, OffsetUnit::CodePoints)
    }
}

pub(super) fn offset(item: &Value, key: &str) -> Result<usize> {
    whole_number(&item[key]).with_context(|| format!("a finding has no {key}"))
}

pub(super) fn word<'a>(item: &'a Value, key: &str) -> Result<&'a str> {
    item[key].as_str().with_context(|| format!("a finding has no {key}"))
}
