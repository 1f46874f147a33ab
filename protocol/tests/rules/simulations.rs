//! How often the intervals cover the truth, and how often it names a winner.
//! With `--nocapture`, these print the figures in `docs/measures.md`.

use std::collections::BTreeMap;

use leakmeter_protocol::Protocol;
use leakmeter_protocol::scores::Settings;
use leakmeter_protocol::statistics::Resampled;
use leakmeter_protocol::tally::{Row, Tally, Unit};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::detect::counts::Count;
use leakmeter_protocol::views::View;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use rayon::prelude::*;

const STUDIES: u64 = 4000;

#[derive(Clone, Copy, Debug)]
enum Sizes {
    Equal(u32),
    /// Pareto(1.1), up to 150.
    Pareto,
}

/// What a tool misses, and how often.
#[derive(Clone, Copy, Debug)]
enum Misses {
    Values(f64),
    WholeGroups(f64),
}

use Misses::{Values, WholeGroups};
use Sizes::{Equal, Pareto};

/// A tally of groups that have `values` each, with what each entry misses of them.
fn tally(values: &[u32], missed: [Vec<u32>; 2]) -> Tally {
    let columns = Protocol::CURRENT.scoring().span_columns();
    let row = |missed: Vec<u32>| {
        let mut counts = vec![0; values.len() * columns.len()];
        for (at, group) in counts.chunks_mut(columns.len()).enumerate() {
            group[Count::Values as usize] = values[at];
            group[Count::Missed as usize] = missed[at];
        }
        Row { views: BTreeMap::from([(View::Full, counts)]), ..Row::default() }
    };
    let unit =
        |at: usize| Unit { id: at.to_string().into(), group: at.to_string().into(), lang: "en".into() };
    Tally {
        columns: columns.iter().map(|&name| name.into()).collect(),
        units: (0..values.len()).map(unit).collect(),
        entries: ["a".into(), "b".into()].into_iter().zip(missed.map(row)).collect(),
        ..Tally::default()
    }
}

fn resample(tally: &Tally, seed: u64) -> Resampled<'_> {
    Resampled::under(
        Protocol::CURRENT,
        tally,
        &Settings { task: Task::Detect, seed, resamples: 2000, overmask_budget: 0.1 },
    )
}

/// Whether each tool's interval covers its true rate, and whether a winner is named.
fn study(seed: u64, groups: usize, sizes: Sizes, tools: [Misses; 2]) -> ([bool; 2], bool) {
    let mut random = Random::seed_from_u64(seed);
    let size = |_| match sizes {
        Equal(values) => values,
        Pareto => random.random::<f64>().powf(-1.0 / 1.1).min(150.0) as u32,
    };
    let values: Vec<u32> = (0..groups).map(size).collect();
    let missed = tools.map(|tool| {
        let in_group = |&values: &u32| match tool {
            Values(rate) => (0..values).filter(|_| random.random_bool(rate)).count() as u32,
            WholeGroups(rate) => values * u32::from(random.random_bool(rate)),
        };
        values.iter().map(in_group).collect()
    });
    let tally = tally(&values, missed);
    let data = resample(&tally, seed);
    let scope = [(&data, vec![None])];
    let covers = [("a", tools[0]), ("b", tools[1])].map(|(name, Values(rate) | WholeGroups(rate))| {
        let estimate = Resampled::estimate(&scope, name, View::Full, "miss_rate");
        (estimate.low.unwrap()..=estimate.high.unwrap()).contains(&rate)
    });
    (covers, Resampled::compare(&[("a", "b", &scope[..])], View::Full, "miss_rate")[0].winner.is_some())
}

/// In per cent: the coverage of whichever tool has less, and the studies that name a winner.
#[allow(clippy::print_stdout)]
fn simulate(groups: usize, sizes: Sizes, tools: [Misses; 2]) -> (f64, f64) {
    let all: Vec<_> = (0..STUDIES).into_par_iter().map(|seed| study(seed, groups, sizes, tools)).collect();
    let percent = |count: usize| 100.0 * count as f64 / STUDIES as f64;
    let covered = [0, 1].map(|tool| all.iter().filter(|(covers, _)| covers[tool]).count());
    let coverage = percent(covered[0].min(covered[1]));
    let wins = percent(all.iter().filter(|(_, has_winner)| *has_winner).count());
    println!("{groups} groups, {sizes:?}, {tools:?}: coverage {coverage:.1}%, a winner in {wins:.1}%");
    (coverage, wins)
}

#[test]
fn equal_tools_on_equal_groups_seldom_have_a_winner() {
    for groups in [5, 30, 120] {
        for rate in [0.02, 0.2, 0.5] {
            let (coverage, wins) = simulate(groups, Equal(3), [Values(rate); 2]);
            assert!(coverage >= 93.0 && wins <= 5.0);
        }
    }
}

#[test]
fn nor_on_very_unequal_groups() {
    for rate in [0.2, 0.02] {
        for tools in [[Values(rate); 2], [Values(rate), WholeGroups(rate)], [WholeGroups(rate); 2]] {
            let (coverage, wins) = simulate(120, Pareto, tools);
            assert!(coverage >= 89.0 && wins <= 8.0);
        }
    }
}

#[test]
fn nor_when_one_fails_rarely_but_wholly() {
    for (groups, rate) in [(30, 0.05), (120, 0.02), (300, 0.01)] {
        let (coverage, wins) = simulate(groups, Equal(10), [Values(rate), WholeGroups(rate)]);
        assert!(coverage >= 93.0 && wins <= 5.0);
    }
}

#[test]
fn a_real_gap_is_found() {
    for (sizes, worse) in [(Equal(10), 0.3), (Pareto, 0.4)] {
        let (_, wins) = simulate(120, sizes, [Values(0.2), Values(worse)]);
        assert!(wins >= 90.0);
    }
}

#[test]
fn groups_without_values_do_not_narrow_a_bound_at_zero() {
    let upper_bound = |values: &[u32]| {
        let tally = tally(values, [vec![0; values.len()], vec![0; values.len()]]);
        Resampled::estimate(&[(&resample(&tally, 13), vec![None])], "a", View::Full, "miss_rate")
            .high
            .unwrap()
    };
    let exact = 1.0 - 0.025f64.powf(1.0 / 10.0);
    for values in [vec![1; 10], [vec![1; 10], vec![0; 500]].concat()] {
        assert!((upper_bound(&values) - exact).abs() < 0.03, "{} against {exact}", upper_bound(&values));
    }
}
