//! From a name or a folder to the entry, with its files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use leakmeter_files as files;
use leakmeter_files::outputs::is_result;
use leakmeter_files::{Home, Tree, embedded};
use leakmeter_messages::wording;

use super::manifest::{EntryManifest, is_path};
use super::{Entry, MANIFEST, lock, manifest};

const MOST_BYTES: u64 = 2 << 30;

/// The folders that `adapter add` registered, by name.
pub fn registered(home: &Home) -> BTreeMap<String, PathBuf> {
    let links = std::fs::read_dir(home.root().join("entries")).into_iter().flatten().flatten();
    links
        .filter_map(|link| Some((link.file_name().into_string().ok()?, link.path().read_link().ok()?)))
        .collect()
}

fn shipped_files(name: &str) -> Tree {
    let mut own = embedded::tree(&format!("adapters/{name}"));
    let manifest = own
        .remove(MANIFEST)
        .and_then(|bytes| toml::from_slice::<toml::Table>(&bytes).ok())
        .unwrap_or_default();
    manifest
        .get("extends")
        .and_then(toml::Value::as_str)
        .map(shipped_files)
        .unwrap_or_default()
        .into_iter()
        .chain(own)
        .collect()
}

impl Entry {
    /// `private` are files and folders that must not reach the tool, even from within its own folder.
    pub fn find(reference: &str, home: &Home, private: &[PathBuf]) -> Result<Self> {
        if let (Some(name), old) = leakmeter_study::second_name(reference) {
            ensure!(
                manifest::is_valid_name(name),
                "`{name}` cannot name an entry. Use letters, digits, `-`, `_` and `.`"
            );
            let mut entry = Self::find(old, home, private)?;
            entry.manifest.name = name.into();
            entry.reference = format!("{name}={}", entry.reference);
            return Ok(entry);
        }
        if let Some(text) =
            embedded::find(&format!("adapters/{reference}/{MANIFEST}")).filter(|_| !reference.contains('/'))
        {
            let files = shipped_files(reference);
            let manifest = EntryManifest::parse(reference, text, |_, file| files.contains_key(file))?;
            return Ok(Self { reference: reference.into(), ..Self::built_in(manifest, files) });
        }
        let known = registered(home);
        let folder = known.get(reference).map_or(Path::new(reference), PathBuf::as_path);
        let folder = if folder.ends_with(MANIFEST) { folder.parent().unwrap_or(folder) } else { folder };
        if folder.join(MANIFEST).is_file() {
            return Self::read(folder, private);
        }
        ensure!(
            !folder.is_dir(),
            "{} has no {MANIFEST}. `leakmeter adapter new NAME` writes an entry to start from",
            folder.display()
        );
        ensure!(
            !known.contains_key(reference),
            "the entry `{reference}` was registered at {}, which is gone. Add it again",
            folder.display()
        );
        let suggestion = wording::suggestion(
            reference,
            embedded::entry_names().map(|name| -> &str { name }).chain(known.keys().map(String::as_str)),
        );
        bail!(
            "unknown entry `{reference}`.{suggestion} Give an entry's folder, or a name from \
             `leakmeter adapter list`"
        )
    }

    pub(super) fn read(folder: &Path, private: &[PathBuf]) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let inherited =
            |manifest: &EntryManifest| manifest.extends.as_deref().map(shipped_files).unwrap_or_default();
        let has_file = |manifest: &EntryManifest, file: &str| {
            folder.join(file).is_file() || inherited(manifest).contains_key(file)
        };
        let manifest =
            EntryManifest::parse(&path.display().to_string(), &files::read_text(&path)?, has_file)?;
        let folder = path.canonicalize()?.parent().context("the entry has no folder")?.to_owned();
        let model_folder = [&manifest.run.onnx, &manifest.run.transformers, &manifest.model.name]
            .into_iter()
            .flatten()
            .find(|name| is_path(name))
            .map(|name| folder.join(name));
        let files = inherited(&manifest);
        let mut entry = Self {
            folder: Some(folder.clone()),
            reference: folder.display().to_string(),
            model_folder,
            ..Self::built_in(manifest, files)
        };
        if entry.manifest.run.combine.is_some() {
            return Ok(entry);
        }
        let names = entry.own_file_names(&folder, private)?;
        let size: u64 = names.iter().map(|name| files::size(&folder.join(name))).sum();
        ensure!(
            size <= MOST_BYTES,
            "{} holds over 2 GiB, which is the limit. Keep models elsewhere, and name them in [model] \
             or `reads`",
            folder.display()
        );
        for name in names {
            entry.files.insert(name.clone(), files::read(&folder.join(name))?);
        }
        Ok(entry)
    }

    /// The files in its folder that make up the tool.
    fn own_file_names(&self, folder: &Path, private: &[PathBuf]) -> Result<Vec<String>> {
        let run = &self.manifest.run;
        // These are hashed on their own, or are no part of the tool.
        let mut apart = self.local_packages();
        apart.extend(self.model_folder.clone());
        apart.extend(lock::own_path(self));
        apart.extend_from_slice(private);
        let apart: Vec<PathBuf> =
            apart.iter().filter_map(|path| path.canonicalize().ok()).filter(|path| path != folder).collect();
        let skip = |path: &Path| {
            let is_record = [".md", ".frozen.json"].iter().any(|end| path.to_string_lossy().ends_with(end));
            let is_cargo_lock = run.rust.is_some() && path.ends_with("Cargo.lock");
            let is_apart = path.canonicalize().is_ok_and(|real| apart.contains(&real));
            is_result(path) || is_record || is_cargo_lock || is_apart || path == folder.join(MANIFEST)
        };
        let mut names = files::source_files(folder, &skip)?;

        // A program or component is often named where it was built, under `target/`.
        let mut named = run.words();
        named.extend([&run.wasm, &run.node, &run.python].into_iter().flatten().cloned());
        for name in named {
            let path = folder.join(&name);
            let is_inside = !name.starts_with('/') && !name.contains("..");
            if is_inside && path.is_file() && !skip(&path) {
                names.push(name.trim_start_matches("./").to_owned());
            }
        }
        Ok(names)
    }
}
