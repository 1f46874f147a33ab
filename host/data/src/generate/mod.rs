//! Fresh labelled text from templates and a seed.

mod check_digits;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use check_digits::CheckDigit;
use leakmeter_files as files;
use leakmeter_files::{embedded, toml_file};
use leakmeter_messages::wording;
use leakmeter_protocol::document::{Document, Span};
use leakmeter_protocol::text::sha256;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Ids start with this, so that a saved file is still known to be synthetic.
pub const ID_PREFIX: &str = "generated-";
const TEMPLATES_IN_A_LONG_DOCUMENT: usize = 20;
const MOST_DEPTH: usize = 16;
const MOST_DOCUMENTS: usize = 5_000_000;
const MOST_VALUE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// Languages, or `all` [default: en]
    #[arg(long = "lang", visible_alias = "languages", value_delimiter = ',')]
    pub languages: Vec<String>,
    /// Documents in each language [default: 1000]
    #[arg(long = "n", short = 'n', visible_alias = "documents")]
    pub documents: Option<usize>,
    /// Join many templates into each document
    #[arg(long)]
    pub long: bool,
    /// Your own templates: TOML like the built-in files, or text with one template a line
    #[arg(long)]
    pub templates: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Material {
    templates: Vec<String>,
    slots: BTreeMap<String, Slot>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Slot {
    label: Option<String>,
    one_of: Vec<String>,
    pattern: Vec<String>,
    range: Option<(u64, u64)>,
    pad: u8,
    check: Option<CheckDigit>,
    digits: Option<String>,
}

pub fn languages() -> Vec<&'static str> {
    embedded::under("datasets/generator")
        .filter_map(|(name, _)| name.strip_suffix(".toml"))
        .filter(|&name| name != "base")
        .collect()
}

fn material(lang: &str, own: Option<&PathBuf>) -> Result<Material> {
    let built_in = |name: &str| {
        embedded::find(&format!("datasets/generator/{name}.toml"))
            .map(|text| toml_file::parse::<Material>(name, text))
            .transpose()
    };
    let own = own.map(|path| match files::read_text(path)? {
        text if path.extension().is_some_and(|extension| extension == "toml") => {
            toml_file::parse(path.display(), &text)
        }
        text => Ok(Material {
            templates: text.lines().filter(|line| !line.trim().is_empty()).map(Into::into).collect(),
            ..Material::default()
        }),
    });
    let local = built_in(leakmeter_protocol::contamination::base_code(lang))?;
    ensure!(
        local.is_some() || own.is_some(),
        "there are no templates for `{lang}`. Choose from {}, or bring your own with --templates",
        wording::list(languages())
    );
    let mut material = built_in("base")?.unwrap_or_default();
    for layer in [local.map_or_else(|| built_in("en"), |local| Ok(Some(local)))?, own.transpose()?]
        .into_iter()
        .flatten()
    {
        material.slots.extend(layer.slots);
        material.templates = layer.templates;
    }
    ensure!(
        !material.templates.is_empty(),
        "the file has no templates. Add some, as in templates = [\"Call {{person}}.\"]"
    );
    Ok(material)
}

pub fn generate(recipe: &Recipe, seed: u64) -> Result<Vec<Document>> {
    let wanted: Vec<&str> = match &recipe.languages[..] {
        [] => vec!["en"],
        [all] if all == "all" => languages(),
        listed => listed.iter().map(String::as_str).collect(),
    };
    let count = recipe.documents.unwrap_or(1000);
    let mut documents = Vec::new();
    ensure!(
        (1..=MOST_DOCUMENTS).contains(&count),
        "the number of documents must be from 1 to {}",
        wording::count(MOST_DOCUMENTS)
    );
    let normalised = wanted
        .into_iter()
        .map(|name| super::language::normalise(name).with_context(|| format!("`{name}` is not a language")));
    for lang in normalised.collect::<Result<std::collections::BTreeSet<_>>>()? {
        let material = material(&lang, recipe.templates.as_ref())?;
        let random = |purpose: &str| Random::from_seed(sha256(format!("{seed}:{lang}:{purpose}")));
        let mut order: Vec<usize> = (0..material.templates.len()).collect();
        order.shuffle(&mut random("order"));
        // Long documents share no template across groups, so that dev and test share none either.
        let groups: Vec<&[usize]> =
            order.chunks(if recipe.long { order.len().div_ceil(32) } else { 1 }).collect();
        for at in 0..count {
            let group = groups[at % groups.len()];
            let mut random = random(&at.to_string());
            let mut filler = Filler { slots: &material.slots, random: &mut random, values: HashMap::new() };
            let mut whole = LabelledText::default();
            for (section, &template) in group
                .iter()
                .cycle()
                .take(if recipe.long { TEMPLATES_IN_A_LONG_DOCUMENT } else { 1 })
                .enumerate()
            {
                // A few people recur through a long document, and the rest of each round is new.
                let cast = (section / group.len()).to_string();
                let place = || {
                    format!(
                        "{}: template {}",
                        recipe.templates.as_ref().map_or(lang.clone(), |path| path.display().to_string()),
                        template + 1
                    )
                };
                whole.push_text(if section > 0 { "\n\n" } else { "" });
                whole.push(&filler.fill(&material.templates[template], &cast, 0).with_context(place)?);
            }
            let id = format!("{ID_PREFIX}{lang}-{at}");
            let group = format!("{lang}-template-{}", group[0] + 1);
            documents.push(Document {
                id: id.into(),
                lang: lang.as_str().into(),
                group: group.into(),
                text: whole.text,
                spans: whole.spans,
                mentions: Vec::new(),
            });
        }
    }
    Ok(documents)
}

#[derive(Clone, Default)]
struct LabelledText {
    text: String,
    length: u32,
    spans: Vec<Span>,
}

impl LabelledText {
    fn push_text(&mut self, text: &str) {
        self.text.push_str(text);
        self.length += text.chars().count() as u32;
    }

    fn push(&mut self, piece: &Self) {
        self.spans.extend(
            piece
                .spans
                .iter()
                .map(|span| Span::new(span.start + self.length, span.end + self.length, span.label.clone())),
        );
        self.push_text(&piece.text);
    }
}

/// Fills the slots of one document, in which a slot and an instance always have the same value.
struct Filler<'a> {
    slots: &'a BTreeMap<String, Slot>,
    random: &'a mut Random,
    values: HashMap<(String, String), LabelledText>,
}

impl Filler<'_> {
    fn fill(&mut self, template: &str, instance: &str, depth: usize) -> Result<LabelledText> {
        ensure!(depth < MOST_DEPTH, "slots hold one another over {MOST_DEPTH} deep. One may hold itself");
        let mut piece = LabelledText::default();
        let mut rest = template;
        while let Some(at) = rest.find(['{', '}']) {
            piece.push_text(&rest[..at]);
            rest = &rest[at..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                piece.push_text(&rest[..1]);
                rest = &rest[2..];
                continue;
            }
            let reference;
            (reference, rest) = rest
                .strip_prefix('{')
                .and_then(|rest| rest.split_once('}'))
                .context("a brace has no partner. Double it to keep it as text")?;
            let key = match reference.split_once(':') {
                Some((name, "1")) if depth == 0 => (name.to_owned(), instance.to_owned()),
                Some((name, number)) => {
                    (name.to_owned(), format!("{instance}{}{number}", if depth == 0 { ':' } else { '.' }))
                }
                None => (reference.to_owned(), instance.to_owned()),
            };
            if !self.values.contains_key(&key) {
                let value = self.value(&key.0, &key.1, depth)?;
                self.values.insert(key.clone(), value);
            }
            piece.push(&self.values[&key]);
            ensure!(piece.text.len() <= MOST_VALUE_BYTES, "the text grows past the limit of 1 MiB");
        }
        piece.push_text(rest);
        Ok(piece)
    }

    fn value(&mut self, name: &str, instance: &str, depth: usize) -> Result<LabelledText> {
        let slots = self.slots;
        let slot = slots.get(name).with_context(|| {
            format!(
                "there is no slot `{name}`.{}",
                wording::suggestion(name, slots.keys().map(String::as_str))
            )
        })?;
        let mut piece = LabelledText::default();
        match (slot.one_of.choose(self.random), slot.pattern.choose(self.random), slot.range) {
            (Some(choice), None, None) => piece = self.fill(choice, instance, depth + 1)?,
            (None, Some(pattern), None) => {
                let number = (0..100).find_map(|_| self.number(pattern, slot.check));
                piece.push_text(
                    &number
                        .with_context(|| format!("a pattern of `{name}` never has a valid check digit"))?,
                );
            }
            (None, None, Some((low, high))) if low <= high => {
                piece.push_text(&format!("{:01$}", self.random.random_range(low..=high), slot.pad.into()))
            }
            _ => bail!("the slot `{name}` needs exactly one of `one_of`, `pattern` and a rising `range`"),
        }
        if let Some(digits) = &slot.digits {
            piece.text = piece
                .text
                .chars()
                .map(|c| c.to_digit(10).and_then(|digit| digits.chars().nth(digit as usize)).unwrap_or(c))
                .collect();
        }
        if let Some(label) = &slot.label {
            piece.spans = vec![Span::new(0, piece.length, label)];
        }
        Ok(piece)
    }

    fn number(&mut self, pattern: &str, check: Option<CheckDigit>) -> Option<String> {
        let mut number = String::new();
        let mut chars = pattern.chars();
        while let Some(c) = chars.next() {
            let mut one_of = |alphabet: &[u8]| alphabet.choose(self.random).map(|&byte| char::from(byte));
            number.extend(match c {
                '#' => one_of(b"0123456789"),
                '%' => one_of(b"123456789"),
                '@' => one_of(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ"),
                '^' => one_of(b"0123456789abcdef"),
                '\\' => chars.next(),
                c => Some(c),
            });
        }
        let Some(check) = check else { return Some(number) };
        Some(
            check
                .characters(&number)?
                .chars()
                .fold(number, |number, c| number.replacen('?', &c.to_string(), 1)),
        )
    }
}
