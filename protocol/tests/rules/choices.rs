//! Combinations, and the search among them.

use std::collections::{BTreeMap, BTreeSet};

use leakmeter_protocol::Protocol;
use leakmeter_protocol::choice::{Contender, Masks, Pace, Picked, Search, select};
use leakmeter_protocol::combination::Rule;
use leakmeter_protocol::document::{Annotations, Answer, Document, Span};
use leakmeter_protocol::failures::Failure;
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::policy::Policy;
use leakmeter_protocol::scores::Settings;
use leakmeter_protocol::statistics::Resampled;
use leakmeter_protocol::tally::{Kind, Tally};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::detect::counts::Count;
use leakmeter_protocol::tasks::detect::{Detection, Entrant};
use leakmeter_protocol::views::View;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use rayon::prelude::*;

const TYPES: [&str; 3] = ["PERSON", "DATE", "OTHER"];

pub struct Sample {
    pub documents: Vec<Document>,
    annotations: Annotations,
    pub map: LabelMap,
    types: BTreeSet<String>,
    /// By entry.
    pub answers: Vec<Vec<Answer>>,
}

impl Sample {
    pub fn new(documents: Vec<Document>, answers: Vec<Vec<Answer>>) -> Self {
        Self::typed(documents, answers, LabelMap::identity(TYPES))
    }

    pub fn typed(documents: Vec<Document>, answers: Vec<Vec<Answer>>, map: LabelMap) -> Self {
        Self { documents, annotations: Annotations::new(), types: map.types(), map, answers }
    }

    pub fn detection<'a>(&'a self, answers: &'a [Vec<Answer>], policy: &'a Policy) -> Detection<'a> {
        let entrant =
            |(at, own): (usize, &'a Vec<Answer>)| Entrant::plain(format!("{at:02}"), self.map.clone(), own);
        Detection::new(
            &self.documents,
            &self.annotations,
            crate::rules(&self.map, &self.types, policy),
            answers.iter().enumerate().map(entrant).collect(),
        )
    }

    fn combined(&self, rule: &Rule, members: &[usize]) -> Vec<Answer> {
        let detection = self.detection(&self.answers, Policy::all());
        (0..self.documents.len()).map(|at| rule.answer(&detection, members, at)).collect()
    }

    /// Its one entry is called `00`.
    fn tally_of_union(&self, members: &[usize], policy: &Policy) -> Tally {
        let mut tally =
            self.detection(&[self.combined(&Rule::Union, members)], policy).tally("d", Kind::Real).0;
        tally.controls.clear();
        tally
    }

    fn select_within(&self, contenders: &[Contender], policy: &Policy, min_speed: Option<f64>) -> Picked {
        let datasets = [Masks::of(&self.detection(&self.answers, policy))];
        select(&Search {
            datasets: &datasets,
            contenders,
            policy,
            pace: Pace { min_speed, max_latency: None },
        })
        .unwrap()
    }

    fn select(&self, contenders: &[Contender], policy: &Policy) -> Picked {
        self.select_within(contenders, policy, None)
    }

    fn chosen(&self, contenders: &[Contender], policy: &Policy) -> Vec<usize> {
        self.select(contenders, policy).chosen.members().collect()
    }
}

pub fn document(at: usize, text: &str, spans: Vec<Span>) -> Document {
    let id = format!("d{at}");
    Document {
        id: id.as_str().into(),
        lang: "en".into(),
        group: id.into(),
        text: text.into(),
        spans,
        ..Document::default()
    }
}

pub fn tools(count: usize) -> Vec<Contender> {
    let tool = |entry| Contender {
        entry,
        tools: 1,
        seconds: Some(0.01),
        dollars: Some(0.0),
        ..Contender::default()
    };
    (0..count).map(tool).collect()
}

fn budget() -> Policy {
    Policy::all().clone()
}

pub fn limits(limits: &[(&str, f64)]) -> Policy {
    Policy {
        max_miss: limits.iter().map(|&(on, limit)| (on.into(), limit)).collect(),
        has_own_limit: true,
        ..budget()
    }
}

/// Words 0 and 1 are names, 2 to 5 are dates, and the other ten are ordinary. `masks` says of an entry, a
/// document and a word whether it is masked.
fn of_words(documents: usize, entries: usize, mut masks: impl FnMut(usize, usize, u32) -> bool) -> Sample {
    let word = |at: u32| Span::new(5 * at, 5 * at + 4, if at < 2 { "PERSON" } else { "DATE" });
    let text = "word ".repeat(16);
    let mut answer =
        |entry, at| Answer::found((0..16).filter(|&word| masks(entry, at, word)).map(word).collect());
    let answers = (0..entries).map(|entry| (0..documents).map(|at| answer(entry, at)).collect()).collect();
    Sample::new((0..documents).map(|at| document(at, &text, (0..6).map(word).collect())).collect(), answers)
}

#[test]
fn the_search_counts_every_union_exactly_as_scoring_it_does() {
    let words = ["Mr", "Olaf", "of", "--", "😀", "1985", "é", "years", "x@y.z", "東京"];
    for seed in 0..30 {
        let random = &mut Random::seed_from_u64(seed);
        let spans = |random: &mut Random, length: u32, longest: u32| {
            let span = |_| {
                let start = random.random_range(0..length);
                Span::new(
                    start,
                    length.min(start + random.random_range(1..longest)),
                    TYPES[random.random_range(0..3)],
                )
            };
            Vec::from_iter((0..6).map(span))
        };
        let mut sample = Sample::new(Vec::new(), vec![Vec::new(); 4]);
        for at in 0..25 {
            let text = Vec::from_iter((0..20).map(|_| words[random.random_range(0..words.len())])).join(" ");
            let length = text.chars().count() as u32;
            let own = document(at, &text, spans(random, length, 14));
            if at % 3 == 0 {
                let both = [("a".into(), own.spans.clone()), ("b".into(), spans(random, length, 9))];
                sample.annotations.insert(own.id.clone(), both.into());
            }
            sample.documents.push(own);
            for answers in &mut sample.answers {
                let fails = random.random_bool(0.05);
                answers.push(if fails {
                    Answer::failed(Failure::Crash)
                } else {
                    Answer::found(spans(random, length, 20))
                });
            }
        }

        let keeps_dates = Policy { keep: vec!["DATE".into()], ..budget() };
        let policy =
            &[budget(), keeps_dates, Policy::shipped_as("clinical").unwrap().clone()][seed as usize % 3];
        let coverage = Masks::of(&sample.detection(&sample.answers, policy));
        for members in [[0, 0, 0], [1, 2, 1], [0, 3, 0], [0, 1, 2], [1, 2, 3]] {
            let distinct = Vec::from_iter(BTreeSet::from(members.map(usize::from)));
            let tally = sample.tally_of_union(&distinct, policy);
            let row = &tally.entries["00"];
            let total = tally.total(row, View::Full, |_, _| true);
            let pair =
                |total: &[u64], part: Count, whole: Count| (total[part as usize], total[whole as usize]);
            let counts = coverage.count(members);
            let values = [counts.missed, counts.names_missed, counts.identifiers_missed]
                .map(|own| (own.missed, own.values));
            let letters = [counts.overmasked, counts.kept_masked].map(|own| (own.part, own.whole));
            let wanted = [
                pair(&total, Count::Missed, Count::Values),
                pair(&total, Count::NamesMissed, Count::Names),
                pair(&total, Count::IdentifiersMissed, Count::Identifiers),
                pair(&total, Count::PlainCharsMasked, Count::PlainChars),
                pair(&total, Count::KeptCharsMasked, Count::KeptChars),
            ];
            assert_eq!([&values[..], &letters].concat(), wanted, "seed {seed}");
            assert_eq!(counts.answered.part, 25 - total[Count::FailedDocs as usize]);
        }

        let (tally, _) = sample.detection(&sample.answers, policy).tally("d", Kind::Real);
        let by_type = tally.misses_by_type();
        for (entry, row) in &tally.entries {
            let missed: u32 = by_type["PERSON"].missed[entry].iter().sum();
            assert_eq!(u64::from(missed), row.details.by_type["PERSON"][Count::Missed as usize]);
        }
    }
}

#[test]
fn a_vote_keeps_the_characters_that_enough_members_mask_and_a_type_can_have_one_member() {
    let answers = [
        vec![Span::new(0, 8, "PERSON"), Span::new(12, 16, "DATE")],
        vec![Span::new(4, 8, "PERSON"), Span::new(4, 8, "DATE")],
        vec![Span::new(4, 11, "PERSON"), Span::new(14, 16, "OTHER")],
    ];
    let answers = answers.map(|spans| vec![Answer::found(spans)]).into();
    let sample = Sample::new(vec![document(0, "Ida Sand in 1985", Vec::new())], answers);
    let spans = |rule: Rule| sample.combined(&rule, &[0, 1, 2]).remove(0).spans.unwrap();

    assert_eq!(spans(Rule::Votes(2)), [Span::new(4, 8, "PERSON"), Span::new(14, 16, "DATE")]);
    assert_eq!(spans(Rule::Votes(3)), [Span::new(4, 8, "PERSON")]);
    let owners = BTreeMap::from([("PERSON".into(), 1), ("*".into(), 0)]);
    assert_eq!(spans(Rule::ByType(owners)), [Span::new(4, 8, "PERSON"), Span::new(12, 16, "DATE")]);
}

#[test]
fn a_member_is_added_only_for_a_gain_that_dev_can_show() {
    // The second finds the last date. The third finds one value more, in one document.
    let sample = of_words(40, 3, |entry, at, word| match entry {
        0 => word < 4,
        1 => word == 5,
        _ => (at, word) == (0, 4),
    });
    let selection = sample.select(&tools(3), &budget());
    assert_eq!(Vec::from_iter(selection.chosen.members()), [0, 1]);
    assert_eq!(selection.close_rival.unwrap().members().count(), 3);
    assert_eq!((selection.tried, selection.is_exhaustive), (7, true));
}

#[test]
fn of_equal_entries_the_clearly_cheaper_is_taken_and_a_slow_one_is_never_added() {
    let sample = of_words(40, 2, |_, _, word| word < 6);
    let mut contenders = tools(2);
    contenders[0].seconds = Some(0.1);
    assert_eq!(sample.chosen(&contenders, &budget()), [1]);
    contenders[1].dollars = Some(0.001);
    assert_eq!(sample.chosen(&contenders, &budget()), [0]);

    let sample = of_words(40, 2, |entry, _, word| word < 5 + entry as u32);
    contenders[1].seconds = Some(1.0);
    assert_eq!(Vec::from_iter(sample.select_within(&contenders, &budget(), Some(5.0)).chosen.members()), [0]);
}

#[test]
fn names_come_first_and_a_silent_choice_has_the_best_declared_one_beside_it() {
    // Each masks one ordinary word in ten, so the two cannot be united.
    let sample = of_words(
        40,
        2,
        |entry, _, word| if entry == 0 { (2..7).contains(&word) } else { word < 2 || word == 7 },
    );
    let selection = sample.select(&tools(2), &budget());
    assert_eq!(Vec::from_iter(selection.chosen.members()), [1]);
    assert_eq!(Vec::from_iter(selection.misses_more_names.unwrap().members()), [0]);

    let sample = of_words(40, 2, |entry, _, word| word < 4 + 2 * entry as u32);
    let mut contenders = tools(2);
    contenders[1].is_undeclared = true;
    let selection = sample.select(&contenders, &budget());
    assert_eq!(Vec::from_iter(selection.chosen.members()), [1]);
    assert_eq!(Vec::from_iter(selection.best_declared.unwrap().members()), [0]);
}

#[test]
fn masking_everything_is_never_the_nearest_while_anything_keeps_the_budget() {
    let sample = of_words(40, 2, |entry, _, word| entry == 0 || word < 3);
    let strict = limits(&[("all", 0.01), ("DATE", 0.0)]);
    let Picked { chosen, over_limit, .. } = sample.select(&tools(2), &strict);
    assert_eq!(Vec::from_iter(over_limit.unwrap().members()), [0]);
    assert_eq!((Vec::from_iter(chosen.members()), chosen.meets_on_dev()), (vec![1], false));
}

#[test]
fn among_ten_equal_entries_meets_is_wrongly_claimed_in_at_most_5_per_cent_of_studies() {
    const STUDIES: u64 = 1000;
    // Each entry hides a value by chance alone, so the best union of three truly misses 0.6³.
    const TRUE_RATE: f64 = 0.216;
    let study = |seed: u64| {
        let random = &mut Random::seed_from_u64(seed);
        let mut sample = |documents, entries| {
            of_words(documents, entries, |_, _, word| word < 6 && random.random_bool(0.4))
        };
        let requirements = limits(&[("all", TRUE_RATE - 0.001)]);
        let chosen = sample(25, 10).select(&tools(10), &requirements).chosen;

        let size = chosen.members().count();
        let tally = sample(100, size).tally_of_union(&Vec::from_iter(0..size), &requirements);
        let settings = Settings { task: Task::Detect, seed, resamples: 1000, overmask_budget: 0.1 };
        let resampled = Resampled::under(Protocol::CURRENT, &tally, &settings);
        let on_test = Resampled::estimate(&[(&resampled, vec![None])], "00", View::Full, "miss_rate");
        let meets = |limit| on_test.high.is_some_and(|high| high <= limit);
        [chosen.meets_on_dev(), meets(TRUE_RATE - 0.001), meets(TRUE_RATE + 0.12)]
    };
    let studies: Vec<[bool; 3]> = (0..STUDIES).into_par_iter().map(study).collect();
    let [flattered, wrongly, rightly] =
        [0, 1, 2].map(|at| studies.iter().filter(|study| study[at]).count() as f64 / STUDIES as f64);
    assert!(flattered > 0.9, "dev alone would claim it in {flattered}");
    assert!(wrongly <= 0.05, "{wrongly}");
    assert!(rightly >= 0.9, "{rightly}");
}
