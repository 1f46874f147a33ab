//! Why an entry misses what it does, as tables.

use leakmeter_messages::wording::{count, number_of};
use leakmeter_protocol::explanation::{Explanation, FalseAlarm, Likeness, MissGroup, RivalCatch};

use crate::model::{Block, Cell, percent, table};

/// `most` is the number of rows in each table.
pub fn blocks(subject: &str, own: &Explanation, most: usize) -> Vec<Block> {
    let points = |gain: f64| Cell::number(percent(gain), gain);
    let group = |MissGroup { by, key, missed, gain, kind, example, .. }: &MissGroup| {
        let words = match by {
            Likeness::Shape => format!("shaped like {key}"),
            Likeness::WordsBefore => format!("after “{key}”"),
            Likeness::MaskedInPart => "masked in part".into(),
        };
        vec![
            words.into(),
            kind.into(),
            Cell::count(*missed),
            points(*gain),
            example.clone().unwrap_or_default().into(),
        ]
    };
    let false_alarm = |FalseAlarm { text, kind, count, .. }: &FalseAlarm| {
        vec![text.into(), kind.into(), Cell::count(*count)]
    };
    let rival = |RivalCatch { entry, catches, gain }: &RivalCatch| {
        vec![entry.into(), Cell::count(*catches), points(*gain)]
    };

    let mut opening = format!("{subject} misses {} of {}", count(own.missed), number_of(own.values, "value"));
    if own.in_failed_documents > 0 {
        opening += &format!(", {} of them in documents on which it failed", count(own.in_failed_documents));
    }
    vec![
        Block::Heading(opening + "."),
        table(
            "",
            ["misses", "mostly", "values", "points to gain", "example"],
            own.groups.iter().take(most).map(group),
        ),
        table(
            "",
            ["commonest false alarms", "as", "times"],
            own.false_alarms.iter().take(most).map(false_alarm),
        ),
        table(
            "",
            ["rival", "catches of those misses", "points to gain"],
            own.rivals.iter().take(most).map(rival),
        ),
    ]
}

pub const KEY: &str =
    "In a shape, X is a capital, x small letters and 9 a digit. A miss can be in several rows.";
