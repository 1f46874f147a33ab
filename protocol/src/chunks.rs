//! Overlapping windows for the `chunked` switch, cut at sentence ends.

use unicode_segmentation::UnicodeSegmentation;

use crate::text::Text;

/// In code points. About 250 English words, which fits a 384-token model.
pub const WINDOW: u32 = 1000;
/// The least that a window repeats of the one before, so that no value is cut in both.
pub const OVERLAP: u32 = 100;

/// Ranges that cover the text. A text that fits one window is one range.
pub fn windows(text: &Text) -> Vec<(u32, u32)> {
    let cuts = |pieces: &mut dyn Iterator<Item = (usize, &str)>| -> Vec<u32> {
        pieces.filter_map(|(byte, _)| text.at_byte(byte)).collect()
    };
    if text.len() <= WINDOW {
        return vec![(0, text.len())];
    }
    let sentences = cuts(&mut text.as_str().split_sentence_bound_indices());
    let words = cuts(&mut text.as_str().split_word_bound_indices());
    // The last cut in `from..=to`: a sentence's end, failing that a word's, failing that `to`.
    let cut = |from: u32, to: u32| {
        let last = |cuts: &[u32]| {
            cuts[..cuts.partition_point(|&cut| cut <= to)].last().copied().filter(|&cut| cut >= from)
        };
        last(&sentences).or_else(|| last(&words)).unwrap_or(to)
    };
    let mut windows = Vec::new();
    let mut start = 0;
    while start + WINDOW < text.len() {
        let end = cut(start + WINDOW / 2, start + WINDOW);
        windows.push((start, end));
        start = cut(end - 3 * OVERLAP, end - OVERLAP);
    }
    windows.push((start, text.len()));
    windows
}
