//! What a run says of itself: the configuration that really ran, and on what.
//! It holds no text, path or key, so a bundle carries it as it is.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use leakmeter_data::{DatasetFacts, catalogue};
use leakmeter_messages::wording::{count, price};
use leakmeter_protocol::contamination::{Contamination, TrainingData};
use leakmeter_protocol::document::Document;
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::ledger::Look;
use leakmeter_protocol::policy::Policy;
use leakmeter_protocol::scores::Settings;
use leakmeter_protocol::sums::distinct;
use leakmeter_protocol::tally::{Standing, SweepPoint};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::rewrite::correlation::Correlation;
use leakmeter_protocol::tasks::rewrite::leakage::RiskTolerance;
use leakmeter_protocol::tracks::{Config, Track, Tuning};
use leakmeter_protocol::{Protocol, contamination};
use leakmeter_study::{LanguageHint, LongDocuments, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cost::Costs;
use crate::requirements::Grounds;
use crate::{Combined, ToolKind};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Account {
    pub protocol: Protocol,
    /// The earlier protocol under which its documents were drawn and its tools ran, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recounted_from: Option<Protocol>,
    pub title: String,
    pub date: String,
    pub settings: Settings,
    pub track: Track,
    pub language: LanguageHint,
    pub long_documents: LongDocuments,
    pub objective: String,
    pub baseline: Option<String>,
    /// Why it cannot be published as a comparison.
    pub exploratory: Vec<String>,
    pub datasets: BTreeMap<String, DatasetFacts>,
    pub entries: BTreeMap<String, EntryFacts>,
    /// Entries that were asked for but not scored, each with the stage that stopped it.
    pub not_run: BTreeMap<String, String>,
    pub machine: Machine,
    pub looks: Vec<Look>,
    /// All that the ledger has been made to forget.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub erasures: Vec<Erasure>,
    pub judging: Option<Judging>,
    /// An entry is lacking where none of its answers was timed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub costs: Costs,
    /// For the run that confirms a choice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recommendation: Option<Grounds>,
}

impl Account {
    pub fn dataset(&self, name: &str) -> Result<&DatasetFacts> {
        self.datasets
            .get(name)
            .with_context(|| format!("the run is damaged: its account has no dataset {name}"))
    }

    pub fn entry(&self, name: &str) -> Result<&EntryFacts> {
        self.entries.get(name).with_context(|| format!("the run is damaged: its account has no entry {name}"))
    }

    pub fn policy(&self) -> &Policy {
        self.datasets.values().next().map_or(Policy::all(), |facts| &facts.scored_under)
    }

    /// The entries, and the members of those that are combinations.
    pub fn entries_and_members(&self) -> BTreeMap<&String, &EntryFacts> {
        let mut all = BTreeMap::new();
        let mut open = Vec::from_iter(&self.entries);
        while let Some((name, facts)) = open.pop() {
            let members = facts.combined.iter().flat_map(|combined| &combined.members);
            open.extend(members.map(|member| (&member.name, &member.facts)));
            all.insert(name, facts);
        }
        all
    }

    /// A dataset of other work keeps its name to itself.
    pub fn disclose(&mut self, mut erasures: Vec<Erasure>) {
        for erasure in &mut erasures {
            erasure.dataset.take_if(|name| !self.datasets.contains_key(name));
        }
        self.erasures = erasures;
    }

    /// `why` follows the word "it".
    pub fn leave_out(&mut self, entry: &str, why: &str) {
        self.entries.remove(entry);
        self.not_run.insert(entry.into(), why.into());
    }

    /// Whether the run matches its entries' spans to this dataset's gold.
    pub fn has_gold_spans(&self, dataset: &str) -> bool {
        self.settings.task.gives_spans() && self.datasets.get(dataset).is_some_and(|facts| facts.labelled)
    }

    /// Whether any entry's answers were made without one of the limits.
    pub fn has_gaps_in_confinement(&self) -> bool {
        let mut startups = self.entries.values().filter_map(|facts| facts.startup.as_ref());
        startups.any(|startup| !startup.enforced.not_enforced.is_empty())
    }

    /// The literal judge among them, or none for a run that was not judged.
    pub fn judges(&self) -> &[JudgeFacts] {
        self.judging.as_ref().map_or(&[], |judging| &judging.judges)
    }

    /// Whether the two differ in nothing but their entries and their track.
    pub fn has_same_setting_as(&self, other: &Self) -> bool {
        let same_sample = |(own, other): (&DatasetFacts, &DatasetFacts)| {
            own.sample_hash == other.sample_hash
                && own.view == other.view
                && own.scored_under == other.scored_under
                && own.known_facts == other.known_facts
        };
        self.datasets.keys().eq(other.datasets.keys())
            && self.datasets.values().zip(other.datasets.values()).all(same_sample)
            && self.protocol == other.protocol
            && self.settings == other.settings
            && self.language == other.language
            && self.long_documents == other.long_documents
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryFacts {
    pub fingerprint: String,
    pub kind: ToolKind,
    /// Its manifest says that its answers vary.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub random: bool,
    /// Its answers may differ a little with their batch. The stored ones are the record.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rounds: bool,
    /// In a study of rewriters, a detector still detects.
    pub task: Task,
    pub licence: Option<String>,
    pub non_commercial: bool,
    pub model: Model,
    pub untested: Option<String>,
    pub languages: Vec<String>,
    #[serde(rename = "exposure")]
    pub training_data: Option<TrainingData>,
    pub config: Config,
    pub labels: LabelMap,
    /// Those of `labels` that the study added to every map, and that this entry may never give.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub added_labels: Vec<String>,
    /// Its spans under these mask nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignore_labels: Vec<String>,
    pub placeholder: Option<String>,
    pub threshold_filters: bool,
    pub sweep: Option<SweepPoint>,
    pub device: String,
    /// The address of the service that was relayed to it.
    #[serde(rename = "endpoint")]
    pub service: Option<String>,
    /// The answers from a service or a server that this run took from the store.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reused: Option<Reuse>,
    /// What this run asked of the service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traffic: Option<Traffic>,
    /// `None` if it never answered.
    #[serde(rename = "conduct")]
    pub startup: Option<Startup>,
    /// From `adapter check`.
    pub warnings: Vec<String>,
    pub tuning: Option<Tuning>,
    /// For a combination.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub combined: Option<Combined>,
}

impl EntryFacts {
    pub fn threshold(&self) -> Option<f64> {
        self.config.get(leakmeter_protocol::tracks::THRESHOLD)?.as_f64()
    }

    /// Whether the same text may get another answer on another day, as from a chat model.
    pub fn varies(&self) -> bool {
        let has_chatted = self.traffic.as_ref().is_some_and(|traffic| traffic.completion_tokens > 0);
        let mut members = self.combined.iter().flat_map(|combined| &combined.members);
        self.random
            || self.kind == ToolKind::Llm
            || has_chatted
            || members.any(|member| member.facts.varies())
    }

    /// What bears on comparing it on these documents.
    pub fn standing(&self, dataset: &DatasetFacts, documents: &[Document]) -> Result<Standing> {
        let mut families = catalogue::families()?;
        families.extend(dataset.public.clone().zip(dataset.family.clone()));
        let combined = self.combined.as_ref();
        let (contamination, contamination_reason) =
            match combined.and_then(|own| own.excluded_on.get(&dataset.sample_hash)) {
                Some(why) => (Contamination::Excluded, Some(why.clone())),
                None => {
                    // No tool can have seen a planted value, whatever text it stands in.
                    let public = dataset.public.as_deref().filter(|_| !dataset.planted);
                    contamination::assess(self.training_data.as_ref(), public, &families)
                }
            };
        let languages = distinct(documents.iter().map(|document| document.lang.as_str()));
        let unclaimed = languages.into_iter().filter(|lang| !contamination::claims(&self.languages, lang));
        Ok(Standing {
            contamination,
            contamination_reason,
            unclaimed_languages: unclaimed.map(Into::into).collect(),
            supported_types: None,
            sweep: self.sweep.clone(),
            follows_opened_misses: combined.is_some_and(|own| own.follows_opened_misses),
        })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    /// The model's name, such as its Hugging Face repository.
    pub name: Option<String>,
    /// The commit or release to fetch.
    pub revision: Option<String>,
    /// The model's licence, for reports.
    pub licence: Option<String>,
}

/// What starting a tool showed. It is stored with the answers, so that a later run need not start it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Startup {
    pub tool_version: String,
    pub model_version: String,
    pub model_origin: Option<String>,
    /// False when it found nothing in any fixture; `None` for a task without offsets.
    pub offsets_verified: Option<bool>,
    pub enforced: Enforced,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reuse {
    pub answers: usize,
    pub of: usize,
    /// The one declared for the service. Without it, the answers are those of an interrupted run.
    pub version: Option<String>,
}

impl std::fmt::Display for Reuse {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} of its {} answers, which were reused ", count(self.answers), count(self.of))?;
        match &self.version {
            Some(version) => write!(out, "under the endpoint's declared version `{version}`"),
            None => write!(out, "from an interrupted run"),
        }
    }
}

/// The calls to one outside service.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Traffic {
    /// Every request, repeated ones too.
    pub calls: u64,
    /// Those that the service put off.
    pub throttled: u64,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    /// At the declared price, if there is one.
    pub dollars: Option<f64>,
    /// The fields of a chat request that the service refused, and that were left out.
    pub left_out: BTreeSet<String>,
}

impl Traffic {
    pub fn plus(mut self, other: Self) -> Self {
        self.calls += other.calls;
        self.throttled += other.throttled;
        self.prompt_tokens += other.prompt_tokens;
        self.completion_tokens += other.completion_tokens;
        self.dollars = self.dollars.into_iter().chain(other.dollars).reduce(|a, b| a + b);
        self.left_out.extend(other.left_out);
        self
    }
}

impl std::fmt::Display for Traffic {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} calls", count(self.calls))?;
        if self.throttled > 0 {
            write!(out, " ({} throttled)", count(self.throttled))?;
        }
        if self.prompt_tokens + self.completion_tokens > 0 {
            write!(out, ", {} tokens in, {} out", count(self.prompt_tokens), count(self.completion_tokens))?;
        }
        self.dollars.map_or(Ok(()), |dollars| write!(out, ", {}", price(dollars)))
    }
}

/// Test documents that the ledger was made to forget, so that it no longer knows who saw them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Erasure {
    pub date: String,
    /// `None` for every dataset, and for one that is not the study's own.
    pub dataset: Option<String>,
    pub documents: usize,
    /// Those that had seen any of them.
    pub looks: usize,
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
    pub fn nothing() -> Self {
        let limits = ["network", "files", "other processes", "cores", "memory"];
        Self { not_enforced: limits.map(Into::into).into(), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Judging {
    pub risk_tolerance: RiskTolerance,
    /// The first gives the measures without a suffix.
    pub judges: Vec<JudgeFacts>,
    pub correlations: Vec<Correlated>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JudgeFacts {
    pub name: String,
    /// `None` for the built-in literal judge.
    pub model: Option<String>,
    /// The controls that it failed. With any, it is unfit.
    pub unfit: Vec<String>,
    pub controls: BTreeMap<String, Option<f64>>,
    /// On the built-in records.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub control_scores: Vec<ControlScore>,
    /// By dataset: the weighted share of the known facts that it finds in the unchanged text.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub known_facts_found: BTreeMap<String, f64>,
    pub cost: Cost,
    pub repair_cost: Cost,
    /// The fields of a request that the server refused, and that were left out.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub left_out: BTreeSet<String>,
}

/// A judge's mean on one kind of control, from 0 to 1, and the range in which it must lie.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ControlScore {
    pub role: Role,
    /// Such as `leakage of generalised rewrites`.
    pub control: String,
    pub score: f64,
    pub least: f64,
    pub most: f64,
    pub records: usize,
    /// Those without a valid answer. Each counts as the worst one.
    pub unanswered: usize,
}

impl ControlScore {
    pub fn is_passed(&self) -> bool {
        (self.least..=self.most).contains(&self.score)
    }
}

impl JudgeFacts {
    pub fn is_unfit(&self) -> bool {
        !self.unfit.is_empty()
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Cost {
    pub calls: u64,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    /// Questions answered from the store, at no cost.
    pub stored: u64,
    /// Questions that got no valid answer.
    pub failed: u64,
    /// At the declared price, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dollars: Option<f64>,
}

/// How two measures agree over one entry's records, or over all points of one sweep.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Correlated {
    pub entry: String,
    pub a: String,
    pub b: String,
    #[serde(flatten)]
    pub correlation: Correlation,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Machine {
    pub leakmeter: String,
    pub processor: String,
    pub cores: usize,
    pub memory_gb: u64,
    pub kernel: String,
}

/// Today, in UTC.
pub fn today() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%d").to_string()
}

/// A setting without keys and absolute paths, which no report or bundle may hold.
pub fn publishable(key: &str, value: Value) -> Value {
    let is_secret =
        ["key", "token", "secret", "password"].iter().any(|word| key.to_lowercase().ends_with(word));
    match value {
        Value::String(_) if is_secret => "(withheld)".into(),
        Value::String(text) if text.starts_with(['/', '~']) => "(a local path)".into(),
        Value::Array(items) => items.into_iter().map(|item| publishable(key, item)).collect(),
        Value::Object(table) => Value::Object(
            table.into_iter().map(|(key, value)| (key.clone(), publishable(&key, value))).collect(),
        ),
        plain => plain,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_secret_or_path_is_published_however_deep_it_lies() {
        let config = json!({"max_tokens": 5, "more": {"API_Key": ["k"], "lists": ["~/names.txt", "plain"]}});
        assert_eq!(
            publishable("", config),
            json!({"max_tokens": 5, "more": {"API_Key": ["(withheld)"], "lists": ["(a local path)", "plain"]}})
        );
    }
}
