//! `LEAKMETER_HOME`, where all state lives, readable by its owner alone.

use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use leakmeter_messages::Events;

#[derive(Clone)]
pub struct Home(PathBuf);

impl Home {
    /// Names the folder. Nothing is made until something is written.
    pub fn locate() -> Result<Self> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let cache = || variable("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let root = variable("LEAKMETER_HOME").or_else(|| Some(cache()?.join("leakmeter")));
        Ok(Self(std::path::absolute(root.context("there is no home folder. Set LEAKMETER_HOME")?)?))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// A private folder, made if need be. The root may be one that the user made for others to read.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.0.join(name);
        let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder);
        made.with_context(|| {
            format!("cannot make {}. Set LEAKMETER_HOME to a folder that you can write", folder.display())
        })?;
        Ok(folder.canonicalize()?)
    }

    /// The folder `area/name`, filled by `fill` the first time. Another run that wants it waits,
    /// and one that was interrupted while filling it leaves nothing that counts as done.
    pub fn once(
        &self,
        area: &str,
        name: &str,
        events: &Events,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let area = self.folder(area)?;
        let folder = area.join(name);
        let ready = area.join(format!("{name}.ready"));
        let is_ready = || ready.exists() && folder.exists();
        if is_ready() {
            return Ok(folder);
        }
        let lock = fs::File::create(area.join(format!("{name}.lock")))
            .with_context(|| format!("cannot write in {}", area.display()))?;
        if lock.try_lock().is_err() {
            events.note(format_args!("Waiting for another leakmeter to finish {name}..."));
            lock.lock()?;
        }
        if !is_ready() {
            crate::remove(&ready)?;
            crate::remove(&folder)?;
            fs::create_dir(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
            fill(&folder).inspect_err(|_| drop(crate::remove(&folder)))?;
            crate::write(&ready, b"")?;
        }
        Ok(folder)
    }
}
