use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Status;
use crate::home::Home;
use crate::report::{self};
use crate::runs::{self, Run};
use crate::store::Store;
use crate::{console, files, rewrite};

#[derive(clap::Args)]
pub struct Args {
    /// A run's folder [default: the latest]
    run: Option<PathBuf>,
    /// [default: under LEAKMETER_HOME, where `cache clean` can remove it]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
}

pub fn run(args: Args, json: bool) -> Result<Status> {
    let home = Home::locate()?;
    let (run, store) = (Run::open(args.run.as_deref(), &home)?, Store::open(&home)?);
    ensure!(!run.is_speed(), "{} is a speed run, which has no errors to show", run.folder.display());
    let page =
        report::errors::page(&run.account, &mut run.held(&store)?, &rewrite::stored_records(&run, &store)?)?;
    let out = args.out.map_or_else(
        || {
            runs::private_folder(&home, &run.id, run.shelved.keys().map(String::as_str))
                .map(|folder| folder.join("errors.html"))
        },
        Ok,
    )?;
    ensure!(
        !std::path::absolute(&out)?.ancestors().any(|folder| folder.join(crate::bundle::MANIFEST).exists()),
        "this page holds text, and cannot go into a bundle. Choose another --out"
    );
    files::write_private(&out, page.as_bytes())?;
    console::note("Open this file in a browser. It holds the documents' text: do not share it.");
    console::print_made(&out, out.display(), json).map(|()| Status::Done)
}
