//! The controls: maskings that need no tool, and show what each measure gives with no skill or with all.

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use super::cleanup::{self, Typed};
use super::counts::PreparedGold;
use crate::labels::{Mapped, OUT_OF_SCOPE, TypeId};
use crate::text::placed_words;

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Control {
    MaskNothing,
    /// Each word that starts with a capital or holds a digit.
    MaskCapitals,
    /// Each annotator's gold, as a mask, against each other one's.
    OtherAnnotators,
    /// All gold that has a type, also outside the view.
    MaskGold,
    /// The whole text, as one person's name.
    MaskEverything,
}

impl Control {
    /// In the order in which tables show them.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::iter()
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The mask that it makes from this gold.
    pub(super) fn spans(self, gold: &PreparedGold, person: TypeId) -> Vec<Typed> {
        let text = &gold.text;
        match self {
            Self::MaskNothing => Vec::new(),
            Self::MaskCapitals => {
                let untyped = Mapped { kind: OUT_OF_SCOPE, name_part: false };
                let masked = placed_words(text, 0, text.len()).filter(|word| {
                    word.text.starts_with(char::is_uppercase) || word.text.contains(char::is_numeric)
                });
                cleanup::tidy(text, masked.map(|word| (word.start, word.end, untyped)))
            }
            Self::MaskGold | Self::OtherAnnotators => {
                gold.spans.iter().filter(|span| span.kind != OUT_OF_SCOPE).copied().collect()
            }
            Self::MaskEverything => {
                let person = Mapped { kind: person, name_part: false };
                cleanup::tidy(text, [(0, text.len(), person)])
            }
        }
    }
}
