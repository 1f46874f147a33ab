//! The prepare phase: it installs an entry's environment and models, with the network and no data.

mod build;
pub mod lock;
mod node;
mod python;
mod step;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Entry, Kind};
use crate::embedded;
use crate::files::{self, Tree};
use crate::home::Home;
use python::Python;

const ONNX_SCRIPTS: &str = "adapters/runners/onnx/prepare";
/// The status with which the script that fetches a model says that it must be exported.
const NEEDS_EXPORT: i32 = 3;

/// How to start an entry that has been installed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Prepared {
    pub command: Vec<String>,
    /// Set instead of a command, for a server that the user started.
    pub server: Option<String>,
    pub folder: PathBuf,
    pub environment: BTreeMap<String, String>,
    /// What was installed for it, apart from its models.
    pub installed: Vec<PathBuf>,
    /// What else it may read, beyond the system's libraries.
    pub reads: Vec<PathBuf>,
    pub models: Option<PathBuf>,
    /// Where its model came from.
    pub origin: Option<String>,
    /// The SDK or runner, and the interpreter. It enters the answer key.
    pub runtime: String,
}

fn text(path: &Path) -> String {
    path.display().to_string()
}

/// A folder's name: something to know it by, then the hash of what it holds.
fn named(hint: &str, content: &impl Serialize) -> String {
    format!("{}-{}", files::file_name(hint), &files::digest(content)[..16])
}

fn unpack(home: &Home, hint: &str, tree: &Tree) -> Result<PathBuf> {
    home.once("code", &named(hint, &files::tree_digest(tree)), |folder| files::write_tree(folder, tree))
}

fn sources(folders: &[&str]) -> String {
    files::digest(&Vec::from_iter(folders.iter().map(|folder| files::tree_digest(&embedded::tree(folder)))))
}

/// The program of a `command` entry, when it is not one of the entry's own files.
pub fn outside_program(entry: &Entry, program: &str) -> Option<PathBuf> {
    match program.contains('/') {
        _ if entry.files.contains_key(program.trim_start_matches("./")) => None,
        true => Some(entry.beside(program)).filter(|path| path.is_file()),
        false => which::which(program).ok(),
    }
}

/// The folders that a program needs: its installation, and for a virtual environment its Python's.
fn installation(program: &Path) -> Vec<PathBuf> {
    let too_wide = |folder: &Path| {
        std::env::home_dir().is_some_and(|home| {
            home.starts_with(folder) || [".local", ".cargo"].iter().any(|own| home.join(own) == folder)
        })
    };
    let prefix = |program: PathBuf| match program.parent() {
        Some(bin) if bin.ends_with("bin") || bin.ends_with("shims") => {
            bin.parent().filter(|prefix| !too_wide(prefix)).map_or(program.clone(), Into::into)
        }
        _ => program,
    };
    [Some(program.to_owned()), program.canonicalize().ok()].into_iter().flatten().map(prefix).collect()
}

pub fn prepare(entry: &Entry, home: &Home, cuda: bool) -> Result<Prepared> {
    let run = &entry.manifest.run;
    let hint = entry.family();
    lock::write_if_stale(entry, home)?;
    let mut prepared = Prepared { environment: run.environment.clone(), ..Prepared::default() };
    prepared.reads.extend(run.reads.iter().map(|path| entry.beside(path)));
    prepared.folder = unpack(home, hint, &entry.files)?;
    let runner = |prepared: &mut Prepared, name: &str, arguments: [String; 2]| {
        let own = std::env::current_exe().context("cannot find leakmeter's own program")?;
        prepared.command = [text(&own), format!("serve-{name}")]
            .into_iter()
            .chain(arguments)
            .filter(|word| !word.is_empty())
            .collect();
        prepared.runtime = sources(&[&format!("adapters/runners/{name}/src"), "adapters/sdk/rust/src"]);
        prepared.reads.push(own);
        anyhow::Ok(())
    };
    match run.kind() {
        Kind::Endpoint(address) => prepared.server = Some(address.into()),
        Kind::Command => {
            prepared.command = run.words();
            let program = prepared.command[0].clone();
            let found = outside_program(entry, &program)
                .inspect(|program| prepared.reads.extend(installation(program)));
            let found = found.or(Some(prepared.folder.join(&program)).filter(|own| own.is_file()));
            prepared.command[0] = text(&found.with_context(|| {
                format!("there is no program `{program}` in the entry's folder or on PATH")
            })?);
        }
        Kind::Python(script) => {
            let python = Python::of_entry(entry, home)?;
            let sdk: Tree = embedded::tree("adapters/sdk/python")
                .into_iter()
                .filter(|(path, _)| path.starts_with("leakmeter_adapter/"))
                .collect();
            let sdk_folder = unpack(home, "python-sdk", &sdk)?;
            prepared.environment.insert("PYTHONPATH".into(), text(&sdk_folder));
            if let Some(script) = &run.prepare {
                let fetch = |folder: &Path| {
                    python.script(&prepared.folder.join(script), entry, folder, &prepared.environment).run()
                };
                prepared.models =
                    Some(models(entry, home, (&python.folder, entry.files.get(script)), fetch)?);
            }
            prepared.command = vec![text(&python.program()), script.into()];
            prepared.runtime = format!("{} {}", python.version, files::tree_digest(&sdk));
            prepared.reads.extend([sdk_folder, python.base]);
            prepared.installed.push(python.folder);
        }
        Kind::Node(script) => {
            let node = node::install(entry, home)?;
            // Node looks for packages beside the script, so this copy is tied to its environment.
            prepared.folder = home.once(
                "code",
                &named(hint, &(files::tree_digest(&entry.files), &node.folder)),
                |folder| {
                    files::write_tree(folder, &entry.files)?;
                    Ok(std::os::unix::fs::symlink(
                        node.folder.join("node_modules"),
                        folder.join("node_modules"),
                    )?)
                },
            )?;
            prepared.command = vec![text(&node.program), script.into()];
            prepared.runtime = format!("{} {}", node.version, sources(&["adapters/sdk/node"]));
            prepared.reads.extend(installation(&node.program));
            prepared.installed.push(node.folder);
        }
        Kind::Rust(cargo) => {
            let program = build::rust_program(entry, home, cargo)?;
            prepared.command = vec![text(&program)];
            prepared.runtime = files::path_digest(&program)?;
            prepared.installed.push(program);
        }
        Kind::Wasm(source) => {
            let compiled = build::component(entry, home, source)?;
            runner(&mut prepared, "wasm", [text(&compiled), String::new()])?;
            prepared.installed.push(compiled);
        }
        Kind::Onnx(_) => {
            let runtime = Python::shipped(if cuda { "onnx-gpu" } else { "onnx" }, home)?;
            let fetch = |folder: &Path| {
                let scripts = unpack(home, "onnx-scripts", &embedded::tree(ONNX_SCRIPTS))?;
                if !runtime
                    .script(&scripts.join("fetch.py"), entry, folder, &run.environment)
                    .run_unless(NEEDS_EXPORT)?
                {
                    Python::shipped("onnx-export", home)?
                        .script(&scripts.join("export.py"), entry, folder, &run.environment)
                        .run()?;
                }
                Ok(())
            };
            let (model, library) =
                (models(entry, home, ("onnx", sources(&[ONNX_SCRIPTS])), fetch)?, runtime.onnx_runtime()?);
            runner(&mut prepared, "onnx", [text(&model), text(&library)])?;
            prepared.runtime += &library.file_name().unwrap_or_default().to_string_lossy();
            prepared.environment.insert("ORT_DISABLE_TELEMETRY".into(), "1".into());
            prepared.installed.extend(library.parent().map(Into::into));
            prepared.models = Some(model);
        }
        Kind::Noise(mechanism) => {
            let vectors = match entry.model_folder.clone().filter(|given| given.is_file()) {
                Some(file) => file.canonicalize()?,
                None => {
                    let extract = |folder: &Path| {
                        let scripts = unpack(home, "onnx-scripts", &embedded::tree(ONNX_SCRIPTS))?;
                        Python::shipped("onnx", home)?
                            .script(&scripts.join("vectors.py"), entry, folder, &run.environment)
                            .run()
                    };
                    prepared
                        .models
                        .insert(models(entry, home, ("vectors", sources(&[ONNX_SCRIPTS])), extract)?)
                        .join("vectors.txt")
                }
            };
            runner(&mut prepared, "noise", [mechanism.into(), text(&vectors)])?;
            prepared.reads.push(vectors);
        }
    }
    if let Some(models) = &prepared.models {
        prepared.environment.insert("LEAKMETER_MODELS".into(), text(models));
        prepared.origin =
            std::fs::read_to_string(models.join("origin.txt")).ok().map(|origin| origin.trim().into());
    }
    Ok(prepared)
}

/// The folder that `fetch` fills for this model. Entries with the same model and `recipe` share it.
fn models(
    entry: &Entry,
    home: &Home,
    recipe: impl Serialize,
    fetch: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let name = entry.manifest.model_name();
    if let Some(given) = &entry.model_folder {
        ensure!(given.exists(), "there is no model at {}", given.display());
    }
    let given = entry.model_folder.as_deref().map(files::path_digest).transpose()?;
    let hint = name.and_then(|name| name.rsplit('/').next()).unwrap_or("model");
    home.once("models", &named(hint, &(recipe, name, &entry.manifest.model.revision, given)), fetch)
}
