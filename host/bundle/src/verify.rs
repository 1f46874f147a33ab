//! Checks a bundle's hashes, and recomputes all that its counts allow. It needs no home and no tool.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use leakmeter_data::catalogue::Publish;
use leakmeter_data::{DatasetSource, Spec};
use leakmeter_files::{self as files, toml_file, upgrade};
use leakmeter_messages::{Events, wording};
use leakmeter_protocol::decisions::Verdict;
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::missed::Missed;
use leakmeter_protocol::scores::{Scores, Settings, Tables};
use leakmeter_protocol::tally::{Kind, Tally};
use leakmeter_protocol::text::sha256_hex;
use leakmeter_protocol::totals::tally_of_totals;
use leakmeter_protocol::tracks::Track;
use leakmeter_protocol::{Protocol, summary};
use leakmeter_report::LAYOUT;
use leakmeter_runs::account::Account;
use leakmeter_runs::attack::Attack;
use leakmeter_runs::speed::Speed;
use leakmeter_runs::{SPEED, ScoredRun};
use leakmeter_study::{Study, StudyFile};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

use crate::folder::{self, CountedRun, HiddenFiles};
use crate::formats::{BundleManifest, PredictionsFile};
use crate::recomputed::{difference, following_from_totals};
use crate::rescore::{Rescored, Rescorer};
use crate::{MANIFEST, contents, packing};

/// No study may ask for more, and a bundle that claimed to would never finish verifying.
const MOST_RESAMPLES: usize = 1_000_000;

#[derive(Default)]
pub struct Verification {
    /// `None` for a bundle that is too damaged to say.
    pub protocol: Option<Protocol>,
    pub checked: Vec<String>,
    pub not_checked: Vec<String>,
    pub faults: Vec<String>,
    /// The pages were drawn again, and came out the same.
    pub pages_verified: bool,
    /// What the pages are drawn from. It has been checked only if there is no fault.
    pub tracks: Vec<ScoredRun>,
    /// The per-document counts of each track.
    pub(crate) tallies: Vec<Vec<Tally>>,
    pub speed: Option<Speed>,
}

/// A bundle that cannot be read has failed the check. Only a folder that is none is an error.
pub fn verify(folder: &Path, data: &[Spec], events: &Events) -> Result<Verification> {
    if !folder.join(MANIFEST).exists() && !folder.join("COMPARISON.md").exists() {
        return Err(folder::not_a_bundle(folder));
    }
    for spec in data {
        DatasetSource::find(spec)?;
    }
    let mut verification = Verification::default();
    if let Err(error) = verification.check(folder, data, events) {
        verification.faults.push(format!("{error:#}"));
    }
    Ok(verification)
}

impl Verification {
    /// The last word on the bundle in this folder.
    pub fn conclusion(&self, folder: &Path) -> String {
        let name = folder.display();
        if !self.faults.is_empty() {
            format!("{name} FAILS verification.")
        } else if self.pages_verified {
            format!("{name} verifies.")
        } else {
            format!(
                "The scores of {name} are checked, but its pages are NOT verified, since an older release laid \
                 them out. To draw them afresh from the checked scores: leakmeter report {}",
                wording::quoted(&name)
            )
        }
    }

    fn check(&mut self, folder: &Path, given: &[Spec], events: &Events) -> Result<()> {
        let manifest = folder::read_manifest(folder)?;
        self.protocol = manifest.protocol.try_into().ok();
        self.check_hashes(folder, &manifest)?;
        self.check_manifest(folder, &manifest)?;
        if !self.faults.is_empty() {
            return Ok(());
        }
        self.checked.push(format!("the hashes of {} files", manifest.files.len()));

        let study: StudyFile =
            toml_file::parse("study.toml", &files::read_text(&folder.join("study.toml"))?)?;
        let protocol = upgrade::protocol_of_study(study.protocol);
        let study = Study::from(study);
        let rescorer = Rescorer { folder, experiment: &study.experiment, given, events };
        let check_track = |&track: &Track| {
            let mut found = Self::default();
            let run = found.check_track(&rescorer, track, [manifest.protocol, protocol.into()]);
            (found, run)
        };
        let mut tracks = Vec::new();
        for (found, run) in manifest.tracks.par_iter().map(check_track).collect::<Vec<_>>() {
            self.checked.extend(found.checked);
            self.not_checked.extend(found.not_checked);
            self.faults.extend(found.faults);
            let CountedRun { scored, tallies } = run?;
            tracks.push(scored);
            self.tallies.push(tallies);
        }
        self.faults.extend(contents::track_faults(&manifest, &tracks));
        self.faults.extend(contents::file_faults(&manifest, &tracks));
        self.faults.extend(contents::study_faults(&study.experiment, &tracks[0].account));
        for name in manifest.files.keys() {
            if name.starts_with("schemas/") {
                let schema: Value =
                    serde_json::from_slice(&files::read(&folder.join(name))?).unwrap_or(Value::Null);
                ensure!(schema.get("$schema").is_some(), "{name} is not a JSON Schema");
            } else if name.split('/').nth(1) == Some("predictions") && !name.starts_with("locks/") {
                files::read_json::<PredictionsFile>(&folder.join(name))?;
            }
        }
        self.note_unused(given, &tracks);
        self.tracks = tracks;
        self.speed =
            manifest.files.contains_key(SPEED).then(|| files::read_json(&folder.join(SPEED))).transpose()?;
        if manifest.layout != LAYOUT || !protocol.is_current() {
            let pages =
                "that the pages and scores.csv say what the scores do, since an older release laid them out";
            self.not_checked.push(pages.into());
        } else if self.faults.is_empty() {
            self.check_pages(folder, &manifest)?;
        }
        self.checked.push(format!("that all of it is under protocol {protocol}"));
        if manifest.files.keys().any(|name| name.starts_with("locks/")) {
            self.not_checked.push("that the lock files are those that were installed".into());
        }
        let rest = "that the tools gave these answers, and any timing, chrF, dev score or judge's verdict. \
             Rerun study.toml for those";
        self.not_checked.push(rest.into());
        Ok(())
    }

    /// `named` holds the protocols that the manifest and the study name.
    fn check_track(&mut self, rescorer: &Rescorer, track: Track, named: [u32; 2]) -> Result<CountedRun> {
        let run = folder::read_track(rescorer.folder, track)?;
        let ScoredRun { account, scores, attacks, .. } = &run.scored;
        ensure!(
            [account.protocol, scores.protocol].iter().all(|&own| named == [u32::from(own); 2]),
            "{}: the study, the account, the scores and {MANIFEST} do not all name one protocol",
            track.name()
        );
        self.check_scores(&run)?;
        for attack in attacks {
            self.check_attack(account, attack)?;
        }
        for tally in &run.tallies {
            self.note_rescoring(account, &tally.name, rescorer.rescore(account, tally)?);
        }
        Ok(run)
    }

    fn check_hashes(&mut self, folder: &Path, manifest: &BundleManifest) -> Result<()> {
        let present = folder::listing(folder, HiddenFiles::Skipped)?;
        for (name, hash) in &manifest.files {
            let path = folder.join(name);
            if !present.contains(name) {
                self.faults.push(format!("{name} is missing"));
            } else if files::path_digest(&path)? != *hash {
                self.faults.push(format!("{name} has changed: {}", cause_of_change(&path, hash)));
            }
        }
        for name in present {
            if name != MANIFEST && !manifest.files.contains_key(&name) {
                self.faults.push(format!("{name} is not in {MANIFEST}"));
            }
        }
        Ok(())
    }

    fn check_manifest(&mut self, folder: &Path, manifest: &BundleManifest) -> Result<()> {
        let layout = manifest.layout;
        if layout > LAYOUT {
            self.faults.push(format!(
                "{MANIFEST} claims layout {layout}, and this leakmeter knows only up to {LAYOUT}. If a later \
                 release made it, upgrade leakmeter"
            ));
        }
        if self.protocol.is_some_and(|protocol| layout < protocol.scoring().first_layout) {
            self.faults.push(format!(
                "{MANIFEST} claims layout {layout}, which is older than its protocol {}",
                manifest.protocol
            ));
        }
        let has_known_versions = self.protocol.is_some() && manifest.format > 0;
        if !has_known_versions || manifest.tracks.is_empty() {
            self.faults
                .push(format!("{MANIFEST} names no track, or a version that this leakmeter does not know"));
        }
        if files::json(manifest)? != files::read(&folder.join(MANIFEST))? {
            self.not_checked
                .push(format!("{MANIFEST} is not laid out as leakmeter writes it, so someone has edited it"));
        }
        Ok(())
    }

    fn check_scores(&mut self, run: &CountedRun) -> Result<()> {
        let ScoredRun { account, scores, .. } = &run.scored;
        let track = account.track.name();
        if scores.settings != account.settings || scores.settings.resamples > MOST_RESAMPLES {
            self.faults.push(format!("{track}: the scores and the account name different settings"));
            return Ok(());
        }
        self.check_against_counts(run)?;
        for name in scores.datasets.keys().filter(|name| run.tally(name).is_none()) {
            if account.datasets.get(name).is_some_and(|facts| facts.publish == Publish::ScoresOnly) {
                self.checked.push(format!("{track}, {name}: every value and average, from the totals"));
                self.not_checked.push(format!(
                    "{track}, {name}: intervals, tests and the totals themselves, since it was \
                     published as scores only"
                ));
            } else {
                self.faults.push(format!("{track}: the counts of {name} are missing"));
            }
        }
        self.check_against_totals(&run.scored)?;
        for name in scores.unlabelled.keys() {
            self.not_checked.push(format!("{track}, {name}: the finds, since it has no gold"));
        }
        Ok(())
    }

    /// All the scores of each dataset that has per-document counts, and the tables made of such
    /// datasets alone.
    fn check_against_counts(&mut self, run: &CountedRun) -> Result<()> {
        let ScoredRun { account, scores, .. } = &run.scored;
        let track = account.track.name();
        let again = account.protocol.summarise(&run.tallies, &scores.settings);
        for (name, data) in &again.datasets {
            self.compare(format!("{track}: the scores on {name}"), &scores.datasets[name], data)?;
            let [stored, again] = [scores, &again].map(|own| {
                Vec::from_iter(own.assessments.iter().map(|own| (&own.policy, own.datasets.get(name))))
            });
            if scores.protocol.is_current() {
                self.compare(format!("{track}: the assessments on {name}"), &stored, &again)?;
            }
            self.checked.push(format!(
                "{track}, {name}: every score, interval and test, from the per-document counts"
            ));
        }
        let kinds: BTreeSet<Kind> = scores.datasets.values().map(|data| data.kind).collect();
        for kind in kinds {
            if scores.datasets.iter().all(|(name, data)| data.kind != kind || run.tally(name).is_some()) {
                let what = format!("{track}: the tables of {}", kind.title());
                self.compare(what, &tables_of(scores, kind), &tables_of(&again, kind))?;
            }
        }
        Ok(())
    }

    /// Every value and average, which follow from the totals in the scores themselves.
    fn check_against_totals(&mut self, ScoredRun { account, scores, .. }: &ScoredRun) -> Result<()> {
        let track = account.track.name();
        let protocol = account.protocol;
        let task = scores.settings.task;
        let tallies = scores.datasets.iter().map(|(name, data)| tally_of_totals(name, data));
        let tallies: Option<Vec<Tally>> = tallies.collect();
        let Some(tallies) = tallies.filter(|tallies| tallies.iter().all(|tally| tally.fits(protocol, task)))
        else {
            self.faults.push(format!("{track}: the totals in the scores do not fit together"));
            return Ok(());
        };
        let mut again = protocol.summarise(&tallies, &Settings { resamples: 0, ..scores.settings.clone() });
        again.settings = scores.settings.clone();
        let [stored, again] = [scores.clone(), again].map(following_from_totals);
        self.compare(format!("{track}: the scores"), &stored, &again)?;

        self.check_decisions(track, scores)?;
        for (name, data) in &scores.datasets {
            let sheet = scores.sheet(data);
            for row in data.entries.values().chain(data.controls.values()) {
                let stored = &row.completed_only;
                // A count that is missing shows as a difference below.
                let count = |column| stored.counts.get(column).copied().unwrap_or(0);
                let total: Vec<u64> = data.columns.iter().map(count).collect();
                let what = format!("{track}: the completed-only scores on {name}");
                self.compare(what, stored, &summary::block(&sheet, &data.columns, &total))?;
            }
        }
        Ok(())
    }

    /// Each verdict, and whether each entry meets each policy, from the scores behind them.
    fn check_decisions(&mut self, track: &str, scores: &Scores) -> Result<()> {
        let mut decided = scores.clone();
        for data in decided.datasets.values_mut() {
            data.verdict = scores.scoring().ranking.and_then(|ranking| Verdict::of(data, ranking));
        }
        decided.decide();
        for ((name, data), again) in scores.datasets.iter().zip(decided.datasets.values()) {
            if data != again {
                self.faults
                    .push(format!("{track}: the verdict on {name} does not follow from its ranks and tests"));
            }
            let assessed = decided.assessments.iter().take(1).filter_map(|own| own.datasets.get(name));
            let assessed = |entry: &String| {
                assessed
                    .clone()
                    .find_map(|own| own.entries.get(entry))
                    .map_or(Missed::default(), |own| own.counts)
            };
            let adds_up = data.entries.iter().all(|(entry, row)| {
                row.missed_by_class.len() == data.gold.len()
                    && assessed(entry) == Missed::of(MeasureId::MissRate, &row.full.counts)
            });
            if scores.protocol.is_current() && !adds_up {
                self.faults
                    .push(format!("{track}: the misses by label on {name} do not add up to its totals"));
            }
        }
        decided.datasets = scores.datasets.clone();
        self.compare(
            format!("{track}: the answers under each policy and over all datasets"),
            scores,
            &decided,
        )
    }

    /// Its rates and tests follow from its credits, where the bundle may have those.
    fn check_attack(&mut self, account: &Account, attack: &Attack) -> Result<()> {
        let what = format!("{}, the attack on {}", account.track.name(), attack.dataset);
        let facts = account.dataset(&attack.dataset)?;
        let has_its_credits = match &attack.credits {
            Some(credits) => credits.fit() && credits.versions.len() == attack.entries.len() + 1,
            None => facts.publish == Publish::ScoresOnly,
        };
        let is_of_the_run = attack.entries.keys().eq(account.entries.keys())
            && attack.records.checked_add(attack.records_without_background) == Some(facts.used);
        if !(has_its_credits && is_of_the_run && attack.resamples <= MOST_RESAMPLES) {
            self.faults.push(format!("{what} does not fit the run"));
            return Ok(());
        }
        self.compare(format!("{what}: its rates"), attack, &attack.clone().rescored())?;
        if attack.credits.is_some() {
            self.checked
                .push(format!("{what}: every linked rate, interval and test, from each record's result"));
            self.not_checked
                .push(format!("{what}: those results themselves, since the background is not published"));
        } else {
            self.not_checked.push(format!("{what}, since the dataset was published as scores only"));
        }
        Ok(())
    }

    fn note_rescoring(&mut self, account: &Account, name: &str, rescored: Rescored) {
        let track = account.track.name();
        let other_sample = format!("{track}, {name}: this data does not give the sample that was scored");
        match rescored {
            Rescored::NoPredictions => {}
            Rescored::NoData => self.not_checked.push(format!(
                "{track}, {name}: that the counts follow from the predictions. Pass --data {name}=PATH"
            )),
            Rescored::OtherData => self.faults.push(other_sample),
            Rescored::EarlierRules => self.not_checked.push(format!(
                "{track}, {name}: that the counts follow from the predictions, with or without --data. They \
                 were made under protocol {}, and this leakmeter counts only under protocol {}",
                account.protocol,
                Protocol::CURRENT
            )),
            Rescored::OtherSample => self.not_checked.push(match account.recounted_from {
                Some(earlier) => format!("{other_sample}, which protocol {earlier} drew by other rules"),
                None => other_sample,
            }),
            Rescored::SameCounts => self
                .checked
                .push(format!("{track}, {name}: the per-document counts, from the predictions and the data")),
            Rescored::OtherCounts => self.faults.push(format!(
                "{track}: the counts on {name} do not follow from the predictions and the data"
            )),
        }
    }

    /// The user should not take data that changed nothing for a check.
    fn note_unused(&mut self, given: &[Spec], tracks: &[ScoredRun]) {
        let datasets = &tracks[0].account.datasets;
        for spec in given {
            let name = DatasetSource::own(spec).name;
            let is_the_only_one = given.len() == 1 && datasets.len() == 1;
            let facts = if is_the_only_one { datasets.values().next() } else { datasets.get(&name) };
            let has_predictions = tracks[0].account.settings.task.gives_spans()
                && facts.is_some_and(|facts| facts.publish == Publish::ScoresAndIds && facts.labelled);
            if !has_predictions {
                self.not_checked.push(format!(
                    "anything against --data {name}, since the bundle has no predictions on it"
                ));
            }
        }
    }

    fn check_pages(&mut self, folder: &Path, manifest: &BundleManifest) -> Result<()> {
        let drawn = crate::pages(&self.tracks, self.speed.as_ref())?;
        let listed = manifest.files.keys().filter(|name| contents::is_page(name, &manifest.tracks));
        let wanted =
            drawn.keys().map(|name| packing::listed(name.clone(), |own| manifest.files.contains_key(own)));
        for name in BTreeSet::from_iter(listed.cloned().chain(wanted)) {
            if files::read_unpacked(&folder.join(&name)).ok().as_ref() != drawn.get(packing::plain(&name)) {
                self.faults.push(format!("{name} does not follow from the scores"));
            }
        }
        self.pages_verified = self.faults.is_empty();
        self.checked
            .push("the write-up, the tables, the charts, the CSV and the report, from the scores".into());
        Ok(())
    }

    fn compare<T: Serialize + PartialEq>(&mut self, what: String, stored: &T, recomputed: &T) -> Result<()> {
        if stored != recomputed
            && let Some(place) =
                difference(&serde_json::to_value(stored)?, &serde_json::to_value(recomputed)?)
        {
            self.faults.push(format!("{what} do not follow from the counts, at {place}"));
        }
        Ok(())
    }
}

fn tables_of(scores: &Scores, kind: Kind) -> Vec<&Tables> {
    scores.tables.iter().filter(|tables| tables.kind == kind).collect()
}

fn cause_of_change(path: &Path, hash: &str) -> String {
    if files::read_text(path).is_ok_and(|text| sha256_hex(text.replace("\r\n", "\n")) == hash) {
        "its line ends became CR LF. Check it out with core.autocrlf=false".into()
    } else {
        format!("its hash is not the one in {MANIFEST}")
    }
}
