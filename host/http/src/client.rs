//! The settings of every client.

use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};
use url::Url;

use crate::address::is_local;

/// Trusts the system's roots, and leaves statuses to the caller.
pub(crate) fn config(url: &Url) -> ureq::config::ConfigBuilder<ureq::typestate::AgentScope> {
    // The gRPC client's provider, so that only one is built.
    #[allow(deprecated, reason = "the other provider adds minutes of C to every build")]
    let provider = rustls::crypto::ring::default_provider().into();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider);
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .timeout_connect(Some(Duration::from_secs(20)));
    if !is_local(url) {
        return config;
    }
    // Nothing for this machine goes through a proxy. Reconnecting costs nothing here, and small
    // servers stall on connections that are left open.
    config.proxy(None).max_idle_connections(0).max_idle_connections_per_host(0)
}
