//! Scoring rewritten text: what is kept of each rewrite, and how it becomes figures.

mod client;
mod encoder;
pub mod panel;
mod questions;

use std::collections::BTreeMap;

use anyhow::Result;
use leakmeter_protocol::rewrite::correlation::Correlation;
use leakmeter_protocol::rewrite::leakage::{Assessment, Item};
use leakmeter_protocol::rewrite::similarity;
use leakmeter_protocol::tally::{Figure, Figures};
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::runs::account::{Correlated, Judging};
use crate::runs::{Run, Shelved};
use crate::store::{Parcel, Store};

/// The built-in judge, which applies the leak rule.
pub const LITERAL: &str = "literal";

/// The share of records with something to protect. An unchanged text leaks that much.
pub const WITH_ITEMS: &str = "with_items_rate";

pub struct Original {
    pub text: String,
    /// Its protected items, where it has gold.
    pub gold: Option<Vec<Item>>,
}

/// One entry's rewrite of one document. It holds text, so it stays in the store.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    /// `None` when the entry failed on the document.
    pub text: Option<String>,
    /// A detector's values and their types.
    pub detections: Option<Vec<(String, String)>>,
    pub similarity: Figures,
    /// Whether the original has anything to protect, where that is known.
    pub has_items: Option<bool>,
    /// One for each judge, the literal one last.
    pub verdicts: Vec<Verdict>,
    /// The first rewrite, if the entry was able to repair it.
    pub before: Option<String>,
    pub verdicts_before: Option<Vec<Verdict>>,
    pub repairs: u32,
}

/// By entry, one for each document.
pub type Records = BTreeMap<String, Vec<Record>>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Verdict {
    pub judge: String,
    pub has_leakage: bool,
    pub has_utility: bool,
    pub assessment: Assessment,
    pub figures: Figures,
    /// What each reason is about, and the reason.
    pub reasons: Vec<(String, String)>,
}

/// Leakage by the first judge that is asked for it, and utility likewise.
fn leading(verdicts: &[Verdict]) -> Assessment {
    let first = |has: fn(&Verdict) -> bool| {
        verdicts.iter().find(|verdict| has(verdict)).map(|verdict| verdict.assessment).unwrap_or_default()
    };
    let (leakage, utility) = (first(|verdict| verdict.has_leakage), first(|verdict| verdict.has_utility));
    Assessment { utility: utility.utility, unjudged: leakage.unjudged || utility.unjudged, ..leakage }
}

impl Record {
    /// A measure's plain name is the first judge's that gives it. Where judges overlap, each also
    /// has its own, as `MEASURE/JUDGE`.
    pub fn figures(&self, judging: Option<&Judging>) -> Figures {
        let tolerance = judging.map(|judging| judging.risk_tolerance).unwrap_or_default();
        let (lead, mut figures) = (leading(&self.verdicts), self.similarity.clone());
        figures.extend(lead.figures(tolerance));
        figures.insert(WITH_ITEMS.into(), Figure::flag(self.has_items));
        if self.verdicts.len() > 1 {
            figures.insert("unjudged_rate".into(), Figure::flag(Some(lead.unjudged)));
        }
        for verdict in self.verdicts.iter().rev() {
            figures.extend(verdict.figures.clone());
            let mut own = verdict.assessment.figures(tolerance);
            own.retain(|name, _| ["weighted_leakage_rate", "utility_score"].contains(&name.as_str()));
            let overlaps = self.verdicts.len() > 2 || (self.verdicts.len() == 2 && verdict.judge == LITERAL);
            figures.extend(
                own.into_iter()
                    .chain(verdict.figures.clone())
                    .filter(|_| overlaps)
                    .map(|(name, figure)| (format!("{name}/{}", verdict.judge), figure)),
            );
        }
        if let Some(before) = self.verdicts_before.as_deref().map(leading) {
            figures.extend(
                before
                    .figures(tolerance)
                    .into_iter()
                    .map(|(name, figure)| (format!("{name}_before_repair"), figure)),
            );
            figures.insert("repairs".into(), Figure::Mean(Some(self.repairs.into())));
        }
        figures
    }
}

/// Whether no judge has a part in this measure.
pub fn is_similarity(measure: &str) -> bool {
    let name = measure.split('/').next().unwrap_or(measure);
    similarity::LEXICAL.contains(&name)
        || ["cosine", "bertscore", "unchanged_rate", "support_size"].contains(&name)
}

pub fn shelve_records(
    shelved: &mut BTreeMap<String, Shelved>,
    records: &BTreeMap<String, Records>,
    store: &Store,
) -> Result<()> {
    for (name, shelved) in shelved {
        shelved.records =
            records.get(name).map(|records| store.shelve(name, Parcel::of(records)?)).transpose()?;
    }
    Ok(())
}

pub fn stored_records(run: &Run, store: &Store) -> Result<BTreeMap<String, Records>> {
    run.shelved
        .iter()
        .filter_map(|(name, shelved)| {
            Some(store.fetch(name, shelved.records.as_ref()?).map(|records| (name.clone(), records)))
        })
        .collect()
}

/// Adds the lexical measures, and those of each encoder, to every record that has a text.
/// The default encoder, which nobody asked for, is done without if it cannot be had.
pub fn measure_similarity(
    originals: &[Original],
    records: &mut Records,
    encoders: Option<&[String]>,
    home: &Home,
    cpus: Option<&str>,
    log: &std::path::Path,
) -> Result<()> {
    let mut all: Vec<(usize, &mut Record)> = records
        .values_mut()
        .flat_map(|records| records.iter_mut().enumerate())
        .filter(|(_, record)| record.text.is_some())
        .collect();
    // Rewrites of one original go together, so that it is encoded once.
    all.sort_by_key(|(at, _)| &originals[*at].text);
    let texts: Vec<String> = all.iter().filter_map(|(_, record)| record.text.clone()).collect();
    let pairs: Vec<(&str, &str)> =
        all.iter().zip(&texts).map(|((at, _), text)| (originals[*at].text.as_str(), text.as_str())).collect();
    all.iter_mut().zip(&pairs).for_each(|((_, record), (original, text))| {
        record.similarity.extend(similarity::lexical(original, text))
    });
    let is_foreign = |text: &str| {
        text.chars().filter(|c| c.is_alphabetic()).map(|c| if c.is_ascii() { -1 } else { 1 }).sum::<i64>() > 0
    };
    let foreign = originals.iter().filter(|original| is_foreign(&original.text)).count();
    if foreign > 0 {
        crate::console::warn(format_args!(
            "{foreign} originals are mostly in letters that ROUGE does not see, since they are not ASCII. Its figures say nothing of those"
        ));
    }
    for name in encoder::chosen(encoders)?.iter().filter(|_| !pairs.is_empty()) {
        match encoder::compare(name, &pairs, home, cpus, log) {
            Err(error) if encoders.is_none() => {
                crate::console::warn(format_args!("there is no cosine or BERTScore: {error:#}"))
            }
            figures => all
                .iter_mut()
                .zip(figures?)
                .for_each(|((_, record), figures)| record.similarity.extend(figures)),
        }
    }
    Ok(())
}

/// Within each group of records: each model judge's leakage against the other judges' and against
/// each similarity measure.
pub fn correlations(groups: &BTreeMap<String, Vec<&Record>>) -> Vec<Correlated> {
    let mut table = Vec::new();
    for (entry, records) in groups {
        let series = |record: &&Record| {
            let judged = record.verdicts.iter().flat_map(|verdict| {
                let scores = verdict
                    .figures
                    .iter()
                    .filter(|(name, _)| name.starts_with("leakage_score"))
                    .map(|(name, figure)| (name.as_str(), figure.value()));
                let rate = ("weighted_leakage_rate", verdict.assessment.leakage.map(|leakage| leakage.rate));
                scores.chain([rate]).map(|(name, value)| {
                    ((u8::from(verdict.judge == LITERAL), format!("{name}/{}", verdict.judge)), value)
                })
            });
            let similar = record
                .similarity
                .iter()
                .filter(|(name, _)| !["unchanged_rate", "support_size"].contains(&name.as_str()));
            let all = judged.chain(similar.map(|(name, figure)| ((2, name.clone()), figure.value())));
            all.filter_map(|(name, value)| Some((name, value?))).collect::<BTreeMap<_, _>>()
        };
        let rows: Vec<_> = records.iter().filter(|record| record.text.is_some()).map(series).collect();
        let names: std::collections::BTreeSet<_> = rows.iter().flat_map(BTreeMap::keys).collect();
        for (a, b) in names
            .iter()
            .filter(|a| a.0 == 0)
            .flat_map(|a| names.iter().filter(move |b| a < *b).map(move |b| (a, b)))
        {
            let pairs: Vec<(f64, f64)> =
                rows.iter().filter_map(|row| row.get(a).copied().zip(row.get(b).copied())).collect();
            table.push(Correlated {
                entry: entry.clone(),
                a: a.1.clone(),
                b: b.1.clone(),
                correlation: Correlation::of(&pairs),
            });
        }
    }
    table
}
