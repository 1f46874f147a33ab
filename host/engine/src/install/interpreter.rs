//! A Python that the lock files have wheels for, and uv, which makes environments with it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};

use super::installer::Installer;
use super::step::ask;

/// The newest comes first.
pub const VERSIONS: [&str; 4] = ["3.13", "3.12", "3.11", "3.10"];

pub struct Interpreter {
    pub program: PathBuf,
    pub base: PathBuf,
    pub version: String,
}

fn probe(program: impl AsRef<Path>) -> Option<Interpreter> {
    let script = "import os, sys; print('%d.%d' % sys.version_info[:2], \
         os.path.realpath(sys.executable), sys.base_prefix, sep='\\n')";
    let answer = ask(Command::new(program.as_ref()).args(["-I", "-c", script]))?;
    let [version, program, base] = answer.lines().collect::<Vec<_>>()[..] else { return None };
    Some(Interpreter { program: program.into(), base: base.into(), version: version.into() })
}

fn supported(program: impl AsRef<Path>) -> Option<Interpreter> {
    probe(program).filter(|python| VERSIONS.contains(&python.version.as_str()))
}

fn on_the_path() -> Option<Interpreter> {
    supported("python3").or_else(|| VERSIONS.iter().find_map(|version| supported(format!("python{version}"))))
}

/// The one that `LEAKMETER_PYTHON` names, or else one on the path, or else one that is fetched into the home.
pub fn interpreter(installer: Installer) -> Result<&'static Interpreter> {
    static FOUND: OnceLock<Result<Interpreter, String>> = OnceLock::new();
    let [newest, .., oldest] = VERSIONS;
    let find = || {
        match std::env::var("LEAKMETER_PYTHON") {
        Ok(chosen) => supported(&chosen).ok_or(format!(
            "LEAKMETER_PYTHON names {chosen}, which is no Python {oldest} to {newest}. Unset it, or name another"
        )),
        Err(_) => on_the_path().or_else(|| fetched(installer)).ok_or(format!(
            "there is no Python {oldest} to {newest} on PATH, and none could be fetched. Install your system's \
             python{newest}, or run `uv python install {newest}`, or name one in LEAKMETER_PYTHON"
        )),
    }
    };
    FOUND.get_or_init(find).as_ref().map_err(|why| anyhow!("{why}"))
}

/// By uv, or from conda-forge where uv cannot reach its builds.
fn fetched(installer: Installer) -> Option<Interpreter> {
    let version = VERSIONS[0];
    let known_to_uv = |folder: Option<&Path>| {
        let mut find = uv(installer).ok()?;
        find.args(["python", "find", "--no-project", "--system", version]);
        ask(find.envs(folder.map(|folder| ("UV_PYTHON_INSTALL_DIR", folder)))).and_then(supported)
    };
    let title = |by: &str| {
        format!("Fetching Python {version} with {by}, since the tools' packages need it (first use only)")
    };
    let with_uv = |folder: &Path| {
        let mut install = uv(installer)?;
        install.env("UV_PYTHON_DOWNLOADS", "manual").env("UV_PYTHON_INSTALL_DIR", folder);
        install.env("UV_PYTHON_INSTALL_BIN", "0").args(["python", "install", version]);
        installer.step(title("uv"), install).run()
    };
    let with_micromamba = |folder: &Path| {
        let mut create = Command::new(which::which("micromamba")?);
        create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]);
        create.arg("--prefix").arg(folder.join("conda")).arg(format!("python={version}"));
        installer.step(title("micromamba"), create).run()
    };
    let fetch = |folder: &Path| {
        anyhow::ensure!(std::env::var_os("UV_PYTHON_DOWNLOADS").is_none_or(|choice| choice != "never"));
        with_uv(folder).or_else(|_| with_micromamba(folder))
    };
    known_to_uv(None).or_else(|| {
        let folder = installer.once("tools", &format!("python-{version}"), fetch).ok()?;
        supported(folder.join("conda/bin/python")).or_else(|| known_to_uv(Some(&folder)))
    })
}

/// The one on the path, or else a private one, which any Python's pip installs.
pub fn uv(installer: Installer) -> Result<Command> {
    let install = |folder: &Path| {
        let chosen = std::env::var("LEAKMETER_PYTHON").ok().and_then(probe);
        let any = chosen.or_else(on_the_path).or_else(|| ["python3", "python"].into_iter().find_map(probe));
        let python = &any.context("there is neither uv nor Python on PATH. Install either")?.program;
        let mut venv = Command::new(python);
        let mut pip = Command::new(folder.join("bin/python"));
        venv.args(["-m", "venv"]).arg(folder);
        pip.args(["-m", "pip", "install", "uv"]);
        if installer.step("Making a private environment for uv", venv).run().is_err() {
            // Debian's Python lacks ensurepip, but a pip from elsewhere can still fill a private folder.
            pip = Command::new(python);
            pip.args(["-m", "pip", "install", "--upgrade", "uv", "--target"]).arg(folder);
        }
        installer
            .step("Installing uv", pip)
            .run()
            .context("uv is missing and pip cannot install it. Install uv, or your system's python3-venv")
    };
    let mut command = Command::new(
        which::which("uv")
            .or_else(|_| installer.once("tools", "uv", install).map(|folder| folder.join("bin/uv")))?,
    );
    command.envs([
        ("UV_SYSTEM_CERTS", "1"),
        ("UV_NATIVE_TLS", "1"),
        ("UV_PYTHON_DOWNLOADS", "never"),
        ("UV_NO_PROGRESS", "1"),
    ]);
    if let (Some(index), None) = (std::env::var_os("PIP_INDEX_URL"), std::env::var_os("UV_DEFAULT_INDEX")) {
        command.env("UV_DEFAULT_INDEX", index);
    }
    Ok(command)
}
