//! The answer in plain words. Every number in it comes from the scores.

use leakmeter_protocol::measures::Task;
use leakmeter_protocol::scores::{DatasetScores, Pair, Rank, Settings, Tables};
use leakmeter_protocol::summary::apart;
use leakmeter_protocol::tally::family;

use super::model::{is_percent, percent, shown, title};
use crate::console::{count, list};
use crate::data::{Facts, Origin};
use crate::rewrite::WITH_ITEMS;

/// Above this many, winners and undecided pairs are counted rather than named.
const MOST_NAMED: usize = 3;

pub fn and<T: std::fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// What the data is, and what was assumed of it.
pub fn provenance(facts: &Facts) -> String {
    let public = facts.public.as_deref().unwrap_or_default();
    let origin = match facts.origin {
        Origin::Generated => {
            "Synthetic text from model-written templates; it does not replace real data.".into()
        }
        Origin::Own => "Your own file, which no tool is assumed to have seen.".into(),
        Origin::Copy => format!("A local copy of the public dataset {public}, or of a part of it."),
        Origin::Sample => format!("A local sample of the public dataset {public}."),
        Origin::Catalogue => format!("The public dataset {public}."),
    };
    origin
        + &facts
            .assumed_lang
            .as_ref()
            .map(|lang| format!(" Documents that name no language were assumed to be in `{lang}`."))
            .unwrap_or_default()
}

pub fn used(facts: &Facts) -> String {
    let part =
        if facts.part.name() == "all" { "all parts".into() } else { format!("{} part", facts.part.name()) };
    format!("{} of {}, {part}", count(facts.used), count(facts.documents))
}

pub fn coverage(data: &DatasetScores) -> String {
    let coverage = &data.coverage;
    let left_out = list(coverage.left_out.iter().map(|(name, spans)| format!("{name} {}", count(*spans))));
    let rest = if left_out.is_empty() { String::new() } else { format!("; left out: {left_out}") };
    format!("scored {} of {} gold spans{rest}", count(coverage.scored), count(coverage.total))
}

pub fn gap(measure: &str, difference: f64) -> String {
    if is_percent(measure) {
        format!("{} points", percent(difference.abs()))
    } else {
        format!("{:.3}", difference.abs())
    }
}

/// `ranked` has each entry's rank, headline and over-masking.
fn leader(
    mut ranked: Vec<(&str, Rank, Option<f64>, Option<f64>)>,
    pairs: &[&Pair],
    settings: &Settings,
) -> Vec<String> {
    ranked.sort_by_key(|entry| entry.1.place);
    let Some(&(_, best, headline, overmask)) = ranked.first().filter(|_| ranked.len() > 1) else {
        return Vec::new();
    };
    let first: Vec<&str> = ranked.iter().filter(|entry| entry.1.place == 1).map(|entry| entry.0).collect();
    let (names, alone, budget) =
        (and(&first), first.len() == 1, percent(settings.overmask_budget).trim_end_matches(".0").to_owned());
    let is_undecided = |rival: &str| {
        pairs.iter().any(|pair| {
            pair.p_holm.is_some()
                && pair.winner.is_none()
                && [&pair.a, &pair.b].iter().all(|name| **name == names || *name == rival)
        })
    };
    let has_rival =
        ranked[1..].iter().any(|rival| rival.1.within_budget == best.within_budget && is_undecided(rival.0));
    let doubt = if alone && has_rival { " Its lead may be chance." } else { "" };
    if settings.task == Task::Language {
        return vec![format!(
            "{names} {} the highest accuracy: {}.{doubt}",
            if alone { "has" } else { "have" },
            shown("accuracy", headline)
        )];
    }
    let over: Vec<&str> = ranked.iter().filter(|entry| !entry.1.within_budget).map(|entry| entry.0).collect();
    let leaks = format!("{names} {} least", if alone { "leaks" } else { "leak" });
    let cost =
        if alone { format!(", at {} over-masking", shown("overmask_rate", overmask)) } else { String::new() };
    let mut sentences = vec![match best.within_budget {
        true => format!(
            "{leaks} within the over-masking budget of {budget}%: {} of the gold spans{cost}.{doubt}",
            shown("leak_rate", headline)
        ),
        false => format!(
            "No entry keeps within the over-masking budget of {budget}%. {leaks}: {}{cost}.{doubt}",
            shown("leak_rate", headline)
        ),
    }];
    sentences.extend(
        (best.within_budget && !over.is_empty())
            .then(|| format!("Over the budget, and so ranked last: {}.", and(over))),
    );
    sentences
}

/// Which gaps in one measure are real. `order` lists the entries from best to worst.
fn gaps(pairs: &[&Pair], order: &[&str]) -> Vec<String> {
    let tested: Vec<&&Pair> =
        pairs.iter().filter(|pair| pair.withheld.is_none() && pair.p_holm.is_some()).collect();
    let Some(measure) = tested.first().map(|pair| title(&pair.metric)) else {
        let untested = pairs.iter().any(|pair| pair.withheld.is_none() && pair.difference.is_some());
        return Vec::from_iter(untested.then(|| {
            "No gap was tested, since there are no resamples or only one group of documents.".into()
        }));
    };
    let wins = |name: &&str| {
        let lost_to = |pair: &&&Pair| {
            (pair.winner.as_deref() == Some(name))
                .then(|| if pair.a == *name { pair.b.clone() } else { pair.a.clone() })
        };
        let beaten: Vec<String> = tested.iter().filter_map(lost_to).collect();
        let whom = if beaten.len() > 3 { format!("{} others", beaten.len()) } else { and(&beaten) };
        (!beaten.is_empty()).then(|| {
            format!(
                "{name} beats {}",
                if beaten.len() > 2 && beaten.len() + 1 == order.len() {
                    "all the others".into()
                } else {
                    whom
                }
            )
        })
    };
    let (real, close): (Vec<String>, Vec<_>) = (
        order.iter().filter_map(wins).collect(),
        tested.iter().filter(|pair| pair.winner.is_none()).collect(),
    );
    let undecided = |pair: &&&&Pair| match pair.more_groups {
        Some(1) => format!("{} and {} (one more group might decide it)", pair.a, pair.b),
        Some(more) if more < 1_000_000 => {
            format!("{} and {} (about {} more groups would decide it)", pair.a, pair.b, count(rounded(more)))
        }
        _ => format!("{} and {}", pair.a, pair.b),
    };
    let mut sentences = vec![match real.is_empty() {
        true => format!("No gap in {measure} is shown to be real."),
        false if real.len() > MOST_NAMED => format!(
            "{} of the {} gaps in {measure} are real (Holm-corrected p below 0.05). At the top, {}.",
            tested.len() - close.len(),
            tested.len(),
            real[..2].join("; ")
        ),
        false => format!("Real gaps in {measure} (Holm-corrected p below 0.05): {}.", real.join("; ")),
    }];
    sentences.extend(match close.len() {
        0 => None,
        1..=MOST_NAMED => {
            Some(format!("Too close to call: {}.", Vec::from_iter(close.iter().map(undecided)).join("; ")))
        }
        many => Some(format!("{many} of the {} pairs are too close to call.", tested.len())),
    });
    sentences
}

/// To two figures, since it is only an estimate.
fn rounded(number: u64) -> u64 {
    let step = 10u64.pow(number.max(10).ilog10() - 1);
    number.div_ceil(step) * step
}

fn against_baseline(pairs: &[&Pair], baseline: Option<&str>) -> Option<String> {
    let baseline = baseline?;
    let difference = |pair: &&Pair| {
        let (other, difference) = if pair.b == baseline {
            (&pair.a, pair.difference?)
        } else {
            (&pair.b, -pair.difference.filter(|_| pair.a == baseline)?)
        };
        let standing = if pair.winner.is_some() { "real" } else { "not shown to be real" };
        pair.withheld.is_none().then(|| {
            format!(
                "{other} is {} {} ({standing})",
                gap(&pair.metric, difference),
                if difference < 0.0 { "lower" } else { "higher" }
            )
        })
    };
    let differences: Vec<String> = pairs.iter().filter_map(difference).collect();
    (!differences.is_empty()).then(|| {
        format!(
            "Against the baseline {baseline}, in {}: {}.",
            title(&pairs[0].metric),
            differences.join("; ")
        )
    })
}

pub fn headline_pairs<'a>(pairs: impl IntoIterator<Item = &'a Pair>) -> Vec<&'a Pair> {
    let mut pairs: Vec<&Pair> = pairs.into_iter().collect();
    let headline = pairs.first().map(|pair| &pair.metric);
    pairs.retain(|pair| Some(&pair.metric) == headline);
    pairs
}

fn headline(settings: &Settings) -> &'static str {
    if settings.task == Task::Language { "accuracy" } else { "leak_rate" }
}

pub fn of_dataset(data: &DatasetScores, settings: &Settings, baseline: Option<&str>) -> Vec<String> {
    let value = |name: &str, measure| data.entries[name].full.estimate(measure).value;
    let ranked = data.entries.iter().filter_map(|(name, row)| {
        Some((name.as_str(), row.rank?, value(name, headline(settings)), value(name, "overmask_rate")))
    });
    let mut order: Vec<&str> = data
        .entries
        .iter()
        .filter(|(_, row)| apart(&row.standing).is_none())
        .map(|(name, _)| name.as_str())
        .collect();
    order.sort_by_key(|&name| data.entries[name].rank.map(|rank| rank.place));
    let pairs = headline_pairs(&data.pairs);
    let mut sentences = [leader(ranked.collect(), &pairs, settings), gaps(&pairs, &order)].concat();
    sentences.extend(against_baseline(&pairs, baseline));
    let ceiling = data.entries.keys().find_map(|name| value(name, WITH_ITEMS)).filter(|&share| share < 1.0);
    sentences.extend(ceiling.map(|share| format!("An unchanged text leaks fully, which is {}% here: the other records have nothing to protect, and count as 0.", percent(share))));
    let mut by_reason: std::collections::BTreeMap<_, Vec<&str>> = Default::default();
    for (name, row) in &data.entries {
        if let Some(reason) = apart(&row.standing) {
            let reason = if reason.len() > 80 && row.standing.contamination_reason.is_none() {
                "does not claim every language here".into()
            } else {
                reason
            };
            by_reason
                .entry((row.standing.contamination.name(), reason))
                .or_default()
                .push(family(name, &row.standing.sweep));
        }
    }
    for ((cell, reason), mut names) in by_reason {
        names.dedup();
        let standing = if cell == "excluded" { "Excluded" } else { "Shown apart and not compared" };
        sentences.push(format!(
            "{standing}: {}, {} {reason}.",
            and(&names),
            if names.len() > 1 { "each of which" } else { "which" }
        ));
    }
    let incomplete = data.entries.iter().filter(|(_, row)| row.is_incomplete());
    let incomplete = incomplete.map(|(name, row)| {
        format!("{name} ({})", shown("completion_rate", row.full.estimate("completion_rate").value))
    });
    sentences.extend(Some(and(incomplete)).filter(|names| !names.is_empty()).map(|names| {
        format!("Below 99% completion, with each failed document counted against it: {names}.")
    }));
    sentences
}

/// Of one kind's averages.
pub fn of_tables(tables: &Tables, settings: &Settings, baseline: Option<&str>) -> Vec<String> {
    let value =
        |name: &str, measure| tables.same_set[name].metrics.get(measure).and_then(|estimate| estimate.value);
    let ranked = tables.same_set.iter().filter_map(|(name, row)| {
        Some((name.as_str(), row.rank?, value(name, headline(settings)), value(name, "overmask_rate")))
    });
    let mut order: Vec<&str> = tables.own.keys().map(String::as_str).collect();
    let pairs = headline_pairs(tables.pairwise.iter().map(|on| &on.pair));
    let is_over = |name: &str| {
        let rate = tables.own[name].metrics.get("overmask_rate").and_then(|estimate| estimate.value);
        rate.is_some_and(|rate| rate > settings.overmask_budget)
    };
    // The budget and the wins give the order where there is no common ranking.
    order.sort_by_key(|&name| {
        let wins = pairs.iter().filter(|pair| pair.winner.as_deref() == Some(name)).count();
        (
            tables.same_set.get(name).and_then(|row| row.rank).map(|rank| rank.place),
            is_over(name),
            std::cmp::Reverse(wins),
        )
    });
    let mut sentences = match tables.same_set.values().next() {
        Some(row) => [vec![format!("Clean for all entries, in languages that all claim: {}.", basis(&row.basis))], leader(ranked.collect(), &pairs, settings)].concat(),
        None => vec!["No dataset is clean for all entries in a language that all claim, so there is no common ranking.".into()],
    };
    sentences.extend(gaps(&pairs, &order).into_iter().enumerate().map(|(at, sentence)| {
        if at == 0 { format!("Pair by pair, on what is clean for both: {sentence}") } else { sentence }
    }));
    let over = and(order.iter().filter(|name| tables.same_set.is_empty() && is_over(name)));
    sentences.extend(
        (!over.is_empty()).then(|| format!("Over the over-masking budget, whatever the wins: {over}.")),
    );
    sentences.extend(against_baseline(&pairs, baseline));
    sentences
}

pub fn basis(basis: &leakmeter_protocol::scores::Basis) -> String {
    list(basis.iter().map(|(name, langs)| {
        format!(
            "{name} ({})",
            if langs.len() > 5 { format!("{} languages", langs.len()) } else { list(langs) }
        )
    }))
}
