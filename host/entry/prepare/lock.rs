//! An entry's lock file: a shipped one by name, or its own, made from `packages`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{node, python};
use crate::entry::{Entry, Kind};
use crate::home::Home;
use crate::{console, embedded, files};

#[derive(Clone)]
pub struct Lock {
    /// The name of the file, without any folder.
    pub name: String,
    pub text: String,
}

pub fn is_local(package: &str) -> bool {
    crate::entry::is_path(package)
        || (!package.contains("://") && [".whl", ".tar.gz", ".tgz"].iter().any(|end| package.ends_with(end)))
}

/// The ending of its kind's lock files, the shipped one that it gets by default, and the name of its own.
fn convention(entry: &Entry) -> Option<[&'static str; 3]> {
    match entry.manifest.run.kind() {
        Kind::Python(_) => Some(["txt", "sdk", "requirements.lock"]),
        Kind::Wasm(guest) if guest.ends_with(".py") => Some(["txt", "componentize", "requirements.lock"]),
        Kind::Node(_) => Some(["package-lock.json", "sdk", "package-lock.json"]),
        Kind::Onnx(_) | Kind::Noise(_) => Some(["txt", "onnx", ""]),
        _ => None,
    }
}

pub fn shipped(name: &str) -> Option<Lock> {
    embedded::text(&format!("envs/{name}")).map(|text| Lock { name: name.into(), text: text.into() })
}

/// Where the entry keeps its lock file, unless it uses a shipped one.
pub fn own_path(entry: &Entry) -> Option<PathBuf> {
    let ([ending, _, own], run) = (convention(entry)?, &entry.manifest.run);
    match &run.env {
        _ if own.is_empty() => None,
        Some(name) if shipped(&format!("{name}.{ending}")).is_some() && !entry.beside(name).is_file() => None,
        Some(name) if entry.folder.is_some() => Some(entry.beside(name)),
        None if !run.packages.is_empty() => Some(entry.beside(own)),
        _ => None,
    }
}

pub fn read(entry: &Entry) -> Result<Option<Lock>> {
    if entry.pinned_lock.is_some() {
        return Ok(entry.pinned_lock.clone());
    }
    if let Kind::Rust(manifest) = entry.manifest.run.kind() {
        let text = files::read_text(&entry.beside(manifest).with_file_name("Cargo.lock")).ok();
        return Ok(text.map(|text| Lock { name: "Cargo.lock".into(), text }));
    }
    let Some([ending, default, _]) = convention(entry) else { return Ok(None) };
    let Some(path) = own_path(entry) else {
        let name = format!("{}.{ending}", entry.manifest.run.env.as_deref().unwrap_or(default));
        return shipped(&name).map(Some).with_context(|| format!("there is no shipped lock file {name}"));
    };
    let text = files::read_text(&path)
        .context("the entry's `env` is missing. List its `packages` in [run], and leakmeter writes it")?;
    Ok(Some(Lock { name: path.file_name().unwrap_or_default().to_string_lossy().into(), text }))
}

/// Writes the entry's own lock file if there is none, or if it was made from other packages.
/// One that leakmeter did not write is left alone.
pub fn write_if_stale(entry: &Entry, home: &Home) -> Result<()> {
    const MARK: &str = "Locked by leakmeter from packages";
    let packages = &entry.manifest.run.packages;
    let Some(path) = own_path(entry).filter(|_| !packages.is_empty() && entry.pinned_lock.is_none()) else {
        return Ok(());
    };
    let locals = entry.local_packages();
    let requirements = locals
        .iter()
        .flat_map(|local| [local.clone(), local.join("pyproject.toml"), local.join("setup.py")])
        .filter(|file| file.is_file());
    let requirements = requirements.map(|file| files::path_digest(&file)).collect::<Result<Vec<_>>>()?;
    let stamp = format!("{MARK} {}", &files::digest(&(packages, requirements))[..16]);
    if files::read_text(&path).is_ok_and(|text| text.contains(&stamp) || !text.contains(MARK)) {
        return Ok(());
    }
    let text = match entry.manifest.run.kind() {
        Kind::Node(_) => node::lock(entry, &stamp)?,
        _ => format!("# {stamp}\n{}", python::lock(entry, home)?),
    };
    files::write(&path, text.as_bytes())?;
    console::note(format_args!("Wrote {}", path.display()));
    Ok(())
}
