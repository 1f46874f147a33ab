//! Three sentences on detectors that need no background: which tool, what it still misses, and how sure that is.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use leakmeter_messages::wording::{and, count, joined, or};
use leakmeter_protocol::decisions::{Certainty, Leader, Missed, Pick, Strength};
use leakmeter_protocol::measures::MeasureId::NameMissRate;
use leakmeter_protocol::tally::Kind;
use leakmeter_protocol::verdict::is_undeclared;
use leakmeter_protocol::views::View;

use super::values;
use crate::model::{percent, shown};
use crate::shown_contest::ShownContest;
use crate::{Results, notes};

/// Above this many, tools and types are counted rather than named.
const MOST_NAMED: usize = 3;

pub fn sentences(results: Results, view: View, contests: &[ShownContest]) -> Vec<String> {
    if contests.is_empty() {
        return vec![notes::nothing_to_score(view, results.scores.datasets.values())];
    }
    if view == View::Supported {
        return on_own_types(results, contests);
    }
    let Some(pick) = results.pick(view) else { return without_a_leader(results, view, contests) };
    let tool = pick.entry.as_str();
    // Those that tie may miss different values, so the figures are said to be of one.
    let subject = if pick.favourites.len() > 1 { tool } else { "It" };
    let choice = Advice { results, contests, tool, pick };
    let scope = if view == View::Shared { "On the types that every tool looks for: " } else { "" };
    vec![scope.to_owned() + &choice.which(), what_it_misses(subject, tool, contests), choice.how_sure()]
}

fn on_own_types(results: Results, contests: &[ShownContest]) -> Vec<String> {
    let mut sentences = vec![
        "No tool can be chosen in this view: each is scored only on the types that it looks for, so one that looks \
         for less seems better."
            .to_owned(),
    ];
    if let Some(Pick { entry: tool, .. }) = results.pick(View::Full) {
        sentences.push(what_it_misses(
            &format!("Of its own types, {tool}, which leads on all types,"),
            tool,
            contests,
        ));
    }
    sentences
}

fn without_a_leader(results: Results, view: View, contests: &[ShownContest]) -> Vec<String> {
    let mut sentences = vec![format!(
        "No tool can be chosen: each masks over {} of the ordinary text, fails on too many documents, or cannot be \
         judged on this data.",
        notes::budget(results)
    )];
    let nearest = results.scores.overall.get(&view).and_then(|overall| overall.nearest.as_ref());
    sentences.extend(nearest.map(|tool| what_it_misses(tool, tool, contests)));
    sentences
}

/// `a, b and c`, or `a, b and 5 others`.
fn few(names: &[impl AsRef<str>]) -> String {
    let names = Vec::from_iter(names.iter().map(AsRef::as_ref));
    match names.len() {
        ..=MOST_NAMED => and(names),
        many => format!("{} and {} others", names[..MOST_NAMED - 1].join(", "), many - (MOST_NAMED - 1)),
    }
}

fn what_it_misses(subject: &str, tool: &str, contests: &[ShownContest]) -> String {
    let rows = contests.iter().filter_map(|contest| Some((contest, contest.row(tool)?)));
    let mut rows = Vec::from_iter(rows.filter(|(contest, row)| contest.missed_by(row).values > 0));
    if rows.iter().any(|(_, row)| !row.is_excluded()) {
        rows.retain(|(_, row)| !row.is_excluded());
    }
    rows.sort_by(|(a, _), (b, _)| a.missed(tool).rate().total_cmp(&b.missed(tool).rate()));
    let mut by_type: BTreeMap<&str, Missed> = BTreeMap::new();
    for (kind, own) in rows.iter().flat_map(|(contest, _)| contest.missed_by_type(tool)) {
        by_type.entry(kind).and_modify(|all| *all = all.plus(own)).or_insert(own);
    }
    let costs = rows.iter().filter_map(|(contest, row)| contest.estimate(row, contest.cost).value);
    let cost = costs.reduce(f64::max).map_or("none".into(), |cost| percent(cost) + "%");
    let worst = worst_types(by_type);
    let rate = |contest: &ShownContest| percent(contest.missed(tool).rate());
    match rows.as_slice() {
        [] => format!("{subject} has no value to find."),
        [(only, _)] if only.missed(tool).missed == 0 => format!(
            "{subject} misses none of the {} personal values here, and masks {cost} of the ordinary text.",
            count(only.missed(tool).values)
        ),
        [(only, _)] => format!(
            "{subject} still leaves {}% of the personal values readable ({} of {}){worst}, and masks {cost} of the \
             ordinary text.",
            rate(only),
            count(only.missed(tool).missed),
            count(only.missed(tool).values),
        ),
        [(least, _), .., (most, _)] => format!(
            "{subject} still leaves from {}% ({}) to {}% ({}) of the personal values readable{worst}, and masks up \
             to {cost} of the ordinary text.",
            rate(least),
            least.name,
            rate(most),
            most.name
        ),
    }
}

/// A clause on the identifying types that are mostly missed, and then on those with the most misses.
fn worst_types(by_type: BTreeMap<&str, Missed>) -> String {
    if by_type.len() < 2 {
        return String::new();
    }
    let mut types = Vec::from_iter(by_type.into_iter().filter(|(_, own)| own.missed > 0));
    types.sort_by_key(|&(kind, own)| {
        let is_grave = values::is_identifying(kind) && own.rate() >= 0.5;
        Reverse((is_grave, is_grave && own.missed == own.values, own.missed))
    });
    let described = |&(kind, Missed { missed, values }): &(&str, Missed)| match values {
        2.. if missed == values => format!("all {} {}", count(values), values::plural(kind)),
        _ => format!("{} of {} {}", count(missed), count(values), values::plural(kind)),
    };
    let named = Vec::from_iter(types.iter().take(MOST_NAMED).map(described));
    if named.is_empty() { String::new() } else { format!(", among them {}", and(named)) }
}

struct Advice<'a> {
    results: Results<'a>,
    /// The first is one that `tool` leads.
    contests: &'a [ShownContest<'a>],
    tool: &'a str,
    pick: &'a Pick,
}

impl Advice<'_> {
    fn led(&self) -> impl Iterator<Item = &ShownContest<'_>> {
        self.leads().map(|(contest, _)| contest)
    }

    fn leads(&self) -> impl Iterator<Item = (&ShownContest<'_>, &Leader)> {
        self.contests.iter().filter_map(|contest| Some((contest, contest.decided.leader(self.tool)?)))
    }

    /// Those that `tool` leads, where that is not all.
    fn field(&self) -> &'static str {
        if self.led().any(|contest| !contest.decided.undeclared_ahead.is_empty()) {
            "the qualifying tools that say what they were trained on"
        } else {
            "the tools that qualify"
        }
    }

    fn which(&self) -> String {
        let tool = self.tool;
        match (self.contests, self.leads().next()) {
            _ if self.pick.strength == Strength::Alone => {
                format!("Only {tool} ran, so there is nothing to choose from.")
            }
            ([_], Some((only, lead))) => self.which_on_one(only, lead),
            _ => self.which_on_several(),
        }
    }

    fn which_on_one(&self, contest: &ShownContest, lead: &Leader) -> String {
        let tool = self.tool;
        let tools = contest.data.entries.len();
        let leaders = or(contest.decided.leaders.iter().map(|leader| &leader.entry));
        let ranked = contest.decided.leaders.len() + contest.decided.rivals.len();
        let among = match ranked == tools {
            true => format!("the {tools} tools"),
            false => self.field().into(),
        };
        let names = |name: &str| {
            shown(NameMissRate.unit(), contest.row(name).and_then(|row| row.full.value(NameMissRate)))
        };
        match &lead.certainty {
            Certainty::NamesFirst(rival) => format!(
                "Choose {rival} if names matter most: {tool} hides more personal data in all, but misses {} of the \
                 names, against {}.",
                names(tool),
                names(rival)
            ),
            _ if self.pick.strength == Strength::Weak => {
                format!("{leaders} does best of {among}, but hides less than half of the personal data.")
            }
            Certainty::NoRival => {
                format!("Choose {tool}: it is the only one of the {tools} tools that qualifies.")
            }
            Certainty::Tie => format!("Choose {leaders}: of {among}, they hide the most personal data."),
            Certainty::Untested | Certainty::MayBeChance | Certainty::Real => {
                format!("Choose {tool}: of {among}, it hides the most personal data.")
            }
        }
    }

    fn which_on_several(&self) -> String {
        let tool = self.tool;
        let all = self.contests.len();
        let led = self.led().count();
        let favourites = &self.pick.favourites;
        let each = if favourites.len() > 1 { "each" } else { "it" };
        let opening = match self.pick.strength {
            Strength::Alone | Strength::Disputed | Strength::Weak => {
                format!("No tool is a clear choice: {tool}")
            }
            Strength::ByKindOfText => format!("Choose by your kind of text: {tool}"),
            Strength::LeadsOnSome => format!("Start with {}: {each}", or(favourites)),
            Strength::LeadsOnAll => format!("Choose {}: {each}", or(favourites)),
        };
        let is_outdone = |contest: &ShownContest| {
            contest
                .data
                .entries
                .keys()
                .any(|other| contest.missed(other).missed < contest.missed(tool).missed)
        };
        let among = if self.led().any(is_outdone) { ", of the tools that qualify," } else { "" };
        let opening = format!("{opening} hides the most personal data{among}");
        if led == all {
            return format!("{opening} on each of the {all} datasets.");
        }
        let mut elsewhere: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for contest in self.contests.iter().filter(|contest| !contest.decided.is_led_by(tool)) {
            if let Some(leader) = contest.decided.leaders.first() {
                elsewhere.entry(&leader.entry).or_default().push(contest.name);
            }
        }
        let others = match elsewhere.len() {
            0 => String::new(),
            1..=2 => {
                let each =
                    elsewhere.iter().map(|(leader, datasets)| format!("{leader} leads on {}", few(datasets)));
                format!("; {}", joined(each, ", and "))
            }
            many => format!("; {many} other tools lead on the rest"),
        };
        let own = match Vec::from_iter(self.led().map(|contest| contest.name)).as_slice() {
            [only] => (*only).into(),
            _ => format!("{led} of the {all} datasets"),
        };
        format!("{opening} on {own}{others}.")
    }

    fn how_sure(&self) -> String {
        let mut clauses = match (self.contests, self.leads().next()) {
            ([_], Some((only, lead))) => vec![self.sureness_on_one(only, lead)],
            _ if self.pick.strength == Strength::Alone => {
                let documents: usize = self.contests.iter().map(|contest| contest.data.documents).sum();
                vec![format!("That rests on {} documents", count(documents))]
            }
            _ => self.sureness_on_several(),
        };
        let mut ahead = Vec::from_iter(self.led().flat_map(|contest| &contest.decided.undeclared_ahead));
        ahead.sort_unstable();
        ahead.dedup();
        let behind_on = self.led().filter(|contest| !contest.decided.undeclared_ahead.is_empty());
        let behind_on = match self.contests {
            [_] => String::new(),
            _ => format!(" on {}", few(&Vec::from_iter(behind_on.map(|contest| contest.name)))),
        };
        let may_have_seen =
            |contest: &ShownContest| contest.row(self.tool).is_some_and(|row| is_undeclared(&row.standing));
        let is_exploratory = self.results.account.is_some_and(|account| !account.exploratory.is_empty());
        let protocol = self.results.scores.protocol;
        let doubts = [
            (!ahead.is_empty())
                .then(|| format!("{} scored better{behind_on}, but may have seen the data", few(&ahead))),
            self.led().any(may_have_seen).then(|| format!("{} may have seen this data", self.tool)),
            self.led()
                .all(|contest| contest.data.kind == Kind::Synthetic)
                .then(|| "that is on made-up text".into()),
            is_exploratory.then(|| "this run is only exploratory".into()),
            (!protocol.is_current())
                .then(|| format!("protocol {protocol} is outdated, and can rank tools wrongly")),
        ];
        clauses.extend(doubts.into_iter().flatten());
        clauses.join("; ") + "."
    }

    fn sureness_on_one(&self, contest: &ShownContest, lead: &Leader) -> String {
        let rivals = &lead.undecided;
        let tool = self.tool;
        let documents = count(contest.data.documents);
        let gap = |rival: &str| percent(contest.missed(rival).rate() - contest.missed(tool).rate());
        match &lead.certainty {
            Certainty::Real => {
                let next = contest.decided.rivals.first().map_or("", String::as_str);
                format!(
                    "Its lead is real: {} points over {next} is more than chance on {documents} documents",
                    gap(next)
                )
            }
            Certainty::MayBeChance => {
                format!("Its lead may be chance: {documents} documents cannot tell it from {}", few(rivals))
            }
            Certainty::NamesFirst(rival) => {
                format!(
                    "The gap in names is more than chance, and {rival} misses {}",
                    values::described(contest.missed(rival))
                )
            }
            Certainty::Tie if rivals.is_empty() => {
                format!("They tie exactly on these {documents} documents")
            }
            Certainty::Tie => {
                format!("They tie exactly, and {documents} documents cannot tell them from {}", few(rivals))
            }
            Certainty::Untested => "Its lead was not tested, so it may be chance".into(),
            Certainty::NoRival => {
                let estimate = contest.row(tool).map(|row| contest.estimate(row, contest.headline));
                match estimate.and_then(|estimate| estimate.low.zip(estimate.high)) {
                    Some((low, high)) => {
                        format!(
                            "On more text like this, it would likely miss {}% to {}%",
                            percent(low),
                            percent(high)
                        )
                    }
                    None => format!("That rests on {documents} documents"),
                }
            }
        }
    }

    fn sureness_on_several(&self) -> Vec<String> {
        const MAY_BE_CHANCE: (u8, &str) = (1, "may be chance");
        // In the order in which they are said.
        let mut by_verdict: BTreeMap<(u8, &str), Vec<&str>> = BTreeMap::new();
        let mut on_names = Vec::new();
        let mut tied = Vec::new();
        for (contest, lead) in self.leads() {
            let verdict = match &lead.certainty {
                Certainty::Real => (0, "is more than chance"),
                Certainty::Tie if lead.undecided.is_empty() => (2, "is shared"),
                Certainty::Tie => {
                    tied.push(contest.name);
                    MAY_BE_CHANCE
                }
                Certainty::MayBeChance => MAY_BE_CHANCE,
                Certainty::Untested | Certainty::NoRival => (3, "is untested"),
                Certainty::NamesFirst(rival) => {
                    on_names.push(format!("{rival} hides more names on {}", contest.name));
                    if lead.undecided.is_empty() {
                        continue;
                    }
                    MAY_BE_CHANCE
                }
            };
            by_verdict.entry(verdict).or_default().push(contest.name);
        }
        let led = self.led().count();
        let verdicts = by_verdict.iter().map(|((_, words), datasets)| match datasets.len() {
            all if all == led && all > MOST_NAMED => format!("{words} on all {all}"),
            _ => format!("{words} on {}", few(datasets)),
        });
        let ties = (!tied.is_empty()).then(|| format!("is a tie on {}", few(&tied)));
        let lead = match by_verdict.len() {
            0 => "Its lead does not hold for names".into(),
            _ => format!("Its lead {}", joined(verdicts.chain(ties), ", and ")),
        };
        [lead].into_iter().chain(on_names).collect()
    }
}
