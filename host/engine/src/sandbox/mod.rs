//! Confinement without root. The host starts every entry through a warden: leakmeter again, under
//! a hidden subcommand, which shuts itself in and then starts the tool.

pub mod cgroup;
mod filters;
mod mounts;
pub(crate) mod usage;
pub mod warden;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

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

/// The kernel's means of confinement that work here.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Means {
    /// User, mount, network, PID and IPC namespaces.
    pub namespaces: bool,
    pub landlock: bool,
    pub seccomp: bool,
}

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
    pub cgroup: Option<PathBuf>,
}

impl Confinement {
    pub fn scratch(&self) -> PathBuf {
        self.cell.join("scratch")
    }

    pub fn relay_socket(&self) -> PathBuf {
        self.scratch().join("relay.sock")
    }

    fn readable(&self) -> Vec<PathBuf> {
        let sys = self.gpu.then_some("/sys");
        SYSTEM
            .into_iter()
            .chain(sys)
            .map(PathBuf::from)
            .chain(self.reads.clone())
            .filter(|path| path.exists())
            .collect()
    }

    fn devices(&self) -> Vec<PathBuf> {
        let all = std::fs::read_dir("/dev").into_iter().flatten().flatten();
        let cards = all
            .filter(|device| self.gpu && device.file_name().to_string_lossy().starts_with("nvidia"))
            .map(|device| device.path());
        DEVICES.into_iter().map(PathBuf::from).chain(cards).filter(|path| path.exists()).collect()
    }

    /// The hidden paths that lie within a readable one, as the tool would name them.
    fn exposed(&self) -> Vec<PathBuf> {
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

    /// The limits that these means cannot enforce for this entry.
    pub fn gaps(&self) -> Vec<&'static str> {
        let Means { namespaces, landlock, seccomp } = self.means;
        let limits = [
            ("network", namespaces || (seccomp && !self.relayed)),
            ("files", namespaces || (landlock && self.exposed().is_empty())),
            ("other processes", namespaces || (landlock && seccomp && !self.relayed)),
            ("cores", seccomp),
        ];
        limits.into_iter().filter(|limit| !limit.1).map(|limit| limit.0).collect()
    }

    /// The warden, not yet started. Its environment is the tool's.
    pub fn warden() -> std::io::Result<Command> {
        // After an upgrade during a run, only the kernel's link still leads to this program.
        let own = Some(std::env::current_exe()?).filter(|own| own.exists());
        let mut command = Command::new(own.unwrap_or("/proc/self/exe".into()));
        command.arg("warden").env_clear().stdin(Stdio::piped());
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

impl Means {
    /// Each is tried for real. `LEAKMETER_WITHOUT` names those to do without.
    pub fn here() -> Self {
        static FOUND: OnceLock<Means> = OnceLock::new();
        let without = std::env::var("LEAKMETER_WITHOUT").unwrap_or_default();
        let works = |name: &str, means: Self| !without.contains(name) && means.trial().unwrap_or(false);
        *FOUND.get_or_init(|| Self {
            namespaces: works("namespaces", Self { namespaces: true, ..Self::default() }),
            landlock: works("landlock", Self { landlock: true, ..Self::default() }),
            seccomp: works("seccomp", Self { seccomp: true, ..Self::default() }),
        })
    }

    fn trial(self) -> std::io::Result<bool> {
        let cell = cell()?;
        let own = std::env::current_exe()?;
        let command = vec![own.display().to_string(), "--version".into()];
        let confinement = Confinement {
            means: self,
            command,
            folder: Path::new("/").into(),
            reads: vec![own],
            cell: cell.path().into(),
            ..Confinement::default()
        };
        let mut warden = Confinement::warden()?.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let leash = warden.stdin.take();
        leash.iter().try_for_each(|leash| confinement.send(leash))?;
        Ok(warden.wait()?.success())
    }
}
