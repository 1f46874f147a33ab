//! The revisions of the SDKs and runners, as `adapters/revisions.toml` lists them.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use leakmeter_files::{embedded, upgrade};
use serde::Deserialize;

const FILE: &str = "adapters/revisions.toml";

#[derive(Deserialize)]
struct Listed {
    revision: u32,
}

/// What stands for these SDKs and runners in the key of an answer.
pub fn key(names: &[&str]) -> Result<String> {
    let all: BTreeMap<String, Listed> = toml::from_str(embedded::text(FILE)?)?;
    let revision = |name: &&str| {
        let listed = all.get(*name).with_context(|| format!("{FILE} does not list {name}"))?;
        Ok(format!("{name}@{}", listed.revision))
    };
    let revisions = names.iter().map(revision).collect::<Result<Vec<_>>>()?;
    Ok(upgrade::keys::of_revisions(&revisions.join(" ")).into())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::Path;

    use leakmeter_files as files;

    use super::*;

    #[derive(Deserialize)]
    struct Reviewed {
        sources: Vec<String>,
        #[serde(rename = "crate")]
        package: Option<String>,
        reviewed: String,
    }

    #[derive(Deserialize)]
    struct CargoLock {
        package: Vec<Package>,
    }

    #[derive(Deserialize)]
    struct Package {
        name: String,
        version: String,
        /// The workspace's own crates have none.
        source: Option<String>,
        #[serde(default)]
        dependencies: Vec<String>,
    }

    /// The name and version of every outside crate that this one depends on, however indirectly.
    fn locked<'a>(lock: &'a CargoLock, root: &'a str) -> BTreeSet<(&'a str, &'a str)> {
        let mut seen = BTreeSet::new();
        let mut open = vec![root];
        while let Some(wanted) = open.pop() {
            // A lock file adds the version where it has several of one crate.
            let mut words = wanted.split(' ');
            let (name, version) = (words.next().unwrap(), words.next());
            let is_it =
                |own: &&Package| own.name == name && version.is_none_or(|version| own.version == version);
            let package = lock.package.iter().find(is_it).unwrap();
            let version = if package.source.is_some() { package.version.as_str() } else { "" };
            if seen.insert((package.name.as_str(), version)) {
                open.extend(package.dependencies.iter().map(String::as_str));
            }
        }
        seen
    }

    fn source_hash(path: &str) -> String {
        let mut tree = embedded::tree(path);
        tree.retain(|name, _| !name.ends_with(".md"));
        tree.extend(embedded::find(path).map(|text| (String::new(), text.into())));
        assert!(!tree.is_empty(), "there is no {path}");
        files::tree_digest(&tree)
    }

    #[test]
    fn someone_has_asked_of_each_change_whether_it_needs_a_new_revision() {
        let lock = files::read_text(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../Cargo.lock")).unwrap();
        let lock: CargoLock = toml::from_str(&lock).unwrap();
        let all: BTreeMap<String, Reviewed> = toml::from_str(embedded::text(FILE).unwrap()).unwrap();
        let mut changed = String::new();
        for (name, Reviewed { sources, package, reviewed }) in &all {
            let sources = Vec::from_iter(sources.iter().map(|path| source_hash(path)));
            let hash = &files::digest(&(sources, package.as_ref().map(|root| locked(&lock, root))))[..16];
            if hash != reviewed {
                changed += &format!("\n[{name}] reviewed = \"{hash}\"");
            }
        }
        assert!(
            changed.is_empty(),
            "these have changed. Raise `revision` in {FILE} if any answer may differ, and write:{changed}"
        );
    }
}
