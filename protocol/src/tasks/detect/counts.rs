//! The counts of one document. Gold and predictions are matched once; each view then only adds up.

use std::cell::OnceCell;

use super::classing::Marking;
use super::cleanup::Typed;
use super::leaks::{Leak, Sightings, Values, visible_text};
use super::ranges::{Ranges, overlaps};
use crate::failures::Failure;
use crate::labels::TypeId;
use crate::policy::Role;
use crate::probe::Planting;
use crate::text::{Text, word_chars};

/// A count, as an index into [`Counts`]. `docs/measures.md` says what each one counts.
/// Stored tallies go by this order, so a new one comes last.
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
    Values,
    Missed,
    Names,
    NamesMissed,
    DocsWithValues,
    DocsMissed,
    MaskedWordChars,
    MaskedWordCharsMarked,
    Identifiers,
    IdentifiersMissed,
    Context,
    ContextMissed,
    KeptChars,
    KeptCharsMasked,
}

impl Count {
    pub fn name(self) -> &'static str {
        NAMES[self as usize]
    }
}

/// The names of the counts, as the columns of a tally.
pub const NAMES: &[&str] = <Count as strum::VariantNames>::VARIANTS;
pub const WIDTH: usize = <Count as strum::EnumCount>::COUNT;

pub type Counts = [u32; WIDTH];

/// One document's gold, of every type and of none, prepared once for all entries.
pub struct PreparedGold<'a> {
    pub text: Text<'a>,
    pub spans: Vec<Typed>,
    /// One for each span.
    pub markings: Vec<Marking>,
    values: OnceCell<Values<'a>>,
    sightings: Option<Sightings>,
    /// All that is free to mask: the unlabelled text, and gold that the policy does not keep.
    pub(super) any: Ranges,
    /// The text around planted values. What a tool finds there is neither right nor wrong.
    pub(super) unlabelled: Ranges,
    word_chars: Vec<u32>,
}

impl<'a> PreparedGold<'a> {
    pub(super) fn new(
        text: Text<'a>,
        spans: Vec<Typed>,
        markings: Vec<Marking>,
        planted: &[Planting],
    ) -> Self {
        let values = || spans.iter().map(|span| text.slice(span.start, span.end));
        let word_chars = values().map(word_chars).collect();
        let sightings = Sightings::of(&text, values());
        let free_to_mask = spans.iter().zip(&markings).filter(|(_, marking)| marking.role != Role::Keep);
        let mut any = Ranges::of(free_to_mask.map(|(span, _)| span));
        let mut unlabelled = Ranges::default();
        if !planted.is_empty() {
            let judged = planted.iter().filter(|own| !own.may_be_masked).map(|own| (own.start, own.end));
            unlabelled =
                Ranges::covering(judged.chain(spans.iter().map(|own| (own.start, own.end)))).gaps(text.len());
            any = Ranges::covering(any.iter().chain(unlabelled.iter()));
        }
        Self { any, unlabelled, text, spans, markings, values: OnceCell::new(), sightings, word_chars }
    }

    /// Whether the policy hides the span at this place.
    pub fn must_hide(&self, span: usize) -> bool {
        self.markings[span].role == Role::Hide
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Typed> {
        self.spans.iter().zip(&self.markings).filter(move |(_, own)| own.role == role).map(|(span, _)| span)
    }

    /// Whether the span at this place enters the counts of a view with these types.
    pub(super) fn is_counted(&self, span: usize, in_view: impl Fn(TypeId) -> bool) -> bool {
        self.markings[span].counts_for_its_type && in_view(self.spans[span].kind)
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

/// The counts of a document that no view changes.
#[derive(Clone, Copy, Default)]
pub struct BaseCounts {
    pub docs: bool,
    pub failed: bool,
    pub(super) is_clean: bool,
    pub is_flagged: bool,
}

impl BaseCounts {
    pub(super) fn counts(self) -> Counts {
        let mut counts = [0; WIDTH];
        counts[Count::Docs as usize] = self.docs.into();
        counts[Count::FailedDocs as usize] = self.failed.into();
        counts[Count::CleanDocs as usize] = self.is_clean.into();
        counts[Count::CleanDocsFlagged as usize] = (self.is_clean && self.is_flagged).into();
        counts
    }
}

/// Predictions set against gold. One value is reused from document to document, to spare allocation.
#[derive(Default)]
pub struct Matching {
    pub predictions: Vec<Typed>,
    pub fates: Vec<Fate>,
    pub mask: Ranges,
    pub base: BaseCounts,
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
    pub fn set_answer(&mut self, gold: &PreparedGold, answer: Result<Vec<Typed>, Failure>) {
        match answer {
            Ok(predictions) => self.set(gold, predictions, false),
            Err(_) => self.set(gold, Vec::new(), true),
        }
    }

    pub fn set(&mut self, gold: &PreparedGold, predictions: Vec<Typed>, failed: bool) {
        self.predictions = predictions;
        self.predictions.retain(|span| !gold.unlabelled.covers(span.start, span.end));
        self.mask.refill(&self.predictions);
        self.find_what_is_masked(gold);
        self.find_leaks(gold);
        self.pair_up(gold);
        self.list_present_types(gold);
        self.base = BaseCounts {
            docs: true,
            failed,
            is_clean: gold.spans.is_empty(),
            is_flagged: !self.predictions.is_empty(),
        };
        self.known.clear();
    }

    fn find_what_is_masked(&mut self, gold: &PreparedGold) {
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

    fn find_leaks(&mut self, gold: &PreparedGold) {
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

    fn list_present_types(&mut self, gold: &PreparedGold) {
        self.present.clear();
        for span in gold.spans.iter().chain(&self.predictions) {
            if let Err(at) = self.present.binary_search(&span.kind) {
                self.present.insert(at, span.kind);
            }
        }
    }

    /// Pairs gold with predictions of its type, one to one, the largest overlap first.
    fn pair_up(&mut self, PreparedGold { spans: gold, markings, .. }: &PreparedGold) {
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
            hit.on_any_gold |= markings[g].role != Role::Keep;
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
    pub fn counts(
        &mut self,
        gold: &PreparedGold,
        in_view: impl Fn(TypeId) -> bool,
        annotated: &[bool],
    ) -> &Counts {
        let view = self.present.iter().fold(0, |bits, &kind| bits << 1 | u64::from(in_view(kind)));
        let known = self.known.iter().position(|known| known.0 == view).filter(|_| self.present.len() <= 64);
        let at = known.unwrap_or_else(|| {
            let counts = self.count(gold, in_view, annotated);
            self.known.push((view, counts));
            self.known.len() - 1
        });
        &self.known[at].1
    }

    fn count(&mut self, gold: &PreparedGold, in_view: impl Fn(TypeId) -> bool, annotated: &[bool]) -> Counts {
        use Count::*;
        let mut counts = self.base.counts();
        let mut add = |count: Count, amount: u32| counts[count as usize] += amount;
        let mut has_gold = false;
        let mut has_exposed = false;
        for (at, (fate, &chars)) in self.fates.iter().zip(&gold.word_chars).enumerate() {
            if gold.is_counted(at, &in_view) {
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
        self.gold_chars.refill(
            (0..gold.spans.len()).filter(|&at| gold.is_counted(at, &in_view)).map(|at| &gold.spans[at]),
        );
        add(CharGold, self.gold_chars.size());
        if self.predictions.is_empty() {
            return counts;
        }

        self.hits.iter_mut().for_each(|hit| hit.on_view = false);
        for &(g, p) in &self.pairs {
            self.hits[p].on_view |= gold.is_counted(g, &in_view);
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
