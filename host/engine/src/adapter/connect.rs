//! Reaching a tool's socket, and loading the tool.

use std::time::{Duration, Instant};

use leakmeter_proto as proto;
use leakmeter_proto::adapter_client::AdapterClient;
use leakmeter_protocol::failures::Failure;
use tokio::runtime::Runtime;
use tokio::time::timeout;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint};

use super::process::Process;
use super::{Stop, Tool, wire};
use crate::machine::Allocation;

/// Loading a model is no document's time, so it has a limit of its own.
const LOAD_LIMIT: Duration = Duration::from_secs(600);
const LISTEN_LIMIT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(5);
/// How many polls it may take for a process's end to show, after its connection broke.
const POLLS_FOR_AN_END: u32 = 100;
/// A server that speaks the contract describes itself at once.
const GREETING_LIMIT: Duration = Duration::from_secs(15);
const USE_A_FILTER: &str = ". A `command` must serve leakmeter's gRPC contract. For a plain program, which reads a \
                            text and prints it redacted or its spans, write `filter` in its place";
const USE_HTTP: &str = "it does not serve leakmeter's gRPC contract, as an `endpoint` in [run] must. For a JSON \
                        service use the kind `http`, and for a chat model `llm`: see `leakmeter adapter new NAME \
                        --kind http`";

pub fn aborted(cause: impl std::fmt::Display) -> Stop {
    Stop::give_up(Failure::Aborted, format!("{cause:#}"))
}

/// A broken connection is best explained by how the process ended.
pub fn explain(process: Option<&mut Process>, otherwise: Stop) -> Stop {
    let Some(process) = process else { return otherwise };
    for _ in 0..POLLS_FOR_AN_END {
        if let Some(stop) = process.ended() {
            return stop;
        }
        std::thread::sleep(POLL);
    }
    process.passed_cap().unwrap_or(otherwise)
}

fn try_connecting(runtime: &Runtime, address: &str) -> Option<Channel> {
    let mut server = Endpoint::from_shared(address.to_owned()).ok()?;
    if address.starts_with("https") {
        server = server.tls_config(ClientTlsConfig::new().with_native_roots()).ok()?;
    }
    runtime.block_on(async { timeout(LISTEN_LIMIT, server.connect()).await }).ok()?.ok()
}

/// A server that the user started must be there already.
pub fn to_server(runtime: &Runtime, address: &str) -> Result<Channel, Stop> {
    let absent =
        || Stop::restart(Failure::Crash, format!("nothing answers at {address}. Start the server first"));
    try_connecting(runtime, address).ok_or_else(absent)
}

/// Waits until the process listens.
pub fn to_process(runtime: &Runtime, process: &mut Process, tool: &Tool) -> Result<Channel, Stop> {
    let address = format!("unix://{}", process.socket.display());
    let patience = tool.time_limit.clamp(LISTEN_LIMIT, LOAD_LIMIT);
    let advice = if tool.kind() == leakmeter_runs::ToolKind::Command { USE_A_FILTER } else { "" };
    let started = Instant::now();
    loop {
        if let Some(channel) = try_connecting(runtime, &address) {
            return Ok(channel);
        }
        if let Some(stop) = process.ended() {
            return Err(Stop {
                cause: format!("{} before it served the contract{advice}", stop.cause),
                ..stop
            });
        }
        if started.elapsed() > patience {
            return Err(aborted(format!(
                "it did not listen on LEAKMETER_SOCKET within {} s{advice}",
                patience.as_secs()
            )));
        }
        std::thread::sleep(POLL);
    }
}

/// Loads the tool, and returns what it then says of itself.
pub fn load(
    runtime: &Runtime,
    client: &mut AdapterClient<Channel>,
    tool: &Tool,
    allocation: &Allocation,
    process: Option<&mut Process>,
) -> Result<proto::DescribeResponse, Stop> {
    let request = proto::LoadRequest {
        config_json: serde_json::to_string(&tool.config).map_err(aborted)?,
        threads: allocation.cpus.len() as u32,
        device: if tool.cuda { "cuda" } else { "cpu" }.into(),
        gpu_memory_bytes: allocation.lease.as_ref().map_or(0, |lease| lease.bytes),
        task: wire::task(tool.task).into(),
    };
    if tool.is_server() {
        let greeting = runtime
            .block_on(async { timeout(GREETING_LIMIT, client.describe(proto::DescribeRequest {})).await });
        greeting.ok().and_then(Result::ok).ok_or_else(|| aborted(USE_HTTP))?;
    }
    let handshake = async {
        let described = client.describe(proto::DescribeRequest {}).await?.into_inner();
        if described.contract != proto::CONTRACT {
            return Ok(described);
        }
        client.load(request).await?;
        client.describe(proto::DescribeRequest {}).await.map(tonic::Response::into_inner)
    };
    let described = match runtime
        .block_on(async { timeout(LOAD_LIMIT.max(tool.time_limit), handshake).await })
    {
        Ok(Ok(described)) => described,
        Ok(Err(status)) => {
            return Err(explain(process, aborted(format!("it could not load: {}", status.message().trim()))));
        }
        Err(_elapsed) => return Err(aborted("it did not load within its time limit")),
    };
    match wire::mismatch(&described, tool) {
        Some(fault) => Err(Stop::refuse(Failure::Aborted, fault)),
        None => Ok(described),
    }
}
