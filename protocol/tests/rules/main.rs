//! The protocol's rules, each against values known from elsewhere or a seeded simulation.

mod alignment;
mod choices;
mod counts;
mod declarations;
mod linking;
mod misses;
mod policies;
mod probes;
mod questions;
mod recorded;
mod redaction;
mod redactors;
mod rewrites;
mod simulations;
mod splits;
mod statements;
mod steps;
mod uncertainty;
mod verdict;

use std::collections::BTreeSet;

use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::policy::Policy;
use leakmeter_protocol::tasks::detect::GoldRules;
use proptest::test_runner::{Config, RngSeed};

/// Gold of the user's own.
fn rules<'a>(map: &'a LabelMap, annotated: &'a BTreeSet<String>, policy: &'a Policy) -> GoldRules<'a> {
    GoldRules { map, annotated, policy, is_own: true }
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(13), failure_persistence: None, ..Config::default() }
}
