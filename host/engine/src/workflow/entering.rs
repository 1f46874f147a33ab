//! From the references in a study to the tools that run, and the combinations that are made of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use leakmeter_data::labels::type_name;
use leakmeter_files::toml_file::TomlFile;
use leakmeter_messages::wording;
use leakmeter_protocol::combination::{OTHER_TYPES, Rule};
use leakmeter_protocol::labels::LabelMap;
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tracks::{Config, THRESHOLD};
use leakmeter_study::{Study, reference, second_name};

use super::adjust::Preset;
use super::combination::Combination;
use super::plan::{Plan, not_found};
use crate::entry::members::MemberPlace;
use crate::entry::{Entry, manifest};

/// Combinations within combinations. Any deeper, and one probably holds itself.
const MOST_DEPTH: usize = 8;

/// By a member's name within the combination that is being entered.
type Presets = BTreeMap<String, Preset>;

fn members_of_union(reference: &str) -> Option<Vec<&str>> {
    Some(reference::members(second_name(reference).1, Path::new(""))).filter(|members| members.len() > 1)
}

impl Plan {
    pub(super) fn find_entries(&mut self, mistakes: &mut TomlFile) {
        let mut references = Vec::from_iter(self.study.experiment.entries.clone().into_iter().enumerate());
        // A union may name the study's other entries.
        references.sort_by_key(|(_, reference)| members_of_union(reference).is_some());

        let mut all_found = true;
        for (at, reference) in references {
            let entered = match members_of_union(&reference) {
                Some(members) => self.enter_union(second_name(&reference).0, &members),
                None => self.find(&reference).and_then(|entry| self.enter(entry)),
            };
            if let Err(error) = entered {
                all_found = false;
                mistakes
                    .mistake(&["entries", &at.to_string()], not_found(error, Some(Path::new(&reference))));
            }
        }
        if all_found {
            self.check_mentions_of_entries(mistakes);
        }
    }

    fn find(&self, reference: &str) -> Result<Entry> {
        Entry::find(reference, &self.home, &self.private())
    }

    fn tool_called(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.family() == name)
    }

    /// What finds the tool or the combination of this name again.
    pub(super) fn reference_of(&self, name: &str) -> Option<&str> {
        let combination = self.combinations.iter().find(|combination| combination.name == name);
        let of_combination = combination.map(|own| own.reference.as_deref().unwrap_or(&own.name));
        self.tool_called(name).map(|entry| entry.reference.as_str()).or(of_combination)
    }

    fn ensure_unused(&self, name: &str) -> Result<()> {
        ensure!(self.reference_of(name).is_none(), "two entries are called `{name}`. Rename or remove one");
        Ok(())
    }

    pub(super) fn enter(&mut self, entry: Entry) -> Result<()> {
        if entry.manifest.run.combine.is_some() {
            return self.enter_combination(entry, Presets::new(), 0);
        }
        self.ensure_unused(entry.name())?;
        let entry = self.adjust(entry, Preset::default())?;
        self.entries.extend(entry.expand());
        self.entries.sort_by(|a, b| a.name().cmp(b.name()));
        Ok(())
    }

    /// `A+B`. A member is the study's entry of that name, if it has one.
    fn enter_union(&mut self, new_name: Option<&str>, references: &[&str]) -> Result<()> {
        ensure!(!references.contains(&""), "a union needs an entry on each side of its `+`");
        if let Some(name) = new_name {
            ensure!(
                manifest::is_valid_name(name),
                "`{name}` cannot name an entry. Use letters, digits, `-`, `_` and `.`"
            );
        }
        let mut members = Vec::new();
        for &reference in references {
            let mut name = reference.to_owned();
            if self.reference_of(reference).is_none() {
                let entry = self.find(reference)?;
                name = entry.name().into();
                if self.reference_of(&name) != Some(&entry.reference) {
                    self.enter_member(entry, Presets::new(), Preset::default(), 0)?;
                }
            }
            members.push(name);
        }
        let name = new_name.map_or(members.join("+"), Into::into);
        self.add_combination(Combination {
            name,
            members,
            rule: Rule::Union,
            finish: Default::default(),
            fitted: BTreeMap::new(),
            reference: None,
        })
    }

    /// Its members are its own, and are called `COMBINATION.MEMBER`. `outer` goes before its own [set].
    fn enter_combination(&mut self, entry: Entry, outer: Presets, depth: usize) -> Result<()> {
        let name = entry.name();
        ensure!(depth < MOST_DEPTH, "{} holds itself. Take it out of its own members", entry.reference);
        self.ensure_switches(&entry)?;
        let presets = &mut presets_of(&entry, outer);

        let mut short_names = Vec::new();
        for reference in entry.manifest.run.combine.iter().flatten() {
            let reference = reference::anchored(reference, &entry.beside(""));
            let mut member = self.find(&reference).with_context(|| format!("a member of {name}"))?;
            let short = member.name().to_owned();
            ensure!(
                !short_names.contains(&short),
                "{name} has two members called `{short}`. Give one a second name, as in \"other={short}\""
            );
            member.manifest.name = format!("{name}.{short}");
            member.aliases = entry.aliases.iter().map(|alias| format!("{alias}.{short}")).collect();
            member.aliases.push(short.clone());
            member.added_map =
                entry.manifest.map.clone().into_iter().chain(entry.added_map.clone()).collect();

            let prefix = format!("{short}.");
            let is_inner = |key: &String| member.manifest.run.combine.is_some() && key.starts_with(&prefix);
            let inner = presets.extract_if(.., |key, _| is_inner(key));
            let inner = inner.map(|(key, settings)| (key[prefix.len()..].to_owned(), settings)).collect();
            self.enter_member(member, inner, presets.remove(&short).unwrap_or_default(), depth + 1)?;
            short_names.push(short);
        }
        if let Some(unknown) = presets.keys().next() {
            return Err(no_member(name, "[set] or [members]", unknown, &short_names));
        }

        let members: Vec<String> = short_names.iter().map(|short| format!("{name}.{short}")).collect();
        let rule = self.rule_of(&entry, &short_names, &members)?;
        self.add_combination(Combination {
            name: name.into(),
            members,
            rule,
            finish: entry.manifest.finish.clone(),
            fitted: entry.manifest.fitted.clone(),
            reference: Some(entry.reference),
        })
    }

    fn ensure_switches(&self, entry: &Entry) -> Result<()> {
        let (name, needed, experiment) = (entry.name(), &entry.manifest.switches, self.experiment());
        let lacking = [
            needed
                .language
                .filter(|&own| own != experiment.language)
                .map(|own| ("language", serde_json::json!(own))),
            needed
                .long_documents
                .filter(|&own| own != experiment.long_documents)
                .map(|own| ("long-documents", serde_json::json!(own))),
        ];
        match lacking.into_iter().flatten().next() {
            None => Ok(()),
            Some((flag, value)) => anyhow::bail!(
                "{name} was confirmed with --{flag} {}, and would give other answers without. Pass that, or take \
                 [switches] out of its manifest",
                value.as_str().unwrap_or_default()
            ),
        }
    }

    fn enter_member(&mut self, mut entry: Entry, inner: Presets, preset: Preset, depth: usize) -> Result<()> {
        let name = entry.name().to_owned();
        self.ensure_unused(&name)?;
        self.only_members.insert(name.clone());
        if entry.manifest.run.combine.is_some() {
            ensure!(
                preset.settings.is_empty() && preset.place == MemberPlace::default(),
                "{name} is a combination, and has no settings. Set those of its members"
            );
            return self.enter_combination(entry, inner, depth);
        }

        ensure!(entry.manifest.does(Task::Detect), "{name} does not detect, so it cannot be combined");
        entry.manifest.tasks = Some(vec![Task::Detect]);
        if entry.manifest.run.threshold_filters && !preset.settings.is_empty() {
            entry.least_threshold = entry.tool_config(&Config::new(), Task::Detect)[THRESHOLD].as_f64();
        }
        // What the combination sets is not tuned.
        entry
            .manifest
            .settings
            .extend(preset.settings.keys().filter(|&key| entry.manifest.grid.contains_key(key)).cloned());
        entry.manifest.grid.retain(|key, _| !preset.settings.contains_key(key));

        let [mut point] =
            <[Entry; 1]>::try_from(self.adjust(entry, preset)?.expand()).map_err(|_| has_a_sweep(&name))?;
        point.manifest.name = name;
        point.sweep = None;
        self.entries.push(point);
        self.entries.sort_by(|a, b| a.name().cmp(b.name()));
        Ok(())
    }

    fn add_combination(&mut self, combination: Combination) -> Result<()> {
        let Combination { name, members, .. } = &combination;
        let experiment = self.experiment();
        self.ensure_unused(name)?;
        ensure!(
            BTreeSet::from_iter(members).len() == members.len(),
            "{name} has one member twice. To combine two settings of a tool, name one, as in --entry NEW=OLD"
        );
        for tool in members.iter().filter_map(|member| self.tool_called(member)) {
            ensure!(tool.sweep.is_none(), has_a_sweep(tool.family()));
            ensure!(
                tool.manifest.task_in(experiment.task) == Some(Task::Detect),
                "{} does not detect in this study, so it cannot be a member of {name}",
                tool.name()
            );
        }
        self.combinations.push(combination);
        Ok(())
    }

    fn rule_of(&self, entry: &Entry, short_names: &[String], members: &[String]) -> Result<Rule> {
        let name = entry.name();
        let mut owners = BTreeMap::new();
        for (kind, owner) in &entry.manifest.run.types {
            let place = short_names.iter().position(|short| short == owner);
            let place = place.ok_or_else(|| no_member(name, "`types`", owner, short_names))?;
            let kind = type_name(kind).map_err(|fault| anyhow!("{name}: {fault}"))?;

            // Otherwise every value of the type would be left, without a word.
            let tool = self.tool_called(&members[place]).filter(|_| kind != OTHER_TYPES);
            let own = tool.map(|tool| self.label_map(tool).types());
            if let Some(own) = own.filter(|own| !own.is_empty()) {
                ensure!(
                    LabelMap::identity(own.iter().map(String::as_str)).get(&kind).is_some(),
                    "{name} gives {kind} to {owner}, which has no such type. It has: {}",
                    wording::list(&own)
                );
            }
            owners.insert(kind, place);
        }
        Ok(match entry.manifest.run.votes {
            Some(votes @ 2..) => Rule::Votes(votes),
            _ if owners.is_empty() => Rule::Union,
            _ => Rule::ByType(owners),
        })
    }

    fn check_mentions_of_entries(&self, mistakes: &mut TomlFile) {
        let Study { experiment, local } = &self.study;
        let tools = BTreeSet::from_iter(self.entries.iter().map(Entry::family));
        let aliases = self.entries.iter().flat_map(|entry| &entry.aliases).map(String::as_str);
        let by_any_name = &tools | &aliases.collect();
        let mut scored = &tools | &self.combinations.iter().map(|own| own.name.as_str()).collect();
        scored.retain(|&name| !self.only_members.contains(name));

        let mentions = [
            ("model", Vec::from_iter(local.model.keys()), &by_any_name),
            ("endpoint", experiment.address.keys().collect(), &by_any_name),
            ("set", experiment.set.keys().collect(), &tools),
            ("resources", experiment.resources.keys().collect(), &by_any_name),
            ("baseline", experiment.baseline.iter().collect(), &scored),
        ];
        for (key, mentioned, known) in mentions {
            for name in mentioned.into_iter().filter(|name| !known.contains(name.as_str())) {
                mistakes
                    .mistake(&[key, name], format!("`{key}` names `{name}`, {}", self.why_not(name, known)));
            }
        }
    }

    fn why_not(&self, name: &str, known: &BTreeSet<&str>) -> String {
        if let Some(combination) = self.combinations.iter().find(|own| own.name == name) {
            return format!("which is a combination. Name a member: {}", wording::or(&combination.members));
        }
        let member = self.entries.iter().find(|entry| entry.aliases.iter().any(|alias| alias == name));
        let suggestion = match member.filter(|member| known.contains(member.name())) {
            Some(member) => format!(" Did you mean `{}`?", member.name()),
            None => wording::suggestion(name, known.iter().copied()),
        };
        format!("which is no entry of this study.{suggestion}")
    }
}

/// `outer` goes before the combination's own.
fn presets_of(entry: &Entry, outer: Presets) -> Presets {
    let mut presets = Presets::new();
    for (member, settings) in &entry.manifest.set {
        presets.entry(member.clone()).or_default().settings = settings.clone();
    }
    for (member, place) in &entry.manifest.members {
        let model = place.model.as_ref().map(|model| entry.beside("").join(model));
        presets.entry(member.clone()).or_default().place = MemberPlace { model, ..place.clone() };
    }
    for (member, Preset { settings, place }) in outer {
        let own = presets.entry(member).or_default();
        own.settings.extend(settings);
        own.place.endpoint = place.endpoint.or(own.place.endpoint.take());
        own.place.model = place.model.or(own.place.model.take());
    }
    presets
}

fn no_member(combination: &str, table: &str, name: &str, members: &[String]) -> anyhow::Error {
    anyhow!(
        "{table} of {combination} names `{name}`, which is none of its members: {}",
        wording::list(members)
    )
}

fn has_a_sweep(name: &str) -> anyhow::Error {
    anyhow!("{name} has a sweep, so it is several entries, and cannot be combined. Set its key to one value")
}
