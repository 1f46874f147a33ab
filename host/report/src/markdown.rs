//! The write-up and the tables as Markdown, with the charts as SVG files beside them.

use leakmeter_files::Tree;
use leakmeter_messages::wording::joined;
use leakmeter_protocol::views::View;
use leakmeter_runs::ScoredRun;

use crate::model::{Block, Cell, RowRole, Section, Table, Tier};
use crate::{Pane, write_up};

/// Nothing in a name can become markup, a link or a table's edge.
fn escaped(text: &str) -> String {
    let mut safe = String::new();
    let mut chars = text.chars().peekable();
    let mut before = ' ';
    while let Some(c) = chars.next() {
        // An underscore within a word is no emphasis.
        let inside_a_word =
            before.is_alphanumeric() && chars.peek().is_some_and(|next| next.is_alphanumeric());
        match c {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            '_' if inside_a_word => safe.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '!' => safe.extend(['\\', c]),
            _ if c.is_control() => safe.push(' '),
            _ => safe.push(c),
        }
        before = c;
    }
    safe
}

fn row(cells: impl IntoIterator<Item = String>) -> String {
    cells.into_iter().fold("|".to_owned(), |row, cell| format!("{row} {cell} |"))
}

fn cell(cell: &Cell) -> String {
    let text = escaped(&cell.line());
    if cell.role == RowRole::Leading { format!("**{text}**") } else { text }
}

fn table(Table { caption, head, rows }: &Table) -> String {
    let mut lines = vec![row(head.iter().map(|name| escaped(name))), row(head.iter().map(|_| "---".into()))];
    lines.extend(rows.iter().map(|cells| row(cells.iter().map(cell))));
    format!("{}\n\n{}", escaped(caption), lines.join("\n"))
}

/// The blocks, each after an empty line. Each chart goes into `tree`, under a name that starts with `stem`.
fn written<'a>(blocks: impl Iterator<Item = &'a Block>, stem: &str, tree: &mut Tree) -> String {
    let mut page = String::new();
    for (at, block) in blocks.enumerate() {
        let text = match block {
            Block::Heading(text) => format!("#### {}", escaped(text)),
            Block::Text(text) | Block::Note(text) => escaped(text),
            Block::Answer(sentences) => joined(sentences.iter().map(|own| escaped(own)), "\n\n"),
            Block::List(items) => joined(items.iter().map(|item| format!("- {}", escaped(item))), "\n"),
            Block::Chart(chart) => {
                let path = format!("charts/{stem}-{at}.svg");
                tree.insert(path.clone(), chart.svg.clone().into_bytes());
                format!("![{0}]({path})\n\n{0}", escaped(&chart.caption))
            }
            Block::Table(own) => table(own),
            Block::Row(_) | Block::OfDataset(..) | Block::TypeRanking(_) => continue,
        };
        page += &format!("\n{text}\n");
    }
    page
}

/// The first words of its title, for a file's name.
fn stem(section: &Section) -> String {
    let words = section.title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    joined(words.take(3), "-").to_lowercase()
}

/// `COMPARISON.md`, `TABLES.md` and `charts/`. `panes` are those of `runs`.
pub fn pages(runs: &[ScoredRun], panes: &[Pane]) -> Tree {
    let mut tree = Tree::new();
    let Some(first) = runs.first() else { return tree };
    let title = escaped(&first.account.title);

    let mut comparison = format!(
        "# {title}\n\nRun on {}, under protocol {}. [TABLES.md](TABLES.md) and `report.html` have every figure, and \
         `leakmeter verify` checks this folder.\n",
        escaped(&first.account.date),
        first.account.protocol
    );
    for section in write_up::sections(first, runs) {
        comparison += &format!("\n## {}\n", escaped(&section.title));
        comparison += &written(section.blocks.iter().flat_map(Block::parts), &stem(&section), &mut tree);
    }

    let mut tables = format!("# {title}: tables\n");
    for pane in panes {
        tables += &format!("\n## The {} track\n", pane.name);
        for (number, section) in pane.sections.iter().enumerate() {
            let other_view = section.view.filter(|&view| view != View::Full);
            let view = other_view.map_or(String::new(), |view| format!(", {} view", view.name()));
            let dataset = section
                .dataset
                .iter()
                .filter(|name| !name.is_empty())
                .map(|name| format!(" on {}", escaped(name)));
            let policy = section.policy.iter().map(|title| format!(", under the policy {}", escaped(title)));
            let view = String::from_iter(dataset.chain(policy)) + &view;
            // The other charts are in the report, and would be a hundred files here.
            let is_own_policy = section.policy.is_none()
                || section.policy.as_ref() == pane.sections.iter().find_map(|own| own.policy.as_ref());
            let has_charts = is_own_policy && other_view.is_none() && section.place != Tier::BehindContents;
            let parts = section.blocks.iter().flat_map(Block::parts);
            let wanted = parts.filter(|block| has_charts || !matches!(block, Block::Chart(_)));
            let text = written(wanted, &format!("{}-{number}-{}", pane.name, stem(section)), &mut tree);
            if !text.is_empty() {
                tables += &format!("\n### {}{view}\n{text}", escaped(&section.title));
            }
        }
    }
    tree.insert("COMPARISON.md".into(), comparison.into_bytes());
    tree.insert("TABLES.md".into(), tables.into_bytes());
    tree
}
