//! A working entry to start from.

use std::path::Path;

use anyhow::{Result, ensure};
use leakmeter_files as files;
use leakmeter_files::embedded;

pub fn write(name: &str, kind: &str, folder: &Path) -> Result<()> {
    ensure!(
        super::manifest::is_valid_name(name),
        "`{name}` cannot name an entry. Use letters, digits, `-`, `_` and `.`"
    );
    ensure!(
        folder.read_dir().map_or(!folder.exists(), |mut items| items.next().is_none()),
        "{} is already there. Choose another name",
        folder.display()
    );
    let filled = |(path, bytes): (&str, &[u8])| {
        (
            path.trim_end_matches(".in").to_owned(),
            String::from_utf8_lossy(bytes).replace("{{name}}", name).into_bytes(),
        )
    };
    let mut tree: files::Tree = embedded::under(&format!("adapters/templates/{kind}")).map(filled).collect();
    if kind == "rust" {
        // A copy, so that the entry builds with plain cargo wherever it goes.
        for part in ["proto", "adapters/sdk/rust"] {
            tree.extend(
                embedded::under(part)
                    .map(|(path, bytes)| (format!("leakmeter/{part}/{path}"), bytes.to_vec())),
            );
        }
    }
    files::write_tree(folder, &tree)
}
