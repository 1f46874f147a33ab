//! Looks at a test part, and when another one needs a reason.

use serde::{Deserialize, Serialize};

use crate::tasks::Task;
use crate::tracks::Track;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Look {
    pub date: String,
    pub entry: String,
    pub task: Task,
    pub track: Track,
    pub fingerprint: String,
    pub documents: usize,
    /// The entry had changed since it last saw some of these documents.
    pub changed: bool,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    /// These documents are new to this entry and track, or only this fingerprint saw them.
    Fresh,
    /// This fingerprint has seen them all before. Looking again is free.
    Repeat,
    /// Another configuration of the entry saw so many documents that this one has not.
    Changed(usize),
}

/// `documents` says of each test document whether this fingerprint, and whether another
/// fingerprint of the same entry and track, has seen it.
pub fn sight(documents: impl IntoIterator<Item = (bool, bool)>) -> Sight {
    let unseen: Vec<bool> =
        documents.into_iter().filter(|(by_this, _)| !by_this).map(|(_, by_other)| by_other).collect();
    match unseen.iter().filter(|&&by_other| by_other).count() {
        0 if unseen.is_empty() => Sight::Repeat,
        0 => Sight::Fresh,
        spent => Sight::Changed(spent),
    }
}
