//! Groups, the dev and test parts, and samples.
//!
//! A [`Census`] keeps a few bytes a document and no text, so a file of any size can be split and
//! sampled in one pass and its chosen documents fetched in a second.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash};

use compact_str::ToCompactString;
use hashbrown::hash_table::HashTable;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::hash64_of;

pub const SEED: u64 = 13;
pub const DEV_SHARE: f64 = 0.2;
pub const TEST_SAMPLE: usize = 300;
pub const DEV_SAMPLE: usize = 100;

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Part {
    Dev,
    #[default]
    Test,
    All,
}

impl Part {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The part that a dataset itself gives a document.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GivenPart {
    Train,
    Dev,
    Test,
}

pub fn is_dev(seed: u64, dataset: &str, group: &str, dev_share: f64) -> bool {
    u128::from(hash64_of(&[&seed.to_compact_string(), ":", dataset, ":", group]))
        < (dev_share * 2f64.powi(64)) as u128
}

/// It only tells values apart within one process, so no result depends on which hash it is.
fn quick_hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

struct CensusRow {
    text: u64,
    order: u64,
    key_end: u32,
    lang: u16,
    mark: Option<GivenPart>,
}

/// In blocks, because one list would hold its old and its new copy at once whenever it grew.
#[derive(Default)]
struct CensusRows(Vec<Vec<CensusRow>>);

impl CensusRows {
    const BLOCK: usize = 1 << 16;

    fn push(&mut self, row: CensusRow) {
        match self.0.last_mut() {
            Some(block) if block.len() < Self::BLOCK => block.push(row),
            _ => self.0.push(vec![row]),
        }
    }

    fn at(&self, row: u32) -> &CensusRow {
        &self.0[row as usize / Self::BLOCK][row as usize % Self::BLOCK]
    }

    fn iter(&self) -> impl Iterator<Item = &CensusRow> {
        self.0.iter().flatten()
    }

    fn len(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }
}

pub struct Census {
    seed: u64,
    rows: CensusRows,
    keys: String,
    langs: BTreeMap<String, u16>,
}

impl Census {
    pub fn new(seed: u64) -> Self {
        Self { seed, rows: CensusRows::default(), keys: String::new(), langs: BTreeMap::new() }
    }

    pub fn add(&mut self, id: &str, group: &str, text: &str, lang: &str, mark: Option<GivenPart>) {
        let next = self.langs.len() as u16;
        let lang =
            self.langs.get(lang).copied().unwrap_or_else(|| *self.langs.entry(lang.into()).or_insert(next));
        self.keys.push_str(group);
        let order = hash64_of(&[&self.seed.to_compact_string(), ":sample:", id]);
        self.rows.push(CensusRow {
            text: quick_hash(text),
            order,
            key_end: self.keys.len() as u32,
            lang,
            mark,
        });
    }

    fn key(&self, row: u32) -> &str {
        let start = row.checked_sub(1).map_or(0, |before| self.rows.at(before).key_end);
        &self.keys[start as usize..self.rows.at(row).key_end as usize]
    }

    /// For each row, the first one that has the same key.
    fn firsts<K: Hash + Eq>(&self, key: impl Fn(u32) -> K) -> impl Iterator<Item = u32> {
        let mut seen = HashTable::with_capacity(self.rows.len());
        (0..self.rows.len() as u32).map(move |row| {
            let own = key(row);
            let known =
                seen.entry(quick_hash(&own), |&other| key(other) == own, |&other| quick_hash(key(other)));
            *known.or_insert(row).get()
        })
    }

    /// The positions of the earliest document that repeats an id, and of the one that had it first.
    pub fn repeated_id(&self) -> Option<(usize, usize)> {
        let firsts = self.firsts(|row| self.rows.at(row).order);
        firsts.map(|first| first as usize).enumerate().find(|(row, first)| row != first)
    }

    /// Whether the dataset's own marks decide its parts.
    fn has_own_parts(&self) -> bool {
        let has = |mark| self.rows.iter().any(|row| row.mark == Some(mark));
        (has(GivenPart::Dev) && has(GivenPart::Test))
            || self.rows.iter().all(|row| row.mark == Some(GivenPart::Test))
    }

    pub fn split(self, dataset: &str, dev_share: f64) -> Split {
        let mut root: Vec<u32> = self.firsts(|row| self.key(row)).collect();
        let same_text = (0..).zip(self.firsts(|row| self.rows.at(row).text));
        let repeats: Vec<(u32, u32)> = same_text.filter(|(row, first)| row != first).collect();
        for &(row, first) in &repeats {
            let a = find(&mut root, row);
            let b = find(&mut root, first);
            let (first, second) = if a == b || self.key(a) <= self.key(b) { (a, b) } else { (b, a) };
            root[second as usize] = first;
        }
        for row in 0..root.len() {
            root[row] = find(&mut root, row as u32);
        }

        let own_marks = self.has_own_parts();
        let mut of_group = vec![None; root.len()];
        let place = |(row, &root): (&CensusRow, &u32)| match row.mark {
            Some(mark) if own_marks => mark != GivenPart::Test,
            _ => *of_group[root as usize]
                .get_or_insert_with(|| is_dev(self.seed, dataset, self.key(root), dev_share)),
        };
        let mut dev: Vec<bool> = self.rows.iter().zip(&root).map(place).collect();
        // Whatever its marks say, a text that tuning may see cannot also be a test document.
        repeats.iter().for_each(|&(row, first)| dev[first as usize] |= dev[row as usize]);
        repeats.iter().for_each(|&(row, first)| dev[row as usize] = dev[first as usize]);
        Split { census: self, root, dev, duplicates: repeats.len(), own_marks }
    }
}

fn find(parent: &mut [u32], mut row: u32) -> u32 {
    while parent[row as usize] != row {
        parent[row as usize] = parent[parent[row as usize] as usize];
        row = parent[row as usize];
    }
    row
}

pub struct Split {
    census: Census,
    root: Vec<u32>,
    dev: Vec<bool>,
    /// Documents whose text an earlier one has too.
    pub duplicates: usize,
    /// The dataset's own marks decided the parts.
    pub own_marks: bool,
}

impl Split {
    /// The group of the document at this position, after merging those that share a text.
    pub fn group(&self, position: usize) -> &str {
        self.census.key(self.root[position])
    }

    fn members(&self, part: Part) -> impl Iterator<Item = usize> {
        (0..self.dev.len()).filter(move |&row| part == Part::All || self.dev[row] == (part == Part::Dev))
    }

    pub fn documents(&self, part: Part) -> usize {
        self.members(part).count()
    }

    pub fn groups(&self, part: Part) -> usize {
        let mut seen = vec![false; self.root.len()];
        self.members(part).filter(|&row| !std::mem::replace(&mut seen[self.root[row] as usize], true)).count()
    }

    /// The positions, ascending, of at most `per_language` documents of each language.
    pub fn sample(&self, part: Part, per_language: Option<usize>) -> Vec<u32> {
        let mut rows: Vec<u32> = self.members(part).map(|row| row as u32).collect();
        if let Some(most) = per_language {
            let row = |position: u32| self.census.rows.at(position);
            rows.sort_unstable_by_key(|&position| (row(position).lang, row(position).order));
            let languages = rows.chunk_by(|&a, &b| row(a).lang == row(b).lang);
            rows = languages.flat_map(|same| same.iter().take(most)).copied().collect();
            rows.sort_unstable();
        }
        rows
    }
}
