//! The way back from published totals to a tally, for checking a dataset that has no per-document counts.

use std::collections::BTreeMap;

use crate::scores::{Block, DatasetScores, RowScores};
use crate::tally::{Details, Row, Tally, Unit};
use crate::views::View;

/// More than any dataset needs. A total beyond it was made up.
const MOST_PIECES: u64 = 1 << 12;
const PIECE: u64 = u32::MAX as u64;

/// A tally in which each language is one document, or a few where a total is too large for one.
/// It gives back every value and average, though no interval. `None` if a count is missing or absurd.
pub fn tally_of_totals(name: &str, scores: &DatasetScores) -> Option<Tally> {
    let ordered = |block: &Block| {
        scores.columns.iter().map(|c| block.counts.get(c).copied()).collect::<Option<Vec<u64>>>()
    };
    let rows = scores.entries.values().chain(scores.controls.values());
    let views = rows.flat_map(|row| View::ALL.map(|view| row.view(view))).flatten();
    let counts = views.flat_map(|pooled| pooled.by_language.values()).flat_map(|block| block.counts.values());
    let pieces = Some(counts.max()?.div_ceil(PIECE).max(1)).filter(|&pieces| pieces <= MOST_PIECES)?;
    let row = |(name, row): (&String, &RowScores)| {
        let mut views = BTreeMap::new();
        for view in View::ALL {
            let Some(pooled) = row.view(view) else { continue };
            let totals: Vec<Vec<u64>> = pooled.by_language.values().map(ordered).collect::<Option<_>>()?;
            let totals = totals.concat();
            let piece =
                |at: u64| totals.iter().map(move |total| total.saturating_sub(at * PIECE).min(PIECE) as u32);
            views.insert(view, (0..pieces).flat_map(piece).collect());
        }
        let annotators = row.masking.iter().flat_map(|masking| &masking.by_annotator).enumerate();
        let misses = row.by_annotator.iter().enumerate();
        let details = Details {
            by_type: row
                .by_type
                .iter()
                .map(|(name, block)| Some((name.clone(), ordered(block)?)))
                .collect::<Option<_>>()?,
            by_position: row.by_position.iter().map(|p| (p.from, [p.gold, p.partial_gold_hits])).collect(),
            missed_by_position: row.by_position.iter().filter_map(|p| Some((p.from, p.missed?))).collect(),
            outcomes: Vec::new(),
            curve: row
                .curve
                .iter()
                .map(|point| Some((point.threshold, ordered(&point.block)?)))
                .collect::<Option<_>>()?,
            operating_points: row
                .operating_points
                .iter()
                .map(|point| (point.target, point.threshold))
                .collect(),
            masking: annotators.map(|(at, counts)| (format!("{at:04}"), counts.clone())).collect(),
            misses_by_annotator: misses
                .map(|(at, own)| (format!("{at:04}"), [own.values, own.missed]))
                .collect(),
            own_output: row.own_output.as_ref().map(|own| [own.gold, own.leaked_full, own.leaked_partial]),
            notes: row.notes.clone(),
            probe: row.probe.as_ref().map(|own| own.counts.clone()),
        };
        Some((
            name.clone(),
            Row { standing: row.standing.clone(), views, failures: row.failures.clone(), details },
        ))
    };
    let languages = scores.entries.values().next()?.full.by_language.keys();
    Some(Tally {
        name: name.into(),
        kind: scores.kind,
        columns: scores.columns.clone(),
        coverage: scores.coverage.clone(),
        types: scores.types.clone(),
        units: (0..pieces)
            .flat_map(|_| languages.clone())
            .map(|lang| Unit { id: lang.into(), group: lang.into(), lang: lang.into() })
            .collect(),
        values: None,
        entries: scores.entries.iter().map(row).collect::<Option<_>>()?,
        controls: scores.controls.iter().map(row).collect::<Option<_>>()?,
    })
}
