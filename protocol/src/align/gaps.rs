//! The places where an output differs from its input, and the spans that they make.

use std::collections::HashMap;
use std::ops::Range;

use foldhash::fast::RandomState;
use regex::Regex;

use super::diff::{self, SIGN_WORTH, Symbol, WORD_WORTH};
use super::tokens::{Shape, Token, Tokens};
use super::{REMOVED, SUBSTITUTED, placeholders, placing, survival};
use crate::document::Span;
use crate::labels::LabelMap;
use crate::text::Text;

/// Tokens of the input, and those that the output has in their place. One side may be empty.
#[derive(Clone)]
pub struct Gap {
    pub dropped: Range<usize>,
    pub added: Range<usize>,
}

pub struct Comparison<'a> {
    pub before: Tokens<'a>,
    pub after: Tokens<'a>,
    pub gaps: Vec<Gap>,
    pub input: Text<'a>,
    output: Text<'a>,
    placeholder: &'a Regex,
    map: &'a LabelMap,
}

impl<'a> Comparison<'a> {
    pub fn new(input: &'a str, output: &'a str, placeholder: &'a Regex, map: &'a LabelMap) -> Self {
        let before = Tokens::of(input, &[]);
        let after = Tokens::of(output, &placeholders::find(input, output, placeholder, map));
        let gaps = gaps_between(&before, &after);
        Self { before, after, gaps, input: Text::new(input), output: Text::new(output), placeholder, map }
    }

    pub fn changed_tokens(&self) -> usize {
        self.gaps.iter().map(|gap| gap.dropped.len() + gap.added.len()).sum()
    }

    /// The known placeholders that stand for no text.
    pub fn unplaced(&self) -> u32 {
        let insertions = self.gaps.iter().filter(|gap| gap.dropped.is_empty());
        insertions.map(|gap| self.labels(gap).len() as u32).sum()
    }

    /// What known placeholders stand for.
    pub fn placeholder_spans(&self) -> Vec<Span> {
        let spans = self.gaps.iter().flat_map(|gap| self.share_out(gap));
        spans.filter_map(|span| self.trimmed(span)).collect()
    }

    /// All that was changed or dropped, and cannot be read any more.
    pub fn hidden_spans(&self) -> Vec<Span> {
        let is_readable = survival::readable(self);
        let mut spans = Vec::new();
        for gap in &self.gaps {
            let labelled = self.share_out(gap);
            let dropped = &self.before.all[gap.dropped.clone()];
            let is_readable = &is_readable[gap.dropped.clone()];
            // For each token, the placeholder that stands for it.
            let owner = |token: &Token| {
                let at = labelled.partition_point(|span| span.end <= token.start);
                labelled.get(at).filter(|span| span.start < token.end)
            };
            let tokens = dropped.iter().zip(is_readable);
            let fates: Vec<_> = tokens.map(|(token, &shows)| (token, shows, owner(token))).collect();
            let has_survivors = is_readable.contains(&true);
            let otherwise = if self.adds_words(gap) { SUBSTITUTED } else { REMOVED };
            for run in fates.chunk_by(|a, b| (a.1, a.2) == (b.1, b.2)) {
                let (first, shows, owner) = run[0];
                let (last, ..) = run[run.len() - 1];
                let is_mere_signs = !run.iter().any(|(token, ..)| token.has_letters());
                let is_left_over = has_survivors || (owner.is_none() && !labelled.is_empty());
                if shows || (is_mere_signs && is_left_over) {
                    continue;
                }
                let label = owner.map_or(otherwise, |span| span.label.as_str());
                spans.extend(self.trimmed(Span::new(first.start, last.end, label)));
            }
        }
        spans
    }

    fn trimmed(&self, span: Span) -> Option<Span> {
        let (start, end) = self.input.trim(span.start, span.end)?;
        Some(Span { start, end, ..span })
    }

    fn labels(&self, gap: &Gap) -> Vec<&'a str> {
        self.after.all[gap.added.clone()].iter().filter_map(|token| token.label).collect()
    }

    /// A row of x's is a mask, and no word.
    fn adds_words(&self, gap: &Gap) -> bool {
        let is_word = |token: &Token| token.has_letters() && self.after.folded(token).contains(|c| c != 'x');
        self.after.all[gap.added.clone()].iter().any(|token| is_word(token) || token.shape == Shape::Invented)
    }

    /// Shares out what a gap dropped among its known placeholders, in order.
    fn share_out(&self, gap: &Gap) -> Vec<Span> {
        let labels = self.labels(gap);
        let dropped = &self.before.all[gap.dropped.clone()];
        if labels.is_empty() || dropped.is_empty() {
            return Vec::new();
        }
        let span =
            |tokens: &[Token], label: &str| Span::new(tokens[0].start, tokens[tokens.len() - 1].end, label);
        let whole = span(dropped, labels[0]);
        if labels.len() == 1 {
            return vec![whole];
        }

        let added = span(&self.after.all[gap.added.clone()], "");
        let input = self.input.slice(whole.start, whole.end);
        let output = self.output.slice(added.start, added.end);
        if placing::is_short(input, output)
            && let Some((placed, _)) = placing::spans(input, output, self.placeholder, self.map)
        {
            let shifted =
                |own: Span| Span { start: whole.start + own.start, end: whole.start + own.end, ..own };
            return placed.into_iter().map(shifted).collect();
        }
        let chunks: Vec<&[Token]> = dropped.chunk_by(|a, b| a.chunk == b.chunk).collect();
        if chunks.len() == labels.len() {
            return chunks.into_iter().zip(labels).map(|(chunk, label)| span(chunk, label)).collect();
        }
        vec![whole]
    }
}

fn gaps_between(before: &Tokens, after: &Tokens) -> Vec<Gap> {
    let mut ids = HashMap::default();
    let old = symbols(before, &mut ids);
    let new = symbols(after, &mut ids);
    let mut gaps = Vec::new();
    let mut from = (0, 0);
    for to in diff::kept(&old, &new).into_iter().chain([(old.len(), new.len())]) {
        if to != from {
            gaps.push(Gap { dropped: from.0..to.0, added: from.1..to.1 });
        }
        from = (to.0 + 1, to.1 + 1);
    }
    gaps
}

fn symbols<'t>(tokens: &'t Tokens, ids: &mut HashMap<&'t str, u32, RandomState>) -> Vec<Symbol> {
    const EQUAL_TO_NOTHING: u32 = u32::MAX;
    let symbol = |(at, token): (usize, &'t Token)| {
        let next = ids.len() as u32;
        let id = if token.shape.stands_in() {
            EQUAL_TO_NOTHING
        } else {
            *ids.entry(tokens.folded(token)).or_insert(next)
        };
        let is_within_a_word = token.shape == Shape::Sign && !tokens.follows_space(at + 1);
        let worth = if is_within_a_word { SIGN_WORTH } else { WORD_WORTH };
        Symbol { id, worth, is_word: token.has_letters(), follows_space: tokens.follows_space(at) }
    };
    tokens.all.iter().enumerate().map(symbol).collect()
}
