//! The whole search: the unions, then steps on the most promising, then one pick among all of those.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::coverage::Among;
use super::dev::Dev;
use super::draft::Draft;
use super::pick::{Picked, pick_among};
use super::requirements::{Pace, Shortcoming, added_latencies};
use super::search::{Deployment, Search};
use super::steps::{Action, Refiner, Step};
use super::{Contender, Masks, patterns, select};
use crate::document::Answer;
use crate::labels::{LabelMap, OTHER};
use crate::policy::{BLIND_ABOVE, Policy};
use crate::tasks::detect::{Detection, Entrant};

/// So many bytes of dev are gone through by all starts together, within the bounds on their number.
const MOST_WORK: usize = 12_000_000;
const STARTS: (usize, usize) = (4, 24);
/// Beyond this, ignoring some labels will not bring a union within the budget.
const HOPELESS_OVERMASKING: f64 = 0.3;

pub struct Quest<'a> {
    /// The dev part of each dataset. Its entries are the contenders, in their order.
    pub datasets: &'a [Detection<'a>],
    pub contenders: &'a [Contender],
    pub policy: &'a Policy,
    pub pace: Pace,
    pub learns_patterns: bool,
}

/// A union with its steps, and its figures on dev.
#[derive(Clone, Debug)]
pub struct Choice {
    /// Places among the contenders.
    pub members: Vec<usize>,
    pub steps: Vec<Step<usize>>,
    pub figures: Deployment,
    pub falls_short: Vec<Shortcoming>,
}

/// A union and its steps, with its answers on each dataset.
struct Finalist {
    members: Vec<usize>,
    steps: Vec<Step<usize>>,
    answers: Vec<Vec<Answer>>,
    takes_a_risk: bool,
}

/// `None` without contenders.
pub fn choose(quest: &Quest) -> Option<Picked<Choice>> {
    let Quest { datasets, contenders, policy, pace, .. } = *quest;
    let masks = Vec::from_iter(datasets.iter().map(Masks::of));
    let search = Search { datasets: &masks, contenders, policy, pace };
    let unions = select(&search)?;
    let dev = Dev::new(datasets);
    let finalists = finalists(quest, &dev, &search, &unions);
    let plain = unions.map(|figures| Choice {
        members: figures.members().collect(),
        steps: Vec::new(),
        falls_short: search.shortcomings(&figures),
        figures,
    });
    if finalists.iter().all(|finalist| finalist.steps.is_empty()) {
        return Some(plain);
    }

    let picked = pick(quest, &finalists, &search)?;
    let with_steps = finalists.iter().filter(|own| !own.steps.is_empty()).count();
    Some(Picked {
        tried: plain.tried + with_steps,
        is_exhaustive: plain.is_exhaustive,
        best_by_size: plain.best_by_size,
        frontier: plain.frontier,
        ..picked
    })
}

/// By the same rules as among the unions, after two that hold against a finalist what dev cannot show.
fn pick(quest: &Quest, finalists: &[Finalist], of_unions: &Search) -> Option<Picked<Choice>> {
    let Quest { datasets, contenders, policy, pace, .. } = *quest;
    let masks = Vec::from_iter((0..datasets.len()).map(|at| masks_of(finalists, &datasets[at], at)));
    let contenders =
        Vec::from_iter(finalists.iter().enumerate().map(|(at, own)| own.as_contender(at, contenders)));
    let search = Search { datasets: &masks, contenders: &contenders, policy, pace };
    let mut choices = Vec::from_iter((0..finalists.len() as u16).map(|at| search.choice(&[at])));
    let finalist = |choice: &Deployment| &finalists[usize::from(choice.padded[0])];
    // Dev flatters patterns most, so each must do better than the tools that make it needless.
    let all = choices.clone();
    choices.retain(|own| {
        let has_fewer = |other: &&Deployment| finalist(other).patterns() < finalist(own).patterns();
        !all.iter().filter(has_fewer).any(|other| other.is_as_good_as(own))
    });

    // A name has no form, so patterns find only those in the places that dev shows, and stand in for no tool.
    let is_sound = |own: &Deployment| {
        let own = finalist(own);
        let union = of_unions.choice(&Vec::from_iter(own.members.iter().map(|&at| at as u16)));
        !own.takes_a_risk
            && (own.patterns() == 0 || union.name_miss_rate.is_none_or(|rate| rate <= BLIND_ABOVE))
    };
    let sound = Vec::from_iter(choices.iter().copied().filter(is_sound));
    let does_as_well = |other: &Deployment, own: &Deployment| {
        other.shortfall <= own.shortfall && !search.misses_more(other, own, Among::AllValues)
    };
    choices.retain(|own| is_sound(own) || !sound.iter().any(|other| does_as_well(other, own)));

    Some(pick_among(&search, &choices, true)?.map(|figures| Choice {
        members: finalist(&figures).members.clone(),
        steps: finalist(&figures).steps.clone(),
        falls_short: search.shortcomings(&figures),
        figures,
    }))
}

/// The unions that the first pick names, as they are, and the starts with their steps.
fn finalists(quest: &Quest, dev: &Dev, search: &Search, unions: &Picked<Deployment>) -> Vec<Finalist> {
    let mut starts = starts(search, unions);
    starts.truncate((MOST_WORK / dev.bytes.max(1)).clamp(STARTS.0, STARTS.1));
    let drafts: Vec<Draft> = starts.into_par_iter().map(|members| Draft::new(dev, members)).collect();
    let is_missed = |document, value| drafts.iter().any(|draft| draft.misses(document, value));
    let patterns = if quest.learns_patterns { patterns::allowed(dev, is_missed) } else { Vec::new() };

    let refined = |draft: Draft| {
        let mut refiner =
            Refiner { draft, patterns: &patterns, contenders: quest.contenders, policy: quest.policy };
        refiner.refine();
        let steps = Some(refiner.steps()).filter(|steps| !steps.is_empty())?;
        Some(Finalist {
            steps,
            takes_a_risk: refiner.takes_a_risk(),
            answers: refiner.draft.answers(&patterns),
            members: refiner.draft.members,
        })
    };
    let refined: Vec<Finalist> = drafts.into_par_iter().filter_map(refined).collect();
    if refined.is_empty() {
        return refined;
    }
    let as_it_is = |members: Vec<usize>| Finalist {
        answers: Draft::new(dev, members.clone()).answers(&[]),
        members,
        steps: Vec::new(),
        takes_a_risk: false,
    };
    let named = [
        &unions.close_rival,
        &unions.misses_more_names,
        &unions.best_declared,
        &unions.over_limit,
        &unions.too_slow,
    ];
    let named = once_each([&unions.chosen].into_iter().chain(named.into_iter().flatten()));
    named.into_iter().map(as_it_is).chain(refined).collect()
}

fn once_each<'a>(choices: impl IntoIterator<Item = &'a Deployment>) -> Vec<Vec<usize>> {
    let mut all = Vec::new();
    for members in choices.into_iter().map(|choice| Vec::from_iter(choice.members())) {
        if !all.contains(&members) {
            all.push(members);
        }
    }
    all
}

/// The most promising first: the pick, then by turns the single entries, pairs and unions of three that miss
/// least. Some break the budget, which a step may mend.
fn starts(search: &Search, unions: &Picked<Deployment>) -> Vec<Vec<usize>> {
    let hopeless = HOPELESS_OVERMASKING.max(2.0 * search.policy.max_overmask);
    let is_hopeful = |own: &Deployment| {
        own.overmask_rate <= hopeless
            && !own.shortfall.is_incomplete
            && own.slowness <= unions.chosen.slowness
    };
    let by_misses = |unions: Vec<Vec<u16>>| {
        let mut own: Vec<Deployment> =
            unions.par_iter().map(|own| search.choice(own)).filter(is_hopeful).collect();
        own.sort_by(|a, b| {
            a.miss_rate.total_cmp(&b.miss_rate).then(a.overmask_rate.total_cmp(&b.overmask_rate))
        });
        own
    };
    let mut singles = by_misses((0..search.contenders.len() as u16).map(|at| vec![at]).collect());
    let mut settings = BTreeMap::new();
    singles.retain(|own| {
        *settings.entry(search.contenders[usize::from(own.padded[0])].entry).or_insert(own.padded)
            == own.padded
    });

    let places = Vec::from_iter(singles.iter().map(|own| own.padded[0]));
    let with_one_more = |smaller: &[Deployment]| {
        let extended = smaller.iter().flat_map(|own| {
            let members = Vec::from_iter(own.members().map(|at| at as u16));
            let later = places.iter().filter(|&&other| members.iter().all(|&own| own < other));
            Vec::from_iter(later.map(|&other| [&members[..], &[other]].concat()))
        });
        by_misses(extended.collect())
    };
    let pairs = with_one_more(&singles);
    let triples = with_one_more(&pairs);
    let by_turns = (0..STARTS.1).flat_map(|at| [singles.get(at), pairs.get(at), triples.get(at)]).flatten();
    let mut all = vec![&unions.chosen];
    all.extend(by_turns);
    // Those within the budget need no luck.
    all.splice(4.min(all.len())..4.min(all.len()), &unions.best_by_size);
    once_each(all)
}

fn masks_of(finalists: &[Finalist], detection: &Detection, dataset: usize) -> Masks {
    let map = LabelMap::identity(detection.types.names().iter().map(String::as_str).chain([OTHER]));
    let entrant = |(place, own)| Entrant::plain(format!("{place:05}"), map.clone(), own);
    let answers = finalists.iter().map(|own| own.answers[dataset].as_slice());
    Masks::of(&detection.with_entries(answers.enumerate().map(entrant).collect()))
}

impl Finalist {
    fn patterns(&self) -> usize {
        self.steps.iter().filter(|step| matches!(step.action, Action::Pattern(_))).count()
    }

    fn as_contender(&self, entry: usize, contenders: &[Contender]) -> Contender {
        let members = || self.members.iter().map(|&at| &contenders[at]);
        Contender {
            entry,
            tools: members().map(|own| own.tools).sum(),
            has_default_settings: self.steps.is_empty() && members().all(|own| own.has_default_settings),
            is_undeclared: members().any(|own| own.is_undeclared),
            seconds: members().filter_map(|own| own.seconds).reduce(|a, b| a + b),
            dollars: members().map(|own| own.dollars).sum(),
            latencies: added_latencies(members().map(|own| &own.latencies)),
            labels: LabelMap::default(),
        }
    }
}
