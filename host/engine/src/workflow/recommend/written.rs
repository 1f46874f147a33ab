//! The choice as an entry. The confirmation on test runs the very manifest that is written.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::entry::members::{MemberPlace, Switches};
use anyhow::{Context, Result, bail, ensure};
use leakmeter_data::Dataset;
use leakmeter_files::{self as files, Tree};
use leakmeter_protocol::combination::FittedSample;
use leakmeter_protocol::finish::Finish;
use leakmeter_protocol::json_reading::{JsonReading, READ_JSON, has_escapes};
use leakmeter_protocol::text::sha256_hex;
use leakmeter_protocol::tracks::Config;
use leakmeter_runs::requirements::CHOICE;
use leakmeter_study::{Experiment, Study, second_name};
use serde::Serialize;

use super::searching::Recipe;
use crate::entry::label_table::IGNORE_LABELS;
use crate::entry::manifest::is_valid_name;
use crate::entry::{Entry, EntryManifest, MANIFEST};
use crate::workflow::plan::Plan;

const OPENING: &str =
    "# Written by `leakmeter recommend`. It masks what its members mask, and what any [finish] adds.\n";
/// The last line holds a hash of all above it. A choice is committed and copied, so its home cannot vouch for it.
const SEAL: &str = "# `recommend` replaces this file only while it is unchanged: ";

#[derive(Serialize)]
pub struct ChoiceManifest {
    name: String,
    run: Members,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    set: BTreeMap<String, Config>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    members: BTreeMap<String, MemberPlace>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    map: BTreeMap<String, String>,
    switches: Switches,
    #[serde(skip_serializing_if = "Finish::is_empty")]
    finish: Finish,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    fitted: BTreeMap<String, FittedSample>,
}

#[derive(Serialize)]
struct Members {
    combine: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    types: BTreeMap<String, String>,
}

/// One that was assumed comes first, since texts that name none will be like those. Then the commonest.
fn languages(datasets: &[Dataset]) -> Vec<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for document in datasets.iter().flat_map(|dataset| &dataset.documents) {
        *counts.entry(&document.lang).or_default() += 1;
    }
    let is_assumed = |lang: &str| datasets.iter().any(|own| own.facts.assumed_lang.as_deref() == Some(lang));
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|&(lang, count)| std::cmp::Reverse((is_assumed(lang), count)));
    counts.into_iter().map(|(lang, _)| lang.into()).collect()
}

fn sealed(text: &str) -> String {
    format!("{text}\n{SEAL}{}\n", &sha256_hex(text)[..16])
}

/// Refuses a place that holds anything but an earlier choice, as it was written.
fn ensure_free(folder: &Path) -> Result<()> {
    if folder.read_dir().map_or(!folder.exists(), |mut items| items.next().is_none()) {
        return Ok(());
    }
    let path = folder.join(MANIFEST);
    let text = files::read_text(&path).unwrap_or_default().replace("\r\n", "\n");
    match text.rsplit_once(&format!("\n{SEAL}")) {
        Some((own, _)) if sealed(own) == text => Ok(()),
        Some(_) => Err(files::written::changed(&path)),
        None => bail!(
            "{} is already there, and is not an entry as `recommend` wrote it, so it is left as it is. Choose \
             another --out, or remove it",
            folder.display()
        ),
    }
}

/// Also refuses the folder of one of the plan's entries, since the choice may be made of that.
pub fn ensure_place(plan: &Plan, folder: &Path) -> Result<()> {
    let references = plan.combinations.iter().filter_map(|own| own.reference.as_deref());
    let mut folders = references.map(|reference| Path::new(second_name(reference).1));
    ensure!(
        !folder.canonicalize().is_ok_and(|real| folders.any(|own| own == real)),
        "{} is among the entries, so the choice may be made of it, and cannot replace it. Choose another --out",
        folder.display()
    );
    ensure_free(folder)
}

/// Warns if it cannot.
pub fn can_outlive_its_caller(plan: &Plan, members: &[String]) -> bool {
    let mut tools = members.iter().flat_map(|member| plan.tools_of(member));
    let function = tools.find(|tool| tool.manifest.service.as_ref().is_some_and(|own| own.function));
    function.inspect(|own| {
        plan.events.warn(format_args!(
            "the choice is not written, since its member {} is a function in your own process. Make that an entry with \
             `leakmeter adapter new`",
            own.name()
        ))
    }).is_none()
}

impl ChoiceManifest {
    /// With all that the study says of its members, and all that the search chose.
    pub fn of(plan: &Plan, recipe: &Recipe, measured_on: &[Dataset]) -> Result<Self> {
        let mut combine = Vec::new();
        let mut types = BTreeMap::new();
        let mut set = BTreeMap::new();
        let mut members = BTreeMap::new();
        let Study { experiment, local } = &plan.study;
        let meets_escapes =
            measured_on.iter().flat_map(|own| &own.documents).any(|own| has_escapes(&own.text));
        for (place, part) in recipe.parts.iter().enumerate() {
            let member = &part.entry;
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
            let given = recipe.owners.iter().filter(|&(_, &owner)| owner == place);
            types.extend(given.map(|(kind, _)| (kind.clone(), short.clone())));

            for tool in tools {
                let mut settings = experiment.set.get(tool.family()).cloned().unwrap_or_default();
                settings.extend(tool.sweep.iter().map(|point| (point.key.clone(), point.value.into())));
                settings.extend(part.settings.clone());
                settings.extend(
                    part.ignores_more
                        .then(|| (IGNORE_LABELS.into(), part.facts.ignore_labels.clone().into())),
                );
                // A redactor does this unasked, and the test must score what will run.
                if meets_escapes && !tool.manifest.config.contains_key(READ_JSON) {
                    settings.entry(READ_JSON.into()).or_insert(JsonReading::Both.name().into());
                }
                let key = tool.family().replacen(name, &short, 1);
                let place = MemberPlace {
                    endpoint: tool.mentioned_in(&experiment.address).cloned(),
                    model: tool.mentioned_in(&local.model).cloned(),
                };
                members.extend((place != MemberPlace::default()).then(|| (key.clone(), place)));
                set.extend((!settings.is_empty()).then_some((key, settings)));
            }
        }
        let usual = Experiment::default();
        let switches = Switches {
            lang: languages(measured_on),
            language: Some(experiment.language).filter(|&own| own != usual.language),
            long_documents: Some(experiment.long_documents).filter(|&own| own != usual.long_documents),
        };
        Ok(Self {
            name: CHOICE.into(),
            run: Members { combine, types },
            set,
            members,
            map: experiment.map.clone(),
            switches,
            finish: recipe.finish.clone(),
            fitted: recipe.fitted.clone(),
        })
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
        for model in self.members.values_mut().flat_map(|place| &mut place.model) {
            *model = way(&folder, model);
        }
        files::write(&folder.join(MANIFEST), sealed(&self.text()?).as_bytes())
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
