//! The counts of one document. Gold and predictions are matched once; each view then only adds up.

use std::cell::OnceCell;

use super::cleanup::Typed;
use super::leaks::{Leak, Sightings, Values, visible_text};
use super::ranges::{Ranges, overlaps};
use crate::Protocol;
use crate::failures::Failure;
use crate::labels::TypeId;
use crate::text::{Text, word_chars};

/// A count, as an index into [`Counts`]. `docs/measures.md` says what each one counts.
#[derive(Clone, Copy, Debug, strum::EnumCount, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Count {
    Docs,
    FailedDocs,
    Gold,
    CountedPred,
    TypedPred,
    StrictHits,
    PartialGoldHits,
    PartialPredHits,
    OneToOneHits,
    MaskedGold,
    CountedPredHits,
    CharGold,
    CharPred,
    CharHits,
    LeakedFull,
    LeakedPartial,
    Exposed,
    Untouched,
    WordChars,
    WordCharsVisible,
    DocsWithGold,
    DocsExposed,
    PlainChars,
    PlainCharsMasked,
    CleanDocs,
    CleanDocsFlagged,
    // From protocol 2 on.
    Values,
    Missed,
    Names,
    NamesMissed,
    DocsWithValues,
    DocsMissed,
    MaskedWordChars,
    MaskedWordCharsMarked,
}

impl Count {
    pub fn name(self) -> &'static str {
        ALL_NAMES[self as usize]
    }
}

const ALL_NAMES: &[&str] = <Count as strum::VariantNames>::VARIANTS;
pub(super) const ALL_WIDTH: usize = <Count as strum::EnumCount>::COUNT;
/// Room for the counts of any protocol.
pub(super) type AllCounts = [u32; ALL_WIDTH];

/// How many counts protocol 1 has. Every later one begins with the same.
pub const WIDTH: usize = Count::CleanDocsFlagged as usize + 1;
/// The names of protocol 1's counts.
pub const NAMES: [&str; WIDTH] = *ALL_NAMES.first_chunk().unwrap();
pub type Counts = [u32; WIDTH];

/// The names of the counts, as the columns of a tally.
pub fn columns(protocol: Protocol) -> &'static [&'static str] {
    match protocol {
        Protocol::V1 => &NAMES,
        Protocol::V2 => &ALL_NAMES[..=Count::MaskedWordCharsMarked as usize],
    }
}

/// One document's gold, of every type and of none, prepared once for all entries.
pub struct Gold<'a> {
    pub text: Text<'a>,
    pub spans: Vec<Typed>,
    values: OnceCell<Values<'a>>,
    sightings: Option<Sightings>,
    /// All that any gold span covers.
    pub(super) any: Ranges,
    word_chars: Vec<u32>,
}

impl<'a> Gold<'a> {
    pub fn new(text: Text<'a>, spans: Vec<Typed>) -> Self {
        let values = || spans.iter().map(|span| text.slice(span.start, span.end));
        let word_chars = values().map(word_chars).collect();
        let sightings = Sightings::of(&text, values());
        Self { any: Ranges::of(&spans), text, spans, values: OnceCell::new(), sightings, word_chars }
    }

    pub fn values(&self) -> &Values<'a> {
        self.values
            .get_or_init(|| Values::new(self.spans.iter().map(|span| self.text.slice(span.start, span.end))))
    }
}

/// What became of a gold span.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fate {
    pub leak: Leak,
    pub touched: bool,
    pub visible_word_chars: u32,
    pub partial: bool,
    strict: bool,
    paired: bool,
}

/// What a prediction hit.
#[derive(Clone, Copy, Default)]
struct Hits {
    on_any_gold: bool,
    on_own_type: bool,
    paired: bool,
    on_view: bool,
}

/// Predictions set against gold. One value is reused from document to document, to spare allocation.
#[derive(Default)]
pub struct Matching {
    pub predictions: Vec<Typed>,
    pub fates: Vec<Fate>,
    pub mask: Ranges,
    /// The counts that are the same in every view.
    pub base: Counts,
    hits: Vec<Hits>,
    pairs: Vec<(usize, usize)>,
    visible: String,
    gold_chars: Ranges,
    counted_chars: Ranges,
    /// The types of the gold and the predictions, each once.
    pub present: Vec<TypeId>,
    /// The counts so far, by which of those types were in the view, a bit for each.
    known: Vec<(u64, Counts)>,
}

impl Matching {
    /// A failed document is scored as having no predictions.
    pub fn set_answer(&mut self, gold: &Gold, answer: Result<Vec<Typed>, Failure>) {
        match answer {
            Ok(predictions) => self.set(gold, predictions, false),
            Err(_) => self.set(gold, Vec::new(), true),
        }
    }

    pub fn set(&mut self, gold: &Gold, predictions: Vec<Typed>, failed: bool) {
        self.predictions = predictions;
        self.mask.refill(&self.predictions);
        self.find_what_is_masked(gold);
        self.find_leaks(gold);
        self.pair_up(&gold.spans);
        self.list_present_types(gold);
        self.count_base(gold, failed);
        self.known.clear();
    }

    fn find_what_is_masked(&mut self, gold: &Gold) {
        self.fates.clear();
        for (span, &chars) in gold.spans.iter().zip(&gold.word_chars) {
            let mut fate = Fate { visible_word_chars: chars, ..Fate::default() };
            for (start, end) in self.mask.within(span.start, span.end) {
                fate.touched = true;
                let is_whole = (start, end) == (span.start, span.end);
                fate.visible_word_chars -=
                    if is_whole { chars } else { word_chars(gold.text.slice(start, end)) };
            }
            self.fates.push(fate);
        }
    }

    fn find_leaks(&mut self, gold: &Gold) {
        if let Some(sightings) = &gold.sightings {
            for (value, leak) in sightings.beside(&self.mask) {
                self.fates[value].leak = leak.max(self.fates[value].leak);
            }
        } else {
            visible_text(&gold.text, &self.mask, &mut self.visible);
            for (fate, leak) in self.fates.iter_mut().zip(gold.values().leaks(&self.visible)) {
                fate.leak = leak;
            }
        }
    }

    fn list_present_types(&mut self, gold: &Gold) {
        self.present.clear();
        for span in gold.spans.iter().chain(&self.predictions) {
            if let Err(at) = self.present.binary_search(&span.kind) {
                self.present.insert(at, span.kind);
            }
        }
    }

    fn count_base(&mut self, gold: &Gold, failed: bool) {
        let is_clean = gold.spans.is_empty();
        self.base = [0; WIDTH];
        self.base[Count::Docs as usize] = 1;
        self.base[Count::FailedDocs as usize] = failed.into();
        self.base[Count::PlainChars as usize] = gold.text.len() - gold.any.size();
        self.base[Count::PlainCharsMasked as usize] = self.mask.size() - self.mask.shared(&gold.any);
        self.base[Count::CleanDocs as usize] = is_clean.into();
        self.base[Count::CleanDocsFlagged as usize] = (is_clean && !self.predictions.is_empty()).into();
    }

    /// Pairs gold with predictions of its type, one to one, the largest overlap first.
    fn pair_up(&mut self, gold: &[Typed]) {
        let found = &self.predictions;
        self.hits.clear();
        self.hits.resize(found.len(), Hits::default());
        overlaps(gold, found, &mut self.pairs);
        self.pairs.sort_unstable_by_key(|&(g, p)| {
            let overlap = gold[g].end.min(found[p].end) - gold[g].start.max(found[p].start);
            (std::cmp::Reverse(overlap), gold[g].start, found[p].start)
        });
        for &(g, p) in &self.pairs {
            let fate = &mut self.fates[g];
            let hit = &mut self.hits[p];
            hit.on_any_gold = true;
            if gold[g].kind == found[p].kind {
                fate.partial = true;
                hit.on_own_type = true;
                fate.strict |= (gold[g].start, gold[g].end) == (found[p].start, found[p].end);
                if !fate.paired && !hit.paired {
                    fate.paired = true;
                    hit.paired = true;
                }
            }
        }
    }

    /// The predictions that overlap no gold of any type.
    pub fn false_alarms(&self) -> impl Iterator<Item = &Typed> {
        self.predictions.iter().zip(&self.hits).filter(|(_, hit)| !hit.on_any_gold).map(|(span, _)| span)
    }

    /// Views that differ only in types which this document lacks are counted once.
    /// `annotated` must be the same in every call for one document.
    pub fn counts(&mut self, gold: &Gold, in_view: impl Fn(TypeId) -> bool, annotated: &[bool]) -> &Counts {
        let view = self.present.iter().fold(0, |bits, &kind| bits << 1 | u64::from(in_view(kind)));
        let known = self.known.iter().position(|known| known.0 == view).filter(|_| self.present.len() <= 64);
        let at = known.unwrap_or_else(|| {
            let counts = self.count(gold, in_view, annotated);
            self.known.push((view, counts));
            self.known.len() - 1
        });
        &self.known[at].1
    }

    fn count(&mut self, gold: &Gold, in_view: impl Fn(TypeId) -> bool, annotated: &[bool]) -> Counts {
        use Count::*;
        let mut counts = self.base;
        let mut add = |count: Count, amount: u32| counts[count as usize] += amount;
        let mut has_gold = false;
        let mut has_exposed = false;
        for ((span, fate), &chars) in gold.spans.iter().zip(&self.fates).zip(&gold.word_chars) {
            if in_view(span.kind) {
                has_gold = true;
                has_exposed |= fate.visible_word_chars > 0;
                add(Gold, 1);
                add(StrictHits, fate.strict.into());
                add(PartialGoldHits, fate.partial.into());
                add(OneToOneHits, fate.paired.into());
                add(MaskedGold, fate.touched.into());
                add(Untouched, (!fate.touched).into());
                add(LeakedFull, (fate.leak == Leak::Full).into());
                add(LeakedPartial, (fate.leak == Leak::Partial).into());
                add(Exposed, (fate.visible_word_chars > 0).into());
                add(WordChars, chars);
                add(WordCharsVisible, fate.visible_word_chars);
            }
        }
        add(DocsWithGold, has_gold.into());
        add(DocsExposed, has_exposed.into());
        self.gold_chars.refill(gold.spans.iter().filter(|span| in_view(span.kind)));
        add(CharGold, self.gold_chars.size());
        if self.predictions.is_empty() {
            return counts;
        }

        self.hits.iter_mut().for_each(|hit| hit.on_view = false);
        for &(g, p) in &self.pairs {
            self.hits[p].on_view |= in_view(gold.spans[g].kind);
        }
        self.counted_chars.refill(self.predictions.iter().zip(&self.hits).filter_map(|(span, hit)| {
            let scored_type = in_view(span.kind) && annotated[span.kind as usize];
            let counted = hit.on_view || (scored_type && !hit.on_any_gold);
            add(CountedPred, counted.into());
            add(CountedPredHits, hit.on_view.into());
            add(TypedPred, (counted && scored_type).into());
            add(PartialPredHits, (scored_type && hit.on_own_type).into());
            counted.then_some(span)
        }));
        let char_hits = self.counted_chars.shared(&self.gold_chars);
        add(CharHits, char_hits);
        add(CharPred, self.counted_chars.size() - self.counted_chars.shared(&gold.any) + char_hits);
        counts
    }
}
