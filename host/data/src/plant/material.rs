//! What there is to plant, and the words for it in each language.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use leakmeter_files::{embedded, toml_file};
use leakmeter_protocol::contamination::base_code;
use leakmeter_protocol::probe::{DecoyKind, Variation};
use serde::Deserialize;

use super::pieces::Subject;
use super::respelling;
use crate::generate::{Material, Random, Slots};

const BASE: &str = "datasets/planting/base.toml";
/// So many values are drawn for one that each of its variations changes.
const DRAWS: usize = 8;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalogue {
    pub types: Vec<PlantedType>,
    pub decoys: BTreeMap<DecoyKind, PlantedDecoy>,
    slots: Slots,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlantedType {
    #[serde(rename = "type")]
    pub kind: String,
    value: String,
    keys: Vec<String>,
    /// Those that respell the plain value, or put it elsewhere.
    #[serde(default)]
    pub variations: Vec<Variation>,
    /// Those that have values of their own.
    #[serde(default)]
    pub other_values: BTreeMap<Variation, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlantedDecoy {
    pub value: String,
    pub keys: Vec<String>,
}

impl Catalogue {
    pub fn shipped() -> Result<Self> {
        toml_file::parse(BASE, embedded::text(BASE)?)
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wording {
    /// From zero to nine, as they are spoken.
    pub digits: [String; 10],
    /// By type, kind of decoy or variation.
    sentences: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    slots: Slots,
    /// It is English, for want of the language's own.
    #[serde(skip)]
    pub is_borrowed: bool,
}

impl Wording {
    pub fn of(lang: &str) -> Result<Self> {
        let path = |lang: &str| format!("datasets/planting/{lang}.toml");
        let own = Some(base_code(lang)).filter(|&code| embedded::find(&path(code)).is_some());
        let code = own.unwrap_or("en");
        let wording: Self = toml_file::parse(path(code), embedded::text(&path(code))?)?;
        let layers = ["generator/base", "generator/en", &format!("generator/{code}"), "machine/secrets"];
        let mut slots = Material::built_in(layers)?.slots;
        slots.extend(Catalogue::shipped()?.slots);
        slots.extend(wording.slots);
        Ok(Self { slots, is_borrowed: own.is_none(), ..wording })
    }

    pub fn value(&self, template: &str, random: &mut Random) -> Result<String> {
        Ok(self.slots.fill(&[(template, String::new())], random).map_err(|(_, error)| error)?.text)
    }

    /// The plain case of a round.
    pub fn subject(&self, kind: &PlantedType, round: usize, random: &mut Random) -> Result<Subject> {
        let values = (0..DRAWS).map(|_| self.value(&kind.value, random)).collect::<Result<Vec<_>>>()?;
        let unchanged = |value: &String| {
            let is_same = |own: &&Variation| {
                respelling::of(value, **own, &self.digits, &mut random.clone()).as_ref() == Some(value)
            };
            kind.variations.iter().filter(is_same).count()
        };
        self.framed(
            &kind.kind,
            values.into_iter().min_by_key(unchanged).unwrap_or_default(),
            &kind.keys,
            round,
        )
    }

    /// A variation that has sentences of its own is another thing than its type, and is its own key too.
    pub fn other_subject(
        &self,
        plain: &Subject,
        variation: Variation,
        template: &str,
        round: usize,
        random: &mut Random,
    ) -> Result<Subject> {
        let (name, value): (&str, _) = (variation.into(), self.value(template, random)?);
        match self.sentences.contains_key(name) {
            true => self.framed(name, value, &[name.into()], round),
            false => Ok(Subject { value, ..plain.clone() }),
        }
    }

    /// The rounds take the sentences and the keys in turn.
    pub fn framed(&self, name: &str, value: String, keys: &[String], round: usize) -> Result<Subject> {
        let in_turn = |all: &[String]| all.iter().cycle().nth(round).cloned();
        let sentence = self.sentences.get(name).and_then(|all| in_turn(all)).unwrap_or_default();
        let (before, after) =
            sentence.split_once("{}").with_context(|| format!("no sentence has room for {name}"))?;
        Ok(Subject {
            value,
            key: in_turn(keys).unwrap_or_default(),
            sentence: [before.into(), after.into()],
            round,
        })
    }
}
