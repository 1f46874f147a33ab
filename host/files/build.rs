//! Cargo watches the files that are embedded, but would miss a new one.

fn main() {
    for folder in ["adapters", "datasets", "envs", "proto"] {
        println!("cargo::rerun-if-changed=../../{folder}");
    }
}
