//! Builds Rust adapters and WebAssembly guests from an entry's source.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use super::named;
use super::python::Python;
use super::step::{Step, ask};
use crate::entry::Entry;
use crate::home::Home;
use crate::{embedded, files};

const WASM_TARGET: &str = "wasm32-unknown-unknown";
const CONDA_RUST: [&str; 2] = ["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0"];

/// Builds in release mode, and returns the program or the wasm module.
/// Entries share a target folder, so that each does not compile the SDK's dependencies again.
fn cargo(
    entry: &Entry,
    home: &Home,
    manifest: &Path,
    toolchain: Option<&Path>,
    wasm: bool,
) -> Result<Vec<u8>> {
    let target = home.folder("build")?;
    let turn = std::fs::File::create(target.join("turn.lock"))?;
    turn.lock()?;
    let command = || {
        let mut cargo =
            Command::new(toolchain.map_or("cargo".into(), |toolchain| toolchain.join("bin/cargo")));
        if let Some(toolchain) = toolchain {
            cargo.env("RUSTC", toolchain.join("bin/rustc")).env(
                "PATH",
                format!("{}/bin:{}", toolchain.display(), std::env::var("PATH").unwrap_or_default()),
            );
        }
        cargo.args(["build", "--release", "--manifest-path"]).arg(manifest).arg("--target-dir").arg(&target);
        cargo.args(wasm.then_some(["--target", WASM_TARGET]).into_iter().flatten());
        cargo
    };
    Step::new(format!("Building {} with cargo", entry.name()), command()).run()?;
    let messages = ask(command().arg("--message-format=json")).unwrap_or_default();
    let artefact = |message: Value| match wasm {
        true => message["filenames"]
            .as_array()?
            .iter()
            .filter_map(Value::as_str)
            .find(|name| name.ends_with(".wasm"))
            .map(PathBuf::from),
        false => message["executable"].as_str().map(PathBuf::from),
    };
    let built = messages.lines().rev().filter_map(|line| serde_json::from_str(line).ok()).find_map(artefact);
    files::read(
        &built.context("cargo built no program. A Rust adapter is a binary, and a wasm guest a cdylib")?,
    )
}

/// Built in place, so that path dependencies on the author's own crates resolve. cargo knows when
/// those have changed, so it is asked every time.
pub fn rust_program(entry: &Entry, home: &Home, manifest: &str) -> Result<PathBuf> {
    let program = cargo(entry, home, &entry.beside(manifest), None, false)?;
    Ok(super::unpack(home, entry.name(), &[("adapter".into(), program)].into())?.join("adapter"))
}

/// `None` if the user's own toolchain can build for wasm.
fn wasm_toolchain(home: &Home) -> Result<Option<PathBuf>> {
    if ask(Command::new("rustc").args(["--print", "target-libdir", "--target", WASM_TARGET]))
        .is_some_and(|folder| Path::new(&folder).is_dir())
    {
        return Ok(None);
    }
    let install = |folder: &Path| {
        let mut create = Command::new(which::which("micromamba").ok().with_context(|| {
            format!("Rust cannot build for wasm here. Run `rustup target add {WASM_TARGET}`")
        })?);
        create
            .args(["create", "-y", "-q", "-c", "conda-forge", "-p"])
            .arg(folder.join("rust"))
            .args(CONDA_RUST);
        Step::new("Installing a Rust toolchain for wasm from conda-forge (first use only)", create).run()
    };
    Ok(Some(home.once("tools", &named("rust-wasm", &CONDA_RUST), install)?.join("rust")))
}

/// The guest as a component that is compiled for this machine.
pub fn component(entry: &Entry, home: &Home, source: &str) -> Result<PathBuf> {
    let wit = embedded::text("proto/leakmeter/v1/adapter.wit").unwrap_or_default();
    let key = (entry.substance()?, wit, leakmeter_wasm_runner::compatibility()?);
    let folder = home.once("components", &named(entry.name(), &key), |folder| {
        let copy = folder.join("source");
        files::write_tree(&copy, &entry.files)?;
        files::write(&copy.join("wit/adapter.wit"), wit.as_bytes())?;
        let wasm = if let Some(module) = source.strip_suffix(".py") {
            let python = Python::of_entry(entry, home)?;
            let mut build = Command::new(python.folder.join("bin/componentize-py"));
            build.args([
                "-d",
                "wit/adapter.wit",
                "-w",
                "adapter",
                "componentize",
                module,
                "-o",
                "guest.wasm",
                "-p",
                ".",
                "-p",
            ]);
            build.arg(python.site_packages()).current_dir(&copy);
            Step::new(format!("Building {} as a wasm component (first use only)", entry.name()), build)
                .run()?;
            files::read(&copy.join("guest.wasm"))?
        } else if source.ends_with(".toml") {
            cargo(entry, home, &copy.join(source), wasm_toolchain(home)?.as_deref(), true)?
        } else {
            files::read(&copy.join(source))?
        };
        let _compiling = crate::console::step(format_args!("Compiling the component of {}", entry.name()));
        let compiled = leakmeter_wasm_runner::compile(&wasm)
            .with_context(|| format!("{source} does not give a WebAssembly component"))?;
        files::write(&folder.join("component.bin"), &compiled)?;
        files::remove(&copy)
    })?;
    Ok(folder.join("component.bin"))
}
