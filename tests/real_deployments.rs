//! `redact` and `serve` with real tools on real data.

use crate::lab::{Lab, public};
use crate::serve::assert_deployed_as_scored;

#[test]
#[ignore = "needs the network and public data"]
fn on_public_data_a_spanish_choice_is_deployed_as_it_was_scored() {
    let lab = Lab::equipped();
    let data = format!("--data meddocan={} --n 30 --policy identifiers", public("data/meddocan"));
    let entries = "--entry presidio-multilingual --entry datafog --resamples 200";
    let found = lab.json(&format!("recommend {data} {entries} --out choice"));
    assert_ne!(found["choice"]["patterns"], serde_json::json!([]));
    assert_deployed_as_scored(&lab, &found);

    // Only the Spanish model is loaded, and Danish must not be read with that.
    lab.write("a.jsonl", "{\"text\": \"Ring til Ida.\", \"lang\": \"da\"}\n");
    let piped = std::fs::File::open(lab.path("a.jsonl")).unwrap();
    let ran = crate::lab::finish(lab.command("redact --entry ./choice").stdin(piped));
    ran.exits(1).says("without its model for `da`").never_says("Ring til");
}
