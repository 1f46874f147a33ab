//! A header that no log shows.

use anyhow::{Context, Result};
use ureq::http::HeaderValue;

/// Its error does not quote the value.
pub(super) fn secret_header(value: &str) -> Result<HeaderValue> {
    HeaderValue::try_from(value).ok().context("the key has a character that HTTP forbids")
}
