//! A recommendation's requirements and its decision, as the terminal and the evidence both give them.

use leakmeter_data::DatasetFacts;
use leakmeter_messages::wording::{self, count};
use leakmeter_protocol::assessment::Meets;
use leakmeter_protocol::choice::Requirement;
use leakmeter_protocol::measures::{MeasureId, MeasureUnit};
use leakmeter_protocol::scores::RowScores;
use leakmeter_runs::requirements::{Check, Judged};

use crate::costs::rough;
use crate::model::{Block, Cell, percent, table};
use crate::policy;
use crate::verdict::{gaps::rounded_up, on_data};

pub fn rate(value: f64) -> String {
    percent(value) + "%"
}

/// Words to follow "meet".
pub fn demands(judged: &Judged) -> String {
    let pace = judged.grounds.wishes.pace;
    let beside = [pace.min_speed.map(|_| "speed"), pace.max_latency.map(|_| "latency")];
    let beside = wording::and(beside.into_iter().flatten());
    let policy = policy::named(judged.account.policy());
    if beside.is_empty() { policy } else { format!("{policy} at that {beside}") }
}

pub fn in_words(requirement: Requirement, kind: Option<&str>, limit: f64) -> String {
    match requirement {
        Requirement::MaxMiss => format!("at most {} of {} missed", rate(limit), kind.unwrap_or("values")),
        Requirement::NoBlindSpot => format!("no blind spot in {}", kind.unwrap_or("any label")),
        Requirement::MaxKeptMasked => format!("at most {} of what is kept masked", rate(limit)),
        Requirement::MaxOvermask => format!("at most {} over-masking", rate(limit)),
        Requirement::OvermaskBudget => format!("within the over-masking budget of {}", rate(limit)),
        Requirement::MinSpeed => format!("documents a second: at least {limit}"),
        Requirement::MaxLatency => format!("95% of documents answered within {limit} ms"),
        Requirement::MinCompletion => format!("at least {} of documents answered", rate(limit)),
        Requirement::UnopenedTest => "chosen before the test misses were opened".into(),
        Requirement::UnseenData => "not made from these documents".into(),
    }
}

pub fn figure(requirement: Requirement, value: f64) -> String {
    match requirement {
        Requirement::MinSpeed => rough(value),
        Requirement::MaxLatency => format!("{} ms", rough(value)),
        _ => rate(value),
    }
}

pub fn results(judged: &Judged) -> Block {
    let has_several = judged.rows().count() > 1;
    let row = |Check { requirement, kind, dataset, limit, found, meets, .. }: Check| {
        let found = match (requirement, found.value) {
            (Requirement::MaxMiss, _) => Cell::estimate(MeasureUnit::Percent, found),
            (_, Some(value)) => {
                Cell { text: figure(requirement, value), ..Cell::estimate(MeasureUnit::Percent, found) }
            }
            (_, None) => Cell::default(),
        };
        let verdict = match meets {
            Meets::Yes if judged.is_planted(&dataset) => "not broken",
            Meets::Yes => "met",
            Meets::No => "MISSED",
            Meets::Undecided => "undecided",
        };
        let dataset = if has_several { dataset } else { String::new() };
        vec![in_words(requirement, kind.as_deref(), limit).into(), dataset.into(), found, verdict.into()]
    };
    table("", ["requirement", "dataset", "on test [95% interval]", ""], judged.checks().into_iter().map(row))
}

/// What the policy asks, and how each kind of requirement is decided.
pub fn key(judged: &Judged) -> Block {
    let pace = judged.grounds.wishes.pace;
    let mut key = policy::described(judged.account.policy());
    key += " A limit on misses is met only if its whole interval keeps it. Over-masking goes by its value.";
    if pace.min_speed.or(pace.max_latency).is_some() {
        key += " A time is undecided within a quarter of its limit.";
    }
    Block::Note(key)
}

/// How far the test documents have been used up.
pub fn wear(judged: &Judged) -> String {
    if judged.rows().all(|(name, _)| judged.is_planted(name)) {
        return "All its gold is planted, so this is no advice. For that, label some of your own text."
            .into();
    }
    let choices = match judged.grounds.choices_judged {
        0 | 1 => "These test documents have judged 1 choice, this one.".into(),
        several => format!(
            "These test documents have judged {} choices, and the last of many may be the luckiest.",
            count(several)
        ),
    };
    if judged.rows().any(|(_, row)| row.standing.follows_opened_misses) {
        return format!(
            "{choices} Their misses were opened before this choice was made, so it is at best undecided on them. To \
             decide it, run it on newly labelled documents, in a file of their own."
        );
    }
    choices
}

/// Only the test part of newly labelled documents counts, and some may be labelled already.
pub fn to_decide(judged: &Judged, dataset: &str) -> Option<String> {
    let own = judged.assessed(dataset)?;
    let DatasetFacts { documents, in_part, used, .. } = *judged.account.datasets.get(dataset)?;
    let Some(more) = own.more_documents.map(rounded_up) else { return on_data::undecided(own) };
    let spare = (in_part - used) as u64;
    let to_label = (more.saturating_sub(spare) as f64 * documents as f64 / in_part as f64).ceil() as u64;
    let how = match (spare, to_label) {
        (_, 0) => format!("The data has them: pass --n {}.", used as u64 + more),
        (0, _) => format!(
            "That is about {} more labelled documents, since some fall in dev.",
            count(rounded_up(to_label))
        ),
        _ => format!(
            "Pass --n all for {} of them, and label about {} more documents.",
            count(spare),
            count(rounded_up(to_label))
        ),
    };
    Some(format!("{} {how}", on_data::undecided(own)?))
}

pub fn without_patterns(judged: &Judged, dataset: &str) -> Option<String> {
    let RowScores { full, .. } = judged.without_patterns(dataset)?;
    let missed = Cell::estimate(MeasureUnit::Percent, full.estimate(MeasureId::MissRate.name())).line();
    let masked = full.value(MeasureId::OvermaskRate).map_or("none".into(), rate);
    Some(format!(
        "Without its learned patterns it misses {missed} of the values of {dataset}, and masks {masked} of ordinary text."
    ))
}
