//! Resolves a submodule's URL to a repository on the App's GitHub. The URL itself is never contacted.

use url::Url;

use crate::github::Repo;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub owner: String,
    pub name: String,
}

impl Address {
    /// GitHub ignores letter case.
    pub fn new(owner: &str, name: &str) -> Self {
        Self { owner: owner.to_lowercase(), name: name.to_lowercase() }
    }

    /// Reads the forms that `.gitmodules` holds: relative, `https://`, `ssh://`, `git://` and `git@host:path`.
    pub fn resolve(&self, written: &str, github: &Url) -> Option<Self> {
        let url = if written.starts_with("../") || written.starts_with("./") {
            github.join(&format!("{}/{}/", self.owner, self.name)).ok()?.join(written).ok()?
        } else if written.contains("://") {
            Url::parse(written).ok()?
        } else {
            Url::parse(&format!("ssh://{}", written.replacen(':', "/", 1))).ok()?
        };
        let is_this_github = url.host_str()?.eq_ignore_ascii_case(github.host_str()?)
            && match url.scheme() {
                "http" | "https" => url.port() == github.port(),
                "ssh" | "git" => true,
                _ => false,
            };
        let (owner, name) = url.path().trim_matches('/').split_once('/')?;
        let name = name.strip_suffix(".git").unwrap_or(name);
        (is_this_github && Repo::is_name(owner) && Repo::is_name(name)).then(|| Self::new(owner, name))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn resolve(written: &str) -> Option<Address> {
        Address::new("acme", "shop").resolve(written, &"https://git.example.com/".parse().unwrap())
    }

    #[test]
    fn only_this_githubs_repositories_have_an_address() {
        for written in [
            "../ui.git",
            "../../Acme/ui/",
            "https://git.example.com/acme/ui",
            "git@git.example.com:acme/ui.git",
            "ssh://git@GIT.example.com/acme/ui.git",
        ] {
            assert_eq!(resolve(written), Some(Address::new("acme", "ui")), "{written}");
        }
        for written in [
            "https://other.example.com/acme/ui",
            "https://git.example.com@other.example.com/acme/ui",
            "https://git.example.com:8443/acme/ui",
            "file://git.example.com/acme/ui",
            "/srv/acme/ui",
            "./ui",
        ] {
            assert_eq!(resolve(written), None, "{written}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn an_address_is_two_plain_names(written in r"(\.\./|https://git\.example\.com/)(\.\.|/|[a-z%?#@:\\]){0,10}") {
            prop_assert!(resolve(&written).is_none_or(|found| Repo::is_name(&found.owner) && Repo::is_name(&found.name)));
        }
    }
}
