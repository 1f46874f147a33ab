//! The write-up of detectors on several kinds of text. It stays short, however many entries and datasets there are.

use std::collections::BTreeMap;

use leakmeter_messages::wording::{and, count, list};
use leakmeter_protocol::assessment::{Assessed, Meets};
use leakmeter_protocol::labels::TYPES;
use leakmeter_protocol::measures::MeasureUnit::Percent;
use leakmeter_protocol::missed::Missed;
use leakmeter_protocol::policy::{BLIND_ABOVE, VALUES_OF_A_BLIND_SPOT};
use leakmeter_protocol::verdict::is_undeclared;

use crate::model::{Block, Cell, RowRole, Section, percent, shown, table};
use crate::policy::{self, so_many};
use crate::verdict::answer::Answer;
use crate::verdict::on_data::{OnData, few, not_tested};
use crate::{fitting, probe, tables};

const KEY: &str = "Bold is the advised or the nearest entry. † has no rank there, mostly because it masks too much. ‡ may have \
                   seen that data. A control is a rule that needs no skill.";
/// A change below this share is left out of the words on tuning.
const TELLING_CHANGE: f64 = 0.02;

/// `tuned` is the same study's other track.
pub(crate) fn sections(answer: Answer, tuned: Option<Answer>) -> Vec<Section> {
    let under = &answer.assessment.policy;
    let untested = not_tested(under, &answer.assessment.verdict.not_tested, "no dataset's gold marks any");
    let terms = format!(
        "{} A value is missed if any letter or digit of it is left readable. Over-masking is the share of ordinary text that is \
         masked. To meet the policy, an entry needs no blind spot, and a whole 95% interval within the limit.",
        policy::described(under)
    );
    let conclusion = [
        Block::Answer([answer.opening()].into_iter().chain(untested).collect()),
        Block::List(answer.datasets().iter().map(on_dataset).collect()),
        Block::Note(terms),
    ];
    let others = Answer::all(answer.results).skip(1).map(|other| under_another(answer, other));
    vec![
        Section::new("Conclusion", conclusion),
        Section::new(
            "What each entry misses",
            [misses(answer), Block::Note(KEY.into()), blind_spots(answer)],
        ),
        fitting::section(answer),
        Section::new("Versions and settings", [versions(answer)]),
        Section::new(
            "What would change the verdict",
            [Block::List(others.chain(tuned.map(|tuned| with_tuning(answer, tuned))).collect())],
        ),
    ]
}

fn missed(own: &Assessed) -> String {
    percent(own.counts.rate()) + "%"
}

fn on_dataset(on: &OnData) -> String {
    let Some((name, own)) = on.named() else { return on.in_brief() };
    let is_open = on.assessed.entries.values().any(|other| other.meets != Meets::No);
    let outcome = match own.meets {
        _ if on.assessed.is_planted => format!("{name} is nearest"),
        Meets::Yes => format!("{name} meets it"),
        Meets::Undecided => format!("{name} is nearest, and undecided"),
        Meets::No if is_open => format!("none is shown to meet it, and {name} is nearest"),
        Meets::No => format!("none meets it, and {name} is nearest"),
    };
    let control =
        if on.assessed.verdict.unbeaten_controls.is_empty() { "" } else { " A control does as well." };
    format!(
        "On {}, {outcome}: it misses {} ({}), at {} over-masking.{control}",
        on.kind_of_text(),
        missed(own),
        so_many(own.counts),
        shown(Percent, own.overmask_rate)
    )
}

/// In their order, without the fitted ones.
fn ranked<'a>(answer: Answer<'a>) -> impl Iterator<Item = &'a String> {
    let entries = answer.assessment.verdict.order.iter().map(|own| &own.entry);
    entries.filter(move |name| fitting::fitted_on(answer.results, name).is_empty())
}

fn misses(answer: Answer) -> Block {
    let datasets = answer.scored();
    let cell = |on: &OnData, name: &String, own: Option<&Assessed>| {
        let Some(own) = own else { return Cell::default() };
        let may_have_seen = on.data.entries.get(name).is_some_and(|row| is_undeclared(&row.standing));
        let marks = [(own.unranked.is_some(), "†"), (may_have_seen, "‡")]
            .map(|(holds, mark)| if holds { mark } else { "" });
        let is_named = on.assessed.verdict.named() == Some(name);
        let role = if is_named { RowRole::Leading } else { RowRole::Plain };
        Cell { role, ..Cell::from(percent(own.counts.rate()) + &marks.concat()) }
    };
    let row = |title: Cell, name: &String| {
        let of =
            |on: &OnData| cell(on, name, on.assessed.entries.get(name).or(on.assessed.controls.get(name)));
        Vec::from_iter([title].into_iter().chain(datasets.iter().map(of)))
    };
    let controls = datasets.iter().take(1).flat_map(|on| on.assessed.controls.keys());
    table(
        format!(
            "Per cent of the {} missed. Entries with a rank on all come first, by their mean",
            policy::its_values(&answer.assessment.policy)
        ),
        ["entry"].into_iter().chain(datasets.iter().map(|on| on.name)),
        ranked(answer)
            .map(|name| row(name.into(), name))
            .chain(controls.map(|name| row(tables::control(name), name))),
    )
}

/// For each type that a dataset tests: on how many the entry misses over half of it, of how many that test it.
fn blindness(datasets: &[OnData], name: &str) -> BTreeMap<String, Missed> {
    let mut all = BTreeMap::<String, Missed>::new();
    for on in datasets.iter().filter(|on| !on.assessed.is_planted) {
        let sizes = Vec::from_iter(on.data.gold.iter().map(|own| own.values));
        let counts = on.data.entries.get(name).and_then(|row| row.counts_by_class(&sizes, on.policy));
        let mut by_type = BTreeMap::<String, Missed>::new();
        for (class, own) in on.data.gold.iter().map(|own| &own.class).zip(counts.unwrap_or_default()) {
            if class.is_value() && on.policy.hides(class) && TYPES.contains(&class.kind.as_str()) {
                let sum = by_type.entry(class.narrowest_type()).or_default();
                *sum = sum.plus(own);
            }
        }
        for (kind, own) in by_type.into_iter().filter(|(_, own)| own.values >= VALUES_OF_A_BLIND_SPOT) {
            let sum = all.entry(kind).or_default();
            *sum = sum.plus(Missed { missed: (own.rate() > BLIND_ABOVE).into(), values: 1 });
        }
    }
    all
}

fn blind_spots(answer: Answer) -> Block {
    let datasets = answer.scored();
    let of_entry = |name: &String| {
        let (blind, seen): (Vec<_>, Vec<_>) =
            blindness(&datasets, name).into_iter().partition(|(_, own)| own.rate() >= BLIND_ABOVE);
        let words = |types: &[(String, Missed)]| list(types.iter().map(|(kind, _)| kind));
        match (blind.len(), seen.len()) {
            (0, _) => format!("{name}: none"),
            (_, 0) => format!("{name}: all"),
            (some, others) if some > others + 2 => format!("{name}: all but {}", words(&seen)),
            _ => format!("{name}: {}", words(&blind)),
        }
    };
    let key = "Blind spots: the types of which an entry misses over half, on at least half of the datasets that test them. NUMBER \
               alone stands for ID numbers.";
    Block::row([Block::Text(key.into()), Block::List(ranked(answer).map(of_entry).collect())])
}

fn versions(answer: Answer) -> Block {
    let entries = answer.results.account.into_iter().flat_map(|account| &account.entries);
    let described = entries
        .filter(|(name, _)| fitting::fitted_on(answer.results, name).is_empty())
        .filter_map(|(name, facts)| {
            let version = facts
                .startup
                .as_ref()
                .map(|own| own.tool_version.clone())
                .filter(|_| facts.kind.library().is_none());
            let version = facts.model.revision.as_ref().map(|own| format!("{own:.7}")).or(version);
            let words = facts.combined.as_ref().map(|own| format!("({})", own.described())).or(version)?;
            (!words.is_empty()).then(|| format!("{name} {words}"))
        });
    Block::List(
        [list(described), "TABLES.md has every setting.".into()]
            .into_iter()
            .filter(|own| !own.is_empty())
            .collect(),
    )
}

fn under_another(own: Answer, other: Answer) -> String {
    let before =
        BTreeMap::from_iter(own.scored().into_iter().map(|on| (on.name, on.assessed.verdict.named())));
    let datasets = other.scored();
    let named =
        || datasets.iter().filter(|on| !on.assessed.is_planted).filter_map(|on| Some((on, on.named()?)));
    let rates = || named().map(|(_, (_, own))| own.counts.rate());
    let Some((least, most)) = rates().reduce(f64::min).zip(rates().reduce(f64::max)) else {
        return other.opening();
    };
    let opening = match datasets.iter().any(|on| on.assessed.verdict.advised.is_some()) {
        true => other.opening(),
        false => format!("Under {}, no entry is advised.", policy::named(&other.assessment.policy)),
    };
    let changed = named().filter(|(on, (name, _))| before.get(on.name) != Some(&Some(*name)));
    let changed = match and(changed.map(|(on, (name, _))| format!("{name} on {}", on.name))) {
        none if none.is_empty() => "The same entries are named".into(),
        some => format!("It now names {some}"),
    };
    format!("{opening} {changed}. Those named miss {}% to {}%.", percent(least), percent(most))
}

fn with_tuning(untuned: Answer, tuned: Answer) -> String {
    let before = &untuned.assessment.verdict.order;
    let changes = tuned.assessment.verdict.order.iter().filter_map(|own| {
        let before = before.iter().find(|other| other.entry == own.entry)?.mean_miss_rate;
        let words = format!("{} ({}% to {}%)", own.entry, percent(before), percent(own.mean_miss_rate));
        ((before - own.mean_miss_rate).abs() >= TELLING_CHANGE).then_some(words)
    });
    let changes = match few(changes.collect()) {
        none if none.is_empty() => {
            format!("No entry's mean moves by {} points.", count(100.0 * TELLING_CHANGE))
        }
        some => format!("The mean moves for {some}."),
    };
    let is_same =
        |(one, other): (&OnData, &OnData)| one.assessed.verdict.advised == other.assessed.verdict.advised;
    match untuned.scored().iter().zip(&tuned.scored()).all(is_same) {
        true => format!("Tuning each tool's settings changes no advice. {changes}"),
        false => format!("With each tool's settings tuned: {} {changes}", tuned.opening()),
    }
}

/// What the datasets are, beyond their names. TABLES.md has the rest.
pub(crate) fn limits(answer: Answer) -> Vec<String> {
    let datasets = answer.results.account.into_iter().flat_map(|account| &account.datasets);
    let mut limits = vec![
        "Your own text may rank the tools otherwise: leakmeter probe and recommend test that.".to_owned(),
    ];
    let generated = datasets.clone().filter(|(_, facts)| facts.origin == leakmeter_data::Origin::Generated);
    let generated = and(generated.map(|(name, _)| name));
    limits.extend(
        (!generated.is_empty()).then(|| format!("The text of {generated} is from model-written templates.")),
    );
    limits.extend(datasets.clone().any(|(_, facts)| facts.planted).then(|| probe::CAVEAT.into()));
    for (name, facts) in datasets {
        let caveats = facts
            .caveat
            .clone()
            .into_iter()
            .chain((!facts.labelling.is_empty()).then(|| facts.labelling.caveat()));
        limits.extend(caveats.map(|caveat| format!("{name}: {caveat}")));
    }
    limits
}
