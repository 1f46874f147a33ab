//! What a document says of the invented text in it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::document::is_default;

/// Invented text, such as a sentence with a value in it. In a document that has any, all else is unlabelled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Planting {
    pub start: u32,
    pub end: u32,
    pub variation: Variation,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decoy: Option<Decoy>,
    /// Masking all of it is no fault, as with a web address that holds a value.
    #[serde(default, skip_serializing_if = "is_default")]
    pub may_be_masked: bool,
}

/// A value that identifies nobody, and must stay.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decoy {
    pub kind: DecoyKind,
    pub start: u32,
    pub end: u32,
}

/// The one way in which a value differs from the plain case.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Variation {
    Plain,
    LowerCase,
    UpperCase,
    OriginAfrican,
    OriginArabic,
    OriginEastAsian,
    OriginHispanic,
    OriginSlavic,
    OriginSouthAsian,
    ScriptArabic,
    ScriptChinese,
    ScriptCyrillic,
    ScriptDevanagari,
    Password,
    Ipv6,
    NoSeparators,
    OtherSeparators,
    SpacedOut,
    LineBreak,
    SpokenDigits,
    Ocr,
    Json,
    JsonEscape,
    Path,
    Query,
    Markdown,
    Table,
    LongStart,
    LongDeep,
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DecoyKind {
    Uuid,
    Hash,
    Timestamp,
    Version,
    OrderNumber,
    CodeIdentifier,
}
