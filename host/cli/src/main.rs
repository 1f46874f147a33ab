//! The `leakmeter` binary: arguments, progress and exit statuses. The libraries beside it do the
//! work, and `docs/architecture.md` maps them. Each command has one thin file here.

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!(
    "leakmeter runs on Linux, on x86-64 or AArch64, because it confines tools with Linux's namespaces \
     and Landlock. On Windows use WSL 2, and on macOS a Linux virtual machine."
);

mod adapter;
mod attack;
mod cache;
mod command;
mod console;
mod data;
mod deploying;
mod diff;
mod doctor;
mod errors;
mod export;
mod flags;
mod help;
mod hidden;
mod init;
mod judge;
mod label;
mod ledger;
mod masks;
mod merge;
mod probe;
mod progress;
mod publish;
mod rank;
mod recommend;
mod redact;
mod report;
mod run;
mod running_flags;
mod score;
mod serve;
mod similarity;
mod speed;
mod status;
mod tune;
mod verify;

use std::process::ExitCode;

use status::Status;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match command::Cli::from_arguments().execute() {
        Ok(Status::Done) => ExitCode::SUCCESS,
        Ok(Status::Failed) => ExitCode::from(1),
        Ok(Status::OfTool(status)) => ExitCode::from(status),
        Err(error) => {
            console::error(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}
