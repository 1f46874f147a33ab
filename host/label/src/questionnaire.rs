//! One seeded set of questions on a run, and what answers to it show.

use anyhow::{Result, ensure};
use leakmeter_files::{self as files, Home};
use leakmeter_protocol::document::Document;
use leakmeter_protocol::questions::{
    Conclusion, Dispute, Disputes, Reply, Sample, conclude, share_with_interval,
};
use leakmeter_protocol::scores::Estimate;
use leakmeter_protocol::text::Text;
use serde::Serialize;

use crate::Material;
use crate::saved::Saved;

/// Code points on each side of a value.
const CONTEXT: u32 = 300;

pub struct Questionnaire<'a> {
    pub(crate) material: &'a Material<'a>,
    disputes: Disputes,
    pub(crate) sample: Sample,
    pub(crate) seed: u64,
    /// A short hash of the run's texts and of where its entries disagree.
    pub(crate) run: String,
}

pub struct Asked<'a> {
    pub dataset: &'a str,
    pub document: &'a Document,
    pub dispute: &'a Dispute,
    /// What stands before the value, the value, and what stands after it.
    pub pieces: [String; 3],
}

/// How often a model and a person gave the same answer.
#[derive(Clone, Copy, Serialize)]
pub struct AuditAgreement {
    pub agreed: usize,
    pub compared: usize,
    #[serde(flatten)]
    pub share: Estimate,
}

#[derive(Serialize)]
pub struct Conclusions {
    #[serde(flatten)]
    pub conclusion: Conclusion,
    pub documents: usize,
    pub words: u64,
    pub disputes: usize,
    pub seed: u64,
    pub overmask_budget: f64,
    /// `person`, or `model`.
    pub labelled_by: &'static str,
    pub model: Option<String>,
    pub agreement: Option<AuditAgreement>,
}

impl<'a> Questionnaire<'a> {
    pub fn new(material: &'a Material<'a>, questions: usize, seed: u64) -> Result<Self> {
        let disputes = Disputes::find(&material.detections());
        ensure!(
            disputes.entries.len() > 1,
            "questions compare entries, and this run has only one. Run another beside it, or pass --documents"
        );
        ensure!(
            !disputes.all.is_empty(),
            "the entries mask the same words, so there is nothing to ask. To see what they all miss, pass --documents"
        );
        let samples = Vec::from_iter(material.account.datasets.values().map(|facts| &facts.sample_hash));
        let run = files::digest(&(samples, &disputes))[..10].to_owned();
        Ok(Self { material, sample: Sample::draw(&disputes, questions, seed), disputes, seed, run })
    }

    pub fn questions(&self) -> usize {
        self.sample.0.len()
    }

    /// It names these questions, and no others.
    pub(crate) fn code(&self) -> String {
        format!("n{}-s{}-r{}", self.questions(), self.seed, self.run)
    }

    pub fn asked(&self, question: usize) -> Asked<'_> {
        let dispute = &self.disputes.all[self.sample.0[question].dispute];
        let document = self.material.document(dispute.dataset, dispute.document);
        let text = Text::new(&document.text);
        let from = dispute.start.saturating_sub(CONTEXT);
        let to = text.len().min(dispute.end + CONTEXT);
        let dots = |is_cut: bool| if is_cut { "…" } else { "" };
        let pieces = [
            [dots(from > 0), text.slice(from, dispute.start)].concat(),
            text.slice(dispute.start, dispute.end).into(),
            [text.slice(dispute.end, to), dots(to < text.len())].concat(),
        ];
        Asked { dataset: self.material.dataset(dispute.dataset), document, dispute, pieces }
    }

    pub(crate) fn saved(&self, home: &Home) -> Result<Saved> {
        Saved::named(home, &format!("questions-{}", self.code()))
    }

    /// The flags of each other sample of this run on which a person has begun.
    pub fn other_samples(&self, home: &Home) -> Result<Vec<String>> {
        let flags = |name: &str| {
            let code =
                name.strip_prefix("questions-")?.strip_suffix(".json").filter(|&code| code != self.code())?;
            let (questions, seed) =
                code.strip_suffix(&format!("-r{}", self.run))?.strip_prefix('n')?.split_once("-s")?;
            Some(format!("--questions {questions} --seed {seed}"))
        };
        let saved = std::fs::read_dir(Saved::folder(home)?)?.flatten();
        let mut others: Vec<String> = saved.filter_map(|file| flags(file.file_name().to_str()?)).collect();
        others.sort();
        Ok(others)
    }

    /// What a person has answered on the page so far, with a place for every question.
    pub fn saved_replies(&self, home: &Home) -> Result<Vec<Option<Reply>>> {
        let mut replies: Vec<Option<Reply>> = self.saved(home)?.read()?;
        replies.resize(self.questions(), None);
        Ok(replies)
    }

    /// By the model's replies if there is a model, and the person's then serve as an audit.
    pub fn outcome(
        &self,
        of_person: &[Option<Reply>],
        model: Option<&(String, Vec<Option<Reply>>)>,
    ) -> Conclusions {
        let replies = model.map_or(of_person, |(_, replies)| replies);
        let overmask_budget = self.material.account.settings.overmask_budget;
        Conclusions {
            conclusion: conclude(&self.disputes, &self.sample, replies, overmask_budget),
            documents: self.disputes.documents,
            words: self.disputes.words,
            disputes: self.disputes.all.len(),
            seed: self.seed,
            overmask_budget,
            labelled_by: if model.is_some() { "model" } else { "person" },
            model: model.map(|(name, _)| name.clone()),
            agreement: model.and_then(|(_, of_model)| agreement(of_person, of_model)),
        }
    }
}

/// Over the questions that both answered with yes or no.
fn agreement(a: &[Option<Reply>], b: &[Option<Reply>]) -> Option<AuditAgreement> {
    let is_clear = |reply: &Option<Reply>| matches!(reply, Some(Reply::Yes | Reply::No));
    let both: Vec<_> = a.iter().zip(b).filter(|(a, b)| is_clear(a) && is_clear(b)).collect();
    let agreed = both.iter().filter(|(a, b)| a == b).count();
    let [value, low, high] = share_with_interval(agreed, both.len())?.map(Some);
    Some(AuditAgreement { agreed, compared: both.len(), share: Estimate { value, low, high, narrow: false } })
}
