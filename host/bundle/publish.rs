//! Makes a bundle from the runs of one study. The same runs give the same bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use leakmeter_protocol::FORMAT;
use leakmeter_protocol::detectors::Detection;
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::tally::{Tally, family};
use leakmeter_protocol::text::{Text, sha256_hex};

use super::screen::Screen;
use super::{AccountFile, CountsFile, MANIFEST, Manifest, Predicted, PredictionsFile, path_of};
use crate::data::Origin;
use crate::data::catalogue::Policy;
use crate::files::{self, Tree};
use crate::home::Home;
use crate::report::{self, model::Edition};
use crate::runs::account::Speed;
use crate::runs::account::publishable;
use crate::runs::{Run, SPEED, ensure_one_study};
use crate::store::Store;
use crate::store::ledger::Ledger;
use crate::study::Study;
use crate::{console, score};

/// The study with nothing of this machine in it.
fn portable(run: &Run) -> Study {
    let mut study = Study {
        out: None,
        frozen: None,
        cpus: None,
        reason: None,
        fresh: false,
        locks: Some("locks".into()),
        ..run.study.clone()
    };
    let families: BTreeSet<_> =
        run.account.entries.iter().map(|(name, facts)| family(name, &facts.sweep).to_owned()).collect();
    study.model.clear();
    study.set.retain(|entry, _| families.contains(entry));
    study.resources.retain(|entry, _| families.contains(entry));
    study.endpoint.retain(|entry, url| families.contains(entry) && !url.starts_with("unix:"));
    study.set.values_mut().flatten().for_each(|(key, value)| *value = publishable(key, value.take()));
    study
        .judge
        .iter_mut()
        .for_each(|judge| judge.model = judge.model.take().filter(|model| !model.starts_with('/')));
    study.entries = families.into_iter().collect();
    for spec in &mut study.data {
        if let Some(path) = spec.path.take() {
            let name =
                crate::data::Source::own(&crate::data::Spec { path: Some(path.clone()), ..spec.clone() })
                    .name;
            let ending = path.extension().map(|ending| format!(".{}", ending.display())).unwrap_or_default();
            (spec.path, spec.name) =
                (Some(format!("data/{}{ending}", files::file_name(&name)).into()), Some(name));
        }
        spec.generate
            .iter_mut()
            .flat_map(|recipe| &mut recipe.templates)
            .for_each(|path| *path = Path::new("data").join(path.file_name().unwrap_or_default()));
    }
    study
}

/// A group may be named by a template's text, and an annotator by a person's name. Numbers that
/// keep their order give the same draws.
fn anonymous(mut tally: Tally) -> Tally {
    let groups: BTreeSet<_> = tally.units.iter().map(|unit| unit.group.clone()).collect();
    let width = groups.len().to_string().len();
    let numbers: BTreeMap<_, String> =
        groups.into_iter().enumerate().map(|(at, group)| (group, format!("{at:0width$}"))).collect();
    tally.units.iter_mut().for_each(|unit| unit.group = numbers[&unit.group].as_str().into());
    for row in tally.entries.values_mut().chain(tally.controls.values_mut()) {
        row.details.masking = std::mem::take(&mut row.details.masking)
            .into_values()
            .enumerate()
            .map(|(at, counts)| (format!("{at:04}"), counts))
            .collect();
    }
    tally
}

fn predictions(detection: &Detection) -> PredictionsFile {
    let of_entry = |entry| {
        let of_document = |(at, document): (usize, &leakmeter_protocol::document::Document)| match detection
            .predictions(entry, at, &Text::new(&document.text))
        {
            Ok(spans) => Predicted::Spans(
                spans
                    .iter()
                    .map(|span| (span.start, span.end, detection.types.name(span.kind).into()))
                    .collect(),
            ),
            Err(kind) => Predicted::Failed(kind),
        };
        detection.documents.iter().enumerate().map(of_document).collect()
    };
    let entries = detection
        .entries
        .iter()
        .enumerate()
        .map(|(place, entry)| (entry.name.clone(), of_entry(place)))
        .collect();
    PredictionsFile {
        format: FORMAT,
        ids: detection.documents.iter().map(|document| document.id.to_string()).collect(),
        entries,
    }
}

fn add_track(run: Run, store: &Store, tree: &mut Tree, screen: &mut Screen) -> Result<Edition> {
    let (mut held, counted) = score::recount(&run, store)?;
    let (track, account) = (run.account.track, run.account);
    let (scores, chrf) = (counted.summarise(&account.settings), report::chrf(&account, &mut held)?);
    let is_open = |name: &String| account.datasets[name].policy == Policy::ScoresAndIds;
    for tally in counted.tallies.into_iter().filter(|tally| is_open(&tally.name)) {
        screen.said(
            "a document's id",
            tally
                .units
                .iter()
                .map(|unit| &unit.id)
                .filter(|id| !id.bytes().all(|byte| byte.is_ascii_digit())),
        );
        tree.insert(
            path_of(track, "counts", &tally.name),
            serde_json::to_vec(&CountsFile { format: FORMAT, tally: anonymous(tally) })?,
        );
    }
    for held in &mut held {
        let facts = &account.datasets[&held.name];
        if facts.labelled && is_open(&held.name) && account.settings.task == Task::Detect {
            tree.insert(
                path_of(track, "predictions", &held.name),
                serde_json::to_vec(&score::detection(&account.entries, facts, held, predictions)?)?,
            );
        }
        screen.protect(&held.name, &held.documents, facts.origin != Origin::Generated);
    }
    screen.said_in(&account);
    tree.insert(format!("{}/scores.json", track.name()), files::dense_json(&scores)?);
    tree.insert(
        format!("{}/account.json", track.name()),
        files::json(&AccountFile { format: FORMAT, account: account.clone(), chrf: chrf.clone() })?,
    );
    tree.extend(run.locks.into_iter().filter(|(entry, _)| !account.not_run.contains_key(entry)).map(
        |(entry, (name, text))| (format!("locks/{}/{name}", files::file_name(&entry)), text.into_bytes()),
    ));
    Ok(Edition { account, scores, chrf })
}

pub fn publish(runs: Vec<Run>, reason: Option<&str>, out: &Path, home: &Home) -> Result<()> {
    let (timed, mut scored): (Vec<Run>, Vec<Run>) = runs.into_iter().partition(Run::is_speed);
    scored.sort_by_key(|run| run.account.track);
    for Run { account, folder, .. } in &scored {
        let why = account.exploratory.join("; ");
        ensure!(
            why.is_empty(),
            "{} is exploratory, and cannot be published: {why}. Run it on the test part (rule: Splits)",
            folder.display()
        );
    }
    ensure_one_study(&scored, &timed)?;
    let replaceable = !out.exists()
        || super::read_manifest(out).is_ok()
        || out.read_dir().is_ok_and(|mut items| items.next().is_none());
    ensure!(replaceable, "{} holds other files than a bundle. Choose a new folder", out.display());
    let mut unexplained = BTreeSet::new();
    for run in &mut scored {
        // A reason given to an earlier `publish` is in the ledger, and not in the run.
        let recorded = Ledger::open(home)?.looks(&run.study_key)?;
        for look in run.account.looks.iter_mut().filter(|look| look.changed && look.reason.is_none()) {
            let earlier = recorded
                .iter()
                .filter(|other| {
                    (&other.entry, other.track, &other.fingerprint)
                        == (&look.entry, look.track, &look.fingerprint)
                })
                .find_map(|other| other.reason.clone());
            look.reason = reason.filter(|reason| !reason.trim().is_empty()).map(Into::into).or(earlier);
            unexplained.extend(look.reason.is_none().then(|| look.entry.clone()));
        }
    }
    ensure!(
        unexplained.is_empty(),
        "these entries were changed after they had seen the test documents: {}. Say why with --reason \"...\", which the bundle will print (rule: Ledger)",
        console::list(unexplained)
    );

    let (store, mut tree, mut screen) = (Store::open(home)?, Tree::new(), Screen::default());
    let (study, keys) =
        (portable(&scored[0]), Vec::from_iter(scored.iter().map(|run| run.study_key.clone())));
    tree.insert("study.toml".into(), toml::to_string(&study)?.into_bytes());
    let editions = scored
        .into_iter()
        .map(|run| add_track(run, &store, &mut tree, &mut screen))
        .collect::<Result<Vec<_>>>()?;
    let speed: Option<Speed> =
        timed.first().map(|run| files::read_json(&run.folder.join(SPEED))).transpose()?;
    tree.extend(speed.as_ref().map(files::json).transpose()?.map(|bytes| (SPEED.to_owned(), bytes)));
    tree.extend(super::pages(&editions, speed.as_ref())?);
    screen.search(&tree, home)?;
    for (name, schema) in super::schemas() {
        tree.insert(format!("schemas/{name}.schema.json"), files::json(&schema)?);
    }
    let files = tree.iter().map(|(path, bytes)| (path.clone(), sha256_hex(bytes))).collect();
    let tracks = editions.iter().map(|edition| edition.account.track).collect();
    tree.insert(
        MANIFEST.into(),
        files::json(&Manifest {
            format: FORMAT,
            protocol: leakmeter_protocol::VERSION,
            layout: report::LAYOUT,
            tracks,
            files,
        })?,
    );
    replace(out, &tree)?;
    reason
        .map_or(Ok(()), |reason| keys.iter().try_for_each(|study| Ledger::open(home)?.explain(study, reason)))
}

/// The folder holds the old bundle or the new one, never a mixture.
fn replace(out: &Path, tree: &Tree) -> Result<()> {
    let out = std::path::absolute(out)?;
    if let Ok(old) = super::read_manifest(&out) {
        let foreign = super::verify::listing(&out, true)?
            .into_iter()
            .find(|path| path != MANIFEST && !old.files.contains_key(path));
        ensure!(
            foreign.is_none(),
            "{} holds {}, which is no part of its bundle and would be lost. Move it, or choose a new folder",
            out.display(),
            foreign.unwrap_or_default()
        );
    }
    let parent = out.parent().context("a bundle cannot be the root folder")?;
    let attempt = || -> Result<()> {
        std::fs::create_dir_all(parent)?;
        let staging = tempfile::Builder::new().prefix(".leakmeter-").tempdir_in(parent)?;
        let new = staging.path().join("new");
        files::write_tree(&new, tree)?;
        let swapped = nix::fcntl::renameat2(
            nix::fcntl::AT_FDCWD,
            &new,
            nix::fcntl::AT_FDCWD,
            &out,
            nix::fcntl::RenameFlags::RENAME_EXCHANGE,
        );
        // There is nothing to swap with yet, or the file system cannot.
        if swapped.is_err() {
            out.exists().then(|| std::fs::rename(&out, staging.path().join("old"))).transpose()?;
            std::fs::rename(&new, &out)?;
        }
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {}", out.display()))
}
