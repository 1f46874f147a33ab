//! The JSON files that leakmeter writes and reads back. Each kind has a format of its own.

use std::io::{BufWriter, Read};
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use leakmeter_protocol::scores::Scores;
use leakmeter_protocol::tracks::Frozen;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::upgrade::{self, History};

const DAMAGED: &str = "the file is damaged, or leakmeter did not write it";

/// A file whose `format` field says which version of its layout it has.
pub trait Versioned: DeserializeOwned {
    const HISTORY: History = History::UNCHANGED;
    const FORMAT: u32 = Self::HISTORY.format();

    /// Works out what follows from the rest, where an earlier release did not store it.
    fn complete(&mut self) {}
}

impl Versioned for Scores {
    const FORMAT: u32 = Self::FORMAT;

    fn complete(&mut self) {
        upgrade::scores(self);
    }
}

impl Versioned for Frozen {
    const HISTORY: History = History::FROZEN;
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

/// For a file whose name ends in `.gz`.
pub fn gzipped_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut writer = BufWriter::with_capacity(1 << 16, GzEncoder::new(Vec::new(), Compression::fast()));
    serde_json::to_writer(&mut writer, value)?;
    Ok(writer.into_inner().map_err(std::io::Error::from)?.finish()?)
}

/// A file whose name ends in `.gz` or `.zst` is unpacked, and any other is read as it is.
pub fn read_unpacked(path: &Path) -> Result<Vec<u8>> {
    // A stranger's bundle must not fill the memory. A file that is cut here reads as damaged.
    const MOST_BYTES: u64 = 4 << 30;
    let (stored, mut bytes) = (crate::read(path)?, Vec::new());
    let unpacked = match path.extension().and_then(|ending| ending.to_str()) {
        Some("gz") => GzDecoder::new(&stored[..]).read_to_end(&mut bytes),
        Some("zst") => zstd::Decoder::new(&stored[..])?.take(MOST_BYTES).read_to_end(&mut bytes),
        _ => return Ok(stored),
    };
    unpacked.map_err(|_| anyhow!("{}: {DAMAGED}", path.display()))?;
    Ok(bytes)
}

/// Reads a file that this release or an earlier one wrote, as today's format.
pub fn read_json<T: Versioned>(path: &Path) -> Result<T> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    let (name, bytes) = (path.display(), read_unpacked(path)?);
    let damaged = |error: serde_json::Error| anyhow!("{name}:{}: {DAMAGED}", error.line().max(1));
    let Head { format } = serde_json::from_slice(&bytes).map_err(damaged)?;
    ensure_readable(path, format, T::FORMAT)?;
    let read = if format == T::FORMAT {
        serde_json::from_slice(&bytes)
    } else {
        let mut earlier = serde_json::from_slice(&bytes).map_err(damaged)?;
        T::HISTORY.upgrade(format, &mut earlier);
        serde_json::from_value(earlier)
    };
    let mut file: T = read.map_err(damaged)?;
    file.complete();
    Ok(file)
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
