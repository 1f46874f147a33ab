use anyhow::Result;
use leakmeter_engine::machine::cores::Cores;
use leakmeter_engine::machine::{GIGABYTE, gpu, memory_bytes};
use leakmeter_engine::sandbox::{Confinement, GUARDS_SIGNALS, GUARDS_TRUNCATION, Means, cgroup};
use leakmeter_messages::wording::list;
use leakmeter_report::model::{Block, Cell, table};
use serde::Serialize;

use crate::console;
use crate::status::Status;

#[derive(Serialize)]
struct Capability {
    name: &'static str,
    available: bool,
    /// What it gives or, if it is missing, how to get it.
    detail: String,
}

pub fn run(json: bool) -> Result<Status> {
    let means = Means::here();
    let cards = gpu::Cards::survey();
    let item = |name, available, gives: &str, remedy: &str| Capability {
        name,
        available,
        detail: if available { gives } else { remedy }.into(),
    };
    let program = |name, gives, remedy| item(name, which::which(name).is_ok(), gives, remedy);
    let free = cards
        .iter()
        .flat_map(|cards| cards.0.values())
        .map(|&bytes| format!("{:.1} GB free", bytes as f64 / GIGABYTE));
    let no_gpu = match &cards {
        Err(error) if gpu::has_driver() => format!("{error:#}"),
        _ => "only --device cuda needs one, with NVIDIA's driver".into(),
    };
    let items = [
        item(
            "namespaces",
            means.namespaces,
            "no network, no other files, no other processes",
            &how_to_get_namespaces(),
        ),
        item(
            "Landlock",
            means.landlock > 0,
            &what_landlock_guards(means.landlock),
            "use Linux 5.13 or later, with landlock in the lsm= boot option",
        ),
        item(
            "seccomp",
            means.seccomp,
            "entries cannot leave their cores",
            "use a kernel with CONFIG_SECCOMP_FILTER",
        ),
        item(
            "memory cgroup",
            cgroup::delegated().is_some(),
            "memory is capped by the kernel",
            "memory is capped by watching. For a cgroup: systemd-run --user --scope leakmeter ..., or \
             LEAKMETER_CGROUP",
        ),
        item("GPU", cards.is_ok(), &list(free), &no_gpu),
        item("cores", true, &list(Cores::pool(None)?.cpus()), ""),
        item("memory", true, &format!("{:.1} GB", memory_bytes()? as f64 / GIGABYTE), ""),
        program("python3", "Python, ONNX and Python wasm entries", "install Python 3, or uv"),
        program("uv", "installs environments", "leakmeter installs a private copy on first use"),
        program("node", "Node entries", "Node entries need Node.js 20 or later"),
        program("cargo", "Rust entries", "Rust entries need a Rust toolchain"),
        program(
            "micromamba",
            "a second source of models and of the wasm toolchain",
            "optional: a second source of models and of the wasm toolchain",
        ),
        program("sbatch", "--executor slurm", "only --executor slurm needs it"),
    ];
    let gaps = Confinement { means, strict: true, ..Confinement::default() }.gaps();
    if json {
        console::print_fields(serde_json::json!({"not_enforced": gaps, "items": items}))?;
    } else {
        let verdict = verdict(means, &gaps);
        let row = |item: &Capability| {
            [item.name, if item.available { "yes" } else { "no" }, &item.detail].map(Cell::from).into()
        };
        console::print_blocks([table("", ["", "here", ""], items.iter().map(row)), Block::Text(verdict)])?;
    }
    Ok(Status::Done)
}

fn verdict(means: Means, gaps: &[&str]) -> String {
    if !gaps.is_empty() {
        format!("Not enforced here, so --strict would refuse to run: {}.", list(gaps))
    } else if means.namespaces {
        "Every limit can be enforced here.".into()
    } else {
        "Under --strict, every limit can be enforced here on an entry that has no endpoint and no GPU. \
         Without it, entries share /dev/shm."
            .into()
    }
}

fn how_to_get_namespaces() -> String {
    let Err(refusal) = Means::try_namespaces() else { return String::new() };
    let advice = match refusal.to_string() {
        words if words.contains("LEAKMETER_WITHOUT") => "",
        words if words.contains("user namespace") => {
            ". Allow them with sysctl user.max_user_namespaces or, in a container, in its seccomp profile"
        }
        _ => {
            ". A security module may forbid this. On Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0"
        }
    };
    format!("{refusal}{advice}")
}

fn what_landlock_guards(version: u32) -> String {
    let guards = if version >= GUARDS_SIGNALS {
        "guards files and signals"
    } else if version >= GUARDS_TRUNCATION {
        "guards files, but not signals, which needs Linux 6.12"
    } else {
        "guards reading and writing, but not emptying a file (Linux 6.2) or signals (6.12)"
    };
    format!("version {version}: {guards}")
}
