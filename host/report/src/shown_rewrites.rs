//! For the local page: each rewrite with what leaked from it, or with the words by which an attack linked it.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use leakmeter_messages::wording::{and, count};
use leakmeter_protocol::linking::{Clue, same_word};
use leakmeter_protocol::measures::{MeasureId, MeasureKey};
use leakmeter_protocol::tally::Figure;
use leakmeter_protocol::tasks::rewrite::leakage::literal;
use leakmeter_protocol::tasks::rewrite::places::{Bounds, Haystack, Whereabouts};
use leakmeter_protocol::text::{Text, placed_words};
use leakmeter_runs::account::{Account, Judging};
use leakmeter_runs::attack::{Attack, ShownRecord, ShownVersion};
use leakmeter_runs::outputs::{self, Original};
use leakmeter_runs::rewrites::{LEAKED, Rewrite, Rewrites};
use leakmeter_runs::{AlignedAnswers, StoredAnswers};
use serde_json::{Value, json};

use crate::judges::{UNFIT_MARK, rests_on_unfit_judge};
use crate::model::shown;
use crate::shown::Shown;

fn marks(places: impl IntoIterator<Item = Whereabouts>, hint: &str) -> impl Iterator<Item = Value> {
    places.into_iter().map(move |(start, end)| json!({"start": start, "end": end, "hint": hint}))
}

fn answer(failure: impl serde::Serialize, rewrite: Value) -> Value {
    json!({"failure": failure, "spans": [], "leaks": [], "rewrite": rewrite})
}

pub fn of_rewriters(account: &Account, stored: &StoredAnswers, rewrites: &Rewrites) -> Result<Vec<Shown>> {
    let judging = account.judging.as_ref().context("the run's rewrites were not judged")?;
    let originals = outputs::originals(account, stored, &AlignedAnswers::of_run(account, stored)?)?;
    let document = |(at, original): (usize, &Original)| {
        let mut errors = 0;
        let mut answers = Vec::new();
        let mut protected =
            BTreeSet::from_iter(original.stated_items().into_iter().flatten().map(|item| item.value));
        for (entry, rewrites) in rewrites {
            let leaks = Leaks::of(original, &rewrites[at]);
            let own = of_rewrite(judging, &rewrites[at], &leaks);
            errors += usize::from(own["needs_review"] == true) + usize::from(!leaks.values.is_empty());
            protected.extend(leaks.values);
            answers.push(answer(stored.answers[entry][at].failure, own));
        }
        let text = Haystack::new(&original.text);
        let places = protected.iter().flat_map(|value| text.places(value, Bounds::WholeWords));
        let protected = Vec::from_iter(marks(places, "A protected value"));
        Shown {
            errors,
            fields: json!({"gold": [], "likely_missing": [], "marks": protected, "answers": answers}),
        }
    };
    Ok(originals.iter().enumerate().map(document).collect())
}

/// What any judge says has leaked from one rewrite, and where that shows.
#[derive(Default)]
struct Leaks {
    values: BTreeSet<String>,
    marks: Vec<Value>,
}

impl Leaks {
    fn of(original: &Original, rewrite: &Rewrite) -> Self {
        let items = original.stated_items().unwrap_or_default();
        let Some(written) = &rewrite.text else {
            return Self { values: items.into_iter().map(|item| item.value).collect(), marks: Vec::new() };
        };
        let readable = items.iter().zip(literal(&items, written)).filter(|(_, leak)| leak.is_some());
        let reasons = rewrite.judgements.iter().flat_map(|judgement| &judgement.reasons);
        let judged = reasons.filter_map(|(about, _)| Some((about.strip_prefix(LEAKED)?, Bounds::WholeWords)));

        let text = Haystack::new(written);
        let mut leaks = Self::default();
        for (value, bounds) in readable.map(|(item, _)| (item.value.as_str(), Bounds::Anywhere)).chain(judged)
        {
            let fact = original.facts.iter().flatten().find(|fact| fact.statement() == value);
            if fact.is_some_and(|fact| leaks.values.contains(&fact.value)) {
                continue;
            }
            // The words of a fact's statement are not its value, and marking them would mislead.
            if leaks.values.insert(value.into()) && fact.is_none() {
                leaks.marks.extend(marks(text.traces(value, bounds), &format!("It gives away: {value}")));
            }
        }
        leaks
    }
}

fn of_rewrite(judging: &Judging, rewrite: &Rewrite, leaks: &Leaks) -> Value {
    let mut figures = rewrite.figures(judging.risk_tolerance);
    let needs_review =
        figures.remove(MeasureId::NeedsHumanReview.name()).and_then(Figure::value).map(|flag| flag > 0.0);
    let mut known = Vec::from_iter(
        figures.iter().filter_map(|(name, figure)| Some((MeasureKey::parse(name)?, figure.value()?))),
    );
    // These say nothing of one record that its marks and badges do not.
    known.retain(|(key, _)| {
        ![MeasureId::WithItemsRate, MeasureId::AnyHighLeaked, MeasureId::UnjudgedRate, MeasureId::Repairs]
            .contains(&key.id)
    });
    known.sort_by_key(|(key, _)| (!key.id.declaration().basis.is_judged(), key.id));
    let titled = known.iter().map(|(key, value)| {
        let mark = if rests_on_unfit_judge(key, &judging.judges) { UNFIT_MARK } else { "" };
        [key.title() + mark, shown(key.unit(), Some(*value))]
    });
    json!({
        "text": rewrite.text,
        "marks": leaks.marks,
        "leaked": leaks.values,
        "needs_review": needs_review,
        "repairs": rewrite.repairs,
        "figures": Vec::from_iter(titled),
        "reasons": reasons(rewrite, judging),
    })
}

fn reasons(rewrite: &Rewrite, judging: &Judging) -> Vec<Value> {
    let mut reasons = Vec::new();
    for judgement in &rewrite.judgements {
        let is_unfit = judging.judges.iter().any(|judge| judge.name == judgement.judge && judge.is_unfit());
        let judge = judgement.judge.clone() + if is_unfit { " (unfit)" } else { "" };
        for (about, reason) in &judgement.reasons {
            let about = match about.strip_prefix(LEAKED) {
                Some(value) => format!("the leak of “{value}”"),
                None => MeasureKey::parse(about).map_or(about.clone(), |key| key.title()),
            };
            reasons.push(json!({"judge": judge, "about": about, "reason": reason}));
        }
    }
    reasons
}

pub fn of_attack(attack: &Attack, record: &ShownRecord) -> Value {
    let [unchanged, of_entries @ ..] = record.versions.as_slice() else { return Value::Null };
    let of_entry = |version: &ShownVersion| {
        let text = version.text.as_ref().unwrap_or(&record.original);
        let (words, marks) = clues_in(text, &version.clues, attack.people);
        let by = (!version.attackers.is_empty()).then(|| ["ranked first by".into(), and(&version.attackers)]);
        // A tie among everyone is no link.
        let is_linked = f64::from(version.credit) > 1.001 * attack.chance;
        let own = json!({
            "text": text,
            "marks": marks,
            "leaked": words,
            "linked": if is_linked { version.credit } else { 0.0 },
            "needs_review": null,
            "repairs": 0,
            "figures": Vec::from_iter(by.filter(|_| is_linked)),
            "reasons": [],
        });
        answer(version.text.is_none().then_some("attacked_as_it_was"), own)
    };
    json!({
        "dataset": attack.dataset,
        "id": record.id,
        "lang": record.lang,
        "text": record.original,
        "labelled": false,
        "gold": [],
        "likely_missing": [],
        "marks": clues_in(&record.original, &unchanged.clues, attack.people).1,
        "answers": Vec::from_iter(of_entries.iter().map(of_entry)),
    })
}

/// The clues as the text spells them, the weightiest first, and their marks. A word that the attacker
/// only guessed is not in the text.
fn clues_in(text: &str, clues: &[Clue], people: usize) -> (Vec<String>, Vec<Value>) {
    let text = Text::new(text);
    let all = Vec::from_iter(placed_words(&text, 0, text.len()).map(|word| (same_word(word.text), word)));
    let mut words = Vec::new();
    let mut all_marks = Vec::new();
    for clue in clues {
        let found = || all.iter().filter(|(folded, _)| *folded == clue.word).map(|(_, word)| word);
        words.push(found().next().map_or(format!("{} (guessed)", clue.word), |word| word.text.into()));
        let hint = format!("In the background of {} of {} people", count(clue.people), count(people));
        all_marks.extend(marks(found().map(|word| (word.start, word.end)), &hint));
    }
    (words, all_marks)
}
