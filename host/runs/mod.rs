//! A run's folder. It holds scores and settings; texts stay in the store, under the home.

pub mod account;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use leakmeter_protocol::document::{Answer, Document};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::files;
use crate::home::Home;
use crate::store::{Parcel, Store};
use crate::study::Study;
use account::Account;

pub const RUN: &str = "run.json";
pub const SCORES: &str = "scores.json";
pub const SPEED: &str = "speed.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub format: u32,
    /// Names its logs and its page of errors, under the home.
    pub id: String,
    pub study: Study,
    /// Which study the ledger files its looks under.
    pub study_key: String,
    pub account: Account,
    /// The hashes under which the store keeps each dataset's documents and answers.
    pub shelved: BTreeMap<String, Shelved>,
    /// The name and the text of each entry's lock file.
    pub locks: BTreeMap<String, (String, String)>,
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Shelved {
    pub documents: String,
    pub answers: BTreeMap<String, String>,
    /// What was measured and judged of each rewrite.
    pub records: Option<String>,
}

/// One dataset's documents, and each entry's answer to each.
#[derive(Clone, Default)]
pub struct Held {
    pub name: String,
    pub documents: Vec<Document>,
    pub answers: BTreeMap<String, Vec<Answer>>,
}

impl Held {
    /// The answers as they are now, to be shelved while they are being scored, beside the documents
    /// that were shelved under this hash.
    pub fn pack(&self, documents: String) -> Result<Packed> {
        let answers =
            self.answers.par_iter().map(|(entry, answers)| Ok((entry.clone(), Parcel::of(answers)?)));
        Ok(Packed { name: self.name.clone(), documents, answers: answers.collect::<Result<_>>()? })
    }
}

pub struct Packed {
    name: String,
    documents: String,
    answers: Vec<(String, Parcel)>,
}

impl Packed {
    pub fn shelve(self, store: &Store) -> Result<(String, Shelved)> {
        let answers =
            self.answers.into_iter().map(|(entry, parcel)| Ok((entry, store.shelve(&self.name, parcel)?)));
        let answers = answers.collect::<Result<_>>()?;

        Ok((self.name, Shelved { documents: self.documents, answers, records: None }))
    }
}

/// Sorts by time, and differs between runs that start together.
pub fn new_id() -> String {
    let now = jiff::Timestamp::now();
    format!("{}-{:03}-{}", now.strftime("%Y%m%d-%H%M%S"), now.subsec_millisecond(), std::process::id())
}

/// Where a run's logs and its page of errors go. They may hold text, so it notes the datasets
/// whose removal must take it along.
pub fn private_folder<'a>(
    home: &Home,
    id: &str,
    datasets: impl IntoIterator<Item = &'a str>,
) -> Result<PathBuf> {
    let folder = home.folder(&format!("private/{}", files::file_name(id)))?;
    let listing =
        serde_json::json!({"format": leakmeter_protocol::FORMAT, "datasets": Vec::from_iter(datasets)});
    files::write(&folder.join("datasets.json"), &files::json(&listing)?)?;
    Ok(folder)
}

/// The private folders that hold something of this dataset, or of any.
pub fn private_folders(home: &Home, dataset: Option<&str>) -> Vec<PathBuf> {
    let holds = |folder: &PathBuf| {
        let listing =
            files::read_json::<serde_json::Value>(&folder.join("datasets.json")).unwrap_or_default();
        dataset.is_none_or(|dataset| {
            listing["datasets"].as_array().is_none_or(|names| names.iter().any(|name| name == dataset))
        })
    };
    std::fs::read_dir(home.root().join("private"))
        .into_iter()
        .flatten()
        .flatten()
        .map(|item| item.path())
        .filter(holds)
        .collect()
}

impl Run {
    /// The run in this folder, or the one of this id, or else the latest.
    pub fn open(reference: Option<&Path>, home: &Home) -> Result<Self> {
        let runs = home.root().join("runs");
        let folder = match reference {
            Some(given) if given.ends_with(RUN) || given.ends_with(SCORES) => given.with_file_name(""),
            Some(given) if !given.exists() && runs.join(given).exists() => runs.join(given),
            Some(given) => given.into(),
            None => files::read_text(&runs.join("latest"))
                .ok()
                .context("there is no run yet. Make one with `leakmeter run`")?
                .into(),
        };
        ensure!(
            folder.join(RUN).exists(),
            "{} is not a run's folder: it has no {RUN}. Give the folder that `leakmeter run` printed",
            folder.display()
        );
        Ok(Self { folder: folder.clone(), ..files::read_json(&folder.join(RUN))? })
    }

    /// These runs, or the latest if none is named.
    pub fn open_all(references: &[PathBuf], home: &Home) -> Result<Vec<Self>> {
        let named = references.iter().map(|reference| Some(reference.as_path()));
        named
            .chain(references.is_empty().then_some(None))
            .map(|reference| Self::open(reference, home))
            .collect()
    }

    /// Writes the results under `name`, then the run itself.
    pub fn save(&mut self, home: &Home, name: &str, results: &impl Serialize) -> Result<()> {
        let runs = home.folder("runs")?;
        self.folder = self.study.out.clone().unwrap_or(runs.join(&self.id));
        for stale in [SCORES, SPEED, "report.html"].into_iter().filter(|_| self.folder.join(RUN).exists()) {
            files::remove(&self.folder.join(stale))?;
        }
        files::write(&self.folder.join(name), &files::dense_json(results)?)?;
        files::write(&self.folder.join(RUN), &files::json(self)?)?;
        if name == SCORES {
            files::write(&runs.join("latest"), self.folder.canonicalize()?.as_os_str().as_encoded_bytes())?;
        }
        Ok(())
    }

    pub fn is_speed(&self) -> bool {
        self.folder.join(SPEED).exists()
    }

    pub fn held(&self, store: &Store) -> Result<Vec<Held>> {
        let held = |(name, shelved): (&String, &Shelved)| {
            let answers =
                shelved.answers.par_iter().map(|(entry, hash)| Ok((entry.clone(), store.fetch(name, hash)?)));
            Ok(Held {
                name: name.clone(),
                documents: store.fetch(name, &shelved.documents)?,
                answers: answers.collect::<Result<_>>()?,
            })
        };
        self.shelved.iter().map(held).collect()
    }
}

/// Refuses runs that are not the tracks, and the speed run, of one study.
pub fn ensure_one_study(scored: &[Run], timed: &[Run]) -> Result<()> {
    let first = scored.first().context("there is no scored run. Name one beside the speed run")?;
    ensure!(timed.len() <= 1, "there are two speed runs. Name only one");
    let samples = |run: &Run| {
        Vec::from_iter(
            run.account
                .datasets
                .iter()
                .map(|(name, facts)| (name.clone(), facts.sample_hash.clone(), facts.view.clone())),
        )
    };
    for (at, run) in scored.iter().enumerate() {
        let (folder, account) = (run.folder.display(), &run.account);
        let alike = samples(run) == samples(first)
            && account.settings == first.account.settings
            && (account.language, account.long_documents)
                == (first.account.language, first.account.long_documents);
        ensure!(
            alike,
            "{folder} and {} differ in data or settings, so they are not of one study. Name runs of one study",
            first.folder.display()
        );
        ensure!(
            scored[..at].iter().all(|other| other.account.track != account.track),
            "two of the runs are on the {} track. Name one run for each track",
            account.track.name()
        );
    }
    for (name, facts) in timed.iter().flat_map(|run| &run.account.entries) {
        let same = scored.iter().any(|run| {
            run.account.entries.get(name).is_some_and(|scored| scored.fingerprint == facts.fingerprint)
        });
        ensure!(
            same,
            "the speed run timed a configuration of {name} that none of the scored runs has. Time the same study"
        );
    }
    Ok(())
}
