//! Carries an entry's requests to the one endpoint that it declared, and adds the key on the way.
//! Each connection carries one request, on a thread of its own.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use url::Url;

use crate::entry::manifest::Endpoint;
use crate::http;

const MOST_HEAD_BYTES: u64 = 64 << 10;
const MOST_BODY_BYTES: u64 = 256 << 20;

struct Upstream {
    agent: ureq::Agent,
    base: Url,
    key: Option<String>,
}

/// Stops when dropped. It holds the listening socket, whose shutdown ends the wait for connections.
pub struct Relay(UnixStream);

impl Relay {
    pub fn start(socket: &Path, endpoint: &Endpoint, limit: Duration) -> Result<Self> {
        let (listener, base) =
            (UnixListener::bind(socket).context("cannot start the relay")?, Url::parse(&endpoint.url)?);
        let upstream = Arc::new(Upstream {
            agent: http::agent(&base, Some(limit)),
            base,
            key: http::key(endpoint.key_env.as_deref()),
        });
        let relay = Self(std::os::fd::OwnedFd::from(listener.try_clone()?).into());
        std::thread::spawn(move || {
            for mut client in listener.incoming().map_while(Result::ok) {
                let upstream = upstream.clone();
                std::thread::spawn(move || {
                    let refusal =
                        |error| (502, String::new(), format!("leakmeter's relay: {error}").into_bytes());
                    let (status, headers, body) = upstream.pass(&client).unwrap_or_else(refusal);
                    write!(
                        client,
                        "HTTP/1.1 {status} Relayed\r\n{headers}Content-Length: {}\r\nConnection: close\r\n\r\n",
                        body.len()
                    )?;
                    client.write_all(&body)
                });
            }
        });
        Ok(relay)
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let _already_closed = self.0.shutdown(std::net::Shutdown::Both);
    }
}

fn read_body(client: &mut impl BufRead, length: Option<&str>, chunked: bool) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    let mut client = client.take(MOST_BODY_BYTES);
    if !chunked {
        client.take(length.map_or(Ok(0), str::parse)?).read_to_end(&mut body)?;
        return Ok(body);
    }
    loop {
        let mut line = String::new();
        client.read_line(&mut line)?;
        let size = u64::from_str_radix(line.trim(), 16)?;
        (&mut client).take(size).read_to_end(&mut body)?;
        client.read_line(&mut line)?;
        if size == 0 {
            return Ok(body);
        }
    }
}

impl Upstream {
    /// The answer's status, the header lines that are kept, and its body.
    fn pass(&self, client: &UnixStream) -> Result<(u16, String, Vec<u8>)> {
        let (mut client, mut head) = (BufReader::new(client), Vec::new());
        while !head.ends_with(b"\r\n\r\n") {
            let room = MOST_HEAD_BYTES - head.len() as u64;
            ensure!(
                (&mut client).take(room).read_until(b'\n', &mut head)? > 0,
                "the request is not HTTP/1.1"
            );
        }
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(&head)?;
        let header = |name: &str| {
            std::str::from_utf8(
                request.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?.value,
            )
            .ok()
        };
        let body = read_body(&mut client, header("Content-Length"), header("Transfer-Encoding").is_some())?;

        let (prefix, path) = (self.base.as_str().trim_end_matches('/'), request.path.unwrap_or_default());
        let url = Url::parse(&format!("{prefix}{path}"))?;
        ensure!(
            path.starts_with('/') && url.as_str().starts_with(&format!("{prefix}/")),
            "the request leaves the declared endpoint"
        );
        let passed =
            ["Content-Type", "Accept"].into_iter().filter_map(|name| Some((name, header(name)?.to_owned())));
        let signed = passed.chain(self.key.iter().map(|key| ("Authorization", format!("Bearer {key}"))));
        let outgoing =
            ureq::http::Request::builder().method(request.method.unwrap_or_default()).uri(url.as_str());
        let outgoing = signed.fold(outgoing, |outgoing, (name, value)| outgoing.header(name, value));
        let answer = if body.is_empty() {
            self.agent.run(outgoing.body(())?)
        } else {
            self.agent.run(outgoing.body(body)?)
        };
        let mut answer = answer.map_err(|error| anyhow!("cannot reach {prefix}: {error}"))?;

        let mut body = answer.body_mut().with_config().limit(MOST_BODY_BYTES).read_to_vec()?;
        // Servers quote a key in their errors.
        if let Some(key) = &self.key {
            body = aho_corasick::AhoCorasick::new([key])?.replace_all_bytes(&body, &["[key]"]);
        }
        let line = |name| Some(format!("{name}: {}\r\n", answer.headers().get(name)?.to_str().ok()?));
        Ok((
            answer.status().as_u16(),
            ["Content-Type", "Retry-After"].into_iter().filter_map(line).collect(),
            body,
        ))
    }
}
