//! How a study names an entry: `NAME`, `DIR` or a union `A+B`, each perhaps after a second name `NEW=`.

use std::path::{Path, PathBuf};

use leakmeter_files::{self as files, embedded};

/// Parts `NEW=OLD`. A path may hold an equals sign too, if a slash comes before it.
pub fn second_name(reference: &str) -> (Option<&str>, &str) {
    match reference.split_once('=') {
        Some((new, old)) if !new.contains('/') => (Some(new), old),
        _ => (None, reference),
    }
}

/// Parts `A+B`. A plus sign within the path of something that exists, seen from `folder`, parts nothing.
pub fn members<'a>(mut rest: &'a str, folder: &Path) -> Vec<&'a str> {
    let mut members = Vec::new();
    loop {
        let ends: Vec<usize> = rest.match_indices('+').map(|(at, _)| at).chain([rest.len()]).collect();
        let exists = |&&end: &&usize| is_or_may_be_an_entry(&folder.join(&rest[..end]), &rest[..end]);
        let end = *ends.iter().rev().find(exists).unwrap_or(&ends[0]);
        members.push(&rest[..end]);
        match rest.get(end + 1..) {
            Some(after) => rest = after,
            None => return members,
        }
    }
}

/// A run may well be saved in a folder called `a+b`, so a bare name must hold a manifest.
fn is_or_may_be_an_entry(path: &Path, written: &str) -> bool {
    let is_in_a_folder_with_a_plus = path.parent().is_some_and(|parent| {
        written.starts_with('/') && parent.is_dir() && !files::last_name(path).contains('+')
    });
    path.join("entry.toml").is_file()
        || (path.ends_with("entry.toml") && path.is_file())
        || is_in_a_folder_with_a_plus
}

/// The reference with each member changed by `change`.
fn with_members(reference: &str, folder: &Path, change: impl Fn(&str) -> String) -> String {
    let (new, old) = second_name(reference);
    let changed: Vec<String> = members(old, folder).into_iter().map(change).collect();
    new.map_or(String::new(), |new| format!("{new}=")) + &changed.join("+")
}

/// With each relative path starting from `folder`.
pub fn anchored(reference: &str, folder: &Path) -> String {
    with_members(reference, folder, |name| {
        let is_shipped = embedded::entry_names().any(|shipped| shipped == name);
        let is_folder = !name.is_empty() && folder.join(name).is_dir() && !is_shipped;
        if is_folder || name.contains('/') || name.starts_with('.') {
            folder.join(name).components().collect::<PathBuf>().display().to_string()
        } else {
            name.into()
        }
    })
}

/// With each path cut to its last name.
pub fn without_paths(reference: &str) -> String {
    with_members(reference, Path::new(""), |name| files::last_name(Path::new(name)).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_equals_sign_after_a_slash_gives_no_second_name() {
        assert_eq!(second_name("strict=./tool"), (Some("strict"), "./tool"));
        assert_eq!(second_name("./a=b/tool"), (None, "./a=b/tool"));
    }

    #[test]
    fn a_path_is_anchored_and_a_shipped_name_is_not() {
        assert_eq!(anchored("both=presidio+./mine", Path::new("/study")), "both=presidio+/study/mine");
    }

    #[test]
    fn what_is_published_names_no_folder() {
        assert_eq!(without_paths("both=presidio+entries/mine"), "both=presidio+mine");
    }
}
