//! leakmeter compares PII tools. `docs/architecture.md` maps the modules.

#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
compile_error!(
    "leakmeter runs on Linux, on x86-64 or AArch64, because it confines tools with Linux's namespaces and Landlock. \
     On Windows use WSL 2, and on macOS a Linux virtual machine."
);

mod bundle;
mod cli;
mod console;
mod data;
mod embedded;
mod entry;
mod files;
mod home;
mod http;
mod manifest;
mod report;
mod rewrite;
mod run;
mod runs;
mod score;
mod store;
mod study;
mod workflow;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    match cli::Cli::parse().execute() {
        Ok(cli::Status::Done) => ExitCode::SUCCESS,
        Ok(cli::Status::Failed) => ExitCode::from(1),
        Err(error) => {
            console::error(format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}
