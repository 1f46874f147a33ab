//! The questions as a sheet, and the way back. Each row's `key` says which question of which sample it
//! is, so a sheet needs nothing but its run, and survives sorting and whatever a spreadsheet does to ids.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use leakmeter_data::formats::{ReadingNotes, columns};
use leakmeter_files as files;
use leakmeter_protocol::questions::Reply;
use leakmeter_report::spreadsheet::inert;

use crate::{Material, Questionnaire};

const HEADER: [&str; 10] =
    ["number", "context", "value", "answer", "dataset", "id", "start", "end", "probability", "key"];
/// Without it, Excel does not read the file as UTF-8.
const BYTE_ORDER_MARK: &str = "\u{feff}";
/// Code points on each side of a value. A cell has less room than the page.
const CONTEXT: usize = 100;

fn cells(path: &Path, names: &[&str]) -> Result<Vec<Vec<String>>> {
    // These columns are ASCII, so it does not matter in which code page a spreadsheet saved the others.
    columns(path, names, Some("windows-1252"), &mut ReadingNotes::default())
}

/// Each row's key and answer.
fn rows(path: &Path) -> Result<Vec<Vec<String>>> {
    cells(path, &["key", "answer"])
}

/// Sorting only some columns gives each key another question's answer. The columns that are left show it.
fn ensure_rows_are_whole(path: &Path, questionnaire: &Questionnaire) -> Result<()> {
    for column in ["number", "start"] {
        for row in cells(path, &["key", column]).unwrap_or_default() {
            let Some((key, found)) = QuestionKey::parse(&row[0]).zip(row[1].trim().parse::<usize>().ok())
            else {
                continue;
            };
            let wanted = if column == "number" {
                key.number
            } else {
                questionnaire.asked(key.number - 1).dispute.start as usize
            };
            ensure!(
                found == wanted,
                "{}: the row with the key of question {} has another question's `{column}`, as after sorting only \
                 some columns. Undo that, or sort `key` with the rest",
                path.display(),
                key.number
            );
        }
    }
    Ok(())
}

/// Only a sheet that nobody has answered is replaced.
fn ensure_free(path: &Path) -> Result<()> {
    let is_blank = |rows: Vec<Vec<String>>| {
        rows.iter().all(|row| QuestionKey::parse(&row[0]).is_some() && row[1].is_empty())
    };
    ensure!(
        !path.exists() || (path.is_file() && (files::size(path) == 0 || rows(path).is_ok_and(is_blank))),
        "{} is already there, and is not a sheet without answers, so it is left as it is. Choose another --out",
        path.display()
    );
    Ok(())
}

fn context([before, value, after]: &[String; 3]) -> String {
    let skipped = before.chars().count().saturating_sub(CONTEXT);
    let mut line = String::from(if skipped > 0 { "…" } else { "" });
    line.extend(before.chars().skip(skipped));
    line.extend(["[[", value, "]]"]);
    line.extend(after.chars().take(CONTEXT));
    line.extend(after.chars().nth(CONTEXT).map(|_| '…'));
    line.replace(char::is_control, " ")
}

pub fn write(questionnaire: &Questionnaire, path: &Path) -> Result<()> {
    ensure_free(path)?;
    let mut sheet = csv::Writer::from_writer(Vec::from(BYTE_ORDER_MARK));
    sheet.write_record(HEADER)?;
    for (at, question) in questionnaire.sample.0.iter().enumerate() {
        let asked = questionnaire.asked(at);
        sheet.serialize((
            at + 1,
            inert(&context(&asked.pieces)),
            inert(&asked.pieces[1]),
            "",
            inert(asked.dataset),
            inert(&asked.document.id),
            asked.dispute.start,
            asked.dispute.end,
            question.probability,
            format!("q{}-{}", at + 1, questionnaire.code()),
        ))?;
    }
    files::write_private(path, &sheet.into_inner()?)
}

/// `q7-n50-s13-r0123456789`
struct QuestionKey<'a> {
    number: usize,
    questions: usize,
    seed: u64,
    code: &'a str,
}

impl<'a> QuestionKey<'a> {
    fn parse(key: &'a str) -> Option<Self> {
        let (number, code) = key.trim().strip_prefix('q')?.split_once('-')?;
        let (questions, rest) = code.strip_prefix('n')?.split_once("-s")?;
        let (seed, _run) = rest.split_once("-r")?;
        let key = Self {
            number: number.parse().ok()?,
            questions: questions.parse().ok()?,
            seed: seed.parse().ok()?,
            code,
        };
        (1..=key.questions).contains(&key.number).then_some(key)
    }
}

fn reply(cell: &str) -> Result<Option<Reply>> {
    Ok(Some(match cell.trim().to_lowercase().as_str() {
        "" => return Ok(None),
        "yes" | "y" | "true" | "1" => Reply::Yes,
        "no" | "n" | "false" | "0" => Reply::No,
        "unsure" | "?" => Reply::Unsure,
        // It may be a piece of the text.
        _ => bail!("the answer is neither yes nor no. Write one of those, or `unsure`"),
    }))
}

/// The sheet's questions, and the reply to each. A row that is gone counts as not answered.
pub fn read<'a>(material: &'a Material<'a>, path: &Path) -> Result<(Questionnaire<'a>, Vec<Option<Reply>>)> {
    let name = path.display();
    let rows = rows(path).context("cannot read the sheet. It needs its columns `key` and `answer`")?;
    let key_of = |at: usize| {
        QuestionKey::parse(&rows[at][0]).with_context(|| {
            format!("{name}: the key in row {} below the header is not leakmeter's. Restore it, or remove the row", at + 1)
        })
    };
    let first = key_of(0)?;
    let questionnaire = Questionnaire::new(material, first.questions, first.seed).ok();
    let questionnaire = questionnaire.filter(|own| own.code() == first.code).with_context(|| {
        format!(
            "{name} was made from another run, with other documents or other finds. Name that run, as in \
             `leakmeter label RUN --answers FILE`"
        )
    })?;

    let mut replies = vec![None; questionnaire.questions()];
    for (at, row) in rows.iter().enumerate() {
        let QuestionKey { number, code, .. } = key_of(at)?;
        ensure!(code == first.code, "{name} mixes the rows of two sheets. Give each sheet on its own");
        let given = reply(&row[1]).with_context(|| format!("{name}, question {number}"))?;
        let known = &mut replies[number - 1];
        ensure!(
            known.zip(given).is_none_or(|(known, given)| known == given),
            "{name}: question {number} is there twice, with different answers. Keep one"
        );
        *known = known.or(given);
    }
    ensure_rows_are_whole(path, &questionnaire)?;
    Ok((questionnaire, replies))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_context_is_one_line_and_is_cut_by_code_points() {
        let line = context(&["é".repeat(CONTEXT + 1), "Ida".into(), "\nleft".into()]);
        assert_eq!(line, format!("…{}[[Ida]] left", "é".repeat(CONTEXT)));
    }
}
