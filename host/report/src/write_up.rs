//! A bundle's short write-up: the conclusion, one table, what ran, what would change the verdict, and the limits.

use leakmeter_data::DatasetFacts;
use leakmeter_messages::wording::{count, joined};
use leakmeter_protocol::json_reading::READ_JSON;
use leakmeter_protocol::ledger::Look;
use leakmeter_protocol::scores::headline_pairs;
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tracks::Track;
use leakmeter_runs::ScoredRun;
use leakmeter_runs::account::EntryFacts;

use crate::first_screen::{self, Overview};
use crate::model::{Block, Section, Tier};
use crate::recommendation::evidence;
use crate::verdict::answer::Answer;
use crate::verdict::changes;
use crate::{Results, cautions, probe, provenance, record, survey};

/// `runs` are the tracks of one study, in order, and `first` is the first of them.
pub fn sections(first: &ScoredRun, runs: &[ScoredRun]) -> Vec<Section> {
    if let Some(evidence) = evidence::section(first) {
        return vec![evidence, Section::new("Limits", [Block::List(limits(runs, of_datasets(first)))])];
    }
    let tuned = runs.iter().find(|run| run.account.track == Track::Tuned);
    let beside = tuned.filter(|_| runs.len() > 1).and_then(|tuned| Answer::all(tuned.into()).next());
    let in_full = |conclusion: Vec<Block>, changes: Vec<String>| {
        vec![
            Section::new("Conclusion", conclusion),
            Section::new("Versions and settings", [Block::List(versions(first, tuned))]),
            Section::new("What would change the verdict", [Block::List(changes)]),
        ]
    };
    let (mut sections, of_data) =
        match Answer::all(first.into()).next().filter(|_| !first.scores.datasets.is_empty()) {
            Some(answer) if answer.results.is_all_planted() => {
                let versions = Section::new("Versions and settings", [Block::List(versions(first, tuned))]);
                (vec![probe::conclusion(answer.results), versions], of_datasets(first))
            }
            None => (in_full(first_screen(first), verdicts(first)), of_datasets(first)),
            Some(answer) if answer.scored().len() > 1 => {
                (survey::sections(answer, beside), survey::limits(answer))
            }
            Some(answer) => {
                (in_full(of_detectors(answer, beside), changes::sentences(answer)), of_datasets(first))
            }
        };
    sections.push(Section::new("Limits", [Block::List(limits(runs, of_data))]));
    sections.retain(|section| !section.blocks.is_empty());
    sections
}

/// Without the cautions, which stand among the limits.
fn first_screen(run: &ScoredRun) -> Vec<Block> {
    let cautions = cautions::cautions(&run.account);
    let sections = first_screen::sections(run, None).into_iter();
    let blocks = sections
        .filter(|section| section.place == Tier::FirstScreen)
        .take(1)
        .flat_map(|section| section.blocks);
    blocks.filter(|block| !matches!(block, Block::Note(note) if cautions.contains(note))).collect()
}

fn verdicts(run: &ScoredRun) -> Vec<String> {
    let results = Results::from(run);
    let mut sentences = Vec::new();
    if results.task() == Task::Rewrite {
        sentences.push(
            "What you need kept decides the choice, and another judge may find other things kept.".into(),
        );
    }
    for attack in &run.attacks {
        sentences.push(format!(
            "On {}, the attacker chooses among {} people. With more people it links fewer, and with more background \
             or a language model it links more.",
            attack.dataset,
            count(attack.people)
        ));
    }
    for (name, data) in &run.scores.datasets {
        let pairs = headline_pairs(&data.pairs);
        let close = pairs.iter().filter(|pair| pair.withheld.is_none() && pair.winner.is_none()).count();
        if let Some(pair) = pairs.first().filter(|_| close > 0) {
            let measure = crate::model::title_of(&pair.metric);
            let all = pairs.len();
            sentences.push(format!(
                "On {name}, more documents could settle {close} of the {all} gaps in {measure}."
            ));
        }
    }
    sentences
}

fn of_detectors(answer: Answer, tuned: Option<Answer>) -> Vec<Block> {
    let mut blocks = vec![Block::Answer(answer.sentences())];
    let mut overview = Overview::of(answer, None);
    if let Some(tuned) = tuned {
        blocks.push(Block::Text(format!(
            "With each tool's settings tuned on other documents: {}",
            tuned.opening()
        )));
        for mut row in Overview::of(tuned, None).rows {
            let Some(at) = overview.rows.iter().position(|own| own[0].text == row[0].text) else { continue };
            if row.iter().map(|cell| &cell.text).ne(overview.rows[at].iter().map(|cell| &cell.text)) {
                row[0].text += ", tuned";
                overview.rows.insert(at + 1, row);
            }
        }
        overview.caption += ". A tuned row stands where tuning changed a figure";
    }
    blocks.extend([overview.table(), Block::Note(first_screen::terms(answer))]);
    blocks.extend(answer.scored().first().map(first_screen::chart));
    blocks
}

fn versions(run: &ScoredRun, tuned: Option<&ScoredRun>) -> Vec<String> {
    let tuned = tuned.map(|tuned| tuned.account.entries_and_members());
    let mut lines = Vec::new();
    for (name, facts) in run.account.entries_and_members() {
        let tuning = tuned.as_ref().and_then(|all| all.get(name)?.tuning.as_ref());
        let chosen = tuning.and_then(|tuning| tuning.candidates.get(tuning.chosen));
        let settings = match chosen.filter(|chosen| !chosen.settings.is_empty()) {
            Some(chosen) => format!(" Tuned: {}.", record::settings(&chosen.settings)),
            None => String::new(),
        };
        let family = leakmeter_protocol::tally::family(name, &facts.sweep);
        lines.push(format!("{family}: {}.{settings}", version(facts)));
    }
    lines.dedup();
    lines
}

pub(crate) fn version(facts: &EntryFacts) -> String {
    if let Some(combined) = &facts.combined {
        return combined.described();
    }
    let stated = facts.startup.as_ref().map(|startup| startup.tool_version.as_str());
    let library = facts.kind.library().map_or(String::new(), |library| format!("{library} "));
    let tool = stated.filter(|version| !version.is_empty()).map(|version| format!("{library}{version}"));
    let model = match (&facts.model.name, &facts.model.revision) {
        (name, Some(revision)) => {
            Some(format!("{} at {revision:.12}", name.as_deref().unwrap_or("its model")))
        }
        (name, None) => name.clone(),
    };
    let reading = facts.config.get(READ_JSON).map(|own| format!("{READ_JSON} = {own}"));
    let parts = [tool, model, reading, facts.non_commercial.then(|| "not for commercial use".into())];
    let parts = Vec::from_iter(parts.into_iter().flatten());
    if parts.is_empty() { "no version is stated".into() } else { joined(parts, ", ") }
}

fn of_datasets(run: &ScoredRun) -> Vec<String> {
    let of_dataset = |(name, facts): (&String, &DatasetFacts)| {
        let caveat = facts.caveat.as_ref().map_or(String::new(), |caveat| format!(" {caveat}"));
        format!("{name} ({}): {}{caveat}", provenance::used(facts), provenance::origin(facts))
    };
    run.account.datasets.iter().map(of_dataset).collect()
}

fn limits(runs: &[ScoredRun], of_data: Vec<String>) -> Vec<String> {
    let mut limits =
        vec!["A score describes a sample. It does not show that any text is anonymous.".to_owned()];
    limits.extend(of_data);
    let changes = runs.iter().flat_map(|run| &run.account.looks).filter(|look| look.changed);
    let changes = changes.filter_map(|Look { entry, reason, .. }| {
        let reason = reason.as_ref()?.trim_end_matches('.');
        Some(format!(
            "The entry {entry} changed after it had seen test documents. The reason given: {reason}."
        ))
    });
    for caution in runs.iter().flat_map(|run| cautions::cautions(&run.account)).chain(changes) {
        if !limits.contains(&caution) {
            limits.push(caution);
        }
    }
    limits
}
