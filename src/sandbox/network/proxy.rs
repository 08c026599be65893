use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use url::Url;

use super::Routes;

const MOST_CONNECTIONS: usize = 256;
const MOST_REFUSALS_NAMED: usize = 10;
const LONGEST_HEAD: u64 = 64 << 10;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const IDLE_TIMEOUT: Duration = Duration::from_secs(300);

/// An HTTP proxy on a Unix socket, for one run.
pub struct Proxy {
    socket: PathBuf,
    state: Arc<State>,
}

struct State {
    routes: Arc<Routes>,
    refused: Mutex<BTreeSet<String>>,
    is_closed: AtomicBool,
}

impl Proxy {
    pub fn start(socket: &Path, routes: Arc<Routes>) -> io::Result<Self> {
        let listener = UnixListener::bind(socket)?;
        let state = Arc::new(State { routes, refused: Mutex::default(), is_closed: AtomicBool::new(false) });
        let proxy = Self { socket: socket.to_owned(), state: state.clone() };
        thread::spawn(move || {
            for client in listener.incoming().take_while(|_| !state.is_closed.load(Ordering::SeqCst)).flatten() {
                // Each connection's thread holds one reference.
                if Arc::strong_count(&state) <= MOST_CONNECTIONS {
                    let state = state.clone();
                    let _ = thread::Builder::new().spawn(move || state.serve(&client));
                }
            }
        });
        Ok(proxy)
    }

    pub fn refused(&self) -> Vec<String> {
        self.state.refused.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.state.is_closed.store(true, Ordering::SeqCst);
        // Wakes the thread that waits for connections.
        let _ = UnixStream::connect(&self.socket);
    }
}

impl State {
    fn serve(&self, mut client: &UnixStream) -> io::Result<()> {
        let mut from_client = BufReader::new(client);
        let Some(request) = Request::read(&mut from_client) else { return answer(client, "400 Bad Request") };
        let (host, port) = (request.url.host_str().unwrap_or(""), request.url.port_or_known_default().unwrap_or(0));
        if !self.routes.allows(host, port) {
            let mut refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
            if refused.len() < MOST_REFUSALS_NAMED && host.len() < 256 {
                refused.insert(if [443, 80].contains(&port) { host.to_owned() } else { format!("{host}:{port}") });
            }
            drop(refused);
            return answer(client, "403 Not an allowed package host");
        }
        let upstream = self.routes.upstream_for(host);
        let Some(server) = connect(upstream.unwrap_or(&request.url)) else { return answer(client, "502 Bad Gateway") };
        match (upstream, request.is_tunnel()) {
            (None, true) => client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n")?,
            _ => (&server).write_all(request.head(upstream).as_bytes())?,
        }
        server.set_read_timeout(Some(IDLE_TIMEOUT))?;
        // Past one request's body, an upstream proxy would take further requests, for hosts that were never checked.
        let length = if request.is_tunnel() || upstream.is_none() { u64::MAX } else { request.body_length() };
        let server = &server;
        if request.is_tunnel() && upstream.is_some() && !passes_on_success(server, client)? {
            return Ok(());
        }
        thread::scope(|scope| {
            thread::Builder::new().spawn_scoped(scope, move || {
                let _ = io::copy(&mut from_client.take(length), &mut &*server);
                if length == u64::MAX {
                    let _ = server.shutdown(Shutdown::Write);
                }
            })?;
            let _ = io::copy(&mut &*server, &mut client);
            client.shutdown(Shutdown::Both)
        })
    }
}

/// Hands the client the start of an upstream proxy's answer, and tells whether the tunnel is open.
fn passes_on_success(mut server: &TcpStream, mut client: &UnixStream) -> io::Result<bool> {
    let mut status = [0; "HTTP/1.1 200".len()];
    server.read_exact(&mut status)?;
    if status.ends_with(b" 200") {
        client.write_all(&status).map(|()| true)
    } else {
        answer(client, "502 Refused by the upstream proxy").map(|()| false)
    }
}

fn answer(mut client: &UnixStream, status: &str) -> io::Result<()> {
    client.write_all(format!("HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").as_bytes())
}

fn connect(url: &Url) -> Option<TcpStream> {
    let addresses = url.socket_addrs(|| None).ok()?;
    let server = addresses.iter().find_map(|address| TcpStream::connect_timeout(address, CONNECT_TIMEOUT).ok())?;
    server.set_nodelay(true).ok().map(|()| server)
}

struct Request {
    method: String,
    url: Url,
    /// Without those that concern the connection or name the host.
    headers: Vec<String>,
}

impl Request {
    fn read(client: &mut impl BufRead) -> Option<Self> {
        let mut lines = client.take(LONGEST_HEAD).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let (method, rest) = first.split_once(' ')?;
        let target = rest.split(' ').next()?;
        let url = match method {
            "CONNECT" => Url::parse(&format!("https://{target}")).ok()?,
            "GET" | "HEAD" | "POST" => Url::parse(target).ok().filter(|url| url.scheme() == "http")?,
            _ => return None,
        };
        let is_kept = |line: &String| {
            let line = line.to_lowercase();
            !line.contains('\r') && !["proxy-", "connection:", "host:"].iter().any(|name| line.starts_with(name))
        };
        Some(Self { method: method.to_owned(), url, headers: lines.filter(is_kept).collect() })
    }

    fn is_tunnel(&self) -> bool {
        self.method == "CONNECT"
    }

    fn body_length(&self) -> u64 {
        let length = |line: &String| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok();
        self.headers.iter().find_map(length).filter(|_| self.method == "POST").unwrap_or(0)
    }

    /// The request as the next server gets it, written anew from what was checked.
    fn head(&self, upstream: Option<&Url>) -> String {
        use url::Position::{AfterPort, AfterQuery, BeforeHost, BeforePath};
        let (authority, path) = (&self.url[BeforeHost..AfterPort], &self.url[BeforePath..AfterQuery]);
        let target = match upstream {
            _ if self.is_tunnel() => {
                format!("{}:{}", self.url.host_str().unwrap_or(""), self.url.port().unwrap_or(443))
            }
            Some(_) => format!("http://{authority}{path}"),
            None => path.to_owned(),
        };
        let mut lines = vec![format!("{} {target} HTTP/1.1", self.method), format!("Host: {authority}")];
        if let Some(proxy) = upstream.filter(|proxy| !proxy.username().is_empty()) {
            let escaped = format!("{}:{}", proxy.username(), proxy.password().unwrap_or(""));
            let escaped = escaped.replace('+', "%2B").replace('&', "%26").replace('=', "%3D");
            let login: String = url::form_urlencoded::parse(escaped.as_bytes()).map(|(text, _)| text).collect();
            lines.push(format!("Proxy-Authorization: Basic {}", BASE64_STANDARD.encode(login)));
        }
        if !self.is_tunnel() {
            lines.extend(self.headers.iter().cloned().chain(["Connection: close".into()]));
        }
        lines.join("\r\n") + "\r\n\r\n"
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn the_host_that_is_passed_on_is_the_one_that_was_read(target in "(a|b\\.test|[@:/#\\\\]|80){1,6}") {
            let text = format!("GET http://{target} HTTP/1.1\r\nHost: other.test\r\n\r\n");
            if let Some(request) = Request::read(&mut text.as_bytes()) {
                let head = request.head(Some(&Url::parse("http://proxy.test").unwrap()));
                let again = Request::read(&mut head.as_bytes()).unwrap();
                prop_assert_eq!(again.url.origin(), request.url.origin());
                prop_assert!(!head.contains("other.test"));
            }
        }
    }
}
