//! The table of entries against datasets, the words that it needs, and what each entry misses by type.

use leakmeter_messages::wording::{count, joined};
use leakmeter_protocol::decisions::Missed;
use leakmeter_protocol::measures::{MeasureId, MeasureUnit};
use leakmeter_protocol::scores::RowScores;
use leakmeter_protocol::tasks::detect::Control;
use leakmeter_protocol::verdict::is_undeclared;
use leakmeter_protocol::views::View;

use crate::model::{Block, Cell, RowRole, Section, table};
use crate::results::Publishers;
use crate::shown_contest::ShownContest;
use crate::{Results, notes, tables};

const OVER_BUDGET: &str = "†";
const UNDECLARED: &str = "?";
const FOREIGN: &str = "‡";
const INCOMPLETE: &str = "!";

#[derive(Clone, Copy)]
pub struct Overview<'a> {
    pub results: Results<'a>,
    pub contests: &'a [ShownContest<'a>],
    pub publishers: Option<&'a Publishers>,
}

fn in_order<'a>(results: Results<'a>, contests: &[ShownContest]) -> Vec<&'a str> {
    let overall = contests.first().and_then(|first| results.scores.overall.get(&first.view));
    overall.into_iter().flat_map(|overall| &overall.order).map(String::as_str).collect()
}

impl<'a> Overview<'a> {
    pub fn entries(&self) -> Vec<&'a str> {
        in_order(self.results, self.contests)
    }

    pub fn head(&self) -> Vec<String> {
        let mut head = vec!["entry".to_owned()];
        match self.contests {
            [only] => {
                head.extend([only.headline, only.cost, MeasureId::NameMissRate].map(|id| id.title().into()))
            }
            several => {
                head.extend(several.iter().map(|contest| contest.name.into()));
                head.extend(several.first().map(|first| format!("most {}", first.cost.title())));
            }
        }
        head.push("published by".into());
        head
    }

    pub fn caption(&self) -> String {
        match self.contests {
            [only] => format!("{}: lower is better. Brackets hold 95% intervals", only.name),
            several => {
                let measure = several.first().map_or("", |first| first.headline.title());
                format!("Each dataset's {measure}. Lower is better")
            }
        }
    }

    pub fn row(&self, name: &str) -> Vec<Cell> {
        let mut cells = vec![name.into()];
        cells.extend(self.cells(Some(name), |contest| contest.row(name)));
        cells.extend(self.publishers.and_then(|all| all.get(name)).map(Cell::from));
        cells
    }

    /// The yardstick that needs no skill.
    pub fn control_row(&self) -> Option<Vec<Cell>> {
        let name = Control::MaskCapitals.name();
        self.contests.first().filter(|first| first.view != View::Supported)?.data.controls.get(name)?;
        let cells = self.cells(None, |contest| contest.data.controls.get(name));
        Some([tables::control(name)].into_iter().chain(cells).collect())
    }

    pub fn table(&self) -> Block {
        let rows = self.entries().into_iter().map(|name| self.row(name));
        table(self.caption(), self.head(), rows.chain(self.control_row()))
    }

    fn cells(
        &self,
        name: Option<&str>,
        row_in: impl Fn(&ShownContest<'a>) -> Option<&'a RowScores>,
    ) -> Vec<Cell> {
        let rows = || self.contests.iter().filter_map(|contest| Some((contest, row_in(contest)?)));
        let mut cells = Vec::from_iter(rows().map(|(contest, row)| self.headline_cell(contest, name, row)));
        let costs = rows().filter_map(|(contest, row)| contest.estimate(row, contest.cost).value);
        cells.push(Cell::measure(MeasureUnit::Percent, costs.reduce(f64::max)));
        if let [only] = self.contests {
            let names = row_in(only).and_then(|row| only.estimate(row, MeasureId::NameMissRate).value);
            cells.push(names.map_or(Cell::default(), |rate| Cell::measure(MeasureUnit::Percent, Some(rate))));
        }
        cells
    }

    fn headline_cell(&self, contest: &ShownContest, name: Option<&str>, row: &RowScores) -> Cell {
        if contest.missed_by(row).values == 0 {
            return Cell { tooltip: "It looks for no type that this dataset has".into(), .."–".into() };
        }
        let estimate = contest.estimate(row, contest.headline);
        let mut cell = Cell::estimate(contest.headline.unit(), estimate).parenthesised_if(row.is_excluded());
        if self.contests.len() > 1 {
            cell.detail.clear();
        }
        let marks = [
            (contest.is_over_budget(row), OVER_BUDGET),
            (is_undeclared(&row.standing), UNDECLARED),
            (is_foreign(row), FOREIGN),
            (row.is_incomplete(), INCOMPLETE),
        ];
        cell.text.extend(marks.into_iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark));
        let is_leading = name.is_some_and(|name| contest.decided.is_led_by(name));
        Cell {
            heat: estimate.value,
            role: if is_leading { RowRole::Leading } else { RowRole::Plain },
            tooltip: contest.figures(row),
            ..cell
        }
    }
}

fn is_foreign(row: &RowScores) -> bool {
    !row.standing.unclaimed_languages.is_empty()
}

/// What the marks in the table mean, as far as it has them.
pub fn marks(results: Results, contests: &[ShownContest]) -> String {
    let any = |has: fn(&ShownContest, &RowScores) -> bool| {
        let controls = |contest: &ShownContest| {
            contest.data.controls.get(Control::MaskCapitals.name()).is_some_and(|row| has(contest, row))
        };
        contests
            .iter()
            .any(|contest| controls(contest) || contest.data.entries.values().any(|row| has(contest, row)))
    };
    let has_control =
        contests.iter().any(|contest| contest.data.controls.contains_key(Control::MaskCapitals.name()));
    let marks = [
        any(|contest, row| contest.is_over_budget(row)).then(|| {
            format!(
                "{OVER_BUDGET} Over-masks more than the budget of {}, so it does not qualify.",
                notes::budget(results)
            )
        }),
        any(|_, row| row.is_excluded()).then(|| "( ) Has seen this data, so it does not qualify.".into()),
        any(|_, row| is_undeclared(&row.standing)).then(|| {
            format!("{UNDECLARED} Does not say what it was trained on, so it may have seen this data.")
        }),
        any(|_, row| is_foreign(row)).then(|| format!("{FOREIGN} Is not made for a language of this data.")),
        any(|_, row| row.is_incomplete())
            .then(|| format!("{INCOMPLETE} Failed on some documents, which count as missed.")),
        has_control
            .then(|| "The control is no tool: it masks each word with a capital first or a digit.".into()),
    ];
    joined(marks.into_iter().flatten(), " ")
}

/// What the words and marks of the first screen mean.
pub fn terms(results: Results, contests: &[ShownContest]) -> String {
    let headline = match results.ranks_by_leaks() {
        true => "It leaks if it, or a word of it, can still be read anywhere in the document.",
        false => "It is missed if any letter or digit of it is left readable.",
    };
    let unscored =
        results.scores.datasets.iter().filter(|(name, _)| contests.iter().all(|own| own.name != *name));
    let view = contests.first().map_or(View::Full, |first| first.view);
    let unscored = unscored
        .map(|(name, data)| format!(" {name} is left out. {}", notes::nothing_to_score(view, [data])));
    let order = match contests.len() {
        ..=1 => "",
        _ => " Rows go by their leads, and then by their mean place, in which over budget counts as last.",
    };
    format!(
        "An entry is a tool with its settings; + joins several. A value is one piece of personal data, such \
         as a name or a date. {headline} Over-masking is the share of the ordinary text that is masked by mistake. \
         Bold leads its dataset. {}{order}{}",
        marks(results, contests),
        joined(unscored, "")
    )
}

pub fn by_type(results: Results, contests: &[ShownContest]) -> Section {
    let entries = in_order(results, contests);
    let of_dataset = |contest: &ShownContest| {
        let types = tables::scored_types(contest.data, contest.view);
        let row = |&name: &&str| {
            let by_type = contest.missed_by_type(name);
            let cell = |(kind, _): &(&String, u64)| match by_type.get(kind.as_str()) {
                Some(&own @ Missed { missed, values }) => Cell {
                    tooltip: format!("{} of {}", count(missed), count(values)),
                    ..Cell::heated(MeasureUnit::Percent, Some(own.rate()))
                },
                None => Cell { tooltip: "It does not look for this type".into(), .."–".into() },
            };
            Some(
                [tables::flagged(name, contest.row(name)?)]
                    .into_iter()
                    .chain(types.iter().map(cell))
                    .collect(),
            )
        };
        let titles = types.iter().map(|(kind, values)| format!("{kind} ({})", count(values)));
        let caption = format!(
            "{}: {} by type, with the number of values of each",
            contest.name,
            contest.headline.title()
        );
        table(caption, ["entry".to_owned()].into_iter().chain(titles), entries.iter().filter_map(row))
    };
    let tables = Block::by_dataset(contests.iter().map(|contest| (contest.name, of_dataset(contest))));
    Section::new("What each entry misses", [tables])
}
