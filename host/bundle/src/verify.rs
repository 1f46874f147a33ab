//! Checks a bundle's hashes, and recomputes all that its counts allow. It needs no home and no tool.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use leakmeter_data::catalogue::Policy;
use leakmeter_data::{DatasetSource, Spec};
use leakmeter_files::{self as files, toml_file};
use leakmeter_messages::Events;
use leakmeter_protocol::measures::Sheet;
use leakmeter_protocol::scores::{Scores, Settings, Tables};
use leakmeter_protocol::tally::{Kind, Tally};
use leakmeter_protocol::text::sha256_hex;
use leakmeter_protocol::totals::tally_of_totals;
use leakmeter_protocol::verdict::Verdict;
use leakmeter_protocol::{Protocol, summary};
use leakmeter_runs::account::Account;
use leakmeter_runs::{SPEED, ScoredRun};
use leakmeter_study::Study;
use serde::Serialize;
use serde_json::Value;

use crate::MANIFEST;
use crate::folder::{self, CountedRun, HiddenFiles};
use crate::formats::BundleManifest;
use crate::rescore::{Rescored, Rescorer};

/// No study may ask for more, and a bundle that claimed to would never finish verifying.
const MOST_RESAMPLES: usize = 1_000_000;

#[derive(Default)]
pub struct Verification {
    /// `None` for a bundle that is too damaged to say.
    pub protocol: Option<Protocol>,
    pub checked: Vec<String>,
    pub not_checked: Vec<String>,
    pub faults: Vec<String>,
}

/// A bundle that cannot be read has failed the check. Only a folder that is none is an error.
pub fn verify(folder: &Path, data: &[Spec], events: &Events) -> Result<Verification> {
    if !folder.join(MANIFEST).exists() && !folder.join("COMPARISON.md").exists() {
        return Err(folder::not_a_bundle(folder));
    }
    for spec in data {
        DatasetSource::find(spec, Protocol::V1)?;
    }
    let mut verification = Verification::default();
    if let Err(error) = verification.check(folder, data, events) {
        verification.faults.push(format!("{error:#}"));
    }
    Ok(verification)
}

impl Verification {
    fn check(&mut self, folder: &Path, given: &[Spec], events: &Events) -> Result<()> {
        let manifest = folder::read_manifest(folder)?;
        self.protocol = manifest.protocol.try_into().ok();
        self.check_hashes(folder, &manifest)?;
        self.check_manifest(folder, &manifest)?;
        if !self.faults.is_empty() {
            return Ok(());
        }
        self.checked.push(format!("the hashes of {} files", manifest.files.len()));

        let study: Study = toml_file::parse("study.toml", &files::read_text(&folder.join("study.toml"))?)?;
        let rescorer = Rescorer { folder, experiment: &study.experiment, given, events };
        let mut tracks = Vec::new();
        for &track in &manifest.tracks {
            let run = folder::read_track(folder, track)?;
            let named = [
                study.experiment.protocol.number(),
                run.scored.account.protocol.number(),
                run.scored.scores.protocol,
            ];
            ensure!(
                named == [manifest.protocol; 3],
                "{}: the study, the account, the scores and {MANIFEST} do not all name one protocol",
                track.name()
            );
            self.check_scores(&run)?;
            for tally in &run.tallies {
                let account = &run.scored.account;
                self.note_rescoring(account, &tally.name, rescorer.rescore(account, tally)?);
            }
            tracks.push(run.scored);
        }
        self.check_pages(folder, &manifest, &tracks)?;
        if study.experiment.protocol != Protocol::V1 {
            self.checked.push(format!("that all of it is under protocol {}", manifest.protocol));
        }
        let rest = "that the tools gave these answers, and any timing, chrF, dev score or judge's verdict. \
             Rerun study.toml for those";
        self.not_checked.push(rest.into());
        Ok(())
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
        let has_known_versions =
            Protocol::try_from(manifest.protocol).is_ok() && manifest.format > 0 && manifest.layout > 0;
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
            if account.datasets.get(name).is_some_and(|facts| facts.policy == Policy::ScoresOnly) {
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
            self.compare(format!("{track}: the scores on {name}"), &scores.datasets[name], data, &[])?;
            self.checked.push(format!(
                "{track}, {name}: every score, interval and test, from the per-document counts"
            ));
        }
        let kinds: BTreeSet<Kind> = scores.datasets.values().map(|data| data.kind).collect();
        for kind in kinds {
            if scores.datasets.iter().all(|(name, data)| data.kind != kind || run.tally(name).is_some()) {
                let what = format!("{track}: the tables of {}", kind.title());
                self.compare(what, &tables_of(scores, kind), &tables_of(&again, kind), &[])?;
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
        let skipped = match protocol {
            Protocol::V1 => NEEDS_DOCUMENTS.to_vec(),
            Protocol::V2 => [&NEEDS_DOCUMENTS[..], &ALSO_NEEDS_DOCUMENTS].concat(),
        };
        self.compare(format!("{track}: the scores"), scores, &again, &skipped)?;

        for (name, data) in &scores.datasets {
            let verdict = task.rules(protocol).ranking.and_then(|ranking| Verdict::of(data, ranking));
            if data.verdict != verdict {
                self.faults
                    .push(format!("{track}: the verdict on {name} does not follow from its ranks and tests"));
            }
            let sheet = Sheet::new(protocol, task, &data.columns);
            for row in data.entries.values().chain(data.controls.values()) {
                let stored = &row.completed_only;
                // A count that is missing shows as a difference below.
                let count = |column| stored.counts.get(column).copied().unwrap_or(0);
                let total: Vec<u64> = data.columns.iter().map(count).collect();
                let what = format!("{track}: the completed-only scores on {name}");
                self.compare(what, stored, &summary::block(&sheet, &data.columns, &total), &[])?;
            }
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
            Rescored::OtherGeneratedText => self.not_checked.push(other_sample),
            Rescored::SameCounts => self
                .checked
                .push(format!("{track}, {name}: the per-document counts, from the predictions and the data")),
            Rescored::OtherCounts => self.faults.push(format!(
                "{track}: the counts on {name} do not follow from the predictions and the data"
            )),
        }
    }

    fn check_pages(&mut self, folder: &Path, manifest: &BundleManifest, tracks: &[ScoredRun]) -> Result<()> {
        let has_speed = manifest.files.contains_key(SPEED);
        let speed = if has_speed { Some(files::read_json(&folder.join(SPEED))?) } else { None };
        if manifest.layout != leakmeter_report::LAYOUT {
            self.not_checked
                .push("that the pages say what the scores do, since another release laid them out".into());
        } else if self.faults.is_empty() {
            for (name, bytes) in crate::pages(tracks, speed.as_ref())? {
                if files::read(&folder.join(&name)).ok() != Some(bytes) {
                    self.faults.push(format!("{name} does not follow from the scores"));
                }
            }
            self.checked
                .push("the write-up, the tables, the charts, the CSV and the report, from the scores".into());
        }
        Ok(())
    }

    fn compare<T: Serialize>(
        &mut self,
        what: String,
        stored: &T,
        recomputed: &T,
        skipped: &[&str],
    ) -> Result<()> {
        if let Some(place) =
            difference(&serde_json::to_value(stored)?, &serde_json::to_value(recomputed)?, skipped)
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

/// The first place at which the stored value is not the recomputed one. Keys in `skipped` are passed over.
fn difference(stored: &Value, recomputed: &Value, skipped: &[&str]) -> Option<String> {
    let below = |step: &dyn std::fmt::Display, place: String| format!("/{step}{place}");
    match (stored, recomputed) {
        (Value::Object(a), Value::Object(b)) => {
            a.keys().chain(b.keys()).filter(|key| !skipped.contains(&key.as_str())).find_map(|key| {
                difference(a.get(key).unwrap_or(&Value::Null), b.get(key).unwrap_or(&Value::Null), skipped)
                    .map(|place| below(key, place))
            })
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            (0..a.len()).find_map(|at| difference(&a[at], &b[at], skipped).map(|place| below(&at, place)))
        }
        // Powers and quantiles may differ in the last bit from one system's library to another's.
        (Value::Number(a), Value::Number(b)) => {
            a.as_f64().zip(b.as_f64()).is_none_or(|(a, b)| (a - b).abs() > 1e-12).then(String::new)
        }
        _ => (stored != recomputed).then(String::new),
    }
}

/// What only the documents' own counts can give.
const NEEDS_DOCUMENTS: [&str; 13] = [
    "low",
    "high",
    "narrow",
    "p",
    "p_holm",
    "winner",
    "more_groups",
    "mcnemar",
    "documents",
    "groups",
    "completed_only",
    "distributions",
    "unlabelled",
];

/// Likewise, from protocol 2 on, whose guards rest on the tests.
const ALSO_NEEDS_DOCUMENTS: [&str; 3] = ["withheld", "verdict", "records_behind"];
