//! Lays over an entry what a study says of it.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use leakmeter_files as files;
use leakmeter_messages::wording;
use leakmeter_protocol::json_reading::READ_JSON;
use leakmeter_protocol::tracks::{Config, THRESHOLD};
use leakmeter_study::Study;
use serde_json::Value;

use super::plan::Plan;
use crate::entry::label_table::IGNORE_LABELS;
use crate::entry::lock_file::Lock;
use crate::entry::members::MemberPlace;
use crate::entry::{Entry, EntryKind, EntryManifest, json_reading};
use crate::services::address;

/// What a combination sets for one of its members.
#[derive(Default)]
pub(super) struct Preset {
    pub settings: Config,
    pub place: MemberPlace,
}

impl Plan {
    /// The entry with what the study says of it. `preset` is what a combination sets for its member.
    pub(super) fn adjust(&self, mut entry: Entry, preset: Preset) -> Result<Entry> {
        let Preset { mut settings, place } = preset;
        let Study { experiment, local } = &self.study;
        let name = entry.name().to_owned();
        let is_shipped = entry.folder.is_none();
        let address = entry.mentioned_in(&experiment.address).or(place.endpoint.as_ref());
        let manifest = &mut entry.manifest;
        ensure!(
            manifest.task_in(experiment.task).is_some(),
            "{name} cannot do the task `{}`. Choose one of its own with --task: {}",
            experiment.task.name(),
            wording::list(manifest.tasks().iter().map(|task| task.name()))
        );
        settings.extend(experiment.set.get(&name).cloned().into_iter().flatten());
        for key in settings.keys() {
            self.check_setting(manifest, is_shipped, key)?;
        }
        for (key, value) in &settings {
            change_setting(manifest, key, value)?;
        }
        manifest.config.values_mut().for_each(spell_out_date);
        manifest.ensure_ignored_labels_exist()?;
        json_reading(&manifest.config).with_context(|| name.clone())?;
        if let Some(url) = address {
            let declared =
                manifest.service.as_mut().map(|service| &mut service.url).or(manifest.run.server.as_mut());
            *declared.with_context(|| format!("{name} declares no endpoint, so there is none to set"))? =
                url.clone();
        } else if let Some(service) = &mut manifest.service {
            service.url = address::filled(&service.url).map_err(|variable| {
                anyhow!("{name} needs its address. Set {variable}, or pass --endpoint {name}=URL")
            })?;
        }
        for address in manifest.service.iter().map(|service| &service.url).chain(&manifest.run.server) {
            // Consent is asked once it is known how much would be sent.
            leakmeter_http::destination(address, true).with_context(|| name.clone())?;
        }
        if let Some(model) = entry.mentioned_in(&local.model).or(place.model.as_ref()) {
            entry.model_folder = Some(model.clone());
        }
        if let Some(locks) = &local.locks {
            entry.pinned_lock = only_lock_in(&locks.join(files::file_name(&name)))?;
        }
        Ok(entry)
    }

    /// Another's adapter may read a setting that its manifest lacks. A shipped one does not, nor does a runner.
    fn check_setting(&self, manifest: &EntryManifest, is_shipped: bool, key: &str) -> Result<()> {
        let mut declared = manifest.declared_settings();
        // These are given no settings, whatever their manifests declare.
        if matches!(manifest.run.kind(), EntryKind::Patterns | EntryKind::Filter) {
            let may_score = manifest.run.patterns.is_none() || manifest.grid.contains_key(THRESHOLD);
            declared
                .retain(|&key| [IGNORE_LABELS, READ_JSON].contains(&key) || (key == THRESHOLD && may_score));
        }
        let is_a_slot = manifest
            .run
            .http
            .as_ref()
            .is_some_and(|request| request.to_string().contains(&format!("{{{key}}}")));
        if declared.contains(key) || is_a_slot {
            return Ok(());
        }
        let name = &manifest.name;
        let suggestion = wording::suggestion(key, declared.iter().copied());
        let fault =
            format!("{name} has no setting `{key}`.{suggestion} It has: {}", wording::list(&declared));
        let is_about_language = ["lang", "language", "languages"].contains(&key);
        let advice = if is_about_language {
            ". A document's language comes from the data, or from --lang"
        } else {
            ""
        };
        let has_own_code = manifest.run.kind().plain().has_own_code();
        ensure!(has_own_code && !is_shipped, "{fault}{advice}");
        ensure!(suggestion.is_empty(), "{fault}. To declare another, put it in [config]");
        self.events.warn(format_args!(
            "{fault}. Its adapter gets it all the same. To declare it, put it in [config]"
        ));
        Ok(())
    }
}

/// The key of a sweep takes the values to sweep over. `ignore_labels` is the host's, so no tool runs again.
pub(super) fn change_setting(manifest: &mut EntryManifest, key: &str, value: &Value) -> Result<()> {
    if key == IGNORE_LABELS && !manifest.config.contains_key(key) {
        let labels = if value.is_string() { Value::from([value.clone()]) } else { value.clone() };
        manifest.ignore_labels = serde_json::from_value(labels).ok().with_context(|| {
            format!("{}.{key} must be a label or a list of labels, as in [\"MISC\"]", manifest.name)
        })?;
        return Ok(());
    }
    let Some(sweep) = manifest.sweep.as_mut().filter(|sweep| sweep.key == key) else {
        manifest.config.insert(key.into(), value.clone());
        return Ok(());
    };
    let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let numbers: Option<Vec<f64>> = values.iter().map(Value::as_f64).collect();
    sweep.values = numbers
        .filter(|numbers| !numbers.is_empty())
        .with_context(|| format!("{}.{key} must be a number or a list of numbers", manifest.name))?;
    Ok(())
}

/// TOML reads a bare 2025-02-01, which is how services name their models, as a date. JSON has none.
fn spell_out_date(value: &mut Value) {
    if let Some(date) = value.get_mut("$__toml_private_datetime") {
        *value = date.take();
    }
}

fn only_lock_in(folder: &Path) -> Result<Option<Lock>> {
    let Some(file) = std::fs::read_dir(folder).into_iter().flatten().flatten().next() else {
        return Ok(None);
    };
    Ok(Some(Lock { name: file.file_name().to_string_lossy().into(), text: files::read_text(&file.path())? }))
}
