use crate::lab::Lab;
use crate::protocol::study;

#[test]
fn merged_shards_give_the_bytes_of_a_local_run_and_of_a_local_tuning() {
    let local = Lab::new();
    let lab = Lab::new();
    study(&local).run("run study.toml --out out").exits(0);
    local.run("tune study.toml").exits(0);
    study(&lab);
    for (command, shard) in
        ["run", "tune"].into_iter().flat_map(|command| (1..=3).map(move |shard| (command, shard)))
    {
        lab.run(&format!("{command} study.toml --shard {shard}/3 --out {command}")).exits(0);
    }
    assert!(!lab.home.join("store").exists() && !lab.home.join("ledger").exists());
    ["merge run --out out", "merge tune"].into_iter().for_each(|line| drop(lab.run(line).exits(0)));
    assert_eq!((lab.read("out/scores.json"), lab.sent("tool").len()), (local.read("out/scores.json"), 200));
    let candidates = |lab: &Lab| {
        serde_json::from_str::<serde_json::Value>(&lab.read("study.frozen.json")).unwrap()["entries"]["tool"]
            ["candidates"]
            .take()
    };
    assert_eq!(candidates(&lab), candidates(&local));
}

#[test]
fn missing_repeated_and_mismatched_shards_are_refused() {
    let lab = Lab::new();
    study(&lab).run("run study.toml --shard 1/2 --out a").exits(0);
    lab.run("merge a").exits(2).says("missing shards, of 2: 2");
    lab.run("merge a a").exits(2).says("shard 1 is repeated");
    lab.run("run study.toml --shard 2/2 --seed 5 --out b").exits(0);
    lab.run("merge a b").exits(2).says("mismatched shards");
    lab.run("run study.toml --shard 2/2 --out a").exits(0);
    lab.notes(150).run("merge a").exits(2).says("has changed since they were made");
}

#[test]
fn a_shard_whose_entry_cannot_run_exits_with_1_and_still_merges() {
    let lab = Lab::new();
    study(&lab).edit("other/entry.toml", "\"]\n[labels]", "\", \"exit\"]\n[labels]");
    lab.run("run study.toml --shard 1/1 --out a").exits(1).says("other could not run");
    lab.run("merge a").exits(1).says("INCOMPLETE: 156 failed (aborted)");
}
