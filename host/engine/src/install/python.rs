//! Python environments, made by uv from a lock file. The system's Python is never changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use leakmeter_files as files;
use leakmeter_files::embedded;

use super::installer::{Installer, folder_name, package_hashes};
use super::interpreter::{VERSIONS, interpreter, uv};
use super::pytorch;
use super::step::Step;
use crate::entry::lock_file::Lock;
use crate::entry::{Entry, EntryKind, lock, lock_file};

fn sdk_requirements(entry: &Entry) -> Result<&'static str> {
    match entry.manifest.run.kind() {
        EntryKind::Wasm(_) => Ok("componentize-py==0.25.*\n"),
        _ => embedded::text("adapters/sdk/python/requirements.in"),
    }
}

/// Every package with its hashes, for all supported Pythons. Local ones are left out: their paths
/// belong to this machine, and their contents are hashed with the entry.
pub fn lock(entry: &Entry, installer: Installer) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let line = |package: &String| {
        if lock_file::is_local(package) {
            Ok(url::Url::from_file_path(
                entry
                    .beside(package)
                    .canonicalize()
                    .with_context(|| format!("there is no local package {package}"))?,
            )
            .map_or(package.clone(), String::from))
        } else {
            Ok(package.clone())
        }
    };
    let wanted = entry.manifest.run.packages.iter().map(line).collect::<Result<Vec<_>>>()?.join("\n")
        + "\n"
        + sdk_requirements(entry)?;
    files::write(&folder.path().join("in.txt"), wanted.as_bytes())?;
    let compile = |oldest: &str| {
        let mut uv = uv(installer)?;
        uv.args([
            "pip",
            "compile",
            "in.txt",
            "-o",
            "out.txt",
            "-q",
            "--universal",
            "--generate-hashes",
            "--no-header",
            "--no-annotate",
        ]);
        uv.args(["--python-version", oldest, "--python"])
            .arg(&interpreter(installer)?.program)
            .current_dir(folder.path());
        installer
            .step(format!("Locking the packages of {} for Python {oldest} and later", entry.name()), uv)
            .run()
    };
    compile(VERSIONS[3]).or_else(|_| compile(&interpreter(installer)?.version))?;
    let mut local = false;
    let is_kept = |line: &&str| {
        local = if line.starts_with(' ') {
            local
        } else {
            line.contains("file:") || line.starts_with(['.', '/'])
        };
        !local
    };
    Ok(files::read_text(&folder.path().join("out.txt"))?
        .lines()
        .filter(is_kept)
        .flat_map(|line| [line, "\n"])
        .collect())
}

/// A lock gives no sizes. These are the gigabytes of the wheels in the shipped locks that have cuDNN.
fn large_download(lock: &Lock) -> Option<u32> {
    let has = |package: &str| lock.text.lines().any(|line| line.starts_with(package));
    has("nvidia-cudnn").then(|| if has("torch==") { 4 } else { 2 })
}

pub struct Python {
    pub folder: PathBuf,
    /// The installation that the environment borrows its interpreter from.
    pub base: PathBuf,
    pub version: String,
    /// The environment that it borrows PyTorch from.
    pub pytorch: Option<PathBuf>,
}

impl Python {
    pub fn shipped(name: &str, installer: Installer) -> Result<Self> {
        Self::install(
            lock_file::shipped(&format!("{name}.txt"))
                .with_context(|| format!("there is no lock file for {name}"))?,
            &[],
            installer,
        )
    }

    pub fn of_entry(entry: &Entry, installer: Installer) -> Result<Self> {
        let mut lock = lock::read(entry)?.context("the entry has no Python environment")?;
        let needed = sdk_requirements(entry)?;
        let package = needed.split_once(['=', '>']).map_or(needed, |(package, _version)| package);
        if !lock.text.contains(package) {
            lock.text = format!("{}\n{needed}", lock.text);
        }
        Self::install(lock, &entry.local_packages(), installer)
    }

    fn install(lock: Lock, locals: &[PathBuf], installer: Installer) -> Result<Self> {
        let Some([shared, rest]) = pytorch::split(&lock) else {
            return Self::make(lock, locals, None, installer);
        };
        Self::make(rest, locals, Some(Self::make(shared, &[], None, installer)?), installer)
    }

    fn make(lock: Lock, locals: &[PathBuf], pytorch: Option<Self>, installer: Installer) -> Result<Self> {
        let python = interpreter(installer)?;
        let mut hashes = package_hashes(locals)?;
        hashes.extend(pytorch.as_ref().map(|shared| files::last_name(&shared.folder).into()));
        let name = lock.stem();
        let folder =
            installer.once("envs", &folder_name(name, &(&lock.text, hashes, &python.program)), |folder| {
                let mut create = uv(installer)?;
                create.args(["venv", "--no-project", "--python"]).arg(&python.program).arg(folder);
                installer
                    .step(format!("Making the Python environment `{name}` (first use only)"), create)
                    .run()?;
                files::write(&folder.join("lock.txt"), lock.text.as_bytes())?;
                // The environment is read-only while the tool runs, so nothing could be compiled then.
                let pip = || {
                    let mut uv = uv(installer)?;
                    uv.args(["pip", "install", "--compile-bytecode", "--python", "bin/python"])
                        .current_dir(folder);
                    anyhow::Ok(uv)
                };
                let mut locked = pip()?;

                locked.args(["-r", "lock.txt"]).args(lock.is_whole().then_some("--no-deps"));
                if let Some(gigabytes) = large_download(&lock) {
                    installer.events.note(format_args!(
                        "`{name}` has NVIDIA's libraries: about {gigabytes} GB to download, unless uv has them already."
                    ));
                }
                installer.step(format!("Installing the packages of `{name}`"), locked).run()?;
                if let Some(shared) = &pytorch {
                    let link = folder.join(format!("lib/python{}/site-packages/pytorch.pth", python.version));
                    files::write(&link, shared.site_packages().as_os_str().as_encoded_bytes())?;
                }
                for package in locals {
                    // setuptools would build within the source, and pack what an earlier build left there.
                    let mut local = pip()?;
                    let scratch = tempfile::tempdir()?;
                    let place = scratch.path().display();
                    let settings = scratch.path().join("setup.cfg");
                    files::write(
                        &settings,
                        format!("[build]\nbuild_base = {place}/build\n[egg_info]\negg_base = {place}\n")
                            .as_bytes(),
                    )?;
                    local.env("DIST_EXTRA_CONFIG", settings);
                    local.args(["--no-deps", "--no-cache", "--reinstall"]).arg(package);
                    installer.step(format!("Installing {}", package.display()), local).run()?;
                }
                Ok(())
            })?;
        Ok(Self {
            folder,
            base: python.base.clone(),
            version: python.version.clone(),
            pytorch: pytorch.map(|shared| shared.folder),
        })
    }

    pub fn program(&self) -> PathBuf {
        self.folder.join("bin/python")
    }

    pub fn site_packages(&self) -> PathBuf {
        self.folder.join(format!("lib/python{}/site-packages", self.version))
    }

    /// The folders into which NVIDIA's packages put their libraries.
    pub fn cuda_libraries(&self) -> Vec<PathBuf> {
        let packages = std::fs::read_dir(self.site_packages().join("nvidia")).into_iter().flatten().flatten();
        let mut folders: Vec<PathBuf> = packages.map(|package| package.path().join("lib")).collect();
        folders.retain(|folder| folder.is_dir());
        folders.sort();
        folders
    }

    pub fn onnx_runtime(&self) -> Result<PathBuf> {
        let files =
            std::fs::read_dir(self.site_packages().join("onnxruntime/capi")).into_iter().flatten().flatten();
        let mut libraries =
            files.filter(|file| file.file_name().to_string_lossy().starts_with("libonnxruntime.so"));
        Ok(libraries.next().context("the onnxruntime package holds no libonnxruntime.so")?.path())
    }
}

/// A script that puts an entry's model into `models`.
pub struct ModelScript<'a> {
    pub script: PathBuf,
    pub entry: &'a Entry,
    pub models: &'a Path,
    pub environment: &'a BTreeMap<String, String>,
    pub installer: Installer<'a>,
}

impl<'a> ModelScript<'a> {
    pub fn step(self, python: &Python) -> Step<'a> {
        let Self { script, entry, models, environment, installer } = self;
        let name = entry.manifest.model_name().unwrap_or(&entry.tool_name);
        let mut command = Command::new(python.program());
        command.arg("-B").arg(&script).current_dir(script.parent().unwrap_or(models)).envs(environment);
        command.env("LEAKMETER_MODELS", models);
        command.env("LEAKMETER_MODEL_NAME", name);
        command.env("LEAKMETER_MODEL_REVISION", entry.manifest.model.revision.as_deref().unwrap_or(""));
        command.env("HF_HUB_DISABLE_TELEMETRY", "1");
        // The hub's client would trust only its own list, which lacks a company's certificate.
        if let Some(roots) = openssl_probe::probe().cert_file {
            let unset = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"]
                .into_iter()
                .filter(|name| std::env::var_os(name).is_none());
            command.envs(unset.map(|name| (name, &roots)));
        }
        if let Some(folder) = &entry.model_folder {
            command.env("LEAKMETER_MODEL_FOLDER", folder);
        }
        let verb = if script.ends_with("export.py") { "Exporting" } else { "Fetching" };
        installer.step(format!("{verb} the model {name} (first use only)"), command)
    }
}
