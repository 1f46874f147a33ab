//! Whether each entry meets a policy on one dataset.

use std::collections::BTreeMap;

use super::forms::{Assessed, AssessedData, Evidence, LimitCheck, Meets};
use super::{advice, limits};
use crate::failures::UNRANKED_BELOW;
use crate::measures::MeasureId;
use crate::missed::Missed;
use crate::policy::{ALL, Demands, Limit, Policy, ValueClass};
use crate::ranking::{INCOMPLETE, MASKS_THE_KEPT, OVER_BUDGET};
use crate::scores::{DatasetScores, RowScores};
use crate::tasks::detect::Control;
use crate::verdict::is_better_on;

pub(super) struct Assessor<'a> {
    policy: &'a Policy,
    /// It is the one under which the rows were counted.
    is_own: bool,
    data: &'a DatasetScores,
    by_class: Sorting,
    /// For rows from before there were policies, in which each type stands for its labels.
    by_type: Sorting,
}

/// One way of sorting a dataset's gold.
struct Sorting {
    classes: Vec<ValueClass>,
    sizes: Vec<u64>,
    demands: Demands,
}

impl Sorting {
    fn new(policy: &Policy, sized: impl Iterator<Item = (ValueClass, u64)>) -> Self {
        let (classes, sizes): (Vec<_>, _) = sized.unzip();
        Self { demands: Demands::new(policy, &classes), classes, sizes }
    }
}

fn counts_by_type(row: &RowScores) -> Vec<Missed> {
    row.by_type.values().map(|block| Missed::of(MeasureId::MissRate, &block.counts)).collect()
}

impl<'a> Assessor<'a> {
    pub fn new(policy: &'a Policy, is_own: bool, data: &'a DatasetScores) -> Self {
        let of_type = |(kind, own): (&String, Missed)| {
            (ValueClass::of(kind, kind, false).unwrap_or_default(), own.values)
        };
        let types = data.entries.values().take(1).flat_map(|row| row.by_type.keys().zip(counts_by_type(row)));
        Self {
            by_class: Sorting::new(policy, data.gold.iter().map(|own| (own.class.clone(), own.values))),
            by_type: Sorting::new(policy, types.map(of_type)),
            policy,
            is_own,
            data,
        }
    }

    /// It takes the evidence from `measured`, and nothing else.
    pub fn assess(&self, mut measured: AssessedData) -> AssessedData {
        let assessed = |all: &mut BTreeMap<String, Assessed>, name: &String, row: &RowScores| {
            Some((name.clone(), self.entry(row, all.remove(name).map(|own| own.evidence))?))
        };
        let entries =
            self.data.entries.iter().filter_map(|(name, row)| assessed(&mut measured.entries, name, row));
        let mut entries: BTreeMap<String, Assessed> = entries.collect();
        let controls = self
            .data
            .controls
            .iter()
            .filter(|(name, _)| Control::WITHOUT_SKILL.iter().any(|own| own.name() == *name));
        let controls =
            controls.filter_map(|(name, row)| assessed(&mut measured.controls, name, row)).collect();

        let ranked = Vec::from_iter(
            entries.values().filter(|own| own.unranked.is_none()).map(|own| own.counts.missed),
        );
        for own in entries.values_mut().filter(|own| own.unranked.is_none()) {
            own.place = Some(1 + ranked.iter().filter(|&&missed| missed < own.counts.missed).count());
        }
        if entries.values().any(|own| own.lacks_labels) {
            self.guard_by_names(&mut entries);
        }
        let values = entries.values().map(|own| own.counts.values).max().unwrap_or(0);
        let mut assessed = AssessedData {
            values,
            entries,
            controls,
            is_planted: self.data.is_planted(),
            ..AssessedData::default()
        };
        advice::advise(&mut assessed, self.data);

        let Sorting { classes, sizes, .. } =
            if self.data.gold.is_empty() { &self.by_type } else { &self.by_class };
        let marked =
            classes.iter().zip(sizes).filter(|(_, size)| **size > 0).map(|(class, &size)| (class, size));
        advice::note_untested(&mut assessed.verdict, self.policy, &Vec::from_iter(marked));
        assessed
    }

    /// `None` where it has no value to hide.
    fn entry(&self, row: &RowScores, evidence: Option<Evidence>) -> Option<Assessed> {
        let by_class = row.counts_by_class(&self.by_class.sizes, self.policy);
        let lacks_labels = by_class.is_none();
        if lacks_labels && !self.is_own {
            return None;
        }
        let demands = if lacks_labels { &self.by_type.demands } else { &self.by_class.demands };
        let counts = by_class.unwrap_or_else(|| counts_by_type(row));
        let of_row = |measure| Missed::of(measure, &row.full.counts);
        let mut evidence = evidence.unwrap_or_default();
        if self.is_own {
            evidence.miss_rates.insert(ALL.into(), row.full.estimate(MeasureId::MissRate.name()));
            evidence.records = of_row(MeasureId::DocMissRate);
        }
        let hidden =
            if lacks_labels { of_row(MeasureId::MissRate) } else { Missed::among(&counts, &demands.hidden) };
        let check = |Limit { on, most, classes }: &Limit| {
            let counts = if on == ALL { hidden } else { Missed::among(&counts, classes) };
            let estimate = evidence.miss_rates.get(on).copied().unwrap_or_default();
            LimitCheck {
                on: on.clone(),
                limit: *most,
                counts,
                meets: limits::check(on, *most, counts, estimate),
            }
        };

        // Many dates must not make up for missed names. This goes by the value, and so asks for no larger sample.
        let identifiers = Missed::among(&counts, &demands.identifiers);
        let alone = demands.limit_on_identifiers().filter(|&most| identifiers.rate() > most);
        let alone = alone.map(|most| Limit {
            on: super::IDENTIFIERS.into(),
            most,
            classes: demands.identifiers.clone(),
        });
        // What the study's own policy keeps is gold like any other under a shipped one.
        let [plain, kept] = [MeasureId::OvermaskRate, MeasureId::KeptMaskRate].map(of_row);
        let beside_kept = Missed {
            missed: plain.missed.saturating_sub(kept.missed),
            values: plain.values.saturating_sub(kept.values),
        };
        let mut own = Assessed {
            counts: hidden,
            identifiers,
            context: Missed::among(&counts, &demands.context),
            overmask_rate: if self.is_own { plain } else { beside_kept }.rate_if_any(),
            kept_mask_rate: kept.rate_if_any().filter(|_| self.is_own),
            limits: demands.limits.iter().chain(&alone).map(check).collect(),
            worst_label: demands.worst_label(&counts),
            blind_spots: demands.blind_spots(&counts),
            rare_and_missed: demands.rare_and_missed(&counts),
            is_blind_to_identifiers: demands.is_blind_to_identifiers(&counts),
            lacks_labels,
            evidence,
            ..Assessed::default()
        };
        own.unranked = self.obstacle(row, &own);
        own.meets = meets(&own);
        if row.standing.follows_opened_misses || self.data.is_planted() {
            own.meets = own.meets.min(Meets::Undecided);
        } else {
            own.more_documents = self.more_documents(&own);
        }
        (hidden.values > 0).then_some(own)
    }

    fn obstacle(&self, row: &RowScores, own: &Assessed) -> Option<String> {
        let is_over = |rate: Option<f64>| rate > Some(self.policy.max_overmask);
        let obstacle = match () {
            () if row.standing.sweep.is_some() => "is one point of a sweep",
            () if row.is_excluded() => {
                row.standing.contamination_reason.as_deref().unwrap_or("has seen the data")
            }
            () if row.full.value(MeasureId::CompletionRate).is_some_and(|rate| rate < UNRANKED_BELOW) => {
                INCOMPLETE
            }
            () if is_over(own.overmask_rate) => OVER_BUDGET,
            () if is_over(own.kept_mask_rate) => MASKS_THE_KEPT,
            () => return None,
        };
        Some(obstacle.into())
    }

    /// One demand that is heading for a miss would decide it. Otherwise all must be shown to hold.
    fn more_documents(&self, own: &Assessed) -> Option<u64> {
        if own.meets != Meets::Undecided || own.lacks_labels {
            return None;
        }
        let open = own.limits.iter().filter(|check| check.meets == Meets::Undecided);
        let (failing, holding): (Vec<&LimitCheck>, _) =
            open.partition(|check| check.counts.rate() > check.limit);
        let times =
            |check: &&LimitCheck| limits::times_needed(*own.evidence.miss_rates.get(&check.on)?, check.limit);
        let to_fail = failing
            .iter()
            .filter_map(times)
            .chain(own.rare_and_missed.iter().map(|label| label.times_too_few()));
        let to_hold = || holding.iter().map(times).try_fold(1.0, |most, times| Some(f64::max(most, times?)));
        let times = to_fail.reduce(f64::min).or_else(|| to_hold().filter(|_| failing.is_empty()))?;
        Some(((times - 1.0) * self.data.documents as f64).ceil().max(1.0) as u64)
    }

    /// Where a row lacks its labels, all rows' identifiers go by whole types, and the test on names stands in.
    fn guard_by_names(&self, entries: &mut BTreeMap<String, Assessed>) {
        for (name, own) in entries {
            let Some(row) = self.data.entries.get(name) else { continue };
            own.identifiers = Missed::among(&counts_by_type(row), &self.by_type.demands.identifiers);
            let is_better =
                |rival: &&String| is_better_on(MeasureId::NameMissRate, rival, name, &self.data.pairs);
            own.evidence.better_on_identifiers =
                self.data.entries.keys().filter(is_better).cloned().collect();
        }
    }
}

fn meets(own: &Assessed) -> Meets {
    let of_limits = own.limits.iter().map(|check| check.meets).min().unwrap_or_default();
    match () {
        () if own.unranked.is_some() || !own.blind_spots.is_empty() => Meets::No,
        () if own.lacks_labels || !own.rare_and_missed.is_empty() => of_limits.min(Meets::Undecided),
        () => of_limits,
    }
}
