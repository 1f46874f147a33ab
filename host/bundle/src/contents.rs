//! Which files and tracks a bundle must have, and that it has no others. New hashes would hide both.

use std::collections::{BTreeMap, BTreeSet};

use leakmeter_data::catalogue::Publish;
use leakmeter_files::file_name;
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::tally::family;
use leakmeter_protocol::tracks::Track;
use leakmeter_runs::account::Account;
use leakmeter_runs::{SPEED, ScoredRun};
use leakmeter_study::Experiment;

use crate::MANIFEST;
use crate::formats::{BundleManifest, account_path, attack_path, counts_path, predictions_path, scores_path};

const SCHEMAS: [&str; 4] = ["study", "entry", "dataset", "summary"];

/// Whether a browser or a code host would show a file of this name as a page.
pub fn is_for_reading(name: &str) -> bool {
    let name = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    // macOS leaves such a file beside each one that it copies.
    let is_metadata = name.starts_with("._");
    let has_ending = [".md", ".html", ".htm", ".svg", ".pdf"].iter().any(|ending| name.ends_with(ending));
    !is_metadata && (has_ending || name.trim_start_matches('.').starts_with("readme"))
}

/// Whether any release may have drawn a file of this name from the scores.
pub fn is_page(name: &str, tracks: &[Track]) -> bool {
    ["COMPARISON.md", "TABLES.md", "report.html"].contains(&name)
        || name.strip_prefix("charts/").is_some_and(|chart| chart.ends_with(".svg"))
        || tracks.iter().any(|track| crate::packing::plain(name) == format!("{}/scores.csv", track.name()))
}

/// Files that are lacking, and files other than pages that do not belong.
pub fn file_faults(manifest: &BundleManifest, tracks: &[ScoredRun]) -> Vec<String> {
    let mut required = BTreeSet::from(["study.toml".to_owned()]);
    for ScoredRun { account, scores, attacks, .. } in tracks {
        required.extend([account_path(account.track), scores_path(account.track)]);
        required.extend(attacks.iter().map(|attack| attack_path(account.track, &attack.dataset)));
        let has_ids =
            |name: &&String| account.dataset(name).is_ok_and(|facts| facts.publish == Publish::ScoresAndIds);
        for name in scores.datasets.keys().filter(has_ids) {
            required.insert(counts_path(account.track, name));
            required
                .extend(account.settings.task.gives_spans().then(|| predictions_path(account.track, name)));
        }
    }
    let as_listed = |name| crate::packing::listed(name, |own| manifest.files.contains_key(own));
    let required = BTreeSet::from_iter(required.into_iter().map(as_listed));
    let entries = tracks.iter().flat_map(|run| run.account.entries_and_members());
    let mut lock_folders: BTreeSet<String> =
        entries.map(|(name, facts)| format!("locks/{}", file_name(family(name, &facts.sweep)))).collect();
    // Every point of a sweep may have failed, and its lock is there all the same.
    lock_folders.extend(tracks.iter().flat_map(|run| run.account.not_run.keys()).map(|name| {
        format!("locks/{}", file_name(name.rsplit_once('@').map_or(name, |(family, _)| family)))
    }));

    let mut faults = Vec::new();
    for name in required.iter().filter(|&name| !manifest.files.contains_key(name)) {
        faults.push(format!("{name} is missing"));
    }
    let mut locks: BTreeMap<&str, usize> = BTreeMap::new();
    for name in manifest.files.keys() {
        let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
        let locks_there = locks.entry(folder).or_default();
        *locks_there += 1;
        // Each track has one for each entry.
        let is_lock = lock_folders.contains(folder) && *locks_there <= tracks.len() && !is_for_reading(name);
        let is_schema = SCHEMAS.iter().any(|of| *name == format!("schemas/{of}.schema.json"));
        if !(required.contains(name)
            || is_lock
            || is_schema
            || name == SPEED
            || is_page(name, &manifest.tracks))
        {
            faults.push(format!("{name} is no part of a bundle, although {MANIFEST} lists it"));
        }
    }
    faults
}

/// Ways in which these are not the tracks of one study, each in its own folder.
pub fn track_faults(manifest: &BundleManifest, tracks: &[ScoredRun]) -> Vec<String> {
    let mut faults = Vec::new();
    if !manifest.tracks.is_sorted_by(|a, b| a < b) {
        faults.push(format!("{MANIFEST} names a track twice, or out of order"));
    }
    for (&track, ScoredRun { account, scores, .. }) in manifest.tracks.iter().zip(tracks) {
        let is_tuned = track == Track::Tuned;
        let scored = BTreeSet::from_iter(scores.datasets.keys().chain(scores.unlabelled.keys()));
        let mut tools = account.entries_and_members().into_values().filter(|facts| facts.combined.is_none());
        let rules = [
            (account.track == track, "its account is that of another track"),
            (
                tools.all(|facts| facts.tuning.is_some() == is_tuned),
                "its entries' tuning is not that of this track",
            ),
            (
                account.has_same_setting_as(&tracks[0].account),
                "its data or settings are not the other track's",
            ),
            (
                !account.protocol.is_current()
                    || scores.policy.iter().all(|policy| policy == account.policy()),
                "the scores and the account name different policies",
            ),
            (account.exploratory.is_empty(), "it is exploratory, and no such run is published"),
            (
                scored.into_iter().eq(account.datasets.keys()),
                "the scores and the account name different datasets",
            ),
            (
                scores.datasets.values().all(|data| data.entries.keys().eq(account.entries.keys())),
                "the scores and the account name different entries",
            ),
        ];
        let broken = rules.into_iter().filter(|(holds, _)| !holds);
        faults.extend(broken.map(|(_, fault)| format!("{}: {fault}", track.name())));
    }
    faults
}

/// Ways in which a rerun of `study.toml` would not be the run of the bundle's first track.
pub fn study_faults(study: &Experiment, account: &Account) -> Vec<String> {
    let scored = BTreeSet::from_iter(account.entries.iter().map(|(name, facts)| family(name, &facts.sweep)));
    let is_for =
        |(reference, name): (&String, &&str)| reference == name || reference.starts_with(&format!("{name}="));
    let may_have_gaps = !study.strict || !account.protocol.counts_as_today();
    let rules = [
        (study.settings() == account.settings, "task, seed, resamples or budget"),
        (
            !account.protocol.is_current()
                || account.datasets.values().all(|facts| facts.scored_under == study.policy()),
            "policy",
        ),
        (study.part == Part::Test, "part"),
        (study.language == account.language && study.long_documents == account.long_documents, "switches"),
        (study.entries.len() == scored.len() && study.entries.iter().zip(&scored).all(is_for), "entries"),
        (study.data.len() == account.datasets.len(), "datasets"),
        (may_have_gaps || !account.has_gaps_in_confinement(), "`strict`"),
    ];
    let broken = rules.into_iter().filter(|(holds, _)| !holds);
    broken.map(|(_, what)| format!("study.toml is not the study that ran: see its {what}")).collect()
}
