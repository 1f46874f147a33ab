//! Which cells of a probe are called weaknesses.

use leakmeter_protocol::missed::Missed;
use leakmeter_protocol::probe::{Probe, ProbeCell, ProbeCounts, Variation, Variation::*};
use leakmeter_protocol::statistics::significance::fisher;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;

const VARIATIONS: [Variation; 13] = [
    Plain,
    LowerCase,
    UpperCase,
    OriginSlavic,
    SpacedOut,
    Ocr,
    Json,
    JsonEscape,
    Path,
    Query,
    Table,
    LongStart,
    LongDeep,
];

/// Twelve types, with 20 values in each cell. `chance` is that of a miss.
fn probe(seed: u64, chance: impl Fn(usize, Variation) -> f64) -> Probe {
    let mut random = Random::seed_from_u64(seed);
    let mut cell = |(kind, variation): (usize, Variation)| {
        let missed = (0..20).filter(|_| random.random_bool(chance(kind, variation))).count() as u64;
        ProbeCell { kind: kind.to_string(), variation, counts: Missed { missed, values: 20 } }
    };
    let cells = (0..12).flat_map(|kind| VARIATIONS.map(|own| (kind, own))).map(&mut cell).collect();
    ProbeCounts { cells, ..ProbeCounts::default() }.into()
}

#[test]
fn fishers_test_gives_the_chance_of_the_lady_tasting_tea() {
    let of = |missed| Missed { missed, values: 4 };
    assert!((fisher(of(4), of(0)) - 1.0 / 70.0).abs() < 1e-12);
    assert!((fisher(of(3), of(1)) - 17.0 / 70.0).abs() < 1e-12);
    assert_eq!(fisher(of(1), of(3)), 1.0);
}

#[test]
fn a_tool_that_misses_at_random_has_no_weakness_named_in_95_percent_of_seeds() {
    for chance in [0.0, 0.02, 0.1, 0.2, 0.35] {
        let named = (0..300).filter(|&seed| !probe(seed, |_, _| chance).weaknesses.is_empty()).count();
        assert!(named <= 15, "{named} of 300 at {chance}");
    }
}

#[test]
fn a_weakness_in_one_cell_is_named_first_beside_misses_at_random() {
    for seed in 0..100 {
        let found =
            probe(seed, |kind, variation| if (kind, variation) == (3, OriginSlavic) { 1.0 } else { 0.1 });
        assert_eq!(
            (found.weaknesses[0].variation, &found.weaknesses[0].types),
            (OriginSlavic, &vec!["3".to_owned()])
        );
    }
}

#[test]
fn a_type_that_is_always_missed_is_named_once_and_after_a_wider_weakness() {
    let found =
        probe(1, |kind, variation| f64::from(kind == 0 || [LongStart, LongDeep].contains(&variation)));
    let named = Vec::from_iter(found.weaknesses.iter().map(|own| (own.variation, own.types.len())));
    assert_eq!(named, [(LongDeep, 11), (Plain, 1)]);
}
