//! The tasks. Each has a module that says what a tool is asked, how its answers are counted, and
//! how entries are ranked. Other code reads those [`Rules`], or matches on every task by name.

pub mod clean;
pub mod detect;
pub mod embed;
pub mod language;
pub mod rewrite;

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::Protocol;
use crate::measures::MeasureId;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    EnumIter,
    IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Task {
    #[default]
    Detect,
    Rewrite,
    Language,
    Clean,
    /// Sentence and token vectors, for the similarity measures. No study has this task.
    #[schemars(skip)]
    Embed,
}

impl Task {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn rules(self, protocol: Protocol) -> Rules {
        match self {
            Self::Detect => detect::rules(protocol),
            Self::Rewrite => rewrite::rules(protocol),
            Self::Language => language::rules(protocol),
            Self::Clean => clean::rules(protocol),
            Self::Embed => embed::rules(protocol),
        }
    }

    /// Whether a tool answers with spans. Those have labels to map, and offsets to check.
    pub fn gives_spans(self) -> bool {
        match self {
            Self::Detect => true,
            Self::Rewrite | Self::Language | Self::Clean | Self::Embed => false,
        }
    }

    /// The tasks that a study can have: those with something to compare.
    pub fn of_studies(protocol: Protocol) -> impl Iterator<Item = Self> {
        Self::iter().filter(move |task| !task.rules(protocol).compared.is_empty())
    }
}

/// One task's rules under one protocol.
#[derive(Clone, Copy)]
pub struct Rules {
    // What a tool is asked.
    /// From the study's seed and a document's text to the text that the tool gets.
    pub input: fn(u64, &str) -> Cow<'_, str>,
    /// Whether a study may tell the tool each document's language.
    pub may_hint_language: bool,
    /// Whether a study may cut long documents into windows.
    pub may_chunk: bool,
    /// Whether a random tool is asked for several draws of each document.
    pub has_draws: bool,
    /// A task whose tools may enter too, since their answers can be read as this task's.
    pub also_enters: Option<Task>,

    // How its answers are counted.
    pub counted: Counted,
    /// Whether similarity, repair and judges come between the answers and the counting.
    pub is_judged: bool,
    /// Whether generated text is in all of the generator's languages, and not in English alone.
    pub needs_many_languages: bool,

    // How entries are compared.
    /// The measures that get averages and pairwise tests, the headline first.
    pub compared: &'static [MeasureId],
    /// The measures of a report's first table.
    pub shown: &'static [MeasureId],
    /// `None` where entries trade one thing for another, and so have no order.
    pub ranking: Option<Ranking>,
    /// What `tune` optimises unless the study says otherwise. `None` for a task that is not tuned.
    pub objective: Option<MeasureId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counted {
    /// Spans are matched to gold, in the columns of [`detect::counts::Count`].
    /// Text without gold gets no score.
    Spans,
    /// Each document earns [`crate::tally::Figures`].
    Figures,
}

/// What [`crate::ranking`] orders entries by.
#[derive(Clone, Copy, Debug)]
pub struct Ranking {
    pub headline: MeasureId,
    /// The measure that the study's budget limits.
    pub budgeted: Option<MeasureId>,
    /// No entry wins on the headline over a rival that is significantly lower on this.
    pub guard: Option<MeasureId>,
    pub admission: Admission,
}

/// Which entries get a rank on one dataset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// Those that are clean, and claim all its languages. One that is over the budget ranks last.
    CleanOnly,
    /// Those that are not excluded, keep within the budget and answer nearly every document.
    FitToDeploy,
}

/// The `input` of a task whose tools get the document as it is.
fn unchanged(_seed: u64, text: &str) -> Cow<'_, str> {
    Cow::Borrowed(text)
}
