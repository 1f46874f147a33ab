fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=leakmeter/v1/adapter.proto");
    let descriptors = protox::compile(["leakmeter/v1/adapter.proto"], ["."])?;
    tonic_prost_build::configure().compile_fds(descriptors)?;
    Ok(())
}
