//! The entries, SDKs, lock files and catalogue that the binary carries.

use crate::files::Tree;

static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

pub fn text(path: &str) -> Option<&'static str> {
    FILES.iter().find(|file| file.0 == path).and_then(|file| std::str::from_utf8(file.1).ok())
}

/// The files below a folder, by their paths within it.
pub fn under(folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES
        .iter()
        .filter_map(move |&(path, bytes)| Some((path.strip_prefix(folder)?.strip_prefix('/')?, bytes)))
}

pub fn tree(folder: &str) -> Tree {
    under(folder).map(|(path, bytes)| (path.to_owned(), bytes.to_vec())).collect()
}
