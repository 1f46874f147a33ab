//! The linking attack: whether a protected record still leads to its person.
//!
//! The attacker holds background text about each person, and ranks all of them against a record.
//! `words` reads the texts, `terms` cuts words into what an attacker compares, `additions` discounts
//! what a tool added, `bm25` weighs the rest, and `search` finds out whether anyone ranks above the record's
//! own person.

mod additions;
mod bm25;
mod rank;
pub mod scores;
mod search;
mod terms;
mod words;

use rayon::prelude::*;

use additions::RecordTerms;
use bm25::{Match, Profiles, Query};
pub use rank::OwnRank;
pub use terms::Attacker;
use terms::Terms;
use words::{Bag, Vocabulary};
pub use words::{MASK, hidden_text, same_word, share_of_words_left};

/// A word that a record shares with its person's background.
#[derive(Clone, Debug, PartialEq)]
pub struct Clue {
    /// In the form that [`same_word`] compares.
    pub word: String,
    /// The people whose background has it or, for a part of a word, its rarest part.
    pub people: u32,
    /// Its share of the person's score.
    pub weight: f32,
}

/// Backgrounds and records, read once for all attackers.
pub struct Population {
    vocabulary: Vocabulary,
    /// One for each person.
    backgrounds: Vec<Bag>,
    /// For each record, the place of its person's background.
    owners: Vec<usize>,
    /// For each way of protecting the records, what is left of each.
    versions: Vec<Vec<Bag>>,
}

impl Population {
    /// `backgrounds` has each person's texts.
    pub fn new(backgrounds: &[Vec<&str>], owners: Vec<usize>) -> Self {
        let mut vocabulary = Vocabulary::default();
        let backgrounds = backgrounds.iter().map(|texts| vocabulary.read_background(texts)).collect();
        Self { vocabulary, backgrounds, owners, versions: Vec::new() }
    }

    /// Adds one text for each record, with [`MASK`] where something was hidden. Versions count from 0,
    /// and the first is the unchanged text.
    pub fn add_version<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) {
        let bags = texts.into_iter().map(|text| self.vocabulary.read_record(text)).collect();
        self.versions.push(bags);
    }

    pub fn attack(&self, attacker: Attacker) -> Linker<'_> {
        let terms = Terms::of(attacker, &self.vocabulary);
        let readings =
            self.versions.iter().map(|own| RecordTerms::new(&terms, &self.versions[0], own)).collect();
        Linker { population: self, readings, profiles: Profiles::new(terms, &self.backgrounds) }
    }
}

/// One attacker, who has studied the backgrounds.
pub struct Linker<'a> {
    population: &'a Population,
    /// One for each version.
    readings: Vec<RecordTerms<'a>>,
    profiles: Profiles<'a>,
}

impl Linker<'_> {
    fn terms_of(&self, version: usize, record: usize) -> Bag {
        self.readings[version].terms_of(&self.profiles.terms, record)
    }

    /// For each record of the version, the chance that this attacker links it.
    pub fn credits(&self, version: usize) -> Vec<f32> {
        let owners = &self.population.owners;
        let mut order: Vec<usize> = (0..owners.len()).collect();
        order.sort_by_key(|&record| owners[record]);
        let of_one_person = |records: &[usize]| {
            let profile = self.profiles.of(owners[records[0]]);
            let query = |&record: &usize| profile.query(&self.terms_of(version, record));
            records.par_iter().map(query).collect::<Vec<Query>>()
        };
        let by_person = order.par_chunk_by(|&a, &b| owners[a] == owners[b]);
        let queries: Vec<Query> = by_person.flat_map_iter(of_one_person).collect();

        let mut credits = vec![0.0; owners.len()];
        for (&record, rank) in order.iter().zip(search::ranks(&self.profiles, &queries)) {
            credits[record] = rank.credit();
        }
        credits
    }

    /// The record's words that add to its person's score, the weightiest first. One that most people
    /// have is no clue.
    pub fn clues(&self, version: usize, record: usize) -> Vec<Clue> {
        let Population { vocabulary, owners, versions, .. } = self.population;

        let words = &versions[version][record];
        let matches = self.profiles.of(owners[record]).matches(&self.terms_of(version, record));
        let total: f32 = matches.iter().map(Match::score).sum();

        let mut clues = Vec::new();
        for &(word, _) in words {
            let terms = self.profiles.terms.of_word(word);
            let shared = || matches.iter().filter(|one| one.own > 0 && terms.contains(&one.term));
            let holders = shared().map(|shared| shared.people).min();
            if let Some(people) = holders.filter(|&people| 2 * people as usize <= self.profiles.people()) {
                let weight = shared().map(Match::score).sum::<f32>() / total;
                clues.push(Clue { word: vocabulary.word(word).into(), people, weight });
            }
        }
        clues.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        clues
    }
}
