//! Serves a WebAssembly component as an adapter. The guest has no files, network or environment,
//! a cap on its memory and a deadline for each document. After a trap it is instantiated afresh.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use leakmeter_adapter as sdk;
use leakmeter_adapter::{Fault, FaultKind, Setup, Tool};
use wasmtime::component::{Component, Linker, ResourceTable};
use wasmtime::{Config, Engine, ResourceLimiter, Store, Trap};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

mod guest {
    wasmtime::component::bindgen!({ path: "../../../proto/leakmeter/v1/adapter.wit", world: "adapter" });
}

const TICK: Duration = Duration::from_millis(20);
const LOAD_LIMIT: Duration = Duration::from_secs(600);
const MOST_TABLE_ELEMENTS: usize = 10_000_000;

fn engine() -> Result<Engine> {
    Ok(Engine::new(Config::new().epoch_interruption(true))?)
}

/// Changes whenever a component compiled earlier could no longer be loaded here.
pub fn compatibility() -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    engine()?.precompile_compatibility_hash().hash(&mut hasher);
    Ok(hasher.finish())
}

/// Compiles a component, or a core module built with `wit-bindgen`, for [`serve`].
pub fn compile(wasm: &[u8]) -> Result<Vec<u8>> {
    const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";
    if wasm.starts_with(CORE_MODULE) {
        return compile(&wit_component::ComponentEncoder::default().module(wasm)?.validate(true).encode()?);
    }
    Ok(engine()?.precompile_component(wasm)?)
}

pub fn serve(compiled: &Path, memory_bytes: usize, deadline: Duration) -> Result<()> {
    let engine = engine()?;
    // SAFETY: the host wrote this file with `compile`, in a folder that only its owner can write.
    let component = unsafe { Component::deserialize_file(&engine, compiled) }?;
    let mut linker = Linker::new(&engine);
    wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
    let template = guest::AdapterPre::new(linker.instantiate_pre(&component)?)
        .map_err(|error| anyhow!("the component does not export the world of adapter.wit: {error:#}"))?;
    std::thread::spawn(move || {
        loop {
            std::thread::sleep(TICK);
            engine.increment_epoch();
        }
    });
    sdk::serve_tool(Runner { template, memory_bytes, deadline, setup: None, live: None })
}

struct State {
    wasi: WasiCtx,
    table: ResourceTable,
    memory_left: usize,
    refused_memory: bool,
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl ResourceLimiter for State {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        let left = self.memory_left.checked_sub(desired.saturating_sub(current));
        self.memory_left = left.unwrap_or(self.memory_left);
        self.refused_memory |= left.is_none();
        Ok(left.is_some())
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= MOST_TABLE_ELEMENTS)
    }
}

struct Runner {
    template: guest::AdapterPre<State>,
    memory_bytes: usize,
    deadline: Duration,
    setup: Option<(String, guest::Task)>,
    live: Option<(Store<State>, guest::Adapter)>,
}

fn ticks(duration: Duration) -> u64 {
    duration.div_duration_f64(TICK) as u64 + 1
}

impl Runner {
    /// Takes the live instance, or makes and loads one. The caller puts it back if it is still sound.
    fn instance(&mut self) -> Result<(Store<State>, guest::Adapter)> {
        if let Some(live) = self.live.take() {
            return Ok(live);
        }
        let wasi =
            WasiCtx::builder().inherit_stdout().inherit_stderr().allow_tcp(false).allow_udp(false).build();
        let state = State {
            wasi,
            table: ResourceTable::new(),
            memory_left: self.memory_bytes,
            refused_memory: false,
        };
        let mut store = Store::new(self.template.engine(), state);
        store.limiter(|state| state);
        store.set_epoch_deadline(ticks(LOAD_LIMIT));
        let instance = self.template.instantiate(&mut store)?;
        let described = instance.call_describe(&mut store)?;
        if described.contract != 1 {
            bail!("the component speaks contract {}, and this leakmeter speaks 1", described.contract);
        }
        if let Some((config, task)) = &self.setup {
            instance.call_load(&mut store, config, *task)?.map_err(anyhow::Error::msg)?;
        }
        Ok((store, instance))
    }

    fn answer(&mut self, document: &sdk::Document) -> Result<sdk::Output, Fault> {
        let (mut store, instance) = self.instance()?;
        let repair = document
            .repair
            .clone()
            .map(|repair| guest::Repair { previous: repair.previous, leaked: repair.leaked });
        let document = guest::Document {
            text: document.text.clone(),
            lang: document.lang.clone(),
            draw: document.draw,
            repair,
        };
        store.set_epoch_deadline(ticks(self.deadline));
        let outcome = instance.call_process(&mut store, &document);
        let refused_memory = std::mem::take(&mut store.data_mut().refused_memory);
        let (kind, message) = match outcome {
            Ok(answer) if answer.is_ok() || !refused_memory => {
                self.live = Some((store, instance));
                return answer.map(output).map_err(|message| Fault { kind: FaultKind::ToolError, message });
            }
            _ if refused_memory => (FaultKind::Memory, "the guest reached its memory cap".into()),
            Err(error) if error.downcast_ref() == Some(&Trap::Interrupt) => {
                (FaultKind::Timeout, "the guest passed its deadline".into())
            }
            trapped => (
                FaultKind::Crash,
                trapped.err().map(|error| format!("{:#}", error.root_cause())).unwrap_or_default(),
            ),
        };
        Err(Fault { kind, message })
    }
}

fn output(answer: guest::Answer) -> sdk::Output {
    let span = |s: guest::Span| sdk::Span {
        start: s.start as usize,
        end: s.end as usize,
        label: s.label,
        score: s.score,
        text: s.text,
    };
    let output = match answer.output {
        guest::Output::Detection(found) => sdk::Output::Detection {
            spans: found.spans.into_iter().map(span).collect(),
            redacted: found.redacted,
        },
        guest::Output::Text(text) => sdk::Output::Text(text),
        guest::Output::Language(code) => sdk::Output::Language(code),
    };
    output.truncated_if(answer.truncated)
}

const TASKS: [(guest::Task, sdk::Task); 4] = [
    (guest::Task::Detect, sdk::Task::Detect),
    (guest::Task::Rewrite, sdk::Task::Rewrite),
    (guest::Task::Language, sdk::Task::Language),
    (guest::Task::Clean, sdk::Task::Clean),
];

impl Tool for Runner {
    /// A guest that cannot describe itself fails in `load`, which can say why.
    fn describe(&mut self) -> sdk::Description {
        let Ok((mut store, instance)) = self.instance() else { return sdk::Description::default() };
        store.set_epoch_deadline(ticks(LOAD_LIMIT));
        let Ok(described) = instance.call_describe(&mut store) else { return sdk::Description::default() };
        self.live = Some((store, instance));
        sdk::Description {
            tasks: TASKS.iter().filter(|task| described.tasks.contains(&task.0)).map(|task| task.1).collect(),
            tool_version: described.tool_version,
            model_version: described.model_version,
            labels: described.labels,
            unit: match described.unit {
                guest::Unit::CodePoints => sdk::Unit::CodePoints,
                guest::Unit::Utf8 => sdk::Unit::Utf8,
                guest::Unit::Utf16 => sdk::Unit::Utf16,
            },
        }
    }

    fn load(&mut self, setup: &Setup) -> Result<()> {
        let task =
            TASKS.iter().find(|task| task.1 == setup.task).context("a component cannot do this task")?;
        (self.setup, self.live) = (Some((setup.config.to_string(), task.0)), None);
        self.live = Some(self.instance()?);
        Ok(())
    }

    fn process(&mut self, documents: &[sdk::Document]) -> Vec<Result<sdk::Output, Fault>> {
        documents.iter().map(|document| self.answer(document)).collect()
    }
}
