//! Keeps a grant's tokens out of the sandbox. Installs get placeholders, which the proxy replaces in their requests.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderValue};
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use secrecy::{ExposeSecret, SecretString};
use xxhash_rust::xxh3::xxh3_64;

use crate::sandbox::Grant;

/// The only headers in which placeholders are replaced by real tokens, since a server may echo other headers back.
const LOGIN_HEADERS: [&str; 6] =
    ["authorization", "deploy-token", "job-token", "private-token", "x-api-key", "x-jfrog-art-api"];

#[derive(Default)]
pub struct Tokens {
    /// The grant's variables as installs see them.
    pub variables: BTreeMap<String, String>,
    /// Each placeholder, with the secret that it stands for.
    secrets: Vec<(String, SecretString)>,
}

impl Tokens {
    pub fn new(grant: &Grant) -> Self {
        let mut tokens = Self::default();
        for (name, value) in &grant.variables {
            let value = value.expose_secret();
            let shown = if value.contains("://") {
                tokens.hide_url_logins(name, value)
            } else if is_bundler_login(name) {
                tokens.hide_login(name, value, str::to_owned)
            } else if is_token(name) && !value.is_empty() {
                tokens.hide(name, value)
            } else {
                value.to_owned()
            };
            tokens.variables.insert(name.clone(), shown);
        }
        tokens
    }

    /// Puts the real tokens into a request's headers.
    pub fn reveal(&self, headers: &mut HeaderMap) {
        for name in LOGIN_HEADERS {
            let Some(text) = headers.get(name).and_then(|value| value.to_str().ok()) else { continue };
            let revealed = match text.strip_prefix("Basic ").and_then(decoded) {
                // npm's `_auth` is sent as it is, so the placeholder may also be the whole encoded login.
                Some(login) if self.replaced(text) == text => {
                    format!("Basic {}", BASE64_STANDARD.encode(self.replaced(&login)))
                }
                _ => self.replaced(text),
            };
            if let Ok(mut value) = HeaderValue::from_str(&revealed) {
                value.set_sensitive(true);
                headers.insert(name, value);
            }
        }
    }

    fn replaced(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (placeholder, secret) in &self.secrets {
            text = text.replace(placeholder.as_str(), secret.expose_secret());
        }
        text
    }

    /// Returns the placeholder. It is the same in every run, since cached installs may record it.
    fn hide(&mut self, name: &str, secret: &str) -> String {
        let plain = format!("{:016x}{:08x}", xxh3_64(name.as_bytes()), self.secrets.len());
        // npm decodes its `_password` from Base64 before it sends it.
        let placeholder = BASE64_STANDARD.encode(&plain);
        self.secrets.push((placeholder.clone(), secret.trim().into()));
        if let Some(secret) = decoded(secret.trim()) {
            self.secrets.push((plain, secret.into()));
        }
        placeholder
    }

    /// Hides both parts of `user:password`, since some registries take the token as the user.
    fn hide_login(&mut self, name: &str, login: &str, unescape: fn(&str) -> String) -> String {
        let parts: Vec<_> = login.splitn(2, ':').map(|part| self.hide(name, &unescape(part))).collect();
        parts.join(":")
    }

    fn hide_url_logins(&mut self, name: &str, text: &str) -> String {
        let login = Regex::new(r"(https?://)([^/ ]+)@").expect("a valid pattern");
        let hidden = login.replace_all(text, |found: &Captures| {
            format!("{}{}@", &found[1], self.hide_login(name, &found[2], unescaped))
        });
        hidden.into_owned()
    }
}

/// AWS clients sign with their session token, so they need the real one.
fn is_token(name: &str) -> bool {
    let name = name.to_uppercase();
    ["TOKEN", "PASSWORD", "_PAT", "API_KEY", "__AUTH"].iter().any(|end| name.ends_with(end))
        && !name.starts_with("AWS_")
}

/// Bundler looks for a host's login in `BUNDLE_GEMS__EXAMPLE__COM`. Some of its other settings have that form too.
fn is_bundler_login(name: &str) -> bool {
    let first = name.strip_prefix("BUNDLE_").and_then(|rest| rest.split_once("__")).map(|(first, _)| first);
    first.is_some_and(|first| !["BUILD", "LOCAL", "MIRROR", "PATH"].contains(&first))
}

fn decoded(base64: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(base64).ok()?).ok()
}

fn unescaped(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The tokens of a grant with one variable, and what an install sees of it.
    fn granted(name: &str, value: &str) -> (Tokens, String) {
        let variables = BTreeMap::from([(name.to_owned(), SecretString::from(value))]);
        let tokens = Tokens::new(&Grant { hosts: vec!["gems.acme.test".into()], variables });
        let shown = tokens.variables[name].clone();
        (tokens, shown)
    }

    fn sent(tokens: &Tokens, header: &'static str, value: &str) -> String {
        let mut headers = HeaderMap::new();
        headers.insert(header, HeaderValue::from_str(value).unwrap());
        tokens.reveal(&mut headers);
        headers[header].to_str().unwrap().to_owned()
    }

    fn basic(login: &str) -> String {
        format!("Basic {}", BASE64_STANDARD.encode(login))
    }

    #[test]
    fn logins_in_addresses_and_for_bundler_are_hidden_and_restored() {
        let (tokens, shown) = granted("PIP_INDEX_URL", "https://me:p%40ss@pypi.acme.test/simple");
        let login = shown.strip_prefix("https://").unwrap().strip_suffix("@pypi.acme.test/simple").unwrap();
        assert!(!login.contains("p%40ss"));
        assert_eq!(sent(&tokens, "authorization", &basic(login)), basic("me:p@ss"));

        let (tokens, shown) = granted("BUNDLE_GEMS__ACME__TEST", "me:hunter-2");
        assert!(!shown.contains("hunter-2"));
        assert_eq!(sent(&tokens, "authorization", &basic(&shown)), basic("me:hunter-2"));
    }

    #[test]
    fn the_encoded_logins_of_npm_are_restored() {
        let (tokens, shown) = granted("NPM_PASSWORD", &BASE64_STANDARD.encode("secret"));
        let login = format!("me:{}", decoded(&shown).unwrap());
        assert_eq!(sent(&tokens, "authorization", &basic(&login)), basic("me:secret"));

        let (tokens, shown) = granted("npm_config__auth", &BASE64_STANDARD.encode("me:secret"));
        assert_eq!(sent(&tokens, "authorization", &format!("Basic {shown}")), basic("me:secret"));
    }

    #[test]
    fn other_variables_pass_as_they_are() {
        assert_eq!(granted("GOPRIVATE", "git.acme.test").1, "git.acme.test");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_token_is_restored_in_login_headers_only(token in "[A-Za-z0-9_=+-]{8,40}") {
            let (tokens, shown) = granted("NPM_TOKEN", &token);
            prop_assert!(!shown.contains(&token) && shown.chars().all(|it| it.is_ascii_alphanumeric()));
            prop_assert_eq!(sent(&tokens, "authorization", &format!("Bearer {shown}")), format!("Bearer {token}"));
            let login = basic(&format!("me:{shown}"));
            prop_assert_eq!(sent(&tokens, "authorization", &login), basic(&format!("me:{token}")));
            prop_assert_eq!(&sent(&tokens, "user-agent", &shown), &shown);
        }
    }
}
