//! The run stage: from a prepared entry and some texts to answers in the store.

pub mod cgroup;
pub mod confine;
pub mod cores;
mod feed;
pub mod gpu;
pub mod offsets;
mod process;
mod relay;
mod schedule;
mod seats;
mod session;
pub mod usage;
mod wire;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use leakmeter_protocol::document::Answer;
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::tracks::Config;
use serde::{Deserialize, Serialize};

use crate::entry::Resources;
use crate::entry::manifest::Endpoint;
use crate::entry::prepare::Prepared;
use crate::files;
pub use schedule::{Job, Outcome, Progress, Runner};
pub use seats::{Seat, Seats};
pub use session::Session;

/// The `gb` of every setting.
pub const GIGABYTE: f64 = (1u64 << 30) as f64;

/// An entry that is installed and configured: all that is needed to start it, here or on another node.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub prepared: Prepared,
    /// The hash of its code, environment and model.
    pub substance: String,
    pub config: Config,
    pub task: Task,
    pub version: Option<String>,
    pub batch: usize,
    pub resources: Resources,
    pub cuda: bool,
    pub time_limit: Duration,
    pub endpoint: Option<Endpoint>,
    /// The language hint for fixtures, which are English.
    pub hint: String,
    pub hidden: Vec<PathBuf>,
}

impl Tool {
    /// Its half of the answer key. The label map is not in it, so remapping runs no tool.
    pub fn key(&self) -> String {
        files::digest(&(
            &self.substance,
            &self.prepared.runtime,
            &self.prepared.origin,
            &self.config,
            self.task,
            self.cuda,
            &self.version,
        ))
    }

    /// The limits that cannot be enforced on it here.
    pub fn gaps(&self) -> Vec<String> {
        match self.prepared.server {
            Some(_) => Enforced::nothing().not_enforced,
            None => process::plan(self).gaps().into_iter().map(Into::into).collect(),
        }
    }
}

/// What a tool is sent of a document: never gold, a dataset's name or the part.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ask {
    pub text: Arc<str>,
    pub lang: String,
    pub draw: u32,
    /// The last rewrite, and what leaked from it.
    pub repair: Option<(String, Vec<String>)>,
}

impl Ask {
    pub fn fixture(text: &str, tool: &Tool) -> Self {
        Self { text: text.into(), lang: tool.hint.clone(), ..Self::default() }
    }

    /// Its half of the answer key.
    pub fn key(&self) -> crate::store::Key {
        crate::store::key(self)
    }
}

/// Whether two answers say the same. Scores may differ by rounding from batch to batch, and beside
/// spans, a redacted text may number its placeholders differently each time.
pub fn alike(a: &Answer, b: &Answer) -> bool {
    let spans = |answer: &Answer| {
        answer
            .spans()
            .iter()
            .map(|span| (span.start, span.end, span.label.clone()))
            .collect::<std::collections::BTreeSet<_>>()
    };
    a.failure == b.failure && spans(a) == spans(b) && (a.spans.is_some() || a.text == b.text)
}

/// Why a tool stopped, or never started. The cause holds nothing of any document.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stop {
    pub kind: Failure,
    pub cause: String,
    /// Starting it again might help.
    pub retry: bool,
    /// It broke a rule, and is not scored at all.
    pub refused: bool,
}

impl Stop {
    pub fn new(kind: Failure, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), retry: true, refused: false }
    }
}

/// The limits under which answers were really made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Enforced {
    /// `None` when it was not pinned.
    pub cores: Option<usize>,
    pub memory_gb: Option<f64>,
    pub memory_by: Option<String>,
    pub gpu_mem_gb: Option<f64>,
    pub not_enforced: Vec<String>,
}

impl Enforced {
    /// For a server that the user started.
    fn nothing() -> Self {
        Self {
            not_enforced: ["network", "files", "other processes", "cores", "memory"].map(Into::into).into(),
            ..Self::default()
        }
    }
}

/// What starting a tool showed. It is stored with the answers, so that a later run need not start it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conduct {
    pub tool_version: String,
    pub model_version: String,
    pub model_origin: Option<String>,
    /// False when it found nothing in any fixture; `None` for a task without offsets.
    pub offsets_verified: Option<bool>,
    pub enforced: Enforced,
}
