//! HTTP clients, and the rule on where a user's text may be sent.
//!
//! This crate is internal to leakmeter. Its interface may change in any release.

mod address;
mod client;
mod download;
mod proxy;
mod retry;

use std::time::Duration;

use anyhow::{Context, Result, ensure};
pub use download::{BytesSoFar, Download, DownloadFault};
pub use proxy::ensure_direct;
pub use retry::{Attempt, retry_after, with_retries};
use url::Url;

pub use address::is_local;
use client::config;

/// An address is published, so no name in its query may hold one of these.
const SECRET_NAMES: [&str; 8] = ["key", "token", "secret", "sig", "pass", "auth", "code", "cred"];

/// An address that will receive documents: on this machine, or by TLS with the user's consent.
pub fn destination(address: &str, allow_remote: bool) -> Result<Url> {
    let url = Url::parse(address).ok().filter(|url| matches!(url.scheme(), "http" | "https" | "unix"));
    let url = url.context("the endpoint is not an http://, https:// or unix:// address")?;
    let is_secret = |name: &str| SECRET_NAMES.iter().any(|secret| name.to_lowercase().contains(secret));
    let has_key = url.query_pairs().any(|(name, value)| is_secret(&name) || value.is_empty());
    ensure!(
        url.username().is_empty() && url.password().is_none() && !has_key,
        "the endpoint's address holds a user name, a password, or a query that may be a key. Put a key in \
         an environment variable and name that"
    );
    if !is_local(&url) {
        ensure!(
            url.scheme() == "https",
            "{address} is not on this machine, so it needs TLS (https://) and --allow-remote"
        );
        ensure!(
            allow_remote,
            "{address} is not on this machine, and your text would be sent there. Pass --allow-remote \
             to agree"
        );
        proxy::ensure_usable()?;
    }
    Ok(url)
}

/// A client that sends users' text. It follows no redirect, which could lead anywhere.
pub fn text_agent(url: &Url, time_limit: Duration) -> ureq::Agent {
    let limit = Some(time_limit);
    config(url).timeout_recv_response(limit).timeout_global(limit).max_redirects(0).build().into()
}

/// The key in the named environment variable, if one is named and set.
pub fn key(variable: Option<&str>) -> Option<String> {
    std::env::var(variable?).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty())
}
