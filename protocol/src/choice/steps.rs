//! The rules by which a step earns its place in a choice.

use serde::{Deserialize, Serialize};

use super::Contender;
use super::draft::{Change, Draft, Move, Source};
use super::patterns::{GROUPS_OF_A_SHAPE, Pattern};
use super::pick::least_by;
use crate::labels::{OTHER, SUBTYPES, without_subtype};
use crate::policy::{Policy, ValueClass};

/// For each dataset.
const MOST_PATTERNS: usize = 8;
/// A step may mask so many ordinary letters for each value that it hides.
const LETTERS_FOR_A_VALUE: i64 = 40;
/// A label is noisy if it takes this share of the over-masking budget.
const NOISY_SHARE: f64 = 0.1;
/// With fewer values of a type, dev cannot show that a label of that type is not needed.
const VALUES_OF_A_TYPE: u64 = 8;

/// A member is named by its place among the contenders, or by its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Action<Member> {
    IgnoreLabel {
        member: Member,
        label: String,
    },
    GiveType {
        member: Member,
        #[serde(rename = "type")]
        kind: String,
    },
    WholeTokens,
    Repeats,
    Pattern(LearnedPattern),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LearnedPattern {
    pub pattern: String,
    #[serde(rename = "type")]
    pub kind: String,
    /// On dev: all its matches, and those that touch a value to hide.
    pub matches: usize,
    pub hits: usize,
}

/// An action, with what it does on dev beside all the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step<Member> {
    #[serde(flatten)]
    pub action: Action<Member>,
    /// So many more values are hidden with it.
    pub values: i64,
    /// So much higher is over-masking with it.
    pub overmask_rate: f64,
}

impl Step<usize> {
    pub fn named(&self, name: impl Fn(usize) -> String) -> Step<String> {
        let action = match self.action.clone() {
            Action::IgnoreLabel { member, label } => Action::IgnoreLabel { member: name(member), label },
            Action::GiveType { member, kind } => Action::GiveType { member: name(member), kind },
            Action::WholeTokens => Action::WholeTokens,
            Action::Repeats => Action::Repeats,
            Action::Pattern(learned) => Action::Pattern(learned),
        };
        Step { action, values: self.values, overmask_rate: self.overmask_rate }
    }
}

pub(super) struct Refiner<'a> {
    pub draft: Draft<'a>,
    pub patterns: &'a [Pattern],
    pub contenders: &'a [Contender],
    pub policy: &'a Policy,
}

/// Of silencing a type's finds, beyond what dev shows.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Risk {
    None,
    /// The type may matter, as dates do for the dates of birth among them.
    Untested,
    /// The policy hides the type.
    Forbidden,
}

/// What adding a step is worth, in points of misses, once its letters are paid for.
fn worth(change: &Change) -> f64 {
    change.points * (1.0 - change.letters as f64 / (LETTERS_FOR_A_VALUE * change.values.max(1)) as f64)
}

fn earns(groups: usize, values: i64, letters: i64) -> bool {
    groups >= GROUPS_OF_A_SHAPE && values > 0 && letters <= LETTERS_FOR_A_VALUE * values
}

impl Refiner<'_> {
    /// A pattern may need whole tokens, and may make a noisy label needless. So it adds first, then takes away
    /// what is not needed or breaks the budget, and then adds what that has made room for.
    pub fn refine(&mut self) {
        self.draft.make(self.change(Move::WholeTokens));
        self.add(f64::INFINITY);
        self.undo_the_idle();
        self.silence_the_noisy();
        self.keep_the_budget();
        self.add(self.policy.max_overmask);
        self.undo_the_idle();
    }

    fn change(&self, step: Move) -> Change {
        self.draft.change(step, self.patterns)
    }

    fn if_it_earns(&self, step: Move, budget: f64) -> Option<Change> {
        let is_sound = |own: &Change| {
            earns(own.groups_better, own.values, own.letters) && self.draft.overmasking(Some(own)) <= budget
        };
        (!self.draft.steps.contains(&step)).then(|| self.change(step)).filter(is_sound)
    }

    fn add(&mut self, budget: f64) {
        let most = MOST_PATTERNS * self.draft.dev.datasets.len();
        let mut is_spent = vec![false; self.patterns.len()];
        self.if_it_earns(Move::WholeTokens, budget).into_iter().for_each(|change| self.draft.make(change));
        while self.draft.steps.iter().filter(|step| matches!(step, Move::Pattern(_))).count() < most {
            let Some(best) = self.best_pattern(budget, &mut is_spent) else { break };
            self.draft.make(best);
        }
        self.if_it_earns(Move::Repeats, budget).into_iter().for_each(|change| self.draft.make(change));
    }

    /// A pattern hides at most the missed values that it touches, so most need no trial. A tie goes to the first.
    fn best_pattern(&self, budget: f64, is_spent: &mut [bool]) -> Option<Change> {
        let at_most = |place: usize| {
            let missed =
                self.patterns[place].touched.iter().filter(|&&(at, value)| self.draft.misses(at, value));
            (missed.map(|&(at, _)| self.draft.dev.weight(at)).sum::<f64>(), place)
        };
        let mut open =
            Vec::from_iter((0..self.patterns.len()).filter(|&place| !is_spent[place]).map(at_most));
        open.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut best: Option<Change> = None;
        for (at_most, place) in open {
            // Sums of the same weights differ in their last digits.
            let to_beat = best.as_ref().map_or(0.0, worth) + 1e-12;
            if at_most <= to_beat {
                break;
            }
            match self.if_it_earns(Move::Pattern(place), budget) {
                Some(change) if worth(&change) > to_beat => best = Some(change),
                Some(_) => {}
                None => is_spent[place] = true,
            }
        }
        best
    }

    fn undo_the_idle(&mut self) {
        for step in self.additions() {
            let undoing = self.change(step);
            if !earns(undoing.groups_worse, -undoing.values, -undoing.letters) {
                self.draft.make(undoing);
            }
        }
    }

    fn additions(&self) -> Vec<Move> {
        let adds = |step: &&Move| !matches!(step, Move::Ignore(_) | Move::Give { .. });
        self.draft.steps.iter().filter(adds).cloned().collect()
    }

    /// Within the budget, a label goes only if that loses no value.
    fn silence_the_noisy(&mut self) {
        let mut open = self.silencings(Risk::None);
        loop {
            let is_free = |own: &Change| {
                own.groups_worse == 0
                    && own.letters < 0
                    && self.draft.saving(own) >= NOISY_SHARE * self.policy.max_overmask
            };
            let free = Vec::from_iter(open.into_iter().map(|step| self.change(step)).filter(is_free));
            open = free.iter().map(|own| own.step.clone()).collect();
            let Some(best) = free.into_iter().min_by_key(|own| own.letters) else { return };
            self.draft.make(best);
            let allowed = self.silencings(Risk::None);
            open.retain(|step| allowed.contains(step));
        }
    }

    /// It gives up what loses least for the excess that it removes. Identifiers count twice. What dev cannot judge
    /// goes only once nothing else is free.
    fn keep_the_budget(&mut self) {
        while self.draft.overmasking(None) > self.policy.max_overmask {
            let now = self.draft.overmasking(None);
            let removed =
                |own: &Change| now - self.draft.overmasking(Some(own)).max(self.policy.max_overmask);
            let price = |own: &Change| {
                let is_free = own.values >= 0 && self.risk(&own.step) == Risk::None;
                (!is_free, (1 - own.values - own.identifiers) as f64 / removed(own))
            };
            let steps = self.silencings(Risk::Untested).into_iter().chain(self.additions());
            let helping = steps.map(|step| self.change(step)).filter(|own| removed(own) > 0.0);
            let Some(best) = least_by(helping, price) else { return };
            self.draft.make(best);
        }
    }

    fn is_hidden(&self, kind: &str) -> bool {
        self.draft.dev.datasets.iter().any(|detection| detection.full.contains(kind))
    }

    fn risk(&self, step: &Move) -> Risk {
        let Draft { dev, sources, .. } = &self.draft;
        let kind = match step {
            Move::Ignore(at) => sources[*at].kind.as_str(),
            Move::Give { kind, .. } => kind,
            Move::WholeTokens | Move::Repeats | Move::Pattern(_) => return Risk::None,
        };
        let is_hidden_in_part = self.policy.named().any(|name| name != kind && without_subtype(name) == kind);
        let is_identifier = ValueClass::of(kind, kind, false).is_some_and(|class| class.is_identifier());
        // Enough numbers say nothing of cards, so such a type goes only label by label.
        let is_mixed =
            matches!(step, Move::Give { .. }) && SUBTYPES.iter().any(|own| without_subtype(own) == kind);
        match () {
            () if !is_mixed && dev.values.get(kind).is_some_and(|&values| values >= VALUES_OF_A_TYPE) => {
                Risk::None
            }
            () if self.is_hidden(kind) => Risk::Forbidden,
            () if is_hidden_in_part || is_identifier => Risk::Untested,
            () => Risk::None,
        }
    }

    /// Whether a step silences what may matter, and dev has too few values of it to tell.
    pub fn takes_a_risk(&self) -> bool {
        self.draft.steps.iter().any(|step| self.risk(step) != Risk::None)
    }

    /// The steps that take finds away. Whole types come first.
    fn silencings(&self, most: Risk) -> Vec<Move> {
        let Draft { sources, steps, members, .. } = &self.draft;
        let is_heard = |&at: &usize| !steps.iter().any(|step| self.draft.is_silenced_by(at, step));
        let heard = Vec::from_iter((0..sources.len()).filter(is_heard));
        let mut gifts = Vec::new();
        let mut labels = Vec::new();
        for &at in &heard {
            let Source { member, label, kind, .. } = &sources[at];
            let gift = Move::Give { kind: kind.clone(), member: *member };
            // A member that is given a type must go on giving it.
            let can_be_ignored = self.contenders[members[*member]].labels.get(label).is_some();
            // A pattern knows only the forms that dev shows, so it stands in for no tool's last finds.
            let is_the_last = |is_alike: &dyn Fn(&Source) -> bool| {
                heard.iter().all(|&own| own == at || !is_alike(&sources[own]))
            };
            let is_needed =
                is_the_last(&|_| true) || (self.is_hidden(kind) && is_the_last(&|own| own.kind == *kind));
            if can_be_ignored && !is_needed && !steps.contains(&gift) {
                labels.push(Move::Ignore(at));
            }
            if kind != OTHER
                && !gifts.contains(&gift)
                && heard.iter().any(|&own| self.draft.is_silenced_by(own, &gift))
            {
                gifts.push(gift);
            }
        }
        gifts.into_iter().chain(labels).filter(|step| self.risk(step) <= most).collect()
    }

    pub fn steps(&self) -> Vec<Step<usize>> {
        let Draft { sources, members, steps, .. } = &self.draft;
        let described = |step: &Move| {
            let action = match step {
                Move::Ignore(at) => Action::IgnoreLabel {
                    member: members[sources[*at].member],
                    label: sources[*at].label.clone(),
                },
                Move::Give { kind, member } => {
                    Action::GiveType { member: members[*member], kind: kind.clone() }
                }
                Move::WholeTokens => Action::WholeTokens,
                Move::Repeats => Action::Repeats,
                Move::Pattern(place) => {
                    let Pattern { source, kind, matches, hits, .. } = &self.patterns[*place];
                    let matches = matches.values().map(Vec::len).sum();
                    Action::Pattern(LearnedPattern {
                        pattern: source.clone(),
                        kind: kind.clone(),
                        matches,
                        hits: *hits,
                    })
                }
            };
            let undoing = self.change(step.clone());
            let overmask_rate = self.draft.overmasking(None) - self.draft.overmasking(Some(&undoing));
            Step { action, values: -undoing.values, overmask_rate }
        };
        // In the order in which a combination takes them.
        let mut steps = Vec::from_iter(steps);
        steps.sort_by_key(|step| match step {
            Move::Ignore(_) | Move::Give { .. } => 0,
            Move::Pattern(_) => 1,
            Move::WholeTokens => 2,
            Move::Repeats => 3,
        });
        steps.into_iter().map(described).collect()
    }
}
