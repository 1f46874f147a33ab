//! Puts invented values into text that nobody has labelled, so that a tool can be tested on it.
//!
//! Each round takes one value of a type and one excerpt of the text. It gives a plain document, and one for each
//! variation, which differs from that in one way alone.

mod hosts;
mod material;
mod pieces;
mod respelling;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use leakmeter_messages::{Events, wording};
use leakmeter_protocol::document::{Document, Span};
use leakmeter_protocol::labels::DATE;
use leakmeter_protocol::policy::{Policy, ValueClass};
use leakmeter_protocol::probe::{Decoy, DecoyKind, Planting, Variation};
use leakmeter_protocol::splits::Part;
use leakmeter_protocol::text::sha256;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::hosts::{Form, Host, Hosts};
use self::material::{Catalogue, PlantedType, Wording};
use self::pieces::{Piece, Subject};
use crate::generate::Random;

pub const ID_PREFIX: &str = "planted-";
/// So many documents of each language are enough to draw excerpts from.
pub const MOST_HOSTS: usize = 2000;
const USUAL_VALUES: usize = 20;
const MOST_VALUES: usize = 1000;
/// Tuning runs each tool many times over, so dev has one round for so many of test's.
const TEST_ROUNDS_FOR_ONE_ON_DEV: usize = 4;
/// Between the values near the start of a long document and those deep in it: as many as the longest text has, within
/// these bounds. They lie beyond 2,048 and 8,192 tokens.
const LONG_CHARACTERS: (usize, usize) = (12_000, 40_000);
/// With less text than this, the excerpts are nearly all alike.
const LITTLE_TEXT: usize = 2000;
const ROUNDS_IN_A_LONG_DOCUMENT: usize = 2;
const PLACES_OF_ANY_TYPE: [Variation; 5] =
    [Variation::Json, Variation::JsonEscape, Variation::Query, Variation::Markdown, Variation::Table];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct Sowing {
    /// Values of each type under each variation [default: 20]
    #[arg(long, value_name = "N")]
    pub values: Option<usize>,
}

impl Sowing {
    /// The same seed and texts give the same documents. Dev and test have other values.
    pub fn plant(
        &self,
        texts: &[Document],
        policy: &Policy,
        (seed, part): (u64, Part),
        events: &Events,
    ) -> Result<Vec<Document>> {
        let values = self.values.unwrap_or(USUAL_VALUES);
        ensure!(
            (1..=MOST_VALUES).contains(&values),
            "--values must be from 1 to {}",
            wording::count(MOST_VALUES)
        );
        ensure!(
            !texts.iter().any(Document::is_planted),
            "this text has planted values already. Give the file that it was made from, or score it as it is with \
             `leakmeter run --part all --n all`"
        );
        let catalogue = Catalogue::shipped()?;
        let hides = |kind: &str| ValueClass::of(kind, kind, false).is_some_and(|class| policy.hides(&class));
        let types = Vec::from_iter(catalogue.types.iter().filter(|own| hides(&own.kind)));
        ensure!(
            !types.is_empty(),
            "the policy hides no type that can be planted. Name some with --types: {}",
            wording::list(catalogue.types.iter().map(|own| &own.kind))
        );

        let stream = format!("{seed}:planted:{}", if part == Part::Dev { "dev" } else { "test" });
        let hosts = Hosts::new(texts, &mut Random::from_seed(sha256(&stream)))?;
        let mut planter =
            Planter { stream, hosts, wordings: BTreeMap::new(), documents: Vec::new(), groups: 0 };
        let rounds = if part == Part::Dev { values.div_ceil(TEST_ROUNDS_FOR_ONE_ON_DEV) } else { values };
        for round in 0..rounds {
            types.iter().try_for_each(|kind| planter.plant_round(kind, round))?;
            // Where dates must be hidden, masking a timestamp is no fault.
            for (&kind, decoy) in
                catalogue.decoys.iter().filter(|(kind, _)| **kind != DecoyKind::Timestamp || !hides(DATE))
            {
                planter.plant_decoy(kind, (&decoy.value, &decoy.keys), round)?;
            }
        }
        let longest = texts.iter().map(|own| own.text.chars().count()).max().unwrap_or(0);
        for rounds in Vec::from_iter(0..rounds).chunks(ROUNDS_IN_A_LONG_DOCUMENT) {
            planter.plant_long(&types, rounds, longest.clamp(LONG_CHARACTERS.0, LONG_CHARACTERS.1))?;
        }

        let lacking =
            Vec::from_iter(planter.wordings.iter().filter(|(_, own)| own.is_borrowed).map(|(lang, _)| lang));
        if !lacking.is_empty() && part != Part::Dev {
            events.warn(format_args!(
                "there are no sentences to plant in {}, so English ones stand in",
                wording::or(lacking)
            ));
        }
        if texts.iter().map(|own| own.text.len()).sum::<usize>() < LITTLE_TEXT && part != Part::Dev {
            events.warn("there is so little text that the same excerpts recur. More would test the tools in more surroundings");
        }
        Ok(planter.documents)
    }
}

struct Planter<'a> {
    /// What all random draws start from.
    stream: String,
    hosts: Hosts<'a>,
    /// By language.
    wordings: BTreeMap<String, Wording>,
    documents: Vec<Document>,
    groups: usize,
}

/// A planted document, while it is being put together.
#[derive(Default)]
struct Draft {
    document: Document,
    length: u32,
}

impl Draft {
    /// Returns where the text starts and ends.
    fn push(&mut self, text: &str) -> (u32, u32) {
        let start = self.length;
        self.document.text += text;
        self.length += text.chars().count() as u32;
        (start, self.length)
    }

    fn push_piece(&mut self, piece: &Piece, variation: Variation, marked: Marked) {
        let [(start, _), value, (_, end)] =
            [&piece.before, &piece.value, &piece.after].map(|text| self.push(text));
        let mut planting =
            Planting { start, end, variation, decoy: None, may_be_masked: variation == Variation::Query };
        match marked {
            Marked::Value(label) => self.document.spans.push(Span::new(value.0, value.1, label)),
            Marked::Decoy(kind) => planting.decoy = Some(Decoy { kind, start: value.0, end: value.1 }),
        }
        self.document.planted.push(planting);
    }
}

#[derive(Clone, Copy)]
enum Marked<'a> {
    Value(&'a str),
    Decoy(DecoyKind),
}

impl Planter<'_> {
    /// A type's draws do not depend on which other types are planted.
    fn random(&self, what: &str, round: usize) -> Random {
        Random::from_seed(sha256(format!("{}:{what}:{round}", self.stream)))
    }

    fn wording(&mut self, lang: &str) -> Result<&Wording> {
        if !self.wordings.contains_key(lang) {
            self.wordings.insert(lang.into(), Wording::of(lang)?);
        }
        Ok(&self.wordings[lang])
    }

    /// Each begins a group: all that shares a value or an excerpt.
    fn next_host(&mut self, random: &mut Random) -> Host {
        self.groups += 1;
        self.hosts.excerpt(self.groups, random)
    }

    fn plant_round(&mut self, kind: &PlantedType, round: usize) -> Result<()> {
        let host = self.next_host(&mut self.random(&format!("host of {}", kind.kind), round));
        let mut random = self.random(&kind.kind, round);
        let wording = self.wording(&host.lang)?;
        let plain = wording.subject(kind, round, &mut random)?;
        let mut subjects = vec![(Variation::Plain, plain.clone())];
        for (&variation, template) in &kind.other_values {
            subjects
                .push((variation, wording.other_subject(&plain, variation, template, round, &mut random)?));
        }
        for &variation in kind.variations.iter().chain(&PLACES_OF_ANY_TYPE) {
            let value = respelling::of(&plain.value, variation, &wording.digits, &mut random);
            let value =
                value.map_or(Some(plain.value.clone()), |own| Some(own).filter(|own| *own != plain.value));
            subjects.extend(value.map(|value| (variation, Subject { value, ..plain.clone() })));
        }
        for (variation, subject) in subjects {
            self.add_short(&host, &subject, variation, Marked::Value(&kind.kind));
        }
        Ok(())
    }

    fn plant_decoy(
        &mut self,
        kind: DecoyKind,
        (template, keys): (&str, &[String]),
        round: usize,
    ) -> Result<()> {
        let mut random = self.random(kind.into(), round);
        let host = self.next_host(&mut random);
        let wording = self.wording(&host.lang)?;
        let subject = wording.framed(kind.into(), wording.value(template, &mut random)?, keys, round)?;
        self.add_short(&host, &subject, Variation::Plain, Marked::Decoy(kind));
        Ok(())
    }

    fn add_short(&mut self, host: &Host, subject: &Subject, variation: Variation, marked: Marked) {
        let mut draft = Draft::default();
        draft.push(&host.before);
        draft.push_piece(&host.fitted(subject, variation), variation, marked);
        draft.push(&host.after);
        self.add(draft, host);
    }

    /// The values at its start are other ones than those deep in it, so that finding one gives no other away.
    fn plant_long(&mut self, types: &[&PlantedType], rounds: &[usize], depth: usize) -> Result<()> {
        let mut random = self.random("long", rounds[0]);
        let host = self.next_host(&mut random);
        let mut draft = Draft::default();
        let mut types = types.to_vec();
        types.shuffle(&mut random);
        for variation in [Variation::LongStart, Variation::LongDeep] {
            if variation == Variation::LongDeep {
                draft.push(&self.hosts.filling(&host.lang, depth, &mut random));
            }
            for (&round, kind) in rounds.iter().flat_map(|round| types.iter().map(move |kind| (round, kind)))
            {
                let draw = if variation == Variation::LongDeep { round } else { round + MOST_VALUES };
                let mut random = self.random(&kind.kind, draw);
                let subject = self.wording(&host.lang)?.subject(kind, round, &mut random)?;
                draft.push_piece(&subject.alone(host.form), variation, Marked::Value(&kind.kind));
                draft.push(if host.form == Form::Prose { "\n\n" } else { "\n" });
            }
        }
        self.add(draft, &host);
        Ok(())
    }

    fn add(&mut self, Draft { document, .. }: Draft, host: &Host) {
        let (id, group) =
            (format!("{ID_PREFIX}{}", self.documents.len() + 1), format!("round-{}", self.groups));
        self.documents.push(Document {
            id: id.into(),
            lang: host.lang.clone(),
            group: group.into(),
            ..document
        });
    }
}
