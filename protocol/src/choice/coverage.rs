//! Which contenders mask each piece of one dataset. From that follow the counts of any union, exactly
//! as a tally would count them.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::strip::{Members, Shortlist, Strip};
use crate::labels::TypeId;
use crate::sums::distinct;
use crate::tasks::detect::Detection;
use crate::tasks::detect::ranges::Ranges;
use crate::text::Text;

/// So many documents are cut up side by side, and held in memory, at once.
const DOCUMENTS_AT_ONCE: usize = 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    pub part: u64,
    pub whole: u64,
}

impl Share {
    pub fn rate(self) -> Option<f64> {
        (self.whole > 0).then(|| self.part as f64 / self.whole as f64)
    }

    fn add(&mut self, other: Self) {
        self.part += other.part;
        self.whole += other.whole;
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct UnionCounts {
    pub missed: Share,
    pub names_missed: Share,
    /// For each of the types that the coverage was asked to keep apart.
    pub missed_by_type: Vec<Share>,
    pub overmasked: Share,
    pub answered: Share,
}

/// Which values a comparison counts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Among {
    AllValues,
    Names,
}

/// The values that are alike in being names, and in their type where that is kept apart.
struct Values {
    is_name: bool,
    kind: Option<usize>,
    strip: Strip,
    /// The group of each value, and the group at the place of each spare bit.
    groups: Vec<u32>,
    group_at: Vec<u32>,
}

pub struct Masks {
    types: usize,
    groups: usize,
    values: Vec<Values>,
    plain_letters: u64,
    /// An item of the strip at place `k` stands for 2^k letters that the same contenders mask.
    letters: Vec<Strip>,
    documents: u64,
    /// Every contender masks each item, so that only a failure leaves it.
    answers: Strip,
}

/// One document, cut wherever any contender's mask starts or ends.
#[derive(Default)]
struct CutDocument {
    failed: Shortlist,
    /// Each value's type, whether it is a name, and who masks each of its pieces.
    values: Vec<(TypeId, bool, Vec<Shortlist>)>,
    plain_letters: u64,
    /// Who masks each piece, with its letters outside gold.
    masked_letters: Vec<(Shortlist, u64)>,
}

impl CutDocument {
    fn new(detection: &Detection, at: usize) -> Self {
        let document = &detection.documents[at];
        let text = Text::new(&document.text);
        let mut cut = Self::default();
        let mut masks = Vec::new();
        for contender in 0..detection.entries.len() {
            match detection.predictions(contender, at, &text) {
                Ok(spans) => masks.push((contender as u16, Ranges::of(&spans))),
                Err(_) => cut.failed.push(contender as u16),
            }
        }

        let mut edges = vec![0, text.len()];
        edges.extend(masks.iter().flat_map(|(_, mask)| mask.iter()).flat_map(|(start, end)| [start, end]));
        edges.sort_unstable();
        edges.dedup();
        let pieces_of = |(start, end): (u32, u32)| {
            edges.partition_point(|&edge| edge <= start) - 1..edges.partition_point(|&edge| edge < end)
        };
        let mut masking = vec![Shortlist::new(); edges.len() - 1];
        for (contender, mask) in &masks {
            mask.iter().flat_map(pieces_of).for_each(|piece| masking[piece].push(*contender));
        }

        let golds = detection.every_annotated(document);
        for annotated in &golds {
            cut.plain_letters += u64::from(annotated.plain_letters);
            let spans = annotated.gold.spans.iter().enumerate();
            for (place, span) in spans.filter(|(_, span)| detection.in_full_view(span.kind)) {
                let pieces = annotated.parts_to_mask(place).into_iter().flat_map(pieces_of);
                let mut pieces: Vec<&Shortlist> = pieces.map(|piece| &masking[piece]).collect();
                pieces.dedup();
                cut.values.push((span.kind, annotated.is_name(place), pieces.into_iter().cloned().collect()));
            }
        }
        for (masking, edges) in masking.into_iter().zip(edges.windows(2)).filter(|(who, _)| !who.is_empty()) {
            let letters = golds.iter().map(|annotated| annotated.plain_letters_in(edges[0], edges[1]));
            cut.masked_letters.push((masking, letters.map(u64::from).sum()));
        }
        cut
    }
}

impl Masks {
    /// The contenders are the detection's entries, in its order. It counts these `types` apart.
    pub fn of(detection: &Detection, types: &[&str]) -> Self {
        let contenders = detection.entries.len();
        let everyone = [Shortlist::from_iter(0..contenders as u16)];
        let documents = detection.documents;
        let groups = distinct(documents.iter().map(|document| document.group.as_str()));
        let numbers: BTreeMap<&str, u32> = groups.into_iter().zip(0..).collect();
        let mut coverage = Self {
            types: types.len(),
            groups: numbers.len(),
            values: Vec::new(),
            plain_letters: 0,
            letters: Vec::new(),
            documents: documents.len() as u64,
            answers: Strip::new(contenders),
        };

        let mut letters: HashMap<(Shortlist, Shortlist), u64, foldhash::fast::RandomState> =
            HashMap::default();
        for first in (0..documents.len()).step_by(DOCUMENTS_AT_ONCE) {
            let places = first..documents.len().min(first + DOCUMENTS_AT_ONCE);
            let cuts: Vec<_> = places.into_par_iter().map(|at| CutDocument::new(detection, at)).collect();
            for (cut, document) in cuts.into_iter().zip(&documents[first..]) {
                coverage.answers.add(&everyone, &cut.failed);
                coverage.plain_letters += cut.plain_letters;
                for (masking, count) in cut.masked_letters.into_iter().filter(|(_, count)| *count > 0) {
                    *letters.entry((masking, cut.failed.clone())).or_default() += count;
                }
                let group = numbers[document.group.as_str()];
                for (kind, is_name, pieces) in cut.values {
                    let kind = types.iter().position(|&name| name == detection.types.name(kind));
                    coverage.values_like(is_name, kind, contenders).add(&pieces, &cut.failed, group);
                }
            }
        }
        for ((masking, failed), count) in letters {
            coverage.add_letters(count, masking, &failed, contenders);
        }
        coverage
    }

    fn values_like(&mut self, is_name: bool, kind: Option<usize>, contenders: usize) -> &mut Values {
        let known = self.values.iter().position(|values| (values.is_name, values.kind) == (is_name, kind));
        let at = known.unwrap_or(self.values.len());
        if known.is_none() {
            let strip = Strip::new(contenders);
            self.values.push(Values { is_name, kind, strip, groups: Vec::new(), group_at: Vec::new() });
        }
        &mut self.values[at]
    }

    fn add_letters(&mut self, count: u64, masking: Shortlist, failed: &Shortlist, contenders: usize) {
        let powers = count.ilog2() as usize + 1;
        self.letters.resize_with(self.letters.len().max(powers), || Strip::new(contenders));
        let piece = [masking];
        for power in (0..powers).filter(|power| count >> power & 1 == 1) {
            self.letters[power].add(&piece, failed);
        }
    }

    /// How long one count takes, in words of 64 bits.
    pub(super) fn work(&self) -> usize {
        let strips = self.values.iter().map(|values| &values.strip).chain(&self.letters);
        strips.chain([&self.answers]).map(Strip::work).sum()
    }

    /// `members` are the places of three contenders. A smaller union repeats one.
    pub fn count(&self, members: Members) -> UnionCounts {
        let masked = self.letters.iter().zip(0..).map(|(strip, power)| strip.count_hidden(members) << power);
        let mut counts = UnionCounts {
            missed_by_type: vec![Share::default(); self.types],
            overmasked: Share { part: masked.sum(), whole: self.plain_letters },
            answered: Share { part: self.answers.count_hidden(members), whole: self.documents },
            ..UnionCounts::default()
        };
        for Values { is_name, kind, strip, groups, .. } in &self.values {
            let whole = groups.len() as u64;
            let missed = Share { part: whole - strip.count_hidden(members), whole };
            counts.missed.add(missed);
            if *is_name {
                counts.names_missed.add(missed);
            }
            if let Some(kind) = kind {
                counts.missed_by_type[*kind].add(missed);
            }
        }
        counts
    }

    /// For each group that has any such value: how many more of them `a` misses than `b`, and of how many.
    pub(super) fn differences(&self, a: Members, b: Members, among: Among) -> Vec<(f64, f64)> {
        let mut by_group = vec![(0.0, 0.0); self.groups];
        for values in self.values.iter().filter(|values| values.is_name || among == Among::AllValues) {
            let group = |bit: usize| values.group_at[bit] as usize;
            values.groups.iter().for_each(|&group| by_group[group as usize].1 += 1.0);
            values.strip.each_hidden_only_by(b, a, |bit| by_group[group(bit)].0 += 1.0);
            values.strip.each_hidden_only_by(a, b, |bit| by_group[group(bit)].0 -= 1.0);
        }
        by_group.retain(|&(_, values)| values > 0.0);
        by_group
    }
}

impl Values {
    fn add(&mut self, pieces: &[Shortlist], failed: &Shortlist, group: u32) {
        let spare = self.strip.add(pieces, failed);
        self.group_at.resize(spare + 1, group);
        self.groups.push(group);
    }
}
