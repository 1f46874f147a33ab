//! Node environments, made by npm from a lock file. No package's install script is run.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::step::{Step, ask};
use super::{lock, named};
use crate::entry::Entry;
use crate::home::Home;
use crate::{embedded, files};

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

pub fn lock(entry: &Entry, stamp: &str) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let sdk: Value =
        serde_json::from_str(embedded::text(&format!("{SDK}/package.json")).unwrap_or_default())?;
    let mut dependencies = sdk["dependencies"].as_object().cloned().unwrap_or_default();
    for local in entry.local_packages() {
        let package: Value = files::read(&local.join("package.json"))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        dependencies.extend(package["dependencies"].as_object().cloned().unwrap_or_default());
    }
    files::write(
        &folder.path().join("package.json"),
        &files::json(&json!({"name": "entry", "dependencies": dependencies}))?,
    )?;
    let mut resolve = npm(folder.path(), &["install", "--package-lock-only", "--save-exact"]);
    resolve.args(entry.manifest.run.packages.iter().filter(|package| !lock::is_local(package)));
    Step::new(format!("Locking the packages of {}", entry.name()), resolve).run()?;
    let mut locked: Value = serde_json::from_slice(&files::read(&folder.path().join("package-lock.json"))?)?;
    locked["description"] = stamp.into();
    Ok(String::from_utf8(files::json(&locked)?)?)
}

pub fn install(entry: &Entry, home: &Home) -> Result<Node> {
    let found = ask(
        Command::new("node").args(["-p", "process.versions.node.split('.')[0] + ' ' + process.execPath"])
    );
    let (version, program) = found
        .as_deref()
        .and_then(|found| found.split_once(' '))
        .context("there is no Node.js on PATH. Install Node.js 20 or later")?;
    let (lock, locals, sdk) = (
        lock::read(entry)?.context("the entry has no Node environment")?,
        entry.local_packages(),
        embedded::tree(SDK),
    );
    let hashes = locals.iter().map(|path| files::path_digest(path)).collect::<Result<Vec<_>>>()?;
    let name = lock.name.split('.').next().unwrap_or_default();
    let folder = home.once(
        "envs",
        &named(name, &(&lock.text, hashes, version, files::tree_digest(&sdk))),
        |folder| {
            let locked: Value = serde_json::from_str(&lock.text)
                .with_context(|| format!("{} is not a package-lock.json", lock.name))?;
            files::write(&folder.join("package.json"), &files::json(&locked["packages"][""])?)?;
            files::write(&folder.join("package-lock.json"), lock.text.as_bytes())?;
            Step::new(
                format!("Installing the Node environment `{name}` (first use only)"),
                npm(folder, &["ci"]),
            )
            .run()?;
            if !locals.is_empty() {
                let mut local = npm(folder, &["install", "--no-save", "--install-links"]);
                local.args(&locals);
                Step::new("Installing the local packages", local).run()?;
            }
            files::write_tree(&folder.join("node_modules/leakmeter-adapter"), &sdk)
        },
    )?;
    Ok(Node { program: program.into(), version: version.into(), folder })
}
