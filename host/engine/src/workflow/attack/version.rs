//! One way of protecting the attacked records, or none, and how each attacker fares against it.

use leakmeter_protocol::linking::{Linker, share_of_words_left};
use leakmeter_protocol::sums::mean;
use leakmeter_runs::attack::{Linked, ShownVersion};
use rayon::prelude::*;

use super::protected::{Protected, Records};

const CLUES_SHOWN: usize = 8;
/// Words such as "the" add less to a score.
const LEAST_WEIGHT_SHOWN: f32 = 0.03;

pub struct Version<'a> {
    pub name: &'a str,
    protected: Option<&'a Protected>,
    /// For each attacked record, its place among the documents.
    attacked: &'a [usize],
    pub texts: Vec<&'a str>,
    /// By attacker, each record's credit.
    pub credits: Vec<(String, Vec<f32>)>,
}

impl<'a> Version<'a> {
    /// A record on which the entry failed stays as it was.
    pub fn new(
        name: &'a str,
        protected: Option<&'a Protected>,
        records: &'a Records,
        attacked: &'a [usize],
    ) -> Self {
        let text = |&at: &usize| match protected.and_then(|own| own.texts[at].as_ref()) {
            Some(text) => text.visible.as_str(),
            None => &records.documents[at].text,
        };
        Self { name, protected, attacked, texts: attacked.iter().map(text).collect(), credits: Vec::new() }
    }

    pub fn credit(&self, record: usize) -> f32 {
        self.credits.iter().map(|(_, credits)| credits[record]).fold(0.0, f32::max)
    }

    pub fn by_any_attacker(&self) -> Vec<f32> {
        (0..self.texts.len()).map(|record| self.credit(record)).collect()
    }

    /// All but its rate, which needs the other versions.
    pub fn linked(&self, unchanged: &Self) -> Linked {
        let rate = |(name, credits): &(String, Vec<f32>)| {
            Some((name.clone(), mean(credits.iter().map(|&own| f64::from(own)))?))
        };
        let words = unchanged
            .texts
            .par_iter()
            .zip(&self.texts)
            .map(|(original, own)| share_of_words_left(original, own));
        let (left, all) = words.reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
        Linked {
            by_attacker: self.credits.iter().filter_map(rate).collect(),
            words_left: (all > 0).then(|| left as f64 / all as f64),
            failed: self
                .protected
                .map_or(0, |own| self.attacked.iter().filter(|&&at| own.texts[at].is_none()).count()),
            sweep: self.protected.and_then(|own| own.sweep.clone()),
            ..Linked::default()
        }
    }

    /// `attacks` are those of the first attackers. The first of them that links the record gives the clues.
    /// They know this version by its `number`, and the record by its place in their round.
    pub fn shown(&self, record: usize, attacks: &[Linker], [number, in_round]: [usize; 2]) -> ShownVersion {
        let credit = self.credit(record);
        let links = |(_, credits): &(String, Vec<f32>)| credit > 0.0 && credits[record] == credit;
        let first = attacks.iter().zip(&self.credits).find(|(_, own)| links(own));
        let mut clues = first.map_or(Vec::new(), |(attack, _)| attack.clues(number, in_round));
        clues.retain(|clue| clue.weight >= LEAST_WEIGHT_SHOWN);
        clues.truncate(CLUES_SHOWN);
        let text = match self.protected {
            Some(own) => own.texts[self.attacked[record]]
                .as_ref()
                .map(|own| own.written.as_ref().unwrap_or(&own.visible).clone()),
            None => Some(self.texts[record].into()),
        };
        let attackers = self.credits.iter().filter(|own| links(own)).map(|(name, _)| name.clone()).collect();
        ShownVersion { text, credit, attackers, clues }
    }
}
