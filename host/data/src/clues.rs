//! What predictions that were made elsewhere can be matched to gold by.

use crate::formats::{RawRecord, RecordKey};

/// For each document in the order of the file.
#[derive(Default)]
pub struct Clues {
    pub(crate) has_ids: bool,
    /// These stop after the last document that has any.
    pub(crate) keys: Vec<Vec<RecordKey>>,
    pub(crate) tokens: Vec<Vec<(u32, u32)>>,
    /// The places of the unlabelled documents that are kept only until the predictions are matched.
    left_out: Vec<usize>,
}

impl Clues {
    pub(crate) fn add(&mut self, record: &mut RawRecord, at: usize, is_left_out: bool) {
        fn keep<T: Clone>(all: &mut Vec<Vec<T>>, own: &mut Vec<T>, at: usize) {
            if !own.is_empty() {
                all.resize(at, Vec::new());
                all.push(std::mem::take(own));
            }
        }
        self.left_out.extend(is_left_out.then_some(at));
        self.has_ids |= record.id.is_some();
        keep(&mut self.keys, &mut record.keys, at);
        keep(&mut self.tokens, &mut record.tokens, at);
    }

    pub(crate) fn is_left_out(&self, at: usize) -> bool {
        self.left_out.binary_search(&at).is_ok()
    }

    /// Takes the unlabelled documents, or their answers, out of a list.
    pub fn leave_out<T>(&self, all: &mut Vec<T>) {
        let mut places = 0..;
        all.retain(|_| places.next().is_none_or(|at| !self.is_left_out(at)));
    }
}
