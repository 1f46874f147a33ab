//! Makes a bundle from the runs of one study. The same runs give the same bytes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, ensure};
use leakmeter_data::catalogue::Publish;
use leakmeter_data::{DatasetSource, Origin, Spec};
use leakmeter_files::{self as files, Home, Tree, Versioned};
use leakmeter_messages::{Events, wording};
use leakmeter_protocol::Protocol;
use leakmeter_protocol::ledger::Look;
use leakmeter_protocol::tally::family;
use leakmeter_protocol::tasks::detect::Detection;
use leakmeter_protocol::tasks::detect::cleanup::Typed;
use leakmeter_protocol::text::{Text, sha256_hex};
use leakmeter_runs::account::publishable;
use leakmeter_runs::attack::Attack;
use leakmeter_runs::{AlignedAnswers, AnsweredRun, Archive, Run, SPEED, ScoredRun, StudyRuns};
use leakmeter_study::{LocalOptions, Study, reference, second_name};

use crate::formats::{self, AccountFile, BundleManifest, CountsFile, Predicted, PredictionsFile};
use crate::screen::Screen;
use crate::{MANIFEST, Schemas, folder};

pub struct Publication<'a> {
    pub out: &'a Path,
    /// Why a changed entry looked at its test documents again.
    pub reason: Option<&'a str>,
    /// The name that a leaderboard gives beside the bundle's rows.
    pub publisher: Option<&'a str>,
    pub schemas: Schemas,
    /// Its path must not reach the bundle.
    pub home: &'a Home,
}

pub fn publish(
    mut runs: StudyRuns,
    publication: &Publication,
    archive: &dyn Archive,
    events: &Events,
) -> Result<()> {
    runs.scored.sort_by_key(|run| run.account.track);
    runs.scored.iter().try_for_each(ensure_not_exploratory)?;
    runs.ensure_one_study()?;
    folder::ensure_replaceable(publication.out)?;
    explain_changed_looks(&mut runs.scored, publication.reason, archive)?;
    let erasures = archive.erasures()?;
    runs.scored.iter_mut().for_each(|run| run.account.disclose(erasures.clone()));

    let mut draft = Draft::default();
    let mut tracks = Vec::new();
    for run in &runs.scored {
        let answered = AnsweredRun::open(run.clone(), archive, events)?;
        if tracks.is_empty() {
            draft
                .tree
                .insert("study.toml".into(), toml::to_string(&portable_study(&answered.run))?.into_bytes());
        }
        tracks.push(draft.add_track(&answered, runs.attacks_on(run)?)?);
    }
    let Draft { mut tree, screen } = draft;
    let speed = runs.speed()?;
    if let Some(speed) = &speed {
        tree.insert(SPEED.into(), files::json(speed)?);
    }
    tree.extend(crate::pages(&tracks, speed.as_ref())?);
    screen.search(&tree, publication.home)?;
    let mut tree = crate::packing::packed(tree)?;

    for (name, schema) in &publication.schemas {
        tree.insert(format!("schemas/{name}.schema.json"), files::json(schema)?);
    }
    let manifest = BundleManifest {
        format: BundleManifest::FORMAT,
        protocol: Protocol::CURRENT.into(),
        layout: leakmeter_report::LAYOUT,
        tracks: tracks.iter().map(|run| run.account.track).collect(),
        publisher: publication.publisher.map(Into::into),
        files: tree.iter().map(|(path, bytes)| (path.clone(), sha256_hex(bytes))).collect(),
    };
    tree.insert(MANIFEST.into(), files::json(&manifest)?);
    folder::replace(publication.out, &tree)?;

    if let Some(reason) = publication.reason {
        runs.scored.iter().try_for_each(|run| archive.explain_looks(run, reason))?;
    }
    Ok(())
}

fn ensure_not_exploratory(run: &Run) -> Result<()> {
    ensure!(
        run.account.exploratory.is_empty(),
        "{} is exploratory, and cannot be published: {}. Run it on the test part (rule: Splits)",
        run.folder.display(),
        run.account.exploratory.join("; ")
    );
    Ok(())
}

/// Gives a reason to each look by an entry that had changed, or refuses.
fn explain_changed_looks(runs: &mut [Run], reason: Option<&str>, archive: &dyn Archive) -> Result<()> {
    let given = reason.filter(|reason| !reason.trim().is_empty());
    let mut unexplained = BTreeSet::new();
    for run in runs {
        // A reason given to an earlier `publish` is in the ledger, and not in the run.
        let recorded = archive.looks(run)?;
        let looks = run.account.looks.iter_mut().enumerate();
        for (at, look) in looks.filter(|(_, look)| look.changed && look.reason.is_none()) {
            let is_same = |other: &&Look| {
                other.entry == look.entry
                    && other.track == look.track
                    && other.fingerprint == look.fingerprint
            };
            // A reason from before this look was for another change, such as that of a label map.
            let earlier = recorded.iter().skip(at).filter(is_same).find_map(|other| other.reason.as_deref());
            look.reason = given.or(earlier).map(Into::into);
            if look.reason.is_none() {
                unexplained.insert(look.entry.clone());
            }
        }
    }
    ensure!(
        unexplained.is_empty(),
        "these entries, or the label maps, were changed after they had seen the test documents: {}. Say \
         why with --reason \"...\", which the bundle will print (rule: Ledger)",
        wording::list(unexplained)
    );
    Ok(())
}

/// The run's experiment on the entries that were scored, with no path or key of this machine.
fn portable_study(run: &Run) -> Study {
    let mut experiment = run.study.experiment.clone();
    let scored: BTreeSet<&str> =
        run.account.entries.iter().map(|(name, facts)| family(name, &facts.sweep)).collect();
    let portable = |&name: &&str| {
        let mut references = run.study.experiment.entries.iter();
        let renamed = references.find(|reference| second_name(reference).0 == Some(name));
        renamed.map_or(name.into(), |reference| reference::without_paths(reference))
    };
    experiment.entries = scored.iter().map(portable).collect();

    let ran = run.account.entries_and_members();
    let has_run = |mention: &String| {
        // A combination's member may be named without the combination.
        let is_member =
            |name: &str| !run.account.entries.contains_key(name) && name.ends_with(&format!(".{mention}"));
        ran.iter().any(|(name, facts)| family(name, &facts.sweep) == mention || is_member(name))
    };
    experiment.set.retain(|entry, _| has_run(entry));
    experiment.resources.retain(|entry, _| has_run(entry));
    experiment.address.retain(|entry, url| has_run(entry) && !url.starts_with("unix:"));
    for (key, value) in experiment.set.values_mut().flatten() {
        *value = publishable(key, value.take());
    }
    for judge in &mut experiment.judge {
        judge.model.take_if(|model| model.starts_with('/'));
    }
    for spec in &mut experiment.data {
        // A rerun downloads a pinned dataset of the catalogue, and the pin shows whether that is the same.
        let is_copy = |name: &String| {
            run.account.datasets.get(name).is_some_and(|facts| facts.public.as_ref() == Some(name))
        };
        if spec.sample_hash.is_some() && spec.name.as_ref().is_some_and(is_copy) {
            spec.path = None;
        }
        move_into_data_folder(spec);
    }
    Study { experiment, local: LocalOptions { locks: Some("locks".into()), ..LocalOptions::default() } }
}

/// Whoever runs the bundle's study again puts the files under `data/`.
fn move_into_data_folder(spec: &mut Spec) {
    if let Some(path) = &spec.path {
        let name = DatasetSource::own(spec).name;
        let ending = path.extension().map_or(String::new(), |ending| format!(".{}", ending.display()));
        spec.path = Some(format!("data/{}{ending}", files::file_name(&name)).into());
        spec.name = Some(name);
    }
    if let Some(path) = &mut spec.facts {
        *path = Path::new("data").join(&*files::last_name(path));
    }
    for path in spec.generate.iter_mut().flat_map(|recipe| &mut recipe.templates) {
        *path = Path::new("data").join(&*files::last_name(path));
    }
}

/// A bundle that is being put together, with all that must not turn up in it.
#[derive(Default)]
struct Draft {
    tree: Tree,
    screen: Screen,
}

impl Draft {
    fn add_track(&mut self, answered: &AnsweredRun, mut attacks: Vec<Attack>) -> Result<ScoredRun> {
        let AnsweredRun { run, contents, .. } = answered;
        let account = &run.account;
        let track = account.track;
        let counted = answered.tallies()?;
        let scores = counted.summarise(account);
        let chrf = contents.chrf(account)?;

        for mut tally in counted.tallies {
            if account.dataset(&tally.name)?.publish == Publish::ScoresAndIds {
                let ids = tally.units.iter().map(|unit| &unit.id);
                self.screen
                    .said("a document's id", ids.filter(|id| !id.bytes().all(|byte| byte.is_ascii_digit())));
                let path = formats::counts_path(track, &tally.name);
                tally.number_groups_and_annotators();
                let counts = CountsFile { format: CountsFile::FORMAT, tally };
                self.tree.insert(path, serde_json::to_vec(&counts)?);
            }
        }
        for stored in &contents.datasets {
            let name = &stored.dataset;
            let facts = account.dataset(name)?;
            if facts.publish == Publish::ScoresAndIds && account.has_gold_spans(name) {
                let predictions = predictions(&AlignedAnswers::of_run(account, stored)?.detection());
                self.tree.insert(formats::predictions_path(track, name), serde_json::to_vec(&predictions)?);
            }
            self.screen.protect(name, &stored.documents, facts.origin != Origin::Generated);
        }
        for attack in &mut attacks {
            if account.dataset(&attack.dataset)?.publish != Publish::ScoresAndIds {
                attack.credits = None;
            }
            self.tree.insert(formats::attack_path(track, &attack.dataset), files::dense_json(attack)?);
        }
        self.screen.said_in(account);

        let file = AccountFile { format: AccountFile::FORMAT, account: account.clone(), chrf };
        self.tree.insert(formats::scores_path(track), files::dense_json(&scores)?);
        self.tree.insert(formats::account_path(track), files::json(&file)?);
        for (entry, (name, text)) in &run.locks {
            if !account.not_run.contains_key(entry) {
                self.tree
                    .insert(format!("locks/{}/{name}", files::file_name(entry)), text.clone().into_bytes());
            }
        }
        Ok(ScoredRun { account: file.account, scores, chrf: file.chrf, attacks })
    }
}

fn predictions(detection: &Detection) -> PredictionsFile {
    let named = |span: &Typed| (span.start, span.end, detection.types.name(span.kind).into());
    let mut entries = BTreeMap::new();
    for (place, entry) in detection.entries.iter().enumerate() {
        let mut predicted = Vec::new();
        for (at, document) in detection.documents.iter().enumerate() {
            predicted.push(match detection.predictions(place, at, &Text::new(&document.text)) {
                Ok(spans) => Predicted::Spans(spans.iter().map(named).collect()),
                Err(kind) => Predicted::Failed(kind),
            });
        }
        entries.insert(entry.name.clone(), predicted);
    }
    let ids = detection.documents.iter().map(|document| document.id.to_string()).collect();
    PredictionsFile { format: PredictionsFile::FORMAT, ids, entries }
}
