//! Node environments, made by npm from a lock file. No package's install script is run.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use leakmeter_files as files;
use leakmeter_files::embedded;
use serde_json::{Value, json};

use super::installer::{Installer, folder_name, package_hashes};
use super::step::ask;
use crate::entry::{Entry, lock, lock_file};

const SDK: &str = "adapters/sdk/node";

pub struct Node {
    pub program: PathBuf,
    pub version: String,
    pub folder: PathBuf,
}

fn npm(folder: &Path, arguments: &[&str]) -> Command {
    let mut npm = Command::new("npm");
    npm.args(arguments)
        .args(["--ignore-scripts", "--no-audit", "--no-fund", "--omit-lockfile-registry-resolved"])
        .current_dir(folder);
    npm
}

fn dependencies_of(package: &Value) -> serde_json::Map<String, Value> {
    package["dependencies"].as_object().cloned().unwrap_or_default()
}

pub fn lock(entry: &Entry, stamp: &str, installer: Installer) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let sdk: Value = serde_json::from_str(embedded::text(&format!("{SDK}/package.json"))?)?;
    let mut dependencies = dependencies_of(&sdk);
    for local in entry.local_packages() {
        // A packed archive has no such file beside it.
        if let Ok(bytes) = files::read(&local.join("package.json")) {
            let package = serde_json::from_slice(&bytes)
                .with_context(|| format!("{}/package.json is not JSON", local.display()))?;
            dependencies.extend(dependencies_of(&package));
        }
    }
    files::write(
        &folder.path().join("package.json"),
        &files::json(&json!({"name": "entry", "dependencies": dependencies}))?,
    )?;
    let mut resolve = npm(folder.path(), &["install", "--package-lock-only", "--save-exact"]);
    resolve.args(entry.manifest.run.packages.iter().filter(|package| !lock_file::is_local(package)));
    installer.step(format!("Locking the packages of {}", entry.name()), resolve).run()?;
    let mut locked: Value = serde_json::from_slice(&files::read(&folder.path().join("package-lock.json"))?)?;
    locked["description"] = stamp.into();
    Ok(String::from_utf8(files::json(&locked)?)?)
}

pub fn install(entry: &Entry, installer: Installer) -> Result<Node> {
    let found = ask(
        Command::new("node").args(["-p", "process.versions.node.split('.')[0] + ' ' + process.execPath"])
    );
    let (version, program) = found
        .as_deref()
        .and_then(|found| found.split_once(' '))
        .context("there is no Node.js on PATH. Install Node.js 20 or later")?;
    let lock = lock::read(entry)?.context("the entry has no Node environment")?;
    let locals = entry.local_packages();
    let sdk = embedded::tree(SDK);
    let hashes = package_hashes(&locals)?;
    let name = lock.stem();
    let folder = installer.once(
        "envs",
        &folder_name(name, &(&lock.text, hashes, version, files::tree_digest(&sdk))),
        |folder| {
            let locked: Value = serde_json::from_str(&lock.text)
                .with_context(|| format!("{} is not a package-lock.json", lock.name))?;
            files::write(&folder.join("package.json"), &files::json(&locked["packages"][""])?)?;
            files::write(&folder.join("package-lock.json"), lock.text.as_bytes())?;
            installer
                .step(
                    format!("Installing the Node environment `{name}` (first use only)"),
                    npm(folder, &["ci"]),
                )
                .run()?;
            if !locals.is_empty() {
                let mut local = npm(folder, &["install", "--no-save", "--install-links"]);
                local.args(&locals);
                installer.step("Installing the local packages", local).run()?;
            }
            files::write_tree(&folder.join("node_modules/leakmeter-adapter"), &sdk)
        },
    )?;
    Ok(Node { program: program.into(), version: version.into(), folder })
}
