//! The report stage: from scores and a run's account to the terminal, a page and a write-up.

mod charts;
mod detectors;
pub mod errors;
pub mod html;
pub mod judges;
pub mod markdown;
pub mod model;
pub mod record;
mod rewriters;
pub mod speed;
pub mod spreadsheet;
mod tables;
pub mod terminal;
mod verdict;

use anyhow::Result;
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::scores::{Scores, Tables};
use leakmeter_protocol::tracks::Track;
use leakmeter_protocol::views::View;

use crate::runs::Held;
use crate::runs::account::{Account, Speed};
use crate::score;
use model::{Block, Chrf, Edition, Section};
pub use tables::INTERVAL_KEY;

/// Raise it with any change to what the pages say, so that `verify` does not hold the pages of an
/// older bundle to today's wording.
pub const LAYOUT: u32 = 1;

/// One track's sections.
#[derive(serde::Serialize)]
pub struct Pane {
    pub name: String,
    pub sections: Vec<Section>,
}

/// The one costly measure, computed only for reports.
pub fn chrf(account: &Account, held: &mut [Held]) -> Result<Chrf> {
    let scored = held
        .iter_mut()
        .filter(|held| account.settings.task == Task::Detect && account.datasets[&held.name].labelled);
    scored
        .map(|held| {
            Ok((
                held.name.clone(),
                score::detection(
                    &account.entries,
                    &account.datasets[&held.name.clone()],
                    held,
                    |detection| detection.chrf(),
                )?,
            ))
        })
        .collect()
}

/// Averages say something new only over several datasets or languages.
fn adds_to_the_datasets(tables: &Tables, scores: &Scores) -> bool {
    let cells = scores
        .datasets
        .values()
        .filter(|data| data.kind == tables.kind)
        .flat_map(|data| data.entries.values().take(1));
    cells.map(|row| row.full.by_language.len()).sum::<usize>() > 1
}

/// What a reader must know before any figure.
fn cautions(account: &Account) -> Vec<String> {
    let exploratory = account
        .exploratory
        .iter()
        .map(|why| format!("This run is exploratory, and cannot be published as a comparison: {why}."));
    let not_run = account.not_run.iter().map(|(name, why)| format!("{name} is left out: it {why}."));
    let relayed = account.entries.iter().filter_map(|(name, facts)| {
        Some(format!("{name} sent text to {}, through the host's relay.", facts.endpoint.as_ref()?))
    });
    let judges = account.judging.iter().flat_map(|judging| {
        [judges::described(&judging.judges), vec![judges::NO_CERTIFICATE.into()]].concat()
    });
    exploratory.chain(not_run).chain(relayed).chain(judges).collect()
}

fn answer(Edition { account, scores, .. }: &Edition) -> Section {
    let (mut blocks, baseline) = (vec![Block::List(cautions(account))], account.baseline.as_deref());
    for (name, facts) in &account.datasets {
        let data = scores.datasets.get(name);
        let coverage = data
            .filter(|_| scores.settings.task == Task::Detect)
            .map(|data| format!("; {}", verdict::coverage(data)))
            .unwrap_or_default();
        let sentences = data
            .map_or(vec!["This text has no gold, so there is no score and no ranking.".into()], |data| {
                verdict::of_dataset(data, &scores.settings, baseline)
            });
        blocks.extend([
            Block::Heading(format!("On {name}")),
            Block::List(sentences),
            Block::Note(format!(
                "{} Documents: {}{coverage}.",
                verdict::provenance(facts),
                verdict::used(facts)
            )),
        ]);
    }
    for tables in scores
        .tables
        .iter()
        .filter(|tables| tables.view == View::Full && adds_to_the_datasets(tables, scores))
    {
        blocks.extend([
            Block::Heading(format!("Over all {}", tables.kind.title())),
            Block::List(verdict::of_tables(tables, &scores.settings, baseline)),
        ]);
    }
    Section::new("The answer", blocks).leading()
}

fn comparisons(edition: &Edition) -> Vec<Section> {
    let (scores, account, none) = (&edition.scores, Some(&edition.account), Default::default());
    let of_view = |view: View| {
        let mut blocks = Vec::new();
        for of_kind in scores.tables.iter().filter(|tables| tables.view == view) {
            let (kind, pairs) =
                (of_kind.kind.title(), Vec::from_iter(of_kind.pairwise.iter().map(|on| &on.pair)));
            let headline = verdict::headline_pairs(pairs.iter().copied());
            let measure = headline.first().map(|pair| model::title(&pair.metric)).unwrap_or_default();
            let same = of_kind.same_set.values().next().map(|row| verdict::basis(&row.basis));
            let same_for_all = same.is_some()
                && of_kind
                    .own
                    .iter()
                    .all(|(name, own)| of_kind.same_set.get(name).is_some_and(|row| row.basis == own.basis));
            blocks.extend([
                Block::Heading(format!("Means over {kind}")),
                tables::matrix(&format!("Pairwise: the row's {measure} less the column's, on what is clean for both. A win is a Holm-corrected p below 0.05"), &headline),
                Block::Text(if same.is_none() && view != View::Supported { "There is no same-set table: no dataset is clean for all entries in a language that all claim." } else { "" }.into()),
                tables::averages(&format!("Same set: {}", same.unwrap_or_default()), &of_kind.same_set, &of_kind.same_set_controls, account),
                if same_for_all { Block::Note("The own table is the same, since every entry is clean on the same data.".into()) } else { tables::averages("Own: each entry on its clean datasets and claimed languages. Not a ranking", &of_kind.own, &none, account) },
                tables::averages("Reported apart, since these entries may have seen the data", &of_kind.unknown, &none, account),
                tables::pair_list("Every pair and measure", &pairs),
            ]);
        }
        Section::new("Pairs and averages", blocks).of(view)
    };
    View::ALL.map(of_view).into()
}

fn pane(edition: &Edition, all: &[Edition], speed: Option<&Speed>) -> Pane {
    let task = edition.scores.settings.task;
    let (leading, details) = match task {
        Task::Detect => (detectors::leading(edition, speed), detectors::details(edition)),
        _ => (rewriters::leading(edition), rewriters::details(edition)),
    };
    let of_track = |track: Track| all.iter().find(|other| other.account.track == track);
    let unlabelled = edition.scores.unlabelled.iter().map(|(name, findings)| {
        Section::new(format!("Finds in {name}"), tables::findings(findings)).leading()
    });
    let mut failures = detectors::each("Failures", edition, |name, data| {
        vec![tables::failures(
            &format!("{name}: failed documents by kind"),
            data,
            tables::leading_measures(task, data).first().map_or("completion_rate", String::as_str),
        )]
    });
    failures.blocks.extend(
        (failures.blocks.is_empty() && !edition.scores.datasets.is_empty())
            .then(|| Block::Text("Every entry answered every scored document.".into())),
    );
    let sections = [answer(edition)]
        .into_iter()
        .chain(leading)
        .chain(unlabelled)
        .chain(comparisons(edition))
        .chain([record::contamination(edition)])
        .chain(details);
    let sections = sections.chain(
        of_track(Track::Default)
            .zip(of_track(Track::Tuned))
            .map(|(untuned, tuned)| detectors::tracks(untuned, tuned)),
    );
    let sections = sections
        .chain([failures])
        .chain(speed.map(|speed| Section::new("Speed", speed::blocks(speed))))
        .chain(record::sections(&edition.account));
    Pane {
        name: edition.account.track.name().into(),
        sections: sections.filter(|section| !section.blocks.is_empty()).collect(),
    }
}

pub fn panes(editions: &[Edition], speed: Option<&Speed>) -> Vec<Pane> {
    editions.iter().map(|edition| pane(edition, editions, speed)).collect()
}
