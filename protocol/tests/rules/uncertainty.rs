//! The bootstrap, from which the intervals of the first bundles still follow.

use std::collections::BTreeMap;

use leakmeter_protocol::Protocol;
use leakmeter_protocol::contamination::Contamination;
use leakmeter_protocol::scores::{Pair, Settings};
use leakmeter_protocol::statistics::Resampled;
use leakmeter_protocol::tables::pairs_of;
use leakmeter_protocol::tally::{Row, Standing, Tally, Unit};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::detect::counts::{Count, NAMES, WIDTH};
use leakmeter_protocol::views::View;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

fn bootstrapped() -> Protocol {
    Protocol::try_from(1).unwrap()
}

fn settings(seed: u64) -> Settings {
    Settings { task: Task::Detect, seed, resamples: 1000, overmask_budget: 0.1 }
}

/// Groups differ in size and in difficulty, as templates do. Entry `at` leaks at `rates[at]` on average.
fn simulated(seed: u64, groups: usize, rates: &[f64]) -> Tally {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let shapes: Vec<(u32, f64)> =
        (0..groups).map(|_| (random.random_range(1..12), random.random_range(-0.25..0.25))).collect();
    let mut row = |rate: f64| {
        let mut counts = vec![0; groups * WIDTH];
        for (counts, &(gold, harder)) in counts.chunks_mut(WIDTH).zip(&shapes) {
            let leaked =
                (0..gold).filter(|_| random.random_bool((rate + harder).clamp(0.0, 1.0))).count() as u32;
            counts[Count::Docs as usize] = 1;
            counts[Count::Gold as usize] = gold;
            counts[Count::LeakedFull as usize] = leaked;
        }
        Row {
            views: BTreeMap::from([(View::Full, counts)]),
            standing: Standing { contamination: Contamination::Clean, ..Standing::default() },
            ..Row::default()
        }
    };
    let entries = rates.iter().enumerate().map(|(at, &rate)| (format!("{at:02}"), row(rate))).collect();
    let units = (0..groups)
        .map(|at| Unit { id: at.to_string().into(), group: at.to_string().into(), lang: "en".into() })
        .collect();
    Tally {
        name: "data".into(),
        columns: NAMES.iter().map(|&name| name.into()).collect(),
        units,
        entries,
        ..Tally::default()
    }
}

fn pairs(tally: &Tally, seed: u64) -> Vec<Pair> {
    let data = Resampled::under(bootstrapped(), tally, &settings(seed));
    let scope = [(&data, vec![None])];
    let names = Vec::from_iter(tally.entries.keys().map(String::as_str));
    Resampled::compare(
        &Vec::from_iter(pairs_of(&names).map(|(a, b)| (a, b, &scope[..]))),
        View::Full,
        "leak_rate",
    )
}

#[test]
fn intervals_cover_the_true_rate_92_to_97_percent_of_the_time() {
    let covers = |&seed: &u64| {
        let tally = simulated(seed, 200, &[0.3]);
        let estimate = Resampled::estimate(
            &[(&Resampled::under(bootstrapped(), &tally, &settings(seed)), vec![None])],
            "00",
            View::Full,
            "leak_rate",
        );
        (estimate.low.unwrap()..=estimate.high.unwrap()).contains(&0.3)
    };
    let covered = (0..1000).filter(covers).count();
    assert!((920..=970).contains(&covered), "{covered}");
}

#[test]
fn five_equal_entries_give_a_win_in_at_most_7_percent_of_studies() {
    for groups in [30, 200] {
        let false_wins = (0..600)
            .filter(|&seed| {
                pairs(&simulated(seed, groups, &[0.3; 5]), seed).iter().any(|pair| pair.winner.is_some())
            })
            .count();
        assert!(false_wins <= 42, "{false_wins} of 600 at {groups} groups");
    }
}

#[test]
fn a_large_gap_wins_among_30_entries_and_two_documents_win_nothing() {
    let rates = [&[0.1][..], &[0.6; 29]].concat();
    assert_eq!(
        pairs(&simulated(1, 200, &rates), 1)
            .iter()
            .filter(|pair| pair.winner.as_deref() == Some("00"))
            .count(),
        29
    );
    let pair = pairs(&simulated(1, 2, &[-1.0, 2.0]), 1).remove(0);
    assert_eq!((pair.difference, pair.winner, pair.more_groups), (Some(-1.0), None, Some(4)));
}

#[test]
fn a_rate_of_zero_has_width_and_one_group_has_no_interval() {
    let leak = |groups| {
        bootstrapped().summarise(&[simulated(1, groups, &[-1.0])], &settings(1)).datasets["data"].entries["00"]
            .full
            .estimate("leak_rate")
    };
    assert_eq!((leak(50).high, leak(50).narrow), (Some(1.0 - 0.025f64.powf(0.02)), true));
    assert_eq!((leak(1).value, leak(1).high), (Some(0.0), None));
}

#[test]
fn averages_weigh_languages_then_datasets_equally_and_leave_out_what_is_not_clean_or_claimed() {
    let mut mixed = simulated(1, 40, &[-1.0, 2.0]);
    let mut other = Tally { name: "other".into(), ..simulated(2, 10, &[2.0, -1.0]) };
    mixed.units[0].lang = "de".into();
    let counts = mixed.entries.get_mut("00").unwrap().views.get_mut(&View::Full).unwrap();
    counts[Count::LeakedFull as usize] = counts[Count::Gold as usize];
    mixed.entries.get_mut("01").unwrap().standing.unclaimed_languages.insert("de".into());
    other.entries.get_mut("01").unwrap().standing.contamination = Contamination::Excluded;
    let tables = bootstrapped().summarise(&[mixed, other], &settings(1)).tables.remove(0);
    assert_eq!(["00", "01"].map(|name| tables.own[name].metrics["leak_rate"].value), [Some(0.75), Some(1.0)]);
    assert_eq!(tables.same_set["00"].basis, BTreeMap::from([("data".into(), vec!["en".into()])]));
    assert_eq!(
        (tables.pairwise[0].pair.difference, tables.same_set["01"].rank.unwrap().place),
        (Some(-1.0), 2)
    );
}
