//! Whether an entry may have seen a dataset, and which languages it claims.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a model card or vendor says that a tool has seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Exposure")]
pub struct TrainingData {
    /// Datasets or families that it was trained on (T).
    pub trained: Vec<String>,
    /// Datasets or families that its vendor evaluates on (E).
    pub evaluated: Vec<String>,
    /// Datasets or families that it was developed against (D).
    pub developed: Vec<String>,
    /// Its training data is not disclosed.
    pub undisclosed: bool,
    /// Models inside it. It inherits what `adapters/models.toml` says that they have seen.
    pub models: Vec<String>,
    /// Where this is stated.
    pub source: Option<String>,
}

impl TrainingData {
    /// Each dataset that it names, in lower case, after the words that say how the tool met it.
    fn marks(&self) -> Vec<(&'static str, String)> {
        let lists = [
            ("was trained on", &self.trained),
            ("is evaluated by its vendor on", &self.evaluated),
            ("was developed against", &self.developed),
        ];
        let mut marks = Vec::new();
        for (verb, names) in lists {
            marks.extend(names.iter().map(|name| (verb, name.to_lowercase())));
        }
        marks
    }

    /// With the marks of every model inside it. A named model without a card is undisclosed.
    pub fn inherited(&self, cards: &BTreeMap<String, TrainingData>) -> Self {
        let mut all = self.clone();
        let mut seen = BTreeSet::new();
        let mut open = self.models.clone();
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

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "Cell")]
pub enum Contamination {
    Clean,
    #[default]
    Unknown,
    Excluded,
}

impl Contamination {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Whether an entry may have seen a dataset, with the reason unless it is clean.
///
/// `public` is the dataset's catalogue name, or `None` for text that no tool can have seen.
/// `families` leads from catalogue names to generator families.
pub fn assess(
    training: Option<&TrainingData>,
    public: Option<&str>,
    families: &BTreeMap<String, String>,
) -> (Contamination, Option<String>) {
    let Some(dataset) = public else { return (Contamination::Clean, None) };
    let Some(training) = training else {
        return (Contamination::Unknown, Some("declares no exposure".into()));
    };
    let marks = training.marks();
    if let Some((verb, name)) = marks.iter().find(|(_, name)| name.eq_ignore_ascii_case(dataset)) {
        return (Contamination::Excluded, Some(format!("{verb} {name}")));
    }
    let is_of_the_family = |name: &String| {
        families.get(dataset).is_some_and(|family| family == name || families.get(name) == Some(family))
    };
    if let Some((verb, name)) = marks.iter().find(|(_, name)| is_of_the_family(name)) {
        return (Contamination::Excluded, Some(format!("{verb} {name}, of the same generator family")));
    }
    if training.undisclosed {
        return (Contamination::Unknown, Some("has undisclosed training data".into()));
    }
    (Contamination::Clean, None)
}

/// `pt` for `pt-BR`.
pub fn base_code(lang: &str) -> &str {
    lang.split(['-', '_']).next().unwrap_or(lang)
}

pub fn claims(claimed: &[String], lang: &str) -> bool {
    claimed.iter().any(|claim| claim == "*" || base_code(claim).eq_ignore_ascii_case(base_code(lang)))
}
