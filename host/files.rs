//! Reading, hashing and atomically writing files and small trees of files.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use leakmeter_protocol::FORMAT;
use leakmeter_protocol::text::sha256_hex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

/// Contents by relative path.
pub type Tree = BTreeMap<String, Vec<u8>>;

/// Whether a build or a tool left this folder beside source files. `build` and `dist` are by-products
/// of a Python project, but they are what a Node package runs.
fn is_by_product(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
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
        let mut file =
            tempfile::Builder::new().permissions(fs::Permissions::from_mode(mode)).tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

pub fn json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec_pretty(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// Without indentation, which would be most of a file of scores.
pub fn dense_json(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok([serde_json::to_vec(value)?, b"\n".into()].concat())
}

/// Reads a file that leakmeter wrote, unless a newer release did.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    let (bytes, name) = (read(path)?, path.display());
    let damaged = |error: serde_json::Error| {
        anyhow::anyhow!("{name}:{}: the file is damaged, or leakmeter did not write it", error.line())
    };
    let format = serde_json::from_slice::<Versioned>(&bytes).map_err(damaged)?.format;
    ensure!(
        format <= FORMAT,
        "{name} has format {format}, and this leakmeter reads up to {FORMAT}. Upgrade leakmeter"
    );
    serde_json::from_slice(&bytes).map_err(damaged)
}

/// The hash of anything that serialises the same way each time.
pub fn digest(value: &impl Serialize) -> String {
    sha256_hex(serde_json::to_vec(value).unwrap_or_default())
}

pub fn tree_digest(tree: &Tree) -> String {
    digest(&tree.iter().map(|(path, bytes)| (path, sha256_hex(bytes))).collect::<Vec<_>>())
}

/// The hash of a file, or of the source files below a folder.
pub fn path_digest(path: &Path) -> Result<String> {
    if path.is_dir() {
        let hashes = source_files(path, &|_| false)?
            .into_iter()
            .map(|name| Ok((path_digest(&path.join(&name))?, name)));
        return Ok(digest(&hashes.collect::<Result<Vec<_>>>()?));
    }
    let mut hasher = Sha256::new();
    let hashed = fs::File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut hasher));
    hashed.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(hex::encode(hasher.finalize()))
}

/// Relative paths in order, without hidden files, by-products and whatever `skip` names.
pub fn source_files(folder: &Path, skip: &dyn Fn(&Path) -> bool) -> Result<Vec<String>> {
    let wanted = |item: &walkdir::DirEntry| {
        let name = item.file_name().to_string_lossy();
        let by_product = item.file_type().is_dir() && is_by_product(item.path());
        item.depth() == 0 || !(name.starts_with('.') || by_product || skip(item.path()))
    };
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

/// What is not there is not an error.
pub fn remove(path: &Path) -> Result<()> {
    match if path.is_dir() && !path.is_symlink() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", path.display()))
        }
        _ => Ok(()),
    }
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
