//! The folders under the home that hold a run's logs and its page of errors. Both may hold text,
//! so each folder lists the datasets whose removal must take it along.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use leakmeter_files::{self as files, Home, Versioned};
use serde::{Deserialize, Serialize};

const LISTING: &str = "datasets.json";

#[derive(Serialize, Deserialize)]
struct Listing {
    datasets: Vec<String>,
    format: u32,
}

impl Versioned for Listing {}

/// Where the folder of this id is, if there is one.
pub fn place(home: &Home, id: &str) -> PathBuf {
    home.root().join("private").join(files::file_name(id))
}

/// The folder of this id, made if need be.
pub fn folder(
    home: &Home,
    id: &str,
    datasets: impl IntoIterator<Item = impl Into<String>>,
) -> Result<PathBuf> {
    let folder = home.folder(&format!("private/{}", files::file_name(id)))?;
    let listing =
        Listing { datasets: datasets.into_iter().map(Into::into).collect(), format: Listing::FORMAT };
    files::write(&folder.join(LISTING), &files::json(&listing)?)?;
    Ok(folder)
}

fn all(home: &Home) -> impl Iterator<Item = PathBuf> {
    let items = std::fs::read_dir(home.root().join("private")).into_iter().flatten().flatten();
    items.map(|item| item.path())
}

/// Those that may hold something of this dataset.
pub fn folders(home: &Home, dataset: &str) -> Vec<PathBuf> {
    all(home).filter(|folder| may_hold(folder, dataset)).collect()
}

/// Those that any folder lists.
pub fn datasets(home: &Home) -> BTreeSet<String> {
    let listings = all(home).filter_map(|folder| files::read_json::<Listing>(&folder.join(LISTING)).ok());
    listings.flat_map(|listing| listing.datasets).collect()
}

/// A folder whose listing cannot be read may hold anything.
fn may_hold(folder: &Path, dataset: &str) -> bool {
    match files::read_json::<Listing>(&folder.join(LISTING)) {
        Ok(listing) => listing.datasets.iter().any(|name| name == dataset),
        Err(_) => true,
    }
}
