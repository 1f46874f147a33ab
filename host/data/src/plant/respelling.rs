//! The variations that write the same value in another way.

use leakmeter_messages::wording::joined;
use leakmeter_protocol::probe::Variation;
use rand::seq::IteratorRandom;

use crate::generate::Random;

const SEPARATORS: [char; 6] = [' ', '-', '.', '/', '(', ')'];
/// What was printed, and what is read from a poor scan.
const CONFUSIONS: [(char, &str); 10] = [
    ('0', "O"),
    ('1', "l"),
    ('2', "Z"),
    ('5', "S"),
    ('8', "B"),
    ('e', "c"),
    ('i', "l"),
    ('l', "1"),
    ('m', "rn"),
    ('o', "0"),
];
const CONFUSIONS_IN_A_VALUE: usize = 2;

/// `None` for a variation that leaves the value as it is, and changes its place. `digits` are the spoken ones.
pub fn of(value: &str, variation: Variation, digits: &[String; 10], random: &mut Random) -> Option<String> {
    let groups = || value.split(SEPARATORS).filter(|group| !group.is_empty());
    Some(match variation {
        Variation::LowerCase => value.to_lowercase(),
        Variation::UpperCase => value.to_uppercase(),
        Variation::NoSeparators => groups().collect(),
        Variation::OtherSeparators if value.contains(',') || value.contains(char::is_lowercase) => {
            value.into()
        }
        Variation::OtherSeparators => joined(groups(), "."),
        Variation::SpacedOut if value.contains('@') => value.replace('@', " @ "),
        Variation::SpacedOut => joined(groups().flat_map(str::chars), " "),
        Variation::LineBreak => {
            let spaces = Vec::from_iter(value.match_indices(' ').map(|(at, _)| at));
            spaces
                .get(spaces.len() / 2)
                .map_or(value.into(), |&at| format!("{}\n{}", &value[..at], &value[at + 1..]))
        }
        Variation::SpokenDigits if !value.contains(|c: char| c.is_ascii_digit()) => value.into(),
        Variation::SpokenDigits => {
            let spoken = |c: char| c.to_digit(10).map_or(c.into(), |digit| digits[digit as usize].clone());
            joined(groups().flat_map(str::chars).filter(|&c| c != '+').map(spoken), " ")
        }
        Variation::Ocr => misread(value, random),
        _ => return None,
    })
}

fn misread(value: &str, random: &mut Random) -> String {
    let read_as = |c: char| CONFUSIONS.iter().find(|(printed, _)| *printed == c).map(|&(_, read)| read);
    let confusable = value.char_indices().filter(|&(_, c)| read_as(c).is_some());
    let confused = confusable.sample(random, CONFUSIONS_IN_A_VALUE);
    let read = |own: (usize, char)| {
        read_as(own.1).filter(|_| confused.contains(&own)).map_or(own.1.into(), String::from)
    };
    value.char_indices().map(read).collect()
}
