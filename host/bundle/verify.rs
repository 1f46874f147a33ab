//! Checks a bundle's hashes, and recomputes all that its counts allow. It needs no home and no tool.

use std::path::Path;

use anyhow::Result;
use leakmeter_protocol::scores::{Scores, Settings};
use leakmeter_protocol::summary::summarise;
use leakmeter_protocol::tally::Tally;
use leakmeter_protocol::totals::tally_of_totals;
use serde::Serialize;
use serde_json::Value;

use super::MANIFEST;
use crate::data::catalogue::Policy;
use crate::data::{self};
use crate::report::{self, model::Edition};
use crate::runs::SPEED;
use crate::study::Study;
use crate::{files, manifest};

#[derive(Default, Serialize)]
pub struct Verification {
    pub checked: Vec<String>,
    pub not_checked: Vec<String>,
    pub faults: Vec<String>,
}

/// Every file below the folder. Hidden ones, such as a repository's, only if asked for.
pub fn listing(folder: &Path, hidden: bool) -> Result<Vec<String>> {
    let wanted = |item: &walkdir::DirEntry| {
        hidden || item.depth() == 0 || !item.file_name().to_string_lossy().starts_with('.')
    };
    let items = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(wanted)
        .collect::<Result<Vec<_>, _>>()?;
    Ok(items
        .iter()
        .filter(|item| !item.file_type().is_dir())
        .filter_map(|item| Some(item.path().strip_prefix(folder).ok()?.display().to_string()))
        .collect())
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

impl Verification {
    fn compare(
        &mut self,
        what: String,
        stored: &impl Serialize,
        recomputed: &impl Serialize,
        skipped: &[&str],
    ) -> Result<()> {
        let place = difference(&serde_json::to_value(stored)?, &serde_json::to_value(recomputed)?, skipped);
        self.faults.extend(place.map(|place| format!("{what} do not follow from the counts, at {place}")));
        Ok(())
    }

    fn scores(&mut self, Edition { account, scores, .. }: &Edition, tallies: &[Tally]) -> Result<()> {
        let (track, counted) =
            (account.track.name(), |name: &String| tallies.iter().any(|tally| tally.name == *name));
        if scores.settings != account.settings || scores.settings.resamples > 1_000_000 {
            self.faults.push(format!("{track}: the scores and the account name different settings"));
            return Ok(());
        }
        let again = summarise(tallies, &scores.settings);
        for (name, data) in &again.datasets {
            self.compare(format!("{track}: the scores on {name}"), &scores.datasets[name], data, &[])?;
            self.checked.push(format!(
                "{track}, {name}: every score, interval and test, from the per-document counts"
            ));
        }
        let whole = |scores: &Scores, kind| {
            Vec::from_iter(scores.tables.iter().filter(|tables| tables.kind == kind).cloned())
        };
        for kind in std::collections::BTreeSet::from_iter(scores.datasets.values().map(|data| data.kind)) {
            if scores.datasets.iter().all(|(name, data)| data.kind != kind || counted(name)) {
                self.compare(
                    format!("{track}: the tables of {}", kind.title()),
                    &whole(scores, kind),
                    &whole(&again, kind),
                    &[],
                )?;
            }
        }

        for name in scores.datasets.keys().filter(|name| !counted(name)) {
            match account.datasets.get(name).map(|facts| facts.policy) {
                Some(Policy::ScoresOnly) => {
                    self.checked.push(format!("{track}, {name}: every value and average, from the totals"));
                    self.not_checked.push(format!("{track}, {name}: intervals, tests and the totals themselves, since it was published as scores only"));
                }
                _ => self.faults.push(format!("{track}: the counts of {name} are missing")),
            }
        }
        let totals: Option<Vec<Tally>> = scores
            .datasets
            .iter()
            .map(|(name, data)| {
                tally_of_totals(name, data).filter(|tally| tally.is_well_formed(scores.settings.task))
            })
            .collect();
        let Some(totals) = totals else {
            self.faults.push(format!("{track}: the totals in the scores do not fit together"));
            return Ok(());
        };
        self.compare(
            format!("{track}: the scores"),
            scores,
            &Scores {
                settings: scores.settings.clone(),
                ..summarise(&totals, &Settings { resamples: 0, ..scores.settings.clone() })
            },
            &NEEDS_DOCUMENTS,
        )?;
        for (name, data) in &scores.datasets {
            let sheet = leakmeter_protocol::measures::Sheet::of(scores.settings.task, &data.columns);
            for block in data.entries.values().chain(data.controls.values()).map(|row| &row.completed_only) {
                let total = Vec::from_iter(
                    data.columns.iter().map(|column| block.counts.get(column).copied().unwrap_or(0)),
                );
                self.compare(
                    format!("{track}: the completed-only scores on {name}"),
                    block,
                    &leakmeter_protocol::summary::block(&sheet, &data.columns, &total),
                    &[],
                )?;
            }
        }
        self.not_checked.extend(
            scores.unlabelled.keys().map(|name| format!("{track}, {name}: the finds, since it has no gold")),
        );
        Ok(())
    }

    fn contents(&mut self, folder: &Path, given: &[data::Spec]) -> Result<()> {
        let manifest = super::read_manifest(folder)?;
        let present = listing(folder, false)?;
        for (path, hash) in &manifest.files {
            if !present.contains(path) {
                self.faults.push(format!("{path} is missing"));
            } else if files::path_digest(&folder.join(path))? != *hash {
                let with_lf = files::read_text(&folder.join(path)).unwrap_or_default().replace("\r\n", "\n");
                let cause = match leakmeter_protocol::text::sha256_hex(with_lf) == *hash {
                    true => "its line ends became CR LF. Check it out with core.autocrlf=false".into(),
                    false => format!("its hash is not the one in {MANIFEST}"),
                };
                self.faults.push(format!("{path} has changed: {cause}"));
            }
        }
        self.faults.extend(
            present
                .iter()
                .filter(|path| *path != MANIFEST && !manifest.files.contains_key(*path))
                .map(|path| format!("{path} is not in {MANIFEST}")),
        );
        let is_as_written = files::json(&manifest)? == files::read(&folder.join(MANIFEST))?;
        let is_known = (1..=leakmeter_protocol::VERSION).contains(&manifest.protocol)
            && manifest.format > 0
            && manifest.layout > 0
            && !manifest.tracks.is_empty();
        self.faults.extend(
            (!is_known).then(|| {
                format!("{MANIFEST} names no track, or a version that this leakmeter does not know")
            }),
        );
        if !is_as_written {
            self.not_checked
                .push(format!("{MANIFEST} is not laid out as leakmeter writes it, so someone has edited it"));
        }
        if !self.faults.is_empty() {
            return Ok(());
        }
        self.checked.push(format!("the hashes of {} files", manifest.files.len()));

        let (study, mut editions) = (
            manifest::parse::<Study>("study.toml", &files::read_text(&folder.join("study.toml"))?)?,
            Vec::new(),
        );
        for &track in &manifest.tracks {
            let (edition, tallies) = super::read_track(folder, track)?;
            self.scores(&edition, &tallies)?;
            tallies.iter().try_for_each(|tally| self.predictions(folder, &edition, tally, &study, given))?;
            editions.push(edition);
        }
        let speed =
            manifest.files.contains_key(SPEED).then(|| files::read_json(&folder.join(SPEED))).transpose()?;
        if manifest.layout != report::LAYOUT {
            self.not_checked
                .push("that the pages say what the scores do, since another release laid them out".into());
        } else if self.faults.is_empty() {
            let differs = |(path, bytes): &(String, Vec<u8>)| {
                files::read(&folder.join(path)).ok().as_ref() != Some(bytes)
            };
            self.faults.extend(
                super::pages(&editions, speed.as_ref())?
                    .into_iter()
                    .filter(differs)
                    .map(|(path, _)| format!("{path} does not follow from the scores")),
            );
            self.checked
                .push("the write-up, the tables, the charts, the CSV and the report, from the scores".into());
        }
        self.not_checked.push("that the tools gave these answers, and any timing, chrF, dev score or judge's verdict. Rerun study.toml for those".into());
        Ok(())
    }
}

/// A bundle that cannot be read has failed the check. Only a folder that is none is an error.
pub fn verify(folder: &Path, data: &[data::Spec]) -> Result<Verification> {
    anyhow::ensure!(
        folder.join(MANIFEST).exists() || folder.join("COMPARISON.md").exists(),
        "{} is not a bundle: it has no {MANIFEST}. `leakmeter publish` makes one",
        folder.display()
    );
    data.iter().try_for_each(|spec| data::Source::find(spec).map(drop))?;
    let mut verification = Verification::default();
    if let Err(error) = verification.contents(folder, data) {
        verification.faults.push(format!("{error:#}"));
    }
    Ok(verification)
}
