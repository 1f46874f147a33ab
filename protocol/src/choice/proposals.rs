//! Writes regular expressions for values of one shape, and for values after one cue.

use std::collections::{BTreeMap, BTreeSet};

use crate::finish::VALUE_GROUP;
use crate::forms::{Cue, Glyph};

/// Anything longer is no pattern that a reviewer would read.
const LONGEST_PATTERN: usize = 60;
const COMMONEST_LENGTHS: usize = 4;
/// A longer run of digits is taken for any run of at least so many.
const MANY_DIGITS: u32 = 4;
/// The rest of a line is cut at half as much again as its values reach, within these bounds.
const SHORTEST_FIELD: u32 = 40;
pub(super) const LONGEST_FIELD: u32 = 200;

fn escaped(mark: char) -> String {
    if r"\.+*?()|[]{}^$".contains(mark) { format!(r"\{mark}") } else { mark.into() }
}

fn run(glyph: Glyph, least: u32, most: Option<u32>) -> String {
    let class = match glyph {
        Glyph::Capital => "[A-Z]".into(),
        Glyph::Small => "[a-z]".into(),
        Glyph::Digit => r"\d".into(),
        Glyph::Mark(mark) => escaped(mark),
    };
    match (least, most) {
        (1, Some(1)) => class,
        (1, None) => class + "+",
        (_, None) => format!("{class}{{{least},}}"),
        (_, Some(most)) if most == least => format!("{class}{{{least}}}"),
        (_, Some(most)) => format!("{class}{{{least},{most}}}"),
    }
}

/// `bounds` gives the least and the greatest length of the run at each place.
fn of_runs(glyphs: &[Glyph], bounds: impl Fn(usize) -> (u32, Option<u32>)) -> String {
    let written = |(at, &glyph): (usize, &Glyph)| {
        let (least, most) = bounds(at);
        let opens_a_word = glyph == Glyph::Capital && glyphs.get(at + 1) == Some(&Glyph::Small);
        // A match must not begin or end within a run, and words differ in length by chance.
        let is_at_an_end = !glyph.is_mark() && (at == 0 || at + 1 == glyphs.len());
        match glyph {
            Glyph::Small => run(glyph, 1, None),
            _ if opens_a_word => run(glyph, least, most.or(Some(least))),
            _ => run(glyph, least, most.filter(|_| !is_at_an_end)),
        }
    };
    glyphs.iter().enumerate().map(written).collect()
}

/// From the widest to the narrowest. `lengths` counts the values that have each list of lengths.
pub(super) fn of_shape(glyphs: &[Glyph], lengths: &BTreeMap<Vec<u32>, usize>) -> Vec<String> {
    let seen = |at: usize| {
        let all = || lengths.keys().map(|own| own[at]);
        (all().min().unwrap_or(1), all().max())
    };
    let loose = |at: usize| match glyphs[at] {
        Glyph::Digit => (seen(at).0.min(MANY_DIGITS), None),
        Glyph::Mark(_) => seen(at),
        _ if seen(at).1 == Some(1) => seen(at),
        _ => (1, None),
    };
    let mut commonest = Vec::from_iter(lengths);
    commonest.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    commonest.truncate(if glyphs.len() == 1 { usize::MAX } else { COMMONEST_LENGTHS });
    commonest.sort();
    let exact = commonest.into_iter().map(|(own, _)| of_runs(glyphs, |at| (own[at], Some(own[at]))));
    readable([of_runs(glyphs, loose), of_runs(glyphs, seen)].into_iter().chain(exact))
}

/// `reach` is the length of the longest value after the cue, and the farthest that values reach on its line.
pub(super) fn of_cue(cue: Cue, reach: [u32; 2]) -> Vec<String> {
    let literal = |text: &str| String::from_iter(text.chars().map(escaped));
    let marks = Vec::from_iter(cue.gap.split(char::is_whitespace).filter(|own| !own.is_empty()).map(literal));
    let (before, after) = match (marks.is_empty(), cue.gap.contains('\n')) {
        (true, _) if cue.gap.is_empty() => ("", ""),
        (true, _) => ("", " +"),
        (false, is_above) => (
            if cue.gap.starts_with(char::is_whitespace) { " *" } else { "" },
            if is_above { r"\s*" } else { " *" },
        ),
    };
    let edge = if cue.words.starts_with(|c: char| c.is_ascii_alphabetic()) { r"\b" } else { "" };
    let opening = format!("{edge}{}{before}{}{after}", literal(cue.words), marks.join(" *"));

    let [most, of_line] =
        reach.map(|own| ((own + own / 2).div_ceil(10) * 10).clamp(SHORTEST_FIELD, LONGEST_FIELD));
    let fields = match cue.gap.ends_with('"') {
        // In running text, the rest of a line is no field.
        _ if !cue.names_a_field() => Vec::new(),
        true => vec![(r#"[^\n"]"#, most)],
        false => vec![(r"[^\n]", most), (r"[^\n,;]", most), (r"[^\n]", of_line.max(most))],
    };
    let fields = fields.into_iter().map(|(class, most)| format!("{class}{{1,{most}}}"));
    let words =
        [r"[\w./@+-]*\w", r"[A-Z][\w.'-]*(?: [A-Z][\w'-]*){0,3}", r"[\w/-]*\d[\w/-]*"].map(String::from);
    let values = readable(fields.chain(words));
    values.into_iter().map(|value| format!("{opening}(?P<{VALUE_GROUP}>{value})")).collect()
}

fn readable(patterns: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    patterns.filter(|own| own.len() <= LONGEST_PATTERN && seen.insert(own.clone())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forms::Shape;

    #[test]
    fn a_shape_gives_patterns_from_the_widest_to_the_narrowest() {
        let shapes = ["AB-123456.7", "ABC-12345.8"].map(Shape::of);
        let lengths = shapes.iter().map(|shape| (shape.lengths.clone(), 1)).collect();
        assert_eq!(
            of_shape(&shapes[0].glyphs, &lengths),
            [
                r"[A-Z]+-\d{4,}\.\d+",
                r"[A-Z]{2,}-\d{5,6}\.\d+",
                r"[A-Z]{2,}-\d{6}\.\d+",
                r"[A-Z]{3,}-\d{5}\.\d+"
            ]
        );
    }

    #[test]
    fn only_the_name_of_a_field_is_followed_by_the_rest_of_its_line() {
        let first = |words, gap| of_cue(Cue { words, gap }, [25, 0]).remove(0);
        assert_eq!(first("Domicilio", ":  "), r"\bDomicilio: *(?P<value>[^\n]{1,40})");
        assert_eq!(first("id", r#"": ""#), r#"\bid": *" *(?P<value>[^\n"]{1,40})"#);
        assert_eq!(first("case no", ". "), r"\bcase no\. *(?P<value>[\w./@+-]*\w)");
    }
}
