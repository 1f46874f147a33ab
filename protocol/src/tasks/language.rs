//! Language identification: a tool names the language of a text, and gets no hint.

use std::collections::BTreeMap;

use super::rules::{Counted, Rules, unchanged};
use crate::contamination::base_code;
use crate::document::{Answer, Document};
use crate::measures::MeasureId::{Accuracy, UnclaimedAnswerRate};
use crate::sums::add;
use crate::tally::{Figure, Figures, Notes, Standing, figures};
use crate::text::main_script;

const CONFUSIONS_KEPT: usize = 10;

pub(super) const RULES: Rules = Rules {
    input: unchanged,
    may_hint_language: false,
    may_chunk: false,
    has_draws: false,
    also_enters: None,
    counted: Counted::Figures,
    is_judged: false,
    needs_many_languages: true,
    objective: None,
};

/// What a tool said of a document's language.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Guess {
    /// A normalised language code.
    Language(String),
    /// It answered that it does not know.
    Unsure,
    Failed,
}

impl Guess {
    /// `normalise` turns the tool's own word for a language into its code.
    pub fn of(answer: &Answer, normalise: impl Fn(&str) -> String) -> Self {
        match answer.text.as_deref() {
            _ if answer.failure.is_some() => Self::Failed,
            None | Some("") => Self::Unsure,
            Some(word) => Self::Language(normalise(word)),
        }
    }

    fn base_code(&self) -> Option<&str> {
        match self {
            Self::Language(code) => Some(base_code(code)),
            Self::Unsure | Self::Failed => None,
        }
    }
}

/// Each document's figures, with the accuracy by script and the commonest confusions.
/// Accuracy covers only the languages that the entry claims.
pub fn count(documents: &[Document], guesses: &[Guess], standing: &Standing) -> (Vec<Figures>, Notes) {
    let mut by_document = Vec::new();
    let mut notes = Notes::default();
    let mut confusions: BTreeMap<(&str, &str), u64> = BTreeMap::new();
    for (document, guess) in documents.iter().zip(guesses) {
        let truth = base_code(&document.lang);
        let given = guess.base_code();
        let is_right = given == Some(truth);
        let is_claimed = !standing.unclaimed_languages.contains(document.lang.as_str());
        if is_claimed {
            let of_script = notes.by_script.entry(main_script(&document.text).into()).or_default();
            add(of_script, &[true, is_right]);
        }
        if is_claimed && !is_right {
            *confusions.entry((truth, given.unwrap_or("none"))).or_default() += 1;
        }
        let answered_unclaimed = (!is_claimed && *guess != Guess::Failed).then_some(given.is_some());
        by_document.push(figures([
            (Accuracy, Figure::flag(is_claimed.then_some(is_right))),
            (UnclaimedAnswerRate, Figure::flag(answered_unclaimed)),
        ]));
    }
    for ((truth, given), documents) in confusions {
        notes.confusions.push((truth.into(), given.into(), documents));
    }
    notes.confusions.sort_by_key(|&(_, _, documents)| std::cmp::Reverse(documents));
    notes.confusions.truncate(CONFUSIONS_KEPT);
    (by_document, notes)
}
