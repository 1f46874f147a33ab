//! The host's end of the contract: one loaded tool, and the batches in flight to it.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use leakmeter_proto as proto;
use leakmeter_proto::adapter_client::AdapterClient;
use leakmeter_protocol::document::Answer;
use leakmeter_protocol::failures::Failure;
use tokio::sync::mpsc;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint};

use super::process::{Process, open_log};
use super::{Ask, Enforced, Seat, Stop, Tool, wire};

/// Loading a model is no document's time, so it has a limit of its own.
const LOAD_LIMIT: Duration = Duration::from_secs(600);
const LISTEN_LIMIT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(5);
const MOST_LOGGED_ERRORS: u32 = 200;

type Reply = Result<Option<proto::Answers>, tonic::Status>;

pub struct Session {
    pub described: proto::DescribeResponse,
    pub time_limit: Duration,
    task: leakmeter_protocol::measures::Task,
    batches: mpsc::UnboundedSender<proto::Batch>,
    replies: mpsc::Receiver<Reply>,
    /// The first id and the size of each batch that has no reply yet. Ids count up from 0.
    in_flight: VecDeque<(u64, usize)>,
    next_id: u64,
    log: File,
    logged: u32,
    runtime: tokio::runtime::Runtime,
    pub process: Option<Process>,
}

async fn connect(address: String) -> Result<Channel, tonic::transport::Error> {
    let endpoint = Endpoint::from_shared(address.clone())?;
    if address.starts_with("https") {
        endpoint.tls_config(ClientTlsConfig::new().with_native_roots())?
    } else {
        endpoint
    }
    .connect()
    .await
}

/// A broken connection is explained by how the process ended, which may take a moment to show.
fn explain(process: &mut Option<Process>, otherwise: Stop) -> Stop {
    let Some(process) = process else { return otherwise };
    let ended = (0..100).find_map(|_| {
        process.ended().or_else(|| {
            std::thread::sleep(POLL);
            None
        })
    });
    ended.or_else(|| process.verdict()).unwrap_or(otherwise)
}

impl Session {
    /// Starts the tool, or connects to it, and loads it.
    pub fn start(tool: &Tool, seat: &Seat, log: &Path) -> Result<Self, Stop> {
        let fatal = |cause: String| Stop { retry: false, ..Stop::new(Failure::Aborted, cause) };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| fatal(error.to_string()))?;
        let mut process = tool
            .prepared
            .server
            .is_none()
            .then(|| Process::start(tool, seat, log))
            .transpose()
            .map_err(|error| fatal(format!("{error:#}")))?;
        let address = process
            .as_ref()
            .map(|process| format!("unix://{}", process.socket.display()))
            .or(tool.prepared.server.clone())
            .unwrap_or_default();
        let (started, patience) = (Instant::now(), tool.time_limit.clamp(LISTEN_LIMIT, LOAD_LIMIT));
        let channel = loop {
            let attempt = runtime
                .block_on(async { tokio::time::timeout(LISTEN_LIMIT, connect(address.clone())).await });
            match (attempt, process.as_mut().map(Process::ended)) {
                (Ok(Ok(channel)), _) => break channel,
                (_, None) => {
                    return Err(Stop::new(
                        Failure::Crash,
                        format!("nothing answers at {address}. Start the server first"),
                    ));
                }
                (_, Some(Some(stop))) => {
                    return Err(Stop {
                        cause: format!("{} before it served the contract", stop.cause),
                        ..stop
                    });
                }
                _ if started.elapsed() > patience => {
                    return Err(fatal(format!(
                        "it did not listen on LEAKMETER_SOCKET within {} s",
                        patience.as_secs()
                    )));
                }
                _ => std::thread::sleep(POLL),
            }
        };

        let mut client = AdapterClient::new(channel).max_decoding_message_size(proto::MAX_MESSAGE_BYTES);
        let request = proto::LoadRequest {
            config_json: serde_json::to_string(&tool.config).unwrap_or_default(),
            threads: seat.cpus.len() as u32,
            device: if tool.cuda { "cuda" } else { "cpu" }.into(),
            gpu_memory_bytes: seat.lease.as_ref().map_or(0, |lease| lease.bytes),
            task: wire::task(tool.task).into(),
        };
        let handshake = async {
            let described = client.describe(proto::DescribeRequest {}).await?.into_inner();
            if described.contract != proto::CONTRACT {
                return Ok(described);
            }
            client.load(request).await?;
            client.describe(proto::DescribeRequest {}).await.map(tonic::Response::into_inner)
        };
        let described = match runtime
            .block_on(async { tokio::time::timeout(LOAD_LIMIT.max(tool.time_limit), handshake).await })
        {
            Ok(Ok(described)) => described,
            Ok(Err(status)) => {
                return Err(explain(
                    &mut process,
                    fatal(format!("it could not load: {}", status.message().trim())),
                ));
            }
            Err(_) => return Err(fatal("it did not load within its time limit".into())),
        };
        if let Some(fault) = wire::mismatch(&described, tool) {
            return Err(Stop { refused: true, ..fatal(fault) });
        }

        let ((batches, outgoing), (incoming, replies)) = (mpsc::unbounded_channel(), mpsc::channel(4));
        // A task, because some servers open the stream only once they have the first batch.
        runtime.spawn(async move {
            match client
                .process(tokio_stream::wrappers::UnboundedReceiverStream::new(outgoing))
                .await
                .map(tonic::Response::into_inner)
            {
                Ok(mut stream) => while incoming.send(stream.message().await).await.is_ok() {},
                Err(status) => drop(incoming.send(Err(status)).await),
            }
        });
        let log = open_log(log).map_err(|error| fatal(format!("{error:#}")))?;
        let (time_limit, task) = (tool.time_limit, tool.task);
        Ok(Self {
            described,
            time_limit,
            task,
            batches,
            replies,
            in_flight: VecDeque::new(),
            next_id: 0,
            log,
            logged: 0,
            runtime,
            process,
        })
    }

    pub fn enforced(&self) -> Enforced {
        self.process.as_ref().map_or_else(Enforced::nothing, |process| process.enforced.clone())
    }

    pub fn send<'a>(&mut self, asks: impl IntoIterator<Item = &'a Ask>) {
        let documents: Vec<_> =
            asks.into_iter().zip(self.next_id..).map(|(ask, id)| wire::document(id, ask)).collect();
        self.in_flight.push_back((self.next_id, documents.len()));
        self.next_id += documents.len() as u64;
        // A stream that has closed shows when the reply is awaited.
        drop(self.batches.send(proto::Batch { documents }));
    }

    /// For each document of the oldest batch, the answers that carry its id.
    pub fn receive_raw(&mut self) -> Result<Vec<Vec<proto::Answer>>, Stop> {
        let (first, size) = self.in_flight.pop_front().unwrap_or_default();
        let deadline = tokio::time::Instant::now() + self.time_limit;
        let answers = loop {
            let broken = |cause: String| Stop::new(Failure::Crash, cause);
            match self
                .runtime
                .block_on(async { tokio::time::timeout_at(deadline, self.replies.recv()).await })
            {
                // A second reply to an earlier batch is no reply to this one.
                Ok(Some(Ok(Some(reply))))
                    if !reply.answers.is_empty()
                        && reply.answers.iter().all(|a| a.id.parse().is_ok_and(|id: u64| id < first)) => {}
                Ok(Some(Ok(Some(reply)))) => break reply.answers,
                Ok(Some(Err(status))) => {
                    self.note(status.message());
                    let kind = if status.code() == tonic::Code::OutOfRange {
                        Failure::BadSpan
                    } else {
                        Failure::Crash
                    };
                    return Err(explain(
                        &mut self.process,
                        Stop::new(kind, format!("its stream broke ({:?})", status.code())),
                    ));
                }
                Ok(_) => return Err(explain(&mut self.process, broken("it closed its stream".into()))),
                Err(_) => {
                    return Err(Stop::new(
                        Failure::Timeout,
                        format!("it gave no answer within {} s", self.time_limit.as_secs_f64()),
                    ));
                }
            }
        };
        if let Some(stop) = self.process.as_ref().and_then(Process::verdict) {
            return Err(stop);
        }
        let mut by_id: HashMap<String, Vec<proto::Answer>> = HashMap::new();
        answers.into_iter().for_each(|answer| by_id.entry(answer.id.clone()).or_default().push(answer));
        Ok((first..).take(size).map(|id| by_id.remove(&id.to_string()).unwrap_or_default()).collect())
    }

    /// The checked answers to the oldest batch, which was made of `asks`.
    pub fn receive<'a>(&mut self, asks: impl IntoIterator<Item = &'a Ask>) -> Result<Vec<Answer>, Stop> {
        let raw = self.receive_raw()?;
        let checked = |(answers, ask): (_, &Ask)| {
            wire::answer(answers, &ask.text, self.task).unwrap_or_else(|(kind, message)| {
                self.note(&format!("a document failed as {}: {message}", kind.name()));
                Answer::failed(kind)
            })
        };
        Ok(raw.into_iter().zip(asks).map(checked).collect())
    }

    pub fn ask(&mut self, asks: &[Ask]) -> Result<Vec<Answer>, Stop> {
        self.send(asks);
        self.receive(asks)
    }

    /// A tool's own words go to its log and nowhere else, since they may quote a document.
    pub fn note(&mut self, message: &str) {
        self.logged += 1;
        if self.logged <= MOST_LOGGED_ERRORS {
            drop(writeln!(self.log, "[leakmeter] {message:.4000}"));
        }
    }
}
