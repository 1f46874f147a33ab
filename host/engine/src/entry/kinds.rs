//! The `[run]` table, which says of what kind an entry is.

use std::collections::BTreeMap;

use leakmeter_nocode_runner::Cloud;
use leakmeter_runs::ToolKind;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Run")]
pub struct RunTable {
    /// Kind: a script that uses the Python SDK.
    pub python: Option<String>,
    /// Kind: a script that uses the Node SDK.
    pub node: Option<String>,
    /// Kind: the `Cargo.toml` of a program that uses the Rust SDK.
    pub rust: Option<String>,
    /// Kind: a program that serves the gRPC contract, with its arguments.
    pub command: Option<Words>,
    /// Kind: a component, a pure Python guest or a Rust guest's `Cargo.toml`. A Rust guest needs the target
    /// `wasm32-unknown-unknown`, or `micromamba` to fetch a toolchain.
    pub wasm: Option<String>,
    /// Kind: a token classifier, as a Hugging Face repository or `./folder`, run by ONNX Runtime.
    pub onnx: Option<String>,
    /// Kind: a token classifier, as a Hugging Face repository or `./folder`, run by its own library.
    pub transformers: Option<String>,
    /// Kind: for each label, a regular expression or a list of them.
    pub patterns: Option<BTreeMap<String, Words>>,
    /// Kind: a program that reads a text, and prints it redacted or its spans as JSON.
    pub filter: Option<Words>,
    /// Kind: the JSON to post to the endpoint, with "{text}" where the document goes.
    pub http: Option<Value>,
    /// Kind: what a chat model at the endpoint is asked to find.
    pub llm: Option<String>,
    /// Kind: a cloud's detector, for the shipped entries.
    pub cloud: Option<Cloud>,
    /// Kind: other entries, as names or folders. It masks what any of them masks.
    pub combine: Option<Vec<String>>,
    /// With `combine`: only what at least so many members mask.
    pub votes: Option<usize>,
    /// With `combine`: the one member whose spans count for each type, and under "*" for all others.
    pub types: BTreeMap<String, String>,
    /// Kind: a built-in differential privacy mechanism.
    pub noise: Option<String>,
    /// Kind: the `unix://`, `http://` or `https://` address of a server of the gRPC contract that you started. It is neither
    /// pinned nor confined.
    #[serde(rename = "endpoint")]
    pub server: Option<String>,
    /// In place of `packages`: the path of a lock file, or the name of a shipped one in `envs/` without its ending.
    pub env: Option<String>,
    /// What the lock file is made from. A path is a local wheel or source folder.
    pub packages: Vec<String>,
    /// A Python script that fetches models into `$LEAKMETER_MODELS`.
    pub prepare: Option<String>,
    /// A model for each language. `prepare` is run for each one that a study needs.
    pub models: BTreeMap<String, String>,
    /// About how many gigabytes `prepare` downloads. It is said before the download.
    pub download_gb: Option<f64>,
    /// `threshold` only filters scores. The tool then runs once, at the lowest threshold, which gives all those of its grid and
    /// a curve from 0.05 to 0.95.
    pub threshold_filters: bool,
    /// The most documents in a batch [default: 64, and 1,024 for `onnx` and `transformers`].
    pub batch: Option<usize>,
    /// Environment variables to set for the tool.
    pub environment: BTreeMap<String, String>,
    /// Further files and folders that it may read. Their contents, but for `.git` and `__pycache__`, are hashed, so the tool
    /// runs again after a change. So is the installation of a program on your `PATH`, unless it is the system's.
    pub reads: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "this must be a string or a list of strings")]
pub enum Words {
    Line(String),
    List(Vec<String>),
}

/// A kind, with the value of its key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryKind<'a> {
    Python(&'a str),
    Node(&'a str),
    Rust(&'a str),
    Command,
    Wasm(&'a str),
    Onnx(&'a str),
    Transformers(&'a str),
    Noise(&'a str),
    Server(&'a str),
    Patterns,
    Filter,
    Http(&'a Value),
    Llm(&'a str),
    Cloud(Cloud),
    Combination,
}

impl EntryKind<'_> {
    pub fn plain(self) -> ToolKind {
        match self {
            Self::Python(_) => ToolKind::Python,
            Self::Node(_) => ToolKind::Node,
            Self::Rust(_) => ToolKind::Rust,
            Self::Command => ToolKind::Command,
            Self::Wasm(_) => ToolKind::Wasm,
            Self::Onnx(_) => ToolKind::Onnx,
            Self::Noise(_) => ToolKind::Noise,
            Self::Server(_) => ToolKind::Endpoint,
            Self::Transformers(_) => ToolKind::Transformers,
            Self::Patterns => ToolKind::Patterns,
            Self::Filter => ToolKind::Filter,
            Self::Http(_) => ToolKind::Http,
            Self::Llm(_) => ToolKind::Llm,
            Self::Cloud(_) => ToolKind::Cloud,
            Self::Combination => ToolKind::Combination,
        }
    }

    pub fn can_use_a_gpu(self) -> bool {
        match self {
            Self::Wasm(_)
            | Self::Noise(_)
            | Self::Patterns
            | Self::Http(_)
            | Self::Llm(_)
            | Self::Cloud(_) => false,
            // A filter starts anew for each document, which no model on a card would bear.
            Self::Filter => false,
            Self::Combination => false,
            Self::Python(_) | Self::Node(_) | Self::Rust(_) | Self::Command | Self::Server(_) => true,
            Self::Onnx(_) | Self::Transformers(_) => true,
        }
    }

    /// The settings that its runner reads.
    pub fn settings(self) -> &'static [&'static str] {
        match self {
            Self::Onnx(_) => &["aggregation", "max_length"],
            Self::Transformers(_) => &["aggregation", "decoding", "dtype", "max_length"],
            Self::Noise(_) => &["epsilon", "lambda", "t", "seed"],
            Self::Llm(_) => &["model", "temperature", "max_tokens", "top_p", "seed", "reasoning_effort"],
            Self::Cloud(Cloud::Azure) => &["api_version", "model_version", "domain", "pii_categories"],
            Self::Cloud(Cloud::Google) => &["info_types", "min_likelihood", "location"],
            Self::Cloud(Cloud::Aws) | Self::Patterns | Self::Filter | Self::Http(_) | Self::Combination => {
                &[]
            }
            Self::Python(_)
            | Self::Node(_)
            | Self::Rust(_)
            | Self::Wasm(_)
            | Self::Command
            | Self::Server(_) => &[],
        }
    }
}

impl RunTable {
    pub(super) fn kinds(&self) -> Vec<EntryKind<'_>> {
        let kinds = [
            self.python.as_deref().map(EntryKind::Python),
            self.node.as_deref().map(EntryKind::Node),
            self.rust.as_deref().map(EntryKind::Rust),
            self.command.as_ref().map(|_| EntryKind::Command),
            self.wasm.as_deref().map(EntryKind::Wasm),
            self.onnx.as_deref().map(EntryKind::Onnx),
            self.noise.as_deref().map(EntryKind::Noise),
            self.server.as_deref().map(EntryKind::Server),
            self.transformers.as_deref().map(EntryKind::Transformers),
            self.patterns.as_ref().map(|_| EntryKind::Patterns),
            self.filter.as_ref().map(|_| EntryKind::Filter),
            self.http.as_ref().map(EntryKind::Http),
            self.llm.as_deref().map(EntryKind::Llm),
            self.cloud.map(EntryKind::Cloud),
            self.combine.as_ref().map(|_| EntryKind::Combination),
        ];
        kinds.into_iter().flatten().collect()
    }

    /// A manifest that has been read has exactly one.
    pub fn kind(&self) -> EntryKind<'_> {
        self.kinds().pop().unwrap_or(EntryKind::Command)
    }

    /// The repository or folder of a token classifier.
    pub fn classifier(&self) -> Option<&str> {
        self.onnx.as_deref().or(self.transformers.as_deref())
    }

    pub fn patterns_by_label(&self) -> BTreeMap<String, Vec<String>> {
        let listed = |(label, patterns): (&String, &Words)| match patterns.clone() {
            Words::Line(pattern) => (label.clone(), vec![pattern]),
            Words::List(patterns) => (label.clone(), patterns),
        };
        self.patterns.iter().flatten().map(listed).collect()
    }

    /// The program and the arguments of a `command` or a `filter`.
    pub fn words(&self) -> Vec<String> {
        match self.command.as_ref().or(self.filter.as_ref()) {
            Some(Words::Line(line)) => line.split_whitespace().map(Into::into).collect(),
            Some(Words::List(words)) => words.clone(),
            None => Vec::new(),
        }
    }
}
