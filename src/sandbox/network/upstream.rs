//! How the proxy reaches real servers: through the operator's own proxy, and with the operator's certificates.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::{Client, NoProxy, redirect};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use secrecy::ExposeSecret;

use super::mirrors::{CERTIFICATES, Mirrors};
use crate::sandbox::{Grant, Host};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const READ_TIMEOUT: Duration = Duration::from_secs(300);
const MAX_IDLE_CONNECTIONS: usize = 64;

pub struct Upstream {
    proxy: Option<String>,
    /// The hosts that are reached without that proxy, separated by commas.
    no_proxy: String,
    /// Files and folders.
    certificates: Vec<PathBuf>,
    unverified_hosts: Vec<String>,
    /// Made on first use: most jobs download nothing, and reading the certificates takes time.
    verifier: OnceLock<Arc<Verifier>>,
}

impl Upstream {
    pub fn new(host: &Host, mirrors: &Mirrors, grant: &Grant) -> Self {
        let first_of = |names: &[&str]| names.iter().find_map(|name| host.get(name));
        let proxy = first_of(&["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"]);
        let granted = CERTIFICATES.split(' ').filter_map(|name| grant.variables.get(name));
        let mut certificates = mirrors.certificates();
        certificates.extend(granted.map(|path| PathBuf::from(path.expose_secret())).filter(|path| path.is_absolute()));
        certificates.sort();
        certificates.dedup();
        Self {
            proxy: proxy.map(|proxy| if proxy.contains("://") { proxy.to_owned() } else { format!("http://{proxy}") }),
            no_proxy: first_of(&["no_proxy", "NO_PROXY"]).unwrap_or("").replace("*.", ".").to_lowercase(),
            certificates,
            unverified_hosts: mirrors.unverified_hosts(),
            verifier: OnceLock::new(),
        }
    }

    /// A client that passes answers on as they are. Redirects go back to the installer, so each is checked again.
    pub fn client(&self) -> Result<Client, String> {
        let verifier = self.verifier.get_or_init(|| Arc::new(self.load_verifier())).clone();
        let tls = ClientConfig::builder_with_provider(Arc::new(default_provider()))
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(verifier)
            .with_no_client_auth();
        let mut builder = Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(redirect::Policy::none())
            .no_gzip()
            .no_brotli()
            .no_deflate()
            .no_zstd()
            .no_proxy()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(READ_TIMEOUT)
            .pool_max_idle_per_host(MAX_IDLE_CONNECTIONS);
        if let Some(address) = &self.proxy {
            // The parser's own message may quote a password.
            let proxy = reqwest::Proxy::all(address.as_str())
                .map_err(|_| "HTTPS_PROXY is not a valid address. Write it as http://HOST:PORT".to_owned())?;
            builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&self.no_proxy)));
        }
        builder.build().map_err(|error| error.to_string())
    }

    fn load_verifier(&self) -> Verifier {
        let mut trusted = load_native_certs().certs;
        for path in &self.certificates {
            let loaded = if path.is_dir() {
                load_certs_from_paths(None, Some(path.as_path()))
            } else {
                load_certs_from_paths(Some(path.as_path()), None)
            };
            for error in &loaded.errors {
                tracing::debug!(%error, "could not read a certificate");
            }
            trusted.extend(loaded.certs);
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());
        let algorithms = default_provider().signature_verification_algorithms;
        Verifier { roots, trusted, unverified_hosts: self.unverified_hosts.clone(), algorithms }
    }
}

/// The standard checks, with the two exceptions that package managers make for an operator's own servers.
#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    /// The operator's trusted certificates. A server may present one of them directly, which the standard checks would
    /// reject for most self-signed certificates.
    trusted: Vec<CertificateDer<'static>>,
    unverified_hosts: Vec<String>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        server_name: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.unverified_hosts.contains(&server_name.to_str().into_owned()) {
            return Ok(ServerCertVerified::assertion());
        }
        let certificate = ParsedCertificate::try_from(end_entity)?;
        if !self.trusted.iter().any(|trusted| trusted[..] == end_entity[..]) {
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(&certificate, &self.roots, intermediates, now, algorithms)?;
        }
        verify_server_name(&certificate, server_name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
