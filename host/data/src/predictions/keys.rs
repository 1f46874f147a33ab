//! The columns that may identify records, on either side.

use std::collections::{BTreeMap, HashMap};

use leakmeter_protocol::document::Name;

use super::gold::GoldDocuments;
use crate::formats::RecordKey;
use crate::formats::names::{says_file, says_position};

/// The name of the column that the reader took for the id.
pub const ID: &str = "id";
pub const FILE_AND_LINE: &str = "file and line";
const EXTENSIONS: [&str; 9] = ["txt", "json", "jsonl", "xml", "ann", "out", "csv", "md", "html"];

pub struct KeyColumn {
    pub name: Name,
    pub is_id: bool,
    /// One for each record.
    pub values: Vec<Option<Name>>,
}

impl KeyColumn {
    pub fn is_numeric(&self) -> bool {
        self.values.iter().flatten().all(|value| value.parse::<f64>().is_ok())
    }

    /// Leads from a value to the one record that has it.
    pub fn index(&self) -> Index {
        let mut index = Index::default();
        for (at, value) in self.values.iter().enumerate() {
            let Some(value) = value else { continue };
            index.exact.entry(value.clone()).and_modify(|own| *own = None).or_insert(Some(at));
            index.plain.entry(plain(value)).and_modify(|own| *own = None).or_insert(Some(at));
        }
        index
    }
}

#[derive(Default)]
pub struct Index {
    /// `None` for a value that several records have.
    exact: HashMap<Name, Option<usize>>,
    plain: HashMap<Name, Option<usize>>,
}

impl Index {
    pub fn find(&self, value: &str) -> Option<usize> {
        *self.exact.get(value).or_else(|| self.plain.get(&plain(value)))?
    }
}

/// A key as it is after a spreadsheet or a batch job: `007` is `7.0`, and `in/N1.txt.out` is `n1`.
fn plain(value: &str) -> Name {
    let lower_case = value.trim().to_lowercase();
    let mut name = lower_case.rsplit(['/', '\\']).next().unwrap_or_default();
    while let Some((stem, _)) = name.rsplit_once('.').filter(|(_, extension)| EXTENSIONS.contains(extension))
    {
        name = stem;
    }
    // Without an extension, a slash is part of the key.
    if !lower_case.rsplit_once('.').is_some_and(|(_, extension)| EXTENSIONS.contains(&extension)) {
        name = &lower_case;
    }
    let whole = name.strip_suffix(".0").or(name.strip_suffix(",0")).unwrap_or(name);
    whole.parse::<u64>().map_or(name.into(), |number| number.to_string().into())
}

pub fn gold_ids(gold: &GoldDocuments) -> Index {
    gold_id_column(gold).index()
}

pub fn gold_id_column(gold: &GoldDocuments) -> KeyColumn {
    KeyColumn {
        name: ID.into(),
        is_id: true,
        values: gold.documents.iter().map(|own| Some(own.id.clone())).collect(),
    }
}

/// One for each name among the keys of so many records, and one for their file and line together.
pub fn columns<'k>(records: usize, keys: impl Iterator<Item = &'k [RecordKey]>) -> Vec<KeyColumn> {
    let mut by_name: BTreeMap<&Name, Vec<Option<Name>>> = BTreeMap::new();
    for (at, own) in keys.enumerate() {
        for (name, value) in own {
            by_name.entry(name).or_insert_with(|| vec![None; records])[at] = Some(value.clone());
        }
    }
    let column = |(name, values): (&Name, _)| KeyColumn { name: name.clone(), is_id: false, values };
    let mut columns: Vec<KeyColumn> = by_name.into_iter().map(column).collect();
    // A field that names the file comes after the file that the record itself is in.
    let named = |says: fn(&str) -> bool| columns.iter().rfind(|column| says(&column.name));
    if let Some((files, lines)) = named(says_file).zip(named(says_position)) {
        let both = |(file, line): (&Option<Name>, &Option<Name>)| {
            Some(format!("{}:{}", plain(file.as_ref()?), plain(line.as_ref()?)).into())
        };
        let values = files.values.iter().zip(&lines.values).map(both).collect();
        columns.insert(0, KeyColumn { name: FILE_AND_LINE.into(), is_id: false, values });
    }
    columns
}
