//! What planted values show: each entry's weaknesses in words, and the grid behind them.

use std::collections::{BTreeMap, BTreeSet};

use leakmeter_messages::wording::{and, count, joined, number_of};
use leakmeter_protocol::measures::MeasureUnit::Percent;
use leakmeter_protocol::missed::Missed;
use leakmeter_protocol::probe::{DecoyKind, LEAST_VALUES, Probe, ProbeCounts, Variation, Weakness};
use leakmeter_protocol::scores::{DatasetScores, RowScores};
use leakmeter_protocol::tasks::detect::Examples;

use crate::Results;
use crate::model::{Block, Cell, Section, percent, table};
use crate::policy::{plural, so_many};

/// Of one weakness. The others are counted.
const TYPES_NAMED: usize = 5;
/// Of one entry, beneath the tables of a run.
const WEAKNESSES_IN_BRIEF: usize = 3;
/// A type of which this share is missed in the plain case stands in an entry's first sentences.
const OFTEN: f64 = 1.0 / 3.0;
const ENTRIES_IN_THE_ANSWER: usize = 4;

pub(crate) const CAVEAT: &str = "Planted values test the tool. They do not estimate how much it misses of your real ones, and nothing \
                          is advised on them alone.";
const KEY: &str = "A variation is named where it is missed more often than the plain case, beyond chance. The plain case is \
                   named where over half of it is missed. A value is missed if any of it stays readable.";

/// Words to open a sentence with.
fn in_words(variation: Variation) -> &'static str {
    match variation {
        Variation::Plain => "In the plain case",
        Variation::LowerCase => "In lower case",
        Variation::UpperCase => "In capitals",
        Variation::OriginAfrican => "For names of African origin",
        Variation::OriginArabic => "For names of Arabic origin",
        Variation::OriginEastAsian => "For names of East Asian origin",
        Variation::OriginHispanic => "For names of Hispanic origin",
        Variation::OriginSlavic => "For names of Slavic origin",
        Variation::OriginSouthAsian => "For names of South Asian origin",
        Variation::ScriptArabic => "In Arabic script",
        Variation::ScriptChinese => "In Chinese script",
        Variation::ScriptCyrillic => "In Cyrillic script",
        Variation::ScriptDevanagari => "In Devanagari script",
        Variation::Password => "As a password",
        Variation::Ipv6 => "As IPv6",
        Variation::NoSeparators => "Without separators",
        Variation::OtherSeparators => "With dots as separators",
        Variation::SpacedOut => "With extra spaces",
        Variation::LineBreak => "Broken over two lines",
        Variation::SpokenDigits => "As spoken digits",
        Variation::Ocr => "With OCR's confusions",
        Variation::Json => "In compact JSON",
        Variation::JsonEscape => "After \\n in a JSON string",
        Variation::Path => "In a file's path",
        Variation::Query => "In a web address's query",
        Variation::Markdown => "In Markdown",
        Variation::Table => "In a table",
        Variation::LongStart => "Near the start of a long document",
        Variation::LongDeep => "Deep in a long document",
    }
}

fn decoys_in_words(kind: DecoyKind) -> &'static str {
    match kind {
        DecoyKind::Uuid => "UUIDs",
        DecoyKind::Hash => "hashes",
        DecoyKind::Timestamp => "timestamps",
        DecoyKind::Version => "versions",
        DecoyKind::OrderNumber => "order numbers",
        DecoyKind::CodeIdentifier => "identifiers in code",
    }
}

/// A bare NUMBER is planted as a national one.
fn values_of(kind: &str) -> String {
    if kind == "NUMBER" { "ID numbers".into() } else { plural(kind) }
}

/// From the one that misses the fewest.
fn probed(data: &DatasetScores) -> Vec<(&String, &RowScores, &Probe)> {
    let mut all =
        Vec::from_iter(data.entries.iter().filter_map(|(name, row)| Some((name, row, row.probe.as_ref()?))));
    all.sort_by_key(|(.., probe)| probe.counts.sum(|_| true).missed);
    all
}

fn weakness(counts: &ProbeCounts, Weakness { variation, types }: &Weakness) -> String {
    let is_plain = *variation == Variation::Plain;
    let of_type = |kind: &String| {
        let plain = Some(counts.of(kind, Variation::Plain)).filter(|_| !is_plain);
        let plain = plain.map_or(String::new(), |own| format!(" ({} when plain)", count(own.missed)));
        format!("{} {}{plain}", so_many(counts.of(kind, *variation)), values_of(kind))
    };
    let has_too_many = !is_plain && types.len() > TYPES_NAMED + 1;
    let (named, rest) = types.split_at(if has_too_many { TYPES_NAMED } else { types.len() });
    let of_rest = counts.sum(|cell| cell.variation == *variation && rest.contains(&cell.kind));
    let rest = has_too_many.then(|| format!("{} values of {} more types", so_many(of_rest), rest.len()));
    format!("{}, it misses {}.", in_words(*variation), and(named.iter().map(of_type).chain(rest)))
}

fn summary(name: &str, row: &RowScores, Probe { counts, weaknesses, .. }: &Probe) -> String {
    let plain = counts.sum(|cell| cell.variation == Variation::Plain);
    let mut words = format!(
        "{name} misses {} planted values, and {} in the plain case.",
        so_many(counts.sum(|_| true)),
        so_many(plain)
    );
    let mut often =
        Vec::from_iter(types(counts).into_iter().map(|kind| (kind, counts.of(kind, Variation::Plain))));
    often.retain(|(_, own)| own.rate() >= OFTEN && !counts.has_too_few());
    often.sort_by_key(|(_, own)| std::cmp::Reverse(own.missed));
    if (1..=TYPES_NAMED).contains(&often.len()) {
        words += &format!(
            " Among those are {}.",
            and(often.iter().map(|(kind, own)| format!("{} {}", so_many(*own), values_of(kind))))
        );
    }
    let failed: u64 = row.failures.values().sum();
    if failed > 0 {
        words += &format!(" It failed on {}, whose values count as missed.", number_of(failed, "document"));
    }
    if counts.has_too_few() {
        return format!(
            "{words} With under {LEAST_VALUES} values in a cell, most weaknesses cannot be told from chance. Raise --values or, for a \
             planted file, pass --part all --n all."
        );
    }
    words + if weaknesses.is_empty() { " No weakness is shown." } else { "" }
}

fn false_alarms(Probe { counts, own_text_masked, .. }: &Probe) -> String {
    let mut masked = Vec::from_iter(counts.decoys.iter().filter(|own| own.masked > 0));
    masked.sort_by_key(|own| std::cmp::Reverse(own.masked));
    let masked = masked
        .iter()
        .map(|own| format!("{} of {} {}", count(own.masked), count(own.values), decoys_in_words(own.kind)));
    let decoys = match and(masked) {
        _ if counts.decoys.is_empty() => String::new(),
        none if none.is_empty() => "It masks no decoy. ".into(),
        some => format!("Of the decoys, which must stay, it masks {some}. "),
    };
    let own = own_text_masked
        .map(|share| format!("It masks {}% of the unlabelled text, rightly or wrongly.", percent(share)));
    (decoys + &own.unwrap_or_default()).trim_end().into()
}

/// On one line, and without the marks that only fit it into its text.
fn example(text: &str) -> String {
    text.trim_start_matches(',').trim().replace('\n', "⏎").replace('\t', "⇥")
}

fn of_entry(
    name: &str,
    row: &RowScores,
    probe: &Probe,
    examples: Option<&Examples>,
    most: usize,
) -> [Block; 2] {
    let described = |own: &Weakness| {
        let missed = own.types.first().and_then(|kind| examples?.get(&(kind.clone(), own.variation)));
        weakness(&probe.counts, own)
            + &missed.map_or(String::new(), |text| format!("\nFor example: {}", example(text)))
    };
    let more = probe.weaknesses.len().checked_sub(most).filter(|&more| more > 0);
    let more = more.map(|more| format!("The report has {more} more."));
    let lines = probe.weaknesses.iter().take(most).map(described).chain(more).chain([false_alarms(probe)]);
    [Block::Heading(summary(name, row, probe)), Block::List(lines.filter(|line| !line.is_empty()).collect())]
}

fn share(Missed { missed, values }: Missed) -> Cell {
    let rate = Missed { missed, values }.rate_if_any();
    let Some(rate) = rate else { return Cell::default() };
    Cell { heat: Some(rate), ..Cell::number(format!("{missed}/{values}"), rate) }
}

/// In the order in which they first occur.
fn types(counts: &ProbeCounts) -> Vec<&String> {
    let mut types = Vec::from_iter(counts.cells.iter().map(|cell| &cell.kind));
    types.dedup();
    types
}

/// A column for each entry.
fn beside_each_other(data: &DatasetScores) -> [Block; 2] {
    let all = probed(data);
    let head = |first: &str| {
        Vec::from_iter([first.to_owned()].into_iter().chain(all.iter().map(|(name, ..)| name.to_string())))
    };
    let row = |first: String, cell: &dyn Fn(&Probe) -> Cell| {
        Vec::from_iter([first.into()].into_iter().chain(all.iter().map(|(.., probe)| cell(probe))))
    };
    let first = || all.iter().take(1).map(|(.., probe)| &probe.counts);
    let plain = first()
        .flat_map(types)
        .map(|kind| row(values_of(kind), &|own| share(own.counts.of(kind, Variation::Plain))));
    let varied = row("all, under variations".into(), &|own| {
        share(own.counts.sum(|cell| cell.variation != Variation::Plain))
    });
    let decoys = first().flat_map(|counts| counts.decoys.iter().enumerate()).map(|(at, decoy)| {
        let masked = |own: &Probe| {
            own.counts.decoys.get(at).map(|own| Missed { missed: own.masked, values: own.values })
        };
        row(decoys_in_words(decoy.kind).into(), &|own| share(masked(own).unwrap_or_default()))
    });
    let own_text = row("the unlabelled text".into(), &|own| Cell::measure(Percent, own.own_text_masked));
    [
        table("Missed in the plain case", head("type"), plain.chain([varied])),
        table("Masked, of the decoys and of the text around the values", head(""), decoys.chain([own_text])),
    ]
}

fn grid(name: &str, Probe { counts, weaknesses, .. }: &Probe) -> Block {
    let types = types(counts);
    let row = |variation: Variation| {
        let is_named = |kind: &String| {
            weaknesses.iter().any(|own| own.variation == variation && own.types.contains(kind))
        };
        let cell = |kind: &&String| {
            let own = share(counts.of(kind, variation));
            if is_named(kind) { Cell { text: own.text + "!", ..own } } else { own }
        };
        Vec::from_iter([in_words(variation).into()].into_iter().chain(types.iter().map(cell)))
    };
    let variations = BTreeSet::from_iter(counts.cells.iter().map(|cell| cell.variation));
    let head = ["variation".to_owned()].into_iter().chain(types.iter().map(|kind| values_of(kind)));
    table(
        format!("{name}: missed, by type and variation. ! marks a weakness"),
        head,
        variations.into_iter().map(row),
    )
}

fn key(data: &DatasetScores) -> Block {
    let deepest = data.entries.values().take(1).filter_map(|row| row.by_position.last());
    let depth = deepest
        .map(|own| format!(" No value stands deeper than about {} characters.", count(own.from.max(1000))));
    let has_names =
        probed(data).iter().flat_map(|(.., probe)| &probe.counts.cells).any(|cell| cell.kind == "PERSON");
    let of_names =
        has_names.then(|| " Names are planted in full, so a first name alone is not tried.".into());
    Block::Note([KEY.to_owned()].into_iter().chain(depth).chain(of_names).collect())
}

/// What `probe` prints of one dataset. `examples` are by entry.
pub(crate) fn blocks(data: &DatasetScores, examples: &BTreeMap<String, Examples>) -> Vec<Block> {
    let all = probed(data);
    let of_entries =
        all.iter().flat_map(|(name, row, probe)| of_entry(name, row, probe, examples.get(*name), usize::MAX));
    of_entries.chain(beside_each_other(data)).chain([key(data), Block::Text(CAVEAT.into())]).collect()
}

/// What a run adds to its tables.
pub(crate) fn in_brief(data: &DatasetScores) -> impl Iterator<Item = Block> {
    probed(data)
        .into_iter()
        .flat_map(|(name, row, probe)| of_entry(name, row, probe, None, WEAKNESSES_IN_BRIEF))
}

/// For a write-up: each entry's weaknesses, and two tables.
pub(crate) fn conclusion(results: Results) -> Section {
    results.each_dataset("Conclusion", |name, data| {
        [vec![Block::Heading(name.into())], blocks(data, &BTreeMap::new())].concat()
    })
}

/// Empty where nothing is planted. It has no examples, since a report holds no text.
pub(crate) fn section(results: Results) -> Section {
    results.each_dataset("Planted values", |name, data| {
        if !data.is_planted() {
            return Vec::new();
        }
        let in_short = |(entry, row, probe): (&String, &RowScores, &Probe)| {
            let worst = probe.weaknesses.first().map(|own| weakness(&probe.counts, own));
            // Masking everything misses nothing.
            let cost = probe
                .own_text_masked
                .map(|share| format!("It masks {}% of the unlabelled text.", percent(share)));
            joined([summary(entry, row, probe)].into_iter().chain(cost).chain(worst), " ")
        };
        let mut blocks = vec![
            Block::Answer(probed(data).into_iter().take(ENTRIES_IN_THE_ANSWER).map(in_short).collect()),
            Block::Text(format!("{name}: {CAVEAT}")),
            Block::row(beside_each_other(data)),
        ];
        for (name, row, probe) in probed(data) {
            blocks.extend(of_entry(name, row, probe, None, usize::MAX));
            blocks.push(grid(name, probe));
        }
        blocks.push(key(data));
        blocks
    })
}
