//! JSON and JSON Lines, cut into records and what stands between them.

use anyhow::{Context, Result, anyhow};
use leakmeter_protocol::redaction::json::{Lexer, NotJson, Token, TokenKind};

use super::Each;
use super::fields::{Fields, Step, covers, is_alike};
use super::input::Input;
use super::record::{Record, Role, Written};
use crate::formats::line_counter::line_ends;

/// Follows the way from the top to each token.
#[derive(Default)]
struct Walk {
    lexer: Lexer,
    steps: Vec<Step>,
}

impl Walk {
    /// The token's bytes are counted from `origin`. The first `above` steps lead to the record.
    fn take(
        &mut self,
        token: Token,
        text: &str,
        (origin, above): (usize, usize),
        fields: &mut Fields,
    ) -> Result<()> {
        match token.kind {
            TokenKind::OpenList | TokenKind::OpenObject => self.steps.push(Step::Item),
            TokenKind::Close => drop(self.steps.pop()),
            TokenKind::Key { .. } => {
                self.steps.pop();
                self.steps.push(Step::Key(token.decoded(text).text.into()));
            }
            _ => {}
        }
        if !token.is_leaf() {
            return Ok(());
        }
        let is_key = matches!(token.kind, TokenKind::Key { .. });
        let token = Token { range: token.range.start - origin..token.range.end - origin, ..token };
        fields.add(&text[origin..], Written::Json(token), &self.steps[above.min(self.steps.len())..], is_key)
    }
}

/// A line that is known to be JSON.
pub fn line(raw: String, number: u64, fields: &mut Fields) -> Result<Record> {
    let (mut walk, mut at) = (Walk::default(), 0);
    while let Ok(Some(token)) = walk.lexer.next(&raw, at, true) {
        at = token.end();
        walk.take(token, &raw, (0, 0), fields)?;
    }
    fields.close(raw, number, Role::Record, true)
}

struct Cutter<'c, 'f> {
    name: &'c str,
    fields: &'c mut Fields<'f>,
    each: &'c mut Each<'c>,
    /// What has been read. All before `origin` has been given, and all before `at` has been lexed.
    text: String,
    origin: usize,
    at: usize,
    /// Of `origin`.
    line: u64,
}

impl Cutter<'_, '_> {
    fn give(&mut self, end: usize, role: Role) -> Result<()> {
        let raw = &self.text[self.origin..end];
        let line = self.line_of(end - raw.trim_start().len());
        (self.line, self.origin) = (self.line_of(end), end);
        if raw.is_empty() {
            return Ok(());
        }
        let record = self.fields.close(raw.into(), line, role, true);
        (self.each)(record.with_context(|| format!("{}:{line}", self.name))?)
    }

    fn line_of(&self, byte: usize) -> u64 {
        self.line + line_ends(&self.text.as_bytes()[self.origin..byte])
    }

    fn read_more(&mut self, input: &mut Input) -> Result<bool> {
        self.text.drain(..self.origin);
        (self.at, self.origin) = (self.at - self.origin, 0);
        // A long string is lexed again after each read, so the reads grow with it.
        let wanted = self.text.len() + (self.text.len() - self.at) / 2;
        let is_long = self.text.len() - self.at > 1 << 20;
        while input.more(&mut self.text)? {
            if !is_long || self.text.len() >= wanted || self.text.ends_with('\n') {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// A value at the top ends with its line, so that a pipe's reader gets that whole.
    fn take_line_end(&mut self, input: &mut Input, mut has_more: bool) -> Result<bool> {
        loop {
            let rest = self.text[self.at..].trim_start_matches([' ', '\t', '\r']);
            self.at = self.text.len() - rest.len() + usize::from(rest.starts_with('\n'));
            if !rest.is_empty() || !has_more {
                return Ok(has_more);
            }
            has_more = self.read_more(input)?;
        }
    }
}

/// `text` has been read already. If `lists_hold_records`, each item of a list at the top is one.
pub fn read(
    input: &mut Input,
    text: String,
    lists_hold_records: bool,
    fields: &mut Fields,
    each: &mut Each,
) -> Result<()> {
    let (name, path_of_records) = (input.name, fields.scope.records.as_deref());
    let mut cutter =
        Cutter { name, fields, each: &mut |record| each(record), text, origin: 0, at: 0, line: 1 };
    let mut walk = Walk::default();
    // The depth within the list or object that holds the records, while that is open.
    let mut holder = None;
    let mut has_held_records = false;
    let mut has_more = true;
    loop {
        let token = walk.lexer.next(&cutter.text, cutter.at, !has_more).map_err(|NotJson(byte)| {
            anyhow!("{name}:{}: this is not valid JSON. Mend it, or pass --format lines to read each line as text", cutter.line_of(byte))
        })?;
        let Some(token) = token else {
            if !has_more {
                return cutter.give(cutter.text.len(), Role::Frame);
            }
            has_more = cutter.read_more(input)?;
            continue;
        };
        let (kind, before, depth) = (token.kind, walk.steps.len(), walk.lexer.depth());
        let opens = matches!(kind, TokenKind::OpenList | TokenKind::OpenObject);
        let is_plain_value = token.is_leaf() && !matches!(kind, TokenKind::Key { .. });
        if holder == Some(before) && (opens || is_plain_value) {
            cutter.give(token.range.start - usize::from(token.is_quoted()), Role::Frame)?;
        }
        let holds_records = holder.is_none()
            && match path_of_records {
                Some(path) => opens && covers(path.trim_end_matches("[]"), &walk.steps, is_alike),
                None => kind == TokenKind::OpenList && before == 0 && lists_hold_records,
            };
        let above = holder.filter(|&own| before > own || (before == own && is_plain_value)).unwrap_or(0);
        cutter.at = token.end();
        let taken = walk.take(token, &cutter.text, (cutter.origin, above), cutter.fields);
        taken.with_context(|| format!("{name}:{}", cutter.line))?;

        if holds_records {
            (holder, has_held_records) = (Some(depth), true);
            path_of_records.into_iter().for_each(|path| cutter.fields.note_found(path));
        } else if holder == Some(depth) && (is_plain_value || kind == TokenKind::Close) {
            cutter.give(cutter.at, Role::Item)?;
        } else if holder > Some(depth) {
            holder = None;
        }
        if depth == 0 {
            has_more = cutter.take_line_end(input, has_more)?;
            cutter.give(
                cutter.at,
                if std::mem::take(&mut has_held_records) { Role::Frame } else { Role::Record },
            )?;
        }
    }
}
