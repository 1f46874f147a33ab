//! The whole search: steps on a union, and patterns learned from dev.

use std::collections::BTreeMap;

use leakmeter_protocol::Protocol;
use leakmeter_protocol::choice::{
    Action, Choice, Contender, Masks, Pace, Quest, Requirement, UnionCounts, choose,
};
use leakmeter_protocol::combination::Rule;
use leakmeter_protocol::document::{Answer, Span};
use leakmeter_protocol::explanation::{Likeness, explain};
use leakmeter_protocol::finish::{Finish, Finisher};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::policy::Policy;
use leakmeter_protocol::scores::Settings;
use leakmeter_protocol::statistics::Resampled;
use leakmeter_protocol::tally::Kind;
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::detect::cleanup::ignore_labels;
use leakmeter_protocol::text::{Text, words};
use leakmeter_protocol::views::View;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use rayon::prelude::*;

use crate::choices::{Sample, document, limits, tools};

const PROSE: &str = "the note was read again and then put away with all the others of that long week";

/// A text is written piece by piece. Each piece may be gold, and each of two tools may find it.
#[derive(Default)]
struct Page {
    text: String,
    gold: Vec<Span>,
    finds: [Vec<Span>; 2],
}

impl Page {
    fn piece(&mut self, text: impl AsRef<str>, gold: &str, finds: [&str; 2]) -> &mut Self {
        let start = self.text.chars().count() as u32;
        self.text += text.as_ref();
        let end = self.text.chars().count() as u32;
        let lists = [&mut self.gold].into_iter().chain(&mut self.finds);
        for (spans, label) in lists.zip([gold, finds[0], finds[1]]).filter(|(_, label)| !label.is_empty()) {
            spans.push(Span::new(start, end, label));
        }
        self
    }

    fn plain(&mut self, text: impl AsRef<str>) -> &mut Self {
        self.piece(text, "", ["", ""])
    }
}

fn sample(documents: usize, mut write: impl FnMut(usize, &mut Page)) -> Sample {
    let labels = LabelMap::identity(["PERSON", "NUMBER", "LOCATION", "SECRET", "DATE", "OTHER"]);
    let mut sample = Sample::typed(Vec::new(), vec![Vec::new(); 2], labels);
    for at in 0..documents {
        let mut page = Page::default();
        write(at, &mut page);
        sample.documents.push(document(at, &page.text, page.gold));
        sample.answers.iter_mut().zip(page.finds).for_each(|(own, spans)| own.push(Answer::found(spans)));
    }
    sample
}

fn word(random: &mut Random, letters: &str, length: std::ops::Range<usize>) -> String {
    let letters = Vec::from_iter(letters.chars());
    (0..random.random_range(length)).map(|_| letters[random.random_range(0..letters.len())]).collect()
}

fn name(random: &mut Random) -> String {
    word(random, "BKÖRT", 1..2) + &word(random, "aeiklmnorsü", 3..8)
}

fn digits(random: &mut Random, length: usize) -> String {
    word(random, "0123456789", length..length + 1)
}

fn chosen_at(dev: &Sample, policy: &Policy, pace: Pace, contenders: Vec<Contender>) -> Choice {
    let contenders =
        Vec::from_iter(contenders.into_iter().map(|own| Contender { labels: dev.map.clone(), ..own }));
    let datasets = [dev.detection(&dev.answers, policy)];
    choose(&Quest { datasets: &datasets, contenders: &contenders, policy, pace, learns_patterns: true })
        .unwrap()
        .chosen
}

fn chosen(dev: &Sample, policy: &Policy) -> Choice {
    chosen_at(dev, policy, Pace::default(), tools(2))
}

fn patterns(choice: &Choice) -> Vec<&str> {
    let steps = choice.steps.iter();
    steps
        .filter_map(|step| if let Action::Pattern(own) = &step.action { Some(&*own.pattern) } else { None })
        .collect()
}

/// What a combination with these steps answers.
fn deployed(choice: &Choice, sample: &Sample, policy: &Policy) -> Vec<Answer> {
    let mut answers = sample.answers.clone();
    let mut owners = BTreeMap::new();
    let mut finish = Finish::default();
    for step in choice.steps.clone() {
        match step.action {
            Action::IgnoreLabel { member, label } => ignore_labels(&mut answers[member], &[label]),
            Action::GiveType { member, kind } => {
                owners.insert(kind, choice.members.iter().position(|&own| own == member).unwrap());
            }
            Action::WholeTokens => finish.whole_tokens = true,
            Action::Repeats => finish.repeats = true,
            Action::Pattern(own) => finish.patterns.entry(own.kind).or_default().push(own.pattern),
        }
    }
    let (detection, rule, finisher) =
        (sample.detection(&answers, policy), Rule::ByType(owners), Finisher::new(&finish).unwrap());
    let answer = |at: usize| {
        finisher.apply(&sample.documents[at].text, "en", rule.answer(&detection, &choice.members, at))
    };
    (0..sample.documents.len()).map(answer).collect()
}

fn counted(choice: &Choice, sample: &Sample, policy: &Policy) -> UnionCounts {
    Masks::of(&sample.detection(&[deployed(choice, sample, policy)], policy)).count([0; 3])
}

/// Each tool misses a share of the names. A record number has a shape, an address has a cue, a key is found in
/// part, a name comes back, and the first tool masks a stretch of prose.
fn forms(random: &mut Random, documents: usize, miss_rate: f64) -> Sample {
    sample(documents, |_, page| {
        let finds = [(); 2].map(|()| if random.random_bool(miss_rate) { "" } else { "PERSON" });
        let person = name(random);
        page.piece(&person, "PERSON", finds).plain(" has ");
        page.piece(format!("AB-{}", digits(random, 6)), "NUMBER", ["", ""]).plain(".\nHome: ");
        page.piece(format!("{} {}, {}", name(random), name(random), digits(random, 2)), "LOCATION", ["", ""])
            .plain("\n");
        let start = page.text.chars().count() as u32;
        page.plain(word(random, "xyz", 2..5)).piece(word(random, "xyz", 3..6), "", ["SECRET", ""]).plain("z");
        page.gold.push(Span::new(start, page.text.chars().count() as u32, "SECRET"));
        page.plain(format!(" {PROSE} "))
            .piece("on page 12 of 1234567", "", ["OTHER", ""])
            .plain(format!(" {} ", word(random, "ab", 5..9)));
        page.piece(&person, "PERSON", ["", ""]);
    })
}

#[test]
fn each_kind_of_step_is_taken_where_it_helps_and_dev_counts_what_the_combination_then_does() {
    let random = &mut Random::seed_from_u64(1);
    let (dev, policy) = (forms(random, 40, 0.0), Policy::all());
    let choice = chosen(&dev, policy);
    assert_eq!(patterns(&choice), [r"[A-Z]+-\d{4,}", r"\bHome: *(?P<value>[^\n]{1,40})"]);
    let others =
        choice.steps.iter().map(|step| &step.action).filter(|own| !matches!(own, Action::Pattern(_)));
    let noise = Action::IgnoreLabel { member: 0, label: "OTHER".into() };
    assert_eq!(Vec::from_iter(others), [&noise, &Action::WholeTokens, &Action::Repeats]);
    assert_eq!(counted(&choice, &forms(random, 100, 0.0), policy).overmasked.part, 0);

    for seed in 0..20 {
        let dev = forms(&mut Random::seed_from_u64(seed), 25, 0.3);
        let choice = chosen(&dev, policy);
        let counts = counted(&choice, &dev, policy);
        assert_eq!(
            (counts.missed.rate(), counts.overmasked.rate()),
            (choice.figures.miss_rate, Some(choice.figures.overmask_rate))
        );
    }
}

#[test]
fn a_type_goes_to_the_member_that_finds_it_without_noise_but_a_label_that_dev_cannot_judge_stays() {
    let with_noise = |label| {
        sample(30, |at, page| {
            page.piece("Ida", "PERSON", ["PERSON", "PERSON"])
                .plain(" ")
                .piece("rain", "", [label, ""])
                .plain(" ");
            page.piece("Oslo", "LOCATION", ["", "LOCATION"]).plain(format!(" {PROSE} {at} "));
            page.piece("May", "DATE", ["DATE", ""]);
        })
    };
    let steps = |label| {
        Vec::from_iter(chosen(&with_noise(label), Policy::all()).steps.into_iter().map(|step| step.action))
    };
    assert_eq!(steps("PERSON"), [Action::GiveType { member: 1, kind: "PERSON".into() }]);
    assert_eq!(steps("SECRET"), []);
}

#[test]
fn a_shape_needs_two_groups_a_cue_five_and_both_four_hits_in_five() {
    let learned = |shaped: usize, cued: usize, decoys: usize| {
        let random = &mut Random::seed_from_u64(0);
        let dev = sample(30, |at, page| {
            page.piece("Ida", "PERSON", ["PERSON", ""]).plain(format!(" {PROSE} "));
            for _ in (0..4).filter(|_| at < shaped) {
                page.piece(format!("{}/{}", digits(random, 3), digits(random, 3)), "NUMBER", ["", ""])
                    .plain(" ");
            }
            page.plain(if at < decoys { "123/456\n" } else { "\n" });
            if at < cued {
                page.plain("Key: ").piece(word(random, "жзик", 4..9), "SECRET", ["", ""]);
            }
        });
        patterns(&chosen(&dev, Policy::all())).len()
    };
    assert_eq!([learned(1, 0, 0), learned(2, 0, 0)], [0, 1]);
    assert_eq!([learned(0, 4, 0), learned(0, 5, 0)], [0, 1]);
    assert_eq!([learned(2, 0, 3), learned(2, 0, 2)], [0, 1]);
}

#[test]
fn no_value_and_no_name_reaches_a_pattern() {
    let learned: usize = (0..150)
        .into_par_iter()
        .map(|seed| {
            let random = &mut Random::seed_from_u64(seed);
            // These come back in many documents, just before values, and so would make good cues.
            let regulars = [name(random), name(random), "東京".into(), word(random, "qwxyz", 4..7)];
            let labels = ["PERSON", "PERSON", "OTHER", "NO_MASK"];
            let (unmarked, constant) = (name(random) + "son", format!("ZX{}", digits(random, 5)));
            let dev = sample(40, |at, page| {
                for (regular, label) in regulars.iter().zip(labels) {
                    // Gold marks it once, in another spelling.
                    match at {
                        0 => page.piece(regular.to_uppercase(), label, ["", ""]),
                        _ => page.plain(regular),
                    };
                    page.plain([": ", " ", "=", " id: "][seed as usize % 4])
                        .piece(word(random, "жзик", 4..9), "SECRET", ["", ""])
                        .plain("\n");
                }
                page.piece(&unmarked, "", ["PERSON", ""]).plain(" ").piece(
                    word(random, "жзик", 4..9),
                    "SECRET",
                    ["", ""],
                );
                page.plain(format!("\n{PROSE} ")).piece(&constant, "NUMBER", ["", ""]);
            });
            let choice = chosen(&dev, Policy::all());
            let of_gold = dev.documents.iter().flat_map(|own| {
                own.spans.iter().map(|span| Text::new(&own.text).slice(span.start, span.end))
            });
            for secret in of_gold.flat_map(words).chain([&*unmarked, &constant[2..]]) {
                let holds = |pattern: &&str| pattern.to_lowercase().contains(&secret.to_lowercase());
                assert_eq!(patterns(&choice).into_iter().find(holds), None, "seed {seed}");
            }
            patterns(&choice).len()
        })
        .sum();
    assert!(learned >= 150, "{learned}");
}

#[test]
fn where_misses_have_no_structure_nothing_is_added_that_does_harm() {
    let free_form = |random: &mut Random, documents| {
        sample(documents, |_, page| {
            for _ in 0..60 {
                let letters = ["abcdef", "abc123", "ABCabc", "12345"][random.random_range(0..4)];
                let is_value = random.random_bool(0.1);
                let finds = [(); 2].map(|()| if is_value && random.random_bool(0.5) { "PERSON" } else { "" });
                page.piece(word(random, letters, 3..9), if is_value { "PERSON" } else { "" }, finds);
                page.plain([" ", " ", ", ", ": ", "-", ".\n"][random.random_range(0..6)]);
            }
        })
    };
    (0..60).into_par_iter().for_each(|seed| {
        let random = &mut Random::seed_from_u64(seed);
        let choice = chosen(&free_form(random, [9, 40][seed as usize % 2]), Policy::all());
        let test = free_form(random, 100);
        let [with, without] = [choice.clone(), Choice { steps: Vec::new(), ..choice }]
            .map(|own| counted(&own, &test, Policy::all()));
        assert!(with.missed.missed <= without.missed.missed, "seed {seed}");
        assert!(with.overmasked.rate().unwrap() <= without.overmasked.rate().unwrap() + 0.01, "seed {seed}");
    });
}

#[test]
fn patterns_stand_in_for_no_tool_that_finds_names() {
    let random = &mut Random::seed_from_u64(0);
    let dev = sample(30, |_, page| {
        page.plain("Name: ").piece(name(random), "PERSON", ["", "PERSON"]).plain(format!("\n{PROSE} "));
        page.piece(digits(random, 7), "NUMBER", ["", ""]);
    });
    let mut contenders = tools(2);
    contenders[1].seconds = Some(1.0);
    let choice = chosen_at(&dev, Policy::all(), Pace::default(), contenders);
    assert_eq!((patterns(&choice), &choice.members[..]), (vec![r"\d{4,}"], &[1][..]));
}

#[test]
fn a_union_is_too_slow_if_its_members_are_slow_on_different_documents() {
    let dev = sample(100, |_, page| {
        page.piece("Ida", "PERSON", ["PERSON", ""]).plain(" Ida ");
        page.piece("Jo", "PERSON", ["", "PERSON"]).plain(" Jo");
    });
    let mut contenders = tools(2);
    for (own, slow) in contenders.iter_mut().zip([0..4, 4..8]) {
        own.latencies = (0..100).map(|at| if slow.contains(&at) { 100.0 } else { 1.0 }).collect();
    }
    let within = |most| {
        chosen_at(&dev, Policy::all(), Pace { min_speed: None, max_latency: Some(most) }, contenders.clone())
    };
    assert_eq!([within(200.0).members.len(), within(50.0).members.len()], [2, 1]);
    let short_of = Vec::from_iter(within(0.5).falls_short.into_iter().map(|own| own.requirement));
    assert_eq!(short_of, [Requirement::MaxMiss, Requirement::MaxLatency]);
}

#[test]
fn with_the_whole_search_meets_is_wrongly_claimed_in_at_most_5_per_cent_of_studies() {
    const STUDIES: u64 = 200;
    // Both tools miss a name by chance, and it is two of the five values. No step can find it.
    const MISS_RATE: f64 = 0.4;
    const LEAST_TRUE_RATE: f64 = MISS_RATE * MISS_RATE * 2.0 / 5.0;
    let study = |seed: u64| {
        let random = &mut Random::seed_from_u64(seed);
        let policy = &limits(&[("all", LEAST_TRUE_RATE - 0.001)]);
        let mut forms = |documents| {
            let mut sample = forms(random, documents, MISS_RATE);
            // With the same letters in prose, a name has no shape of its own.
            sample.documents.iter_mut().for_each(|own| own.text += " Both Took Rest Kept");
            sample
        };
        let (choice, test) = (chosen(&forms(20), policy), forms(100));
        let mut tally = test.detection(&[deployed(&choice, &test, policy)], policy).tally("d", Kind::Real).0;
        tally.controls.clear();
        let settings = Settings { task: Task::Detect, seed, resamples: 1000, overmask_budget: 0.1 };
        let resampled = Resampled::under(Protocol::CURRENT, &tally, &settings);
        let on_test = Resampled::estimate(&[(&resampled, vec![None])], "00", View::Full, "miss_rate");
        let meets = |limit| on_test.high.is_some_and(|high| high <= limit);
        [!patterns(&choice).is_empty(), choice.figures.meets_on_dev(), meets(policy.limit()), meets(0.3)]
    };
    let studies: Vec<[bool; 4]> = (0..STUDIES).into_par_iter().map(study).collect();
    let [fitted, flattered, wrongly, rightly] =
        [0, 1, 2, 3].map(|at| studies.iter().filter(|study| study[at]).count() as f64 / STUDIES as f64);
    assert!(
        fitted > 0.9 && flattered > 0.3,
        "{fitted} have patterns, and dev alone would claim it in {flattered}"
    );
    assert!(wrongly <= 0.05, "{wrongly}");
    assert!(rightly >= 0.9, "{rightly}");
}

#[test]
fn misses_are_grouped_with_the_most_to_gain_first_and_the_terminal_gets_no_personal_text() {
    let dev = sample(10, |at, page| {
        page.piece("Ida", "PERSON", ["PERSON", ""]).plain(" ").piece(
            format!("AB-{at}"),
            "NUMBER",
            ["", "NUMBER"],
        );
        page.plain(" ").piece("rain", "", ["DATE", ""]).plain(" ").piece(
            format!("Unmarked{at}"),
            "",
            ["PERSON", ""],
        );
        if at < 4 {
            page.plain(" key: ").piece("x", "", ["SECRET", ""]).plain("y");
            page.gold.push(Span::new(page.text.len() as u32 - 2, page.text.len() as u32, "SECRET"));
        }
    });
    let own = explain(&dev.detection(&dev.answers, Policy::all()), |name| name == "00").remove("00").unwrap();
    assert_eq!(
        (own.missed, own.values, own.rivals[0].catches, own.groups[0].gain),
        (14, 24, 10, 10.0 / 24.0)
    );
    assert_eq!((&*own.groups[1].key, own.groups[1].example.as_deref()), ("Ida", Some("AB-0")));

    let own = own.without_personal_text();
    let groups = Vec::from_iter(own.groups.iter().map(|group| (group.by, &*group.key, group.missed)));
    use Likeness::*;
    assert_eq!(
        groups,
        [(Shape, "XX-9", 10), (MaskedInPart, "SECRET", 4), (Shape, "x", 4), (WordsBefore, "key:", 4)]
    );
    assert!(own.groups.iter().all(|group| group.example.is_none()));
    assert_eq!(Vec::from_iter(own.false_alarms.iter().map(|own| (&*own.text, own.count))), [("rain", 10)]);
}
