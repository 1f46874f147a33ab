//! A report before it has a form. The terminal, HTML and Markdown are all drawn from this, so
//! they cannot disagree, and each escapes every string itself.

use leakmeter_protocol::scores::{Estimate, Scores};
use leakmeter_protocol::views::View;
use serde::Serialize;

use crate::runs::account::Account;

/// One scored run, as reports and bundles show it.
pub struct Edition {
    pub account: Account,
    pub scores: Scores,
    pub chrf: Chrf,
}

/// By dataset, then by entry.
pub type Chrf = std::collections::BTreeMap<String, std::collections::BTreeMap<String, Option<f64>>>;

#[derive(Serialize)]
pub struct Section {
    pub title: String,
    /// Shown only in this view.
    pub view: Option<View>,
    /// Its text and charts belong in the write-up, and not only among the tables.
    pub leading: bool,
    pub blocks: Vec<Block>,
}

impl Section {
    pub fn new(title: impl Into<String>, blocks: impl IntoIterator<Item = Block>) -> Self {
        Self {
            title: title.into(),
            view: None,
            leading: false,
            blocks: blocks.into_iter().filter(|block| !block.is_empty()).collect(),
        }
    }

    pub fn leading(self) -> Self {
        Self { leading: true, ..self }
    }

    pub fn of(self, view: View) -> Self {
        Self { view: Some(view), ..self }
    }
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "snake_case", tag = "kind", content = "value")]
pub enum Block {
    Heading(String),
    Text(String),
    /// A key or a caveat, in smaller print.
    Note(String),
    List(Vec<String>),
    Table(Table),
    Chart(Chart),
}

impl Block {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Heading(text) | Self::Text(text) | Self::Note(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Table(table) => table.rows.is_empty(),
            Self::Chart(chart) => chart.svg.is_empty(),
        }
    }
}

#[derive(Clone, Serialize)]
pub struct Chart {
    pub caption: String,
    pub svg: String,
}

#[derive(Clone, Default, Serialize)]
pub struct Table {
    pub caption: String,
    pub head: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

/// A column with nothing in it is left out.
pub fn table<H: ToString>(
    caption: impl Into<String>,
    head: impl IntoIterator<Item = H>,
    rows: impl IntoIterator<Item = Vec<Cell>>,
) -> Block {
    let (head, rows): (Vec<String>, Vec<Vec<Cell>>) =
        (head.into_iter().map(|name| name.to_string()).collect(), rows.into_iter().collect());
    let used: Vec<usize> = (0..head.len())
        .filter(|&at| rows.iter().any(|row| row.get(at).is_some_and(|cell| !cell.text.is_empty())))
        .collect();
    let kept = |row: Vec<Cell>| used.iter().map(|&at| row.get(at).cloned().unwrap_or_default()).collect();
    Block::Table(Table {
        caption: caption.into(),
        head: used.iter().map(|&at| head[at].clone()).collect(),
        rows: rows.into_iter().map(kept).collect(),
    })
}

#[derive(Clone, Default, Serialize)]
pub struct Cell {
    pub text: String,
    /// Such as an interval, set after or below the text.
    pub detail: String,
    /// What the column sorts by. A cell that has it is a number.
    pub value: Option<f64>,
    /// From 0 to 1, for a heat map.
    pub heat: Option<f64>,
}

impl<T: Into<String>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

/// A rate that is neither 0 nor 1 is never shown as either.
pub fn percent(rate: f64) -> String {
    let shown = 100.0 * rate;
    let near = shown.abs().min((100.0 - shown).abs());
    format!(
        "{shown:.*}",
        if near > 0.0 && near < 0.05 { (-near.log10()).ceil().min(5.0) as usize } else { 1 }
    )
}

/// Whether the measure is shown in per cent.
pub fn is_percent(measure: &str) -> bool {
    let measure = measure.split('/').next().unwrap_or(measure);
    [
        "_rate",
        "_recall",
        "_precision",
        "_removed",
        "accuracy",
        "words_kept",
        "any_high",
        "review",
        "coverage",
        "_valid",
        "survival",
    ]
    .iter()
    .any(|part| measure.contains(part))
}

pub fn shown(measure: &str, value: Option<f64>) -> String {
    value.map_or("n/a".into(), |value| {
        if is_percent(measure) {
            percent(value) + "%"
        } else {
            format!("{value:.*}", if measure.ends_with("_f1") { 4 } else { 3 })
        }
    })
}

/// A measure's name for people.
pub fn title(measure: &str) -> String {
    match measure.split_once('/') {
        Some((measure, by)) => format!("{} ({})", title(measure), by.rsplit('/').next().unwrap_or(by)),
        None => match measure {
            "exposure_rate" => "exposure".into(),
            "overmask_rate" => "over-masking".into(),
            "weighted_leakage_rate" => "leakage".into(),
            "utility_score" => "utility".into(),
            _ => measure.replace("_f1", " F1").replace("_f2", " F2").replace('_', " "),
        },
    }
}

impl Cell {
    pub fn number(text: impl Into<String>, value: f64) -> Self {
        Self { value: Some(value), ..text.into().into() }
    }

    pub fn count(count: u64) -> Self {
        Self::number(crate::console::count(count), count as f64)
    }

    pub fn measure(measure: &str, value: Option<f64>) -> Self {
        Self { value, ..shown(measure, value).into() }
    }

    pub fn estimate(measure: &str, estimate: Estimate) -> Self {
        let bound = |value: f64| if is_percent(measure) { percent(value) } else { format!("{value:.3}") };
        let detail = estimate.low.zip(estimate.high).map(|(low, high)| {
            format!("[{}, {}]{}", bound(low), bound(high), if estimate.narrow { "*" } else { "" })
        });
        Self { detail: detail.unwrap_or_default(), ..Self::measure(measure, estimate.value) }
    }

    pub fn heated(measure: &str, value: Option<f64>) -> Self {
        Self { heat: value, ..Self::measure(measure, value) }
    }

    /// The protocol shows an excluded cell in parentheses.
    pub fn parenthesised_if(self, excluded: bool) -> Self {
        if excluded { Self { text: format!("({})", self.text), ..self } } else { self }
    }

    pub fn line(&self) -> String {
        if self.detail.is_empty() { self.text.clone() } else { format!("{} {}", self.text, self.detail) }
    }
}
