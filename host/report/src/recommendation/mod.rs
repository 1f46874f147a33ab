//! A recommendation in the terminal: a few plain sentences, and what else was tried.

pub(crate) mod evidence;
mod requirements;

use leakmeter_messages::wording::{self, count};
use leakmeter_protocol::assessment::{Assessed, Meets};
use leakmeter_protocol::choice::{Action, LearnedPattern, Requirement, Shortcoming, Step};
use leakmeter_protocol::measures::{MeasureId, MeasureUnit};
use leakmeter_protocol::policy::Policy;
use leakmeter_protocol::scores::Estimate;
use leakmeter_protocol::tasks::detect::counts::Count;
use leakmeter_protocol::verdict::is_undeclared;
use leakmeter_runs::account::Account;
use leakmeter_runs::cost::RunningCost;
use leakmeter_runs::recommendation::{Confirmed, OnTest, Recommendation, Searched, Tried};
use leakmeter_runs::requirements::Judged;

use self::requirements::rate;
use crate::costs::rough;
use crate::model::{Block, Cell, percent, table};
use crate::probe::CAVEAT;
use crate::verdict::on_data;
use crate::{cautions, costs, policy, provenance, record, why};

const TYPES_NAMED: usize = 5;
const GROUPS_NAMED: usize = 4;
const FEW_DOCUMENTS: usize = 30;

pub fn blocks(Recommendation { choice, search }: &Recommendation, judged: &Judged) -> Vec<Block> {
    let account = judged.account;
    let mut blocks = vec![Block::Heading(decision(choice, judged))];
    for (name, on_test) in &choice.datasets {
        let mut sentences = vec![leaks(name, on_test, judged.is_planted(name)), types(on_test)];
        sentences.extend(requirements::without_patterns(judged, name));
        sentences.extend(judged.assessed(name).map(|own| blind_spots(own, account.policy())));
        sentences.extend(requirements::to_decide(judged, name));
        sentences.extend(on_data::not_tested(
            account.policy(),
            &on_test.not_tested,
            "its gold marks none as such",
        ));
        sentences.extend(additions(on_test));
        sentences.push(cost(on_test.cost.as_ref()));
        sentences.extend(account.datasets.get(name).map(provenance::origin));
        sentences.retain(|sentence| !sentence.is_empty());
        blocks.push(Block::List(sentences));
    }
    blocks.extend([requirements::results(judged), requirements::key(judged), steps(choice, search)]);
    blocks.push(alternatives(choice, search));
    blocks.push(Block::List(reasons(choice, search, account)));
    for (name, own) in
        search.dev_misses.iter().filter(|(_, own)| own.missed > 0 && choice.meets != Meets::Yes)
    {
        blocks.extend(why::blocks(
            &format!("On the dev part of {name}, the choice still"),
            own,
            GROUPS_NAMED,
        ));
        blocks.extend((!own.groups.is_empty()).then(|| Block::Note(why::KEY.into())));
    }
    blocks
}

fn steps(choice: &Confirmed, search: &Searched) -> Block {
    let row = |Step { action, values, overmask_rate }: &Step<String>| {
        let words = match action {
            Action::IgnoreLabel { member, label } => format!("ignore what {member} labels {label}"),
            Action::GiveType { member, kind } => format!("take {kind} from {member} alone"),
            Action::WholeTokens => "widen each mask to its whole token".into(),
            Action::Repeats => "mask a name or a number wherever it is repeated".into(),
            Action::Pattern(LearnedPattern { pattern, kind, .. }) => format!("mask as {kind}: {pattern}"),
        };
        let sign = if *overmask_rate > 0.0 { "+" } else { "" };
        let points = Cell::number(format!("{sign}{}", percent(*overmask_rate)), *overmask_rate);
        vec![words.into(), Cell::number(format!("{values:+}"), *values as f64), points]
    };
    let mut caption =
        format!("Its steps, with what each does on the {} dev documents.", count(search.dev_documents));
    if !choice.patterns.is_empty() {
        caption +=
            " The patterns are fitted to those documents, so read them. --no-patterns leaves them out.";
    }
    table(caption, ["step", "values hidden", "points of over-masking"], choice.steps.iter().map(row))
}

fn with_settings(tried: &Tried) -> Vec<String> {
    let described = |member: &String| match tried.settings.get(member) {
        Some(settings) => format!("{member} ({})", record::settings(settings)),
        None => member.clone(),
    };
    tried.members.iter().map(described).collect()
}

/// Settings would take more room than all the rest.
fn named(tried: &Tried) -> String {
    let marked =
        |member: &String| format!("{member}{}", if tried.settings.contains_key(member) { "*" } else { "" });
    let steps = (!tried.steps.is_empty()).then(|| wording::number_of(tried.steps.len(), "step"));
    wording::joined(tried.members.iter().map(marked).chain(steps), " + ")
}

fn blind_spots(own: &Assessed, under: &Policy) -> String {
    match own.blind_spots.as_slice() {
        [] => format!("It has {}{}.", policy::no_blind_spot(under), on_data::worst_label(own)),
        spots => format!("Its blind spots: it misses {}.", wording::and(spots.iter().map(policy::of_label))),
    }
}

fn decision(choice: &Confirmed, judged: &Judged) -> String {
    let mut what = wording::and(with_settings(&choice.dev));
    if choice.members.len() > 1 {
        what += " together";
    }
    if !choice.steps.is_empty() {
        what += &format!(", with {}", wording::number_of(choice.steps.len(), "step"));
    } else if choice.members.len() > 1 {
        what += ", masking what any of them finds";
    }
    let (demands, wear) = (requirements::demands(judged), requirements::wear(judged));
    let how = match (choice.meets, choice.dev.meets_on_dev) {
        (Meets::Yes, _) => return format!("Deploy {what}. On test, it meets {demands}. {wear}"),
        (Meets::Undecided, true) => "It broke no limit on dev, and is undecided on test.",
        (Meets::No, true) => "It broke no limit on dev, but misses a requirement on test.",
        (Meets::Undecided, false) => "It fell short on dev, and is undecided on test.",
        (Meets::No, false) => "It falls short on dev and on test.",
    };
    format!("No choice is shown to meet {demands}. The nearest is {what}. {how} {wear}")
}

fn leaks(dataset: &str, on_test: &OnTest, is_planted: bool) -> String {
    let scores = &on_test.scores.full;
    let Estimate { value, low, high, .. } = on_test.leaking_records;
    // Bounds are rounded outwards, and a value that is not 0 is never shown as 0.
    let of_1000 = |share: f64, round: fn(f64) -> f64| count(round(1000.0 * share) as u64);
    let records = match value.unwrap_or(0.0) {
        0.0 => "none".into(),
        share if share < 0.0005 => "under 1".into(),
        share => format!("about {}", of_1000(share, f64::round)),
    };
    let interval = low.zip(high).map_or(String::new(), |(low, high)| {
        format!(" (95% interval: {} to {})", of_1000(low, f64::floor), of_1000(high, f64::ceil))
    });
    let of_those_with_values = scores.value(MeasureId::DocMissRate).filter(|&share| Some(share) != value);
    let of_those_with_values = of_those_with_values
        .map_or(String::new(), |share| format!(" That is {} of those that held any.", rate(share)));
    let documents = count(scores.counts[Count::Docs.name()]);
    let shown = |measure| scores.value(measure).map(rate);
    let Some(missed) = shown(MeasureId::MissRate) else {
        return format!(
            "None of the {documents} test documents of {dataset} holds a value, so nothing is confirmed."
        );
    };
    let identifiers = shown(MeasureId::IdentifierMissRate).filter(|own| *own != missed);
    let identifiers = identifiers.map_or(String::new(), |own| format!(" and {own} of identifiers"));
    let masked = shown(MeasureId::OvermaskRate)
        .map_or(String::new(), |masked| format!(", and masks {masked} of ordinary text"));
    if is_planted {
        return format!(
            "On {documents} test documents of {dataset} it misses {missed} of the planted values{masked}. {CAVEAT}"
        );
    }
    format!(
        "Of 1,000 records like those of {dataset}, {records} would still hold a value{interval}.\
         {of_those_with_values} On {documents} test documents it misses {missed} of values{identifiers}{masked}."
    )
}

fn types(on_test: &OnTest) -> String {
    let mut missed = Vec::new();
    for (kind, block) in &on_test.scores.by_type {
        let [left, values] = [Count::Missed, Count::Values].map(|column| block.counts[column.name()]);
        if left > 0 && on_test.types.contains(kind) {
            missed.push((left, values, kind));
        }
    }
    missed.sort_by_key(|&(left, ..)| std::cmp::Reverse(left));
    let described =
        |(left, values, kind): &(u64, u64, &String)| format!("{kind} ({} of {})", count(left), count(values));
    let mut named: Vec<String> = missed.iter().take(TYPES_NAMED).map(described).collect();
    if missed.len() > TYPES_NAMED {
        let rest = missed[TYPES_NAMED..].iter();
        named.push(format!("{} more of other types", count(rest.map(|(left, ..)| left).sum::<u64>())));
    }
    if named.is_empty() { String::new() } else { format!("What it leaves: {}.", wording::and(named)) }
}

fn additions(on_test: &OnTest) -> impl Iterator<Item = String> {
    on_test.adds.iter().map(|(member, adds)| match adds.values {
        1.. => format!(
            "{member} hides {} that the rest would miss ({} points), for {} points of over-masking.",
            wording::number_of(adds.values, "value"),
            percent(adds.miss_rate),
            percent(adds.overmask_rate)
        ),
        0 => format!("{member} adds nothing on test."),
        ..0 => format!(
            "{member} loses {} on test, through its failures.",
            wording::number_of(-adds.values, "value")
        ),
    })
}

fn cost(cost: Option<&RunningCost>) -> String {
    let Some(cost) = cost else {
        return "Its cost is not known, since its stored answers were never timed. --fresh times them."
            .into();
    };
    let speed =
        format!("It answered about {} documents a second, waits included.", rough(cost.documents_per_second));
    costs::of_a_million(cost)
        .map_or(speed.clone(), |parts| format!("A million such documents take about {parts}. {speed}"))
}

/// A few words for each requirement, since they stand in a table.
fn shortcomings(tried: &Tried) -> String {
    let blind_spots = tried.falls_short.iter().filter(|own| own.requirement == Requirement::NoBlindSpot);
    let blind_spots = Vec::from_iter(blind_spots.filter_map(|own| own.kind.as_ref()));
    let words = |&Shortcoming { requirement, ref kind, value, .. }: &Shortcoming| {
        let figure = requirements::figure(requirement, value);
        match requirement {
            Requirement::MaxMiss => {
                Some(kind.as_ref().map_or("misses".into(), |kind| format!("{kind} ({figure} missed)")))
            }
            Requirement::MaxOvermask | Requirement::OvermaskBudget => Some("over-masking".into()),
            Requirement::MaxKeptMasked => Some(format!("what is kept ({figure} masked)")),
            Requirement::MinSpeed => Some(format!("speed ({figure} a second)")),
            Requirement::MaxLatency => Some(format!("latency ({figure})")),
            Requirement::MinCompletion => Some(format!("completion ({figure})")),
            Requirement::NoBlindSpot | Requirement::UnopenedTest | Requirement::UnseenData => None,
        }
    };
    let blind = match blind_spots[..] {
        [] => None,
        [label] => Some(format!("a blind spot in {label}")),
        _ => Some(format!("{} blind spots", blind_spots.len())),
    };
    wording::list(tried.falls_short.iter().filter_map(words).chain(blind))
}

fn is_same(a: &Tried, b: &Tried) -> bool {
    a.members == b.members && a.settings == b.settings && a.steps == b.steps
}

fn alternatives(choice: &Confirmed, search: &Searched) -> Block {
    let others = [&search.close_rival, &search.misses_more_names, &search.best_declared, &search.over_limit]
        .into_iter()
        .flatten()
        .chain(&search.too_slow);
    let mut shown: Vec<&Tried> = Vec::new();
    for tried in [&choice.dev].into_iter().chain(&search.best_by_size).chain(others) {
        if !shown.iter().any(|known| is_same(known, tried)) {
            shown.push(tried);
        }
    }
    shown.sort_by(|a, b| a.members.len().cmp(&b.members.len()).then(b.miss_rate.total_cmp(&a.miss_rate)));

    let row = |tried: &Tried| {
        let rates = [Some(tried.miss_rate), tried.identifier_miss_rate, Some(tried.overmask_rate)];
        let mut cells = vec![Cell::from(named(tried))];
        cells.extend(rates.map(|value| Cell::measure(MeasureUnit::Percent, value)));
        cells.extend([costs::hours(tried.cost.as_ref()), shortcomings(tried).into()]);
        cells.push(if is_same(tried, &choice.dev) { "chosen" } else { "" }.into());
        cells
    };
    let is_starred = shown.iter().any(|tried| !tried.settings.is_empty());
    let mut key =
        String::from(if is_starred { " A star means a setting from the entry's grid." } else { "" });
    if choice.datasets.len() > 1 {
        key += " Misses are means over the datasets, and over-masking is the highest.";
    }
    let caption = format!(
        "The best of each size on {} dev documents, of {} choices tried. Choosing on dev flatters these \
         figures.{key}",
        count(search.dev_documents),
        count(search.tried)
    );
    let measures =
        [MeasureId::MissRate, MeasureId::IdentifierMissRate, MeasureId::OvermaskRate].map(MeasureId::title);
    table(
        caption,
        ["choice"].into_iter().chain(measures).chain(["CPU hours", "falls short on", ""]),
        shown.into_iter().map(row),
    )
}

/// Why this one, and what a reader must know of it.
fn reasons(choice: &Confirmed, search: &Searched, account: &Account) -> Vec<String> {
    let own = &choice.dev;
    let mut sentences = Vec::new();
    let single = search.best_by_size.iter().find(|tried| tried.members.len() == 1);
    if let Some(single) = single.filter(|single| single.miss_rate > own.miss_rate) {
        let gain = percent(single.miss_rate - own.miss_rate);
        sentences.push(format!(
            "On dev it misses {gain} points less than the best single entry, {}.",
            named(single)
        ));
    }
    sentences.extend(search.over_limit.iter().map(|other| {
        format!(
            "{} misses only {} on dev, but masks {} of ordinary text. If you can bear that, raise --max-overmask.",
            named(other),
            rate(other.miss_rate),
            rate(other.overmask_rate)
        )
    }));
    sentences.extend(search.close_rival.iter().map(|rival| {
        format!(
            "{} misses less, but dev cannot tell the two apart, so the simpler or cheaper was taken.",
            named(rival)
        )
    }));
    sentences.extend(search.misses_more_names.iter().map(|other| {
        format!(
            "{} misses fewer values, but others miss fewer identifiers or names, and those come first.",
            named(other)
        )
    }));
    if choice.datasets.values().any(|own| is_undeclared(&own.scores.standing)) {
        sentences
            .push("The choice may have seen this public data: not all its training data is declared.".into());
    }
    sentences.extend(search.best_declared.iter().map(|other| {
        format!(
            "Of those that declare it, the choice would be {}, which misses {} on dev.",
            named(other),
            rate(other.miss_rate)
        )
    }));
    if !choice.test.standing.unclaimed_languages.is_empty() {
        let languages = wording::list(&choice.test.standing.unclaimed_languages);
        sentences.push(format!("The choice does not claim these languages of the data: {languages}."));
    }
    if account.entries.values().any(|facts| facts.non_commercial) {
        sentences.push("A licence of the choice forbids commercial use.".into());
    }
    if search.dev_documents < FEW_DOCUMENTS {
        let documents = search.dev_documents;
        sentences.push(format!(
            "The choice rests on only {documents} dev documents. With more, it may well change."
        ));
    }
    if !search.exhaustive {
        sentences.push(
            "There were too many unions of three to try them all. The best pairs were extended.".into(),
        );
    }
    sentences.extend(search.left_out.iter().map(|(name, why)| format!("{name} is left out: it {why}.")));
    sentences.extend(cautions::cautions(account));
    sentences
}
