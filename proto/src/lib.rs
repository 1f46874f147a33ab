//! The messages and service of `leakmeter/v1/adapter.proto`.

tonic::include_proto!("leakmeter.v1");

/// The version that `Describe` must report.
pub const CONTRACT: u32 = 1;

/// Both ends raise gRPC's 4 MiB default to this, so that a long document and its answer fit.
pub const MAX_MESSAGE_BYTES: usize = 256 << 20;
