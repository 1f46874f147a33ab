//! A table's columns.

#[derive(Clone, Copy)]
pub enum Holds {
    Text,
    Whole,
    Number,
    Flag,
}

pub type Column = (String, Holds);

pub fn columns<N: ToString>(names: impl IntoIterator<Item = N>, holds: Holds) -> Vec<Column> {
    names.into_iter().map(|name| (name.to_string(), holds)).collect()
}
