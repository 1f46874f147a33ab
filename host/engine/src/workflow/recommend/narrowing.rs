//! Which of a study's entries and settings the search may take, and the plan that confirms what it took.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use leakmeter_protocol::finish::Finish;
use leakmeter_protocol::json_reading::READ_JSON;
use leakmeter_protocol::tracks::{self, Config};
use leakmeter_runs::requirements::{CHOICE, WITHOUT_PATTERNS};

use crate::entry::Entry;
use crate::services::Service;
use crate::workflow::combination::Combination;
use crate::workflow::plan::{Confirmation, Plan};

/// By entry, words that follow "it".
pub type LeftOut = BTreeMap<String, String>;

pub fn is_remote(entry: &Entry) -> bool {
    let server = entry.manifest.run.server.clone().map(|url| Service { url, ..Service::default() });
    entry.manifest.service.iter().chain(&server).any(Service::is_remote)
}

impl Plan {
    /// The tools that the entry of this name consists of.
    pub(super) fn tools_of(&self, name: &str) -> Vec<&Entry> {
        match self.combinations.iter().find(|combination| combination.name == name) {
            Some(combination) => {
                combination.members.iter().flat_map(|member| self.tools_of(member)).collect()
            }
            None => self.entries.iter().filter(|entry| entry.name() == name).collect(),
        }
    }

    /// The search makes its own unions, so `A+B` stands for its members. Returns what else it takes out.
    pub(super) fn narrow_to_contenders(&mut self, local_only: bool) -> Result<LeftOut> {
        for union in self.combinations.extract_if(.., |combination| combination.reference.is_none()) {
            self.only_members.retain(|name| !union.members.contains(name));
        }
        let mut names = BTreeSet::from_iter(self.entries.iter().map(|entry| entry.name().to_owned()));
        names.extend(self.combinations.iter().map(|combination| combination.name.clone()));
        names.retain(|name| !self.only_members.contains(name));

        let is_unwanted = |name: &String| local_only && self.tools_of(name).into_iter().any(is_remote);
        let (remote, wanted): (Vec<String>, Vec<String>) = names.into_iter().partition(is_unwanted);
        ensure!(
            !wanted.is_empty(),
            "every entry sends text to another machine. Add one, or leave out --local-only"
        );
        let tools = wanted.iter().flat_map(|name| self.tools_of(name));
        let tools: BTreeSet<String> = tools.map(|entry| entry.name().to_owned()).collect();
        self.entries.retain(|entry| tools.contains(entry.name()));
        for tool in self.entries.iter().filter(|tool| self.only_members.contains(tool.name())) {
            if !tool.manifest.grid.is_empty() {
                let name = tool.name();
                self.events.warn(format_args!(
                    "the grid of {name} is not searched, since a combination is taken as it stands. To search it, \
                     give that member as an entry"
                ));
            }
        }
        Ok(remote.into_iter().map(|name| (name, "sends text to another machine".into())).collect())
    }

    /// Its own settings, then those of its grid that differ from them. What the study sets stays as it is.
    pub(in crate::workflow) fn settings_to_search(&self, entry: &Entry) -> Vec<Config> {
        let mut all = vec![Config::new()];
        if self.only_members.contains(entry.name()) {
            return all;
        }
        let fixed = self.experiment().set.get(entry.family());
        for mut settings in tracks::candidates(&entry.manifest.grid) {
            settings.retain(|key, value| {
                entry.manifest.config.get(key) != Some(value)
                    && fixed.is_none_or(|fixed| !fixed.contains_key(key))
            });
            if !all.contains(&settings) {
                all.push(settings);
            }
        }
        all
    }

    /// Whether the search is free to give it JSON decoded.
    pub(in crate::workflow) fn may_try_decoding(&self, entry: &Entry) -> bool {
        !self.only_members.contains(entry.name()) && !entry.manifest.config.contains_key(READ_JSON)
    }

    /// From here on, the plan is that of the choice and, if it has patterns, of the same without them.
    pub(super) fn keep_only(&mut self, entry: Entry, confirmation: Confirmation) -> Result<()> {
        let experiment = &mut self.study.experiment;
        experiment.entries = vec![entry.name().into()];
        experiment.set.clear();
        experiment.baseline = None;
        self.entries.clear();
        self.combinations.clear();
        self.only_members.clear();
        self.default_entries = false;
        self.confirmation = Some(confirmation);
        self.enter(entry)?;
        let with_patterns =
            self.combinations.iter().find(|own| own.name == CHOICE && !own.finish.patterns.is_empty());
        self.combinations.extend(with_patterns.cloned().map(|own| Combination {
            name: WITHOUT_PATTERNS.into(),
            finish: Finish { patterns: BTreeMap::new(), ..own.finish },
            fitted: BTreeMap::new(),
            ..own
        }));
        Ok(())
    }
}
