//! From scores and a run's account to findings, and from those to the terminal, a page and a write-up.
//! Everything here returns text. Nothing is printed or written.
//!
//! This crate is internal to leakmeter. Its interface may change in any release.

pub mod attack;
mod by_type;
mod cautions;
mod charts;
mod cleaners;
mod costs;
mod detectors;
pub mod errors;
mod first_screen;
mod fitting;
pub mod html;
mod identifiers;
pub mod judges;
pub mod markdown;
pub mod model;
mod notes;
mod pairs;
mod per_document;
pub mod policy;
mod probe;
mod provenance;
pub mod recommendation;
pub mod record;
mod remarks;
mod results;
mod rewriters;
mod shown;
mod shown_data;
mod shown_rewrites;
mod shown_spans;
pub mod speed;
pub mod spreadsheet;
mod standings;
mod survey;
mod tables;
mod task_sections;
pub mod terminal;
mod verdict;
pub mod why;
mod write_up;

pub use cautions::repairs_sentence;
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tracks::Track;
use leakmeter_protocol::views::View;
use leakmeter_runs::ScoredRun;
use leakmeter_runs::speed::Speed;

use model::{Block, Section, Tier};
use task_sections::TaskSections;

pub use notes::{interval_key, protocol_sentence};
pub use results::{Publishers, Results};

/// The version of the pages. Raise it with any change to what the pages of a bundle under today's protocol would say.
pub const LAYOUT: u32 = 3;

/// One track's sections.
#[derive(Default, serde::Serialize)]
pub struct Pane {
    pub name: String,
    pub sections: Vec<Section>,
    /// For the page's switches: each dataset's name with its kind of text, and the names in its charts.
    pub datasets: Vec<(String, String)>,
    pub entries: Vec<String>,
}

impl Pane {
    fn of(run: &ScoredRun, mut sections: Vec<Section>) -> Self {
        sections.retain(|section| !section.blocks.is_empty());
        let datasets =
            run.account.datasets.keys().map(|name| (name.clone(), Results::from(run).kind_of_text(name)));
        let detectors = run.account.entries.keys().filter(|_| run.scores.settings.task.gives_spans());
        Self {
            name: run.account.track.name().into(),
            sections,
            datasets: datasets.collect(),
            entries: detectors.cloned().collect(),
        }
    }
}

/// One pane for each run. The runs are the tracks of one study.
pub fn panes(runs: &[ScoredRun], speed: Option<&Speed>) -> Vec<Pane> {
    runs.iter().map(|run| pane(run, runs, speed)).collect()
}

/// One track of a leaderboard. Its rows ran on several machines, so it leaves out what describes one run.
pub fn leaderboard(run: &ScoredRun, publishers: &Publishers, sources: Vec<Block>) -> Pane {
    let results = Results::from(run);
    let mut sections = first_screen::sections(run, Some(publishers));
    for section in sections.iter_mut().filter(|section| section.place == Tier::FirstScreen) {
        section.blocks.insert(1, Block::Note(SELF_REPORTED.into()));
    }
    sections.extend(fitting_gains(results));
    sections.push(standings::section(results).at(Tier::Next));
    sections.push(probe::section(results).at(Tier::Next));
    sections.push(Section::new("Who published each row", sources).at(Tier::Next));
    let TaskSections { leading, details } = detectors::sections(run, None);
    sections.push(verdict::section(results));
    sections.extend(leading);
    sections.extend(pairs::sections(results));
    sections.push(record::contamination(run));
    sections.extend(details);
    sections.extend([failures(results), record::entries(&run.account), record::licences(&run.account)]);
    // Counts by document cannot give the types that the joined entries share.
    sections.retain(|section| section.view != Some(View::Shared));
    Pane::of(run, sections)
}

const SELF_REPORTED: &str = "Rows are self-reported until someone reruns them: a bundle shows that its scores \
                                 follow from its counts, but not that the tool gave them.";

fn pane(run: &ScoredRun, all: &[ScoredRun], speed: Option<&Speed>) -> Pane {
    let results = Results::from(run);
    let TaskSections { leading, details } = match results.task() {
        Task::Detect => detectors::sections(run, speed),
        Task::Rewrite => rewriters::sections(results),
        Task::Language => identifiers::sections(results),
        Task::Clean => cleaners::sections(results),
        Task::Embed => TaskSections::default(),
    };
    let on_track = |track: Track| all.iter().find(|other| other.account.track == track);

    let mut sections = first_screen::sections(run, None);
    if let Some(evidence) = recommendation::evidence::section(run) {
        // The answer that follows knows only the policy.
        for section in sections.iter_mut().filter(|section| section.place == Tier::FirstScreen) {
            (section.title, section.place) = ("Against the policy alone".into(), Tier::Next);
        }
        sections.insert(0, evidence);
    }
    if run.account.recommendation.is_none() && results.is_all_planted() {
        // What only another policy hides was not planted.
        let own = run.scores.policy.as_ref().map(policy::title);
        sections.retain(|section| section.policy.is_none() || section.policy == own);
        for section in &mut sections {
            section.place = Tier::BehindContents;
        }
        for section in sections.iter_mut().filter(|section| section.policy.is_some()) {
            section.title = "Against the policy's limits".into();
        }
        sections.insert(0, probe::section(results).at(Tier::FirstScreen));
    } else {
        sections.push(probe::section(results).at(Tier::Next));
    }
    sections.extend(fitting_gains(results));
    for (name, findings) in &run.scores.unlabelled {
        sections.push(
            Section::new(format!("Finds in {name}"), [Block::of_dataset(name, tables::findings(findings))])
                .at(Tier::Next),
        );
    }
    sections.extend(run.attacks.iter().map(|own| attack::section(own, Some(results)).at(Tier::Next)));
    sections.push(verdict::section(results));
    if results.task().gives_spans() && run.account.entries.len() > 1 && !run.scores.datasets.is_empty() {
        sections.push(standings::section(results));
    }
    sections.extend(leading);
    sections.extend(pairs::sections(results));
    sections.push(record::contamination(run));
    sections.extend(details);
    if let Some((untuned, tuned)) = on_track(Track::Default).zip(on_track(Track::Tuned)) {
        sections.extend(detectors::tracks(untuned, tuned));
    }
    sections.push(failures(results));
    sections.push(costs::section(&run.account));
    sections.extend(speed.map(|speed| Section::new("Speed", speed::blocks(speed))));
    sections.extend(record::sections(&run.account));
    Pane::of(run, sections)
}

fn fitting_gains(results: Results) -> Option<Section> {
    verdict::answer::Answer::all(results).next().map(|answer| fitting::section(answer).at(Tier::Next))
}

fn failures(results: Results) -> Section {
    let mut section = results.each_dataset("Failures", |name, data| {
        let headline = results.leading_measures(data).into_iter().next();
        let headline = headline.unwrap_or(MeasureId::CompletionRate.into());
        vec![tables::failures(&format!("{name}: failed documents by kind"), data, &headline)]
    });
    if section.blocks.is_empty() && !results.scores.datasets.is_empty() {
        section.blocks.push(Block::Text("Every entry answered every scored document.".into()));
    }
    section
}
