//! What a redactor makes of one text.

use leakmeter_protocol::document::Span;
use leakmeter_protocol::redaction::Mask;

/// Why a text has no masks. It holds nothing of the text.
#[derive(Clone, Debug)]
pub enum Unmasked {
    /// The fault lies with this text.
    Failed(String),
    /// A tool does not run, so other texts would fail too.
    Down(String),
}

impl std::fmt::Display for Unmasked {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (Self::Failed(why) | Self::Down(why)) = self;
        out.write_str(why)
    }
}

impl std::error::Error for Unmasked {}

#[derive(Clone, Default)]
pub struct Masked {
    pub masks: Vec<Mask>,
    /// What the tools themselves gave, under those of their labels that they declare.
    pub finds: Vec<Span>,
}
