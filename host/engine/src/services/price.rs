//! What a service charges.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MILLION: f64 = 1e6;

/// In dollars. The parts add up.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Price {
    /// For each call.
    pub call: f64,
    /// For a million tokens sent.
    pub million_input_tokens: f64,
    /// For a million tokens received.
    pub million_output_tokens: f64,
    /// For a million characters of text.
    pub million_characters: f64,
    /// For a million bytes of text.
    pub million_bytes: f64,
    /// A call's characters or bytes are rounded up to a multiple of this.
    pub step: u64,
    /// A call counts as at least so many characters or bytes.
    pub least: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct TextSize {
    pub characters: u64,
    pub bytes: u64,
}

impl TextSize {
    pub fn of(text: &str) -> Self {
        Self { characters: text.chars().count() as u64, bytes: text.len() as u64 }
    }
}

impl Price {
    pub(super) fn is_sound(self) -> bool {
        let Self {
            call, million_input_tokens, million_output_tokens, million_characters, million_bytes, ..
        } = self;
        let parts = [call, million_input_tokens, million_output_tokens, million_characters, million_bytes];
        parts.iter().all(|part| part.is_finite() && *part >= 0.0)
    }

    pub fn of_call(self, text: TextSize, input_tokens: u64, output_tokens: u64) -> f64 {
        let step = self.step.max(1);
        let billed = |size: u64| (size.div_ceil(step) as f64 * step as f64).max(self.least as f64);
        let of_text =
            billed(text.characters) * self.million_characters + billed(text.bytes) * self.million_bytes;
        let of_tokens = input_tokens as f64 * self.million_input_tokens
            + output_tokens as f64 * self.million_output_tokens;
        self.call + (of_text + of_tokens) / MILLION
    }
}
