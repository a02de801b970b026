//! The client: verified HTTPS only, no redirects, and limits on time and size.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Error, Proxy, ProxyProtocol};

use super::reply::Reply;
use super::request::Request;
use crate::host::Host;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_BODY: u64 = 2 << 20;

/// Sends one request. An error says why there was no reply, in words that hold nothing of the request.
pub trait Transport: Sync {
    fn send(&self, request: &Request) -> Result<Reply, &'static str>;
}

pub struct Client(Agent);

impl Client {
    pub fn new(host: &Host) -> Result<Self> {
        // These are the system's roots, or those in `SSL_CERT_FILE`.
        let roots = rustls_native_certs::load_native_certs().certs;
        ensure!(
            !roots.is_empty(),
            "no root certificate could be read from the system, or from SSL_CERT_FILE"
        );
        #[expect(
            deprecated,
            reason = "it lacks post-quantum key exchange, but the other provider takes minutes to build"
        )]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::from(roots.iter().map(|root| Certificate::from_der(root).to_owned())))
            .unversioned_rustls_crypto_provider(cryptography);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .https_only(true)
            .proxy(proxy(host)?)
            .max_redirects(0)
            .max_idle_connections(0)
            .http_status_as_error(false)
            .timeout_global(Some(TIME_LIMIT));
        Ok(Self(config.build().into()))
    }

    fn exchange(&self, request: &Request) -> Result<Reply, Error> {
        let mut builder = ureq::http::Request::builder().method(request.method).uri(&request.url);
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        let mut response = match request.method {
            "GET" => self.0.run(builder.body(())?)?,
            _ => self.0.run(builder.body(request.body.as_deref().unwrap_or_default())?)?,
        };
        let body = response.body_mut().with_config().limit(MAX_BODY).read_to_vec()?;
        let headers = response.headers().iter();
        let headers =
            headers.filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned())));
        Ok(Reply::new(response.status().as_u16(), headers.collect(), &body))
    }
}

impl Transport for Client {
    /// The library's own messages may quote the URL, and some issuers take the key in that.
    fn send(&self, request: &Request) -> Result<Reply, &'static str> {
        self.exchange(request).map_err(|error| match error {
            Error::Timeout(_) => "it did not answer in time",
            Error::HostNotFound => "its name could not be looked up",
            Error::BodyExceedsLimit(_) | Error::LargeResponseHeader(..) => "its reply was too long",
            Error::ConnectProxyFailed(_) => "the proxy refused",
            Error::Rustls(_) | Error::Tls(_) => UNVERIFIED,
            Error::Io(error) if error.get_ref().is_some_and(|cause| cause.is::<rustls::Error>()) => {
                UNVERIFIED
            }
            Error::Protocol(_) => "its reply was not HTTP",
            _ => "the connection failed",
        })
    }
}

const UNVERIFIED: &str = "its certificate or its TLS could not be verified";

/// The library would go round a proxy whose address it cannot read, and would put `ALL_PROXY` first.
fn proxy(host: &Host) -> Result<Option<Proxy>> {
    let Some(address) = host.setting(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]) else {
        return Ok(None);
    };
    let is_http = |proxy: &Proxy| matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https);
    let given = Proxy::new(&address)
        .ok()
        .filter(is_http)
        .context("HTTPS_PROXY is not the address of an HTTP proxy")?;
    let mut proxy = Proxy::builder(given.protocol()).host(given.host()).port(given.port());
    if let Some(user) = given.username() {
        proxy = proxy.username(user).password(given.password().unwrap_or_default());
    }
    let exceptions = host.setting(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
    for exception in exceptions.split(',').map(str::trim).filter(|exception| !exception.is_empty()) {
        // To curl and Go a name includes the hosts under it. The library does that only for one that starts with a dot.
        proxy = proxy.no_proxy(exception);
        if !exception.starts_with(['.', '*']) {
            proxy = proxy.no_proxy(&format!(".{exception}"));
        }
    }
    Ok(Some(proxy.build().ok().context("HTTPS_PROXY is not the address of an HTTP proxy")?))
}
