//! A large bundle has its scores, counts and predictions compressed with Zstandard. Each is known by its name
//! without `.zst`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use leakmeter_files::Tree;
use rayon::prelude::*;

/// A smaller bundle stays plain, so that any program can read it.
const MOST_PLAIN_BYTES: usize = 10_000_000;
const ENDING: &str = ".zst";
/// It gives under half the size of gzip, since the rows of a tally repeat one another from afar.
const LEVEL: i32 = 15;

fn may_be_packed(name: &str) -> bool {
    match Vec::from_iter(name.split('/'))[..] {
        [track, "scores.json" | "scores.csv"] | [track, "counts" | "predictions", _] => track != "locks",
        _ => false,
    }
}

pub fn packed(tree: Tree) -> Result<Tree> {
    let is_large = tree.values().map(Vec::len).sum::<usize>() > MOST_PLAIN_BYTES;
    let pack = |(name, bytes): (String, Vec<u8>)| {
        if !(is_large && may_be_packed(&name)) {
            return Ok((name, bytes));
        }
        Ok((name + ENDING, zstd::encode_all(&bytes[..], LEVEL)?))
    };
    tree.into_par_iter().map(pack).collect()
}

/// Where the file of this name lies. One that is missing has its plain name.
pub fn located(folder: &Path, name: &str) -> PathBuf {
    Some(folder.join(name.to_owned() + ENDING)).filter(|packed| packed.exists()).unwrap_or(folder.join(name))
}

pub fn plain(name: &str) -> &str {
    name.strip_suffix(ENDING).filter(|plain| may_be_packed(plain)).unwrap_or(name)
}

/// The name under which a bundle with these files holds this one.
pub fn listed(name: String, is_listed: impl Fn(&str) -> bool) -> String {
    Some(name.clone() + ENDING).filter(|packed| may_be_packed(&name) && is_listed(packed)).unwrap_or(name)
}
