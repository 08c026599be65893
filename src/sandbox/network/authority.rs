//! The certificate authority of one run. Its key never leaves this process's memory.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use rcgen::{
    BasicConstraints, Certificate, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::PrivateKeyDer;

/// The names of the files that hold the authority's certificate.
pub const PEM_FILE: &str = "authority.pem";
pub const JAVA_FILE: &str = "authority.jks";

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_HOSTS_CACHED: usize = 256;

pub struct Authority {
    certificate: Certificate,
    issuer: Issuer<'static, KeyPair>,
    servers: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

impl Authority {
    /// Python 3.13 verifies strictly: it needs the key usages and key identifiers that are set here and for hosts.
    pub fn new() -> io::Result<Self> {
        let mut params = parameters("Sprag install authority", Vec::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let key = new_key()?;
        let certificate = params.self_signed(&key).map_err(io::Error::other)?;
        Ok(Self { certificate, issuer: Issuer::new(params, key), servers: Mutex::default() })
    }

    pub fn write_certificate(&self, folder: &Path) -> io::Result<()> {
        fs::write(folder.join(PEM_FILE), self.certificate.pem())?;
        fs::write(folder.join(JAVA_FILE), java_trust_store(self.certificate.der()))
    }

    /// The TLS settings with which the proxy answers as this host.
    pub fn server_config(&self, host: &str) -> io::Result<Arc<ServerConfig>> {
        let mut servers = self.servers.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(config) = servers.get(host) {
            return Ok(config.clone());
        }
        let config = Arc::new(self.issue(host)?);
        if servers.len() < MAX_HOSTS_CACHED {
            servers.insert(host.to_owned(), config.clone());
        }
        Ok(config)
    }

    fn issue(&self, host: &str) -> io::Result<ServerConfig> {
        let mut params = parameters("Sprag install proxy", vec![host.trim_matches(['[', ']']).to_owned()])?;
        params.is_ca = IsCa::ExplicitNoCa;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        params.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        let certificate = params.signed_by(&key, &self.issuer).map_err(io::Error::other)?;
        let mut config = ServerConfig::builder_with_provider(Arc::new(default_provider()))
            .with_safe_default_protocol_versions()
            .map_err(io::Error::other)?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::Pkcs8(key.serialize_der().into()))
            .map_err(io::Error::other)?;
        // Without HTTP/2, cargo downloads only two files at a time.
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(config)
    }
}

fn new_key() -> io::Result<KeyPair> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256).map_err(io::Error::other)
}

fn parameters(common_name: &str, hosts: Vec<String>) -> io::Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts).map_err(io::Error::other)?;
    params.distinguished_name.push(DnType::CommonName, common_name);
    params.not_before = (SystemTime::now() - DAY).into();
    params.not_after = (SystemTime::now() + 30 * DAY).into();
    Ok(params)
}

/// A JKS file with one trusted certificate. Every JDK reads this format, and `keytool` would take a second to start.
fn java_trust_store(certificate: &[u8]) -> Vec<u8> {
    const MAGIC: u32 = 0xFEED_FEED;
    const VERSION: u32 = 2;
    const ENTRIES: u32 = 1;
    const TRUSTED_CERTIFICATE: u32 = 2;
    let text = |text: &str| [&(text.len() as u16).to_be_bytes()[..], text.as_bytes()].concat();

    let mut store = [MAGIC, VERSION, ENTRIES, TRUSTED_CERTIFICATE].map(u32::to_be_bytes).concat();
    store.extend(text("sprag"));
    // The entry's date.
    store.extend(0_u64.to_be_bytes());
    store.extend(text("X.509"));
    store.extend((certificate.len() as u32).to_be_bytes());
    store.extend(certificate);
    // The checksum covers Java's default password and a phrase that the format fixes.
    let mut checked: Vec<u8> = "changeit".encode_utf16().flat_map(u16::to_be_bytes).collect();
    checked.extend(b"Mighty Aphrodite");
    checked.extend(&store);
    store.extend(digest(&SHA1_FOR_LEGACY_USE_ONLY, &checked).as_ref());
    store
}
