//! The two processes between the host and a tool.
//!
//! The outer one watches the host and, when the host lets go or dies, kills everything below it.
//! The inner one shuts itself in, starts the tool and carries its traffic to the relay. Under a PID
//! namespace it is process 1, so that its death takes every process of the tool along.

use std::io::BufRead;
use std::net::{Shutdown, TcpListener};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use nix::sched::{CloneFlags, CpuSet, sched_setaffinity, unshare};
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::unistd::{ForkResult, Pid, fork, getegid, geteuid};

use super::confinement::Confinement;
use super::{filters, mounts, tether};

/// The status with which a shell says that it could not start a program.
pub const COULD_NOT_START: u8 = 126;

/// How a warden's process must end.
pub enum WardenExit {
    /// With this status, as the tool did.
    Status(u8),
    /// With [`COULD_NOT_START`], after writing this to the tool's log.
    CouldNotStart(anyhow::Error),
}

/// It returns in both processes. An error means that there never was an inner one.
pub fn run() -> Result<WardenExit> {
    let mut line = String::new();
    std::io::stdin().lock().read_line(&mut line)?;
    let confinement: Confinement =
        serde_json::from_str(&line).context("the warden is leakmeter's own, and is not run by hand")?;
    tether::adopt_orphans()?;
    let job_signals = tether::job_signals();
    job_signals.thread_block()?;
    if !confinement.cpus.is_empty() {
        let mut cpus = CpuSet::new();
        confinement.cpus.iter().try_for_each(|&cpu| cpus.set(cpu))?;
        sched_setaffinity(Pid::from_raw(0), &cpus).context("cannot pin the entry to its cores")?;
    }
    if confinement.means.namespaces {
        let user = geteuid();
        let group = getegid();
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWPID)
            .context("cannot make a user namespace")?;
        std::fs::write("/proc/self/setgroups", "deny")?;
        std::fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        std::fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    let (inner_alive, held_by_inner) = std::io::pipe()?;
    // SAFETY: this process has one thread, so its child may go on running Rust code.
    let ForkResult::Parent { child: inner } = (unsafe { fork() })? else {
        job_signals.thread_unblock()?;
        // Its end of the pipe must stay open until the process ends, with the reason written.
        std::mem::forget(held_by_inner);
        return Ok(shut_in(&confinement).map_or_else(WardenExit::CouldNotStart, WardenExit::Status));
    };
    drop(held_by_inner);

    let is_host_waiting = tether::leash_outlasts(inner_alive.as_fd());
    let status = tether::clear_up(inner);
    let _nothing_more_to_try = std::fs::remove_dir_all(&confinement.cell);
    // A host that is waiting reads in the cgroup why the tool ended, and then removes it.
    if let Some(cgroup) = confinement.cgroup.filter(|_| !is_host_waiting) {
        let _nothing_more_to_try = std::fs::remove_dir(cgroup);
    }
    Ok(WardenExit::Status(status.unwrap_or(1)))
}

/// Runs the tool to its end, and returns its status.
fn shut_in(confinement: &Confinement) -> Result<u8> {
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    if let Some(cgroup) = &confinement.cgroup {
        std::fs::write(cgroup.join("cgroup.procs"), "0").context("cannot enter the entry's cgroup")?;
    }
    // A core dump would put the documents on disk.
    nix::sys::resource::setrlimit(nix::sys::resource::Resource::RLIMIT_CORE, 0, 0)?;
    if confinement.means.namespaces {
        unshare(CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWIPC)?;
        mounts::enter(confinement).context("cannot build the entry's view of the files")?;
        filters::raise_loopback()?;
    }
    let listener = confinement.relayed.then(|| TcpListener::bind("127.0.0.1:0")).transpose()?;
    filters::apply(confinement)?;

    let (program, arguments) = confinement.command.split_first().context("the plan has no command")?;
    let mut tool = Command::new(program);
    tool.args(arguments).current_dir(&confinement.folder).stdin(Stdio::null());
    if let Some(listener) = listener {
        tool.env("LEAKMETER_ENDPOINT", format!("http://{}", listener.local_addr()?));
        let socket = confinement.relay_socket();
        std::thread::spawn(move || {
            listener.incoming().flatten().for_each(|client| drop(forward(client, &socket)))
        });
    }
    let tool = tool.spawn().with_context(|| format!("cannot start {program}"))?.id();
    Ok(tether::wait_for(Pid::from_raw(tool as i32))?)
}

/// Joins a connection on the tool's own loopback to the host's relay.
fn forward(mut client: std::net::TcpStream, socket: &std::path::Path) -> std::io::Result<()> {
    let mut relay = UnixStream::connect(socket)?;
    let mut from_client = client.try_clone()?;
    let mut to_relay = relay.try_clone()?;
    std::thread::spawn(move || {
        std::io::copy(&mut from_client, &mut to_relay).and(to_relay.shutdown(Shutdown::Write))
    });
    std::thread::spawn(move || std::io::copy(&mut relay, &mut client).and(client.shutdown(Shutdown::Both)));
    Ok(())
}
