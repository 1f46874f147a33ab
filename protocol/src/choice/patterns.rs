//! The patterns that dev allows: those with enough support and precision, which give nothing of gold away.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use foldhash::fast::RandomState;
use rayon::prelude::*;
use regex::Regex;

use super::dev::Dev;
use super::proposals;
use crate::finish::{matches, token_around};
use crate::forms::{Cue, Glyph, Shape};
use crate::labels::PERSON;
use crate::tasks::detect::targets::Targets;
use crate::text::{Text, is_unspaced, is_word_char, nfkc, placed_words, without_accents, words};

pub(super) const GROUPS_OF_A_SHAPE: usize = 2;
/// A cue is words of the text. One that fewer groups have may say something of them.
const GROUPS_OF_A_CUE: usize = 5;
/// Of its matches, this share must touch a value that the policy hides.
const LEAST_PRECISION: f64 = 0.8;
/// So many bytes are searched by all proposals together, within the bounds on their number.
const MOST_WORK: usize = 1_000_000_000;
const PROPOSALS: (usize, usize) = (100, 1500);
/// A word of gold that has so many letters may not even be part of a cue's word.
const LETTERS_OF_A_TELLING_WORD: usize = 4;

pub(super) struct Pattern {
    pub source: String,
    /// The commonest among the values that it touches.
    pub kind: String,
    /// By a document's place in dev, in order.
    pub matches: BTreeMap<usize, Vec<(u32, u32)>>,
    /// How many of those touch a value.
    pub hits: usize,
    /// Each value that it touches: its document, and its place there.
    pub touched: Vec<(usize, usize)>,
}

/// The values that have one shape, or follow one cue.
#[derive(Default)]
struct Support {
    groups: BTreeSet<u32>,
    missed: usize,
    /// After a cue: the longest value, and the farthest end of any later value on its line.
    reach: [u32; 2],
}

impl Support {
    fn add(&mut self, group: u32, is_missed: bool, reach: [u32; 2]) {
        self.groups.insert(group);
        self.missed += usize::from(is_missed);
        self.reach = [0, 1].map(|at| self.reach[at].max(reach[at]));
    }
}

/// How many values of a shape have each list of lengths.
type Lengths = BTreeMap<Vec<u32>, usize>;

/// The patterns of one shape or one cue, from the widest to the narrowest.
struct Proposal {
    missed: usize,
    least_groups: usize,
    sources: Vec<String>,
}

/// `is_missed` says of a document and a value whether a choice misses it. Such values are served first.
/// Shapes come before cues, since they hold no word of the text.
pub(super) fn allowed(dev: &Dev, is_missed: impl Fn(usize, usize) -> bool) -> Vec<Pattern> {
    let mut shapes: BTreeMap<Vec<Glyph>, (Support, Lengths)> = BTreeMap::new();
    let mut cues: BTreeMap<Cue, Support> = BTreeMap::new();
    let mut doubtful = BTreeSet::new();
    for (at, document) in dev.documents.iter().enumerate().filter(|(_, own)| !own.is_planted()) {
        let Targets { text, values, .. } = &document.gold;
        for (place, value) in values.iter().enumerate() {
            let is_missed = is_missed(at, place);
            let line = text.slice(value.start, text.len()).chars().take(proposals::LONGEST_FIELD as usize);
            let line = line.take_while(|&c| c != '\n').count() as u32;
            let on_line =
                values[place..].iter().map(|own| own.end - value.start).take_while(|&end| end <= line);
            let reach = [value.end - value.start, on_line.max().unwrap_or(0)];
            for Shape { glyphs, lengths } in shapes_in(text, value.start, value.end) {
                let (support, counts) = shapes.entry(glyphs).or_default();
                support.add(document.group, is_missed, reach);
                *counts.entry(lengths).or_default() += 1;
            }
            for cue in Cue::before(text, value.start) {
                cues.entry(cue).or_default().add(document.group, is_missed, reach);
                doubtful.extend(cue.may_hold_a_name(text, value.start).then_some(cue));
            }
        }
    }
    shapes.retain(|_, (support, _)| support.groups.len() >= GROUPS_OF_A_SHAPE);
    cues.retain(|cue, support| support.groups.len() >= GROUPS_OF_A_CUE && !doubtful.contains(cue));
    let secrets = Secrets::of(dev, cues.keys().copied());
    let mut cues = Vec::from_iter(cues.into_iter().filter(|&(cue, _)| !secrets.are_in(cue)));
    // A tie goes to the first, and a word such as "by" tells a reader too little.
    cues.sort_by_key(|(cue, _)| (cue.words.len() < LETTERS_OF_A_TELLING_WORD, cue.words.len()));

    let of_shapes = shapes.iter().map(|(glyphs, (support, lengths))| Proposal {
        missed: support.missed,
        least_groups: GROUPS_OF_A_SHAPE,
        sources: proposals::of_shape(glyphs, lengths),
    });
    let of_cues = cues.iter().map(|(cue, support)| Proposal {
        missed: support.missed,
        least_groups: GROUPS_OF_A_CUE,
        sources: proposals::of_cue(*cue, support.reach),
    });
    let sources = affordable(dev, of_shapes.chain(of_cues).collect());
    sources.into_par_iter().filter_map(|(source, least_groups)| tried(dev, source, least_groups)).collect()
}

/// Of the value, and of each token and each run of digits in it that has a digit. `[a-z]` has no other letters.
fn shapes_in(text: &Text, start: u32, end: u32) -> BTreeSet<Shape> {
    let mut parts = vec![text.slice(start, end)];
    for word in placed_words(text, start, end).filter(|word| word.text.contains(char::is_numeric)) {
        let (from, to) = token_around(text, word.start, word.end);
        parts.push(text.slice(from.max(start), to.min(end)));
        parts.extend(word.text.split(|c: char| !c.is_numeric()));
    }
    let can_be_written = |part: &&str| {
        part.contains(is_word_char)
            && !part.contains(|c: char| c.is_control() || (c.is_alphabetic() && !c.is_ascii()))
    };
    parts.into_iter().filter(can_be_written).map(Shape::of).collect()
}

/// Each pattern once, in the order given, with the groups that it needs.
fn affordable(dev: &Dev, proposals: Vec<Proposal>) -> Vec<(String, usize)> {
    let all = proposals.iter().flat_map(|own| own.sources.iter().map(move |source| (own, source)));
    let mut seen = BTreeSet::new();
    let mut all = Vec::from_iter(all.filter(|&(_, source)| seen.insert(source)).enumerate());
    all.sort_by_key(|(_, (own, _))| Reverse(own.missed));
    all.truncate((MOST_WORK / dev.bytes.max(1)).clamp(PROPOSALS.0, PROPOSALS.1));
    all.sort_by_key(|&(place, _)| place);
    all.into_iter().map(|(_, (own, source))| (source.clone(), own.least_groups)).collect()
}

fn tried(dev: &Dev, source: String, least_groups: usize) -> Option<Pattern> {
    let regex = Regex::new(&source).ok()?;
    let values: u64 = dev.values.values().sum();
    let mut pattern =
        Pattern { source, kind: String::new(), matches: BTreeMap::new(), hits: 0, touched: Vec::new() };
    let mut all = 0;
    for (at, document) in dev.documents.iter().enumerate().filter(|(_, own)| !own.is_planted()) {
        let Targets { text, values: own, to_hide, .. } = &document.gold;
        let found = Vec::from_iter(matches(&regex, text));
        if found.is_empty() {
            continue;
        }
        all += found.len();
        pattern.hits += found.iter().filter(|&&(start, end)| to_hide.touches(start, end)).count();
        // No later hits could make up for so many false ones.
        if (all - pattern.hits) as u64 > values {
            return None;
        }
        let is_touched = |&place: &usize| {
            found
                .get(found.partition_point(|found| found.1 <= own[place].start))
                .is_some_and(|found| found.0 < own[place].end)
        };
        pattern.touched.extend((0..own.len()).filter(is_touched).map(|place| (at, place)));
        pattern.matches.insert(at, found);
    }
    let mut kinds: BTreeMap<&str, usize> = BTreeMap::new();
    for &(at, place) in &pattern.touched {
        *kinds.entry(dev.documents[at].gold.values[place].kind).or_default() += 1;
    }
    pattern.kind = kinds.into_iter().max_by_key(|&(_, count)| count)?.0.into();
    let is_precise = pattern.hits as f64 >= LEAST_PRECISION * all as f64;
    (is_precise && dev.groups(pattern.touched.iter().map(|&(at, _)| at)) >= least_groups).then_some(pattern)
}

/// The words that no cue may hold.
struct Secrets {
    /// Those of all gold, whatever its label and whatever the policy says of it.
    of_gold: HashSet<String, RandomState>,
    /// Those of cues that a tool takes for a name wherever it stands, nearly.
    likely_names: HashSet<String, RandomState>,
    gold_marks_names: bool,
}

fn folded(word: &str) -> String {
    without_accents(&nfkc(word).to_lowercase()).collect()
}

impl Secrets {
    fn of<'c>(dev: &Dev, cues: impl Iterator<Item = Cue<'c>>) -> Self {
        let mut of_gold = HashSet::<&str, RandomState>::default();
        for document in &dev.documents {
            let Targets { text, document: own, .. } = &document.gold;
            let of_others = dev.datasets[document.dataset].annotations_of(own).flat_map(|(_, spans)| spans);
            let spans = own.spans.iter().chain(of_others).map(|span| (span.start, span.end));
            let mentions = own.mentions.iter().map(|mention| (mention.start, mention.end));
            of_gold.extend(spans.chain(mentions).flat_map(|(start, end)| words(text.slice(start, end))));
        }
        let capitalised =
            cues.flat_map(|cue| words(cue.words)).filter(|word| !word.starts_with(char::is_lowercase));
        Self {
            of_gold: of_gold.into_iter().map(folded).collect(),
            likely_names: taken_for_names(dev, capitalised),
            gold_marks_names: dev.values.contains_key(PERSON),
        }
    }

    fn are_in(&self, cue: Cue) -> bool {
        // Tools often take the name of a field for a person's. Where gold marks names, it knows better.
        let trusts_gold = self.gold_marks_names && cue.names_a_field();
        words(cue.words).any(|word| {
            word.contains(char::is_numeric)
                || self.is_of_gold(&folded(word))
                || (!trusts_gold && self.likely_names.contains(word))
        })
    }

    fn is_of_gold(&self, word: &str) -> bool {
        if word.contains(is_unspaced) {
            return self.of_gold.iter().any(|own| own.contains(word) || word.contains(own.as_str()));
        }
        let text = Text::new(word);
        let mut parts = (0..text.len()).flat_map(|start| (start..=text.len()).map(move |end| (start, end)));
        self.of_gold.contains(word)
            || parts.any(|(start, end)| {
                (end - start) as usize >= LETTERS_OF_A_TELLING_WORD
                    && self.of_gold.contains(text.slice(start, end))
            })
    }
}

/// Those of the words that some contender marks as a name in over half of their places.
fn taken_for_names<'w>(dev: &Dev, candidates: impl Iterator<Item = &'w str>) -> HashSet<String, RandomState> {
    /// Of each word. More would only take time.
    const PLACES: usize = 20;
    let mut places: HashMap<&str, Vec<(usize, u32)>, RandomState> =
        candidates.map(|word| (word, Vec::new())).collect();
    for (at, document) in dev.documents.iter().enumerate() {
        for word in placed_words(&document.gold.text, 0, document.gold.text.len()) {
            if let Some(own) = places.get_mut(word.text).filter(|own| own.len() < PLACES) {
                own.push((at, word.start));
            }
        }
    }
    let is_marked = |contender: usize, &(at, start): &(usize, u32)| {
        let document = &dev.documents[at];
        let detection = &dev.datasets[document.dataset];
        let found = detection.predictions(contender, document.at, &document.gold.text).unwrap_or_default();
        found
            .iter()
            .any(|span| (span.start..span.end).contains(&start) && detection.types.name(span.kind) == PERSON)
    };
    let contenders = dev.datasets.first().map_or(0, |detection| detection.entries.len());
    let is_a_name = |own: &Vec<(usize, u32)>| {
        (0..contenders)
            .any(|contender| 2 * own.iter().filter(|place| is_marked(contender, place)).count() > own.len())
    };
    places.into_iter().filter(|(_, own)| is_a_name(own)).map(|(word, _)| word.into()).collect()
}
