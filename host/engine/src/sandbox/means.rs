//! Finds out which of the kernel's means of confinement work here, by trying each.

use std::process::Stdio;
use std::sync::OnceLock;

use anyhow::{Result, ensure};

use super::confinement::{Confinement, Means, cell};
use super::filters;

fn does_without(name: &str) -> bool {
    std::env::var("LEAKMETER_WITHOUT").is_ok_and(|names| names.contains(name))
}

const MEANS: [&str; 4] = ["namespaces", "landlock", "seccomp", "mount_setattr"];

/// A slip in these would test another kernel than the one that was meant.
pub fn check_variables() -> Result<()> {
    let without = std::env::var("LEAKMETER_WITHOUT").unwrap_or_default();
    for name in without.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|name| !name.is_empty()) {
        ensure!(MEANS.contains(&name), "LEAKMETER_WITHOUT names `{name}`. Use any of: {}", MEANS.join(", "));
    }
    let version = std::env::var("LEAKMETER_LANDLOCK").unwrap_or_default();
    ensure!(
        version.is_empty() || version.parse::<u32>().is_ok(),
        "LEAKMETER_LANDLOCK is `{version}`. Give a version of Landlock: 1 for Linux 5.15, or 4 for 6.8"
    );
    Ok(())
}

/// The kernel's, unless `LEAKMETER_LANDLOCK` names an earlier one.
fn landlock_version() -> u32 {
    let chosen = std::env::var("LEAKMETER_LANDLOCK").ok().and_then(|version| version.parse().ok());
    filters::landlock_version().min(chosen.unwrap_or(u32::MAX))
}

impl Means {
    /// `LEAKMETER_WITHOUT` names those to do without.
    pub fn here() -> Self {
        static FOUND: OnceLock<Means> = OnceLock::new();
        *FOUND.get_or_init(|| {
            let works = |name: &str, means: Self| !does_without(name) && means.trial().is_ok();
            let landlock = landlock_version();
            Self {
                namespaces: Self::try_namespaces().is_ok(),
                landlock: if works("landlock", Self { landlock, ..Self::default() }) { landlock } else { 0 },
                seccomp: works("seccomp", Self { seccomp: true, ..Self::default() }),
                remounts: does_without("mount_setattr"),
            }
        })
    }

    /// The error says what the kernel refused.
    pub fn try_namespaces() -> Result<()> {
        ensure!(!does_without("namespaces"), "LEAKMETER_WITHOUT switches them off");
        Self { namespaces: true, remounts: does_without("mount_setattr"), ..Self::default() }.trial()
    }

    fn trial(self) -> Result<()> {
        let cell = cell()?;
        let own = std::env::current_exe()?;
        let confinement = Confinement {
            means: self,
            command: vec![own.display().to_string(), "--version".into()],
            folder: "/".into(),
            reads: vec![own],
            cell: cell.path().into(),
            ..Confinement::default()
        };
        let mut warden = Confinement::warden()?.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let leash = warden.stdin.take();
        leash.iter().try_for_each(|leash| confinement.send(leash))?;
        let ended = warden.wait_with_output()?;
        let said = String::from_utf8_lossy(&ended.stderr);
        ensure!(ended.status.success(), "{}", said.trim().trim_start_matches("error: "));
        Ok(())
    }
}
