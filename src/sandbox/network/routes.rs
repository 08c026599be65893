//! Which hosts and paths installs may read.

use std::collections::BTreeSet;
use std::process::Command;
use std::sync::{Arc, Mutex};

use globset::GlobBuilder;
use percent_encoding::percent_decode_str;
use url::Url;

use super::Mirrors;
use super::tokens::Tokens;
use super::upstream::Upstream;
use crate::engine::repo::Snapshot;
use crate::engine::tools::Ecosystem;
use crate::sandbox::{Grant, Settings};

/// Public git repositories and their releases, on which any ecosystem's packages may depend.
const SOURCE_HOSTS: &[&str] = &[
    "github.com/*/*/{info/refs,git-upload-pack}",
    "github.com/*/*/{archive,tarball,zipball,raw,releases/download,releases/latest/download}/**",
    "api.github.com/repos/*/*/{tarball,zipball,commits,releases}/**",
    "codeload.github.com/**",
    "objects.githubusercontent.com/**",
    "raw.githubusercontent.com/**",
    "release-assets.githubusercontent.com/**",
    "gitlab.com/**/{info/refs,git-upload-pack}",
    "gitlab.com/**/-/archive/**",
    "gitlab.com/api/v4/projects/*/repository/archive.*",
    "bitbucket.org/*/*/{info/refs,git-upload-pack}",
    "bitbucket.org/*/*/get/**",
    "codeberg.org/*/*/{info/refs,git-upload-pack}",
    "codeberg.org/*/*/archive/**",
];
const USUAL_PORTS: [u16; 2] = [443, 80];

/// What the operator has set up for one job's installs.
pub struct Routes {
    /// `host`, `host:port` or `*.domain`.
    named_hosts: Vec<String>,
    has_public_hosts: bool,
    pub(super) upstream: Upstream,
    pub(super) tokens: Tokens,
    /// The hosts that could not be reached. Installers retry, so each is logged once.
    pub(super) unreachable: Mutex<BTreeSet<String>>,
}

impl Routes {
    pub fn new(settings: &Settings, mirrors: &Mirrors, grant: &Grant) -> Self {
        let named = settings.allowed_hosts.iter().chain(&grant.hosts).cloned().chain(mirrors.hosts());
        Self {
            named_hosts: named.map(|host| host.trim().to_lowercase()).collect(),
            has_public_hosts: !settings.without_public_hosts,
            upstream: Upstream::new(&settings.host, mirrors, grant),
            tokens: Tokens::new(grant),
            unreachable: Mutex::default(),
        }
    }
}

/// The ecosystems of which the repository has files, or whose programs the command names.
pub fn ecosystems_in_use(snapshot: &Snapshot, command: &Command) -> Vec<Ecosystem> {
    let line: Vec<_> = command.get_args().chain([command.get_program()]).map(|word| word.to_string_lossy()).collect();
    let words: Vec<&str> = line.iter().flat_map(|part| part.split(|it: char| !it.is_alphanumeric())).collect();
    let is_used = |ecosystem: &Ecosystem| {
        let is_source = |path: &str| path.rsplit_once('.').is_some_and(|(_, end)| ecosystem.extensions.contains(&end));
        ecosystem.programs.iter().any(|program| words.contains(&program.name))
            || snapshot.files().any(|file| is_source(file.path.as_str()))
            || !(ecosystem.roots)(snapshot).is_empty()
    };
    Ecosystem::all().filter(is_used).collect()
}

/// Why an address may be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// The operator has named its host.
    Named,
    /// Its host is an ecosystem's public registry.
    Registry,
    /// Its path is listed, on a host that also serves other things.
    Path,
}

/// What one run may read.
pub struct Policy {
    pub routes: Arc<Routes>,
    /// Each is a host, or a host with a glob for its paths.
    public: Vec<&'static str>,
}

impl Policy {
    /// Whether the operator allowed this host with this exact port, which permits sending credentials to it over plain
    /// HTTP.
    pub fn names_plain_port(&self, url: &Url) -> bool {
        let entry = format!("{}:{}", url.host_str().unwrap_or(""), url.port_or_known_default().unwrap_or(0));
        url.port() != Some(443) && self.routes.named_hosts.contains(&entry)
    }

    pub fn new(routes: Arc<Routes>, ecosystems: &[Ecosystem]) -> Self {
        let mut public: Vec<&'static str> = Vec::new();
        if routes.has_public_hosts {
            public.extend(SOURCE_HOSTS);
            public.extend(ecosystems.iter().flat_map(|ecosystem| ecosystem.hosts));
        }
        Self { routes, public }
    }

    /// Whether anything on this address's host may be read.
    pub fn knows_host(&self, url: &Url) -> bool {
        self.is_named(url) || !self.public_paths(url).is_empty()
    }

    pub fn access(&self, url: &Url) -> Option<Access> {
        if self.is_named(url) {
            return Some(Access::Named);
        }
        let patterns = self.public_paths(url);
        if patterns.contains(&"") {
            return Some(Access::Registry);
        }
        // A server might decode `..%2F` and so leave the listed path.
        let decoded = percent_decode_str(url.path()).decode_utf8_lossy();
        if decoded.split(['/', '\\', ';']).any(|segment| segment == "..") {
            return None;
        }
        let path = url.path().strip_prefix('/')?;
        let matches = |pattern: &str| {
            let glob = GlobBuilder::new(pattern).literal_separator(true).build();
            glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
        };
        patterns.into_iter().any(matches).then_some(Access::Path)
    }

    /// An entry without a port stands for those of HTTPS and HTTP.
    fn is_named(&self, url: &Url) -> bool {
        let (Some(host), Some(port)) = (url.host_str(), url.port_or_known_default()) else { return false };
        self.routes.named_hosts.iter().any(|entry| {
            let name = entry.strip_suffix(&format!(":{port}")).or(has_usual_port(url).then_some(entry.as_str()));
            name.is_some_and(|name| name.strip_prefix("*.").map_or(name == host, |domain| is_within(host, domain)))
        })
    }

    /// The globs that are listed for this address's host. An empty one stands for the whole host.
    fn public_paths(&self, url: &Url) -> Vec<&'static str> {
        let entries = self.public.iter().copied().map(|entry| entry.split_once('/').unwrap_or((entry, "")));
        let own = entries.filter(|(host, _)| url.host_str() == Some(*host) && has_usual_port(url));
        own.map(|(_, paths)| paths).collect()
    }
}

/// This address's host, as the operator would write it to allow it.
pub fn host_entry(url: &Url) -> String {
    let host = url.host_str().unwrap_or("");
    match url.port() {
        Some(port) if !has_usual_port(url) => format!("{host}:{port}"),
        _ => host.to_owned(),
    }
}

fn has_usual_port(url: &Url) -> bool {
    url.port_or_known_default().is_some_and(|port| USUAL_PORTS.contains(&port))
}

fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;
    use crate::sandbox::Host;

    fn policy(settings: Settings, ecosystems: &[&str]) -> Policy {
        let routes = Routes::new(&settings, &Mirrors::default(), &Grant::default());
        let ecosystems: Vec<_> = ecosystems.iter().map(|name| Ecosystem::named(name).unwrap()).collect();
        Policy::new(Arc::new(routes), &ecosystems)
    }

    fn settings() -> Settings {
        Settings { host: Host { variables: BTreeMap::new() }, ..Settings::default() }
    }

    fn access(policy: &Policy, address: &str) -> Option<Access> {
        policy.access(&Url::parse(&format!("https://{address}")).unwrap())
    }

    #[test]
    fn public_hosts_are_open_for_the_listed_paths_of_the_ecosystems_in_use() {
        let policy = policy(settings(), &["go", "gradle", "node"]);
        for address in ["registry.npmjs.org/@acme%2fshop", "services.gradle.org/distributions/gradle-8.10-bin.zip"] {
            assert_eq!(access(&policy, address), Some(Access::Registry), "{address}");
        }
        for address in [
            "github.com/acme/shop.git/info/refs?service=git-upload-pack",
            "github.com/acme/shop/git-upload-pack",
            "github.com/gradle/gradle-distributions/releases/download/v8.10.0/gradle-8.10-bin.zip",
            "api.github.com/repos/acme/shop/zipball/0123abc",
            "codeload.github.com/acme/shop/tar.gz/0123abc",
            "gitlab.com/acme/group/shop.git/info/refs",
            "nodejs.org/download/release/v22.13.0/node-v22.13.0-headers.tar.gz",
            "storage.googleapis.com/proxy-golang-org-prod/module.zip",
        ] {
            assert_eq!(access(&policy, address), Some(Access::Path), "{address}");
        }
        for address in [
            "pypi.org/simple/flask/",
            "registry.npmjs.org:8443/shop",
            "github.com/acme/shop/git-receive-pack",
            "github.com/acme/shop/issues/new",
            "api.github.com/gists",
            "storage.googleapis.com/other-bucket/file",
            "storage.googleapis.com/proxy-golang-org-prod/../other-bucket/file",
            "storage.googleapis.com/proxy-golang-org-prod/..%2Fother-bucket/file",
        ] {
            assert_eq!(access(&policy, address), None, "{address}");
        }
    }

    #[test]
    fn the_operator_can_close_all_public_hosts() {
        let policy = policy(Settings { without_public_hosts: true, ..settings() }, &["node"]);
        assert_eq!(access(&policy, "registry.npmjs.org/shop"), None);
        assert_eq!(access(&policy, "github.com/acme/shop/info/refs"), None);
    }

    #[test]
    fn every_listed_path_is_a_valid_glob() {
        for entry in SOURCE_HOSTS.iter().chain(Ecosystem::all().flat_map(|ecosystem| ecosystem.toolset().hosts)) {
            assert!(GlobBuilder::new(entry).build().is_ok(), "{entry}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_whole_names_and_listed_ports_match(extra in "[a-z]{1,5}", port in 1024..8000u16) {
            let allowed_hosts = ["Mirror.test", "*.cdn.test", "nexus.test:8081"].map(String::from).to_vec();
            let policy = policy(Settings { allowed_hosts, ..settings() }, &[]);
            let allows = |host: &str, port: u16| {
                access(&policy, &format!("{}:{port}", host.replace('_', &extra))) == Some(Access::Named)
            };

            prop_assert!(allows("mirror.test", 443) && allows("_.cdn.test", 80) && allows("nexus.test", 8081));
            for host in ["_mirror.test", "_.mirror.test", "mirror.test._", "_cdn.test", "nexus.test"] {
                prop_assert!(!allows(host, 443), "{}", host);
            }
            prop_assert!(!allows("mirror.test", port) && !allows("nexus.test", port));
        }
    }
}
