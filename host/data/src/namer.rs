//! Gives each record its id, group and language, the same on every pass.

use std::collections::{BTreeMap, HashMap};

use compact_str::{ToCompactString, format_compact};
use leakmeter_protocol::document::Name;

use crate::formats::{Place, RawRecord, ReadingNotes};
use crate::language;

/// A field with more kinds of value is not one of languages, and may hold people's names.
const MOST_NAMED_LANGUAGES: usize = 5;

pub struct Namer<'a> {
    repeated_ids: bool,
    fallback: &'a str,
    languages: HashMap<Name, Option<Name>, foldhash::fast::RandomState>,
    /// The first records that name a language that is not known, and how many do.
    unknown: BTreeMap<Name, (Place, usize)>,
}

impl<'a> Namer<'a> {
    pub fn new(repeated_ids: bool, fallback: &'a str) -> Self {
        Self { repeated_ids, fallback, languages: HashMap::default(), unknown: BTreeMap::new() }
    }

    pub fn name(&mut self, record: &mut RawRecord, position: usize) {
        if self.repeated_ids {
            record.group = record.group.take().or(record.id.clone());
            record.id = record.id.take().map(|id| format_compact!("{id}#{position}"));
        }
        record.id.get_or_insert_with(|| position.to_compact_string());
        let Some(stored) = record.lang.take() else { return record.lang = Some(self.fallback.into()) };
        if !self.languages.contains_key(&stored) {
            self.languages.insert(stored.clone(), language::normalise(&stored).map(Name::from));
        }
        record.lang = self.languages[&stored].clone().or_else(|| {
            self.unknown.entry(stored).or_insert_with(|| (record.place.clone(), 0)).1 += 1;
            Some("und".into())
        });
    }

    pub fn warn_of_unknown(&self, notes: &mut ReadingNotes) {
        for (stored, (place, documents)) in &self.unknown {
            let is_shown = self.unknown.len() <= MOST_NAMED_LANGUAGES && stored.chars().count() <= 24;
            let which =
                if is_shown { format!("the language `{stored}`, which") } else { "a language that".into() };
            let what =
                format!("documents name {which} is not known; it was taken as `und`. Use its ISO code");
            (0..*documents).for_each(|_| notes.problem(&what, place));
        }
    }
}
