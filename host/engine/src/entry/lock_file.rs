//! A lock file, and the shipped ones.

use leakmeter_files::embedded;

#[derive(Clone)]
pub struct Lock {
    /// The name of the file, without any folder.
    pub name: String,
    pub text: String,
}

impl Lock {
    /// Whether it pins every package. A mere list needs its dependencies resolved.
    pub fn is_whole(&self) -> bool {
        self.text.trim_end().lines().last().is_some_and(|line| line.contains("--hash="))
    }

    /// Its name without any ending, which also names the environment.
    pub fn stem(&self) -> &str {
        self.name.split_once('.').map_or(&self.name, |(stem, _)| stem)
    }
}

pub fn is_local(package: &str) -> bool {
    super::manifest::is_path(package)
        || (!package.contains("://") && [".whl", ".tar.gz", ".tgz"].iter().any(|end| package.ends_with(end)))
}

pub fn shipped(name: &str) -> Option<Lock> {
    embedded::find(&format!("envs/{name}")).map(|text| Lock { name: name.into(), text: text.into() })
}
