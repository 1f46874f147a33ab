//! A policy: which gold must be hidden, which must stay, and how much may go wrong.
//!
//! Gold is sorted into [`ValueClass`]es, which are the same under every policy. A [`Policy`] gives each
//! class a [`Role`], and its [`Demands`] say which classes each limit and each label covers.

mod class;
mod demands;
mod shipped;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::is_default;
use crate::labels::LabelMap;

pub use class::{ALL, CountedAs, DIRECT, UNKNOWN, ValueClass};
pub use demands::{BLIND_ABOVE, Demands, LabelMisses, Limit, VALUES_OF_A_BLIND_SPOT};

/// The customary target, and the limit of every shipped policy.
pub const CUSTOMARY_LIMIT: f64 = 0.05;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Policy {
    pub name: String,
    /// Types, subtypes and labels. One with a minus before it is taken out. The last that fits a value decides.
    pub hide: Vec<String>,
    /// Masking these is over-masking. A value that `hide` names more narrowly is hidden all the same.
    pub keep: Vec<String>,
    /// A year alone is no value, and one within a date may stay.
    pub spare_years: bool,
    /// An age under 90 is no value.
    pub spare_ages_under_90: bool,
    /// The greatest share of the ordinary text that may be masked.
    pub max_overmask: f64,
    /// The greatest share that may be missed: of `all`, or of a type, a subtype or a label.
    pub max_miss: BTreeMap<String, f64>,
    /// The user set the limit on `all`, so only identifiers have blind spots.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_own_limit: bool,
}

/// What a policy asks for one value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    #[default]
    Hide,
    /// Free to mask or to leave.
    Context,
    Keep,
}

impl Policy {
    pub fn role(&self, class: &ValueClass) -> Role {
        let fits = |word: &String| class.fit(word.trim_start_matches('-'));
        let is_named =
            self.hide.iter().rfind(|word| fits(word).is_some()).is_some_and(|word| !word.starts_with('-'));
        let hidden =
            self.hide.iter().filter(|word| is_named && !word.starts_with('-')).filter_map(fits).max();
        let kept = self.keep.iter().filter_map(fits).max();
        let is_spared =
            (self.spare_years && class.is_lone_year) || (self.spare_ages_under_90 && class.is_young_age);
        if hidden > kept && !is_spared {
            Role::Hide
        } else if kept.is_some() {
            Role::Keep
        } else {
            Role::Context
        }
    }

    pub fn hides(&self, class: &ValueClass) -> bool {
        self.role(class) == Role::Hide
    }

    /// The limit on all that it hides.
    pub fn limit(&self) -> f64 {
        self.max_miss.get(ALL).copied().unwrap_or(CUSTOMARY_LIMIT)
    }

    /// The words of `hide` that name gold: neither those with a minus, nor `all`, `unknown` and `DIRECT`.
    pub fn named(&self) -> impl Iterator<Item = &str> {
        let words = self.hide.iter().map(String::as_str);
        words.filter(|word| !word.starts_with('-') && ![ALL, UNKNOWN, DIRECT].contains(word))
    }

    /// Takes a study's `types`. Names replace what it hides, and words with a minus alone only take away.
    pub fn choose_types(&mut self, words: &[String]) {
        if words.iter().any(|word| !word.starts_with('-')) {
            self.hide.clear();
        }
        self.hide.extend_from_slice(words);
        self.hide.sort_by_key(|word| word != ALL);
        self.keep.retain(|kept| !words.contains(kept));
    }

    /// The types of which it hides anything, going by gold's labels alone. `is_own` is as for [`ValueClass::of`].
    pub fn types(&self, gold_map: &LabelMap, annotated: &BTreeSet<String>, is_own: bool) -> BTreeSet<String> {
        let spellings = LabelMap::identity(annotated.iter().map(String::as_str));
        let unmarked =
            self.named().filter(|name| spellings.get(name).is_none() && gold_map.get(name).is_none());
        let bare = annotated.iter().map(String::as_str).chain(unmarked.filter(|name| !name.contains(':')));
        let classes = gold_map.iter().chain(bare.map(|name| (name, name)));
        let classes = classes.filter_map(|(label, target)| ValueClass::of(label, target, is_own));
        classes.filter(|class| self.hides(class)).map(|class| class.kind).collect()
    }

    /// Whether the same masks give the same counts under both, whatever their limits.
    pub fn counts_like(&self, other: &Self) -> bool {
        let counted =
            |own: &Self| (own.hide.clone(), own.keep.clone(), own.spare_years, own.spare_ages_under_90);
        counted(self) == counted(other)
    }

    /// Whether it takes each type whole or not at all, and keeps nothing, as every study did before there were policies.
    pub fn goes_by_whole_types(&self) -> bool {
        let is_finer = |word: &String| word.contains(':') || word == UNKNOWN;
        self.name == ALL
            && self.keep.is_empty()
            && !self.spare_years
            && !self.spare_ages_under_90
            && !self.hide.iter().any(is_finer)
    }
}
