//! The versions of the protocol.
//!
//! A released version never changes: its scores keep their bytes. A new rule or measure belongs to
//! a new variant here, and every `match` on the protocol then has to say what that version does.

use std::fmt;

use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoEnumIterator};

use crate::measures::{Better, MeasureId, OnFailure};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, EnumIter)]
#[serde(into = "u32", try_from = "u32")]
pub enum Protocol {
    V1,
    /// Ranks detectors by the values that they miss, and guards the verdict against tricks.
    V2,
}

impl Protocol {
    /// What a command runs when nothing chooses another.
    pub const LATEST: Self = Self::V2;

    pub fn all() -> impl Iterator<Item = Self> {
        Self::iter()
    }

    pub fn number(self) -> u32 {
        match self {
            Self::V1 => 1,
            Self::V2 => 2,
        }
    }

    /// Whether this version's scores hold the measure.
    pub fn has(self, measure: MeasureId) -> bool {
        measure.declaration().since <= self
    }

    /// Which way this version lets a measure win a pair.
    pub fn better(self, measure: MeasureId) -> Better {
        match (self, measure.declaration().better) {
            // Protocol 1 named a winner on similarity too, and its published scores must stand.
            (Self::V1, Better::Neither) => Better::Higher,
            (Self::V1 | Self::V2, declared) => declared,
        }
    }

    /// What a document scores on the measure when the tool failed on it.
    pub fn on_failure(self, measure: MeasureId) -> OnFailure {
        let declaration = measure.declaration();
        match self {
            // Protocol 1 left a failed rewrite out of these, so that failing could raise a mean.
            Self::V1 if declaration.counts_failures_since > self => OnFailure::LeftOut,
            Self::V1 | Self::V2 => declaration.on_failure,
        }
    }
}

impl From<Protocol> for u32 {
    fn from(protocol: Protocol) -> Self {
        protocol.number()
    }
}

impl TryFrom<u32> for Protocol {
    type Error = UnknownProtocol;

    fn try_from(number: u32) -> Result<Self, UnknownProtocol> {
        Self::all().find(|protocol| protocol.number() == number).ok_or(UnknownProtocol(number))
    }
}

#[derive(Debug)]
pub struct UnknownProtocol(pub u32);

impl fmt::Display for UnknownProtocol {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let latest = Protocol::LATEST.number();
        let advice =
            if self.0 > latest { "Choose one of those, or upgrade leakmeter" } else { "Choose one of those" };
        write!(out, "this leakmeter does not know protocol {}, only 1 to {latest}. {advice}", self.0)
    }
}

impl std::error::Error for UnknownProtocol {}
