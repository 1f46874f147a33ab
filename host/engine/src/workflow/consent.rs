//! Before any text leaves this machine: how much, to where and at what price, and whether the user agrees.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use leakmeter_data::Dataset;
use leakmeter_files as files;
use leakmeter_messages::wording::{self, count};
use leakmeter_protocol::{offset_check, tracks};

use super::plan::Plan;
use super::workload::Workloads;
use crate::adapter::Ask;
use crate::entry::{Entry, json_reading};
use crate::services::{Budget, Credentials, Service, TextSize};

/// For the price of a chat model: a rough size of a token, of a prompt, and of an answer beside its text.
const BYTES_A_TOKEN: u64 = 4;
const PROMPT_TOKENS: u64 = 200;
const ANSWER_TOKENS: u64 = 20;
const ANSWER_SHARE: u64 = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Readiness {
    /// Install each entry, so that it can be started.
    Runnable,
    /// Only describe each, as when merging shards.
    Described,
}

/// How often a command puts each text to an entry.
#[derive(Clone, Copy)]
pub enum Passes {
    /// Once, or once for each draw of a random rewriter.
    Drawn,
    EachCandidate,
    /// So many times for each of those that `recommend` tries.
    EachContender {
        times: usize,
        tries_decoding: bool,
    },
    Many(usize),
    /// The texts are not known beforehand.
    Endless,
}

impl Plan {
    /// Says what each entry is about to send, and refuses unless it may and can.
    pub(super) fn ensure_consent(
        &self,
        datasets: &[Dataset],
        passes: Passes,
        readiness: Readiness,
    ) -> Result<()> {
        if readiness == Readiness::Described {
            return Ok(());
        }
        let mut unagreed = Vec::new();
        for entry in &self.entries {
            let server = entry.manifest.run.server.clone().map(|url| Service { url, ..Service::default() });
            for service in entry.manifest.service.iter().chain(&server) {
                if !service.is_remote() && service.price.is_none() {
                    continue;
                }
                let load = self.load_of(entry, service, datasets, passes);
                if service.is_remote() && !self.experiment().allow_remote {
                    unagreed.push(format!("{} would send {load}", entry.name()));
                } else {
                    self.events.note(format_args!("{} will send {load}.", entry.name()));
                }
            }
        }
        ensure!(
            unagreed.is_empty(),
            "{}. That is not on this machine, and nothing has been sent. Pass --allow-remote to agree",
            unagreed.join(".\n")
        );
        for entry in &self.entries {
            let found = entry.manifest.service.as_ref().map(Credentials::of).transpose();
            found.with_context(|| entry.name().to_owned())?;
        }
        Ok(())
    }

    fn passes_of(&self, entry: &Entry, passes: Passes) -> usize {
        let experiment = self.experiment();
        let given = |settings| {
            let mut config = entry.manifest.config.clone();
            config.extend(settings);
            files::digest(&entry.tool_config(&config, experiment.task))
        };
        let configurations = |all: Vec<tracks::Config>| BTreeSet::from_iter(all.into_iter().map(given)).len();
        match passes {
            Passes::Drawn if entry.manifest.random && experiment.rules().has_draws => {
                experiment.draws as usize
            }
            Passes::Drawn | Passes::Endless => 1,
            Passes::EachCandidate => configurations(tracks::candidates(&entry.manifest.grid)),
            Passes::EachContender { times, tries_decoding } => {
                let readings = 1 + usize::from(tries_decoding && self.may_try_decoding(entry));
                times * readings * configurations(self.settings_to_search(entry))
            }
            Passes::Many(passes) => passes,
        }
    }

    /// What the entry's service may cost. Stored answers can only make it less than the estimate.
    pub(super) fn budget_of(&self, entry: &Entry, datasets: &[Dataset], passes: Passes) -> Option<Budget> {
        if matches!(passes, Passes::Endless) {
            return self.study.local.max_dollars.map(Budget::Agreed);
        }
        let service = entry.manifest.service.as_ref().filter(|_| !datasets.is_empty())?;
        let experiment = self.experiment();
        let is_repaired = entry.manifest.repairs && !experiment.judge.is_empty();
        let rounds = 1 + if is_repaired { experiment.max_repair_iterations } else { 0 };
        let estimate = || self.estimate(entry, service, &self.asks_of(entry, datasets), passes);
        let estimated = service
            .price
            .and_then(|_| estimate())
            .map(|dollars| Budget::Estimated(dollars * f64::from(rounds)));
        self.study.local.max_dollars.map(Budget::Agreed).or(estimated)
    }

    fn asks_of(&self, entry: &Entry, datasets: &[Dataset]) -> Vec<Ask> {
        let reading = json_reading(&entry.manifest.config).unwrap_or_default();
        Workloads::new(self.experiment(), datasets, [reading])[reading].asks.clone()
    }

    /// In dollars, if the service declares a price.
    fn estimate(&self, entry: &Entry, service: &Service, asks: &[Ask], passes: Passes) -> Option<f64> {
        let price = service.price?;
        let limit = service.size_limit();
        let fixtures = offset_check::fixtures();
        let test_sentences = fixtures.iter().map(String::as_str).filter(|_| entry.manifest.run.llm.is_none());
        let texts = asks.iter().map(|ask| &*ask.text).chain(test_sentences);
        let pieces = texts.flat_map(|text| limit.overlapping(text).into_iter().map(|piece| &text[piece]));
        let prompt =
            PROMPT_TOKENS + entry.manifest.run.llm.as_ref().map_or(0, String::len) as u64 / BYTES_A_TOKEN;
        let lists_values =
            entry.manifest.task_in(self.experiment().task).is_some_and(|task| task.gives_spans());
        let of_piece = |piece: &str| {
            let tokens = piece.len() as u64 / BYTES_A_TOKEN;
            let answer = ANSWER_TOKENS + if lists_values { tokens / ANSWER_SHARE } else { tokens };
            price.of_call(TextSize::of(piece), prompt + tokens, answer)
        };
        Some(pieces.map(of_piece).sum::<f64>() * self.passes_of(entry, passes) as f64)
    }

    fn load_of(&self, entry: &Entry, service: &Service, datasets: &[Dataset], passes: Passes) -> String {
        if matches!(passes, Passes::Endless) {
            let is_uncapped = service.price.is_some() && self.study.local.max_dollars.is_none();
            let money = if is_uncapped { ", at a cost that only --max-dollars would cap" } else { "" };
            return format!("every text to {}{money}", service.url);
        }
        if datasets.is_empty() {
            return format!("leakmeter's own test sentences to {}", service.url);
        }
        let asks = self.asks_of(entry, datasets);
        let money = match self.estimate(entry, service, &asks, passes) {
            Some(dollars) => format!("for {}", wording::price(dollars)),
            None => "at a price that it does not declare".into(),
        };
        let passes = self.passes_of(entry, passes);
        let characters: usize = asks.iter().map(|ask| ask.text.chars().count()).sum();
        let times = if passes > 1 { format!(", up to {passes} times each,") } else { String::new() };
        format!(
            "{} ({} characters){times} to {}, {money}",
            wording::number_of(asks.len(), "text"),
            count(characters),
            service.url
        )
    }
}
