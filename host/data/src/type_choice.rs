//! Which types a study scores: `types = ["PERSON", "EMAIL"]`, `["all"]` or `["-DATE"]`.

use std::collections::BTreeSet;

use leakmeter_protocol::labels::LabelMap;

use crate::labels::type_name;

const ALL: &str = "all";

#[derive(Clone, Default)]
pub struct TypeChoice {
    has_all: bool,
    named: Vec<String>,
    left_out: Vec<String>,
}

impl TypeChoice {
    pub fn of(words: &[String]) -> Self {
        let mut choice = Self::default();
        for word in words {
            match word.strip_prefix('-') {
                Some(name) => choice.left_out.push(name.into()),
                None if word == ALL => choice.has_all = true,
                None => choice.named.push(word.clone()),
            }
        }
        choice
    }

    /// One word of the choice, with its type spelt as the scores spell it.
    pub fn respell(word: &str) -> Result<String, String> {
        match word.trim().strip_prefix('-') {
            Some(name) => Ok(format!("-{}", type_name(name)?)),
            None if word.trim().eq_ignore_ascii_case(ALL) => Ok(ALL.into()),
            None => type_name(word),
        }
    }

    /// Every type that the choice names, to take it or to leave it out.
    pub(crate) fn mentioned(&self) -> impl Iterator<Item = &str> {
        self.named.iter().chain(&self.left_out).map(String::as_str)
    }

    pub(crate) fn view(&self, annotated: &BTreeSet<String>) -> BTreeSet<String> {
        let spellings = LabelMap::identity(annotated.iter().map(String::as_str));
        let spelt = |names: &[String]| -> BTreeSet<String> {
            names.iter().map(|name| spellings.get(name).unwrap_or(name).to_owned()).collect()
        };
        let taken = if self.has_all || self.named.is_empty() {
            annotated | &spelt(&self.named)
        } else {
            spelt(&self.named)
        };
        &taken - &spelt(&self.left_out)
    }
}
