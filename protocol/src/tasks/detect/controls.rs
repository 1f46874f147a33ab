//! The controls: maskings that need no tool, and show what each measure gives with no skill or with all.

use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use super::cleanup::{self, Typed};
use super::counts::Gold;
use crate::labels::{Mapped, OUT_OF_SCOPE, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Control {
    MaskNothing,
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

    pub(super) fn spans(self, gold: &Gold, person: TypeId) -> Vec<Typed> {
        match self {
            Self::MaskNothing => Vec::new(),
            Self::MaskGold => gold.spans.iter().filter(|span| span.kind != OUT_OF_SCOPE).copied().collect(),
            Self::MaskEverything => {
                let person = Mapped { kind: person, name_part: false };
                cleanup::tidy(&gold.text, [(0, gold.text.len(), person)])
            }
        }
    }
}
