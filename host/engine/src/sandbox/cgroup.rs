//! A memory cap by cgroup, where the user has one delegated.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A cgroup under which leakmeter may make its own: `LEAKMETER_CGROUP`, or the parent of its own
/// cgroup if that belongs to this user. Root owns them all, so root must name one.
pub fn delegated() -> Option<PathBuf> {
    let parent = || {
        let cgroups = procfs::process::Process::myself().ok()?.cgroups().ok()?;
        let own = cgroups.into_iter().find(|cgroup| cgroup.hierarchy == 0)?.pathname;
        let parent = Path::new("/sys/fs/cgroup").join(own.trim_start_matches('/')).parent()?.to_owned();
        let user = nix::unistd::geteuid();
        (!user.is_root() && parent.metadata().ok()?.uid() == user.as_raw()).then_some(parent)
    };
    let folder = std::env::var_os("LEAKMETER_CGROUP").map(PathBuf::from).or_else(parent)?;
    fs::read_to_string(folder.join("cgroup.subtree_control"))
        .ok()?
        .split_whitespace()
        .any(|name| name == "memory")
        .then_some(folder)
}

/// Removed when dropped.
pub struct Cgroup(pub PathBuf);

impl Cgroup {
    pub fn create(name: &std::ffi::OsStr, bytes: u64) -> Option<Self> {
        let folder = delegated()?.join(name);
        fs::create_dir(&folder).ok()?;
        let cgroup = Self(folder);
        fs::write(cgroup.0.join("memory.max"), bytes.to_string()).ok()?;
        // A kernel without swap accounting lacks the first; the cap holds without either.
        let _ = fs::write(cgroup.0.join("memory.swap.max"), "0");
        let _ = fs::write(cgroup.0.join("memory.oom.group"), "1");
        Some(cgroup)
    }

    pub fn ran_out(&self) -> bool {
        let events = fs::read_to_string(self.0.join("memory.events")).unwrap_or_default();
        events.lines().filter_map(|line| line.strip_prefix("oom_kill ")).any(|kills| kills != "0")
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _still_in_use = fs::remove_dir(&self.0);
    }
}
