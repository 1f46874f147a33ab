//! The JSON files that leakmeter writes and reads back. Each format has a version of its own.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use leakmeter_protocol::scores::Scores;
use leakmeter_protocol::tracks::Frozen;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A file whose `format` field says which version of its layout it has.
pub trait Versioned: DeserializeOwned {
    /// The version that is written, and the newest that can be read. Raise it when an older
    /// leakmeter would misread the file, and go on reading every earlier one.
    const FORMAT: u32;
}

impl Versioned for Scores {
    const FORMAT: u32 = Self::FORMAT;
}

impl Versioned for Frozen {
    const FORMAT: u32 = Self::FORMAT;
}

pub fn json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Without indentation, which would be most of a file of scores.
pub fn dense_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Reads a file that leakmeter wrote, unless a newer release did.
pub fn read_json<T: Versioned>(path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let bytes = crate::read(path)?;
    let damaged = |error: serde_json::Error| {
        anyhow!("{}:{}: the file is damaged, or leakmeter did not write it", path.display(), error.line())
    };
    let head: Head = serde_json::from_slice(&bytes).map_err(damaged)?;
    ensure_readable(path, head.format, T::FORMAT)?;
    serde_json::from_slice(&bytes).map_err(damaged)
}

/// Refuses a file of a later format than `newest`.
pub fn ensure_readable(path: &Path, format: u32, newest: u32) -> Result<()> {
    let name = path.display();
    ensure!(
        format <= newest,
        "{name} has format {format}, and this leakmeter reads up to {newest}. Upgrade leakmeter"
    );
    Ok(())
}
