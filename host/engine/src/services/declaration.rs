//! The `[endpoint]` table of an entry.

use std::collections::BTreeMap;

use leakmeter_files as files;
use leakmeter_nocode_runner::pieces::SizeLimit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ureq::http::{HeaderName, HeaderValue};

use super::Price;

const MOST_AT_ONCE: usize = 64;
/// Pieces that are shorter would cut most values.
const LEAST_PIECE: usize = 100;

/// The one HTTP endpoint that the host relays into the confinement.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Endpoint")]
pub struct Service {
    /// Requests stay below this address. A query, such as Azure's `?api-version=…`, goes with each. `--endpoint` replaces it.
    pub url: String,
    /// The environment variable with the key. The tool never sees it.
    pub key_env: Option<String>,
    /// The header that carries the key [default: Authorization, after `Bearer`, or `api-key` for an address with
    /// `api-version`].
    pub key_header: Option<String>,
    /// `aws:SERVICE` or `google`: sign with your credentials for that cloud. Only for that cloud's addresses and loopback.
    pub signature: Option<String>,
    /// Sent with every request. They are no place for a key.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Your word for what answers at the address. While it stays the same, stored answers are reused.
    pub version: Option<String>,
    /// The most requests at once, from 1 to 64. Without it, the kinds without code send one document at a time.
    pub concurrency: Option<usize>,
    /// The most requests in a second.
    pub requests_per_second: Option<f64>,
    /// For the kinds `http`, `llm` and `cloud`: a longer document goes in pieces. Pieces overlap by 400 characters where the
    /// answer is spans, and not where it is text.
    pub max_characters: Option<usize>,
    /// As `max_characters`, but counted in bytes.
    pub max_bytes: Option<usize>,
    /// What the service charges, for the estimate and the cap on spending.
    pub price: Option<Price>,
    /// Set by the Python module, for a function that it serves from the user's own process. Its row says that it was not
    /// confined.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub function: bool,
}

impl Service {
    pub fn size_limit(&self) -> SizeLimit {
        SizeLimit { characters: self.max_characters, bytes: self.max_bytes }
    }

    pub fn is_remote(&self) -> bool {
        url::Url::parse(&self.url).map_or(true, |url| !leakmeter_http::is_local(&url))
    }

    /// All of it that can change an answer. A key enters only where it is set, so that stored
    /// fingerprints stay.
    pub fn identity(&self) -> String {
        // Its address is new each time, which the ledger must not take for a change.
        if self.function {
            return "function".into();
        }
        let is_plain = self.headers.is_empty() && self.max_characters.or(self.max_bytes).is_none();
        let rest = (!is_plain).then(|| files::digest(&(&self.headers, self.size_limit())));
        Vec::from_iter([self.url.clone()].into_iter().chain(self.version.clone()).chain(rest)).join(" ")
    }

    /// Each key whose value is at fault, with what to do.
    pub fn faults(&self) -> Vec<(&'static str, &'static str)> {
        let is_header = |name: &String| HeaderName::try_from(name).is_ok();
        let is_variable = |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_signature = |name: &String| {
            name == "google" || name.strip_prefix("aws:").is_some_and(|rest| !rest.is_empty())
        };
        let rules = [
            (
                "key_env",
                self.key_env.iter().all(is_variable),
                "key_env must name an environment variable, not hold the key",
            ),
            (
                "key_header",
                self.key_header.iter().all(is_header),
                "key_header must be a header's name, such as X-API-Key",
            ),
            (
                "key_header",
                self.key_header.is_none() || self.key_env.is_some(),
                "key_header needs key_env, the variable with the key",
            ),
            (
                "signature",
                self.signature.iter().all(is_signature),
                "the signature must be \"google\", or as \"aws:comprehend\"",
            ),
            (
                "headers",
                self.headers
                    .iter()
                    .all(|(name, value)| is_header(name) && HeaderValue::try_from(value).is_ok()),
                "a header's name or value has a character that HTTP forbids",
            ),
            (
                "concurrency",
                self.concurrency.is_none_or(|most| (1..=MOST_AT_ONCE).contains(&most)),
                "concurrency must be from 1 to 64",
            ),
            (
                "requests_per_second",
                self.requests_per_second.is_none_or(|rate| rate >= 0.001),
                "requests_per_second must be at least 0.001",
            ),
            (
                "max_characters",
                self.max_characters.is_none_or(|most| most >= LEAST_PIECE),
                "max_characters must be at least 100",
            ),
            (
                "max_bytes",
                self.max_bytes.is_none_or(|most| most >= LEAST_PIECE),
                "max_bytes must be at least 100",
            ),
            (
                "price",
                self.price.is_none_or(Price::is_sound),
                "a price must be a number of dollars, and at least 0",
            ),
        ];
        rules.into_iter().filter(|(_, holds, _)| !holds).map(|(key, _, fault)| (key, fault)).collect()
    }
}
