//! Lists the files that the binary carries, so that it works outside the checkout.

use std::path::Path;

const FOLDERS: [&str; 4] = ["adapters", "datasets", "envs", "proto"];
const LEFT_OUT: [&str; 6] = ["target", "node_modules", "__pycache__", "tests", "test", "build"];

fn list(root: &Path, folder: &str, files: &mut Vec<String>) -> std::io::Result<()> {
    for item in std::fs::read_dir(root.join(folder))? {
        let item = item?;
        let name = item.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || name.ends_with(".egg-info") || LEFT_OUT.contains(&name.as_str()) {
            continue;
        }
        match item.path().is_dir() {
            true => list(root, &format!("{folder}/{name}"), files)?,
            false => files.push(format!("{folder}/{name}")),
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (root, mut files) = (std::env::var("CARGO_MANIFEST_DIR")?, Vec::new());
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
        list(Path::new(&root), folder, &mut files)?;
    }
    files.sort();
    let row = |path: &String| {
        format!("({path:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {path:?}))),\n")
    };
    let table = format!("&[{}]", files.iter().map(row).collect::<String>());
    Ok(std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("embedded.rs"), table)?)
}
