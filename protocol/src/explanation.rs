//! Why each entry misses what it does: its misses in groups, its commonest false alarms, and what rivals catch.
//! It holds text, and so enters no report or bundle.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use foldhash::fast::RandomState;
use serde::Serialize;

use crate::forms::{Cue, Shape};
use crate::tasks::detect::Detection;
use crate::tasks::detect::cleanup::Typed;
use crate::tasks::detect::ranges::Ranges;
use crate::tasks::detect::targets::{Target, Targets};
use crate::text::{Text, words};

/// Of each kind.
const MOST_GROUPS: usize = 8;
const MOST_CHARACTERS: u32 = 60;
/// Words that so many groups have, and that no value to hide has, are taken to say nothing of a person.
const GROUPS_OF_COMMON_WORDS: usize = 3;

#[derive(Debug, Serialize)]
pub struct Explanation {
    pub values: u64,
    pub missed: u64,
    /// Those in documents on which it failed. They are in no group.
    pub in_failed_documents: u64,
    /// With the most misses first. A miss is in one group of each kind, so the groups overlap.
    pub groups: Vec<MissGroup>,
    pub false_alarms: Vec<FalseAlarm>,
    /// Those that hide any of its misses, with the most first.
    pub rivals: Vec<RivalCatch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Likeness {
    MaskedInPart,
    Shape,
    WordsBefore,
}

#[derive(Debug, Serialize)]
pub struct MissGroup {
    pub by: Likeness,
    /// The commonest shape among them, the words before them, or their type.
    pub key: String,
    pub missed: u64,
    /// By so much would the miss rate fall, were they all hidden.
    pub gain: f64,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<String>,
    #[serde(skip)]
    is_common: bool,
}

#[derive(Debug, Serialize)]
pub struct FalseAlarm {
    pub text: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub count: u64,
    #[serde(skip)]
    is_common: bool,
}

#[derive(Debug, Serialize)]
pub struct RivalCatch {
    pub entry: String,
    pub catches: u64,
    pub gain: f64,
}

impl Explanation {
    /// For a terminal, whose output ends up in logs: with no value, nothing of one miss alone, and only common words.
    pub fn without_personal_text(mut self) -> Self {
        self.groups.retain(|group| group.is_common && group.missed > 1);
        self.groups.iter_mut().for_each(|group| group.example = None);
        self.false_alarms.retain(|own| own.is_common);
        self
    }
}

/// How often something is seen, and the first few groups that have it.
#[derive(Default)]
struct Frequency<'a> {
    count: u64,
    groups: BTreeSet<&'a str>,
}

impl<'a> Frequency<'a> {
    fn add(&mut self, gold: &Targets<'a>) {
        self.count += 1;
        self.groups
            .extend((self.groups.len() < GROUPS_OF_COMMON_WORDS).then_some(gold.document.group.as_str()));
    }

    fn is_common(&self, text: &str, hidden_words: &HashSet<String, RandomState>) -> bool {
        self.groups.len() >= GROUPS_OF_COMMON_WORDS
            && words(text).all(|word| !hidden_words.contains(&word.to_lowercase()))
    }
}

/// The misses that are alike in one way.
#[derive(Default)]
struct Alike<'a> {
    frequency: Frequency<'a>,
    may_name_someone: bool,
    /// By key and type: how many, and the first of them.
    forms: BTreeMap<(String, &'a str), (u64, &'a str)>,
}

/// What is known so far of one entry.
#[derive(Default)]
struct Notes<'a> {
    missed: u64,
    in_failed_documents: u64,
    alike: BTreeMap<(Likeness, String), Alike<'a>>,
    /// By text and type.
    false_alarms: HashMap<(&'a str, &'a str), Frequency<'a>, RandomState>,
    caught_by: BTreeMap<&'a str, u64>,
}

fn shortened<'a>(text: &Text<'a>, start: u32, end: u32) -> &'a str {
    text.slice(start, end.min(start + MOST_CHARACTERS))
}

impl<'a> Notes<'a> {
    fn add_miss(&mut self, gold: &Targets<'a>, value: &Target<'a>, mask: &Ranges) {
        let example = shortened(&gold.text, value.start, value.end);
        let cue = Cue::before(&gold.text, value.start).next();
        let may_follow_a_name = cue.is_some_and(|cue| cue.may_hold_a_name(&gold.text, value.start));
        let mut add = |by: Likeness, common: String, key: String| {
            let alike = self.alike.entry((by, common)).or_default();
            alike.frequency.add(gold);
            alike.may_name_someone |= by == Likeness::WordsBefore && may_follow_a_name;
            alike.forms.entry((key, value.kind)).or_insert((0, example)).0 += 1;
        };
        let shape = Shape::of(example);
        let outline = Shape { lengths: vec![1; shape.glyphs.len()], glyphs: shape.glyphs.clone() };
        add(Likeness::Shape, outline.to_string(), shape.to_string());
        if let Some(cue) = cue {
            add(Likeness::WordsBefore, cue.to_string().to_lowercase(), cue.to_string());
        }
        if mask.touches(value.start, value.end) {
            add(Likeness::MaskedInPart, value.kind.into(), value.kind.into());
        }
    }

    fn explanation(self, values: u64, hidden_words: &HashSet<String, RandomState>) -> Explanation {
        let gain = |missed: u64| missed as f64 / values.max(1) as f64;
        let group = |((by, _), Alike { frequency, forms, may_name_someone }): ((Likeness, String), Alike)| {
            let ((key, kind), (_, example)) =
                forms.into_iter().min_by_key(|(_, (count, _))| Reverse(*count))?;
            let is_common =
                by != Likeness::WordsBefore || (!may_name_someone && frequency.is_common(&key, hidden_words));
            let (missed, example) = (frequency.count, Some(example.into()));
            Some(MissGroup { by, key, missed, gain: gain(missed), kind: kind.into(), example, is_common })
        };
        let mut groups = Vec::from_iter(self.alike.into_iter().filter_map(group));
        groups.sort_by_key(|group| Reverse(group.missed));
        let mut listed = BTreeMap::new();
        groups.retain(|group| {
            *listed.entry(group.by).and_modify(|count| *count += 1).or_insert(1) <= MOST_GROUPS
        });

        let mut false_alarms = Vec::from_iter(self.false_alarms);
        false_alarms.sort_unstable_by_key(|(key, own)| (Reverse(own.count), *key));
        let false_alarm = |((text, kind), own): ((&str, &str), Frequency)| FalseAlarm {
            text: text.into(),
            kind: kind.into(),
            count: own.count,
            is_common: own.is_common(text, hidden_words),
        };
        let rival =
            |(entry, catches): (&str, u64)| RivalCatch { entry: entry.into(), catches, gain: gain(catches) };
        let mut rivals = Vec::from_iter(self.caught_by.into_iter().map(rival));
        rivals.sort_by_key(|own| Reverse(own.catches));
        Explanation {
            values,
            missed: self.missed,
            in_failed_documents: self.in_failed_documents,
            groups,
            false_alarms: false_alarms.into_iter().take(MOST_GROUPS).map(false_alarm).collect(),
            rivals,
        }
    }
}

/// Of the entries that are wanted, by name. All are rivals.
pub fn explain(detection: &Detection, is_wanted: impl Fn(&str) -> bool) -> BTreeMap<String, Explanation> {
    let entries = &detection.entries;
    // The shapes and the cues of planted values are the generator's.
    let is_planted = detection.documents.iter().any(|document| document.is_planted());
    let wanted = (0..entries.len()).filter(|&at| !is_planted && is_wanted(&entries[at].name));
    let mut all = Vec::from_iter(wanted.map(|at| (at, Notes::default())));
    let mut values = 0;
    let mut hidden_words = HashSet::default();
    for at in 0..detection.documents.len() {
        let gold = Targets::of(detection, at);
        values += gold.values.len() as u64;
        let found =
            Vec::from_iter((0..entries.len()).map(|entry| detection.predictions(entry, at, &gold.text)));
        let masks = Vec::from_iter(found.iter().map(|own| Ranges::of(own.iter().flatten())));
        for value in &gold.values {
            hidden_words.extend(words(gold.text.slice(value.start, value.end)).map(str::to_lowercase));
            let is_missed = Vec::from_iter(masks.iter().map(|mask| value.is_missed(mask)));
            for (entry, notes) in all.iter_mut().filter(|(entry, _)| is_missed[*entry]) {
                notes.missed += 1;
                match found[*entry] {
                    Ok(_) => notes.add_miss(&gold, value, &masks[*entry]),
                    Err(_) => notes.in_failed_documents += 1,
                }
                for (rival, _) in entries.iter().zip(&is_missed).filter(|(_, is_missed)| !**is_missed) {
                    *notes.caught_by.entry(&rival.name).or_default() += 1;
                }
            }
        }
        for (entry, notes) in &mut all {
            let false_alarms =
                found[*entry].iter().flatten().filter(|own| !gold.touches_gold(own.start, own.end));
            for &Typed { start, end, kind, .. } in false_alarms {
                notes
                    .false_alarms
                    .entry((shortened(&gold.text, start, end), detection.types.name(kind)))
                    .or_default()
                    .add(&gold);
            }
        }
    }
    all.into_iter()
        .map(|(at, notes)| (entries[at].name.clone(), notes.explanation(values, &hidden_words)))
        .collect()
}
