//! An entry's lock file: a shipped one by name, or its own, made from `packages`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use leakmeter_files as files;

use super::lock_file::{Lock, shipped};
use crate::entry::{Entry, EntryKind};

/// How a kind of entry names its lock files.
struct Convention {
    /// Of the shipped ones.
    ending: &'static str,
    /// The shipped one that an entry gets unless it names another.
    default: &'static str,
    /// The name of an entry's own, where it can have one.
    own: Option<&'static str>,
}

fn convention(entry: &Entry) -> Option<Convention> {
    let python = |default| Convention { ending: "txt", default, own: Some("requirements.lock") };
    match entry.manifest.run.kind() {
        EntryKind::Python(_) => Some(python("sdk")),
        EntryKind::Wasm(guest) if guest.ends_with(".py") => Some(python("componentize")),
        EntryKind::Node(_) => {
            Some(Convention { ending: "package-lock.json", default: "sdk", own: Some("package-lock.json") })
        }
        EntryKind::Onnx(_) | EntryKind::Noise(_) => Some(Convention { own: None, ..python("onnx") }),
        EntryKind::Transformers(_) => Some(python("transformers")),
        EntryKind::Wasm(_) | EntryKind::Rust(_) | EntryKind::Command | EntryKind::Server(_) => None,
        EntryKind::Combination => None,
        EntryKind::Patterns
        | EntryKind::Filter
        | EntryKind::Http(_)
        | EntryKind::Llm(_)
        | EntryKind::Cloud(_) => None,
    }
}

/// Where the entry keeps its lock file, unless it uses a shipped one.
pub fn own_path(entry: &Entry) -> Option<PathBuf> {
    let Convention { ending, own, .. } = convention(entry)?;
    let own = own?;
    let run = &entry.manifest.run;
    match &run.env {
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
    if let EntryKind::Rust(manifest) = entry.manifest.run.kind() {
        let text = files::read_text(&entry.beside(manifest).with_file_name("Cargo.lock")).ok();
        return Ok(text.map(|text| Lock { name: "Cargo.lock".into(), text }));
    }
    let Some(Convention { ending, default, .. }) = convention(entry) else { return Ok(None) };
    let Some(path) = own_path(entry) else {
        let name = format!("{}.{ending}", entry.manifest.run.env.as_deref().unwrap_or(default));
        return shipped(&name).map(Some).with_context(|| format!("there is no shipped lock file {name}"));
    };
    let text = files::read_text(&path)
        .context("the entry's `env` is missing. List its `packages` in [run], and leakmeter writes it")?;
    Ok(Some(Lock { name: files::last_name(&path).into(), text }))
}
