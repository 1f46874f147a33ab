//! A client for one service that is sent users' text. It holds the key, and keeps within the address.

use std::time::Duration;

use anyhow::{Result, ensure};
use leakmeter_http as http;
use serde_json::Value;
use ureq::http::header::AUTHORIZATION;
use ureq::http::{HeaderMap, Method, Request, StatusCode};
use url::Url;

/// Of a request, and of a reply.
pub const MOST_BODY_BYTES: usize = 256 << 20;

pub struct Client {
    agent: ureq::Agent,
    /// Without a final slash.
    base: String,
    key: Option<String>,
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    /// It may break off or be too long, and the status still counts.
    pub body: Result<Vec<u8>>,
}

impl Client {
    /// `time_limit` is for one request and its reply.
    pub fn new(base: &Url, key: Option<String>, time_limit: Duration) -> Self {
        Self {
            agent: http::text_agent(base, time_limit),
            base: base.as_str().trim_end_matches('/').into(),
            key,
        }
    }

    pub fn base(&self) -> &str {
        &self.base
    }

    /// The address of a path that starts with a slash, unless it leads out of the service's.
    pub fn address(&self, path: &str) -> Result<Url> {
        let url = Url::parse(&format!("{}{path}", self.base))?;
        let stays_within = path.starts_with('/') && url.as_str().starts_with(&format!("{}/", self.base));
        ensure!(stays_within, "the request leaves the declared endpoint");
        Ok(url)
    }

    /// One signed request. A reply of any status is no error.
    pub fn send(&self, method: Method, url: &Url, headers: HeaderMap, body: &[u8]) -> Result<Reply> {
        let mut request = Request::builder().method(method).uri(url.as_str());
        for (name, value) in &headers {
            request = request.header(name, value);
        }
        if let Some(key) = &self.key {
            request = request.header(AUTHORIZATION, format!("Bearer {key}"));
        }
        let response = if body.is_empty() {
            self.agent.run(request.body(())?)
        } else {
            self.agent.run(request.body(body)?)
        };
        let (head, mut body) = response?.into_parts();
        let body = body.with_config().limit(MOST_BODY_BYTES as u64).read_to_vec().map_err(Into::into);
        Ok(Reply { status: head.status, headers: head.headers, body })
    }

    /// Servers quote a key in their errors, and it must reach no tool and no file.
    pub fn without_key(&self, text: &[u8]) -> Result<Vec<u8>> {
        let keys = aho_corasick::AhoCorasick::new(&self.key)?;
        Ok(keys.replace_all_bytes(text, &vec!["[key]"; keys.patterns_len()]))
    }
}

impl Reply {
    /// Null where the body is not JSON, or broke off.
    pub fn json(&self) -> Value {
        let body = self.body.as_ref().ok();
        body.and_then(|body| serde_json::from_slice(body).ok()).unwrap_or(Value::Null)
    }

    pub fn retry_after(&self) -> Option<Duration> {
        leakmeter_http::retry_after(&self.headers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_path_leads_out_of_the_declared_address() {
        let client = Client::new(&"http://127.0.0.1:9/v1/".parse().unwrap(), None, Duration::ZERO);
        assert_eq!(client.address("/chat?a=1").unwrap().as_str(), "http://127.0.0.1:9/v1/chat?a=1");
        for path in ["/../admin", "/%2e%2e/admin", "2/chat", "http://127.0.0.1:9/admin"] {
            assert!(client.address(path).is_err(), "{path}");
        }
    }
}
