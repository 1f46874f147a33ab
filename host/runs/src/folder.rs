//! A run's folder. It holds scores and settings; texts stay in the store, under the home.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use leakmeter_data::{DatasetFacts, DatasetSource};
use leakmeter_files::upgrade::History;
use leakmeter_files::{self as files, Home, Versioned, outputs};
use leakmeter_protocol::scores::Scores;
use leakmeter_protocol::tally::Tally;
use leakmeter_study::Study;
use serde::{Deserialize, Serialize};

use crate::RunContents;
use crate::account::Account;
use crate::count::Tallies;
use crate::pairing::Pairing;
use crate::speed::Speed;

pub const RUN: &str = "run.json";
pub const SCORES: &str = "scores.json";
const TALLIES: &str = "tallies.json.gz";
const PAIRING: &str = "pairing.json";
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
    /// By dataset.
    #[serde(rename = "shelved")]
    pub stored: BTreeMap<String, StoredHashes>,
    /// The name and the text of each entry's lock file.
    pub locks: BTreeMap<String, (String, String)>,
    /// For a recommendation: the id of its run on dev.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_dev: Option<String>,
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Versioned for Run {
    const HISTORY: History = History::RUN;
}

/// A run's folder may be shared, so these have no ids, and numbers for groups and annotators.
#[derive(Serialize, Deserialize)]
struct TalliesFile {
    format: u32,
    tallies: Vec<Tally>,
}

impl Versioned for TalliesFile {}

/// All that a scored run's folder keeps beside the run itself.
pub struct RunResults {
    pub scores: Scores,
    pairing: Pairing,
    /// The bytes of the [`TalliesFile`].
    tallies: Vec<u8>,
}

impl RunResults {
    pub fn of(account: &Account, contents: &RunContents, counted: Tallies) -> Result<Self> {
        let (scores, pairing) =
            rayon::join(|| counted.summarise(account), || Pairing::of(account, contents, &counted.tallies));
        let mut tallies = counted.tallies;
        for tally in &mut tallies {
            tally.number_groups_and_annotators();
            tally.units.iter_mut().for_each(|unit| unit.id.clear());
        }
        let tallies = files::gzipped_json(&TalliesFile { format: TalliesFile::FORMAT, tallies })?;
        Ok(Self { scores, pairing: pairing?, tallies })
    }
}

/// The hashes under which the store keeps one dataset of a run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StoredHashes {
    pub documents: String,
    /// Each annotator's gold, where the data names annotators.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub annotations: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known_facts: Option<String>,
    /// By entry.
    pub answers: BTreeMap<String, String>,
    /// What was measured and judged of each rewrite.
    #[serde(rename = "records")]
    pub rewrites: Option<String>,
}

pub(crate) fn holds_attack(folder: &Path) -> bool {
    folder.join(ATTACK).exists() && !folder.join(RUN).exists()
}

/// Sorts by time, and differs between runs that start together.
pub fn new_id() -> String {
    let now = jiff::Timestamp::now();
    format!("{}-{:03}-{}", now.strftime("%Y%m%d-%H%M%S"), now.subsec_millisecond(), std::process::id())
}

/// Refuses an `--out` in which a run would replace a file that leakmeter did not write.
pub fn ensure_free(study: &Study) -> Result<()> {
    let Some(folder) = &study.local.out else { return Ok(()) };
    let is_file = folder.exists() && !folder.is_dir();
    ensure!(!is_file, "{} is a file, and the results need a folder. Choose another --out", folder.display());
    outputs::ensure_free_for::<Run>(&folder.join(RUN), "a run")?;
    outputs::ensure_free_for::<Scores>(&folder.join(SCORES), "a file of scores")?;
    outputs::ensure_free_for::<Pairing>(&folder.join(PAIRING), "a file of counts")?;
    outputs::ensure_free_for::<TalliesFile>(&folder.join(TALLIES), "a file of tallies")?;
    outputs::ensure_free_for::<Speed>(&folder.join(SPEED), "a file of timings")
}

impl Run {
    /// The run in this folder, or the one of this id, or else the latest.
    pub fn open(reference: Option<&Path>, home: &Home) -> Result<Self> {
        let runs = home.root().join("runs");
        let folder = match reference {
            Some(given) if given.ends_with(RUN) || given.ends_with(SCORES) => given.with_file_name(""),
            Some(given) if !given.exists() && runs.join(given).exists() => runs.join(given),
            Some(given) => given.into(),
            None => {
                let latest = files::read_text(&runs.join("latest")).ok();
                latest.context("there is no run yet. Make one with `leakmeter run`")?.into()
            }
        };
        ensure!(
            !holds_attack(&folder),
            "{} holds an attack, which only `report`, `publish` and `errors` take. Name the run itself",
            folder.display()
        );
        ensure!(
            folder.join(RUN).exists(),
            "{} is not a run's folder: it has no {RUN}. Give the folder that `leakmeter run` printed",
            folder.display()
        );
        let run: Self = files::read_json(&folder.join(RUN))?;
        Ok(Self { folder, ..run })
    }

    pub fn scores(&self) -> Result<Scores> {
        files::read_json(&self.folder.join(SCORES))
    }

    /// `None` where the folder has none.
    pub(crate) fn kept_tallies(&self) -> Result<Option<Vec<Tally>>> {
        let path = self.folder.join(TALLIES);
        path.exists().then(|| Ok(files::read_json::<TalliesFile>(&path)?.tallies)).transpose()
    }

    /// `None` where the folder has none.
    pub fn pairing(&self) -> Result<Option<Pairing>> {
        let path = self.folder.join(PAIRING);
        let pairing: Option<Pairing> = path.exists().then(|| files::read_json(&path)).transpose()?;
        let fits = pairing.iter().flat_map(|pairing| pairing.datasets.values()).all(|counts| counts.fits());
        ensure!(fits, "{}: the counts do not fit together. Run the study again", path.display());
        Ok(pairing)
    }

    pub fn is_speed(&self) -> bool {
        self.folder.join(SPEED).exists() && !self.folder.join(SCORES).exists()
    }

    /// A run replaces an earlier one in its `--out` only if it has all of that one's datasets: the same
    /// documents, or those that now come from the same place.
    pub fn ensure_same_data(&self) -> Result<()> {
        let Some(folder) = &self.study.local.out else { return Ok(()) };
        let Ok(earlier) = files::read_json::<Self>(&folder.join(RUN)) else { return Ok(()) };
        for (name, before) in &earlier.account.datasets {
            let is_same_sample =
                self.account.datasets.values().any(|now| now.sample_hash == before.sample_hash);
            let is_public = |now: &DatasetFacts| now.public.is_some() && now.public == before.public;
            let is_same_source = self
                .account
                .datasets
                .get(name)
                .is_some_and(|now| is_public(now) || self.path_of(name) == earlier.path_of(name));
            ensure!(
                is_same_sample || is_same_source,
                "{} holds a run of other data ({name}), so it is left as it is. Choose another --out, or remove it",
                folder.display()
            );
        }
        Ok(())
    }

    fn path_of(&self, dataset: &str) -> Option<PathBuf> {
        let spec = self.study.experiment.data.iter().find(|spec| DatasetSource::own(spec).name == dataset)?;
        spec.path.as_ref().map(|path| path.canonicalize().unwrap_or(path.clone()))
    }

    /// Saves it with its scores, as the latest run.
    pub fn save_scores(&mut self, home: &Home, results: RunResults) -> Result<Scores> {
        let RunResults { scores, pairing, tallies } = results;
        self.save(
            home,
            &[
                (SCORES, files::dense_json(&scores)?),
                (PAIRING, files::dense_json(&pairing)?),
                (TALLIES, tallies),
            ],
        )?;
        let folder = self.folder.canonicalize()?;
        files::write(&home.folder("runs")?.join("latest"), folder.as_os_str().as_encoded_bytes())?;
        Ok(scores)
    }

    pub fn save_speed(&mut self, home: &Home, speed: &Speed) -> Result<()> {
        self.save(home, &[(SPEED, files::dense_json(speed)?)])
    }

    /// Writes the results under their names, then the run itself.
    fn save(&mut self, home: &Home, results: &[(&str, Vec<u8>)]) -> Result<()> {
        let runs = home.folder("runs")?;
        self.folder = self.study.local.out.clone().unwrap_or(runs.join(&self.id));
        ensure_free(&self.study)?;
        self.ensure_same_data()?;
        if self.folder.join(RUN).exists() {
            // So that no interruption leaves the old run with the new results.
            for stale in [SCORES, PAIRING, TALLIES, SPEED, RUN] {
                files::remove(&self.folder.join(stale))?;
            }
            outputs::remove_report(&self.folder)?;
        }
        for (name, bytes) in results {
            files::write(&self.folder.join(name), bytes)?;
        }
        self.save_again()
    }

    /// For what was learned of a run after it was saved.
    pub fn save_again(&self) -> Result<()> {
        files::write(&self.folder.join(RUN), &files::json(self)?)
    }
}

pub(crate) const ATTACK: &str = "attack.json";
