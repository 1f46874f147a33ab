//! The proxy that the environment names. Text must never go past one in silence.

use anyhow::{Result, ensure};
use ureq::Proxy;
use url::Url;

/// In the order in which the client reads them.
const VARIABLES: [&str; 6] =
    ["ALL_PROXY", "all_proxy", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"];

fn first_set() -> Option<(&'static str, String)> {
    let set = |name| Some((name, std::env::var(name).ok().filter(|value| !value.is_empty())?));
    VARIABLES.into_iter().find_map(set)
}

/// The client passes over an address that it cannot read. The error does not quote it, since it may hold a password.
pub(crate) fn ensure_usable() -> Result<()> {
    let Some((variable, address)) = first_set() else { return Ok(()) };
    ensure!(
        Proxy::new(&address).is_ok(),
        "{variable} is no http://, https://, socks4:// or socks5:// address, so your text would go past the \
         proxy. Mend it, or unset it"
    );
    Ok(())
}

/// For a client that can use no proxy.
pub fn ensure_direct(url: &Url) -> Result<()> {
    let Some((variable, _)) = first_set().filter(|_| !crate::address::is_local(url)) else { return Ok(()) };
    let is_exempt = |proxy: Proxy| url.as_str().parse().is_ok_and(|uri| proxy.is_no_proxy(&uri));
    ensure!(
        Proxy::try_from_env().is_some_and(is_exempt),
        "{variable} names a proxy, which gRPC to {url} would go past. To agree, add its host to NO_PROXY"
    );
    Ok(())
}
