//! From the name of an entry to its running tools.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use leakmeter_data::{DatasetFacts, language};
use leakmeter_files::Home;
use leakmeter_files::toml_file::TomlFile;
use leakmeter_messages::Events;
use leakmeter_protocol::combination::Rule;
use leakmeter_protocol::failures::TIME_LIMIT_SECONDS;
use leakmeter_protocol::json_reading::{JsonReading, READ_JSON};
use leakmeter_protocol::tracks::Config;
use leakmeter_runs::{Combined, Combiner};
use leakmeter_study::{Experiment, Study, second_name};

use super::{Member, Redactor, Unmasked};
use crate::adapter::Tool;
use crate::entry::Entry;
use crate::entry::members::Switches;
use crate::machine::ResourcePool;
use crate::schedule::{admit, crew::Crew};
use crate::workflow::consent::{Passes, Readiness};
use crate::workflow::plan::Plan;

/// Of one tool. The host's own work on the answers bounds what more would gain.
const MOST_COPIES: usize = 16;

/// An entry that has been found, with the switches under which it was measured.
pub struct Deployment {
    plan: Plan,
    languages: Vec<String>,
}

impl Deployment {
    /// The study names one entry and no data. What the user has `asked` for goes before what the entry records.
    pub fn new(mut study: Study, asked: Switches, events: &Events) -> Result<Self> {
        let experiment = &mut study.experiment;
        let found = Entry::find(second_name(&experiment.entries[0]).1, &Home::locate()?, &[]);
        // A union has no manifest. Any other fault comes up again, in its place.
        let recorded = found.map(|entry| entry.manifest.switches).unwrap_or_default();
        let usual = Experiment::default();
        experiment.language = asked.language.or(recorded.language).unwrap_or(usual.language);
        experiment.long_documents =
            asked.long_documents.or(recorded.long_documents).unwrap_or(usual.long_documents);
        let normalised =
            |lang: &String| language::normalise(lang).with_context(|| format!("`{lang}` is not a language"));
        let languages = if asked.lang.is_empty() { recorded.lang } else { asked.lang };
        Ok(Self {
            languages: languages.iter().map(normalised).collect::<Result<_>>()?,
            plan: Plan::new(study, TomlFile::none(), None, events)?,
        })
    }

    pub(super) fn events(&self) -> &Events {
        &self.plan.events
    }

    /// No tool can read these, even where they lie in its own folder.
    pub(super) fn hide(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.plan.hidden.extend(paths);
    }

    /// It does not wait for the tools to load. `named` are the languages that the texts are known to name.
    pub fn start(self, named: &BTreeSet<String>) -> Result<Redactor> {
        let Self { plan, languages } = self;
        plan.ensure_gpu()?;
        plan.ensure_consent(&[], Passes::Endless, Readiness::Runnable)?;
        let usual = languages.first().unwrap_or(&plan.experiment().lang);
        let wanted = BTreeSet::from_iter(named.iter().chain(&languages).chain([usual]).map(String::as_str));
        let installed =
            plan.install_for(wanted.clone(), TIME_LIMIT_SECONDS, &[], Passes::Endless, Readiness::Runnable);
        if let Some((name, why)) = installed.not_run.first_key_value() {
            bail!(Unmasked::Down(format!("{name} {why}")));
        }
        let configured = installed.entries.iter().map(|own| own.configured(&plan, &Config::new()));
        let (tools, facts): (Vec<Tool>, Vec<_>) = configured.collect::<Result<_>>()?;
        admit(&Vec::from_iter(&tools), &plan.events)?;
        let combiners =
            plan.combiners(tools.iter().map(|tool| tool.name.clone()).zip(facts.clone()).collect())?;

        let demands = Vec::from_iter(tools.iter().map(Tool::demand));
        let pool = ResourcePool::new(plan.study.local.cpus.as_deref(), &demands, tools.len())?;
        let allocations =
            tools.iter().enumerate().map(|(at, tool)| pool.for_good(tool.demand(), most_copies(tool), at));
        let allocations = allocations.collect::<Result<Vec<_>>>()?;
        let memory_share = pool.memory() / tools.len() as u64;
        let mut members = Vec::new();
        for (((tool, facts), allocations), entry) in
            tools.into_iter().zip(facts).zip(allocations).zip(&plan.entries)
        {
            members.push(Member {
                name: tool.name.clone(),
                // Unless the entry says otherwise, an escape must not let a value pass.
                reading: if facts.config.contains_key(READ_JSON) { tool.reading } else { JsonReading::Both },
                facts,
                fetched: entry.manifest.languages_to_fetch(&wanted).into_iter().map(Into::into).collect(),
                crew: Crew::start(tool, allocations, memory_share),
            });
        }
        Ok(Redactor { plan, languages, members, combiners, facts: DatasetFacts::default() })
    }
}

/// A large model uses all cores by itself, and a service has limits of its own.
fn most_copies(tool: &Tool) -> usize {
    let is_large = tool.cuda || tool.kind().pads_its_batches() || tool.resources.memory_gb.is_some();
    if is_large || tool.answers_from_outside() { 1 } else { MOST_COPIES }
}

impl Plan {
    /// A plain tool is taken as a union of one, which applies its threshold and its label map.
    fn combiners(
        &self,
        mut entries: BTreeMap<String, leakmeter_runs::account::EntryFacts>,
    ) -> Result<Vec<(String, Combiner)>> {
        if self.combinations.is_empty() {
            let Ok([(name, facts)]) = <[_; 1]>::try_from(Vec::from_iter(entries)) else {
                bail!("this entry has a sweep, so it is several. Give its key one value with --set");
            };
            let only = vec![leakmeter_runs::Member { name: name.clone(), facts }];
            return Ok(vec![(
                name,
                Combined::new(Rule::Union, only, Default::default(), BTreeMap::new()).combiner()?,
            )]);
        }
        let mut all = Vec::new();
        for combination in &self.combinations {
            let combined =
                combination.of(&entries).map_err(|member| anyhow::anyhow!("{member} did not start"))?;
            all.push((combination.name.clone(), combined.combiner()?));
            entries.insert(combination.name.clone(), combined.into_facts());
        }
        Ok(all)
    }
}
