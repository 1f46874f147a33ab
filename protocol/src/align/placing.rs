//! Finds the stretch of the input that each known placeholder stands for.
//!
//! Both texts are folded (accents, case, runs of white space), so that such changes are no
//! predictions. An edit-distance alignment then lets each placeholder stand for a stretch of the
//! input at almost no cost. Long texts are first cut where a word diff finds them clearly equal.

use regex::Regex;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::document::Span;
use crate::labels::{LabelMap, type_of};
use crate::text::{is_unspaced, is_word_char};

const EDIT: u32 = 200;
const SPACE_EDIT: u32 = 30;
const INSIDE_A_WORD: u32 = 80;
const UNPLACED: u32 = 190;
/// Table sizes above which a stretch is cut up, and above which it is given up.
const SMALL_TABLE: usize = 1 << 18;
const LARGEST_TABLE: usize = 1 << 25;

#[derive(Clone, Copy)]
struct FoldedChar {
    folded: char,
    original: char,
    /// The code point that it came from or, for a placeholder, its index.
    source: u32,
    placeholder: bool,
}

struct Placeholder<'a> {
    whole: &'a str,
    label: &'a str,
    kind: &'a str,
}

fn fold(text: &str, units: &mut Vec<FoldedChar>) {
    for (source, original) in text.chars().enumerate() {
        let unit = |folded| FoldedChar { folded, original, source: source as u32, placeholder: false };
        if original.is_whitespace() {
            match units.last_mut() {
                Some(last) if last.folded == ' ' && original == '\n' => last.original = original,
                Some(last) if last.folded == ' ' => {}
                _ => units.push(unit(' ')),
            }
        } else if original.is_ascii() {
            units.push(unit(original.to_ascii_lowercase()));
        } else {
            // An emoji's transliteration is its name, which no tool writes.
            let plain = deunicode::deunicode_char(original)
                .map(str::trim)
                .filter(|plain| is_word_char(original) || plain.len() <= 3);
            match plain {
                Some(plain) => units.extend(plain.chars().map(|c| unit(c.to_ascii_lowercase()))),
                None => units.push(unit(original)),
            }
        }
    }
}

/// Whether one small table does for the two texts.
pub fn is_short(input: &str, output: &str) -> bool {
    input.len().saturating_mul(output.len()) <= SMALL_TABLE
}

/// The spans of `input` that `output` has placeholders for, and how many could not be placed.
/// `None` if a long stretch has nothing in it to cut at.
pub fn spans(input: &str, output: &str, placeholder: &Regex, map: &LabelMap) -> Option<(Vec<Span>, u32)> {
    let mut before = Vec::new();
    let mut after = Vec::new();
    let mut holders = Vec::new();
    let mut at = 0;
    for captures in placeholder.captures_iter(output) {
        let Some(whole) = captures.get(0).filter(|whole| !whole.is_empty()) else { continue };
        fold(&output[at..whole.start()], &mut after);
        after.push(FoldedChar {
            folded: '\0',
            original: '\0',
            source: holders.len() as u32,
            placeholder: true,
        });
        let label = captures.iter().skip(1).flatten().next().unwrap_or(whole).as_str();
        holders.push(Placeholder {
            whole: whole.as_str(),
            label,
            kind: map.get(label).and_then(type_of).unwrap_or(label),
        });
        at = whole.end();
    }
    if holders.is_empty() {
        return Some((Vec::new(), 0));
    }
    fold(&output[at..], &mut after);
    fold(input, &mut before);

    let mut placed = Vec::new();
    place(&before, &after, 0, &holders, 8, &mut placed)?;
    let unplaced = (holders.len() - placed.len()) as u32;
    let text = crate::text::Text::new(input);
    let span = |(holder, first, past): (usize, usize, usize)| {
        let end = before.get(past).map_or(text.len(), |next| next.source).max(before[past - 1].source + 1);
        let (start, end) = text.trim(before[first].source, end)?;
        // What looked like a placeholder in the input too was not put there by the tool.
        (text.slice(start, end) != holders[holder].whole)
            .then(|| Span::new(start, end, holders[holder].label))
    };
    Some((placed.into_iter().filter_map(span).collect(), unplaced))
}

/// Adds `(placeholder, first unit, past the last unit)` for the placeholders in `after`.
fn place(
    before: &[FoldedChar],
    after: &[FoldedChar],
    offset: usize,
    holders: &[Placeholder],
    run: usize,
    placed: &mut Vec<(usize, usize, usize)>,
) -> Option<()> {
    if !after.iter().any(|unit| unit.placeholder) {
        return Some(());
    }
    let table = before.len().saturating_mul(after.len());
    if table <= SMALL_TABLE || (run < 8 && table <= LARGEST_TABLE) {
        placed.extend(
            cheapest(before, after, holders)
                .into_iter()
                .map(|(holder, first, past)| (holder, offset + first, offset + past)),
        );
    } else if run > 0 {
        let (old, old_starts) = tokens(before);
        let (new, new_starts) = tokens(after);
        let mut from = (0, 0);
        // A cut near each end of an equal run leaves only short stretches around the changes.
        let cuts =
            capture_diff_slices(Algorithm::Patience, &old, &new).into_iter().filter_map(|op| match op {
                DiffOp::Equal { old_index, new_index, len } if len >= run => Some(
                    [run / 2, len - run.div_ceil(2)]
                        .map(|at| (old_starts[old_index + at], new_starts[new_index + at])),
                ),
                _ => None,
            });
        for to in cuts.flatten().chain([(before.len(), after.len())]) {
            place(&before[from.0..to.0], &after[from.1..to.1], offset + from.0, holders, run / 2, placed)?;
            from = to;
        }
    } else {
        return None;
    }
    Some(())
}

fn joins(left: FoldedChar, right: FoldedChar) -> bool {
    let spaced_word = |unit: FoldedChar| is_word_char(unit.folded) && !is_unspaced(unit.original);
    !left.placeholder
        && !right.placeholder
        && (left.source == right.source || (spaced_word(left) && spaced_word(right)))
}

/// Words and signs, without the spaces, and the unit at which each starts.
fn tokens(units: &[FoldedChar]) -> (Vec<String>, Vec<usize>) {
    let mut at = 0;
    let token = |word: &[FoldedChar]| {
        at += word.len();
        (word[0].folded != ' ').then(|| (word.iter().map(|unit| unit.folded).collect(), at - word.len()))
    };
    units.chunk_by(|&left, &right| joins(left, right)).filter_map(token).unzip()
}

/// Cleaners drop these, and no value holds one.
fn is_pictograph(c: char) -> bool {
    matches!(c, '\u{2600}'..='\u{27bf}' | '\u{1f000}'..='\u{1faff}')
}

/// How unlike a value of this type the character is. It only breaks ties, as between
/// `<PERSON> <PHONE>`, where the text alone cannot say which space is the one that was kept.
fn oddness(kind: &str, c: char) -> u32 {
    match kind {
        _ if is_pictograph(c) => 3 * SPACE_EDIT,
        "EMAIL" | "URL" | "IP" if c.is_whitespace() => 12,
        "PERSON" if c.is_numeric() || matches!(c, '@' | ',' | ':' | '\n') => 6,
        "PERSON" | "ORGANISATION" if c == '\n' => 6,
        "PHONE" | "NUMBER" | "IP" if c.is_alphabetic() || matches!(c, ',' | '\n') => 3,
        "LOCATION" | "ORGANISATION" | "DATE" if c == '@' => 6,
        "ORGANISATION" if c.is_numeric() => 2,
        _ => 0,
    }
}

fn cheapest(
    before: &[FoldedChar],
    after: &[FoldedChar],
    holders: &[Placeholder],
) -> Vec<(usize, usize, usize)> {
    const SKIPPED_INPUT: u32 = u32::MAX;
    let edit =
        |unit: FoldedChar| if unit.folded == ' ' || is_pictograph(unit.folded) { SPACE_EDIT } else { EDIT };
    let edge = |at: usize| {
        if at > 0 && at < before.len() && joins(before[at - 1], before[at]) { INSIDE_A_WORD } else { 0 }
    };
    let width = before.len() + 1;
    // For each cell, the column that it came from in the row above.
    let mut came_from = vec![SKIPPED_INPUT; width * after.len()];
    let mut above: Vec<u32> = [0]
        .into_iter()
        .chain(before.iter().scan(0, |cost, &unit| {
            *cost += edit(unit);
            Some(*cost)
        }))
        .collect();
    let mut row = vec![0; width];
    for (&unit, came_from) in after.iter().zip(came_from.chunks_exact_mut(width)) {
        let kind = if unit.placeholder { holders[unit.source as usize].kind } else { "" };
        let mut open = (u32::MAX / 2, 0);
        for at in 0..width {
            let mut best = (above[at] + if unit.placeholder { UNPLACED } else { edit(unit) }, at as u32);
            if let Some(last) = at.checked_sub(1) {
                let input = before[last];
                let blank = input.folded == ' ';
                if unit.placeholder {
                    let fresh = above[last] + edge(last) + if blank { SPACE_EDIT + 1 } else { 0 };
                    open = if fresh < open.0 { (fresh, last as u32) } else { open };
                    open.0 += oddness(kind, input.original);
                    best = best.min((open.0 + edge(at) + if blank { SPACE_EDIT + 1 } else { 0 }, open.1));
                } else if input.folded == unit.folded {
                    best = best.min((
                        above[last] + if input.original == unit.original { 0 } else { 4 },
                        last as u32,
                    ));
                }
                best = best.min((row[last] + edit(input), SKIPPED_INPUT));
            }
            (row[at], came_from[at]) = best;
        }
        std::mem::swap(&mut above, &mut row);
    }

    let mut placed = Vec::new();
    let mut at = before.len();
    for (unit, came_from) in after.iter().zip(came_from.chunks_exact(width)).rev() {
        while came_from[at] == SKIPPED_INPUT {
            at -= 1;
        }
        let from = came_from[at] as usize;
        if unit.placeholder && from < at {
            placed.push((unit.source as usize, from, at));
        }
        at = from;
    }
    placed.reverse();
    placed
}
