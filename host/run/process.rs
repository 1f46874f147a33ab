//! One confined process tree: its start, its log, the watch on its memory, and its end.

use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;

use anyhow::{Context, Result};
use leakmeter_protocol::failures::Failure;

use super::cgroup::Cgroup;
use super::confine::{self, Means, Plan};
use super::relay::Relay;
use super::{Enforced, GIGABYTE, Seat, Stop, Tool, gpu, usage};

const MOST_LOG_BYTES: u64 = 8 << 20;
const WATCH_EVERY: Duration = Duration::from_millis(50);
const THREAD_COUNTS: [&str; 7] = [
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "BLIS_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "RAYON_NUM_THREADS",
    "PYTHON_CPU_COUNT",
];
/// The only variables that pass from the user to a tool. They choose libraries and hold no secret.
const INHERITED: [&str; 4] = ["LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "TZ"];

/// The most that a process tree has used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Peaks {
    pub memory: u64,
    pub gpu_memory: u64,
    pub cpu_seconds: f64,
}

struct Watch {
    warden: u32,
    /// Closing it makes the warden kill the tree.
    leash: Option<ChildStdin>,
    memory_cap: Option<u64>,
    lease: Option<gpu::Lease>,
    peaks: Peaks,
    verdict: Option<Stop>,
}

impl Watch {
    fn look(&mut self) {
        let all = usage::tree(self.warden);
        // The first two are the wardens.
        let pids = all.get(2..).unwrap_or_default();
        let mut memory = usage::resident(pids);
        if pids.len() > 1 && memory > self.peaks.memory.min(self.memory_cap.unwrap_or(u64::MAX)) {
            memory = usage::proportional(pids);
        }
        self.peaks.memory = self.peaks.memory.max(memory).max(usage::high_water(pids));
        let on_card =
            self.lease.as_ref().map(|lease| (gpu::used(&lease.card, pids).unwrap_or(0), lease.bytes));
        self.peaks.gpu_memory = self.peaks.gpu_memory.max(on_card.unwrap_or_default().0);
        let limits = [
            (Failure::Memory, "memory", self.memory_cap.map(|cap| (self.peaks.memory, cap))),
            (Failure::GpuMemory, "GPU memory", on_card),
        ];
        if let Some((kind, what, Some((_, cap)))) =
            limits.into_iter().find(|limit| limit.2.is_some_and(|(used, cap)| used > cap))
        {
            self.verdict.get_or_insert(Stop::new(
                kind,
                format!("it passed its cap of {:.2} GB of {what}", cap as f64 / GIGABYTE),
            ));
            self.leash = None;
        }
    }
}

pub struct Process {
    warden: Child,
    watch: Arc<Mutex<Watch>>,
    pub socket: PathBuf,
    pub enforced: Enforced,
    cgroup: Option<Cgroup>,
    _relay: Option<Relay>,
    _cell: tempfile::TempDir,
}

/// Opens an entry's log for appending.
pub fn open_log(path: &Path) -> Result<File> {
    OpenOptions::new()
        .create(true)
        .append(true)
        .open(path)
        .with_context(|| format!("cannot write {}", path.display()))
}

/// What the warden would be told, apart from the seat and the cell.
pub fn plan(tool: &Tool) -> Plan {
    let prepared = &tool.prepared;
    let reads = prepared
        .reads
        .iter()
        .chain(&prepared.installed)
        .chain(&prepared.models)
        .chain([&prepared.folder])
        .cloned()
        .collect();
    let (command, folder) = (prepared.command.clone(), prepared.folder.clone());
    Plan {
        means: Means::here(),
        command,
        folder,
        reads,
        hidden: tool.hidden.clone(),
        gpu: tool.cuda,
        endpoint: tool.endpoint.is_some(),
        ..Plan::default()
    }
}

impl Process {
    pub fn start(tool: &Tool, seat: &Seat, log: &Path) -> Result<Self> {
        let cell = confine::cell().context("cannot make a scratch folder")?;
        let cgroup = Cgroup::create(cell.path().file_name().unwrap_or_default(), seat.memory);
        let plan = Plan {
            cpus: seat.cpus.clone(),
            cell: cell.path().into(),
            cgroup: cgroup.as_ref().map(|cgroup| cgroup.0.clone()),
            ..plan(tool)
        };
        let (scratch, socket) = (plan.scratch(), plan.scratch().join("adapter.sock"));
        let relay = tool
            .endpoint
            .as_ref()
            .map(|endpoint| Relay::start(&plan.relay_socket(), endpoint, tool.time_limit))
            .transpose()?;

        let (mut output, input) = std::io::pipe()?;
        let mut command = Plan::warden()?;
        let own_bin = Path::new(&plan.command[0]).parent().unwrap_or(Path::new("/bin")).display();
        command
            .env("PATH", format!("{own_bin}:/usr/local/bin:/usr/bin:/bin"))
            .env("HOME", &scratch)
            .env("TMPDIR", &scratch);
        command.envs([
            ("LANG", "C.UTF-8"),
            ("PYTHONUNBUFFERED", "1"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("PYTHONHASHSEED", "0"),
            ("HF_HUB_OFFLINE", "1"),
        ]);
        command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command
            .envs(&tool.prepared.environment)
            .envs(THREAD_COUNTS.map(|name| (name, seat.cpus.len().to_string())));
        command
            .env("CUDA_VISIBLE_DEVICES", seat.lease.as_ref().map_or("", |lease| &lease.card))
            .env("LEAKMETER_SOCKET", &socket);
        command
            .env("LEAKMETER_MEMORY_BYTES", seat.memory.to_string())
            .env("LEAKMETER_TIME_LIMIT", tool.time_limit.as_secs_f64().to_string());
        let mut warden =
            command.stdout(input.try_clone()?).stderr(input).spawn().context("cannot start the warden")?;
        drop(command);
        let leash = warden.stdin.take();
        leash.iter().try_for_each(|leash| plan.send(leash))?;

        let mut log = open_log(log)?;
        std::thread::spawn(move || {
            let room = MOST_LOG_BYTES.saturating_sub(log.metadata()?.len());
            // Whatever becomes of the log, the pipe is drained, or the tool would block on it.
            if std::io::copy(&mut (&mut output).take(room), &mut log)
                .is_ok_and(|copied| copied == room && room > 0)
            {
                drop(writeln!(log, "\n[leakmeter: the log is full, and the rest is dropped]"));
            }
            std::io::copy(&mut output, &mut std::io::sink())
        });
        let memory_cap = cgroup.is_none().then_some(seat.memory);
        let watch = Arc::new(Mutex::new(Watch {
            warden: warden.id(),
            leash,
            memory_cap,
            lease: seat.lease.clone(),
            peaks: Peaks::default(),
            verdict: None,
        }));
        let watched: Weak<_> = Arc::downgrade(&watch);
        std::thread::spawn(move || {
            while let Some(watch) = watched.upgrade() {
                let mut looking = lock(&watch);
                if looking.leash.is_none() {
                    break;
                }
                looking.look();
                drop(looking);
                std::thread::sleep(WATCH_EVERY);
            }
        });
        let enforced = Enforced {
            cores: Some(seat.cpus.len()),
            memory_gb: Some((seat.memory as f64 / GIGABYTE * 100.0).round() / 100.0),
            memory_by: Some(if cgroup.is_some() { "cgroup" } else { "watching" }.into()),
            gpu_mem_gb: seat.lease.as_ref().map(|lease| lease.bytes as f64 / GIGABYTE),
            not_enforced: plan.gaps().into_iter().map(Into::into).collect(),
        };
        Ok(Self { warden, watch, socket, enforced, cgroup, _relay: relay, _cell: cell })
    }

    /// The cap that it has passed. GPU memory is read again now, since an answer can outrun the watch.
    pub fn verdict(&self) -> Option<Stop> {
        let mut watch = lock(&self.watch);
        if watch.lease.is_some() && watch.leash.is_some() {
            watch.look();
        }
        let killed = || {
            self.cgroup
                .as_ref()
                .filter(|cgroup| cgroup.ran_out())
                .map(|_| Stop::new(Failure::Memory, "it passed its memory cap"))
        };
        watch.verdict.clone().or_else(killed)
    }

    /// How it ended, if it has.
    pub fn ended(&mut self) -> Option<Stop> {
        let status = self.warden.try_wait().ok()??;
        lock(&self.watch).leash = None;
        Some(self.verdict().unwrap_or_else(|| Stop::new(Failure::Crash, format!("it ended with {status}"))))
    }

    pub fn peaks(&self) -> Peaks {
        let mut watch = lock(&self.watch);
        watch.look();
        Peaks { cpu_seconds: usage::cpu_seconds(&usage::tree(watch.warden)), ..watch.peaks }
    }
}

fn lock(watch: &Mutex<Watch>) -> MutexGuard<'_, Watch> {
    watch.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
}

impl Drop for Process {
    fn drop(&mut self) {
        lock(&self.watch).leash = None;
        let _reaped_already = self.warden.wait();
    }
}
