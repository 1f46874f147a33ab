//! A study whose entries and datasets have all been found.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use leakmeter_protocol::measures::Task;
use leakmeter_protocol::splits::{DEV_SAMPLE, Part};
use serde_json::Value;

use crate::data::{self, Dataset};
use crate::entry::prepare::lock;
use crate::entry::{self, Entry};
use crate::home::Home;
use crate::manifest::Source;
use crate::study::{Size, Study};
use crate::{console, files, http};

pub struct Plan {
    pub study: Study,
    pub file: Option<PathBuf>,
    pub home: Home,
    pub sources: Vec<data::Source>,
    /// In name order.
    pub entries: Vec<Entry>,
    /// The study named no entries, so one that cannot be installed is merely skipped.
    pub default_entries: bool,
    /// It named no data either.
    pub demonstration: bool,
}

/// In TOML, the backslash of a Windows path starts an escape such as `\n`.
fn not_found(error: anyhow::Error, path: &str) -> String {
    match path.contains(|c: char| c == '\\' || c.is_control()) && !std::path::Path::new(path).exists() {
        true => format!("there is no {path:?}. Write paths with /, not with a backslash"),
        false => format!("{error:#}"),
    }
}

impl Plan {
    /// Reports every mistake at once.
    pub fn new(mut study: Study, mut source: Source, file: Option<PathBuf>) -> Result<Self> {
        let home = Home::locate()?;
        study.check(&mut source);
        let (default_entries, demonstration) =
            (study.entries.is_empty(), study.entries.is_empty() && study.data.is_empty() && file.is_none());
        if default_entries {
            let is_default = |name: &&str| {
                Entry::find(name, &home, &[])
                    .is_ok_and(|entry| entry.manifest.default && entry.manifest.does(study.task))
            };
            study.entries = entry::shipped_names().filter(is_default).map(Into::into).collect();
        }
        if study.data.is_empty() {
            let everywhere = (study.task == Task::Language)
                .then(|| data::generate::Recipe { languages: vec!["all".into()], ..Default::default() });
            study.data.push(data::Spec {
                name: Some(data::GENERATED.into()),
                generate: everywhere,
                ..data::Spec::default()
            });
        }
        let file = file.map(std::path::absolute).transpose()?;
        let mut plan = Self {
            study,
            file,
            home,
            sources: Vec::new(),
            entries: Vec::new(),
            default_entries,
            demonstration,
        };
        plan.find_data(&mut source);
        plan.find_entries(&mut source);
        source.finish().map(|()| plan)
    }

    fn find_data(&mut self, source: &mut Source) {
        for (at, spec) in self.study.data.iter().enumerate() {
            let key = ["data", &at.to_string(), if spec.path.is_some() { "path" } else { "name" }];
            match data::Source::find(spec) {
                Ok(found) if self.sources.iter().any(|known| known.name == found.name) => {
                    source.mistake(
                        &key,
                        format!(
                            "two datasets are called `{}`. Name one, as in --data other=PATH",
                            found.name
                        ),
                    );
                }
                Ok(found) => self.sources.push(found),
                Err(error) => source.mistake(
                    &key,
                    not_found(error, &spec.path.clone().unwrap_or_default().to_string_lossy()),
                ),
            }
        }
    }

    fn find_entries(&mut self, source: &mut Source) {
        let (study, private, mut names, mut all_found) = (&self.study, self.private(), BTreeSet::new(), true);
        for (at, reference) in study.entries.iter().enumerate() {
            let key = ["entries", &at.to_string()];
            match Entry::find(reference, &self.home, &private).and_then(|entry| self.adjust(entry)) {
                Ok(entry) if !names.insert(entry.name().to_owned()) => source.mistake(
                    &key,
                    format!("two entries are called `{}`. Rename or remove one", entry.name()),
                ),
                Ok(entry) => self.entries.extend(entry.expand()),
                Err(error) => {
                    all_found = false;
                    source.mistake(&key, not_found(error, reference));
                }
            }
        }
        self.entries.sort_by(|a, b| a.name().cmp(b.name()));
        let tables = [
            ("model", Vec::from_iter(study.model.keys())),
            ("endpoint", study.endpoint.keys().collect()),
            ("set", study.set.keys().collect()),
            ("resources", study.resources.keys().collect()),
            ("baseline", study.baseline.iter().collect()),
        ];
        for (key, name) in tables
            .iter()
            .flat_map(|(key, used)| used.iter().map(move |name| (key, name)))
            .filter(|(_, name)| all_found && !names.contains(**name))
        {
            source.mistake(
                &[key, name],
                format!(
                    "`{key}` names `{name}`, which is no entry of this study.{}",
                    console::suggestion(name, names.iter().map(String::as_str))
                ),
            );
        }
    }

    /// The entry with what the study says of it.
    fn adjust(&self, mut entry: Entry) -> Result<Entry> {
        let (study, name) = (&self.study, entry.name().to_owned());
        let manifest = &mut entry.manifest;
        let tasks = console::list(manifest.tasks().iter().map(|task| task.name()));
        ensure!(
            manifest.task_in(study.task).is_some(),
            "{name} cannot do the task `{}`. Choose one of its own with --task: {tasks}",
            study.task.name()
        );
        for (key, value) in study.set.get(&name).into_iter().flatten() {
            match manifest.sweep.as_mut().filter(|sweep| sweep.key == *key) {
                Some(sweep) => {
                    let values: Option<Vec<f64>> = value
                        .as_array()
                        .map_or(std::slice::from_ref(value), Vec::as_slice)
                        .iter()
                        .map(Value::as_f64)
                        .collect();
                    sweep.values = values.filter(|values| !values.is_empty()).ok_or_else(|| {
                        anyhow::anyhow!("{name}.{key} must be a number or a list of numbers")
                    })?;
                }
                None => drop(manifest.config.insert(key.clone(), value.clone())),
            }
        }
        if let Some(url) = study.endpoint.get(&name) {
            let declared = manifest
                .endpoint
                .as_mut()
                .map(|endpoint| &mut endpoint.url)
                .or(manifest.run.endpoint.as_mut());
            *declared
                .ok_or_else(|| anyhow::anyhow!("{name} declares no endpoint, so there is none to set"))? =
                url.clone();
        }
        for address in manifest.endpoint.iter().map(|endpoint| &endpoint.url).chain(&manifest.run.endpoint) {
            http::destination(address, study.allow_remote).map_err(|error| error.context(name.clone()))?;
        }
        entry.model_folder = study.model.get(&name).cloned().or(entry.model_folder);
        let pinned = study
            .locks
            .iter()
            .flat_map(|locks| std::fs::read_dir(locks.join(files::file_name(&name))))
            .flatten()
            .flatten()
            .next();
        if let Some(file) = pinned {
            entry.pinned_lock = Some(lock::Lock {
                name: file.file_name().to_string_lossy().into(),
                text: files::read_text(&file.path())?,
            });
        }
        Ok(entry)
    }

    /// What no tool may read.
    pub fn private(&self) -> Vec<PathBuf> {
        let data = self.study.data.iter().filter_map(|spec| spec.path.clone());
        let beside_a_manifest =
            self.sources.iter().filter_map(|source| source.manifest.as_ref()).flat_map(|manifest| {
                manifest.files.iter().filter_map(|file| Some(manifest.folder.as_ref()?.join(&file.path)))
            });
        data.chain(beside_a_manifest)
            .chain(self.file.clone())
            .chain(self.study.out.clone())
            .chain([self.frozen_file(), self.home.root().into()])
            .collect()
    }

    pub fn frozen_file(&self) -> PathBuf {
        self.study.frozen.clone().unwrap_or_else(|| {
            self.file
                .as_ref()
                .map_or("leakmeter.frozen.json".into(), |file| file.with_extension("frozen.json"))
        })
    }

    /// The part that the study names, with its sample size.
    pub fn sample(&self, default: usize) -> (Part, Option<usize>) {
        (
            self.study.part,
            Size::or(self.study.n, if self.study.part == Part::Dev { DEV_SAMPLE } else { default }),
        )
    }

    /// For each part, every dataset's sample of it, in name order.
    pub fn load<const N: usize>(&self, parts: [(Part, Option<usize>); N]) -> Result<[Vec<Dataset>; N]> {
        let (study, mut samples) = (&self.study, [const { Vec::new() }; N]);
        for source in &self.sources {
            let selection = study.selection(&source.name, &parts);
            let _reading = console::progress(format_args!("reading {}", source.name), 1);
            samples
                .iter_mut()
                .zip(source.load(&selection, &study.mapping())?)
                .for_each(|(sample, dataset)| sample.push(dataset));
        }
        samples.iter_mut().for_each(|sample| sample.sort_by(|a: &Dataset, b| a.name.cmp(&b.name)));
        Ok(samples)
    }

    /// The name under which the ledger files this study's looks.
    pub fn key(&self) -> String {
        let by_flags = || {
            files::digest(&(
                Vec::from_iter(self.entries.iter().map(Entry::name)),
                BTreeSet::from_iter(self.sources.iter().map(|source| &source.name)),
            ))
        };
        self.study
            .name
            .clone()
            .or(self
                .file
                .as_ref()
                .map(|file| file.canonicalize().unwrap_or(file.clone()).display().to_string()))
            .unwrap_or_else(by_flags)
    }
}
