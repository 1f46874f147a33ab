//! What can be wrong with a manifest whose keys and types are right.

use leakmeter_data as data;
use leakmeter_files::toml_file::TomlFile;
use leakmeter_messages::wording;
use leakmeter_nocode_runner::{Layout, TEXT_SLOT};
use leakmeter_protocol::json_reading::READ_JSON;
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tracks;

use super::kinds::Words;
use super::{EntryKind, EntryManifest};

fn pattern_fault(label: &str, pattern: &str, error: Option<impl std::fmt::Display>) -> Option<String> {
    let backspace = || {
        pattern
            .contains('\u{8}')
            .then(|| r"between double quotes, \b is a backspace. Use single quotes".into())
    };
    error
        .map(|error| format!("the pattern of {label} is not a regular expression: {error}"))
        .or_else(backspace)
}

impl EntryManifest {
    pub(super) fn check(&self, toml_file: &mut TomlFile, has_file: impl Fn(&Self, &str) -> bool) {
        if self.name.trim().is_empty() || self.name.contains(char::is_control) || self.name.len() > 100 {
            toml_file.mistake(
                &["name"],
                "an entry needs a `name` of 1 to 100 characters, as in name = \"my-tool\"",
            );
        }
        if self.labels.is_none()
            && self.run.combine.is_none()
            && !self.takes_common_labels()
            && self.tasks().iter().any(|task| task.gives_spans())
        {
            toml_file.mistake(
                &[],
                "an entry needs a [labels] table that maps the tool's labels to types, as in email = \
                 \"EMAIL\"",
            );
        }
        match self.run.kinds()[..] {
            [
                kind @ (EntryKind::Python(file)
                | EntryKind::Node(file)
                | EntryKind::Rust(file)
                | EntryKind::Wasm(file)),
            ] if !has_file(self, file) => {
                toml_file.mistake(
                    &["run", kind.plain().name()],
                    format!("the entry's folder has no file `{file}`. Put it there, or mend the name"),
                );
            }
            [EntryKind::Noise(name)] if !leakmeter_noise_runner::MECHANISMS.contains(&name) => {
                toml_file.mistake(
                    &["run", "noise"],
                    format!(
                        "there is no mechanism `{name}`. Use one of: {}",
                        wording::list(leakmeter_noise_runner::MECHANISMS)
                    ),
                );
            }
            [EntryKind::Command] if self.run.words().is_empty() => {
                toml_file.mistake(&["run", "command"], "the command is empty. Name a program")
            }
            [
                kind @ (EntryKind::Patterns
                | EntryKind::Filter
                | EntryKind::Http(_)
                | EntryKind::Llm(_)
                | EntryKind::Cloud(_)),
            ] => self.check_declared_kind(kind, toml_file),
            [_] => {}
            _ => toml_file.mistake(
                &["run"],
                "[run] needs exactly one of patterns, filter, http, llm, transformers, onnx, python, node, rust, wasm, \
                 command, endpoint, cloud, noise and combine",
            ),
        }
        self.check_values(toml_file);
    }

    /// `written` is the manifest as its file has it.
    pub(super) fn check_combination(&self, written: &toml::Table, toml_file: &mut TomlFile) {
        let run = written.get("run").and_then(toml::Value::as_table);
        let outer = written.keys().filter(|key| {
            !["name", "description", "run", "set", "members", "map", "switches", "finish", "fitted"]
                .contains(&key.as_str())
        });
        let inner = run.into_iter().flat_map(toml::Table::keys);
        let inner = inner.filter(|key| !["combine", "votes", "types"].contains(&key.as_str()));
        for place in outer.map(|key| vec![key.as_str()]).chain(inner.map(|key| vec!["run", key])) {
            let fault = format!(
                "a combination has no `{}`, since it takes all from its members. To change a member's \
                 settings, use [set.MEMBER]",
                place.join(".")
            );
            toml_file.mistake(&place, fault);
        }

        let members = self.run.combine.as_ref().map_or(0, Vec::len);
        if members == 0 {
            toml_file.mistake(&["run", "combine"], "there is no member. List entries, as names or folders");
        } else if self.run.votes.is_some_and(|votes| !(1..=members).contains(&votes)) {
            toml_file.mistake(&["run", "votes"], format!("`votes` must be from 1 to {members}, its members"));
        }
        for (label, fault) in leakmeter_data::labels::normalise_targets(&mut self.map.clone()) {
            toml_file.mistake(&["map", &label], fault);
        }
        if self.run.votes.is_some() && !self.run.types.is_empty() {
            toml_file.mistake(&["run", "types"], "a combination has `votes` or `types`. Remove one");
        }
        for (kind, pattern) in self.finish.each_pattern() {
            let fault = pattern_fault(kind, pattern, regex::Regex::new(pattern).err());
            fault.into_iter().for_each(|fault| toml_file.mistake(&["finish", "patterns", kind], fault));
        }
    }

    fn check_values(&self, toml_file: &mut TomlFile) {
        let of_combinations = [
            (&["run", "votes"][..], self.run.votes.is_some()),
            (&["run", "types"], !self.run.types.is_empty()),
            (&["set"], !self.set.is_empty()),
            (&["members"], !self.members.is_empty()),
            (&["map"], !self.map.is_empty()),
            (&["finish"], !self.finish.is_empty()),
            (&["fitted"], !self.fitted.is_empty()),
            (&["switches"], self.switches != Default::default()),
        ];
        for (place, _) in
            of_combinations.into_iter().filter(|&(_, is_set)| is_set && self.run.combine.is_none())
        {
            toml_file
                .mistake(place, "only a combination has this key. Remove it, or list members in `combine`");
        }
        if let Some(Err(error)) = self.output.placeholder.as_deref().map(regex::Regex::new) {
            toml_file.mistake(
                &["output", "placeholder"],
                format!(
                    "the placeholder is not a regular expression: {}",
                    error.to_string().lines().last().unwrap_or_default()
                ),
            );
        }
        for (key, fault) in self.service.iter().flat_map(|service| service.faults()) {
            toml_file.mistake(&["endpoint", key], fault);
        }
        if !self.run.kind().plain().has_own_layout() && self.output.layout() != Layout::default() {
            toml_file.mistake(
                &["output"],
                "only a `filter` or an `http` entry has more than `placeholder` in [output]",
            );
        }
        if !self.run.models.is_empty() && (self.run.prepare.is_none() || self.run.python.is_none()) {
            toml_file.mistake(
                &["run", "models"],
                "`models` needs a `python` adapter, and a `prepare` script that fetches one",
            );
        }
        for lang in self.run.models.keys().filter(|lang| !lang.bytes().all(|byte| byte.is_ascii_lowercase()))
        {
            toml_file.mistake(
                &["run", "models", lang],
                format!("`{lang}` is not a language's base code, such as en"),
            );
        }
        if self.config.get(tracks::THRESHOLD).is_some_and(|threshold| !threshold.is_number()) {
            toml_file.mistake(&["config", "threshold"], "the threshold must be a number");
        }
        if self.grid.contains_key(READ_JSON) {
            toml_file.mistake(
                &["grid", READ_JSON],
                "this has no grid, since `recommend` tries it unasked. Set it in [config]",
            );
        }
        for (key, fault) in tracks::grid_faults(&self.grid) {
            toml_file.mistake(&["grid", key.unwrap_or("")], fault);
        }
        for (key, fault) in self.resources.faults() {
            toml_file.mistake(&["resources", key], fault);
        }
        for lang in self
            .languages
            .iter()
            .flatten()
            .filter(|lang| *lang != "*" && data::language::normalise(lang).is_none())
        {
            toml_file.mistake(
                &["languages"],
                format!("`{lang}` is not a language. Use a code such as \"en\", or \"*\" for all"),
            );
        }
    }

    /// For the kinds that need no code.
    fn check_declared_kind(&self, kind: EntryKind, toml_file: &mut TomlFile) {
        let mut mistake = |words: &str| toml_file.mistake(&["run", kind.plain().name()], words);
        if kind.plain().only_calls_a_service() && self.service.is_none() {
            mistake("this kind needs an [endpoint] with the service's `url`");
        }
        if !kind.plain().has_own_layout() && self.tasks() != [Task::Detect] {
            mistake("this kind only detects. Remove `tasks`");
        }
        match (kind, &self.run.filter) {
            (EntryKind::Filter, _) if self.run.words().is_empty() => {
                mistake("the filter is empty. Name a program")
            }
            (EntryKind::Filter, Some(Words::Line(line))) if line.contains(['\'', '"', '|', '<', '>']) => {
                mistake(
                    "no shell reads this line, so its quotes and pipes would be taken as they are. Write a list, as \
                 in [\"sed\", \"-E\", \"s/a b/c/\"] or [\"sh\", \"-c\", \"a | b\"]",
                )
            }
            (EntryKind::Http(request), _) if !request.is_object() && !request.is_array() => mistake(
                "`http` is the JSON to post, as in { text = \"{text}\" }. The address goes in [endpoint]",
            ),
            (EntryKind::Http(request), _) if !request.to_string().contains(TEXT_SLOT) => {
                mistake("the request has no \"{text}\", so the service would never get a document")
            }
            (EntryKind::Llm(prompt), _) if prompt.trim().is_empty() => {
                mistake("the prompt is empty. Say what to find")
            }
            (EntryKind::Patterns, _) => self.check_patterns(toml_file),
            _ => {}
        }
    }

    fn check_patterns(&self, toml_file: &mut TomlFile) {
        let by_label = self.run.patterns_by_label();
        if by_label.values().all(Vec::is_empty) {
            toml_file.mistake(&["run", "patterns"], r"there is no pattern. Write one as MRN = 'MRN-\d{6}'");
        }
        for (label, patterns) in &by_label {
            for pattern in patterns {
                let fault = pattern_fault(label, pattern, leakmeter_nocode_runner::compile(pattern).err());
                fault.into_iter().for_each(|fault| toml_file.mistake(&["run", "patterns", label], fault));
            }
        }
    }
}
