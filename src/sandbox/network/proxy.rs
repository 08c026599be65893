//! Accepts an install's connections, and opens their tunnels to get at the requests inside.

use std::convert::Infallible;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use http::{Method, Request, StatusCode, Uri};
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::net::UnixStream;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

use super::authority::Authority;
use super::forward::{Forwarder, Response, answer};
use super::routes::{Policy, Routes};
use crate::engine::tools::Ecosystem;

const MAX_CONNECTIONS: usize = 256;
const MAX_STREAMS: u32 = 32;
const LARGEST_BUFFER: usize = 64 << 10;
/// The first byte of a TLS connection.
const TLS_HANDSHAKE: u8 = 0x16;

/// An HTTP proxy on a Unix socket, for one run. Dropping it closes all its connections.
pub struct Proxy {
    state: Arc<State>,
    _running: DropGuard,
}

struct State {
    authority: Authority,
    forwarder: Forwarder,
}

impl Proxy {
    /// Makes the socket `proxy` in `folder`, and beside it the certificate that installs must trust.
    pub fn start(folder: &Path, routes: Arc<Routes>, ecosystems: &[Ecosystem]) -> io::Result<Self> {
        let authority = Authority::new()?;
        authority.write_certificate(folder)?;
        let state = Arc::new(State { authority, forwarder: Forwarder::new(Policy::new(routes, ecosystems)) });
        let listener = UnixListener::bind(folder.join("proxy"))?;
        listener.set_nonblocking(true)?;

        let stop = CancellationToken::new();
        let proxy = Self { state: state.clone(), _running: stop.clone().drop_guard() };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        thread::Builder::new().name("install-proxy".into()).spawn(move || {
            if let Some(Err(error)) = runtime.block_on(stop.run_until_cancelled(accept(listener, state))) {
                tracing::warn!(%error, "the proxy for installs stopped");
            }
        })?;
        Ok(proxy)
    }

    pub fn refused(&self) -> Vec<String> {
        self.state.forwarder.refused()
    }
}

async fn accept(listener: UnixListener, state: Arc<State>) -> io::Result<()> {
    let listener = tokio::net::UnixListener::from_std(listener)?;
    let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let Ok((client, _)) = listener.accept().await else {
            // The process may have no free file descriptor for now.
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        if let Ok(permit) = connections.clone().try_acquire_owned() {
            tokio::spawn(serve_client(client, state.clone(), Arc::new(permit)));
        }
    }
}

async fn serve_client(client: UnixStream, state: Arc<State>, permit: Arc<OwnedSemaphorePermit>) {
    let service = service_fn(move |request| respond(request, state.clone(), permit.clone()));
    let _ = http1_server().serve_connection(TokioIo::new(client), service).with_upgrades().await;
}

/// Answers a `CONNECT`, or a plain request that names its whole address.
async fn respond(
    request: Request<Incoming>,
    state: Arc<State>,
    permit: Arc<OwnedSemaphorePermit>,
) -> Result<Response, Infallible> {
    let Some(authority) = request.uri().authority().map(ToString::to_string) else { return Ok(bad_request()) };
    if request.method() != Method::CONNECT {
        let scheme = request.uri().scheme_str().unwrap_or("http").to_owned();
        return respond_for(format!("{scheme}://{authority}"), request, state).await;
    }
    let Ok(url) = Url::parse(&format!("https://{authority}")) else { return Ok(bad_request()) };
    if !state.forwarder.policy.knows_host(&url) {
        return Ok(state.forwarder.refuse(&url));
    }
    let upgrade = hyper::upgrade::on(request);
    tokio::spawn(async move {
        if let Err(error) = serve_tunnel(upgrade, url, state).await {
            tracing::debug!(%error, "an install's connection failed");
        }
        drop(permit);
    });
    Ok(Response::new(reqwest::Body::from("")))
}

async fn serve_tunnel(upgrade: OnUpgrade, url: Url, state: Arc<State>) -> io::Result<()> {
    let host = url.host_str().unwrap_or("");
    let port = url.port().unwrap_or(443);
    let mut client = BufReader::new(TokioIo::new(upgrade.await.map_err(io::Error::other)?));
    // Node and Yarn also send plain HTTP through a tunnel.
    let is_tls = client.fill_buf().await?.first() == Some(&TLS_HANDSHAKE);
    if !is_tls {
        return serve_origin(client, format!("http://{host}:{port}"), false, state).await;
    }
    let acceptor = TlsAcceptor::from(state.authority.server_config(host)?);
    let client = acceptor.accept(client).await?;
    let is_http2 = client.get_ref().1.alpn_protocol() == Some(b"h2".as_slice());
    serve_origin(client, format!("https://{host}:{port}"), is_http2, state).await
}

/// Serves the requests inside a tunnel. All go to the tunnel's origin, whatever host they name.
async fn serve_origin<T>(client: T, origin: String, is_http2: bool, state: Arc<State>) -> io::Result<()>
where
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let service = service_fn(move |request| respond_for(origin.clone(), request, state.clone()));
    let client = TokioIo::new(client);
    let served = if is_http2 {
        let mut server = http2::Builder::new(TokioExecutor::new());
        server.max_concurrent_streams(MAX_STREAMS);
        server.serve_connection(client, service).await
    } else {
        http1_server().serve_connection(client, service).await
    };
    served.map_err(io::Error::other)
}

async fn respond_for(origin: String, request: Request<Incoming>, state: Arc<State>) -> Result<Response, Infallible> {
    match address(&origin, request.uri()) {
        Some(url) => Ok(state.forwarder.forward(url, request).await),
        None => Ok(bad_request()),
    }
}

/// The path and query of `target` at `origin`.
fn address(origin: &str, target: &Uri) -> Option<Url> {
    let mut url = Url::parse(origin).ok().filter(|url| ["http", "https"].contains(&url.scheme()))?;
    url.set_path(target.path());
    url.set_query(target.query());
    Some(url)
}

fn http1_server() -> http1::Builder {
    let mut server = http1::Builder::new();
    server.max_buf_size(LARGEST_BUFFER);
    server
}

fn bad_request() -> Response {
    answer(StatusCode::BAD_REQUEST, "Not a valid proxy request")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_request_cannot_leave_its_tunnels_origin(target in "(/|http://)(a|b\\.test|[@:/#?\\\\]|\\.\\.|80){0,6}") {
            if let Ok(target) = target.parse::<Uri>() {
                let sent = Url::parse(address("https://allowed.test:443", &target).unwrap().as_str()).unwrap();
                prop_assert_eq!(sent.origin().ascii_serialization(), "https://allowed.test");
            }
        }
    }
}
