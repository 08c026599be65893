//! Which hosts installs may reach, and by which way.

use url::Url;

use crate::engine::tools::Ecosystem;
use crate::sandbox::Settings;

pub struct Routes {
    allowed: Vec<String>,
    /// The operator's own proxy.
    upstream: Option<Url>,
    /// The domains that are reached without it.
    direct: Vec<String>,
}

impl Routes {
    pub fn new(settings: &Settings, further: impl Iterator<Item = String>) -> Self {
        let public = Ecosystem::all()
            .flat_map(|ecosystem| ecosystem.hosts)
            .filter(|_| !settings.without_public_hosts)
            .map(|host| host.to_string());
        let allowed = public.chain(settings.allowed_hosts.iter().cloned()).chain(further);
        let first_of = |names: &[&str]| names.iter().find_map(|name| settings.host.get(name));
        let upstream = first_of(&["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"]).and_then(|proxy| {
            Url::parse(&if proxy.contains("://") { proxy.to_owned() } else { format!("http://{proxy}") }).ok()
        });
        let direct = first_of(&["no_proxy", "NO_PROXY"]).unwrap_or("").split(',');
        Self {
            allowed: allowed.map(|host| host.trim().to_lowercase()).collect(),
            upstream,
            direct: direct.map(|domain| domain.trim().trim_start_matches(['*', '.']).to_lowercase()).collect(),
        }
    }

    /// An entry without a port stands for those of HTTPS and HTTP.
    pub fn allows(&self, host: &str, port: u16) -> bool {
        self.allowed.iter().any(|entry| {
            let name = entry.strip_suffix(&format!(":{port}")).or([443, 80].contains(&port).then_some(entry));
            name.is_some_and(|name| name.strip_prefix("*.").map_or(name == host, |domain| is_within(host, domain)))
        })
    }

    pub fn upstream_for(&self, host: &str) -> Option<&Url> {
        self.upstream.as_ref().filter(|_| !self.direct.iter().any(|domain| domain == host || is_within(host, domain)))
    }
}

fn is_within(host: &str, domain: &str) -> bool {
    host.strip_suffix(domain).is_some_and(|rest| rest.ends_with('.'))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_whole_names_and_listed_ports_match(extra in "[a-z]{1,5}", port in 1024..8000u16) {
            let allowed_hosts = ["Mirror.test", "*.cdn.test", "nexus.test:8081"].map(String::from).to_vec();
            let routes = Routes::new(&Settings { allowed_hosts, ..Settings::default() }, std::iter::empty());
            let allows = |host: &str, port| routes.allows(&host.replace('_', &extra), port);

            prop_assert!(allows("mirror.test", 443) && allows("_.cdn.test", 80) && allows("nexus.test", 8081));
            for host in ["_mirror.test", "_.mirror.test", "mirror.test._", "_cdn.test", "nexus.test"] {
                prop_assert!(!allows(host, 443), "{}", host);
            }
            prop_assert!(!allows("mirror.test", port) && !allows("nexus.test", port));
        }
    }
}
