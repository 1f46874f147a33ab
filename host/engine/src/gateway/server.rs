//! Who may ask, how much, and which route answers.

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use leakmeter_messages::Events;
use leakmeter_protocol::text::sha256;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::refusal::Refusal;
use super::{analyze, anonymize, entities};
use crate::workflow::redactor::Redactor;

/// It is not a flag, which other users of the machine could read.
const TOKEN: &str = "LEAKMETER_TOKEN";
const SHORTEST_TOKEN: usize = 16;
const MOST_BODY_BYTES: usize = 4 << 20;
const MOST_WAITING: usize = 256;
/// Further ones wait in the kernel's queue.
const MOST_CONNECTIONS: usize = 768;
/// For a request's head, and again for its body.
const PATIENCE: Duration = Duration::from_secs(75);

pub struct Gateway {
    listener: TcpListener,
    /// Hashes are compared, so that the time taken says nothing of the token.
    token_hash: Option<[u8; 32]>,
}

struct Shared {
    redactor: Redactor,
    token_hash: Option<[u8; 32]>,
    waiting: Arc<Semaphore>,
    events: Events,
}

impl Gateway {
    /// Port 0 takes any that is free.
    pub fn bind(address: SocketAddr) -> Result<Self> {
        let token = std::env::var(TOKEN).ok().filter(|token| !token.is_empty());
        ensure!(
            address.ip().is_loopback() || token.as_ref().is_some_and(|token| token.len() >= SHORTEST_TOKEN),
            "other machines can reach {}, so it needs a token. Set {TOKEN} to a secret of at least {SHORTEST_TOKEN} characters",
            address.ip()
        );
        let listener = TcpListener::bind(address)
            .with_context(|| format!("cannot listen on {address}. Choose another --port"))?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener, token_hash: token.map(sha256) })
    }

    pub fn address(&self) -> Result<String> {
        Ok(format!("http://{}", self.listener.local_addr()?))
    }

    /// Until the process is ended.
    pub fn serve(self, redactor: Redactor, events: &Events) -> Result<Infallible> {
        let waiting = Arc::new(Semaphore::new(MOST_WAITING));
        let shared =
            Arc::new(Shared { redactor, token_hash: self.token_hash, waiting, events: events.clone() });
        let connections = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        let mut server = http1::Builder::new();
        server.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            loop {
                let place = connections.clone().acquire_owned().await?;
                let Ok((connection, _)) = listener.accept().await else {
                    // As when there are no more file descriptors.
                    tokio::time::sleep(Duration::from_millis(20)).await;
                    continue;
                };
                drop(connection.set_nodelay(true));
                let shared = shared.clone();
                let served = server.serve_connection(
                    TokioIo::new(connection),
                    service_fn(move |request| answer(shared.clone(), request)),
                );
                tokio::spawn(async move { drop((served.await, place)) });
            }
        })
    }
}

async fn answer(
    shared: Arc<Shared>,
    request: Request<Incoming>,
) -> Result<Response<Full<Bytes>>, Infallible> {
    let (status, body) = match route(&shared, request).await {
        Ok(body) => (StatusCode::OK, body),
        Err(Refusal(status, why)) => {
            if status == StatusCode::INTERNAL_SERVER_ERROR {
                shared.events.error(&why);
            }
            (status, json!({"error": why}))
        }
    };
    let mut response = Response::new(body.to_string().into());
    *response.status_mut() = status;
    let more = match status {
        StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
        StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
        _ => None,
    };
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")]
        .into_iter()
        .chain(more);
    response.headers_mut().extend(headers.map(|(name, value)| (name, HeaderValue::from_static(value))));
    Ok(response)
}

async fn route(shared: &Arc<Shared>, request: Request<Incoming>) -> Result<Value, Refusal> {
    let (head, body) = request.into_parts();
    let admitted = admit(shared, &head.headers);
    let respond = match (&head.method, head.uri.path().trim_matches('/')) {
        (&Method::GET | &Method::HEAD, "health") => {
            let plain = |_| Refusal(StatusCode::SERVICE_UNAVAILABLE, "a tool does not run".into());
            shared.redactor.health().map_err(|why| admitted.map_or_else(plain, |()| why.into()))?;
            return Ok(json!({"status": "up"}));
        }
        (&Method::GET, "supportedentities") => {
            admitted?;
            let types = shared.redactor.types();
            return Ok(BTreeSet::from_iter(types.iter().flat_map(|kind| entities::all_of_type(kind)))
                .into_iter()
                .collect());
        }
        (&Method::POST, "analyze") => analyze::answer,
        (&Method::POST, "anonymize") => anonymize::answer,
        (_, "analyze" | "anonymize") => {
            return Err(Refusal(StatusCode::METHOD_NOT_ALLOWED, "send a POST".into()));
        }
        _ => {
            return Err(Refusal(
                StatusCode::NOT_FOUND,
                "the routes are /analyze, /anonymize, /supportedentities and /health".into(),
            ));
        }
    };
    admitted?;
    let place = shared.waiting.clone().try_acquire_owned();
    let place = place.map_err(|_| {
        Refusal(StatusCode::SERVICE_UNAVAILABLE, format!("{MOST_WAITING} requests are waiting. Try again"))
    })?;
    let (body, shared) = (read(body).await?, shared.clone());
    let work = move || {
        let _held_even_if_the_client_goes = place;
        respond(&shared.redactor, &body)
    };
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|_| anyhow::anyhow!("the request could not be answered"))?
}

fn admit(shared: &Shared, headers: &HeaderMap) -> Result<(), Refusal> {
    match shared.token_hash {
        Some(hash) if token_in(headers).map(sha256) != Some(hash) => Err(Refusal(
            StatusCode::UNAUTHORIZED,
            "send the token as `Authorization: Bearer TOKEN`, or as the password".into(),
        )),
        // Any web page can make a browser post to loopback.
        None if headers.contains_key(header::ORIGIN) => {
            Err(Refusal(StatusCode::FORBIDDEN, format!("a web page may ask only with a token. Set {TOKEN}")))
        }
        _ => Ok(()),
    }
}

/// A gateway that can set no header can still have a password in its address.
fn token_in(headers: &HeaderMap) -> Option<String> {
    let (scheme, given) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return Some(given.trim().into());
    }
    let pair = String::from_utf8(base64::engine::general_purpose::STANDARD.decode(given).ok()?).ok()?;
    Some(pair.split_once(':')?.1.into())
}

async fn read(mut body: Incoming) -> Result<Bytes, Refusal> {
    let late = |_| Refusal(StatusCode::REQUEST_TIMEOUT, "the body did not come in time".into());
    match tokio::time::timeout(PATIENCE, Limited::new(&mut body, MOST_BODY_BYTES).collect())
        .await
        .map_err(late)?
    {
        Ok(whole) => Ok(whole.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            // A client that is still sending would see a broken connection, and not the reason.
            let rest = async { while let Some(Ok(_)) = body.frame().await {} };
            let _may_go_on_for_ever = tokio::time::timeout(Duration::from_secs(2), rest).await;
            Err(Refusal(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("the body is over the limit of {} MiB. Split the text", MOST_BODY_BYTES >> 20),
            ))
        }
        Err(_) => Err(Refusal(StatusCode::BAD_REQUEST, "the body was cut short".into())),
    }
}
