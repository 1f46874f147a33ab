//! leakmeter replaces only what it wrote and nobody has changed, and leaves no text behind.

use std::io::Write;

use serde_json::json;

use crate::lab::{Lab, eventually, everything_in, missed, note};
use crate::server::Server;

const RECOMMEND: &str = "recommend --data notes.jsonl --resamples 200";

fn ran() -> Lab {
    let lab = Lab::new();
    lab.notes(60)
        .patterns("tool", "PERSON = 'Ida'", "")
        .run("run --entry ./tool --data notes.jsonl --out run")
        .exits(0);
    lab
}

#[test]
fn each_command_can_be_repeated_until_someone_changes_what_it_wrote() {
    let lab = ran();
    for (line, file) in [
        ("export run --out tables", "tables/spans.csv"),
        ("export run --out tables --format jsonl", "tables/scores.jsonl"),
        ("publish run --out bundle", "bundle/COMPARISON.md"),
        ("report run", "run/report.html"),
        (&format!("{RECOMMEND} --entry ./tool --out choice"), "choice/entry.toml"),
    ] {
        (0..2).for_each(|_| drop(lab.run(line).exits(0)));
        let reviewed = lab.read(file) + "# reviewed\n";
        lab.write(file, &reviewed).run(line).exits(2).says(&format!("{file} has been changed"));
        assert_eq!(lab.read(file), reviewed);
    }
    lab.run("run --entry ./tool --data notes.jsonl --out run").exits(0);
    assert!(lab.read("run/report.html").ends_with("# reviewed\n"));
}

#[test]
fn a_run_replaces_one_of_the_same_data_and_no_other() {
    let lab = ran();
    lab.notes(80).run("run --entry ./tool --data notes.jsonl --out run").exits(0);
    let before = everything_in(&lab.path("run"));
    for other in ["tickets.jsonl", "june/notes.jsonl"] {
        lab.records(other, (0..40).map(|at| note(at, " Thanks.")));
        lab.run(&format!("run --entry ./tool --data {other} --out run"))
            .exits(2)
            .says("other data")
            .never_says("Running");
    }
    assert!(everything_in(&lab.path("run")) == before);
}

#[test]
fn a_choice_is_not_written_over_one_of_its_own_entries() {
    let lab = ran();
    lab.patterns("mail", r"EMAIL = '\S+@\S+'", "")
        .run(&format!("{RECOMMEND} --entry ./tool --out choice"))
        .exits(0);
    let before = lab.read("choice/entry.toml");
    lab.run(&format!("{RECOMMEND} --entry ./choice --entry ./mail --out choice"))
        .exits(2)
        .says("among the entries");
    assert_eq!(lab.read("choice/entry.toml"), before);
}

#[test]
fn a_written_choice_has_the_endpoint_the_map_and_the_switches_that_were_confirmed() {
    let lab = ran();
    let name = json!([{"start": 0, "end": 3, "label": "WHO"}]).to_string();
    let right = Server::start(move |asked| {
        (200, if asked.body.contains("Ida") { name.clone() } else { "[]".into() }.into())
    });
    let stale = Server::start(|_| (200, "[]".into()));
    let service = format!(
        "name = \"service\"\n[run]\nhttp = {{ text = \"{{text}}\" }}\n[endpoint]\nurl = \"{}\"",
        stale.address
    );
    lab.write("service/entry.toml", service);
    lab.write(
        "named/entry.toml",
        "name = \"named\"\n[run]\ncombine = [\"../service\"]\ntypes = { PERSON = \"service\" }",
    );
    let flags = format!("--endpoint service={} --map WHO=PERSON --long-documents chunked", right.address);
    let found = lab.json(&format!("{RECOMMEND} --entry ./named {flags} --no-patterns --out choice"));
    assert_eq!(found["choice"]["test"]["metrics"]["miss_rate"]["value"], 0.5);

    let run = "run --data notes.jsonl --entry ./choice";
    lab.run(run).exits(2).says("confirmed with --long-documents chunked");
    assert_eq!(
        (missed(&lab.json(&format!("{run} --long-documents chunked")), "choice"), stale.requests()),
        (0.5, 0)
    );
}

#[test]
fn an_export_after_a_clean_leaves_no_earlier_text_and_a_table_holds_no_escape() {
    let lab = ran();
    lab.records("odd.jsonl", [note(0, "\u{1b}[2J")])
        .run("run --entry ./tool --data odd.jsonl --part all")
        .exits(0);
    lab.run("export --out tables --text").exits(0);
    assert!(lab.read("tables/documents.csv").contains("item 0.\u{fffd}[2J"));
    lab.run("export run --out tables --format jsonl").exits(0);
    lab.run("export run --out tables --text").exits(0);
    assert!(lab.path("tables/scores.jsonl").exists());
    lab.run("export --out tables --format jsonl --text").exits(0);
    assert!(!lab.path("tables/documents.csv").exists());
    lab.run("cache clean --data notes").exits(0);
    lab.run("export run --out tables").exits(1);
    assert_eq!(everything_in(&lab.path("tables")), lab.read("tables/scores.csv"));
}

/// Interrupts the command once `folder` has something in it, and returns what is left there.
fn left_after_ctrl_c(lab: &Lab, line: &str, folder: &str) -> usize {
    let items = || std::fs::read_dir(lab.path(folder)).map_or(0, Iterator::count);
    let mut command = lab.start(line);
    eventually(|| items() > 0);
    assert!(lab.program("kill").args(["-TERM", &command.id().to_string()]).status().unwrap().success());
    assert_eq!(command.wait().unwrap().code(), None, "it had finished");
    items()
}

#[test]
fn an_interrupted_command_leaves_no_draft_and_nothing_unpacked() {
    let lab = Lab::new();
    let temporary = lab.path("tmp");
    std::fs::create_dir(&temporary).unwrap();
    let lab = lab.with("TMPDIR", temporary.display());
    lab.notes(30_000);
    let mut archive = zip::ZipWriter::new(std::fs::File::create(lab.path("notes.zip")).unwrap());
    archive.start_file("notes.jsonl", zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(lab.read("notes.jsonl").as_bytes()).unwrap();
    archive.finish().unwrap();
    assert_eq!(left_after_ctrl_c(&lab, "data inspect notes.zip", "tmp"), 0);
    let export = "score --gold notes.jsonl --pred notes.jsonl --resamples 0 --export tables --export-text";
    assert_eq!(left_after_ctrl_c(&lab, export, "tables"), 0);
}
