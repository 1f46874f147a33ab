//! Opening a bundle's folder, and replacing it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use leakmeter_files::{self as files, Tree};
use leakmeter_protocol::scores::Scores;
use leakmeter_protocol::tally::Tally;
use leakmeter_protocol::tracks::Track;
use leakmeter_runs::ScoredRun;

use crate::MANIFEST;
use crate::formats::{
    AccountFile, BundleManifest, CountsFile, account_path, attack_path, counts_path, scores_path,
};
use crate::packing::located;

/// A scored run, with the per-document counts of each dataset that has them.
pub struct CountedRun {
    pub scored: ScoredRun,
    pub tallies: Vec<Tally>,
}

impl CountedRun {
    pub fn tally(&self, dataset: &str) -> Option<&Tally> {
        self.tallies.iter().find(|tally| tally.name == dataset)
    }
}

pub fn not_a_bundle(folder: &Path) -> anyhow::Error {
    anyhow::anyhow!(
        "{} is not a bundle: it has no {MANIFEST}. `leakmeter publish` makes one",
        folder.display()
    )
}

pub fn read_manifest(folder: &Path) -> Result<BundleManifest> {
    if !folder.join(MANIFEST).exists() {
        return Err(not_a_bundle(folder));
    }
    files::read_json(&folder.join(MANIFEST))
}

pub fn read_track(folder: &Path, track: Track) -> Result<CountedRun> {
    let AccountFile { account, chrf, .. } = files::read_json(&folder.join(account_path(track)))?;
    let scores: Scores = files::read_json(&located(folder, &scores_path(track)))?;
    let mut tallies = Vec::new();
    for name in scores.datasets.keys() {
        let path = located(folder, &counts_path(track, name));
        if path.exists() {
            let CountsFile { tally, .. } = files::read_json(&path)?;
            let fits = tally.name == *name && tally.fits(account.protocol, scores.settings.task);
            ensure!(fits, "{}: the counts do not fit together", path.display());
            tallies.push(tally);
        }
    }
    let of_attacks = account.datasets.keys().map(|name| folder.join(attack_path(track, name)));
    let attacks =
        of_attacks.filter(|path| path.exists()).map(|path| files::read_json(&path)).collect::<Result<_>>()?;
    Ok(CountedRun { scored: ScoredRun { account, scores, chrf, attacks }, tallies })
}

#[derive(Clone, Copy, PartialEq)]
pub enum HiddenFiles {
    Listed,
    /// Those of a repository that holds the bundle, but for any page that a reader could be shown.
    Skipped,
}

/// Every file below the folder, in order.
pub fn listing(folder: &Path, hidden: HiddenFiles) -> Result<Vec<String>> {
    let is_wanted = |item: &walkdir::DirEntry| hidden == HiddenFiles::Listed || item.file_name() != ".git";
    let mut names = Vec::new();
    for item in walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        let item = item?;
        if !item.file_type().is_dir() {
            names.push(item.path().strip_prefix(folder)?.display().to_string());
        }
    }
    let is_hidden = |name: &str| name.split('/').any(|part| part.starts_with('.'));
    names.retain(|name| {
        hidden == HiddenFiles::Listed || !is_hidden(name) || crate::contents::is_for_reading(name)
    });
    Ok(names)
}

pub fn ensure_replaceable(folder: &Path) -> Result<()> {
    let is_empty = folder.read_dir().is_ok_and(|mut items| items.next().is_none());
    ensure!(
        !folder.exists() || is_empty || read_manifest(folder).is_ok(),
        "{} holds other files than a bundle. Choose a new folder",
        folder.display()
    );
    Ok(())
}

/// The folder holds the old bundle or the new one, never a mixture.
pub fn replace(folder: &Path, tree: &Tree) -> Result<()> {
    let folder = std::path::absolute(folder)?;
    if let Ok(old) = read_manifest(&folder) {
        let is_foreign = |path: &String| path != MANIFEST && !old.files.contains_key(path);
        if let Some(foreign) = listing(&folder, HiddenFiles::Listed)?.into_iter().find(is_foreign) {
            bail!(
                "{} holds {foreign}, which is no part of its bundle and would be lost. Move it, or \
                 choose a new folder",
                folder.display()
            );
        }
        let is_changed = |(name, hash): &(&String, &String)| {
            files::path_digest(&folder.join(name)).is_ok_and(|own| own != **hash)
        };
        if let Some((name, _)) = old.files.iter().find(is_changed) {
            return Err(files::written::changed(&folder.join(name)));
        }
    }
    let parent = folder.parent().context("a bundle cannot be the root folder")?;
    crate::staging::swap_in(&folder, parent, tree)
        .with_context(|| format!("cannot write {}", folder.display()))
}
