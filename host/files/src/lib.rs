//! Reading, hashing and atomically writing files; the home; and the files that the binary carries.
//!
//! This crate is internal to leakmeter. Its interface may change in any release.

mod digests;
pub mod embedded;
mod home;
pub mod outputs;
pub mod outside;
mod removal;
pub mod scratch;
pub mod toml_file;
pub mod upgrade;
mod versioned;
pub mod written;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
pub use digests::{digest, hash_of, path_digest, tree_digest};
pub use home::{Home, InUse};
use leakmeter_protocol::text::sha256_hex;
pub use removal::remove;
pub use versioned::{Versioned, dense_json, ensure_readable, gzipped_json, json, read_json, read_unpacked};

/// Contents by relative path.
pub type Tree = BTreeMap<String, Vec<u8>>;

/// Whether a build or a tool left this folder beside source files. `build` and `dist` are by-products
/// of a Python project, but they are what a Node package runs.
fn is_by_product(folder: &Path) -> bool {
    let name = last_name(folder);
    let beside = |file| folder.with_file_name(file).exists();
    match &*name {
        "node_modules" | "__pycache__" => true,
        "build" | "dist" if beside("pyproject.toml") || beside("setup.py") => true,
        "target" if beside("Cargo.toml") => true,
        _ => {
            name.ends_with(".egg-info")
                || ["pyvenv.cfg", "CACHEDIR.TAG", "CMakeCache.txt"]
                    .iter()
                    .any(|mark| folder.join(mark).exists())
        }
    }
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// A settings file as text, whichever byte-order mark it was saved with.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read(path)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "{} is not UTF-8. Save it as UTF-8", path.display());
    Ok(text.into_owned())
}

/// A reader sees the old file or the new one, never a part.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(0o666, path, bytes)
}

/// For a file that holds text from documents: only its owner can read it.
pub fn write_private(path: &Path, bytes: &[u8]) -> Result<()> {
    write_with(0o600, path, bytes)
}

fn write_with(mode: u32, path: &Path, bytes: &[u8]) -> Result<()> {
    let attempt = || -> std::io::Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let (draft, mut file) = scratch::Scratch::file(folder, mode)?;
        file.write_all(bytes)?;
        draft.keep_as(path)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Whether a walk through source files takes this item.
fn is_source(item: &walkdir::DirEntry) -> bool {
    let is_hidden = item.file_name().to_string_lossy().starts_with('.');
    let by_product = item.file_type().is_dir() && is_by_product(item.path());
    item.depth() == 0 || !(is_hidden || by_product)
}

/// Relative paths in order, without hidden files, by-products and whatever `skip` names.
/// A linked file is among them, and the files of a linked folder are not.
pub fn source_files(folder: &Path, skip: &dyn Fn(&Path) -> bool) -> Result<Vec<String>> {
    let wanted = |item: &walkdir::DirEntry| is_source(item) && (item.depth() == 0 || !skip(item.path()));
    let mut names = Vec::new();
    for item in walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(wanted) {
        let item = item.with_context(|| format!("cannot read {}", folder.display()))?;
        if item.path().is_file() {
            names.push(item.path().strip_prefix(folder)?.to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

/// Scripts and programs come out executable.
pub fn write_tree(folder: &Path, tree: &Tree) -> Result<()> {
    for (name, bytes) in tree {
        write(&folder.join(name), bytes)?;
        if bytes.starts_with(b"#!") || bytes.starts_with(b"\x7fELF") {
            fs::set_permissions(folder.join(name), fs::Permissions::from_mode(0o755))?;
        }
    }
    Ok(())
}

pub fn size(path: &Path) -> u64 {
    let files = walkdir::WalkDir::new(path).into_iter().flatten().filter(|item| item.file_type().is_file());
    files.filter_map(|item| item.metadata().ok()).map(|metadata| metadata.len()).sum()
}

/// A path's last component, or nothing for one such as `/` that has none.
pub fn last_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// A name that is safe as one component of a path, and distinct for distinct names.
pub fn file_name(name: &str) -> String {
    let safe: String = name
        .chars()
        .take(60)
        .map(|c| if c.is_ascii_alphanumeric() || "-_@.".contains(c) { c } else { '_' })
        .collect();
    if safe == name && !name.starts_with('.') {
        safe
    } else {
        format!("{}-{}", safe.trim_start_matches('.'), &sha256_hex(name)[..8])
    }
}
