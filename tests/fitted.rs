//! A choice with steps and learned patterns: what it rests on, where it may be judged, and its evidence.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus as Random;
use serde_json::{Value, json};

use crate::lab::{Lab, everything_in, row};

const STUDY: &str = "--data forms.jsonl --entry ./names --entry ./mail --resamples 500";

/// No tool finds the record number or the address, and `names` also masks some prose.
fn form(at: usize, random: &mut Random) -> Value {
    let mut word = |letters: &[u8], length| {
        String::from_iter((0..length).map(|_| char::from(letters[random.random_range(0..letters.len())])))
    };
    let pieces = [
        ("Ida".into(), "PERSON"),
        (format!(" wrote on page {at} of the long report to "), ""),
        (format!("u{}@example.org", word(b"abcdef", 6)), "EMAIL"),
        (" about ".into(), ""),
        (format!("QX-{}", word(b"0123456789", 6)), "MRN"),
        (".\nHome: ".into(), ""),
        (format!("{} {}", word(b"ghijkl", 5 + at % 3), word(b"mnop", 5)), "LOCATION"),
        ("\nThat is all that there is to say of it for now, and nothing else will follow.".into(), ""),
    ];
    let (mut text, mut spans) = (String::new(), Vec::new());
    for (piece, label) in pieces {
        spans.extend(
            (!label.is_empty())
                .then(|| json!({"start": text.len(), "end": text.len() + piece.len(), "label": label})),
        );
        text += &piece;
    }
    json!({"id": at, "text": text, "spans": spans})
}

fn lab() -> Lab {
    let (lab, random) = (Lab::new(), &mut Random::seed_from_u64(0));
    lab.records("forms.jsonl", (0..250).map(|at| form(at, random)));
    lab.patterns("names", "PERSON = 'Ida', MISC = 'long report'", "").entry("mail", "names = false");
    lab
}

fn path(found: &Value, field: &str) -> String {
    found[field].as_str().unwrap().into()
}

#[test]
fn the_written_entry_holds_every_step_and_has_the_reported_counts_in_another_home() {
    let mut lab = lab();
    let found = lab.json(&format!("recommend {STUDY} --out choice"));
    let choice = &found["choice"];
    let patterns =
        Value::from_iter(choice["patterns"].as_array().unwrap().iter().map(|own| own["pattern"].clone()));
    assert_eq!(patterns, json!([r"[A-Z]+-\d{4,}", r"\bHome: *(?P<value>[^\n]{1,40})"]));
    assert_eq!(
        (&choice["steps"][0]["step"], &choice["steps"][0]["label"]),
        (&json!("ignore_label"), &json!("MISC"))
    );
    let missed = |scores: &Value| scores["metrics"]["miss_rate"]["value"].clone();
    assert_eq!([missed(&choice["test"]), missed(&choice["without_patterns"])], [0.0, 0.5]);
    assert_eq!(choice["meets"], "yes");

    let plain = lab.json(&format!("recommend {STUDY} --no-patterns"));
    assert_eq!((&plain["choice"]["patterns"], missed(&plain["choice"]["test"])), (&json!([]), json!(0.5)));
    assert_eq!(plain["choice"]["test"], plain["choice"]["without_patterns"]);

    lab.home = lab.path("another-home");
    let again = lab.json("run --data forms.jsonl --entry ./choice --resamples 500");
    assert_eq!(row(&again, "forms", "choice")["counts"], choice["test"]["counts"]);
    assert_eq!(row(&again, "forms", "choice")["rank"]["place"], 1);
}

#[test]
fn nothing_in_the_test_documents_changes_the_choice() {
    let lab = lab();
    let choices = [1, 2, 3].map(|seed| {
        let (dev, test) = (&mut Random::seed_from_u64(0), &mut Random::seed_from_u64(seed));
        let record = |at: usize| {
            let mut record = form(at, if at < 30 { dev } else { test });
            record["split"] = if at < 30 { "dev" } else { "test" }.into();
            if at >= 30 && seed > 1 {
                // A shape and a cue of their own, which would be well worth learning.
                let text = format!("Badge{}: {at}/{at} ", "x".repeat(seed as usize));
                record["spans"] = json!([{"start": 7 + seed, "end": text.len() - 1, "label": "MRN"}]);
                record["text"] = (text + record["text"].as_str().unwrap()).into();
            }
            record
        };
        lab.records("forms.jsonl", (0..90).map(record));
        lab.json(&format!("recommend {STUDY} --out choice"));
        lab.read("choice/entry.toml")
    });
    assert!(choices[0].contains("Home:") && choices.iter().all(|own| *own == choices[0]));
}

#[test]
fn a_fitted_entry_is_not_judged_on_what_it_was_fitted_to_under_any_name_or_seed() {
    let mut lab = lab();
    lab.json(&format!("recommend {STUDY} --out choice"));
    let why = |lab: &Lab, dataset: &str, flags: &str| {
        let scores = lab.json(&format!("run --entry ./choice --resamples 0 {flags}"));
        row(&scores, dataset, "choice")["contamination_reason"].as_str().unwrap_or_default().to_owned()
    };
    let random = &mut Random::seed_from_u64(7);
    let newer = String::from_iter((250..300).map(|at| format!("{}\n", form(at, random))));
    lab.write("newer.jsonl", &newer).write("longer.jsonl", lab.read("forms.jsonl") + &newer);
    assert!(why(&lab, "longer", "--data longer.jsonl").starts_with("was fitted to"));

    lab.home = lab.path("another-home");
    for (dataset, flags) in [
        ("forms", "--data forms.jsonl --part all"),
        ("forms", "--data forms.jsonl --seed 1"),
        ("other", "--data other=forms.jsonl"),
    ] {
        assert!(why(&lab, dataset, flags).starts_with("was fitted to"), "{flags}");
    }
    assert_eq!(why(&lab, "forms", "--data forms=newer.jsonl --part all"), "");
}

#[test]
fn a_fitted_entry_has_no_rank_on_a_benchmark_or_in_a_joined_table() {
    let lab = lab();
    let study =
        "protocol = 3\nresamples = 200\n[[data]]\npath = \"forms.jsonl\"\npublish = \"scores-and-ids\"\n";
    lab.write("open.toml", study).json("recommend open.toml --entry ./names --entry ./mail --out choice");
    let open = lab.json("run open.toml --entry ./choice --entry ./mail");
    assert_eq!(row(&open, "forms", "choice")["rank"]["place"], 1);
    lab.run(&format!("publish {} --out bundle", path(&open, "run"))).exits(0);
    lab.run("rank bundle --out board").exits(0).says("The nearest is mail");

    let hash = &open["account"]["datasets"]["forms"]["sample_hash"];
    lab.write("pinned.toml", format!("{study}sample_hash = {hash}\n"));
    let pinned = lab.json("run --benchmark pinned.toml --entry ./choice --entry ./mail");
    assert_eq!(
        [&row(&pinned, "forms", "choice")["rank"]["place"], &row(&pinned, "forms", "mail")["rank"]["place"]],
        [&json!(null), &json!(1)]
    );
}

#[test]
fn a_choice_that_changes_after_the_test_misses_were_opened_is_at_best_undecided() {
    let lab = lab();
    let recommend = |names: &str| {
        lab.patterns("names", &format!("PERSON = '{names}'"), "");
        let found = lab.json(&format!("recommend {STUDY} --out choice"));
        (json!([found["choice"]["meets"], found["choice"]["choices_judged"]]), found)
    };
    let (verdict, found) = recommend("Ida");
    assert_eq!(verdict, json!(["yes", 1]));
    lab.run(&format!("recommend {STUDY}"))
        .says(&format!("leakmeter errors {}", lab.home.display()))
        .says("(its misses on dev)");
    lab.run(&format!("errors {}", path(&found, "dev_run"))).exits(0).never_says("at best undecided");
    lab.run("errors").exits(0).says("shows its dev part");
    let (verdict, found) = recommend("Ida|Jo");
    assert_eq!(verdict, json!(["yes", 2]));

    lab.run(&format!("errors {}", path(&found, "run"))).exits(0).says("at best undecided");
    assert_eq!(recommend("Ida|Jo").0, json!(["yes", 2]));
    for _ in 0..2 {
        assert_eq!(recommend("Ida|Jo|Al").0, json!(["undecided", 3]));
    }
    lab.run(&format!("recommend {STUDY}"))
        .exits(0)
        .says("judged 3 choices")
        .says("opened before this choice")
        .never_says("Deploy");
    assert_eq!(
        row(&lab.json("run --data forms.jsonl --entry ./choice"), "forms", "choice")["meets"],
        "undecided"
    );

    lab.edit("choice/entry.toml", "1,40", "1,41");
    assert_eq!(
        row(&lab.json("run --data forms.jsonl --entry ./choice"), "forms", "choice")["meets"],
        "undecided"
    );

    let random = &mut Random::seed_from_u64(7);
    lab.records("newer.jsonl", (250..450).map(|at| form(at, random)));
    assert_eq!(row(&lab.json("run --data newer.jsonl --entry ./choice"), "newer", "choice")["meets"], "yes");
}

#[test]
fn a_first_choice_is_undecided_only_if_a_member_of_ones_own_changed_after_the_misses_were_opened() {
    for (names, meets) in [("Ida", "yes"), ("Ida|Jo", "undecided")] {
        let lab = lab();
        lab.patterns("names", "PERSON = 'Ida'", "").json(&format!("run {STUDY}"));
        lab.run("export --out tables --text").exits(0).says("at best undecided");
        lab.patterns("names", &format!("PERSON = '{names}'"), "");
        assert_eq!(lab.json(&format!("recommend {STUDY}"))["choice"]["meets"], meets);
    }
}

#[test]
fn dev_misses_that_were_opened_count_once_another_seed_puts_them_in_the_test_part() {
    let lab = lab();
    lab.json(&format!("recommend {STUDY}"));
    lab.run("errors").exits(0);
    lab.patterns("names", "PERSON = 'Ida|Jo'", "");
    assert_eq!(lab.json(&format!("recommend {STUDY}"))["choice"]["meets"], "yes");
    lab.patterns("names", "PERSON = 'Ida|Al'", "");
    assert_eq!(lab.json(&format!("recommend {STUDY} --seed 99"))["choice"]["meets"], "undecided");
}

#[test]
fn the_last_tool_that_gives_a_type_is_never_silenced() {
    let lab = lab();
    lab.patterns("noisy", "PERSON = 'Ida|That is all that there is to say of it', EMAIL = '\\S+@\\S+'", "");
    for flag in ["", "--no-patterns"] {
        let choice = &lab
            .json(&format!("recommend --data forms.jsonl --entry ./noisy --resamples 200 {flag}"))["choice"];
        assert!(choice["steps"].as_array().unwrap().iter().all(|step| step["step"] != "ignore_label"));
        assert_eq!(choice["meets"], "no");
    }
}

#[test]
fn latency_is_timed_one_document_at_a_time_and_a_slow_choice_is_named_with_what_it_falls_short_on() {
    let lab = lab();
    lab.entry("mail", "names = false\ndelay_ms = 60");
    let study = format!("recommend {STUDY} --no-patterns --n 10 --dev-n 10");
    let ran = lab.run(&format!("{study} --max-latency 30ms")).exits(0);
    ran.says("The nearest is names").says("95% of documents answered within 30 ms").says("latency (");

    let found = lab.json(&format!("{study} --max-latency 5s"));
    let check = found["choice"]["requirements"].as_array().unwrap().last().unwrap();
    assert_eq!(
        json!([check["requirement"], check["limit"], check["meets"]]),
        json!(["max_latency", 5000.0, "yes"])
    );
    assert!(found["choice"]["members"] == json!(["mail", "names"]) && check["value"].as_f64() >= Some(60.0));
    lab.run(&format!("{study} --max-latency 0.0001")).exits(1).says("MISSED");
    lab.run(&format!("{study} --max-latency soon")).exits(2).says("as 50ms or 1.5s");
}

#[test]
fn the_report_and_the_bundle_open_with_the_evidence_also_of_a_missed_requirement() {
    let lab = lab();
    let found =
        lab.run(&format!("recommend {STUDY} --policy identifiers --min-speed 1e9 --json")).exits(1).json();
    lab.run(&format!("publish {} --out bundle", path(&found, "run"))).exits(0);
    lab.run("verify bundle").exits(0);
    for page in ["bundle/report.html", "bundle/COMPARISON.md"] {
        let page = lab.read(page);
        let evidence = page.split("Against the policy alone").next().unwrap();
        let wanted = [
            "does not meet the policy",
            "documents a second: at least",
            "MISSED",
            "Without its learned patterns",
            "4,}",
        ];
        for words in
            wanted.into_iter().chain(["fitted to", "What was not tested", "phone numbers", "judged 1 choice"])
        {
            assert!(evidence.contains(words), "{words}");
        }
        assert!(!evidence.contains("is advised"));
    }
    assert!(!everything_in(&lab.path("bundle")).contains("QX-"));
}

#[test]
fn errors_says_why_a_tool_misses_and_keeps_the_values_to_its_page() {
    let lab = lab();
    lab.json(&format!("run {STUDY} --part dev"));
    let ran =
        lab.run("errors").exits(0).says("shaped like XX-999999").says("after “Home:”").says("long report");
    let ran = ran.says("catches of those misses").never_says("QX-").never_says("example.org");
    let page = std::fs::read_to_string(ran.out.trim()).unwrap();
    assert!(page.contains("shaped like XX-999999") && page.contains(">QX-"));
    let why = &lab.json("errors")["why"]["forms"]["names"];
    assert_eq!((&why["rivals"][0]["entry"], &why["rivals"][0]["gain"]), (&json!("mail"), &json!(0.25)));
}

#[test]
fn a_finish_that_cannot_work_is_refused_with_its_place() {
    let lab = lab();
    lab.write(
        "mine/entry.toml",
        "name = \"mine\"\n[run]\ncombine = [\"../names\"]\n[finish.patterns]\nMRN = ['(?<=a)b']",
    );
    lab.run("run --data forms.jsonl --entry ./mine")
        .exits(2)
        .says("the pattern of MRN is not a regular expression");
    lab.patterns("mine", "PERSON = 'Ida'", "[finish]\nrepeats = true");
    lab.run("run --data forms.jsonl --entry ./mine").exits(2).says("only a combination has this key");
}
