//! What a tree of processes uses, read from /proc.

use std::fs;
use std::time::Duration;

use nix::time::{ClockId, clock_getcpuclockid};
use nix::unistd::Pid;

const TICKS_A_SECOND: f64 = 100.0;

/// The process and all below it.
pub fn tree(root: u32) -> Vec<u32> {
    let (mut pids, mut next) = (vec![root], 0);
    let listed = std::path::Path::new("/proc/thread-self/children").exists();
    // A kernel that does not list children makes this read every process.
    let all = fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .take_while(|_| !listed)
        .filter_map(|item| item.file_name().to_str()?.parse().ok());
    let parents: Vec<(u32, u64)> = all.map(|pid| (pid, stat(pid).first().copied().unwrap_or(0))).collect();
    while let Some(&pid) = pids.get(next) {
        for task in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
            let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
            pids.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
        }
        pids.extend(parents.iter().filter(|known| known.1 == u64::from(pid)).map(|known| known.0));
        next += 1;
    }
    pids
}

/// The numbers of /proc/PID/stat, from the parent's id on.
fn stat(pid: u32) -> Vec<u64> {
    let line = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    line.rsplit(')')
        .next()
        .unwrap_or_default()
        .split_whitespace()
        .skip(1)
        .map(|field| field.parse().unwrap_or(0))
        .collect()
}

/// A field in kB of a file such as /proc/meminfo, in bytes.
pub fn field(file: &str, name: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    Some(
        text.lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?
            .split_whitespace()
            .next()?
            .parse::<u64>()
            .ok()?
            << 10,
    )
}

/// Quick, but it counts a page once for each process that shares it.
pub fn resident(pids: &[u32]) -> u64 {
    pids.iter().filter_map(|pid| field(&format!("/proc/{pid}/status"), "VmRSS")).sum()
}

/// Slower, and it counts a shared page once.
pub fn proportional(pids: &[u32]) -> u64 {
    pids.iter()
        .map(|&pid| field(&format!("/proc/{pid}/smaps_rollup"), "Pss").unwrap_or_else(|| resident(&[pid])))
        .sum()
}

/// The largest of the processes' own high-water marks, which no sampling can miss.
pub fn high_water(pids: &[u32]) -> u64 {
    pids.iter().filter_map(|pid| field(&format!("/proc/{pid}/status"), "VmHWM")).max().unwrap_or(0)
}

/// User and system time, with that of children that have ended.
pub fn cpu_seconds(pids: &[u32]) -> f64 {
    let of_children = |pid| stat(pid).iter().skip(12).take(2).sum::<u64>() as f64 / TICKS_A_SECOND;
    pids.iter().map(|&pid| own_cpu_seconds(pid) + of_children(pid)).sum()
}

/// Of one process alone, by its clock: a fast tool answers many documents within a tick of /proc.
pub fn own_cpu_seconds(pid: u32) -> f64 {
    let time = clock_getcpuclockid(Pid::from_raw(pid as i32)).and_then(ClockId::now);
    time.map_or(0.0, |time| Duration::from(time).as_secs_f64())
}

/// The seconds that the machine's processors have been busy since it started.
pub fn machine_busy_seconds() -> f64 {
    let text = fs::read_to_string("/proc/stat").unwrap_or_default();
    let ticks = text
        .lines()
        .next()
        .unwrap_or_default()
        .split_whitespace()
        .skip(1)
        .take(8)
        .map(|ticks| ticks.parse().unwrap_or(0.0));
    // The fourth and fifth are idle time and waiting for disks.
    ticks
        .enumerate()
        .filter(|(at, _)| !matches!(at, 3 | 4))
        .map(|(_, ticks): (_, f64)| ticks / TICKS_A_SECOND)
        .sum()
}
