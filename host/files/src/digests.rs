//! SHA-256 hashes of values, files and folders. Fingerprints and stored keys are made of these,
//! so no change here may alter a result.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use leakmeter_protocol::text::{sha256, sha256_hex};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::{Tree, source_files};

/// The hash of a value's JSON.
///
/// # Panics
/// If the type has no JSON form, as with a map whose keys are not text. Hashing nothing in its
/// place would give all such values one key.
pub fn hash_of(value: &impl Serialize) -> [u8; 32] {
    sha256(serde_json::to_vec(value).expect("only values with a JSON form are hashed"))
}

/// [`hash_of`], in hexadecimal.
pub fn digest(value: &impl Serialize) -> String {
    hex::encode(hash_of(value))
}

pub fn tree_digest(tree: &Tree) -> String {
    let hashes: Vec<_> = tree.iter().map(|(path, bytes)| (path, sha256_hex(bytes))).collect();
    digest(&hashes)
}

/// The hash of a file, or of the source files below a folder.
pub fn path_digest(path: &Path) -> Result<String> {
    if path.is_dir() {
        let mut hashes = Vec::new();
        for name in source_files(path, &|_| false)? {
            hashes.push((path_digest(&path.join(&name))?, name));
        }
        return Ok(digest(&hashes));
    }
    let mut hasher = Sha256::new();
    let hashed = File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut hasher));
    hashed.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(hex::encode(hasher.finalize()))
}
