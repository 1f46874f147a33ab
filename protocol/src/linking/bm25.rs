//! BM25, with Lucene's formula and defaults. A person's score is the sum, over the record's terms, of the
//! term's rarity times its strength in that person's background.

use rayon::prelude::*;

use super::terms::Terms;
use super::words::{Bag, count_in};

const K1: f32 = 1.2;
const B: f32 = 0.75;
/// So many backgrounds are cut into terms at once.
const AT_ONCE: usize = 2048;

/// How much of a background a term makes up, from 0 to the greatest number that fits.
pub type TermWeight = u16;

/// Every person's background, as one attacker sees it.
pub struct Profiles<'a> {
    pub terms: Terms,
    backgrounds: &'a [Bag],
    mean_length: f32,
    /// For each term, the people whose background has it.
    pub people_with: Vec<u32>,
}

fn length(terms: &Bag) -> f32 {
    terms.iter().map(|&(_, count)| u64::from(count)).sum::<u64>() as f32
}

impl<'a> Profiles<'a> {
    pub fn new(terms: Terms, backgrounds: &'a [Bag]) -> Self {
        let mut people_with = vec![0; terms.count];
        let mut total = 0.0;
        for some in backgrounds.chunks(AT_ONCE) {
            for own in some.par_iter().map(|words| terms.of_bag(words)).collect::<Vec<_>>() {
                total += f64::from(length(&own));
                own.iter().for_each(|&(term, _)| people_with[term as usize] += 1);
            }
        }
        let mean_length = (total.max(1.0) / backgrounds.len() as f64) as f32;
        Self { terms, backgrounds, mean_length, people_with }
    }

    pub fn people(&self) -> usize {
        self.backgrounds.len()
    }

    pub fn of(&self, person: usize) -> Profile<'_> {
        let terms = self.terms.of_bag(&self.backgrounds[person]);
        Profile { profiles: self, person, length: length(&terms), terms }
    }

    fn rarity(&self, people_with: u32) -> f32 {
        let with = f64::from(people_with);
        ((self.people() as f64 - with + 0.5) / (with + 0.5)).ln_1p() as f32
    }

    fn strength(&self, count: u32, length: f32) -> TermWeight {
        let count = count as f32;
        let half_way = K1 * (1.0 - B + B * length / self.mean_length);
        (f32::from(TermWeight::MAX) * count / (count + half_way)).ceil() as TermWeight
    }
}

/// One person's background.
pub struct Profile<'a> {
    profiles: &'a Profiles<'a>,
    person: usize,
    terms: Bag,
    length: f32,
}

/// A term of a record that some background has.
pub struct Match {
    pub term: u32,
    pub people: u32,
    /// Its rarity, for each time that the record has it.
    weight: f32,
    /// In the background of the record's own person.
    pub own: TermWeight,
}

impl Match {
    pub fn score(&self) -> f32 {
        self.weight * f32::from(self.own)
    }
}

/// A record, ready to be set against everyone else's background.
pub struct Query {
    pub person: usize,
    pub own_score: f32,
    /// With their weights, the rarest first.
    pub terms: Vec<(u32, f32)>,
}

impl Profile<'_> {
    pub fn strengths(&self) -> Vec<(u32, TermWeight)> {
        self.terms.iter().map(|&(term, count)| (term, self.profiles.strength(count, self.length))).collect()
    }

    /// Of a record's terms, the rarest first.
    pub fn matches(&self, record: &Bag) -> Vec<Match> {
        let profiles = self.profiles;
        let mut matches = Vec::new();
        for &(term, times) in record {
            let people = profiles.people_with[term as usize];
            if people > 0 {
                let weight = times as f32 * profiles.rarity(people);
                let own = profiles.strength(count_in(&self.terms, term), self.length);
                matches.push(Match { term, people, weight, own });
            }
        }
        matches.sort_unstable_by_key(|one| (one.people, one.term));
        matches
    }

    pub fn query(&self, record: &Bag) -> Query {
        let matches = self.matches(record);
        Query {
            person: self.person,
            own_score: matches.iter().fold(0.0, |sum, one| sum + one.score()),
            terms: matches.iter().map(|one| (one.term, one.weight)).collect(),
        }
    }
}
