//! Four word-level mechanisms of metric differential privacy. Each adds noise to a word's vector
//! and answers with a word near the result.

mod mechanism;
mod vocabulary;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use leakmeter_adapter::{Description, Document, Fault, Output, Setup, Task, Tool};
use nalgebra::DMatrix;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::Deserialize;
use sha2::{Digest, Sha256};

use mechanism::{Noise, vickrey_keeps_nearest};
use vocabulary::Vocabulary;

pub const MECHANISMS: [&str; 4] = ["cmp", "mahalanobis", "vickrey-cmp", "vickrey-mahalanobis"];

/// `vectors` is a file in GloVe's text format.
pub fn serve(mechanism: &str, vectors: &Path) -> Result<()> {
    ensure!(MECHANISMS.contains(&mechanism), "there is no mechanism `{mechanism}`");
    leakmeter_adapter::serve_tool(Runner {
        mechanism: mechanism.into(),
        vectors: vectors.into(),
        loaded: None,
    })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    epsilon: f64,
    /// The weight of the vocabulary's covariance in the Mahalanobis forms.
    lambda: Option<f32>,
    /// The Vickrey forms' lean towards the second nearest word.
    t: Option<f32>,
    #[serde(default)]
    seed: u64,
}

struct Runner {
    mechanism: String,
    vectors: PathBuf,
    loaded: Option<Obfuscator>,
}

struct Obfuscator {
    vocabulary: Vocabulary,
    noise: Noise,
    vickrey: Option<f32>,
    seed: u64,
}

impl Tool for Runner {
    fn describe(&mut self) -> Description {
        Description { tasks: vec![Task::Rewrite], ..Description::default() }
    }

    fn load(&mut self, setup: &Setup) -> Result<()> {
        let config: Config =
            serde_json::from_value(setup.config.clone()).map_err(|error| anyhow!("in [config]: {error}"))?;
        let share = |name: &str, value: Option<f32>| {
            value
                .filter(|value| (0.0..=1.0).contains(value))
                .with_context(|| format!("[config] needs `{name}`, from 0 to 1"))
        };
        let lambda =
            self.mechanism.ends_with("mahalanobis").then(|| share("lambda", config.lambda)).transpose()?;
        let vickrey = self.mechanism.starts_with("vickrey").then(|| share("t", config.t)).transpose()?;
        let vocabulary = Vocabulary::parse(std::io::BufReader::new(std::fs::File::open(&self.vectors)?))?;
        let noise = Noise::new(
            vocabulary.dimension(),
            config.epsilon,
            lambda.map(|lambda| (lambda, vocabulary.covariance())),
        )?;
        self.loaded = Some(Obfuscator { vocabulary, noise, vickrey, seed: config.seed });
        Ok(())
    }

    fn process(&mut self, documents: &[Document]) -> Vec<Result<Output, Fault>> {
        match &self.loaded {
            Some(obfuscator) => {
                obfuscator.rewrite(documents).into_iter().map(|text| Ok(Output::Text(text))).collect()
            }
            None => vec![Err(Fault::not_loaded()); documents.len()],
        }
    }
}

impl Obfuscator {
    /// A document's noise depends on the seed, the draw and its text, never on its batch.
    fn rewrite(&self, documents: &[Document]) -> Vec<String> {
        const WORDS_AT_ONCE: usize = 256;
        let random = |document: &Document| {
            Xoshiro256PlusPlus::from_seed(
                Sha256::digest(format!("{}:{}:{}", self.seed, document.draw, document.text)).into(),
            )
        };
        let mut randoms: Vec<_> = documents.iter().map(random).collect();
        let mut choosers = randoms.clone();
        choosers.iter_mut().for_each(Xoshiro256PlusPlus::jump);
        let words: Vec<(usize, &str)> = documents
            .iter()
            .enumerate()
            .flat_map(|(at, d)| d.text.split_whitespace().map(move |word| (at, word)))
            .collect();
        let mut rewritten = vec![Vec::new(); documents.len()];
        for words in words.chunks(WORDS_AT_ONCE) {
            let noisy: Vec<_> = words
                .iter()
                .map(|&(at, word)| self.vocabulary.vector(word) + self.noise.draw(&mut randoms[at]))
                .collect();
            for (&(at, _), [first, second]) in
                words.iter().zip(self.vocabulary.two_nearest(&DMatrix::from_columns(&noisy)))
            {
                let nearest = self
                    .vickrey
                    .is_none_or(|t| vickrey_keeps_nearest(t, first.1, second.1, &mut choosers[at]));
                rewritten[at].push(self.vocabulary.word(if nearest { first.0 } else { second.0 }));
            }
        }
        rewritten.into_iter().map(|words| words.join(" ")).collect()
    }
}
