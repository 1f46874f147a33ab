//! Shows the libraries' events: messages on standard error, and activities as bars on a terminal.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use leakmeter_messages::wording::inert;
use leakmeter_messages::{ActivityId, Event, Events, Extent};

use crate::console::{self, BARS};

const TICK: Duration = Duration::from_millis(200);

/// Where a command has the libraries send their events.
pub fn events() -> Events {
    let display = Mutex::new(Bars::default());
    Events::to(move |event| display.lock().unwrap_or_else(PoisonError::into_inner).show(event))
}

#[derive(Default)]
struct Bars(HashMap<ActivityId, ProgressBar>);

impl Bars {
    fn show(&mut self, event: Event) {
        match event {
            Event::Note(message) => console::note(message),
            Event::Warning(message) => console::warn(message),
            Event::Error(message) => console::error(message),
            Event::Started { activity, title, extent } => {
                drop(self.0.insert(activity, start(&title, extent)))
            }
            Event::Advanced { activity, by } => self.0[&activity].inc(by),
            Event::Output { activity, line } => self.0[&activity].set_message(inert(line)),
            Event::Milestone { activity, words } if self.0[&activity].is_hidden() => console::note(words),
            Event::Milestone { .. } => {}
            Event::Finished { activity } => drop(self.0.remove(&activity)),
        }
    }
}

fn start(title: &str, extent: Extent) -> ProgressBar {
    let (bar, template, message) = match extent {
        Extent::Items(items) => (ProgressBar::new(items), "{msg:24} {bar:30} {pos}/{len}, {eta} left", title),
        Extent::Bytes(bytes) => {
            (ProgressBar::new(bytes.unwrap_or(0)), "{msg} {bar:30} {bytes}/{total_bytes}", title)
        }
        Extent::Unknown => {
            // It is noted too, so that a log shows what took the time.
            console::note(format_args!("{title}..."));
            (ProgressBar::new_spinner(), "  {spinner} {elapsed} {wide_msg}", "")
        }
    };
    let style = ProgressStyle::with_template(template).expect("a fixed template");
    let bar =
        BARS.add(bar.with_style(style).with_message(inert(message)).with_finish(ProgressFinish::AndClear));
    if !bar.is_hidden() {
        bar.enable_steady_tick(TICK);
    }
    bar
}
