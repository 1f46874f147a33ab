//! A download that goes on where it stopped, after a busy server, a cut connection or a stall.

use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use ureq::http::header::{AUTHORIZATION, CONTENT_RANGE, LOCATION, RANGE};
use ureq::http::{Response, response::Parts};
use ureq::{Body, Error, Timeout};
use url::Url;

use crate::retry::{Attempt, retry_after, with_retries};

const MOST_REDIRECTS: usize = 10;
const PIECE_BYTES: usize = 1 << 16;

#[derive(Clone)]
pub struct Download {
    pub url: Url,
    /// It goes to the address's own origin, and to no other that a redirect leads to.
    pub token: Option<String>,
    /// After so long without a byte, the connection is given up and a new one is made.
    pub patience: Duration,
}

#[derive(Debug, PartialEq)]
pub enum DownloadFault {
    /// Nothing answers at that address.
    Unreachable(String),
    Status(u16),
    /// The last of several tries, none of which got any further.
    GivenUp(String),
    Disk(String),
}

pub enum BytesSoFar {
    /// A body begins. So many bytes are to come, if the server says.
    Started(Option<u64>),
    Received(usize),
    Waiting {
        cause: String,
        wait: Duration,
    },
}

/// What the thread that talks to the server hands over.
enum Message {
    Head(Box<Parts>, Option<u64>),
    Piece(Vec<u8>),
    End,
    Failed(Error),
}

/// Why one try ended early.
enum Setback {
    Final(DownloadFault),
    Passing { cause: String, retry_after: Option<Duration> },
}

impl From<std::io::Error> for Setback {
    fn from(error: std::io::Error) -> Self {
        Self::Final(DownloadFault::Disk(error.to_string()))
    }
}

fn passing(cause: impl ToString) -> Setback {
    Setback::Passing { cause: cause.to_string(), retry_after: None }
}

impl Download {
    /// Completes `file`, which may hold the start from an earlier try.
    pub fn complete(&self, file: &Path, progress: &dyn Fn(BytesSoFar)) -> Result<(), DownloadFault> {
        let length = || file.metadata().map_or(0, |metadata| metadata.len());
        let last_cause = std::cell::RefCell::new(String::new());
        let mut has_answered = false;
        // A try that got further than any before it earns a fresh set of retries.
        let mut furthest = length();
        loop {
            let attempt = || match self.try_once(file, length(), &mut has_answered, progress) {
                Ok(()) => Attempt::Settled(Some(Ok(()))),
                Err(Setback::Final(fault)) => Attempt::Settled(Some(Err(fault))),
                Err(Setback::Passing { cause, .. }) if length() > furthest => {
                    progress(BytesSoFar::Waiting { cause, wait: Duration::ZERO });
                    Attempt::Settled(None)
                }
                Err(Setback::Passing { cause, retry_after }) => {
                    last_cause.replace(cause);
                    Attempt::Failed { retry_after }
                }
            };
            let wait = |wait| {
                progress(BytesSoFar::Waiting { cause: last_cause.borrow().clone(), wait });
                std::thread::sleep(wait);
            };
            match with_retries(attempt, wait) {
                Some(Some(outcome)) => return outcome,
                Some(None) => furthest = length(),
                None => return Err(DownloadFault::GivenUp(last_cause.take())),
            }
        }
    }

    /// The client has no limit on a silence, so it runs in a thread that can be left behind.
    fn try_once(
        &self,
        path: &Path,
        from: u64,
        has_answered: &mut bool,
        progress: &dyn Fn(BytesSoFar),
    ) -> Result<(), Setback> {
        let (sender, messages) = sync_channel(16);
        let own = self.clone();
        std::thread::spawn(move || {
            let last = own.receive(from, &sender).map_or_else(Message::Failed, |()| Message::End);
            drop(sender.send(last));
        });
        let mut file: Option<File> = None;
        loop {
            let message = messages.recv_timeout(self.patience);
            match message
                .map_err(|_| passing(format_args!("nothing came for {} s", self.patience.as_secs())))?
            {
                Message::Head(head, length) => {
                    *has_answered = true;
                    file = Some(open_for(&head, path, from)?);
                    progress(BytesSoFar::Started(length));
                }
                Message::Piece(bytes) => {
                    file.as_mut().map_or(Ok(()), |file| file.write_all(&bytes))?;
                    progress(BytesSoFar::Received(bytes.len()));
                }
                Message::End => return Ok(()),
                Message::Failed(error) if !*has_answered && !is_cut(&error) => {
                    return Err(Setback::Final(DownloadFault::Unreachable(error.to_string())));
                }
                Message::Failed(_) => return Err(passing("the connection was cut")),
            }
        }
    }

    fn receive(&self, from: u64, sender: &SyncSender<Message>) -> Result<(), Error> {
        let (head, body) = self.request(from)?.into_parts();
        let mut message = Message::Head(Box::new(head), body.content_length());
        let mut reader = body.into_reader();
        while sender.send(message).is_ok() {
            let mut piece = vec![0; PIECE_BYTES];
            let length = reader.read(&mut piece)?;
            if length == 0 {
                break;
            }
            piece.truncate(length);
            message = Message::Piece(piece);
        }
        Ok(())
    }

    fn request(&self, from: u64) -> Result<Response<Body>, Error> {
        let mut url = self.url.clone();
        for _ in 0..MOST_REDIRECTS {
            let agent: ureq::Agent = crate::client::config(&url)
                .max_redirects(0)
                .timeout_connect(Some(self.patience / 2))
                .build()
                .into();
            let mut request = agent.get(url.as_str());
            if let Some(token) = self.token.as_ref().filter(|_| url.origin() == self.url.origin()) {
                request = request.header(AUTHORIZATION, format!("Bearer {token}"));
            }
            if from > 0 {
                request = request.header(RANGE, format!("bytes={from}-"));
            }
            let response = request.call()?;
            let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            match location.and_then(|location| url.join(location.to_str().ok()?).ok()) {
                Some(next) => url = next,
                None => return Ok(response),
            }
        }
        Err(Error::TooManyRedirects)
    }
}

/// Whether a connection was made and then lost.
fn is_cut(error: &Error) -> bool {
    use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    match error {
        Error::Io(error) => {
            matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
        }
        Error::Timeout(stage) => !matches!(stage, Timeout::Resolve | Timeout::Connect),
        _ => false,
    }
}

/// The file, ready for the body that this head announces.
fn open_for(head: &Parts, path: &Path, from: u64) -> Result<File, Setback> {
    let range = head.headers.get(CONTENT_RANGE).and_then(|range| range.to_str().ok());
    match head.status.as_u16() {
        200 => Ok(File::create(path)?),
        206 if range.is_some_and(|range| range.starts_with(&format!("bytes {from}-"))) => {
            Ok(OpenOptions::new().create(true).append(true).open(path)?)
        }
        206 | 416 => {
            File::create(path)?;
            Err(passing("the server cannot go on from where it stopped"))
        }
        status @ (408 | 429 | 500 | 502..=504) => Err(Setback::Passing {
            cause: format!("status {status}"),
            retry_after: retry_after(&head.headers),
        }),
        status => Err(Setback::Final(DownloadFault::Status(status))),
    }
}

#[cfg(test)]
mod tests;
