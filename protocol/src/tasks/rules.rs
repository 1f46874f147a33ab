//! What each task declares of itself.

use std::borrow::Cow;

use super::task::Task;
use crate::measures::MeasureId;

/// One task's rules, up to its tally.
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

/// The `input` of a task whose tools get the document as it is.
pub(super) fn unchanged(_seed: u64, text: &str) -> Cow<'_, str> {
    Cow::Borrowed(text)
}
