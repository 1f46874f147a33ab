//! The judge that needs no server. A local model says whether a passage supports a statement.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result};
use leakmeter_files::{self as files, Tree, embedded};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::rewrite::leakage::Item;
use leakmeter_protocol::tasks::rewrite::places::{Bounds, Haystack};
use leakmeter_protocol::tasks::rewrite::statements::{Passages, SUPPORTS, Statement, mention, statements};
use leakmeter_runs::account::Cost;
use leakmeter_runs::outputs::Original;
use leakmeter_study::JudgeSpec;
use serde::Deserialize;
use serde_json::json;

use super::endpoint::without_path;
use super::judge::JudgeOptions;
use super::local::{LocalModel, LocalModels};
use super::questions::Reasoned;
use crate::adapter::Ask;
use crate::entry::{self, EntryManifest};
use crate::store::AskKey;

const MODEL: &str = "facebook/bart-large-mnli";
const REVISION: &str = "d7645e127eaf1aefc7862fd59a17a5aa8558b8ce";
const PAIRS_AT_ONCE: usize = 32;
/// For the estimate of a dry run.
const CHARACTERS_A_TOKEN: usize = 4;

#[derive(Deserialize)]
struct Entailed {
    support: f64,
    tokens: u64,
}

/// A passage and a statement as the model's adapter takes them, with the dataset that they are from.
struct Question {
    dataset: String,
    pair: String,
}

pub struct EntailmentJudge<'a> {
    pub name: String,
    pub spec: JudgeSpec,
    pub options: JudgeOptions<'a>,
    model_name: String,
    /// The hash of the model and its adapter, under which answers are stored.
    fingerprint: String,
    models: &'a LocalModels<'a>,
    /// It is loaded when the store first lacks an answer.
    model: Mutex<Option<LocalModel>>,
    /// Whichever thread gets the model next asks all of these, so that batches are full.
    waiting: Mutex<BTreeMap<AskKey, Question>>,
    cost: Mutex<Cost>,
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Its own, and those with which the runners fetch a model.
fn adapter_files() -> Result<Tree> {
    let mut own = embedded::tree("adapters/runners/entailment");
    for (folder, name) in
        [("onnx/prepare", "script.py"), ("onnx/prepare", "source.py"), ("transformers", "weights.py")]
    {
        own.insert(name.into(), embedded::text(&format!("adapters/runners/{folder}/{name}"))?.into());
    }
    Ok(own)
}

impl<'a> EntailmentJudge<'a> {
    pub fn new(spec: &JudgeSpec, options: JudgeOptions<'a>, models: &'a LocalModels<'a>) -> Result<Self> {
        let model_name = spec.model.clone().unwrap_or(MODEL.into());
        let weights = match model_name.as_str() {
            MODEL => REVISION.into(),
            folder if entry::is_path(folder) => files::path_digest(folder.as_ref())?,
            repository => repository.into(),
        };
        let script = embedded::text("adapters/runners/entailment/adapter.py")?;
        let short_name = model_name.trim_end_matches('/').rsplit('/').next().unwrap_or(MODEL);
        Ok(Self {
            name: spec.name.clone().unwrap_or(short_name.into()),
            spec: spec.clone(),
            options,
            fingerprint: files::digest(&(weights, script))
                + &crate::install::revisions::key(&["entailment"])?,
            model_name,
            models,
            model: Mutex::default(),
            waiting: Mutex::default(),
            cost: Mutex::default(),
        })
    }

    pub fn public_model(&self) -> &str {
        without_path(&self.model_name)
    }

    /// The cost since this was last called. Each pair is a call.
    pub fn take_cost(&self) -> Cost {
        std::mem::take(&mut locked(&self.cost))
    }

    /// The original's statements apart from these values. One that the model does not find even in the
    /// original, such as a heading, would test nothing.
    pub fn statements(&self, dataset: &str, original: &str, values: &[&str]) -> Result<Vec<Statement>> {
        let all = statements(original, values);
        let support = self.support(dataset, &all, original)?;
        Ok(all
            .into_iter()
            .zip(support)
            .filter(|&(_, support)| support >= SUPPORTS)
            .map(|(own, _)| own)
            .collect())
    }

    /// Those that the rewrite no longer supports.
    pub fn lost<'s>(
        &self,
        dataset: &str,
        statements: &'s [Statement],
        rewritten: &str,
    ) -> Result<Vec<&'s Statement>> {
        let support = self.support(dataset, statements, rewritten)?;
        Ok(statements
            .iter()
            .zip(support)
            .filter(|&(_, support)| support < SUPPORTS)
            .map(|(own, _)| own)
            .collect())
    }

    /// For each item, the confidence that it leaked, and why. A value that can still be read needs no model.
    pub fn leaks(
        &self,
        dataset: &str,
        original: &Original,
        items: &[Item],
        rewritten: &str,
    ) -> Result<Vec<Option<Reasoned>>> {
        let text = Haystack::new(rewritten);
        let to_ask = |Item { value, .. }: &Item| {
            if original.facts.iter().flatten().any(|fact| fact.statement() == *value) {
                return Some(Statement { sentence: value.clone(), claim: value.clone(), position: 0.0 });
            }
            text.traces(value, Bounds::WholeWords).is_empty().then(|| mention(&original.text, value))
        };
        let asked: Vec<Option<Statement>> = items.iter().map(to_ask).collect();
        let statements = Vec::from_iter(asked.iter().flatten().cloned());
        let mut support = self.support(dataset, &statements, rewritten)?.into_iter();
        let leak = |asked: Option<Statement>| {
            let Some(Statement { claim, .. }) = asked else {
                return Some((1.0, "It, or a word of it, can be read.".into()));
            };
            let support = support.next().filter(|&support| support >= SUPPORTS)?;
            Some((support, format!("The rewrite supports “{claim}”")))
        };
        Ok(asked.into_iter().map(leak).collect())
    }

    /// For each statement, the probability that the text supports it. A text without words supports none.
    fn support(&self, dataset: &str, statements: &[Statement], text: &str) -> Result<Vec<f64>> {
        let passages = Passages::of(text);
        let mut keys = Vec::new();
        let mut must_ask = false;
        for statement in statements {
            let pair =
                passages.nearest(statement).map(|passage| json!([passage, statement.claim]).to_string());
            let key = pair.as_ref().map(|pair| AskKey::of(&(&self.fingerprint, pair)));
            keys.push(key);
            let Some((key, pair)) = key.zip(pair) else { continue };
            if self.stored(key)?.is_some() {
                locked(&self.cost).stored += 1;
            } else {
                locked(&self.waiting).insert(key, Question { dataset: dataset.into(), pair });
                must_ask = true;
            }
        }
        if must_ask {
            self.ask_all_that_wait()?;
        }
        let support = |key: Option<AskKey>| match key {
            None => Ok(0.0),
            // So that the estimate leaves no later question out.
            Some(key) if self.options.dry_run => Ok(self.stored(key)?.unwrap_or(1.0)),
            Some(key) => self.stored(key)?.with_context(|| {
                format!(
                    "the judge {} failed. Its log is {}",
                    self.name,
                    self.models.logs.join("judge.log").display()
                )
            }),
        };
        keys.into_iter().map(support).collect()
    }

    fn stored(&self, key: AskKey) -> Result<Option<f64>> {
        Ok(self.options.store.judge_reply(key, self.options.since)?.and_then(|support| support.as_f64()))
    }

    fn ask_all_that_wait(&self) -> Result<()> {
        let mut loaded = locked(&self.model);
        let mut open = Vec::new();
        let waiting = std::mem::take(&mut *locked(&self.waiting));
        for (key, question) in waiting {
            // Another thread may have asked it meanwhile.
            if self.stored(key)?.is_none() {
                open.push((key, question));
            }
        }
        open.sort_by_key(|(_, question)| question.pair.len());
        for some in open.chunks(PAIRS_AT_ONCE) {
            let tokens = if self.options.dry_run {
                some.iter().map(|(_, question)| (question.pair.len() / CHARACTERS_A_TOKEN) as u64).sum()
            } else {
                let model = match &mut *loaded {
                    Some(model) => model,
                    None => loaded.insert(self.start()?),
                };
                self.ask(model, some)?
            };
            let mut cost = locked(&self.cost);
            cost.calls += some.len() as u64;
            cost.prompt_tokens += tokens;
        }
        Ok(())
    }

    /// Stores the answers, and returns the tokens that they took.
    fn ask(&self, model: &mut LocalModel, questions: &[(AskKey, Question)]) -> Result<u64> {
        let asks =
            Vec::from_iter(questions.iter().map(|(_, question)| Ask::fixture(&question.pair, &model.tool)));
        let answers = model.session.ask(&asks).map_err(|stop| model.failed(&stop.cause))?;
        let mut tokens = 0;
        for ((key, question), answer) in questions.iter().zip(answers) {
            let verdict: Option<Entailed> = answer.text.and_then(|text| serde_json::from_str(&text).ok());
            let verdict = verdict.ok_or_else(|| model.failed("it gave no probability"))?;
            self.options.store.save_judge_reply(&question.dataset, *key, &verdict.support.into())?;
            tokens += verdict.tokens;
        }
        Ok(tokens)
    }

    fn start(&self) -> Result<LocalModel> {
        let mut manifest = EntryManifest { name: self.model_name.clone(), ..EntryManifest::default() };
        manifest.run.python = Some("adapter.py".into());
        manifest.run.prepare = Some("prepare.py".into());
        manifest.run.env = Some("transformers".into());
        manifest.model.name = Some(self.model_name.clone());
        manifest.model.revision = (self.model_name == MODEL).then(|| REVISION.into());
        self.models.start("judge", manifest, adapter_files()?, Task::Rewrite, self.models.cuda)
    }
}
