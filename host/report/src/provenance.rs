//! What each dataset is, and how much of it was scored.

use leakmeter_data::{DatasetFacts, Origin};
use leakmeter_messages::wording::{count, list};
use leakmeter_protocol::scores::DatasetScores;
use leakmeter_protocol::splits::Part;

use crate::Results;

/// What the data is, and what was assumed of it.
pub fn origin(facts: &DatasetFacts) -> String {
    let public = facts.public.as_deref().unwrap_or("(unnamed)");
    let mut sentences = match facts.origin {
        Origin::Generated => {
            "Synthetic text from model-written templates; it does not replace real data.".into()
        }
        Origin::Own => "Your own file, which no tool is assumed to have seen.".into(),
        Origin::Copy => format!("A local copy of the public dataset {public}, or of a part of it."),
        Origin::Sample => format!("A local sample of the public dataset {public}."),
        Origin::Catalogue => format!("The public dataset {public}."),
    };
    if let Some(lang) = &facts.assumed_lang {
        sentences += &format!(" Documents that name no language were assumed to be in `{lang}`.");
    }
    if facts.planted {
        sentences += " Its gold is planted. Over-masking counts the decoys and the words that carry the values, \
                      and not the text around them.";
    }
    if !facts.labelling.is_empty() {
        sentences += &format!(" {}", facts.labelling.caveat());
    }
    sentences
}

/// `115 of 144, test part`
pub fn used(facts: &DatasetFacts) -> String {
    let part = match facts.part {
        Part::All => "all parts".into(),
        Part::Dev | Part::Test => format!("{} part", facts.part.name()),
    };
    format!("{} of {}, {part}", count(facts.used), count(facts.documents))
}

/// How much of the gold was scored.
pub fn coverage(data: &DatasetScores) -> String {
    let coverage = &data.coverage;
    let mut words = format!("scored {} of {} gold spans", count(coverage.scored), count(coverage.total));
    if data.entries.values().any(|row| !row.by_annotator.is_empty()) {
        words += ", with each document counted once for each of its annotators";
    }
    if !coverage.left_out.is_empty() {
        let left_out = coverage.left_out.iter().map(|(name, spans)| format!("{name} {}", count(spans)));
        words += &format!("; left out: {}", list(left_out));
    }
    words
}

/// The coverage as the end of a sentence, for a task that has spans to cover.
pub fn coverage_clause(results: Results, data: &DatasetScores) -> String {
    if results.task().gives_spans() { format!("; {}", coverage(data)) } else { String::new() }
}
