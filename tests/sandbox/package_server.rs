//! A stand-in for package hosts and for an operator's proxy, on loopback. It speaks HTTP with and without TLS.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use rcgen::{BasicConstraints, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use tempfile::TempDir;

/// Answers with `served`, but for `/redirect?ADDRESS` and a git repository at `/shop.git`.
pub struct Server {
    pub address: String,
    state: Arc<State>,
    folder: TempDir,
}

struct State {
    tls: Arc<ServerConfig>,
    /// Each request's head and body, with the names of headers in lower case.
    requests: Mutex<Vec<String>>,
    connections: AtomicUsize,
    repository: Mutex<PathBuf>,
}

impl Server {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let state = Arc::new(State {
            tls: Arc::new(tls_config(folder.path())),
            requests: Mutex::default(),
            connections: AtomicUsize::new(0),
            repository: Mutex::default(),
        });
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), state: state.clone(), folder };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let state = state.clone();
                state.connections.fetch_add(1, Ordering::SeqCst);
                thread::spawn(move || state.serve_connection(client));
            }
        });
        server
    }

    /// The file with the certificate of the authority that signed this server's.
    pub fn authority(&self) -> String {
        self.folder.path().join("authority.pem").display().to_string()
    }

    /// The file with this server's own certificate.
    pub fn certificate(&self) -> String {
        self.folder.path().join("server.pem").display().to_string()
    }

    pub fn serve_repository(&self, folder: PathBuf) {
        *self.state.repository.lock().unwrap() = folder;
    }

    pub fn requests(&self) -> Vec<String> {
        self.state.requests.lock().unwrap().clone()
    }

    pub fn connections(&self) -> usize {
        self.state.connections.load(Ordering::SeqCst)
    }
}

impl State {
    fn serve_connection(&self, client: TcpStream) -> io::Result<()> {
        let mut first = [0];
        while client.peek(&mut first)? == 1 && first != [0x16] {
            self.serve_request(&client)?;
        }
        let mut client = StreamOwned::new(ServerConnection::new(self.tls.clone()).unwrap(), client);
        loop {
            self.serve_request(&mut client)?;
        }
    }

    fn serve_request(&self, client: impl Read + Write) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let lines = client.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let lowered = |line: String| match line.split_once(": ") {
            Some((name, value)) => format!("{}: {value}", name.to_lowercase()),
            None => line.clone(),
        };
        let head: Vec<String> = lines.map(lowered).collect();
        let target = head.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::UnexpectedEof)?;
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse::<usize>().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        client.read_exact(&mut body)?;
        self.requests.lock().unwrap().push(format!("{}\n\n{}", head.join("\n"), String::from_utf8_lossy(&body)));

        let (status, content) = if let Some(address) = target.strip_prefix("/redirect?") {
            (format!("302 Found\r\nLocation: {address}"), Vec::new())
        } else if target.starts_with("/shop.git/info/refs") {
            let content =
                [b"001e# service=git-upload-pack\n0000".to_vec(), self.upload_pack(&["--advertise-refs"], b"")];
            ("200 OK\r\nContent-Type: application/x-git-upload-pack-advertisement".to_owned(), content.concat())
        } else if target == "/shop.git/git-upload-pack" {
            ("200 OK\r\nContent-Type: application/x-git-upload-pack-result".to_owned(), self.upload_pack(&[], &body))
        } else {
            ("200 OK".to_owned(), b"served".to_vec())
        };
        let mut answer = format!("HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n", content.len()).into_bytes();
        if head[0].starts_with("CONNECT") {
            answer = b"HTTP/1.1 200 OK\r\n\r\n".to_vec();
        } else if !head[0].starts_with("HEAD") {
            answer.extend(content);
        }
        client.get_mut().write_all(&answer)?;
        client.get_mut().flush()
    }

    fn upload_pack(&self, flags: &[&str], input: &[u8]) -> Vec<u8> {
        let repository = self.repository.lock().unwrap().clone();
        let mut git = Command::new("git");
        git.args(["upload-pack", "--stateless-rpc"]).args(flags).arg(repository);
        let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        git.stdin.take().unwrap().write_all(input).unwrap();
        git.wait_with_output().unwrap().stdout
    }
}

fn tls_config(folder: &Path) -> ServerConfig {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "The operator's authority");
    let authority_key = KeyPair::generate().unwrap();
    fs::write(folder.join("authority.pem"), authority.self_signed(&authority_key).unwrap().pem()).unwrap();

    let key = KeyPair::generate().unwrap();
    let params = CertificateParams::new(vec!["127.0.0.1".to_owned(), "localhost".to_owned()]).unwrap();
    let certificate = params.signed_by(&key, &Issuer::new(authority, authority_key)).unwrap();
    fs::write(folder.join("server.pem"), certificate.pem()).unwrap();
    ServerConfig::builder_with_provider(Arc::new(default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))
        .unwrap()
}
