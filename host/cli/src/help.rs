//! What `--help` shows: the commands by job, and for each command only the flags that it uses.

use clap::builder::StyledStr;
use clap::{Arg, ArgAction, Command};

/// Every command, once.
const JOBS: [(&str, &[&str]); 7] = [
    ("Start here", &["probe", "run", "report", "errors", "label", "recommend"]),
    ("Deploy", &["redact", "serve"]),
    ("Bring your own tool or data", &["adapter", "data", "score", "init"]),
    ("Measure further", &["tune", "speed", "export", "merge"]),
    ("Publish and compare", &["publish", "verify", "rank", "diff"]),
    ("Rewritten text", &["similarity", "judge", "attack"]),
    ("This machine", &["doctor", "cache", "ledger", "schema", "completions"]),
];

/// Commands share their flags with `run`. These have no effect on a command, so its help leaves them out.
/// A word with a capital is a heading, and stands for all the flags under it.
const UNUSED: [(&[&str], &[&str]); 11] = [
    (&["tune"], &["task", "track", "part", "n", "baseline", "reason", "resamples", "Rewrites"]),
    (&["speed"], &["baseline", "reason", "fresh", "resamples", "Rewrites"]),
    (&["recommend"], &["task", "track", "part", "objective", "baseline", "frozen", "Rewrites"]),
    (&["data", "inspect"], &["types", "resamples"]),
    (&["data", "convert"], &["map", "types", "labels", "resamples", JSON]),
    (&["probe"], &["task", "part", "n", "dev_n", "objective", "baseline", "reason", "labels", "Rewrites"]),
    (&["data", "plant"], &["map", "labels", "max_miss", "max_overmask", "resamples", JSON]),
    (&["data", "generate"], &[JSON]),
    (&["serve"], &[JSON]),
    (&["schema"], &[JSON]),
    (&["completions"], &[JSON]),
];

/// Shared flags that mean something else to one command.
const OWN_WORDS: [(&str, &str, &str); 2] = [
    ("speed", "n", "The most documents of each language [default: 100]"),
    ("tune", "out", "With --shard, the folder for the shard"),
];

const JSON: &str = "json";

pub fn tidied(mut cli: Command) -> Command {
    for (path, unused) in UNUSED {
        cli = hiding(cli, path, unused);
    }
    for (command, flag, help) in OWN_WORDS {
        cli = cli.mut_subcommand(command, |own| own.mut_arg(flag, |flag| flag.help(help)));
    }
    let template = template(&cli);
    cli.help_template(template)
}

fn is_among(flag: &Arg, words: &[&str]) -> bool {
    words.contains(&flag.get_id().as_str())
        || flag.get_help_heading().is_some_and(|heading| words.contains(&heading))
}

fn hiding(command: Command, path: &[&str], unused: &[&str]) -> Command {
    if let [name, within @ ..] = path {
        return command.mut_subcommand(name, |subcommand| hiding(subcommand, within, unused));
    }
    // A command's own flag of that name keeps the global one out.
    let own_json = unused.contains(&JSON).then(|| Arg::new(JSON).long(JSON).action(ArgAction::SetTrue));
    command.args(own_json).mut_args(|flag| if is_among(&flag, unused) { flag.hide(true) } else { flag })
}

fn template(cli: &Command) -> StyledStr {
    let (heading, literal) = (cli.get_styles().get_header(), cli.get_styles().get_literal());
    let mut template = String::from("{about-with-newline}\n{usage-heading} {usage}\n");
    for (job, names) in JOBS {
        template += &format!("\n{heading}{job}:{heading:#}\n");
        for command in names.iter().filter_map(|name| cli.find_subcommand(name)) {
            let about = command.get_about().map_or(String::new(), ToString::to_string);
            template += &format!("  {literal}{:<12}{literal:#} {about}\n", command.get_name());
        }
    }
    (template + &format!("\n{heading}Options:{heading:#}\n{{options}}{{after-help}}")).into()
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::command::Cli;

    #[test]
    fn no_two_flags_clash() {
        tidied(Cli::command()).debug_assert();
    }

    #[test]
    fn each_command_stands_under_one_job() {
        let cli = Cli::command();
        let mut shown =
            Vec::from_iter(cli.get_subcommands().filter(|own| !own.is_hide_set()).map(Command::get_name));
        let mut listed = JOBS.map(|(_, names)| names).concat();
        shown.sort_unstable();
        listed.sort_unstable();
        assert_eq!(shown, listed);
    }

    #[test]
    fn each_unused_flag_is_one_that_its_command_takes() {
        let cli = tidied(Cli::command());
        for (path, unused) in UNUSED {
            let command = path.iter().fold(&cli, |command, name| command.find_subcommand(name).unwrap());
            for word in unused {
                assert!(command.get_arguments().any(|flag| is_among(flag, &[word])), "{path:?} {word}");
            }
        }
    }
}
