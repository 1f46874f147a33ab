//! Regular expressions, by label.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use fancy_regex::{Regex, RegexBuilder};
use leakmeter_adapter::{Output, Span};

use crate::answerer::Answerer;

/// Where a pattern has a group of this name, the rest of the match is only its context.
const VALUE_GROUP: &str = "value";

pub fn compile(pattern: &str) -> Result<Regex> {
    // The library counts its steps over the whole text, so a long one would fail. The host's time limit holds.
    let compiled = RegexBuilder::new(pattern).backtrack_limit(usize::MAX).build();
    compiled.map_err(|error| anyhow!("{error}"))
}

pub fn load(by_label: &BTreeMap<String, Vec<String>>) -> Result<Answerer> {
    let mut compiled = Vec::new();
    for (label, patterns) in by_label {
        for pattern in patterns {
            compiled.push((label.clone(), compile(pattern)?));
        }
    }
    Ok(Box::new(move |document| {
        let mut spans = Vec::new();
        for (label, pattern) in &compiled {
            for groups in pattern.captures_iter(&document.text) {
                let groups = groups.map_err(|error| anyhow!("a pattern of {label} failed: {error}"))?;
                let found =
                    groups.name(VALUE_GROUP).or(groups.get(0)).filter(|found| !found.range().is_empty());
                spans.extend(found.map(|found| Span::new(found.start(), found.end(), label)));
            }
        }
        Ok(Output::spans(spans))
    }))
}
