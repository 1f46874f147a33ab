//! What the tool may not do even within its namespaces, or in their place: Landlock, seccomp and
//! the loss of every capability.

use std::collections::BTreeMap;
use std::os::fd::AsRawFd;

use anyhow::{Result, ensure};
use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, Scope, make_bitflags,
    path_beneath_rules,
};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::confinement::{Confinement, SHARED_MEMORY};

/// A new network namespace starts with its loopback down.
pub fn raise_loopback() -> Result<()> {
    let socket = std::os::unix::net::UnixDatagram::unbound()?;
    // SAFETY: all zeros is a valid `ifreq`, and the ioctl reads only the name and flags set here.
    let result = unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)
    };
    Ok(nix::Error::result(result).map(drop)?)
}

pub fn apply(confinement: &Confinement) -> Result<()> {
    nix::sys::prctl::set_no_new_privs()?;
    if confinement.means.landlock > 0 {
        landlock(confinement)?;
    }
    if confinement.means.seccomp {
        seccomp(confinement)?;
    }
    // With no_new_privs set, even root cannot get these back by starting a program.
    const VERSION_3: u32 = 0x2008_0522;
    let header = [VERSION_3, 0];
    let no_capabilities = [0u32; 6];
    // SAFETY: the arrays have the layout of the header and the two data blocks that version 3 reads.
    let result = unsafe { libc::syscall(libc::SYS_capset, header.as_ptr(), no_capabilities.as_ptr()) };
    Ok(nix::Error::result(result).map(drop)?)
}

/// The version of Landlock's interface that the kernel has, or 0.
pub fn landlock_version() -> u32 {
    const ASK_FOR_THE_VERSION: u32 = 1;
    // SAFETY: with this flag, the call reads no memory.
    let version = unsafe {
        libc::syscall(libc::SYS_landlock_create_ruleset, std::ptr::null::<u8>(), 0usize, ASK_FOR_THE_VERSION)
    };
    version.try_into().unwrap_or(0)
}

fn landlock(confinement: &Confinement) -> Result<()> {
    let abi = ABI::from(confinement.means.landlock as i32);
    let all = AccessFs::from_all(abi);
    let mut ruleset = Ruleset::default().handle_access(all)?;
    if !Scope::from_all(abi).is_empty() {
        ruleset = ruleset.scope(Scope::from_all(abi))?;
    }

    let readable = confinement.readable().into_iter().chain(["/proc".into()]);
    let writable = confinement.devices().into_iter().chain([confinement.scratch()]);
    // In a namespace of its own, listing the root shows only what the tool may read anyway.
    let listable = confinement.means.namespaces.then_some("/");
    let own_memory = confinement.means.namespaces.then_some(SHARED_MEMORY);
    let shared_memory = confinement.has_the_machines_shared_memory().then_some(SHARED_MEMORY);
    let all_but_listing =
        all & make_bitflags!(AccessFs::{ReadFile | WriteFile | Truncate | MakeReg | RemoveFile});
    // CUDA names its threads through /proc/self/task/TID/comm, and does not start if it cannot.
    let thread_names = confinement.gpu.then_some("/proc");
    let writing = all & make_bitflags!(AccessFs::{WriteFile | Truncate});

    let status = ruleset
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(abi)))?
        .add_rules(path_beneath_rules(writable, all))?
        .add_rules(path_beneath_rules(listable, AccessFs::ReadDir))?
        .add_rules(path_beneath_rules(own_memory, all))?
        .add_rules(path_beneath_rules(shared_memory, all_but_listing))?
        .add_rules(path_beneath_rules(thread_names, writing))?
        .restrict_self()?;
    ensure!(status.ruleset != RulesetStatus::NotEnforced, "this kernel has no Landlock");
    Ok(())
}

fn seccomp(confinement: &Confinement) -> Result<()> {
    let family = |test, family: i32| SeccompCondition::new(0, SeccompCmpArgLen::Dword, test, family as u64);
    // io_uring could open sockets and start unpinned threads behind the filter's back, and the
    // user's keyring is shared across namespaces.
    let mut denied = vec![
        libc::SYS_sched_setaffinity,
        libc::SYS_io_uring_setup,
        libc::SYS_keyctl,
        libc::SYS_add_key,
        libc::SYS_request_key,
    ];
    let mut sockets = family(SeccompCmpOp::Eq, libc::AF_VSOCK)?;
    if !confinement.means.namespaces && !confinement.relayed {
        denied.push(libc::SYS_connect);
        sockets = family(SeccompCmpOp::Ne, libc::AF_UNIX)?;
    }
    let mut rules: BTreeMap<i64, Vec<SeccompRule>> =
        denied.into_iter().map(|call| (call, Vec::new())).collect();
    rules.insert(libc::SYS_socket, vec![SeccompRule::new(vec![sockets])?]);
    // On x86-64 the same calls have a second number each, under the x32 interface.
    const X32: i64 = 0x4000_0000;
    rules.extend(rules.clone().into_iter().map(|(call, rules)| (call | X32, rules)));
    let filter = SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        SeccompAction::Errno(libc::EPERM as u32),
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}
