//! What the search chooses among: each entry at each setting of its grid, with its answers on dev.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use leakmeter_data::{Dataset, DatasetFacts};
use leakmeter_messages::wording;
use leakmeter_protocol::choice::{Contender, Pace, added_latencies};
use leakmeter_protocol::contamination::Contamination;
use leakmeter_protocol::json_reading::{JsonReading, READ_JSON, is_worth_decoding};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::tracks::Config;
use leakmeter_protocol::verdict;
use leakmeter_runs::StoredAnswers;
use leakmeter_runs::account::EntryFacts;
use leakmeter_runs::cost::RunningCost;

use super::latency;
use super::narrowing::{LeftOut, is_remote};
use crate::entry::Entry;
use crate::entry::label_table::IGNORE_LABELS;
use crate::schedule::Outcome;
use crate::store::Store;
use crate::workflow::consent::Passes;
use crate::workflow::installed::Readiness;
use crate::workflow::plan::Plan;
use crate::workflow::trials::{Trial, add_trials, can_be_chosen_among};
use crate::workflow::workload::Workloads;

/// One entry at one setting.
pub struct Candidate {
    pub entry: String,
    pub settings: Config,
    /// The name of the answers that serve it. Those of an entry's defaults have the entry's own.
    pub answers: String,
    pub facts: EntryFacts,
    tools: usize,
    is_undeclared: bool,
    is_priced_or_free: bool,
    /// Those that a setting can make it ignore.
    labels: LabelMap,
}

pub struct Contenders {
    pub datasets: Vec<(DatasetFacts, StoredAnswers)>,
    /// These three are by the name of a set of answers. There is a cost for each dataset.
    pub facts: BTreeMap<String, EntryFacts>,
    costs: BTreeMap<String, Vec<Option<RunningCost>>>,
    latencies: BTreeMap<String, Vec<f64>>,
    pub candidates: Vec<Candidate>,
    pub all_could_run: bool,
}

/// Why it may not be chosen on this data, in words that follow "it".
fn exclusion(facts: &EntryFacts, dev: &[Dataset]) -> Result<Option<String>> {
    for dataset in dev {
        let standing = facts.standing(&dataset.facts, &[])?;
        if standing.contamination == Contamination::Excluded {
            return Ok(standing.contamination_reason);
        }
    }
    Ok(None)
}

impl Contenders {
    /// Puts the dev documents, and no others, to every entry.
    pub fn ask(plan: &Plan, dev: Vec<Dataset>, pace: Pace, left_out: &mut LeftOut) -> Result<Self> {
        let store = Store::open(&plan.home)?;
        let tries_decoding = dev.iter().any(|dataset| is_worth_decoding(&dataset.documents));
        let passes =
            Passes::EachContender { times: 1 + usize::from(pace.max_latency.is_some()), tries_decoding };
        plan.ensure_consent(&dev, passes, Readiness::Runnable)?;
        let installed = plan.install(&dev, passes, Readiness::Runnable);
        let mut all_could_run = plan.tolerates_left_out(installed.not_run.len());
        left_out.extend(installed.not_run);
        let readings = installed.entries.iter().map(|own| own.tool.reading);
        let workloads = Workloads::new(
            plan.experiment(),
            &dev,
            readings.chain(tries_decoding.then_some(JsonReading::Decoded)),
        );
        workloads.link_to_datasets(&store, &dev, 1)?;

        let mut jobs = Vec::new();
        let mut grids = Vec::new();
        for installed in &installed.entries {
            let name = installed.entry.name();
            if let Some(why) = exclusion(&installed.configured(plan, &Config::new())?.1, &dev)? {
                left_out.insert(name.into(), why);
                continue;
            }
            let settings = plan.settings_to_search(installed.entry);
            grids.push((installed, add_trials(plan, installed, settings, &workloads, &mut jobs)?));
        }
        let first_jobs = jobs.len();
        for (installed, trials) in
            grids.iter_mut().filter(|(own, _)| tries_decoding && plan.may_try_decoding(own.entry))
        {
            let mut settings = plan.settings_to_search(installed.entry);
            settings
                .iter_mut()
                .for_each(|own| drop(own.insert(READ_JSON.into(), JsonReading::Decoded.name().into())));
            trials.extend(add_trials(plan, installed, settings, &workloads, &mut jobs)?);
        }
        let reasons = left_out.iter().map(|(name, why)| format!("{name} {why}"));
        ensure!(
            !grids.is_empty() || !all_could_run,
            "nothing is left to choose among: {}. Add entries, or use your own data",
            wording::joined(reasons, "; ")
        );
        let scheduler = plan.scheduler(&store, &leakmeter_runs::new_id(), &dev)?;
        // One after the other, so that the store answers the second for every document without JSON.
        let mut outcomes = scheduler.run(&jobs[..first_jobs])?;
        if jobs.len() > first_jobs {
            outcomes.extend(scheduler.run(&jobs[first_jobs..])?);
        }
        store.drop_temporary()?;
        for (job, outcome) in jobs.iter().zip(&outcomes) {
            outcome.report(&job.tool.name, &plan.events);
            all_could_run &= outcome.could_run();
        }

        let mut latencies = Vec::new();
        for (job, outcome) in jobs.iter().zip(&outcomes) {
            let mut timed = Some(Vec::new());
            if pace.max_latency.is_some() && outcome.could_run() {
                let documents = latency::sample(&workloads[job.tool.reading], |ask| {
                    outcome.answers[ask].failure.is_some()
                });
                timed = latency::of(&scheduler, &job.tool, &documents.concat())?;
            }
            all_could_run &= timed.is_some();
            latencies.push(timed);
        }

        let mut all = Self {
            datasets: dev.into_iter().map(|dataset| (dataset.facts.clone(), dataset.into())).collect(),
            facts: BTreeMap::new(),
            costs: BTreeMap::new(),
            latencies: BTreeMap::new(),
            candidates: Vec::new(),
            all_could_run,
        };
        for (installed, trials) in grids {
            let name = installed.entry.name();
            if !can_be_chosen_among(&Vec::from_iter(trials.iter().map(|trial| &outcomes[trial.job]))) {
                left_out.insert(name.into(), "could not run".into());
            } else if trials.iter().any(|trial| latencies[trial.job].is_none()) {
                left_out.insert(name.into(), "could not be timed".into());
            } else {
                all.add_tool(plan, name, trials, (&outcomes, &latencies), &workloads)?;
            }
        }
        all.add_combinations(plan, left_out)?;
        all.candidates.retain(|candidate| !plan.only_members.contains(&candidate.entry));
        Ok(all)
    }

    fn add_tool(
        &mut self,
        plan: &Plan,
        name: &str,
        trials: Vec<Trial>,
        (outcomes, latencies): (&[Outcome], &[Option<Vec<f64>>]),
        workloads: &Workloads,
    ) -> Result<()> {
        let first_job = trials[0].job;
        for Trial { settings, mut facts, reading, job } in trials {
            let workload = &workloads[reading];
            facts.startup = outcomes[job].startup.clone();
            // No entry's name has a line break.
            let answers = if job == first_job { name.into() } else { format!("{name}\n{job}") };
            self.add_candidate(plan, name, settings, &answers, &facts)?;
            if self.facts.contains_key(&answers) {
                continue;
            }
            for ((_, stored), own) in
                self.datasets.iter_mut().zip(workload.gather(&outcomes[job].answers, &facts)?)
            {
                stored.answers.insert(answers.clone(), own);
            }
            self.costs.insert(answers.clone(), workload.costs(&outcomes[job].spent));
            self.latencies.insert(answers.clone(), latencies[job].clone().unwrap_or_default());
            self.facts.insert(answers, facts);
        }
        Ok(())
    }

    fn add_combinations(&mut self, plan: &Plan, left_out: &mut LeftOut) -> Result<()> {
        for combination in &plan.combinations {
            let name = &combination.name;
            let combined = match combination.of(&self.facts) {
                Ok(combined) => combined,
                Err(member) => {
                    let why = left_out.get(member).map_or("did not run", String::as_str);
                    let why = format!("needs {member}, which {why}");
                    left_out.entry(name.clone()).or_insert(why);
                    continue;
                }
            };
            for (facts, stored) in &mut self.datasets {
                let answers = combined.answers(facts, stored)?;
                stored.answers.insert(name.clone(), answers);
            }
            let costs = self.costs_of(&Vec::from_iter(&combination.members));
            let facts = combined.into_facts();
            self.add_candidate(plan, name, Config::new(), name, &facts)?;
            self.costs.insert(name.clone(), costs);
            let latencies = added_latencies(combination.members.iter().map(|member| &self.latencies[member]));
            self.latencies.insert(name.clone(), latencies);
            self.facts.insert(name.clone(), facts);
        }
        left_out.retain(|name, _| !plan.only_members.contains(name));
        Ok(())
    }

    fn add_candidate(
        &mut self,
        plan: &Plan,
        entry: &str,
        settings: Config,
        answers: &str,
        facts: &EntryFacts,
    ) -> Result<()> {
        let mut is_undeclared = false;
        for (dataset, _) in &self.datasets {
            is_undeclared |= verdict::is_undeclared(&facts.standing(dataset, &[])?);
        }
        let tools = plan.tools_of(entry);
        let has_a_price =
            |tool: &Entry| tool.manifest.service.as_ref().is_some_and(|own| own.price.is_some());
        // Where the tool itself has a setting of that name, it would have to run again.
        let can_ignore =
            |tool: &&&Entry| tool.name() == entry && !tool.manifest.config.contains_key(IGNORE_LABELS);
        self.candidates.push(Candidate {
            labels: tools.iter().find(can_ignore).map(|tool| plan.own_labels(tool)).unwrap_or_default(),
            entry: entry.into(),
            settings,
            answers: answers.into(),
            facts: facts.clone(),
            tools: tools.len(),
            is_undeclared,
            is_priced_or_free: tools.into_iter().all(|tool| has_a_price(tool) || !is_remote(tool)),
        });
        Ok(())
    }

    /// For each dataset, the cost of these sets of answers together.
    fn costs_of(&self, answers: &[&String]) -> Vec<Option<RunningCost>> {
        let of_dataset =
            |at: usize| RunningCost::sum(answers.iter().map(|&name| self.costs[name][at].clone()));
        (0..self.datasets.len()).map(of_dataset).collect()
    }

    pub fn slowest(&self, answers: &[&String]) -> Option<RunningCost> {
        let known = self.costs_of(answers).into_iter().flatten();
        known.min_by(|a, b| a.documents_per_second.total_cmp(&b.documents_per_second))
    }

    pub fn documents(&self) -> usize {
        self.datasets.iter().map(|(_, stored)| stored.documents.len()).sum()
    }

    pub fn described(&self) -> Vec<Contender> {
        let describe = |candidate: &Candidate| {
            let cost = self.slowest(&[&candidate.answers]);
            let dollars = cost.as_ref().and_then(|cost| cost.dollars_a_document());
            Contender {
                entry: self.candidates.iter().take_while(|other| other.entry != candidate.entry).count(),
                tools: candidate.tools,
                has_default_settings: candidate.settings.is_empty(),
                is_undeclared: candidate.is_undeclared,
                seconds: cost.map(|cost| cost.seconds_a_document()),
                dollars: candidate.is_priced_or_free.then(|| dollars.unwrap_or(0.0)),
                latencies: self.latencies[&candidate.answers].clone(),
                labels: candidate.labels.clone(),
            }
        };
        self.candidates.iter().map(describe).collect()
    }
}
