//! `redact`, on files and as a pipe. The stand-in finds e-mail addresses and a few names, and fails on demand.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::lab::{Lab, Ran, eventually, everything_in, finish};

fn lab() -> Lab {
    let lab = Lab::new();
    lab.entry("tool", "faults = true").patterns("digits", r"NUMBER = '\d{4,}', PERSON = 'Ida\sSand'", "");
    lab
}

const REDACT: &str = "redact --entry ./tool+./digits";

#[track_caller]
fn redacted(lab: &Lab, name: &str, contents: &str, flags: &str) -> String {
    lab.write(name, contents).run(&format!("{REDACT} {name} {flags}")).exits(0).out
}

fn piped(lab: &Lab, input: &str, flags: &str) -> Ran {
    lab.write("piped", input);
    finish(lab.command(&format!("{REDACT} {flags}")).stdin(std::fs::File::open(lab.path("piped")).unwrap()))
}

#[test]
fn each_format_is_written_again_with_nothing_changed_but_the_masks() {
    let cases = [
        (
            "a.jsonl",
            "{\"id\": 1.50, \"Ida\" :[\"\\u00e9 a@b.org\", 5551234, NaN]}\r\n\n[\"Ove\"]",
            "{\"id\": 1.50, \"<PERSON>\" :[\"\\u00e9 <EMAIL>\", \"<NUMBER>\", NaN]}\r\n\n[\"<PERSON>\"]",
        ),
        (
            "a.json",
            "[\n {\"a\": \"Ida\"},\n \"Ove\", 7, []\n]\n",
            "[\n {\"a\": \"<PERSON>\"},\n \"<PERSON>\", 7, []\n]\n",
        ),
        (
            "b.json",
            r#"{"call":"{\"n\":12345,\"to\":\"Ida\"}"}"#,
            r#"{"call":"{\"n\":\"<NUMBER>\",\"to\":\"<PERSON>\"}"}"#,
        ),
        (
            "a.csv",
            "\u{feff}id;text\r\n\"1\";\"Ida\r\nsaid \"\"a@b.org\"\"\"\r\n\r\n2;Ove",
            "\u{feff}id;text\r\n\"1\";\"<PERSON>\r\nsaid \"\"<EMAIL>\"\"\"\r\n\r\n2;<PERSON>",
        ),
        ("b.csv", "Ida,a@b.org\rOve,c@d.org\r", "<PERSON>,<EMAIL>\r<PERSON>,<EMAIL>\r"),
        (
            "a.tsv",
            "id\ttext\n1\t\"Hi\" Ida\n2\t{\"n\":12345}\n",
            "id\ttext\n1\t\"Hi\" <PERSON>\n2\t{\"n\":\"<NUMBER>\"}\n",
        ),
        ("a.txt", "Dear Ida\nSand,\n\nhello.\n", "Dear <PERSON>,\n\nhello.\n"),
        ("a.log", "Ida\r\n\n{\"n\":12345}\n", "<PERSON>\r\n\n{\"n\":\"<NUMBER>\"}\n"),
        ("empty.csv", "", ""),
    ];
    let lab = lab();
    for (name, contents, wanted) in cases {
        assert_eq!(redacted(&lab, name, contents, ""), wanted);
    }
    assert!(!everything_in(&lab.home).contains("a@b.org") && !lab.home.join("private").exists());
}

#[test]
fn the_output_has_the_encoding_and_the_compression_of_the_input() {
    let lab = lab();
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    lab.write("wide.csv", utf16("\u{feff}text\né Ida\n")).write("old.csv", b"text\n\xe9 Ida\n");
    lab.run(&format!("{REDACT} wide.csv --out wide.out")).exits(0);
    lab.run(&format!("{REDACT} old.csv --out old.out")).exits(2).says("old.csv:2").says("--encoding");
    lab.run(&format!("{REDACT} old.csv --out old.out --encoding windows-1252")).exits(0);
    assert_eq!(std::fs::read(lab.path("wide.out")).unwrap(), utf16("\u{feff}text\né <PERSON>\n"));
    assert_eq!(std::fs::read(lab.path("old.out")).unwrap(), b"text\n\xe9 <PERSON>\n");

    lab.write("a.jsonl", "{\"a\":\"Ida\"}\n").run(&format!("{REDACT} a.jsonl --out b.jsonl.gz")).exits(0);
    assert_eq!(std::fs::read(lab.path("b.jsonl.gz")).unwrap()[..2], [0x1F, 0x8B]);
    assert_eq!(lab.run(&format!("{REDACT} b.jsonl.gz")).exits(0).out, "{\"a\":\"<PERSON>\"}\n");
}

#[test]
fn a_number_stands_for_one_value_throughout_its_record() {
    let records = "{\"a\":\"Ida, Ove\",\"b\":[\"Ida\"]}\n{\"a\":\"Ove\"}\n";
    let wanted = "{\"a\":\"<PERSON_1>, <PERSON_2>\",\"b\":[\"<PERSON_1>\"]}\n{\"a\":\"<PERSON_1>\"}\n";
    assert_eq!(redacted(&lab(), "a.jsonl", records, "--replace numbered"), wanted);
}

#[test]
fn keep_and_text_field_narrow_what_is_read_and_the_rest_is_named() {
    let lab = lab();
    let record = json!({"id": "Ida", "meta": {"id": "Ida"}, "turns": [{"by": "Ove", "said": "Ida"}, {"said": "Sand"}], "Ove Berg": "x"});
    lab.records("a.jsonl", [record, json!({"other": "Ove"})]);
    let lines =
        |ran: &Ran| Vec::from_iter(ran.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));

    let ran = lab.run(&format!("{REDACT} a.jsonl --keep id --keep turns[].by --keep ID")).exits(0);
    let own = &lines(&ran)[0];
    assert_eq!([&own["id"], &own["meta"]["id"], &own["turns"][0]["by"]], ["Ida", "<PERSON>", "Ove"]);
    ran.says("id (1) and turns[].by (1)").says("no record has the field `ID`");

    // The two turns are one text, as they are when they are scored.
    let ran = lab.run(&format!("{REDACT} a.jsonl --text-field turns[].said")).exits(0);
    assert_eq!(lines(&ran)[0]["turns"], json!([{"by": "Ove", "said": "<PERSON>"}, {"said": "<PERSON>"}]));
    assert_eq!(lines(&ran)[1], json!({"other": "<PERSON>"}));
    assert!(
        ran.err.contains("meta.id (1)") && ran.err.contains("read of 1 record") && !ran.err.contains("Ove")
    );

    let ran = lab
        .run(&format!("{REDACT} a.jsonl --text-field id,sayd"))
        .exits(2)
        .says("no record has the field `sayd`");
    assert_eq!(ran.out, "");
    let rows = "id,text,owner\n1,Ida,Ove\n2,Hi, Ida,Ove\n";
    assert_eq!(
        redacted(&lab, "a.csv", rows, "--text-field text"),
        "id,text,owner\n1,<PERSON>,Ove\n2,Hi, <PERSON>,<PERSON>\n"
    );
    let rows = "id,text\n1,Ove\nIda wrote\n";
    assert_eq!(redacted(&lab, "a.csv", rows, "--keep id"), "id,text\n1,<PERSON>\n<PERSON> wrote\n");
    lab.records("b.jsonl", ["Ida", "Ove"].map(|name| json!({"Ticket owner": "x", "text": "a", name: 1})));
    lab.run(&format!("{REDACT} b.jsonl --text-field text --out b.out"))
        .says("(other fields) (2) and Ticket owner (2)")
        .never_says("Ida");
    let wrapped = r#"{"by":"Ove","issues":[{"id":12345,"body":"Ida"},{"body":"Ove"}],"n":2}"#;
    assert_eq!(
        redacted(&lab, "a.json", wrapped, "--records issues --keep id --replace numbered"),
        r#"{"by":"<PERSON_1>","issues":[{"id":12345,"body":"<PERSON_1>"},{"body":"<PERSON_1>"}],"n":2}"#
    );
}

#[test]
fn a_record_on_which_a_tool_fails_is_never_passed_on() {
    let lab = lab();
    for trigger in ["RAISE", "CRASH", "OUTSIDE", "HANG"] {
        lab.records(
            "a.jsonl",
            ["Ida", &format!("secret {trigger}"), "Ove"].map(|text| json!({"text": text})),
        );
        let ran = lab.run(&format!("{REDACT} a.jsonl --out {trigger}.jsonl --timeout 1 --json")).exits(1);
        assert_eq!(ran.says("a.jsonl:2").never_says("secret").json()["withheld_lines"], json!([2]));
        assert_eq!(lab.read(&format!("{trigger}.jsonl")), "{\"text\":\"<PERSON>\"}\n".repeat(2));
    }
    let ran =
        lab.write("a.json", r#"[{"a":"RAISE"}, "Ida", "RAISE"]"#).run(&format!("{REDACT} a.json")).exits(1);
    assert_eq!(ran.out, r#"[null, "<PERSON>", null]"#);
    assert_eq!(piped(&lab, "Ida\nRAISE\nOve\n", "").exits(1).out, "<PERSON>\n\n<PERSON>\n");

    lab.write("a.txt", "RAISE").run(&format!("{REDACT} a.txt --out none.txt")).exits(1);
    lab.write(
        "broken/entry.toml",
        "name = \"broken\"\n[run]\ncommand = [\"/bin/false\"]\n[labels]\na = \"URL\"",
    );
    lab.run("redact a.json --entry ./broken --out none.txt").exits(1).says("broken does not run");
    assert!(!lab.path("none.txt").exists());
}

#[test]
fn it_writes_over_nothing_and_leaves_no_part_of_a_file() {
    let lab = lab();
    lab.write("a.jsonl", "{\"a\":\"Ida\"}\n").write("mine.txt", "work");
    std::os::unix::fs::symlink("a.jsonl", lab.path("link.jsonl")).unwrap();
    lab.run(&format!("{REDACT} a.jsonl --out link.jsonl")).exits(2).says("over the input");
    let appended = std::fs::File::options().append(true).open(lab.path("a.jsonl")).unwrap();
    finish(lab.command(&format!("{REDACT} a.jsonl")).stdout(appended)).exits(2).says("over the input");
    lab.run(&format!("{REDACT} a.jsonl --out mine.txt")).exits(2).says("already there");
    for _ in 0..2 {
        lab.run(&format!("{REDACT} a.jsonl --out made/b.jsonl")).exits(0);
    }
    assert_eq!([lab.read("a.jsonl"), lab.read("mine.txt")], ["{\"a\":\"Ida\"}\n", "work"]);

    lab.write("bad.jsonl", "{\"a\":\"Ida\"}\n{\"a\": Ida}\n")
        .write("bad.csv", "text\n\"Ida\n")
        .write("a.eml", "Ida");
    for (name, words) in [("bad.jsonl", "bad.jsonl:2"), ("bad.csv", "bad.csv:2"), ("a.eml", "Export it as")] {
        lab.run(&format!("{REDACT} {name} --out made/c")).exits(2).says(words).never_says("Ida");
    }
    lab.write("slow.log", "Ida\nHANG\n");
    let mut slow = lab.start(&format!("{REDACT} slow.log --out made/c"));
    let files = || std::fs::read_dir(lab.path("made")).unwrap().count();
    eventually(|| files() == 2);
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(slow.id() as i32), nix::sys::signal::SIGTERM).unwrap();
    slow.wait().unwrap();
    assert_eq!(files(), 1);
}

#[test]
fn a_pipe_answers_each_line_before_the_next_is_sent() {
    let lab = lab();
    let talks = [
        (
            "",
            [
                ("Ida\n", "<PERSON>\n"),
                ("{\"Ove\":12345}\r\n", "{\"<PERSON>\":\"<NUMBER>\"}\r\n"),
                ("\n", "\n"),
            ],
        ),
        (
            "--format json",
            [("{\"a\":1}\n", "{\"a\":1}\n"), ("\"Ida\"\n", "\"<PERSON>\"\n"), ("{}\n", "{}\n")],
        ),
        (
            "--format csv --keep id",
            [("id,text\n", "id,text\n"), ("12345,Ida\n", "12345,<PERSON>\n"), ("1,😀\n", "1,😀\n")],
        ),
    ];
    for (flags, talk) in talks {
        let mut child = lab
            .command(&format!("{REDACT} {flags}"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut input, mut output) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        for (sent, wanted) in talk {
            for byte in sent.bytes() {
                input.write_all(&[byte]).unwrap();
                std::thread::sleep(std::time::Duration::from_millis(2));
            }
            let mut line = String::new();
            output.read_line(&mut line).unwrap();
            assert_eq!(line, wanted);
        }
        drop(input);
        assert!(child.wait().unwrap().success() && output.bytes().count() == 0);
    }
    let rows = "nr,said\n12345,\"Ida\nSand\"\n";
    assert_eq!(piped(&lab, rows, "--keep nr").exits(0).out, "nr,said\n12345,\"<PERSON>\"\n");
    assert_eq!(piped(&lab, "{\n  \"n\": 12345\n}\n", "").exits(0).out, "{\n  \"n\": \"<NUMBER>\"\n}\n");
}

#[test]
fn a_value_after_an_escape_is_found_in_json_within_a_string_or_on_a_line_of_a_log() {
    let lab = lab();
    lab.patterns("digits", r"NUMBER = '\b\d{4,}', PERSON = 'Åse'", "");
    let packed = |json: &str| json!({"args": json}).to_string();
    let [line, wanted] = [r#"{"a":"é\n4111 \u00c5se","b":"\t"}"#, r#"{"a":"é\n<NUMBER> <PERSON>","b":"\t"}"#];
    assert_eq!(redacted(&lab, "a.log", line, ""), wanted);
    assert_eq!(redacted(&lab, "a.jsonl", &packed(&packed(line)), ""), packed(&packed(wanted)));
    assert_eq!(piped(&lab, &packed(r#"["\u0052AISE"]"#), "").exits(1).out, "\n");
}

#[test]
fn many_records_keep_their_order_across_reads_and_copies() {
    let lab = lab();
    let record = |at: usize, name: &str| json!({"at": at % 1000, "text": format!("é😀\n {name} {}", "w ".repeat(at % 97))});
    let list = |name| format!("{:#}", Value::from_iter((0..3000).map(|at| record(at, name))));
    assert!(redacted(&lab, "a.json", &list("Ida"), "") == list("<PERSON>"));
}

#[test]
fn text_leaves_the_machine_only_by_agreement() {
    let lab = lab();
    lab.write(
        "far/entry.toml",
        "name = \"far\"\n[run]\nhttp = { text = \"{text}\" }\n[endpoint]\nurl = \"https://pii.invalid\"",
    );
    lab.write("a.txt", "Ida")
        .run("redact a.txt --entry ./far")
        .exits(2)
        .says("would send every text to")
        .says("--allow-remote");
}
