//! Holds a run against the ledger before it starts, and enters it there when it ends.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use leakmeter_data::Dataset;
use leakmeter_files::{self as files, Home};
use leakmeter_messages::wording;
use leakmeter_protocol::Protocol;
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::ledger::{Look, Sight};
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::tasks::Counted;
use leakmeter_runs::account::{Account, today};
use leakmeter_runs::requirements::CHOICE;
use leakmeter_runs::{Combined, Run, RunContents};

use super::fitted::hashes;
use super::frozen::chosen_settings;
use super::installed::InstalledEntry;
use super::plan::Plan;
use crate::store::ledger::{Ledger, Setting, TextHash};

pub(super) struct Looks {
    ledger: Ledger,
    texts: Vec<TextHash>,
    /// The same texts, by dataset.
    sources: BTreeMap<String, Vec<TextHash>>,
    looks: Vec<Look>,
    setting: Setting,
    /// The fingerprints of those that were chosen after the misses on these texts had been opened.
    after_opening: Vec<String>,
    /// Where a choice is confirmed: how many these texts will then have judged.
    choices: usize,
}

impl Looks {
    /// `None` for a run that looks at no test part.
    pub fn admit(
        plan: &Plan,
        datasets: &[Dataset],
        entries: &[InstalledEntry],
        run: &Run,
    ) -> Result<Option<Self>> {
        let experiment = plan.experiment();
        let reason = &plan.study.local.reason;
        let needs_gold = experiment.rules().counted == Counted::Spans;
        // Nothing is advised on planted values, and a probe is there to try changes out.
        let scored = datasets.iter().filter(|own| (own.facts.labelled || !needs_gold) && !own.facts.planted);
        let sources: BTreeMap<_, Vec<TextHash>> =
            scored.map(|dataset| (dataset.name.clone(), hashes(&dataset.documents))).collect();
        let mut texts: Vec<TextHash> = sources.values().flatten().copied().collect();
        if plan.demonstration || experiment.part == Part::Dev || texts.is_empty() {
            return Ok(None);
        }
        texts.sort_unstable();
        texts.dedup();
        let ledger = Ledger::open(&plan.home)?;
        let mut looks = Vec::new();
        let mut changed = Vec::new();
        let setting = setting(plan);
        let past = (!plan.combinations.is_empty()).then(|| ledger.past(&texts)).transpose()?;
        let mut after_opening = Vec::new();
        let mut choices = 0;
        for (entry, fingerprint) in fingerprints(plan, run) {
            let former = || former_fingerprints(&entry, plan, entries, run);
            let mut look = Look {
                date: today(),
                entry: entry.clone(),
                task: experiment.task,
                track: experiment.track,
                fingerprint,
                documents: texts.len(),
                changed: false,
                reason: reason.clone(),
            };
            let has_a_manifest =
                plan.combinations.iter().any(|own| own.name == entry && own.reference.is_some());
            let is_own = has_a_manifest && plan.confirmation.is_none();
            if is_own && past.as_ref().is_some_and(|past| past.is_new_since_opening(&look.fingerprint)) {
                ledger.note_choice_after_opening(&look.fingerprint, &texts)?;
                after_opening.push(look.fingerprint.clone());
            } else if past.as_ref().is_some_and(|past| past.has_followed_opening(&look.fingerprint)) {
                after_opening.push(look.fingerprint.clone());
            }
            // A choice needs no reason. Its sentence says how many there have been.
            if let Some((confirmation, past)) = plan.confirmation.as_ref().zip(past.as_ref()) {
                if entry != CHOICE {
                    continue;
                }
                choices = past.choices_with(&look);
                if past.may_have_shaped(&look, &confirmation.own_members) {
                    ledger.note_choice_after_opening(&look.fingerprint, &texts)?;
                    after_opening.push(look.fingerprint.clone());
                }
            } else if let Sight::Changed(documents) = ledger.sight(&look, &setting, former, &texts)? {
                look.changed = true;
                changed.push(format!("{} ({})", look.entry, wording::number_of(documents, "document")));
            }
            looks.push(look);
        }
        if !changed.is_empty() && reason.is_none() {
            let fault = format!(
                "these entries, or the study's label maps, have changed since they saw these test documents on the {} track: {}",
                experiment.track.name(),
                changed.join(", ")
            );
            ensure!(
                plan.file.is_none(),
                "{fault}. Say why with --reason \"...\", which the bundle will print, or try changes \
                 with --part dev (rule: Ledger)"
            );
            plan.events.warn(format_args!(
                "{fault}. `publish` will ask for a reason. Use --part dev to try changes out"
            ));
        }
        Ok(Some(Self { ledger, texts, sources, looks, setting, after_opening, choices }))
    }

    /// Gives the account what the ledger knows of its choices, before it is scored.
    pub fn mark(&self, account: &mut Account) {
        for facts in
            account.entries.values_mut().filter(|facts| self.after_opening.contains(&facts.fingerprint))
        {
            facts.combined.iter_mut().for_each(|combined| combined.follows_opened_misses = true);
        }
        account.recommendation.iter_mut().for_each(|grounds| grounds.choices_judged = self.choices);
    }

    /// Enters the looks of the entries that were scored, and gives the account all of this study's.
    pub fn record(self, run: &mut Run) -> Result<()> {
        let was_scored =
            |look: &Look| run.account.entries.get(&look.entry).is_some_and(|facts| facts.startup.is_some());
        let looks = Vec::from_iter(self.looks.iter().filter(|look| was_scored(look)));
        for (dataset, texts) in self.sources.iter().filter(|_| !looks.is_empty()) {
            self.ledger.link_to_dataset(dataset, texts)?;
        }
        for look in looks {
            self.ledger.record(&run.study_key, look, &self.setting, &self.texts)?;
        }
        run.account.looks = self.ledger.looks(&run.study_key)?;
        run.account.disclose(self.ledger.erasures()?);
        Ok(())
    }
}

/// Notes that the user is shown what was missed in this run. Returns whether it has any test document with gold.
pub fn note_opened_misses(home: &Home, account: &Account, contents: &RunContents) -> Result<bool> {
    let mut has_any = false;
    for stored in contents
        .datasets
        .iter()
        .filter(|own| account.has_gold_spans(&own.dataset) && !account.datasets[&own.dataset].planted)
    {
        let (ledger, texts) = (Ledger::open(home)?, hashes(&stored.documents));
        ledger.link_to_dataset(&stored.dataset, &texts)?;
        ledger.note_opening(&texts)?;
        has_any |= account.datasets[&stored.dataset].part != Part::Dev;
    }
    Ok(has_any)
}

/// Of each entry that will get a score. A combination looks as a whole, and its members do not.
fn fingerprints(plan: &Plan, run: &Run) -> BTreeMap<String, String> {
    let tools = run.account.entries.iter().map(|(name, facts)| (name.clone(), facts.fingerprint.clone()));
    let mut all = BTreeMap::from_iter(tools);
    for combination in &plan.combinations {
        let members: Option<Vec<&String>> = combination.members.iter().map(|name| all.get(name)).collect();
        if let Some(members) = members {
            all.insert(
                combination.name.clone(),
                Combined::fingerprint(&combination.rule, &combination.finish, members),
            );
        }
    }
    all.retain(|name, _| !plan.only_members.contains(name));
    all
}

/// A combination has one for each choice among those of its members.
fn former_fingerprints(name: &str, plan: &Plan, entries: &[InstalledEntry], run: &Run) -> Vec<String> {
    let Some(combination) = plan.combinations.iter().find(|own| own.name == name) else {
        let tuning = run.account.entries.get(name).and_then(|facts| facts.tuning.as_ref());
        let installed = entries.iter().find(|installed| installed.tool.name == name);
        return installed
            .map_or(Vec::new(), |installed| installed.former_fingerprints(&chosen_settings(tuning)));
    };
    let mut choices = vec![Vec::new()];
    for member in &combination.members {
        let own = former_fingerprints(member, plan, entries, run);
        let with = |chosen: &Vec<String>, one: &String| [&chosen[..], std::slice::from_ref(one)].concat();
        choices = choices.iter().flat_map(|chosen| own.iter().map(|one| with(chosen, one))).collect();
    }
    choices
        .iter()
        .map(|members| Combined::fingerprint(&combination.rule, &combination.finish, members))
        .collect()
}

fn setting(plan: &Plan) -> Setting {
    let experiment = plan.experiment();
    let data = plan.sources.iter().zip(&experiment.data);
    let digest = |map: &BTreeMap<String, String>| files::digest(&LabelMap::from(map.clone()).to_types());
    Setting {
        protocol: Protocol::CURRENT,
        map: digest(&experiment.map),
        data_maps: data.map(|(source, spec)| (source.name.clone(), digest(&spec.map))).collect(),
    }
}
