//! What a tree of processes uses. A process may end at any moment, and then counts as using nothing.

use std::path::Path;
use std::time::Duration;

use nix::time::{ClockId, clock_getcpuclockid};
use nix::unistd::Pid;
use procfs::process::Process;

const KILOBYTE: u64 = 1024;

fn process(pid: u32) -> Option<Process> {
    Process::new(pid as i32).ok()
}

/// The process and all below it, parents before their children.
pub fn tree(root: u32) -> Vec<u32> {
    // A kernel that does not list a process's children makes this read every process.
    let parents = (!Path::new("/proc/thread-self/children").exists()).then(parents_of_all);
    let mut pids = vec![root];
    let mut next = 0;
    while let Some(&pid) = pids.get(next) {
        match &parents {
            Some(parents) => {
                pids.extend(parents.iter().filter(|&&(_, parent)| parent == pid).map(|&(child, _)| child))
            }
            None => pids.extend(children(pid)),
        }
        next += 1;
    }
    pids
}

fn children(pid: u32) -> Vec<u32> {
    let Some(threads) = process(pid).and_then(|process| process.tasks().ok()) else { return Vec::new() };
    threads.flatten().filter_map(|thread| thread.children().ok()).flatten().collect()
}

/// Each process with its parent.
fn parents_of_all() -> Vec<(u32, u32)> {
    let processes = procfs::process::all_processes().into_iter().flatten().flatten();
    processes
        .filter_map(|process| process.stat().ok())
        .map(|stat| (stat.pid as u32, stat.ppid as u32))
        .collect()
}

/// In bytes. Quick, but it counts a page once for each process that shares it.
pub fn resident(pids: &[u32]) -> u64 {
    let pages = |&pid: &u32| Some(process(pid)?.statm().ok()?.resident);
    pids.iter().filter_map(pages).sum::<u64>() * procfs::page_size()
}

/// In bytes. Slower, and it counts a shared page once.
pub fn proportional(pids: &[u32]) -> u64 {
    let share = |pid: u32| {
        let rollup = process(pid)?.smaps_rollup().ok()?.memory_map_rollup;
        rollup.iter().find_map(|all| all.extension.map.get("Pss").copied())
    };
    pids.iter().map(|&pid| share(pid).unwrap_or_else(|| resident(&[pid]))).sum()
}

/// In bytes: the largest of the processes' own high-water marks, which no sampling can miss.
pub fn high_water(pids: &[u32]) -> u64 {
    let kilobytes = |&pid: &u32| process(pid)?.status().ok()?.vmhwm;
    pids.iter().filter_map(kilobytes).max().unwrap_or(0) * KILOBYTE
}

/// User and system time, with that of children that have ended.
pub fn cpu_seconds(pids: &[u32]) -> f64 {
    let of_ended_children = |pid| {
        let stat = process(pid).and_then(|process| process.stat().ok());
        stat.map_or(0.0, |stat| (stat.cutime + stat.cstime) as f64 / procfs::ticks_per_second() as f64)
    };
    pids.iter().map(|&pid| own_cpu_seconds(pid) + of_ended_children(pid)).sum()
}

/// Of one process alone, by its clock: a fast tool answers many documents within a tick of /proc.
pub fn own_cpu_seconds(pid: u32) -> f64 {
    let time = clock_getcpuclockid(Pid::from_raw(pid as i32)).and_then(ClockId::now);
    time.map_or(0.0, |time| Duration::from(time).as_secs_f64())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_that_this_process_touches_shows_in_bytes() {
        const TOUCHED: u64 = 200 << 20;
        let block = std::hint::black_box(vec![1u8; TOUCHED as usize]);
        let own = [std::process::id()];
        for bytes in [resident(&own), proportional(&own), high_water(&own)] {
            assert!((TOUCHED..2 * TOUCHED).contains(&bytes), "{bytes}");
        }
        drop(block);
    }
}
