//! What one entry may reach, and what these means cannot keep from it.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::tether;

/// What every entry may read. Of /etc, only what libraries look up.
const SYSTEM: [&str; 24] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/sys/devices/system",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/localtime",
    "/etc/passwd",
    "/etc/group",
    "/etc/hosts",
    "/etc/nsswitch.conf",
    "/etc/os-release",
    "/etc/mime.types",
    "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/ca-trust",
    "/etc/fonts",
    "/etc/protocols",
];

const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];

/// The first versions of Landlock that guard against emptying a file, and against signals.
pub const GUARDS_TRUNCATION: u32 = 3;

pub const GUARDS_SIGNALS: u32 = 6;

pub(super) const SHARED_MEMORY: &str = "/dev/shm";

/// All that the warden needs. It reads this as the first line of its standard input, and ends the
/// tool when that input closes, as it does however the host dies.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confinement {
    pub means: Means,
    pub command: Vec<String>,
    pub folder: PathBuf,
    pub cpus: Vec<usize>,
    pub reads: Vec<PathBuf>,
    /// Kept from the tool even where they lie within what it reads.
    pub hidden: Vec<PathBuf>,
    /// A folder of the warden's, which it removes at the end. The tool writes only `scratch` in it.
    pub cell: PathBuf,
    pub gpu: bool,
    /// The host relays a service for it.
    #[serde(rename = "endpoint")]
    pub relayed: bool,
    /// No limit may be loosened for the tool's convenience.
    pub strict: bool,
    pub cgroup: Option<PathBuf>,
}

impl Confinement {
    pub fn scratch(&self) -> PathBuf {
        self.cell.join("scratch")
    }

    pub fn relay_socket(&self) -> PathBuf {
        self.scratch().join("relay.sock")
    }

    pub(super) fn readable(&self) -> Vec<PathBuf> {
        let sys = self.gpu.then_some("/sys");
        SYSTEM
            .into_iter()
            .chain(sys)
            .map(PathBuf::from)
            .chain(self.reads.clone())
            .filter(|path| path.exists())
            .collect()
    }

    pub(super) fn devices(&self) -> Vec<PathBuf> {
        // The second is how WSL reaches a card.
        let is_of_a_card = |name: &str| name.starts_with("nvidia") || name == "dxg";
        let all = std::fs::read_dir("/dev").into_iter().flatten().flatten();
        let cards = all
            .filter(|device| self.gpu && is_of_a_card(&device.file_name().to_string_lossy()))
            .map(|device| device.path());
        DEVICES.into_iter().map(PathBuf::from).chain(cards).filter(|path| path.exists()).collect()
    }

    /// The hidden paths that lie within a readable one, as the tool would name them.
    pub(super) fn exposed(&self) -> Vec<PathBuf> {
        let hidden: Vec<PathBuf> = self.hidden.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let mut exposed = Vec::new();
        for root in self.readable() {
            let Ok(real) = root.canonicalize() else { continue };
            for name in [&real, &root] {
                let within = hidden.iter().filter_map(|path| path.strip_prefix(&real).ok());
                exposed.extend(within.map(|rest| name.join(rest).components().collect::<PathBuf>()));
            }
        }
        exposed
    }

    /// Whether the tool can read this absolute path.
    pub fn shows(&self, path: &Path) -> bool {
        let names = |root: PathBuf| [root.canonicalize().ok(), Some(root)];
        let is_within =
            self.readable().into_iter().flat_map(names).flatten().any(|root| path.starts_with(root));
        is_within || ["/proc", "/dev"].iter().any(|root| path.starts_with(root))
    }

    /// Python's locks live in /dev/shm. Without namespaces, the only one is that of the whole machine.
    pub(super) fn has_the_machines_shared_memory(&self) -> bool {
        let holds_secrets = self.hidden.iter().any(|path| path.starts_with(SHARED_MEMORY));
        !self.means.namespaces && !self.strict && !holds_secrets
    }

    /// The limits that these means cannot enforce for this entry.
    pub fn gaps(&self) -> Vec<&'static str> {
        let Means { namespaces, landlock, seccomp, .. } = self.means;
        let guards_files = landlock >= GUARDS_TRUNCATION && self.exposed().is_empty();
        // CUDA must be able to write in /proc, where other processes are too.
        let guards_processes = landlock >= GUARDS_SIGNALS && seccomp && !self.relayed && !self.gpu;
        let limits = [
            ("network", namespaces || (seccomp && !self.relayed)),
            ("files", namespaces || guards_files),
            // Where files are open, that says it already.
            ("shared memory", !(guards_files && self.has_the_machines_shared_memory())),
            ("other processes", namespaces || guards_processes),
            ("cores", seccomp),
        ];
        limits.into_iter().filter(|limit| !limit.1).map(|limit| limit.0).collect()
    }

    /// The warden, not yet started. Its environment is the tool's.
    pub fn warden() -> std::io::Result<Command> {
        let mut command = tether::own_command("warden")?;
        command.env_clear();
        Ok(command)
    }

    pub fn send(&self, mut warden: impl Write) -> std::io::Result<()> {
        writeln!(warden, "{}", serde_json::to_string(self)?)
    }
}

/// A private folder whose path is short enough for a socket in it.
pub fn cell() -> std::io::Result<tempfile::TempDir> {
    let base = Some(std::env::temp_dir()).filter(|base| base.as_os_str().len() < 50).unwrap_or("/tmp".into());
    let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    let cell = tempfile::Builder::new()
        .prefix("leakmeter-")
        .permissions(private)
        .tempdir_in(base.canonicalize()?)?;
    ["scratch", "root"].iter().try_for_each(|name| std::fs::create_dir(cell.path().join(name)))?;
    Ok(cell)
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Means {
    /// User, mount, network, PID and IPC namespaces.
    pub namespaces: bool,
    /// The version of Landlock's interface, or 0 without it.
    pub landlock: u32,
    pub seccomp: bool,
    /// Make mounts read-only one by one, as a kernel before 5.12 must.
    pub remounts: bool,
}
