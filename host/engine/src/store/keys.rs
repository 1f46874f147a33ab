//! The two halves of the key under which the store keeps a reply: who gave it, and to what.
//! Each is the hash of a value's JSON, so a change to any of those values loses what is stored.

use leakmeter_files::hash_of;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ToolKey(pub(super) [u8; 32]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AskKey(pub(super) [u8; 32]);

impl ToolKey {
    pub fn of(tool: &impl Serialize) -> Self {
        Self(hash_of(tool))
    }
}

impl AskKey {
    pub fn of(ask: &impl Serialize) -> Self {
        Self(hash_of(ask))
    }

    /// One hash of all these keys, in order.
    pub fn hash_all(keys: &[Self]) -> [u8; 32] {
        let bytes: Vec<[u8; 32]> = keys.iter().map(|key| key.0).collect();
        leakmeter_protocol::text::sha256(bytes.as_flattened())
    }
}
