//! Whether an entry may have seen a dataset, and which languages it claims.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a model card or vendor says that a tool has seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Exposure {
    /// Datasets or families that it was trained on (T).
    pub trained: Vec<String>,
    /// Those that its vendor evaluates on (E).
    pub evaluated: Vec<String>,
    /// Those that it was developed against (D).
    pub developed: Vec<String>,
    /// Its training data is not disclosed.
    pub undisclosed: bool,
    /// Models inside it, whose marks it inherits.
    pub models: Vec<String>,
    /// Where this is stated.
    pub source: Option<String>,
}

impl Exposure {
    /// With the marks of every model inside it. A named model without a card is undisclosed.
    pub fn inherited(&self, cards: &BTreeMap<String, Exposure>) -> Self {
        let (mut all, mut seen, mut open) = (self.clone(), BTreeSet::new(), self.models.clone());
        while let Some(model) = open.pop() {
            if !seen.insert(model.clone()) {
                continue;
            }
            let Some(card) = cards.get(&model) else {
                all.undisclosed = true;
                continue;
            };
            all.trained.extend_from_slice(&card.trained);
            all.evaluated.extend_from_slice(&card.evaluated);
            all.developed.extend_from_slice(&card.developed);
            all.undisclosed |= card.undisclosed;
            all.source = match (all.source, &card.source) {
                (Some(own), Some(inner)) => Some(format!("{own}; {model}: {inner}")),
                (own, inner) => own.or(inner.clone()),
            };
            open.extend_from_slice(&card.models);
        }
        all
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cell {
    Clean,
    #[default]
    Unknown,
    Excluded,
}

impl Cell {
    pub fn name(self) -> &'static str {
        ["clean", "unknown", "excluded"][self as usize]
    }
}

/// The cell of an entry on a dataset, with the reason unless it is clean.
///
/// `public` is the dataset's catalogue name, or `None` for text that no tool can have seen.
/// `families` leads from catalogue names to generator families.
pub fn cell(
    exposure: Option<&Exposure>,
    public: Option<&str>,
    families: &BTreeMap<String, String>,
) -> (Cell, Option<String>) {
    let Some(dataset) = public else { return (Cell::Clean, None) };
    let Some(exposure) = exposure else { return (Cell::Unknown, Some("declares no exposure".into())) };
    let family = families.get(dataset);
    let marks = [
        ("was trained on", &exposure.trained),
        ("is evaluated by its vendor on", &exposure.evaluated),
        ("was developed against", &exposure.developed),
    ];
    let marks =
        || marks.iter().flat_map(|(verb, names)| names.iter().map(move |name| (verb, name.to_lowercase())));
    if let Some((verb, name)) = marks().find(|(_, name)| name.eq_ignore_ascii_case(dataset)) {
        return (Cell::Excluded, Some(format!("{verb} {name}")));
    }
    let related =
        |name: &String| family.is_some_and(|family| family == name || families.get(name) == Some(family));
    match marks().find(|(_, name)| related(name)) {
        Some((verb, name)) => (Cell::Excluded, Some(format!("{verb} {name}, of the same generator family"))),
        None if exposure.undisclosed => (Cell::Unknown, Some("has undisclosed training data".into())),
        None => (Cell::Clean, None),
    }
}

/// `pt` for `pt-BR`.
pub fn base_code(lang: &str) -> &str {
    lang.split(['-', '_']).next().unwrap_or(lang)
}

pub fn claims(claimed: &[String], lang: &str) -> bool {
    claimed.iter().any(|claim| claim == "*" || base_code(claim).eq_ignore_ascii_case(base_code(lang)))
}
