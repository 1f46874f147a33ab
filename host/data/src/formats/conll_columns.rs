//! Which columns of a CoNLL file hold the tokens and the tags.

use super::tag_spelling::{is_filler, is_gap, is_outside, is_tag, layers, marks_entity, positioned};

const MOST_COLUMNS: usize = 32;
/// Of CoNLL-U: its number of columns, and the one with further notes.
const UNIVERSAL_COLUMNS: usize = 10;

pub struct ConllColumns {
    pub has_tabs: bool,
    pub token: usize,
    /// Those that hold entity tags, in order, each with whether it marks any entity. Never empty.
    pub tags: Vec<(usize, bool)>,
    /// The first tag is the last column of most rows, so that whatever follows it belongs to it.
    pub tag_ends_row: bool,
    /// The column that names each token's sentence, in a table without blank lines.
    pub sentence: Option<usize>,
}

pub fn cells(line: &str, has_tabs: bool) -> Vec<&str> {
    if has_tabs && line.contains('\t') {
        line.split('\t').collect()
    } else {
        line.split([' ', '\t']).filter(|cell| !cell.is_empty()).collect()
    }
}

struct Rows<'a> {
    has_tabs: bool,
    all: Vec<Vec<&'a str>>,
}

impl<'a> Rows<'a> {
    fn of(head: &'a str) -> Self {
        let is_token = |line: &&str| {
            !line.trim().is_empty() && !line.starts_with('#') && !line.starts_with("-DOCSTART-")
        };
        let lines: Vec<&str> = head.lines().filter(is_token).collect();
        let has_tabs = 2 * lines.iter().filter(|line| line.contains('\t')).count() > lines.len();
        Self { has_tabs, all: lines.iter().map(|line| cells(line, has_tabs)).collect() }
    }

    fn count(&self, column: usize, test: impl Fn(&str) -> bool) -> usize {
        self.all.iter().filter(|row| row.get(column).is_some_and(|cell| test(cell.trim()))).count()
    }

    fn most(&self, column: usize, test: impl Fn(&str) -> bool) -> bool {
        let found = self.count(column, test);
        found > 0 && found + 1 + self.all.len() / 10 >= self.all.len()
    }

    fn half(&self, column: usize, test: impl Fn(&str) -> bool) -> bool {
        2 * self.count(column, test) > self.all.len()
    }

    fn holds_tags(&self, column: usize) -> bool {
        let is_chunk =
            |cell: &str| positioned(cell).is_some_and(|(_, label)| ["NP", "VP", "PP"].contains(&label));
        let can_stand = |cell: &str| is_tag(cell) || is_filler(cell) || layers(cell).into_iter().all(is_gap);
        self.count(column, is_tag) > 0 && self.most(column, can_stand) && self.count(column, is_chunk) == 0
    }

    fn tag_columns(&self) -> Vec<usize> {
        let width = self.all.iter().map(Vec::len).max().unwrap_or(0).min(MOST_COLUMNS);
        let tagged: Vec<usize> = (1..width).filter(|&at| self.holds_tags(at)).collect();
        if !tagged.is_empty() {
            return tagged;
        }
        // Bare labels and numbers are known only by the O or the 0 between them.
        let is_number = |cell: &str| cell.parse::<i32>().is_ok();
        let is_noted = |cell: &str| cell.contains('=') && !layers(cell).into_iter().all(is_gap);
        let bare = (1..width).filter(|&at| self.half(at, is_outside));
        let numbered = (1..width).filter(|&at| self.most(at, is_number) && self.half(at, |cell| cell == "0"));
        let notes = Some(UNIVERSAL_COLUMNS - 1).filter(|&at| self.count(at, is_noted) > 0);
        [notes.into_iter().collect(), bare.collect(), numbered.collect::<Vec<_>>()]
            .into_iter()
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    fn counts_rows(&self, column: usize) -> bool {
        self.most(column, |cell| cell.split(['-', '.']).all(|part| part.parse::<u32>().is_ok()))
    }

    fn repeats(&self, column: usize) -> bool {
        2 * self.all.windows(2).filter(|pair| pair[0].get(column) == pair[1].get(column)).count()
            >= self.all.len()
    }
}

impl ConllColumns {
    /// `asked` is the column of tags that the user named.
    pub fn of(head: &str, asked: Option<usize>) -> Option<Self> {
        let rows = Rows::of(head);
        let mut found = rows.tag_columns();
        found.extend(asked.filter(|_| found.is_empty()));
        let first = *found.first()?;
        let is_entity = |cell: &str| {
            !is_filler(cell) && !layers(cell).into_iter().all(|tag| is_outside(tag) || is_gap(tag))
        };
        let token = (0..first).find(|&at| !rows.counts_rows(at) && !rows.repeats(at)).unwrap_or(0);
        let is_longer = |row: &&Vec<&str>| row.len() > first + 1;
        Some(Self {
            has_tabs: rows.has_tabs,
            token,
            tags: found.into_iter().map(|at| (at, rows.count(at, is_entity) > 0)).collect(),
            tag_ends_row: rows.all.iter().any(|row| row.len() == first + 1)
                && rows.all.iter().filter(is_longer).all(|row| marks_entity(row[first])),
            sentence: (0..token).rfind(|&at| rows.repeats(at)),
        })
    }
}

/// Stricter than reading, since prose also has lines that end in `O` or in `e-mail`.
pub fn recognises(head: &str) -> bool {
    let Some(columns) = ConllColumns::of(head, None) else { return false };
    let column = columns.tags[0].0;
    let rows = Rows::of(head).all;
    let rows = &rows[usize::from(rows.len() > 2)..];
    let usual_width = rows[rows.len() / 2].len();
    let is_regular = |row: &&Vec<&str>| {
        row.len() == usual_width || row.get(column..).is_some_and(|tags| tags.iter().all(|tag| is_tag(tag)))
    };
    let tags = || rows.iter().filter(is_regular).filter_map(|row| row.get(column)).map(|tag| tag.trim());
    let is_plain = |tag: &str| layers(tag).into_iter().all(|tag| is_outside(tag) || is_gap(tag));
    rows.len() > 1
        && 10 * tags().count() >= 9 * rows.len()
        && (tags().any(is_plain) || tags().all(|tag| tag.starts_with(['B', 'I'])))
}
