//! Carries an entry's requests to the one endpoint that it declared, and adds the key on the way.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use tiny_http::{Header, Request, Response, Server};
use url::Url;

use crate::entry::manifest::Endpoint;
use crate::http;

const MOST_BODY_BYTES: u64 = 256 << 20;

/// Stops when dropped.
pub struct Relay(Arc<Server>);

impl Relay {
    pub fn start(socket: &Path, endpoint: &Endpoint, limit: Duration) -> Result<Self> {
        let server =
            Arc::new(Server::http_unix(socket).map_err(|error| anyhow!("cannot start the relay: {error}"))?);
        let base = Url::parse(&endpoint.url)?;
        let upstream =
            Arc::new((http::agent(&base, Some(limit)), base, http::key(endpoint.key_env.as_deref())));
        let listener = server.clone();
        std::thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let upstream = upstream.clone();
                std::thread::spawn(move || {
                    let passed = pass(&mut request, &upstream.0, &upstream.1, upstream.2.as_deref());
                    request.respond(passed.unwrap_or_else(|error| {
                        Response::from_string(format!("leakmeter's relay: {error}")).with_status_code(502)
                    }))
                });
            }
        });
        Ok(Self(server))
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.0.unblock();
    }
}

fn pass(
    request: &mut Request,
    agent: &ureq::Agent,
    base: &Url,
    key: Option<&str>,
) -> Result<Response<std::io::Cursor<Vec<u8>>>> {
    let prefix = base.as_str().trim_end_matches('/');
    let url = Url::parse(&format!("{prefix}{}", request.url()))?;
    ensure!(
        request.url().starts_with('/') && url.as_str().starts_with(&format!("{prefix}/")),
        "the request leaves the declared endpoint"
    );
    let mut outgoing = ureq::http::Request::builder().method(request.method().as_str()).uri(url.as_str());
    for header in request
        .headers()
        .iter()
        .filter(|header| header.field.equiv("Content-Type") || header.field.equiv("Accept"))
    {
        outgoing = outgoing.header(header.field.as_str().as_str(), header.value.as_str());
    }
    if let Some(key) = key {
        outgoing = outgoing.header("Authorization", format!("Bearer {key}"));
    }
    let mut body = Vec::new();
    request.as_reader().take(MOST_BODY_BYTES).read_to_end(&mut body)?;
    let mut answer =
        if body.is_empty() { agent.run(outgoing.body(())?) } else { agent.run(outgoing.body(body)?) }
            .map_err(|error| anyhow!("cannot reach {prefix}: {error}"))?;

    let mut body = answer.body_mut().with_config().limit(MOST_BODY_BYTES).read_to_vec()?;
    // Servers quote a key in their errors.
    if let Some(key) = key {
        body = aho_corasick::AhoCorasick::new([key])?.replace_all_bytes(&body, &["[key]"]);
    }
    let kept = ["Content-Type", "Retry-After"]
        .into_iter()
        .filter_map(|name| Header::from_bytes(name, answer.headers().get(name)?.as_bytes()).ok());
    Ok(kept.fold(Response::from_data(body).with_status_code(answer.status().as_u16()), Response::with_header))
}
