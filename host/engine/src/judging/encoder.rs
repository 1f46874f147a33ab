//! Cosine and BERTScore, from a sentence encoder that the ONNX runner serves like any entry.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use leakmeter_files::{Tree, embedded, toml_file};
use leakmeter_messages::wording;
use leakmeter_proto::Embedding;
use leakmeter_proto::answer::Result as Wire;
use leakmeter_protocol::measures::MeasureId;
use leakmeter_protocol::tally::{Figure, Figures};
use leakmeter_protocol::tasks::Task;
use leakmeter_protocol::tasks::rewrite::similarity::{TokenVectors, bertscore, cosine};
use serde::Deserialize;

use super::local::{LocalModel, LocalModels};
use crate::adapter::{Ask, Running};
use crate::entry::{self, EntryManifest};

const PAIRS_AT_ONCE: usize = 32;

#[derive(Default, Deserialize)]
struct KnownEncoders {
    default: String,
    revisions: BTreeMap<String, String>,
}

fn known() -> Result<KnownEncoders> {
    toml_file::parse("encoders.toml", embedded::text("adapters/encoders.toml")?)
}

/// Those that were asked for, or else the default.
pub fn chosen(asked: Option<&[String]>) -> Result<Vec<String>> {
    match asked {
        Some(names) => Ok(names.iter().filter(|name| *name != "none").cloned().collect()),
        None => Ok(vec![known()?.default]),
    }
}

pub struct Encoder<'a> {
    /// A model on the hub, or a folder.
    pub name: &'a str,
    pub models: &'a LocalModels<'a>,
}

struct Encoded {
    embedding: Embedding,
    is_truncated: bool,
}

impl Encoder<'_> {
    fn start(&self) -> Result<LocalModel> {
        let mut manifest = EntryManifest { name: self.name.into(), ..EntryManifest::default() };
        manifest.run.onnx = Some(self.name.into());
        manifest.model.revision = known()?.revisions.remove(self.name);
        self.models.start("encoder", manifest, Tree::new(), Task::Embed, false)
    }

    /// Its name in the scores, which hold no path.
    pub fn label(&self) -> &str {
        match self.name.trim_end_matches('/').rsplit_once('/') {
            Some((_, folder)) if entry::is_path(self.name) => folder,
            _ => self.name,
        }
    }

    /// One for each text.
    pub fn sentence_vectors(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let mut model = self.start()?;
        let activity = self.models.installer.events.progress(self.label(), texts.len());
        let mut vectors = Vec::new();
        for texts in texts.chunks(2 * PAIRS_AT_ONCE) {
            let encoded = Self::encode(&mut model, texts.iter().copied().collect())?;
            vectors.extend(texts.iter().map(|text| encoded[text].embedding.sentence.clone()));
            activity.advance(texts.len());
        }
        Ok(vectors)
    }

    /// For each pair of an original and its rewrite, the cosine and the BERTScore by this encoder.
    pub fn compare(&self, pairs: &[(&str, &str)]) -> Result<Vec<Figures>> {
        let mut model = self.start()?;
        let events = self.models.installer.events;
        let activity = events.progress(self.label(), pairs.len());
        let mut figures = Vec::new();
        let mut truncated = 0;
        for pairs in pairs.chunks(PAIRS_AT_ONCE) {
            let texts = pairs.iter().flat_map(|&(original, rewrite)| [original, rewrite]).collect();
            let encoded = Self::encode(&mut model, texts)?;
            for (original, rewrite) in pairs {
                let [a, b] = [original, rewrite].map(|text| &encoded[text]);
                figures.push(self.figures(&a.embedding, &b.embedding));
                truncated += usize::from(a.is_truncated || b.is_truncated);
            }
            activity.advance(pairs.len());
        }
        if truncated > 0 {
            events.warn(format_args!(
                "{} of {} pairs are longer than {} reads; only their beginnings were compared",
                wording::count(truncated),
                wording::count(pairs.len()),
                self.label()
            ));
        }
        Ok(figures)
    }

    fn encode<'t>(model: &mut LocalModel, texts: BTreeSet<&'t str>) -> Result<HashMap<&'t str, Encoded>> {
        let asks: Vec<Ask> = texts.iter().map(|text| Ask::fixture(text, &model.tool)).collect();
        model.session.send(&asks);
        let answers = model.session.receive_raw().map_err(|stop| model.failed(&stop.cause))?;
        let mut encoded = HashMap::new();
        for (text, mut answers) in texts.into_iter().zip(answers) {
            match answers.pop().map(|answer| (answer.result, answer.truncated)) {
                Some((Some(Wire::Embedding(embedding)), is_truncated)) => {
                    encoded.insert(text, Encoded { embedding, is_truncated })
                }
                Some((Some(Wire::Error(error)), _)) => return Err(model.failed(&error.message)),
                _ => return Err(model.failed("it gave no vectors")),
            };
        }
        Ok(encoded)
    }

    fn figures(&self, a: &Embedding, b: &Embedding) -> Figures {
        let [tokens_a, tokens_b] =
            [a, b].map(|side| TokenVectors { words: &side.tokens, special: &side.special_tokens });
        let values = [
            (MeasureId::Cosine, cosine(&a.sentence, &b.sentence)),
            (MeasureId::Bertscore, Some(bertscore(&tokens_a, &tokens_b, a.sentence.len()))),
        ];
        values.map(|(measure, value)| (measure.by(self.label()).to_string(), Figure::Mean(value))).into()
    }
}
