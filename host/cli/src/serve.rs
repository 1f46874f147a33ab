use std::net::{IpAddr, SocketAddr};

use anyhow::Result;
use leakmeter_engine::gateway::Gateway;
use leakmeter_messages::Events;

use crate::console;
use crate::deploying::EntryFlags;
use crate::status::Status;

#[derive(clap::Args)]
pub struct Args {
    /// [default: any that is free]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Any but loopback needs a token, in the variable LEAKMETER_TOKEN
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    host: IpAddr,
    #[command(flatten)]
    entry: EntryFlags,
}

pub fn run(args: Args, events: &Events) -> Result<Status> {
    let deployment = args.entry.deployment(events)?;
    let gateway = Gateway::bind(SocketAddr::new(args.host, args.port))?;
    let redactor = deployment.start(&Default::default())?;
    redactor.await_start()?;
    console::print(gateway.address()?)?;
    console::note(format_args!(
        "{} answers POST /analyze and /anonymize, as Presidio does. Ctrl-C ends.",
        redactor.name()
    ));
    match gateway.serve(redactor, events)? {}
}
