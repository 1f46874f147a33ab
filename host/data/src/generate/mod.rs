//! Fresh labelled text from templates and a seed.

mod check_digits;
mod slots;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use leakmeter_files as files;
use leakmeter_files::{embedded, toml_file};
use leakmeter_messages::wording;
use leakmeter_protocol::document::Document;
use leakmeter_protocol::text::sha256;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::slots::{Random, Slots};

/// Ids start with this, so that a saved file is still known to be synthetic.
pub const ID_PREFIX: &str = "generated-";
const TEMPLATES_IN_A_LONG_DOCUMENT: usize = 20;
const MOST_DOCUMENTS: usize = 5_000_000;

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
    /// Logs, JSON, tool calls, configuration, code and stack traces, in place of prose
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub machine: bool,
    /// Your own templates: TOML like the built-in files, or text with one template a line
    #[arg(long)]
    pub templates: Option<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Material {
    templates: Vec<String>,
    pub slots: Slots,
}

impl Material {
    /// From those of these files under `datasets/` that exist.
    pub fn built_in<const N: usize>(layers: [&str; N]) -> Result<Self> {
        let mut material = Self::default();
        for path in layers.map(|name| format!("datasets/{name}.toml")) {
            if let Some(text) = embedded::find(&path) {
                material.overlay(toml_file::parse(&path, text)?);
            }
        }
        Ok(material)
    }

    /// The layer's slots go before its own, and the layer's templates replace its own.
    fn overlay(&mut self, layer: Self) {
        self.slots.extend(layer.slots);
        self.templates = layer.templates;
    }
}

pub fn languages() -> Vec<&'static str> {
    embedded::under("datasets/generator")
        .filter_map(|(name, _)| name.strip_suffix(".toml"))
        .filter(|&name| name != "base")
        .collect()
}

fn material(lang: &str, Recipe { templates: own, machine, .. }: &Recipe) -> Result<Material> {
    let own = own.as_ref().map(|path| match files::read_text(path)? {
        text if path.extension().is_some_and(|extension| extension == "toml") => {
            toml_file::parse(path.display(), &text)
        }
        text => Ok(Material {
            templates: text.lines().filter(|line| !line.trim().is_empty()).map(Into::into).collect(),
            ..Material::default()
        }),
    });
    let local =
        languages().into_iter().find(|&own| own == leakmeter_protocol::contamination::base_code(lang));
    ensure!(!machine || lang == "en", "machine text is in English alone. Leave out --lang");
    ensure!(
        local.is_some() || own.is_some(),
        "there are no templates for `{lang}`. Choose from {}, or bring your own with --templates",
        wording::list(languages())
    );
    let mut material = match machine {
        true => {
            Material::built_in(["generator/base", "generator/en", "machine/secrets", "machine/templates"])
        }
        false => Material::built_in(["generator/base", &format!("generator/{}", local.unwrap_or("en"))]),
    }?;
    own.transpose()?.into_iter().for_each(|own| material.overlay(own));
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
        let material = material(&lang, recipe)?;
        let random = |purpose: &str| Random::from_seed(sha256(format!("{seed}:{lang}:{purpose}")));
        let mut order: Vec<usize> = (0..material.templates.len()).collect();
        order.shuffle(&mut random("order"));
        // Long documents share no template across groups, so that dev and test share none either.
        let groups: Vec<&[usize]> =
            order.chunks(if recipe.long { order.len().div_ceil(32) } else { 1 }).collect();
        for at in 0..count {
            let group = groups[at % groups.len()];
            let sections = if recipe.long { TEMPLATES_IN_A_LONG_DOCUMENT } else { 1 };
            // A few people recur through a long document, and the rest of each round is new.
            let section = |at: usize| {
                (material.templates[group[at % group.len()]].as_str(), (at / group.len()).to_string())
            };
            let placed = |(section, error): (usize, anyhow::Error)| {
                let file = recipe.templates.as_ref().map_or(lang.clone(), |path| path.display().to_string());
                error.context(format!("{file}: template {}", group[section % group.len()] + 1))
            };
            let sections = Vec::from_iter((0..sections).map(section));
            let whole = material.slots.fill(&sections, &mut random(&at.to_string())).map_err(placed)?;
            let kind = if recipe.machine { "machine" } else { &lang };
            documents.push(Document {
                id: format!("{ID_PREFIX}{kind}-{at}").into(),
                lang: lang.as_str().into(),
                group: format!("{kind}-template-{}", group[0] + 1).into(),
                text: whole.text,
                spans: whole.spans,
                ..Document::default()
            });
        }
    }
    Ok(documents)
}
