//! The entries, SDKs, lock files and catalogue that the binary carries, so that it works outside the
//! checkout.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use rust_embed::Embed;

use crate::Tree;

/// One type for each folder: embedding the repository's root would walk through its build output.
macro_rules! embed {
    ($name:ident, $folder:literal, $prefix:literal) => {
        #[derive(Embed)]
        #[folder = $folder]
        #[prefix = $prefix]
        #[exclude = "**/{target,node_modules,__pycache__,tests,test,build,*.egg-info,.*}/**"]
        #[exclude = "**/.*"]
        struct $name;
    };
}

embed!(Adapters, "../../adapters", "adapters/");
embed!(Datasets, "../../datasets", "datasets/");
embed!(Environments, "../../envs", "envs/");
embed!(Contracts, "../../proto", "proto/");

type Files = BTreeMap<Cow<'static, str>, Cow<'static, [u8]>>;

fn files_of<Folder: Embed>() -> Files {
    Folder::iter().filter_map(|path| Some((path.clone(), Folder::get(&path)?.data))).collect()
}

/// By path within the repository.
static FILES: LazyLock<Files> = LazyLock::new(|| {
    let folders =
        [files_of::<Adapters>(), files_of::<Datasets>(), files_of::<Environments>(), files_of::<Contracts>()];
    folders.into_iter().flatten().collect()
});

/// The text at a path that may well not exist, such as one made from a user's word.
pub fn find(path: &str) -> Option<&'static str> {
    std::str::from_utf8(FILES.get(path)?).ok()
}

/// The text of a file that every build has.
pub fn text(path: &str) -> Result<&'static str> {
    find(path).with_context(|| format!("this leakmeter was built without {path}. Install it again"))
}

/// The files below a folder, in order, by their paths within it.
pub fn under(folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES
        .iter()
        .filter_map(move |(path, bytes)| Some((path.strip_prefix(folder)?.strip_prefix('/')?, &**bytes)))
}

pub fn tree(folder: &str) -> Tree {
    under(folder).map(|(path, bytes)| (path.to_owned(), bytes.to_vec())).collect()
}

/// The names of the shipped entries.
pub fn entry_names() -> impl Iterator<Item = &'static str> {
    let folders = under("adapters").filter_map(|(path, _)| path.strip_suffix("/entry.toml"));
    folders.filter(|name| !name.contains('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources_are_carried_and_tests_and_by_products_are_not() {
        assert!(find("adapters/sdk/python/leakmeter_adapter/server.py").is_some());
        assert!(find("proto/leakmeter/v1/adapter.wit").is_some());
        let is_unwanted =
            |part: &str| ["tests", "test", "__pycache__"].contains(&part) || part.starts_with('.');
        let unwanted: Vec<_> = FILES.keys().filter(|path| path.split('/').any(is_unwanted)).collect();
        assert_eq!(unwanted, [""; 0]);
    }
}
