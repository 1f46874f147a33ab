//! The choice as an entry. The confirmation on test runs the very manifest that is written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use leakmeter_files::{self as files, Tree};
use leakmeter_protocol::tracks::Config;
use leakmeter_runs::recommendation::Tried;
use leakmeter_study::second_name;
use serde::Serialize;

use crate::entry::manifest::is_valid_name;
use crate::entry::{Entry, EntryManifest, MANIFEST};
use crate::workflow::plan::Plan;

const OPENING: &str = "# Written by `leakmeter recommend`. It masks what any of its members masks.\n";

#[derive(Serialize)]
pub struct ChoiceManifest {
    name: String,
    run: Members,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    set: BTreeMap<String, Config>,
}

#[derive(Serialize)]
struct Members {
    combine: Vec<String>,
}

/// Refuses a place that holds anything but an earlier choice.
pub fn ensure_free(folder: &Path) -> Result<()> {
    let is_empty = folder.read_dir().map_or(!folder.exists(), |mut items| items.next().is_none());
    let is_a_choice = files::read_text(&folder.join(MANIFEST)).is_ok_and(|text| text.starts_with(OPENING));
    ensure!(
        is_empty || is_a_choice,
        "{} is already there, and is not an entry that `recommend` wrote, so it is left as it is. Choose \
         another --out",
        folder.display()
    );
    Ok(())
}

impl ChoiceManifest {
    /// With the settings that the study gave its members, and those that the search chose.
    pub fn of(plan: &Plan, chosen: &Tried) -> Result<Self> {
        let mut combine = Vec::new();
        let mut set = BTreeMap::new();
        for member in &chosen.members {
            let tools = plan.tools_of(member);
            let name =
                tools.iter().find(|tool| tool.name() == member).map_or(member.as_str(), |tool| tool.family());
            let reference = plan.reference_of(name).with_context(|| format!("the plan has no {name}"))?;
            // Two points of one sweep need a name each.
            let is_taken = combine.iter().any(|known| known == reference);
            let short = if is_taken { format!("{name}-{}", combine.len() + 1) } else { name.into() };
            combine.push(if is_taken {
                format!("{short}={}", second_name(reference).1)
            } else {
                reference.into()
            });

            for tool in tools {
                let mut settings = plan.experiment().set.get(tool.family()).cloned().unwrap_or_default();
                settings.extend(tool.sweep.iter().map(|point| (point.key.clone(), point.value.into())));
                settings.extend(chosen.settings.get(tool.name()).cloned().into_iter().flatten());
                if !settings.is_empty() {
                    set.insert(tool.family().replacen(name, &short, 1), settings);
                }
            }
        }
        Ok(Self { name: CHOICE.into(), run: Members { combine }, set })
    }

    fn text(&self) -> Result<String> {
        Ok(OPENING.to_owned() + &toml::to_string(self)?)
    }

    pub fn entry(&self) -> Result<Entry> {
        Ok(Entry::built_in(EntryManifest::parse(CHOICE, &self.text()?, |_, _| false)?, Tree::new()))
    }

    /// It is named after its folder, and finds its members from there.
    pub fn write(mut self, folder: &Path) -> Result<()> {
        ensure_free(folder)?;
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let folder = folder.canonicalize()?;
        if is_valid_name(&files::last_name(&folder)) {
            self.name = files::last_name(&folder).into();
        }
        for reference in &mut self.run.combine {
            let (new, old) = second_name(reference);
            if old.starts_with('/') {
                let prefix = new.map_or(String::new(), |new| format!("{new}="));
                *reference = format!("{prefix}{}", way(&folder, Path::new(old)).display());
            }
        }
        files::write(&folder.join(MANIFEST), self.text()?.as_bytes())
    }
}

/// Relative where the two are near enough to be moved together, and otherwise whole.
fn way(from: &Path, to: &Path) -> PathBuf {
    const MOST_STEPS_UP: usize = 3;
    let shared = from.ancestors().take(MOST_STEPS_UP + 1).enumerate();
    let mut shared = shared.filter(|(_, folder)| folder.parent().is_some());
    match shared.find_map(|(steps, folder)| Some((steps, to.strip_prefix(folder).ok()?))) {
        Some((0, below)) => Path::new(".").join(below),
        Some((steps, below)) => PathBuf::from_iter(std::iter::repeat_n("..", steps)).join(below),
        None => to.into(),
    }
}

/// The choice's name in its run. The ledger knows every choice by it, so a second one on the same
/// test documents counts as a change.
pub const CHOICE: &str = "recommended";
