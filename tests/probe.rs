//! `data plant`, `probe`, and the decoded reading of JSON. The tools are stand-ins, made of patterns.

use serde_json::{Value, json};

use crate::lab::{Lab, everything_in, row};

const TYPES: &str = "--types PERSON,NUMBER:card";
const OWN_WORDS: &str = "zebra quarrels";

fn lab() -> Lab {
    let lab = Lab::new();
    let ticket = |at: usize| json!({"id": format!("zebra-{at}"), "text": format!("The {OWN_WORDS} of day {at} went on. Nobody slept.")});
    lab.records("tickets.jsonl", (0..60).map(ticket));
    lab
}

/// It also writes them to `planted.jsonl`.
fn plant(lab: &Lab, flags: &str) -> Vec<Value> {
    let out = lab.run(&format!("data plant tickets.jsonl {flags}")).exits(0).out;
    lab.write("planted.jsonl", &out);
    out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Each with its variation.
fn values(documents: &[Value]) -> Vec<(String, String)> {
    let of_document = |document: &Value| {
        let text = document["text"].as_str().unwrap();
        let spans = document["spans"]
            .as_array()
            .unwrap()
            .iter()
            .zip(document["leakmeter"]["planted"].as_array().unwrap());
        Vec::from_iter(spans.map(|(span, planting)| {
            let [start, end] = ["start", "end"].map(|key| span[key].as_u64().unwrap() as usize);
            (text.chars().take(end).skip(start).collect(), planting["variation"].as_str().unwrap().to_owned())
        }))
    };
    documents.iter().flat_map(of_document).collect()
}

/// It knows every planted value, but for those of one variation. `before` is a pattern for what must come before one.
fn oracle(lab: &Lab, name: &str, documents: &[Value], (unknown, before): (&str, &str)) {
    let mut known = Vec::from_iter(
        values(documents).into_iter().filter(|(_, own)| own != unknown).map(|(value, _)| value),
    );
    known.sort_by_key(|value| std::cmp::Reverse(value.len()));
    let any = Vec::from_iter(known.iter().map(|value| regex::escape(value))).join("|");
    lab.patterns(name, &format!("PERSON = {}", json!(format!("{before}(?:{any})"))), "");
}

#[test]
fn a_tool_with_one_weakness_has_it_named_first_and_one_without_has_none() {
    let lab = lab();
    let documents = plant(&lab, TYPES);
    oracle(&lab, "sound", &documents, ("", ""));
    oracle(&lab, "case", &documents, ("lower_case", ""));
    oracle(&lab, "origin", &documents, ("origin_slavic", ""));
    oracle(&lab, "escapes", &documents, ("", "(?:^|[^n])"));
    lab.patterns("cut", r"PERSON = '(?s)\A.{1,2000}'", "");
    let entries = "--entry ./sound --entry ./case --entry ./origin --entry ./escapes --entry ./cut";
    let line = format!("probe --data tickets.jsonl {TYPES} {entries} --resamples 200");
    let found = &lab.json(&line)["probe"]["entries"];

    let named = |entry: &str| {
        Value::from_iter(
            found[entry]["weaknesses"].as_array().unwrap().iter().map(|own| own["variation"].clone()),
        )
    };
    for (entry, wanted) in [
        ("case", "lower_case"),
        ("origin", "origin_slavic"),
        ("escapes", "json_escape"),
        ("cut", "long_deep"),
    ] {
        assert_eq!(named(entry), json!([wanted]), "{entry}");
    }
    assert_eq!(named("sound"), json!([]));
    let cell = json!({"type": "PERSON", "variation": "lower_case", "values": 20, "missed": 20});
    assert!(found["case"]["cells"].as_array().unwrap().contains(&cell));
    assert_eq!(found["cut"]["decoys"][0], json!({"kind": "uuid", "values": 20, "masked": 20}));
    assert_eq!(found["sound"]["decoys"][0]["masked"], 0);
    assert_eq!([&found["sound"]["own_text_masked"], &found["cut"]["own_text_masked"]], [0.0, 1.0]);

    let (lower_case, _) = values(&documents).into_iter().find(|(_, own)| own == "lower_case").unwrap();
    lab.run(&line)
        .says(&format!(
            "In lower case, it misses 20 of 20 names (0 when plain). For example: I spoke to {lower_case} about"
        ))
        .says("They do not estimate how much it misses")
        .says("--set escapes.read_json=decoded")
        .never_says("zebra");
    let mended = lab.json(&format!("{line} --set escapes.read_json=decoded"));
    assert_eq!(mended["probe"]["entries"]["escapes"]["weaknesses"], json!([]));
}

#[test]
fn the_same_seed_plants_the_same_values_of_the_types_that_the_policy_hides() {
    let lab = lab();
    let [first, again, other] = ["", "", "--seed 2"].map(|flags| plant(&lab, &format!("--values 2 {flags}")));
    assert!(first == again && values(&first) != values(&other));
    let has_dates = |documents: &[Value]| documents.iter().any(|own| own["spans"][0]["label"] == "DATE");
    assert!(!has_dates(&first) && has_dates(&plant(&lab, "--values 2 --policy clinical")));
    assert_eq!(lab.run("data convert planted.jsonl").exits(0).out, lab.read("planted.jsonl"));
    lab.records(
        "bare.jsonl",
        first.iter().map(|own| json!({"id": own["id"], "text": own["text"], "spans": own["spans"]})),
    );
    lab.run("data convert bare.jsonl").exits(2).says("lacks the field `leakmeter`");
    lab.run("data plant --values 1").exits(0).says("planted-1");
    lab.run("data plant planted.jsonl").exits(2).says("has planted values already");
    lab.run("data plant tickets.jsonl --values 0").exits(2).says("--values must be from 1");
    lab.run("data plant tickets.jsonl --types MRN").exits(2).says("no type that can be planted");
    lab.write("blank.jsonl", "{\"text\": \" \"}\n")
        .run("data plant blank.jsonl")
        .exits(2)
        .says("no document has any text");
}

#[test]
fn planted_gold_can_show_a_miss_but_gives_no_advice_and_no_pattern() {
    let lab = lab();
    let documents = plant(&lab, &format!("{TYPES} --values 60"));
    oracle(&lab, "sound", &documents, ("", ""));
    lab.patterns("own", &format!("PERSON = '{OWN_WORDS}'"), "");
    let run = "run --data planted.jsonl --entry ./sound --entry ./own --part all --n all --resamples 200";
    let scores = lab.json(run);
    let [sound, own] = ["sound", "own"].map(|entry| row(&scores, "planted", entry));
    assert_eq!([&sound["meets"], &own["meets"]], ["undecided", "no"]);
    assert_eq!(
        scores["assessments"][0]["datasets"]["planted"]["entries"]["sound"]["limits"][0]["meets"],
        "yes"
    );
    assert_eq!(scores["verdict"]["advised"], Value::Null);
    assert_eq!([&own["counts"]["plain_chars_masked"], &own["counts"]["counted_pred"]], [0, 0]);

    lab.run("run --data planted.jsonl --entry ./own --n 50")
        .says("cannot be told from chance")
        .never_says("No weakness");
    lab.run("errors").exits(0).never_says("shaped like");

    // Beside real gold, it can only speak against an entry.
    let real = |at: usize| {
        let text = format!("{OWN_WORDS} {at} {}", "and so on ".repeat(9));
        json!({"text": text, "spans": [{"value": OWN_WORDS, "label": "PERSON"}]})
    };
    lab.records("real.jsonl", (0..200).map(real));
    let both = lab.json(&format!("{run} --data real.jsonl --entry ./sound+./own"));
    assert_eq!(both["datasets"]["real"]["entries"]["own"]["meets"], "yes");
    assert_eq!(both["verdict"]["advised"], "sound+own");

    let recommend = |entry: &str| {
        format!("recommend --data planted.jsonl --entry ./{entry} --dev-n all --n all --resamples 200")
    };
    assert_eq!(lab.json(&recommend("own"))["choice"]["patterns"], json!([]));
    lab.run(&recommend("sound"))
        .says("this is no advice")
        .never_says("Deploy")
        .never_says("Of 1,000 records");
    let unmarked = documents.iter().map(|own| json!({"text": own["text"], "spans": own["spans"]}));
    lab.records("planted.jsonl", unmarked);
    assert_ne!(lab.json(&recommend("own"))["choice"]["patterns"], json!([]));
}

#[test]
fn no_text_of_the_user_or_of_a_planted_value_reaches_the_report_or_a_bundle() {
    let lab = lab();
    let planted = values(&plant(&lab, "--values 8"));
    lab.patterns("mail", r"EMAIL = '\S+@\S+'", "");
    lab.run("probe --data tickets.jsonl --values 8 --entry ./mail --resamples 200 --out probed").exits(0);
    lab.run("report probed --out shared/report.html").exits(0);
    lab.run("publish probed --out shared/bundle").exits(0);
    lab.run("verify shared/bundle").exits(0);
    let all = everything_in(&lab.path("shared"));
    assert!(all.contains("missed, by type and variation") && all.contains("do not estimate"));
    let write_up = lab.read("shared/bundle/COMPARISON.md");
    assert!(write_up.contains("In the plain case, it misses") && !write_up.contains("nearest"));
    assert!(all.contains("It masks 0.0% of the unlabelled text. "));
    assert!(!all.contains("zebra") && !all.contains("slept"));
    assert!(planted.iter().all(|(value, _)| value.len() < 12 || !all.contains(value)));

    lab.run("cache clean --data tickets").exits(0);
    assert!(!everything_in(&lab.home).contains(OWN_WORDS));
}

#[test]
fn a_change_on_planted_gold_fails_diff_and_needs_no_reason() {
    let lab = lab();
    plant(&lab, "--types EMAIL");
    for (pattern, out) in [(r"[\w.+%-]+ ?(@|%40) ?[\w.]+", "before"), ("none", "after")] {
        lab.patterns("mail", &format!("EMAIL = '{pattern}'"), "");
        lab.run(&format!("run --data planted.jsonl --entry ./mail --resamples 500 --out {out}")).exits(0);
    }
    lab.run("diff before after --fail-on-regression").exits(1).says("Its gold is planted");
}

#[test]
fn a_run_without_gold_points_to_probe_first() {
    let lab = lab();
    lab.patterns("mail", r"EMAIL = '\S+@\S+'", "");
    lab.run("run --data tickets.jsonl --entry ./mail").exits(0).says("Next: leakmeter probe");
}

#[test]
fn machine_text_has_fresh_secrets_and_json_that_parses() {
    let lab = Lab::new();
    let made = |seed: u64| lab.run(&format!("data generate --machine --n 400 --seed {seed}")).exits(0).out;
    let secrets = |made: &str| {
        let documents = made.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let mut secrets = Vec::new();
        for document in documents {
            let text = document["text"].as_str().unwrap();
            assert!(!text.starts_with("{\n") || serde_json::from_str::<Value>(text).is_ok(), "{text}");
            for span in document["spans"].as_array().unwrap().iter().filter(|span| span["label"] == "SECRET")
            {
                let [start, end] = ["start", "end"].map(|key| span[key].as_u64().unwrap() as usize);
                secrets.extend(
                    (end - start >= 24).then(|| String::from_iter(text.chars().take(end).skip(start))),
                );
            }
        }
        secrets
    };
    let [first, second] = [1, 2].map(made);
    assert!(secrets(&first).len() > 50 && secrets(&first).iter().all(|secret| !second.contains(secret)));

    lab.patterns("mail", r"EMAIL = '\S+@\S+'", "");
    let scores = lab.json("run --data generated-machine --entry ./mail --resamples 0");
    assert!(
        row(&scores, "generated-machine", "mail")["by_type"]["SECRET"]["counts"]["missed"].as_u64()
            > Some(50)
    );
    lab.run("data generate --machine --lang de").exits(2).says("English alone");
}

fn calls(lab: &Lab) {
    let call = |at: usize| {
        let arguments = json!({"note": format!("é😀 card:\n4111{at:04}"), "to": "Åse"})
            .to_string()
            .replace('Å', "\\u00c5");
        let text = format!("INFO call {}", json!({"arguments": arguments}));
        let spans = json!([{"value": format!("4111{at:04}"), "label": "NUMBER"}, {"value": "\\\\u00c5se", "label": "PERSON"}]);
        let place = |span: &Value| {
            let value = span["value"].as_str().unwrap();
            let start = text[..text.find(value).unwrap()].chars().count();
            json!({"start": start, "end": start + value.len(), "label": span["label"]})
        };
        json!({"id": format!("d{at}"), "spans": Value::from_iter(spans.as_array().unwrap().iter().map(place)), "text": text})
    };
    lab.records("notes.jsonl", (0..60).map(call));
}

#[test]
fn recommend_tries_json_decoded_and_the_choice_is_deployed_so() {
    let lab = Lab::new();
    calls(&lab);
    lab.patterns("tool", r"NUMBER = '\b\d{8}\b', PERSON = 'Åse'", "");
    let run = |flags: &str| {
        lab.json(&format!("run --data notes.jsonl --entry ./tool --part dev --resamples 0 {flags}"))
    };
    assert_eq!(crate::lab::missed(&run(""), "tool"), 1.0);
    for reading in ["decoded", "both"] {
        let scores = run(&format!("--set tool.read_json={reading}"));
        assert_eq!(row(&scores, "notes", "tool")["metrics"]["strict_f1"]["value"], 1.0);
    }
    lab.run("run --entry ./tool --set tool.read_json=yes").exits(2).says("as_written, decoded or both");

    let found =
        lab.json("recommend --data notes.jsonl --entry ./tool --no-patterns --resamples 200 --out choice");
    assert_eq!(found["choice"]["settings"], json!({"tool": {"read_json": "decoded"}}));
    assert_eq!(found["choice"]["test"]["counts"]["missed"], 0);
    crate::serve::assert_deployed_as_scored(&lab, &found);

    lab.write("a.log", r#"INFO {"a":"x\n41110000"}"#);
    lab.run("redact a.log --entry ./tool").says(r#"INFO {"a":"x\n<NUMBER>"}"#);
    for broken in
        [r#"{"a":"x\n41110000 and the re"#, r"{'a': 'x\n41110000'}", r#"body={\"a\":\"x\\n41110000\"}"#]
    {
        lab.write("b.log", broken)
            .run("redact b.log --entry ./tool")
            .says(&broken.replace("41110000", "<NUMBER>"));
    }
    lab.patterns("mail", r"EMAIL = '\w+@\w+'", "").write("c.log", r"{'a': 'x\nida@example'}");
    lab.run("redact c.log --entry ./mail").says("{'a': 'x<EMAIL>'}");
    lab.run("redact a.log --entry ./tool --set tool.read_json=as_written").says(r#"x\n41110000"#);
}

#[test]
fn a_tool_that_gives_only_text_is_read_back_through_decoded_json() {
    let lab = Lab::new();
    calls(&lab);
    lab.write(
        "sed/entry.toml",
        r#"name = "sed"
[run]
filter = ["sed", "-E", "s/^[0-9]{8}$/<NUMBER>/; s/Åse/<PERSON>/"]
[config]
read_json = "decoded"
"#,
    );
    let scores = lab.json("run --data notes.jsonl --entry ./sed --part dev --resamples 0");
    let own = row(&scores, "notes", "sed");
    assert_eq!(
        [&own["counts"]["missed"], &own["counts"]["plain_chars_masked"], &own["own_output"]["leaked_full"]],
        [0, 0, 0]
    );
}
