//! What the page can ask for and change. Nothing here names an entry until every question is answered.

use std::fs::File;

use anyhow::{Context, Result, ensure};
use leakmeter_files::Home;
use leakmeter_protocol::questions::Reply;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::saved::Saved;
use crate::{Conclusions, Documents, Mark, Questionnaire, wording};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Questions,
    Documents,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", tag = "action", deny_unknown_fields)]
pub(crate) enum Action {
    Start,
    Answer { at: usize, answer: Option<Reply> },
    Open { at: usize },
    Mark { at: usize, marks: Vec<Mark>, confirmed: bool },
    Finish,
}

struct Asking<'a> {
    questionnaire: Questionnaire<'a>,
    /// The first so many are put to the person: all, or those of an audit.
    shown: usize,
    replies: Vec<Option<Reply>>,
    model: Option<(String, Vec<Option<Reply>>)>,
    saved: Saved,
    _claim: File,
}

pub struct LabelSession<'a> {
    first: Mode,
    asking: Option<Asking<'a>>,
    documents: Option<Documents<'a>>,
}

impl Asking<'_> {
    fn outcome(&self) -> Option<Conclusions> {
        let is_done = self.replies[..self.shown].iter().all(Option::is_some);
        is_done.then(|| self.questionnaire.outcome(&self.replies, self.model.as_ref()))
    }

    fn state(&self) -> Value {
        let result = self.outcome().map(|outcome| wording::of_outcome(&outcome));
        json!({"answers": self.replies[..self.shown], "result": result})
    }
}

fn state_of(documents: &Documents) -> Value {
    let confirmed = Vec::from_iter((0..documents.len()).map(|at| documents.is_confirmed(at)));
    let progress = documents.progress();
    json!({"confirmed": confirmed, "progress": wording::of_progress(&progress), "path": progress.path})
}

impl<'a> LabelSession<'a> {
    pub fn new(first: Mode, documents: Option<Documents<'a>>) -> Self {
        Self { first, asking: None, documents }
    }

    /// With a `model` and its replies, the person audits the first `shown` of those, without seeing them.
    pub fn ask(
        &mut self,
        questionnaire: Questionnaire<'a>,
        home: &Home,
        shown: usize,
        model: Option<(String, Vec<Option<Reply>>)>,
    ) -> Result<()> {
        let saved = questionnaire.saved(home)?;
        self.asking = Some(Asking {
            _claim: saved.claim("these questions")?,
            replies: questionnaire.saved_replies(home)?,
            shown: shown.min(questionnaire.questions()),
            questionnaire,
            model,
            saved,
        });
        Ok(())
    }

    /// `None` while a question is open.
    pub fn outcome(&self) -> Option<Conclusions> {
        self.asking.as_ref()?.outcome()
    }

    /// The questions that have an answer, and all that are asked.
    pub fn answered(&self) -> Option<(usize, usize)> {
        self.asking.as_ref().map(|own| (own.replies[..own.shown].iter().flatten().count(), own.shown))
    }

    pub fn documents(&self) -> Option<&Documents<'a>> {
        self.documents.as_ref()
    }

    pub(crate) fn act(&mut self, action: Action) -> Result<Value> {
        match action {
            Action::Start => Ok(self.start()),
            Action::Finish => Ok(json!({})),
            Action::Answer { at, answer } => {
                let asking =
                    self.asking.as_mut().filter(|own| at < own.shown).context("there is no such question")?;
                let mut replies = asking.replies.clone();
                replies[at] = answer;
                asking.saved.write(&replies)?;
                asking.replies = replies;
                Ok(asking.state())
            }
            Action::Open { at } => {
                let documents = self.documents.as_ref().context("there is no such document")?;
                ensure!(at < documents.len(), "there is no such document");
                let document = documents.document(at);
                Ok(json!({"text": document.text, "lang": document.lang, "marks": documents.marks(at)}))
            }
            Action::Mark { at, marks, confirmed } => {
                let documents = self.documents.as_mut().context("there is no such document")?;
                let changes_gold = confirmed || (at < documents.len() && documents.is_confirmed(at));
                documents.save(at, marks, confirmed)?;
                Ok(if changes_gold { state_of(documents) } else { Value::Null })
            }
        }
    }

    fn start(&self) -> Value {
        let questions = self.asking.as_ref().map(|asking| {
            let item = |at| {
                let asked = asking.questionnaire.asked(at);
                json!({"pieces": asked.pieces, "lang": asked.document.lang})
            };
            json!({"items": Value::from_iter((0..asking.shown).map(item)), "state": asking.state()})
        });
        let documents =
            self.documents.as_ref().map(|own| json!({"types": own.types(), "state": state_of(own)}));
        json!({"mode": self.first, "questions": questions, "documents": documents})
    }
}
