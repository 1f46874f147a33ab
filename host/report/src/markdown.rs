//! The write-up and the tables as Markdown, with the charts as SVG files beside them.

use std::fmt::Write;

use leakmeter_files::Tree;
use leakmeter_protocol::views::View;

use super::Pane;
use super::model::{Block, Section};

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

fn write(page: &mut String, section: &Section, tree: &mut Tree, wanted: impl Fn(&Block) -> bool, name: &str) {
    let view = section
        .view
        .filter(|&view| view != View::Full)
        .map(|view| format!(", {} view", view.name()))
        .unwrap_or_default();
    let _ = write!(page, "\n### {}{view}\n", escaped(&section.title));
    for (at, block) in section.blocks.iter().enumerate().filter(|(_, block)| wanted(block)) {
        let text = match block {
            Block::Heading(text) => format!("#### {}", escaped(text)),
            Block::Text(text) | Block::Note(text) => escaped(text),
            Block::List(items) => {
                Vec::from_iter(items.iter().map(|item| format!("- {}", escaped(item)))).join("\n")
            }
            Block::Chart(chart) => {
                let path = format!("charts/{name}-{at}.svg");
                tree.insert(path.clone(), chart.svg.clone().into_bytes());
                format!("![{0}]({path})\n\n{0}", escaped(&chart.caption))
            }
            Block::Table(table) => {
                let head = [
                    row(table.head.iter().map(|name| escaped(name))),
                    row(table.head.iter().map(|_| "---".into())),
                ];
                let body = table.rows.iter().map(|cells| row(cells.iter().map(|cell| escaped(&cell.line()))));
                format!(
                    "{}\n\n{}",
                    escaped(&table.caption),
                    Vec::from_iter(head.into_iter().chain(body)).join("\n")
                )
            }
        };
        let _ = write!(page, "\n{text}\n");
    }
}

/// `COMPARISON.md`, `TABLES.md` and `charts/`.
pub fn pages(title: &str, panes: &[Pane]) -> Tree {
    let mut tree = Tree::new();
    let mut comparison = format!(
        "# {}\n\nEvery table is in [TABLES.md](TABLES.md), and `report.html` has both pages with switches. \
         To check this bundle, run `leakmeter verify` on its folder.\n",
        escaped(title)
    );
    let mut tables = format!("# {}: tables\n", escaped(title));
    for pane in panes {
        let heading = format!("\n## The {} track\n", pane.name);
        comparison += &heading;
        tables += &heading;
        for section in &pane.sections {
            let words: Vec<_> = section
                .title
                .split(|c: char| !c.is_ascii_alphanumeric())
                .filter(|word| !word.is_empty())
                .take(3)
                .collect();
            let name = format!("{}-{}", pane.name, words.join("-").to_lowercase());
            let is_full = section.view.is_none_or(|view| view == View::Full);
            if section.leading && is_full {
                write(&mut comparison, section, &mut tree, |_| true, &name);
            }
            let wanted = |block: &Block| !matches!(block, Block::Chart(_)) || (is_full && !section.leading);
            if section
                .blocks
                .iter()
                .any(|block| matches!(block, Block::Table(_) | Block::Chart(_)) && wanted(block))
            {
                write(&mut tables, section, &mut tree, wanted, &name);
            }
        }
    }
    tree.extend([
        ("COMPARISON.md".into(), comparison.into_bytes()),
        ("TABLES.md".into(), tables.into_bytes()),
    ]);
    tree
}
