//! A stretch of the input as it is written, with the texts that tools are to read in it.

use std::borrow::Cow;
use std::ops::Range;

use leakmeter_protocol::document::Name;
use leakmeter_protocol::redaction::json::Token;
use leakmeter_protocol::redaction::{Edit, Mask, Replace, edited, edits, json_edits, redacted};

/// What can be done without it, if a tool fails.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// A line or a row, which can be left out.
    Record,
    /// An item of a list, which becomes `null`.
    Item,
    /// All else, such as a header. There is no output without it.
    Frame,
}

pub(super) enum Written {
    Json(Token),
    Plain(Range<usize>),
    /// A cell of a table, within its quotes.
    Quoted(Range<usize>),
}

impl Written {
    pub fn text<'a>(&self, raw: &'a str) -> Cow<'a, str> {
        match self {
            Self::Json(token) => token.decoded(raw).text,
            Self::Plain(range) => raw[range.clone()].into(),
            Self::Quoted(range) => raw[range.clone()].replace("\"\"", "\"").into(),
        }
    }
}

pub(super) struct Field {
    pub written: Written,
    /// As it may be printed.
    pub name: Name,
    /// If it is read: one of the record's texts, and its bytes in that.
    pub read_in: Option<(usize, Range<usize>)>,
}

pub struct Record {
    /// 0 for a whole file.
    pub line: u64,
    pub role: Role,
    pub lang: Option<String>,
    pub texts: Vec<String>,
    pub(super) raw: String,
    pub(super) fields: Vec<Field>,
}

pub(super) fn counts(raw: &str, line: u64, role: Role) -> bool {
    (role != Role::Frame || line == 0) && !raw.trim().is_empty()
}

impl Record {
    /// Whether a user would count it among the records.
    pub fn counts(&self) -> bool {
        counts(&self.raw, self.line, self.role)
    }

    pub fn bytes(&self) -> usize {
        self.raw.len()
    }

    /// There are `masks` for each of its texts. `count` hears how many each field has.
    pub fn redacted(
        &self,
        masks: &[&[Mask]],
        replace: &mut Replace,
        mut count: impl FnMut(&Name, &[Mask]),
    ) -> Cow<'_, str> {
        if masks.iter().all(|own| own.is_empty()) {
            return self.raw.as_str().into();
        }
        let (mut leaves, mut all) = (Vec::new(), Vec::new());
        for Field { written, name, read_in } in &self.fields {
            let own = read_in.clone().map_or(Vec::new(), |(text, range)| Mask::within(masks[text], range));
            if !own.is_empty() {
                count(name, &own);
            }
            match written {
                Written::Json(token) => leaves.push((token, own)),
                _ if own.is_empty() => {}
                Written::Plain(range) => {
                    let shifted = |edit: Edit| Edit {
                        range: range.start + edit.range.start..range.start + edit.range.end,
                        ..edit
                    };
                    all.extend(edits(&self.raw[range.clone()], &own, replace).into_iter().map(shifted));
                }
                Written::Quoted(range) => {
                    let with = redacted(&written.text(&self.raw), &own, replace).replace('"', "\"\"");
                    all.push(Edit { range: range.clone(), with, kind: None });
                }
            }
        }
        all.extend(json_edits(&self.raw, &leaves, replace));
        edited(&self.raw, &all).into()
    }
}
