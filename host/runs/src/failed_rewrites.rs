//! A failed rewrite keeps nothing and leaks everything, so that failing never improves a mean.

use std::collections::BTreeMap;

use leakmeter_protocol::measures::{MeasureBasis, MeasureId, MeasureKey, OnFailure};
use leakmeter_protocol::tally::{Figure, Figures};
use leakmeter_protocol::tasks::rewrite::BEFORE_REPAIR;

use crate::rewrites::Rewrites;

/// Gives each failed rewrite the figures that it lacks. `figures` holds each entry's, by document.
pub fn count_failures(rewrites: &Rewrites, figures: &mut BTreeMap<&str, Vec<Figures>>) {
    // Every rewrite has a likeness. Other measures, such as those of repair, belong to some entries alone.
    let mut of_all = largest(figures.values().flatten());
    let is_likeness = |key: MeasureKey| key.id.declaration().basis == MeasureBasis::Likeness;
    of_all.retain(|name, _| MeasureKey::parse(name).is_some_and(is_likeness));
    for (&entry, own) in figures {
        count_the_unflagged(own);
        let mut measured = largest(own.iter());
        measured.extend(of_all.clone());
        for (rewrite, earned) in rewrites[entry].iter().zip(own) {
            if rewrite.text.is_none() {
                fill_in(&measured, earned);
            }
        }
    }
}

/// A record of unknown leakage is flagged for review or has no figure, so the flagged alone would make 100%.
fn count_the_unflagged(documents: &mut [Figures]) {
    let review = MeasureId::NeedsHumanReview.name();
    let mut flags = Vec::from_iter(documents.iter_mut().filter_map(|figures| figures.get_mut(review)));
    if flags.iter().any(|flag| flag.value().is_some()) {
        flags.retain(|flag| flag.value().is_none());
        flags.into_iter().for_each(|flag| *flag = Figure::flag(Some(false)));
    }
}

/// For each measure that has a value in any document, the figure with the most tries.
fn largest<'a>(documents: impl Iterator<Item = &'a Figures>) -> Figures {
    let tries = |figure: &Figure| match figure {
        Figure::Mean(_) => 1,
        Figure::Share(_, tries) => *tries,
    };
    let mut largest = Figures::new();
    for (name, figure) in documents.flatten().filter(|(_, figure)| figure.value().is_some()) {
        if largest.get(name).is_none_or(|known| tries(known) < tries(figure)) {
            largest.insert(name.clone(), *figure);
        }
    }
    largest
}

fn fill_in(measured: &Figures, earned: &mut Figures) {
    for (name, like) in measured {
        let has_value = earned.get(name).is_some_and(|figure| figure.value().is_some());
        let Some(key) = MeasureKey::parse(name).filter(|_| !has_value) else { continue };
        let figure = match (key.id.declaration().on_failure, like) {
            (OnFailure::LeftOut, _) => None,
            (OnFailure::Scores(value), Figure::Mean(_)) => Some(Figure::Mean(Some(value))),
            (OnFailure::Scores(value), &Figure::Share(_, tries)) => {
                Some(Figure::Share(value as u32 * tries, tries))
            }
            (OnFailure::NothingHidden, _) => {
                let repaired = BEFORE_REPAIR.into_iter().find(|&(_, before)| before == key.id);
                repaired.and_then(|(after, _)| earned.get(after.name()).copied())
            }
        };
        earned.extend(figure.map(|figure| (name.clone(), figure)));
    }
}
