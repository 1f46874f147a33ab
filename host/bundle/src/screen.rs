//! The last look at a finished bundle, for dataset text and for traces of this machine.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use aho_corasick::AhoCorasick;
use anyhow::{Result, bail};
use leakmeter_files::{Home, Tree};
use leakmeter_protocol::document::Document;
use leakmeter_protocol::policy::Policy;
use leakmeter_protocol::text::{Text, is_unspaced, is_word_char, words};
use leakmeter_runs::account::Account;

/// So many words in a row, or a whole document of at least [`FEWEST_WORDS`], are a quotation.
const RUN_OF_WORDS: usize = 8;
const FEWEST_WORDS: usize = 4;
/// Shorter values turn up in ordinary words.
const SHORTEST_VALUE: usize = 6;
/// A label that marks so many different values names a class, even if it is also a word of the text.
const VALUES_OF_A_CLASS: usize = 3;

#[derive(Default)]
pub struct Screen {
    /// The hash of each run of words, with the dataset that it is from.
    runs: HashMap<u64, usize>,
    datasets: Vec<String>,
    /// Gold values, and words that look like identifiers, with their dataset.
    values: BTreeMap<String, usize>,
    /// For each gold label, a few of the values that it marks.
    marked: BTreeMap<String, BTreeSet<String>>,
    /// What users and tools wrote freely, by where it stands.
    said: Vec<(&'static str, String)>,
}

/// Words, less bare numbers, of which a bundle is full. In unspaced scripts each character is one.
fn tokens(text: &str) -> Vec<&str> {
    words(text)
        .flat_map(|word| word.split_inclusive(is_unspaced))
        .filter(|token| !token.bytes().all(|byte| byte.is_ascii_digit()))
        .collect()
}

fn hash(run: &[&str]) -> u64 {
    std::hash::BuildHasher::hash_one(
        &std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default(),
        run,
    )
}

impl Screen {
    /// Without `values`, as for generated text, only quotations are sought.
    pub fn protect(&mut self, dataset: &str, documents: &[Document], values: bool) {
        let at = self.datasets.len();
        self.datasets.push(dataset.into());
        for document in documents {
            let tokens = tokens(&document.text);
            self.runs.extend(
                tokens.windows(tokens.len().clamp(FEWEST_WORDS, RUN_OF_WORDS)).map(|run| (hash(run), at)),
            );
            let text = Text::new(&document.text);
            let gold = document.spans.iter().map(|span| text.slice(span.start, span.end).trim());
            for (span, value) in document.spans.iter().zip(gold.clone()) {
                let known = self.marked.entry(span.label.to_string()).or_default();
                known.extend((known.len() < VALUES_OF_A_CLASS).then(|| value.to_owned()));
            }
            let odd = words(&document.text).filter(|word| {
                word.len() >= 10 && word.contains(char::is_numeric) && word.contains(char::is_alphabetic)
            });
            self.values.extend(
                gold.chain(odd)
                    .filter(|value| values && value.len() >= SHORTEST_VALUE)
                    .map(|value| (value.to_owned(), at)),
            );
        }
    }

    pub fn said<S: ToString>(&mut self, place: &'static str, texts: impl IntoIterator<Item = S>) {
        self.said.extend(texts.into_iter().map(|text| (place, text.to_string())));
    }

    pub fn said_in(&mut self, account: &Account) {
        self.said("the study's name", [&account.title]);
        let own = account.datasets.values().filter(|facts| facts.public.is_none());
        self.said("a dataset's description", own.filter_map(|facts| facts.description.as_ref()));
        self.said(
            "the policy's name",
            Some(&account.policy().name).filter(|name| Policy::shipped_as(name).is_none()),
        );
        let entries = account.entries_and_members();
        let reused = entries.values().filter_map(|facts| facts.reused.as_ref());
        self.said("an endpoint's version", reused.filter_map(|reused| reused.version.as_ref()));
        self.said("a reason", account.looks.iter().filter_map(|look| look.reason.as_ref()));
        self.said(
            "an entry's settings",
            entries.values().flat_map(|facts| facts.config.values()).filter(|value| !value.is_number()),
        );
        self.said("an entry's ignore_labels", entries.values().flat_map(|facts| &facts.ignore_labels));
        let combinations = entries.values().flat_map(|facts| &facts.combined);
        self.said(
            "a pattern",
            combinations.flat_map(|own| own.finish.each_pattern()).map(|(_, pattern)| pattern),
        );
        let labellings = account.datasets.values().map(|facts| &facts.labelling);
        self.said(
            "the name of what made the gold",
            labellings.flat_map(|own| own.started_from.union(&own.models)),
        );
        let own = account.datasets.values().filter(|facts| facts.public.is_none());
        let is_class = |label: &str| {
            leakmeter_data::labels::of_gold().get(label).is_some()
                || self.marked.get(label).is_some_and(|values| values.len() >= VALUES_OF_A_CLASS)
        };
        let labels = own.flat_map(|facts| facts.gold_map.iter()).map(|(label, _)| label);
        self.said(
            "a gold label (see `leakmeter data inspect`)",
            Vec::from_iter(labels.filter(|label| !is_class(label))),
        );
    }

    /// An error names the place, and never the text.
    pub fn search(&self, tree: &Tree, home: &Home) -> Result<()> {
        let values: Vec<(&String, &usize)> = self.values.iter().collect();
        let seeker = AhoCorasick::new(values.iter().map(|value| value.0))?;
        for (place, said) in &self.said {
            let stands_alone = |hit: &aho_corasick::Match| {
                !said[..hit.start()].ends_with(is_word_char) && !said[hit.end()..].starts_with(is_word_char)
            };
            if let Some(hit) = seeker.find_overlapping_iter(said).find(stands_alone) {
                let dataset = &self.datasets[*values[hit.pattern().as_usize()].1];
                bail!(
                    "nothing was published: {place} holds text from {dataset}. Change it or, for ids, \
                     keep `publish` at scores-only (rule: Bundles)"
                );
            }
        }

        let folders = [Some(home.root().to_owned()), std::env::home_dir(), std::env::current_dir().ok()];
        let local: Vec<String> = folders
            .into_iter()
            .flatten()
            .filter(|folder| folder.parent().is_some())
            .map(|folder| regex::escape(&folder.display().to_string()))
            .collect();
        let trace = regex::Regex::new(&format!(
            r#"(?m)(^|[\s"'=(]|file://)({})/|://[^/\s"]+:[^/\s"]+@"#,
            local.join("|")
        ))?;
        for (path, bytes) in tree {
            let text = String::from_utf8_lossy(bytes).replace("\\n", " ");
            if trace.is_match(&text) {
                bail!(
                    "nothing was published: {path} would hold a path of this machine, or a password. \
                     Remove it from the entry or the study (rule: Bundles)"
                );
            }
            let tokens = tokens(&text);
            let quoted = (FEWEST_WORDS..=RUN_OF_WORDS)
                .flat_map(|length| tokens.windows(length))
                .find_map(|run| self.runs.get(&hash(run)));
            if let Some(&dataset) = quoted {
                bail!(
                    "nothing was published: {path} would hold text from {}. Look for it in names, \
                     labels, settings and reasons (rule: Bundles)",
                    self.datasets[dataset]
                );
            }
        }
        Ok(())
    }
}
