//! Builds Rust adapters and WebAssembly guests from an entry's source.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use leakmeter_files as files;
use leakmeter_files::embedded;
use serde_json::Value;

use super::installer::{Installer, folder_name, package_hashes};
use super::python::Python;
use super::step::ask;
use crate::entry::Entry;

const WASM_TARGET: &str = "wasm32-unknown-unknown";
const CONDA_RUST: [&str; 2] = ["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0"];

#[derive(Clone, Copy)]
enum Product<'a> {
    Program,
    /// By this toolchain, or else by the user's own.
    WasmModule(Option<&'a Path>),
}

/// Builds in release mode, and returns the program or the wasm module.
/// Entries share a target folder, so that each does not compile the SDK's dependencies again.
fn cargo(entry: &Entry, installer: Installer, manifest: &Path, product: Product) -> Result<Vec<u8>> {
    let target = installer.home.folder("build")?;
    let turn = std::fs::File::create(target.join("turn.lock"))?;
    turn.lock()?;
    let command = || cargo_command(manifest, &target, product);
    installer.step(format!("Building {} with cargo", entry.name()), command()).run()?;
    let messages = ask(command().arg("--message-format=json")).context("cargo did not say what it built")?;
    let path_in = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        let path = match product {
            Product::Program => message["executable"].as_str(),
            Product::WasmModule(_) => message["filenames"]
                .as_array()?
                .iter()
                .filter_map(Value::as_str)
                .find(|name| name.ends_with(".wasm")),
        };
        path.map(PathBuf::from)
    };
    let built = messages.lines().rev().find_map(path_in);
    files::read(
        &built.context("cargo built no program. A Rust adapter is a binary, and a wasm guest a cdylib")?,
    )
}

fn cargo_command(manifest: &Path, target: &Path, product: Product) -> Command {
    let mut cargo = Command::new("cargo");
    if let Product::WasmModule(Some(toolchain)) = product {
        let users_path = std::env::var("PATH").unwrap_or_default();
        cargo = Command::new(toolchain.join("bin/cargo"));
        cargo.env("RUSTC", toolchain.join("bin/rustc"));
        cargo.env("PATH", format!("{}/bin:{users_path}", toolchain.display()));
    }
    cargo.args(["build", "--release", "--manifest-path"]).arg(manifest).arg("--target-dir").arg(target);
    if let Product::WasmModule(_) = product {
        cargo.args(["--target", WASM_TARGET]);
    }
    cargo
}

/// Built in place, so that path dependencies on the author's own crates resolve. cargo knows when
/// those have changed, so it is asked every time.
pub fn rust_program(entry: &Entry, installer: Installer, manifest: &str) -> Result<PathBuf> {
    let program = cargo(entry, installer, &entry.beside(manifest), Product::Program)?;
    Ok(installer.unpack(&entry.tool_name, &[("adapter".into(), program)].into())?.join("adapter"))
}

/// `None` if the user's own toolchain can build for wasm.
fn wasm_toolchain(installer: Installer) -> Result<Option<PathBuf>> {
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
        installer.step("Installing a Rust toolchain for wasm from conda-forge (first use only)", create).run()
    };
    Ok(Some(installer.once("tools", &folder_name("rust-wasm", &CONDA_RUST), install)?.join("rust")))
}

/// The guest as a component that is compiled for this machine.
pub fn component(entry: &Entry, installer: Installer, source: &str) -> Result<PathBuf> {
    let wit = embedded::text("proto/leakmeter/v1/adapter.wit")?;
    let packages = package_hashes(&entry.local_packages())?;
    let key = (entry.code_fingerprint()?, packages, wit, leakmeter_wasm_runner::compatibility()?);
    let folder = installer.once("components", &folder_name(&entry.tool_name, &key), |folder| {
        let copy = folder.join("source");
        files::write_tree(&copy, &entry.files)?;
        files::write(&copy.join("wit/adapter.wit"), wit.as_bytes())?;
        let wasm = if let Some(module) = source.strip_suffix(".py") {
            let python = Python::of_entry(entry, installer)?;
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
            installer
                .step(format!("Building {} as a wasm component (first use only)", entry.name()), build)
                .run()?;
            files::read(&copy.join("guest.wasm"))?
        } else if source.ends_with(".toml") {
            cargo(
                entry,
                installer,
                &copy.join(source),
                Product::WasmModule(wasm_toolchain(installer)?.as_deref()),
            )?
        } else {
            files::read(&copy.join(source))?
        };
        let _compiling = installer.events.step(format_args!("Compiling the component of {}", entry.name()));
        let compiled = leakmeter_wasm_runner::compile(&wasm)
            .with_context(|| format!("{source} does not give a WebAssembly component"))?;
        files::write(&folder.join("component.bin"), &compiled)?;
        files::remove(&copy)
    })?;
    Ok(folder.join("component.bin"))
}
