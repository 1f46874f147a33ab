//! A tool that is ready to start, and what it is asked.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use leakmeter_files as files;
use leakmeter_protocol::json_reading::JsonReading;
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tracks::Config;
use leakmeter_runs::ToolKind;
use leakmeter_runs::account::Enforced;
use leakmeter_study::Resources;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::install::Installation;
use crate::machine::Demand;
use crate::sandbox::{Confinement, Means, library_paths};
use crate::services::{Service, Usage};
use crate::store::AskKey;

/// An entry that is installed and configured: all that is needed to start it, here or on another node.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    #[serde(rename = "prepared")]
    pub installation: Installation,
    /// The hash of its code, environment and model.
    #[serde(rename = "substance")]
    pub code_fingerprint: String,
    pub config: Config,
    pub reading: JsonReading,
    pub task: Task,
    pub version: Option<String>,
    pub batch: usize,
    /// As its manifest says. See [`Self::may_round`].
    #[serde(default)]
    pub rounds: bool,
    pub resources: Resources,
    pub cuda: bool,
    pub time_limit: Duration,
    #[serde(rename = "endpoint")]
    pub service: Option<Service>,
    /// The language hint for fixtures, which are English.
    pub hint: String,
    /// What it must not read.
    pub hidden: Vec<PathBuf>,
    /// It may run only where it is wholly confined.
    #[serde(default)]
    pub strict: bool,
    /// The user has agreed that its text may leave this machine.
    #[serde(default)]
    pub allow_remote: bool,
    /// The pattern of its placeholders, if it has its own.
    #[serde(default)]
    pub placeholder: Option<String>,
    /// What its service may cost.
    #[serde(default)]
    pub budget: Option<crate::services::Budget>,
    /// It runs only for a combination, so another entry's answers may serve where it is the same tool.
    #[serde(skip)]
    pub is_only_a_member: bool,
    /// Its clones add to the same.
    #[serde(skip)]
    pub usage: Arc<Usage>,
}

impl Tool {
    /// The hash of all on its side that decides an answer. The label map is not in it, so remapping
    /// runs no tool.
    pub fn key(&self) -> String {
        self.key_under(&self.installation.runtime)
    }

    /// The one under which an earlier release may have stored its answers.
    pub fn former_key(&self) -> Option<String> {
        self.installation.former_runtime.as_ref().map(|runtime| self.key_under(runtime))
    }

    fn key_under(&self, runtime: &str) -> String {
        let Installation { origin, outside, .. } = &self.installation;
        let key = files::digest(&(
            &self.code_fingerprint,
            runtime,
            origin,
            &self.config,
            self.task,
            self.cuda,
            &self.version,
        ));
        // What a function calls may have changed since a run was interrupted. Its address is new for each run.
        let address = self.service.as_ref().filter(|service| service.function).map(|service| &service.url);
        match address.or(outside.as_ref()) {
            Some(outside) => files::digest(&(key, outside)),
            None => key,
        }
    }

    /// The hash of its code, as fingerprints and shards know it.
    pub fn code(&self) -> String {
        match &self.installation.outside {
            Some(outside) => files::digest(&(&self.code_fingerprint, outside)),
            None => self.code_fingerprint.clone(),
        }
    }

    /// Whether its answers come from a server or a service, which may change unseen.
    pub fn answers_from_outside(&self) -> bool {
        self.is_server() || self.service.is_some()
    }

    /// Whether a later run may take its answers from the store.
    pub fn has_lasting_answers(&self) -> bool {
        !self.is_server() && self.service.as_ref().is_none_or(|service| service.version.is_some())
    }

    /// Whether it is a server that the user started, and so beyond the host's control.
    pub fn is_server(&self) -> bool {
        self.installation.server.is_some()
    }

    /// Whether it runs in the user's own Python process. Only its caller is confined then.
    pub fn is_a_function(&self) -> bool {
        self.service.as_ref().is_some_and(|service| service.function)
    }

    /// The documents that it works on at once, and so the smallest batch that keeps it busy.
    pub fn at_once(&self) -> usize {
        self.service.as_ref().and_then(|service| service.concurrency).unwrap_or(1)
    }

    pub fn kind(&self) -> ToolKind {
        self.installation.kind
    }

    /// Whether its answers may differ a little with their batch, which decides the order of its sums.
    pub fn may_round(&self) -> bool {
        self.rounds || self.cuda || (self.kind() == ToolKind::Transformers && self.is_in_half_precision())
    }

    fn is_in_half_precision(&self) -> bool {
        let model = self.installation.models.as_ref().map(|folder| folder.join("config.json"));
        let saved = model.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
        let saved: Value = serde_json::from_slice(&saved).unwrap_or_default();
        let asked = self.config.get("dtype").filter(|&dtype| dtype != "auto");
        let dtype = asked.or(saved.get("dtype")).or(saved.get("torch_dtype"));
        dtype.is_some_and(|dtype| dtype == "bfloat16" || dtype == "float16")
    }

    pub fn demand(&self) -> Demand<'_> {
        Demand { entry: &self.name, resources: self.resources, cuda: self.cuda }
    }

    /// What the warden would be told, apart from the cores and the scratch folder.
    pub fn confinement(&self) -> Confinement {
        let Installation { command, folder, reads, installed, models, .. } = &self.installation;
        let own = reads.iter().chain(installed).chain(models).chain([folder]);
        Confinement {
            means: Means::here(),
            command: command.clone(),
            folder: folder.clone(),
            reads: own.cloned().chain(library_paths(&self.hidden)).collect(),
            strict: self.strict,
            hidden: self.hidden.clone(),
            gpu: self.cuda,
            relayed: self.service.is_some(),
            ..Confinement::default()
        }
    }

    /// The limits that cannot be enforced on it here.
    pub fn gaps(&self) -> Vec<String> {
        if self.is_server() || self.is_a_function() {
            return Enforced::nothing().not_enforced;
        }
        self.confinement().gaps().into_iter().map(Into::into).collect()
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

    pub fn key(&self) -> AskKey {
        AskKey::of(self)
    }
}
