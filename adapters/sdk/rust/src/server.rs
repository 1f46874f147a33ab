//! The gRPC side. It runs on a thread of its own, and the tool stays on the caller's.

use std::pin::Pin;
use std::time::Instant;

use anyhow::Context;
use leakmeter_proto::adapter_server::{Adapter, AdapterServer};
use leakmeter_proto::answer::Result as Wire;
use leakmeter_proto::*;
use tokio::sync::{mpsc, oneshot};
use tokio_stream::wrappers::UnixListenerStream;
use tokio_stream::{Stream, StreamExt};
use tonic::{Request, Response, Status, Streaming};

use crate::tool::{Setup, Tool};
use crate::{Output, Unit};

type Job = Box<dyn FnOnce(&mut dyn Tool, &mut Unit) + Send>;

#[derive(Clone)]
struct Service(mpsc::UnboundedSender<Job>);

/// Serves the tool on the socket that `LEAKMETER_SOCKET` names, until the process is ended.
pub fn serve_tool(mut tool: impl Tool) -> anyhow::Result<()> {
    let socket = std::env::var_os("LEAKMETER_SOCKET")
        .context("LEAKMETER_SOCKET is not set. leakmeter starts this program itself: try `leakmeter adapter check DIR`")?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (sender, mut jobs) = mpsc::unbounded_channel();
    let server = std::thread::spawn(move || {
        runtime.block_on(async {
            let listener = tokio::net::UnixListener::bind(socket)?;
            let (_reporter, health) = tonic_health::server::health_reporter();
            let adapter = AdapterServer::new(Service(sender)).max_decoding_message_size(MAX_MESSAGE_BYTES);
            let router = tonic::transport::Server::builder().add_service(health).add_service(adapter);
            anyhow::Ok(router.serve_with_incoming(UnixListenerStream::new(listener)).await?)
        })
    });
    let mut unit = Unit::default();
    while let Some(job) = jobs.blocking_recv() {
        job(&mut tool, &mut unit);
    }
    server.join().map_err(|_| anyhow::anyhow!("the gRPC server panicked"))?
}

impl Service {
    async fn ask<T: Send + 'static>(
        self,
        job: impl FnOnce(&mut dyn Tool, &mut Unit) -> T + Send + 'static,
    ) -> Result<T, Status> {
        let (reply, answer) = oneshot::channel();
        // If either end is gone, awaiting the answer reports it.
        let _ = self.0.send(Box::new(move |tool, unit| drop(reply.send(job(tool, unit)))));
        answer.await.map_err(|_| Status::internal("the tool has stopped"))
    }
}

#[tonic::async_trait]
impl Adapter for Service {
    type ProcessStream = Pin<Box<dyn Stream<Item = Result<Answers, Status>> + Send>>;

    async fn describe(&self, _: Request<DescribeRequest>) -> Result<Response<DescribeResponse>, Status> {
        let crate::Description { tool_version, model_version, labels, tasks, .. } =
            self.clone().ask(|tool, _| tool.describe()).await?;
        let tasks = tasks.into_iter().map(Into::into).collect();
        Ok(Response::new(DescribeResponse { contract: CONTRACT, tool_version, model_version, labels, tasks }))
    }

    async fn load(&self, request: Request<LoadRequest>) -> Result<Response<LoadResponse>, Status> {
        let request = request.into_inner();
        let setup = Setup {
            config: serde_json::from_str(&request.config_json)
                .map_err(|error| Status::invalid_argument(error.to_string()))?,
            task: request.task(),
            threads: request.threads.max(1) as usize,
            cuda: request.device == "cuda",
            gpu_memory_bytes: Some(request.gpu_memory_bytes).filter(|&bytes| bytes > 0),
        };
        let load = move |tool: &mut dyn Tool, unit: &mut Unit| {
            tool.load(&setup).map(|()| *unit = tool.describe().unit)
        };
        self.clone().ask(load).await?.map_err(|error| Status::failed_precondition(format!("{error:#}")))?;
        Ok(Response::new(LoadResponse {}))
    }

    async fn process(
        &self,
        request: Request<Streaming<Batch>>,
    ) -> Result<Response<Self::ProcessStream>, Status> {
        let service = self.clone();
        let answers = request.into_inner().then(move |batch| {
            let service = service.clone();
            async move {
                let documents = batch?.documents;
                service.ask(|tool, unit| answer(tool, *unit, documents)).await
            }
        });
        Ok(Response::new(Box::pin(answers)))
    }
}

fn answer(tool: &mut dyn Tool, unit: Unit, documents: Vec<Document>) -> Answers {
    let started = Instant::now();
    let outputs = tool.process(&documents);
    let seconds = started.elapsed().as_secs_f64() / documents.len() as f64;
    let answers = documents.into_iter().zip(outputs).map(|(document, output)| {
        let truncated = matches!(output, Ok(Output::Truncated(_)));
        let result = output.and_then(|output| output.into_wire(&document.text, unit));
        let result = result
            .unwrap_or_else(|fault| Wire::Error(Error { kind: fault.kind.into(), message: fault.message }));
        Answer { id: document.id, result: Some(result), seconds, truncated }
    });
    Answers { answers: answers.collect() }
}
