//! A root folder that holds only what the plan allows. What is not mounted does not exist for the
//! tool, other entries' sockets included.

use std::ffi::CString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{chdir, pivot_root};

use super::Means;
use super::confinement::{Confinement, SHARED_MEMORY};

const NONE: Option<&str> = None;
/// The parts of /proc through which root could change the machine, even without capabilities.
const KERNEL_SETTINGS: [&str; 7] = ["sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi"];

fn fresh(kind: &str, target: &Path) -> Result<()> {
    fs::create_dir_all(target)?;
    Ok(mount(Some(kind), target, Some(kind), MsFlags::MS_NOSUID | MsFlags::MS_NODEV, NONE)?)
}

fn bind(source: &Path, target: &Path) -> Result<()> {
    if !target.exists() {
        fs::create_dir_all(if source.is_dir() { target } else { target.parent().unwrap_or(target) })?;
        if !source.is_dir() {
            fs::File::create(target)?;
        }
    }
    mount(Some(source), target, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)
        .with_context(|| source.display().to_string())
}

/// The mount at `target`, and all below it.
fn make_read_only(target: &Path, means: Means) -> Result<()> {
    if means.remounts {
        return remount_each(target);
    }
    const READ_ONLY: u64 = 1;
    let path = CString::new(target.as_os_str().as_bytes())?;
    let attributes = [READ_ONLY, 0, 0, 0];
    // SAFETY: the path is a C string, and the array has the layout and size of `struct mount_attr`.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            libc::AT_RECURSIVE,
            attributes.as_ptr(),
            size_of_val(&attributes),
        )
    };
    match nix::Error::result(result) {
        Ok(_) => Ok(()),
        // The call came with Linux 5.12, and a container's filter may not know it either.
        Err(_) => remount_each(target),
    }
}

fn remount_each(target: &Path) -> Result<()> {
    // A remount must repeat these, since a namespace may not drop them.
    const LOCKED: [(FsFlags, MsFlags); 3] = [
        (FsFlags::ST_NOSUID, MsFlags::MS_NOSUID),
        (FsFlags::ST_NODEV, MsFlags::MS_NODEV),
        (FsFlags::ST_NOEXEC, MsFlags::MS_NOEXEC),
    ];
    for point in mount_points()?.into_iter().filter(|point| point.starts_with(target)) {
        // One that a later mount covers cannot be reached, by the tool either.
        let Ok(present) = statvfs(&point) else { continue };
        let locked = LOCKED.into_iter().filter(|(flag, _)| present.flags().contains(*flag));
        let flags = MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY;
        match mount(NONE, &point, NONE, flags | locked.map(|(_, flag)| flag).collect(), NONE) {
            Ok(()) | Err(nix::Error::EINVAL) => {}
            Err(error) => return Err(error).with_context(|| point.display().to_string()),
        }
    }
    Ok(())
}

fn mount_points() -> Result<Vec<PathBuf>> {
    let unescaped = |point: &str| {
        let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
        escapes.iter().fold(point.to_owned(), |point, (escape, meant)| point.replace(escape, meant))
    };
    let table = fs::read_to_string("/proc/self/mountinfo")?;
    Ok(table.lines().filter_map(|line| line.split(' ').nth(4)).map(|point| unescaped(point).into()).collect())
}

pub fn enter(confinement: &Confinement) -> Result<()> {
    let root = confinement.cell.join("root");
    let inside = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)?;
    fresh("tmpfs", &root)?;

    // Each under its own name and its real one, and none twice.
    let tidy = |path: PathBuf| {
        [
            path.canonicalize().ok(),
            Some(path).filter(|path| path.components().all(|part| part != std::path::Component::ParentDir)),
        ]
    };
    let mut readable: Vec<PathBuf> = confinement.readable().into_iter().flat_map(tidy).flatten().collect();
    readable.sort();
    readable.dedup_by(|next, outer| next.starts_with(outer));
    for path in &readable {
        bind(path, &inside(path))?;
    }
    for path in confinement.exposed() {
        let target = inside(&path);
        if target.is_dir() {
            fresh("tmpfs", &target)?;
            readable_below(confinement, &path).iter().try_for_each(|own| bind(own, &inside(own)))?;
        } else if target.exists() {
            bind(Path::new("/dev/null"), &target)?;
        }
    }
    let scratch = confinement.scratch();
    let memory = inside(Path::new(SHARED_MEMORY));
    let processes = inside(Path::new("/proc"));
    [&inside(&scratch), &memory, &processes].into_iter().try_for_each(fs::create_dir_all)?;
    confinement.devices().iter().try_for_each(|device| bind(device, &inside(device)))?;
    for (name, target) in [("fd", "fd"), ("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2")] {
        std::os::unix::fs::symlink(format!("/proc/self/{target}"), root.join("dev").join(name))?;
    }
    make_read_only(&root, confinement.means)?;

    bind(&scratch, &inside(&scratch))?;
    fresh("tmpfs", &memory)?;
    // Containers that mask parts of /proc forbid a fresh one.
    fresh("proc", &processes).or_else(|_| bind(Path::new("/proc"), &processes))?;
    for settings in KERNEL_SETTINGS.map(|name| processes.join(name)).iter().filter(|path| path.exists()) {
        bind(settings, settings)?;
        make_read_only(settings, confinement.means)?;
    }
    chdir(&root)?;
    pivot_root(".", ".")?;
    umount2(".", MntFlags::MNT_DETACH)?;
    Ok(chdir("/")?)
}

/// The entry's own folders within a hidden one, such as its environment within the home.
fn readable_below(confinement: &Confinement, hidden: &Path) -> Vec<PathBuf> {
    confinement
        .reads
        .iter()
        .filter(|own| own.starts_with(hidden) && *own != hidden && own.exists())
        .cloned()
        .collect()
}
