//! The runs that go into one report or bundle: a study's tracks, its speed run and its attacks.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use leakmeter_files::{self as files, Home};
use leakmeter_messages::wording;

use crate::attack::{Attack, AttackRun};
use crate::folder::{Run, SPEED};
use crate::speed::Speed;

/// The runs that one report or one bundle shows.
pub struct StudyRuns {
    /// In the order in which they were named.
    pub scored: Vec<Run>,
    timed: Vec<Run>,
    pub attacks: Vec<AttackRun>,
}

impl StudyRuns {
    /// These runs, or the latest if none is named.
    pub fn open(references: &[PathBuf], home: &Home) -> Result<Self> {
        let mut runs = Vec::new();
        let mut attacks = Vec::new();
        for reference in references {
            match AttackRun::open(reference, home)? {
                Some(attack) => attacks.push(attack),
                None => runs.push(Run::open(Some(reference), home)?),
            }
        }
        attacks.sort_by(|a, b| a.attack.dataset.cmp(&b.attack.dataset));
        if references.is_empty() {
            runs.push(Run::open(None, home)?);
        }
        let (timed, scored) = runs.into_iter().partition(Run::is_speed);
        Ok(Self { scored, timed, attacks })
    }

    /// Those that were made on this run's answers.
    pub fn attacks_on(&self, run: &Run) -> Result<Vec<Attack>> {
        let mut found: Vec<Attack> = Vec::new();
        for own in &self.attacks {
            if own.is_on(run)? {
                let dataset = &own.attack.dataset;
                ensure!(
                    found.iter().all(|other| other.dataset != *dataset),
                    "there are two attacks on {dataset}. Name only one"
                );
                found.push(own.attack.clone());
            }
        }
        Ok(found)
    }

    pub fn speed(&self) -> Result<Option<Speed>> {
        self.timed.first().map(|run| files::read_json(&run.folder.join(SPEED))).transpose()
    }

    /// Refuses runs that are not the tracks, the speed run and the attacks of one study.
    pub fn ensure_one_study(&self) -> Result<()> {
        let first = self
            .scored
            .first()
            .context("there is no scored run. Name one beside the speed run or the attack")?;
        ensure!(self.timed.len() <= 1, "there are two speed runs. Name only one");
        for (at, run) in self.scored.iter().enumerate() {
            ensure!(
                run.account.has_same_setting_as(&first.account),
                "{} and {} differ in data or settings, so they are not of one study. Name runs of one study",
                run.folder.display(),
                first.folder.display()
            );
            let track = run.account.track;
            ensure!(
                self.scored[..at].iter().all(|other| other.account.track != track),
                "two of the runs are on the {} track. Name one run for each track",
                track.name()
            );
        }
        for attack in &self.attacks {
            let is_on = self.scored.iter().map(|run| attack.is_on(run)).collect::<Result<Vec<bool>>>()?;
            ensure!(
                is_on.contains(&true),
                "{} attacked other texts than these runs hold. Attack this run: leakmeter attack {} --background PATH",
                attack.folder.display(),
                wording::quoted(first.folder.display())
            );
        }
        for (name, timed) in self.timed.iter().flat_map(|run| &run.account.entries) {
            let mut scored = self.scored.iter().filter_map(|run| run.account.entries.get(name));
            ensure!(
                scored.any(|scored| scored.fingerprint == timed.fingerprint),
                "the speed run timed a configuration of {name} that none of the scored runs has. Time \
                 the same study"
            );
        }
        Ok(())
    }
}
