//! A policy as a study or a file of its own gives it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use leakmeter_data::labels::selector;
use leakmeter_files::toml_file::TomlFile;
use leakmeter_files::{self as files};
use leakmeter_messages::wording;
use leakmeter_protocol::policy::{ALL, Policy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a policy is a name, a file's path, or a table with the keys of such a file")]
pub enum PolicyChoice {
    /// `identifiers`, `clinical`, `all`, or a file.
    Named(String),
    Written(PolicyFile),
}

/// Each key that it has replaces that of the policy which it extends.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "leakmeter policy")]
pub struct PolicyFile {
    /// Its name in results [default: the file's].
    pub name: Option<String>,
    /// The shipped policy that it starts from: `identifiers`, `clinical` or `all`.
    pub extends: Option<String>,
    /// The types, subtypes and labels whose values count. A minus before one takes it out.
    pub hide: Option<Vec<String>>,
    /// The types, subtypes and labels that must stay. Masking these is over-masking, and the budget also holds for them alone.
    pub keep: Vec<String>,
    /// A year alone is no value, and one within a date may stay.
    pub spare_years: Option<bool>,
    /// An age under 90 is no value.
    pub spare_ages_under_90: Option<bool>,
    /// The greatest share of ordinary text that may be masked [default: 0.1].
    pub max_overmask: Option<f64>,
    /// The greatest share that may be missed: of `all` [default: 0.05], or of a type, a subtype or a label.
    pub max_miss: BTreeMap<String, f64>,
}

fn shipped_names() -> impl Iterator<Item = &'static str> {
    Policy::shipped().iter().map(|policy| policy.name.as_str())
}

impl From<&Policy> for PolicyChoice {
    fn from(shipped: &Policy) -> Self {
        Self::Named(shipped.name.clone())
    }
}

impl PolicyChoice {
    /// After [`Self::check`], which reads a file.
    pub(crate) fn policy(&self) -> Policy {
        match self {
            Self::Named(name) => Policy::shipped_as(name).cloned().unwrap_or_default(),
            Self::Written(file) => file.policy(),
        }
    }

    pub(crate) fn anchor(&mut self, folder: &Path) {
        if let Self::Named(name) = self
            && Policy::shipped_as(name).is_none()
            && (name.contains(['/', '.']) || folder.join(&name).exists())
        {
            *name = folder.join(&name).display().to_string();
        }
    }

    /// A file's name gives way to what it holds, so that the study needs it no more.
    pub(crate) fn check(&mut self, study: &mut TomlFile) {
        match self {
            Self::Named(name) if Policy::shipped_as(name).is_some() => {}
            Self::Named(path) => match PolicyFile::read(Path::new(path)) {
                Ok(file) => *self = Self::Written(file),
                Err(error) => study.mistake(&["policy"], format!("{error:#}")),
            },
            Self::Written(own) => {
                own.check(&mut |key, fault| study.mistake(&[&["policy"], key].concat(), fault))
            }
        }
    }
}

/// Hears of a mistake at a key.
pub(crate) type Mistakes<'a> = dyn FnMut(&[&str], String) + 'a;

impl PolicyFile {
    fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        ensure!(
            path.is_file(),
            "there is no policy or file `{name}`.{} Choose {}, or a policy's .toml file",
            wording::suggestion(&name, shipped_names()),
            wording::list(shipped_names())
        );
        let mut file = TomlFile::new(name, files::read_text(path)? + "\n");
        let mut own: Self = file.parse();
        if !file.has_mistakes() {
            own.check(&mut |key, fault| file.mistake(key, fault));
        }
        own.name = own.name.or(path.file_stem().map(|stem| stem.to_string_lossy().into()));
        file.finish().map(|()| own)
    }

    fn check(&mut self, mistake: &mut Mistakes) {
        if let Some(name) = self.extends.as_ref().filter(|name| Policy::shipped_as(name).is_none()) {
            mistake(
                &["extends"],
                format!("there is no policy `{name}` to extend. Choose {}", wording::or(shipped_names())),
            );
        }
        for (key, words) in [("hide", self.hide.as_deref_mut().unwrap_or_default()), ("keep", &mut self.keep)]
        {
            respell(words, &mut |_, fault| mistake(&[key], fault));
        }
        let hide = self.hide.as_deref().unwrap_or_default();
        if hide.is_empty() && (self.extends.is_none() || self.hide.is_some()) {
            mistake(
                &["hide"],
                "the policy hides nothing. Give it `hide`, as in hide = [\"PERSON\"], or `extends`".into(),
            );
        }
        for word in &self.keep {
            if hide.contains(word) {
                mistake(&["keep"], format!("`{word}` is both hidden and kept. Take it out of one list"));
            } else if let Some(part) = word.strip_prefix('-') {
                mistake(
                    &["keep"],
                    format!(
                        "`keep` takes no minus. To hide a part of what is kept, list {part} under `hide`"
                    ),
                );
            }
        }
        check_limits(&mut self.max_miss, mistake);
        check_rate("max_overmask", self.max_overmask, mistake);
    }

    fn policy(&self) -> Policy {
        let mut policy = self.extends.as_deref().and_then(Policy::shipped_as).cloned().unwrap_or_default();
        policy.name = self.name.clone().unwrap_or("custom".into());
        policy.choose_types(self.hide.as_deref().unwrap_or_default());
        policy.keep = self.keep.clone();
        policy.spare_years = self.spare_years.unwrap_or(policy.spare_years);
        policy.spare_ages_under_90 = self.spare_ages_under_90.unwrap_or(policy.spare_ages_under_90);
        policy.max_overmask = self.max_overmask.unwrap_or(policy.max_overmask);
        set_limits(&mut policy, &self.max_miss);
        policy
    }
}

pub(crate) fn set_limits(policy: &mut Policy, limits: &BTreeMap<String, f64>) {
    policy.has_own_limit |= limits.contains_key(ALL);
    policy.max_miss.extend(limits.clone());
}

/// Spells each word's type as the scores do.
pub(crate) fn respell(words: &mut [String], mistake: &mut Mistakes) {
    for word in words {
        let name = word.trim().trim_start_matches('-');
        match selector(name) {
            Ok(spelt) => *word = if word.trim().starts_with('-') { format!("-{spelt}") } else { spelt },
            Err(fault) => mistake(&[], fault),
        }
    }
}

pub(crate) fn check_limits(limits: &mut BTreeMap<String, f64>, mistake: &mut Mistakes) {
    for (on, limit) in std::mem::take(limits) {
        check_rate(&format!("max_miss.{on}"), Some(limit), &mut |_, fault| {
            mistake(&["max_miss", &on], fault)
        });
        match selector(&on) {
            Ok(spelt) if limits.contains_key(&spelt) => {
                mistake(&["max_miss", &on], format!("there are two limits for {spelt}. Give one"))
            }
            Ok(spelt) => drop(limits.insert(spelt, limit)),
            Err(fault) => mistake(&["max_miss", &on], fault),
        }
    }
}

pub(crate) fn check_rate(key: &str, rate: Option<f64>, mistake: &mut Mistakes) {
    if rate.is_some_and(|rate| !(0.0..=1.0).contains(&rate)) {
        mistake(&[key], format!("`{key}` must be from 0 to 1. Write 5% as 0.05"));
    }
}
