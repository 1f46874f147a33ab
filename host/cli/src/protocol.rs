//! The choice of protocol, as flags and results show it.

use leakmeter_protocol::Protocol;
use serde_json::Value;

use crate::console;

pub const HELP: &str =
    "The version of the rules: 2, or 1 for the first release's results [default: the study's, or else 2]";

pub fn parse(word: &str) -> Result<Protocol, String> {
    let number: u32 = word.parse().map_err(|_| "write its number, as in --protocol 2")?;
    Protocol::try_from(number).map_err(|unknown| unknown.to_string())
}

/// Tells whoever is still on protocol 1 why to move, and how.
pub fn advise(protocol: Protocol) {
    if protocol == Protocol::V1 {
        console::note(
            "note: this is protocol 1, where masking one letter of each word can win; protocol 2 counts every \
             value left readable. To move, run (and tune) with --protocol 2, or put `protocol = 2` in the study.",
        );
    }
}

/// Protocol 1's output never had the field, and keeps its bytes.
pub fn named(mut fields: Value, protocol: Protocol) -> Value {
    if protocol != Protocol::V1 {
        fields["protocol"] = protocol.number().into();
    }
    fields
}
