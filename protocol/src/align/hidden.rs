//! From the gaps of a comparison to the spans that its output hides.

use super::gaps::{Alignment, Gap};
use super::tokens::{Shape, Token};
use super::{placing, survival};
use crate::document::Span;

/// The label of text that gave way to signs, to an unknown placeholder or to nothing.
pub const REMOVED: &str = "(removed)";

/// The label of text that gave way to other words. Nothing checks whether those can be reversed.
pub const SUBSTITUTED: &str = "(substituted)";

impl<'a> Alignment<'a> {
    /// The known placeholders that stand for no text.
    pub fn unplaced(&self) -> u32 {
        let insertions = self.gaps.iter().filter(|gap| gap.dropped.is_empty());
        insertions.map(|gap| self.labels(gap).len() as u32).sum()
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

    pub(super) fn labels(&self, gap: &Gap) -> Vec<&'a str> {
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
