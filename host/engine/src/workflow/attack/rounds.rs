//! Sets every attacker on every entry's texts, and on the unchanged ones.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use leakmeter_files::Versioned;
use leakmeter_messages::Events;
use leakmeter_protocol::document::Document;
use leakmeter_protocol::linking::scores::{Credits, UNCHANGED};
use leakmeter_protocol::linking::{Attacker, Population};

use leakmeter_protocol::text::is_word_char;
use leakmeter_runs::attack::{Attack, ShownRecord};
use rayon::prelude::*;

use super::background::{Background, Owner, ROUNDS};
use super::by_meaning;
use super::protected::Records;
use super::version::Version;
use crate::judging::{Encoder, LocalModels};

pub struct AttackOptions<'a> {
    pub encoders: &'a [String],
    pub models: &'a LocalModels<'a>,
    pub seed: u64,
    pub resamples: usize,
    /// For the local page.
    pub most_shown: usize,
}

/// The attack, and the records that were linked under the most entries.
pub fn attack(
    records: &Records,
    background: &Background,
    options: &AttackOptions,
    events: &Events,
) -> Result<(Attack, Vec<ShownRecord>)> {
    let people = background.texts.len();
    ensure!(
        people > 1,
        "the background is about one person, so every record would be linked. Add the others"
    );
    let owners = background.owners.iter().enumerate().filter_map(|(at, owner)| Some((at, (*owner)?)));
    let (attacked, owners): (Vec<usize>, Vec<Owner>) = owners.unzip();
    let mut versions = vec![Version::new(UNCHANGED, None, records, &attacked)];
    versions
        .extend(records.entries.iter().map(|(name, own)| Version::new(name, Some(own), records, &attacked)));

    for version in &mut versions {
        version.credits =
            Attacker::ALL.map(|attacker| (attacker.name().into(), vec![0.0; attacked.len()])).into();
    }
    for name in options.encoders {
        let encoder = Encoder { name, models: options.models };
        let texts = Vec::from_iter(versions.iter().map(|version| version.texts.clone()));
        for (version, credits) in
            versions.iter_mut().zip(by_meaning::credits(&encoder, background, &owners, &texts)?)
        {
            version.credits.push((encoder.label().into(), credits));
        }
    }
    let mut shown = Vec::new();
    for number in (0..ROUNDS).filter(|&number| owners.iter().any(|owner| owner.round == number)) {
        let round = Round { number, records, background, attacked: &attacked, owners: &owners };
        shown.extend(round.play(&mut versions, options.most_shown, events));
    }
    shown.sort_by(|(a, _), (b, _)| b.total_cmp(a));

    let credits = Credits {
        people: numbered_people(&owners),
        versions: versions.iter().map(|version| (version.name.into(), version.by_any_attacker())).collect(),
    };
    let is_empty = |texts: &&Vec<String>| !texts.iter().any(|text| text.contains(is_word_char));
    let linked = |version: &Version| version.linked(&versions[0]);
    let attack = Attack {
        format: Attack::FORMAT,
        dataset: records.dataset.clone(),
        background: background.kind,
        people,
        empty_backgrounds: background.texts.iter().filter(is_empty).count(),
        records: attacked.len(),
        records_without_background: records.documents.len() - attacked.len(),
        attackers: versions[0].credits.iter().map(|(name, _)| name.clone()).collect(),
        seed: options.seed,
        resamples: options.resamples,
        chance: 0.0,
        unchanged: linked(&versions[0]),
        entries: versions[1..].iter().map(|version| (version.name.into(), linked(version))).collect(),
        pairs: Vec::new(),
        credits: Some(credits),
    };

    Ok((attack.rescored(), shown.into_iter().take(options.most_shown).map(|(_, record)| record).collect()))
}

/// The records that are attacked with one background. A file of backgrounds needs only one round.
struct Round<'a> {
    number: usize,
    records: &'a Records,
    background: &'a Background,
    attacked: &'a [usize],
    owners: &'a [Owner],
}

impl Round<'_> {
    /// Fills in the credits of the attackers that use BM25. Returns the records that were linked most, each with
    /// the sum of its credits.
    fn play(&self, versions: &mut [Version], most_shown: usize, events: &Events) -> Vec<(f32, ShownRecord)> {
        let activity = events.progress("attacking", Attacker::ALL.len() * versions.len());
        let in_round =
            Vec::from_iter((0..self.owners.len()).filter(|&record| self.owners[record].round == self.number));
        let people = in_round.iter().map(|&record| self.owners[record].person).collect();
        let mut population = Population::new(&self.background.held_in(self.number), people);
        for version in &*versions {
            population.add_version(in_round.iter().map(|&record| version.texts[record]));
        }
        let attacks = Attacker::ALL.map(|attacker| population.attack(attacker));
        for (place, attack) in attacks.iter().enumerate() {
            for (number, version) in versions.iter_mut().enumerate() {
                let (_, credits) = &mut version.credits[place];
                in_round
                    .iter()
                    .zip(attack.credits(number))
                    .for_each(|(&record, credit)| credits[record] = credit);
                activity.advance(1);
            }
        }

        let total = |at: usize| versions[1..].iter().map(|version| version.credit(in_round[at])).sum::<f32>();
        let mut totals = Vec::from_iter((0..in_round.len()).map(|at| (total(at), at)));
        totals.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        let show = |(total, at): (f32, usize)| {
            let Document { id, lang, text, .. } = &self.records.documents[self.attacked[in_round[at]]];
            let shown = versions
                .iter()
                .enumerate()
                .map(|(number, own)| own.shown(in_round[at], &attacks, [number, at]));
            (
                total,
                ShownRecord {
                    id: id.to_string(),
                    lang: lang.to_string(),
                    original: text.clone(),
                    versions: shown.collect(),
                },
            )
        };
        totals.into_par_iter().take(most_shown).map(show).collect()
    }
}

/// In the order of their first records, so that neither the numbers nor the draws follow the background's order.
fn numbered_people(owners: &[Owner]) -> Vec<u32> {
    let mut numbers = BTreeMap::new();
    let mut number = |owner: &Owner| {
        let next = numbers.len() as u32;
        *numbers.entry(owner.person).or_insert(next)
    };
    owners.iter().map(&mut number).collect()
}
