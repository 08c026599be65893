//! The operator's mirrors and certificates, taken from where package managers keep them, without any credential.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;
use url::Url;

use super::PORT;
use crate::engine::tools::executor::Network;
use crate::sandbox::host::Host;

const ADDRESSES: &str = "PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_TRUSTED_HOST UV_DEFAULT_INDEX UV_INDEX UV_INDEX_URL \
    UV_EXTRA_INDEX_URL UV_INSECURE_HOST UV_NATIVE_TLS npm_config_registry NPM_CONFIG_REGISTRY \
    pnpm_config_registry YARN_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY GOPROXY GOSUMDB GONOSUMDB \
    GOFLAGS GOTOOLCHAIN BUNDLE_MIRROR__ALL";
/// The variables in which tools look for the certificates that they trust.
pub(super) const CERTIFICATES: &str = "SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT \
    NODE_EXTRA_CA_CERTS npm_config_cafile GIT_SSL_CAINFO CARGO_HTTP_CAINFO COMPOSER_CAFILE BUNDLE_SSL_CA_CERT";

/// Pairs of a variable and the variable whose value it defaults to, so that one mirror serves all of an ecosystem's
/// tools.
const VARIABLE_FALLBACKS: [(&str, &str); 11] = [
    ("npm_config_registry", "NPM_CONFIG_REGISTRY"),
    ("pnpm_config_registry", "npm_config_registry"),
    ("pnpm_config_cafile", "npm_config_cafile"),
    ("YARN_REGISTRY", "npm_config_registry"),
    ("YARN_NPM_REGISTRY_SERVER", "npm_config_registry"),
    ("COREPACK_NPM_REGISTRY", "npm_config_registry"),
    ("UV_INDEX_URL", "PIP_INDEX_URL"),
    ("PIP_CERT", "SSL_CERT_FILE"),
    ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"),
    ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"),
    ("CARGO_HTTP_CAINFO", "SSL_CERT_FILE"),
];

#[derive(Default)]
pub struct Mirrors {
    variables: BTreeMap<String, String>,
    /// The registry that replaces crates.io.
    cargo: Option<String>,
    /// `<mirror>` elements.
    maven: String,
}

impl Mirrors {
    pub fn of(host: &Host) -> Self {
        let config = host.folder("XDG_CONFIG_HOME", ".config");
        let pip = [PathBuf::from("/etc/pip.conf"), host.home().join(".pip/pip.conf"), config.join("pip/pip.conf")];
        let go = ["GOPROXY", "GOSUMDB", "GONOSUMDB", "GOFLAGS", "GOTOOLCHAIN"].map(|name| (name, name));
        let mut variables = BTreeMap::new();
        for file in pip {
            let keys = [("index-url", "PIP_INDEX_URL"), ("trusted-host", "PIP_TRUSTED_HOST"), ("cert", "PIP_CERT")];
            variables.extend(assignments(&file, &keys));
        }
        let npm = [("registry", "npm_config_registry"), ("cafile", "npm_config_cafile")];
        variables.extend(assignments(&host.home().join(".npmrc"), &npm));
        variables.extend(assignments(&config.join("go/env"), &go));
        let names = ADDRESSES.split(' ').chain(CERTIFICATES.split(' '));
        variables.extend(names.filter_map(|name| Some((name.to_owned(), host.get(name)?.to_owned()))));
        for (follower, leader) in VARIABLE_FALLBACKS {
            if let Some(value) = variables.get(leader).cloned() {
                variables.entry(follower.to_owned()).or_insert(value);
            }
        }
        variables.values_mut().for_each(|value| *value = without_logins(value));
        let cargo = cargo_mirror(&host.folder("CARGO_HOME", ".cargo").join("config.toml"));
        let maven = maven_mirrors(&fs::read_to_string(host.home().join(".m2/settings.xml")).unwrap_or_default());
        Self { variables, cargo: cargo.as_deref().map(without_logins), maven: without_logins(&maven) }
    }

    pub fn certificates(&self) -> Vec<PathBuf> {
        let paths = CERTIFICATES.split(' ').filter_map(|name| self.variables.get(name));
        paths.map(PathBuf::from).filter(|path| path.is_absolute()).collect()
    }

    /// The hosts of the operator's mirrors. Configuring a mirror implicitly allows installs to reach it.
    pub fn hosts(&self) -> impl Iterator<Item = String> {
        let texts = self.variables.values().chain(&self.cargo).chain([&self.maven]);
        let words = texts.flat_map(|text| text.split([' ', ',', '|', '<', '>', '=', '+']));
        // Maven's stock settings block plain HTTP with a mirror at 0.0.0.0, which would lead to this machine.
        let urls = words.filter_map(|word| Url::parse(word).ok()).filter(|url| url.host_str() != Some("0.0.0.0"));
        urls.filter_map(|url| Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?)))
    }

    /// The hosts whose certificates the operator has told pip or uv not to check.
    pub(super) fn unverified_hosts(&self) -> Vec<String> {
        let lists = ["PIP_TRUSTED_HOST", "UV_INSECURE_HOST"].into_iter().filter_map(|name| self.variables.get(name));
        let entries = lists.flat_map(|list| list.split_whitespace()).filter_map(|entry| entry.rsplit("://").next());
        entries.filter_map(|entry| Some(Url::parse(&format!("https://{entry}")).ok()?.host_str()?.to_owned())).collect()
    }

    /// Without a network, tools are told so: some would wait minutes for one.
    pub fn variables(&self, network: Network) -> BTreeMap<String, String> {
        let mut variables = self.variables.clone();
        let mut set = |name: &str, value: &str| variables.insert(name.to_owned(), value.to_owned());
        if network == Network::Loopback {
            for name in ["CARGO_NET_OFFLINE", "UV_OFFLINE", "npm_config_offline", "pnpm_config_offline"] {
                set(name, "true");
            }
            set("GOPROXY", "off");
        }
        variables
    }

    /// The equivalent of [`Self::variables`] for tools that are configured only by files. The paths are relative to the
    /// sandbox's home folder.
    pub fn home_files(&self, network: Network) -> Vec<(&'static str, String)> {
        let is_offline = network == Network::Loopback;
        let address = format!("<host>127.0.0.1</host><port>{PORT}</port>");
        let proxies =
            ["http", "https"].map(|it| format!("<proxy><id>{it}</id><protocol>{it}</protocol>{address}</proxy>"));
        let (mirrors, proxies) = (&self.maven, if is_offline { String::new() } else { proxies.concat() });
        let maven = format!("<offline>{is_offline}</offline><mirrors>{mirrors}</mirrors><proxies>{proxies}</proxies>");
        let yarn = format!("httpProxy: http://127.0.0.1:{PORT}\nhttpsProxy: http://127.0.0.1:{PORT}\n");
        let gradle = ["http", "https"]
            .map(|it| format!("systemProp.{it}.proxyHost=127.0.0.1\nsystemProp.{it}.proxyPort={PORT}\n"));
        let mut files = vec![
            (".gradle/gradle.properties", if is_offline { String::new() } else { gradle.concat() }),
            (".m2/settings.xml", format!("<settings>{maven}</settings>\n")),
            (".gradle/init.d/network.gradle", format!("startParameter.offline = {is_offline}\n")),
            (".yarnrc.yml", if is_offline { "enableNetwork: false\n".into() } else { yarn }),
        ];
        files.extend(self.cargo.iter().map(|registry| {
            let text = format!("source.crates-io.replace-with = \"mirror\"\nsource.mirror.registry = {registry:?}\n");
            (".cargo/config.toml", text)
        }));
        files
    }
}

/// The values of these keys in a file of `key = value` lines, under the names of their variables.
fn assignments(file: &Path, keys: &[(&str, &str)]) -> Vec<(String, String)> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let known = text.trim_start_matches('\u{feff}').lines().filter_map(|line| {
        let (key, value) = line.split_once('=')?;
        let (_, variable) = keys.iter().find(|(known, _)| *known == key.trim())?;
        Some((variable.to_string(), value.trim().trim_matches('"').to_owned()))
    });
    known.collect()
}

fn cargo_mirror(file: &Path) -> Option<String> {
    let config: toml::Table = fs::read_to_string(file).ok()?.parse().ok()?;
    let name = config.get("source")?.get("crates-io")?.get("replace-with")?.as_str()?;
    let address = |table: &str, key: &str| config.get(table)?.get(name)?.get(key)?.as_str();
    address("source", "registry").or_else(|| address("registries", "index")).map(str::to_owned)
}

fn maven_mirrors(settings: &str) -> String {
    let comments_and_mirrors = Regex::new(r"(?s)<!--.*?-->|<mirror>.*?</mirror>").expect("a valid pattern");
    let found = comments_and_mirrors.find_iter(settings).map(|found| found.as_str());
    found.filter(|element| element.starts_with("<mirror>")).collect()
}

fn without_logins(text: &str) -> String {
    let mut parts = text.split("://");
    let first = parts.next().into_iter();
    let rest = parts.map(|part| {
        let authority = part.split('/').next().unwrap_or(part);
        &part[authority.rfind('@').map_or(0, |at| at + 1)..]
    });
    first.chain(rest).collect::<Vec<_>>().join("://")
}
