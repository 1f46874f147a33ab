//! The records to attack, each as every entry protects it.

use std::collections::BTreeMap;

use anyhow::Result;
use leakmeter_data::formats::PLACEHOLDER;
use leakmeter_data::labels;
use leakmeter_protocol::align;
use leakmeter_protocol::document::{Answer, Document};
use leakmeter_protocol::linking::{MASK, hidden_text};
use leakmeter_protocol::tally::SweepPoint;
use leakmeter_protocol::tasks::detect::cleanup::in_bounds;
use leakmeter_protocol::text::Text;
use leakmeter_runs::account::Account;
use leakmeter_runs::rewrites::{Rewrite, Rewrites};
use leakmeter_runs::{AlignedAnswers, Aligner, StoredAnswers, outputs};
use rayon::prelude::*;

pub struct Records {
    pub dataset: String,
    pub documents: Vec<Document>,
    pub entries: BTreeMap<String, Protected>,
}

pub struct Protected {
    pub sweep: Option<SweepPoint>,
    /// One for each document. `None` where the entry failed.
    pub texts: Vec<Option<ProtectedText>>,
}

pub struct ProtectedText {
    /// As the tool wrote it. `None` for one that gave only spans.
    pub written: Option<String>,
    /// Without placeholders.
    pub visible: String,
}

impl ProtectedText {
    fn of_spans(text: &Text, ranges: impl IntoIterator<Item = (u32, u32)>) -> Self {
        Self { written: None, visible: hidden_text(text, ranges) }
    }
}

impl Records {
    /// `judged` are the run's rewrites, if it has any. They may have been repaired.
    pub fn of_run(account: &Account, stored: StoredAnswers, judged: Option<Rewrites>) -> Result<Self> {
        let aligned = AlignedAnswers::of_run(account, &stored)?;
        let detection = aligned.detection();
        let mut entries = BTreeMap::new();
        for (name, rewrites) in judged.unwrap_or_else(|| outputs::rewrites(account, &stored, &aligned)) {
            let facts = account.entry(&name)?;
            let aligner = Aligner::of(facts)?;
            let detector = detection.entries.iter().position(|entry| entry.name == name);
            let protect = |(at, rewrite): (usize, Rewrite)| {
                let original = &stored.documents[at].text;
                let written = rewrite.text?;
                let has_own_text = stored.answers[&name][at].text.as_ref() == Some(&written);
                let visible = match detector.filter(|_| !has_own_text) {
                    // The host wrote these placeholders, so it knows where they are.
                    Some(detector) => {
                        let text = Text::new(original);
                        let spans = detection.predictions(detector, at, &text).ok()?;
                        hidden_text(&text, spans.iter().map(|span| (span.start, span.end)))
                    }
                    None => aligner.visible(original, &written),
                };
                Some(ProtectedText { written: Some(written), visible })
            };
            let texts = rewrites.into_par_iter().enumerate().map(protect).collect();
            entries.insert(name, Protected { sweep: facts.sweep.clone(), texts });
        }
        Ok(Self { dataset: stored.dataset, documents: stored.documents, entries })
    }

    /// Every span masks, whatever its label.
    pub fn of_predictions(
        dataset: &str,
        documents: Vec<Document>,
        answers: BTreeMap<String, Vec<Answer>>,
    ) -> Self {
        let protect = |(answer, document): (Answer, &Document)| {
            let text = Text::new(&document.text);
            if answer.failure.is_some() || !in_bounds(&text, answer.spans()) {
                return None;
            }
            let Some(written) = answer.text else {
                let mut ranges =
                    Vec::from_iter(answer.spans().iter().filter_map(|span| text.trim(span.start, span.end)));
                ranges.sort_unstable();
                return Some(ProtectedText::of_spans(&text, ranges));
            };
            let types = labels::common();
            let visible = align::without_placeholders(&document.text, &written, &PLACEHOLDER, types, MASK);
            Some(ProtectedText { written: Some(written), visible })
        };
        let mut entries = BTreeMap::new();
        for (name, answers) in answers {
            let texts = answers.into_par_iter().zip(&documents).map(protect).collect();
            entries.insert(name, Protected { sweep: None, texts });
        }
        Self { dataset: dataset.into(), documents, entries }
    }
}
