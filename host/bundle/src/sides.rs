//! The two sides of a diff, brought under one protocol.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use leakmeter_files::Home;
use leakmeter_messages::Events;
use leakmeter_protocol::Protocol;
use leakmeter_runs::count::Tallies;
use leakmeter_runs::{Archive, ChrfScores, Run, ScoredRun};

use crate::MANIFEST;
use crate::folder::{self, CountedRun};

pub struct Side<'a> {
    path: &'a Path,
    protocol: Protocol,
    /// Those of a bundle, or the one of a run.
    pub tracks: Vec<CountedRun>,
    /// `None` for a bundle.
    run: Option<Run>,
}

impl<'a> Side<'a> {
    pub fn open(path: &'a Path, archive: &dyn Archive, events: &Events) -> Result<Self> {
        if path.join(MANIFEST).exists() {
            let manifest = folder::read_manifest(path)?;
            let protocol = Protocol::try_from(manifest.protocol)?;
            let tracks = manifest.tracks.into_iter().map(|track| folder::read_track(path, track));
            return Ok(Self { path, protocol, tracks: tracks.collect::<Result<_>>()?, run: None });
        }
        let run = Run::open(Some(path), &Home::locate()?)?;
        ensure!(!run.is_speed(), "{} is a speed run, which has no scores to compare", path.display());
        let tallies =
            match archive.contents(&run).and_then(|contents| Tallies::count(&run.account, &contents)) {
                Ok(counted) => counted.tallies,
                Err(error) => {
                    events.warn(format_args!("the comparison is not paired: {error:#}"));
                    Vec::new()
                }
            };
        let scored =
            ScoredRun { scores: run.scores()?, account: run.account.clone(), chrf: ChrfScores::new() };
        let tracks = vec![CountedRun { scored, tallies }];
        Ok(Self { path, protocol: run.account.protocol, tracks, run: Some(run) })
    }

    /// On the documents of `earlier`, where this side has them all.
    fn rescore_under_first_protocol(&mut self, earlier: &Side, archive: &dyn Archive) -> Result<()> {
        let run = self.run.as_ref().context("it is a bundle, which holds no tool's own answers")?;
        let mut contents = archive.contents(run)?;
        for stored in &mut contents.datasets {
            if let Some(tally) = earlier.tracks.iter().find_map(|track| track.tally(&stored.dataset)) {
                stored.narrow_to(tally.units.iter().map(|unit| &unit.id));
            }
        }
        let account = run.account_under_first_protocol(&contents)?;
        let counted = Tallies::count(&account, &contents)?;
        let scored = ScoredRun { scores: counted.summarise(&account), account, chrf: ChrfScores::new() };
        self.tracks = vec![CountedRun { scored, tallies: counted.tallies }];
        Ok(())
    }
}

/// The protocol of both sides. Where they differ, the later one is rescored under protocol 1.
pub fn agree<'a>(
    a: &mut Side<'a>,
    b: &mut Side<'a>,
    archive: &dyn Archive,
    events: &Events,
) -> Result<Protocol> {
    if a.protocol == b.protocol {
        return Ok(a.protocol);
    }
    let (earlier, later) = if a.protocol < b.protocol { (a, b) } else { (b, a) };
    let mismatch = format!(
        "{} is under protocol 1, and {} under protocol {}",
        earlier.path.display(),
        later.path.display(),
        later.protocol.number()
    );
    later.rescore_under_first_protocol(earlier, archive).map_err(|why| {
        anyhow::anyhow!(
            "{mismatch}. The second cannot be rescored: {why:#}. Run one of them again with --protocol, \
             which reuses stored answers"
        )
    })?;
    events.note(format_args!("{mismatch}. The second is rescored under 1 for this comparison."));
    Ok(Protocol::V1)
}
