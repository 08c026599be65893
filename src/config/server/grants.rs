//! Private registries, each granted to one repository.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use super::ServerSettingsError;
use crate::engine::model::decode_text;

/// What a repository's installs get beyond the public package hosts. It has no `Debug`, since it holds secrets.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RegistryGrant {
    pub hosts: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct Grants(BTreeMap<String, RegistryGrant>);

impl Grants {
    pub(super) fn read(path: &Path) -> Result<Self, ServerSettingsError> {
        let wrong =
            |cause: String| ServerSettingsError(format!("could not read the grants in {}: {cause}", path.display()));
        let bytes = std::fs::read(path).map_err(|cause| wrong(cause.to_string()))?;
        let text = decode_text(&bytes);
        // The parser's own message may quote a secret.
        let grants: BTreeMap<String, RegistryGrant> = toml::from_str(&text).map_err(|error| {
            let line = super::file::line_at(&text, error.span().map_or(0, |span| span.start));
            wrong(format!("line {line} is wrong. Write a TOML table [\"OWNER/NAME\"] with `hosts` and `variables`"))
        })?;
        match grants.keys().find(|name| !name.contains('/')) {
            Some(name) => Err(wrong(format!("`{name}` is no repository. Write [\"OWNER/NAME\"]"))),
            None => Ok(Self(grants.into_iter().map(|(name, grant)| (name.to_lowercase(), grant)).collect())),
        }
    }

    pub fn of(&self, owner: &str, name: &str) -> RegistryGrant {
        self.0.get(&format!("{owner}/{name}").to_lowercase()).cloned().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Grants, ServerSettingsError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Grants::read(file.path())
    }

    #[test]
    fn a_grant_reaches_its_own_repository_only() {
        let grants = read("['Acme/Shop']\nhosts = ['npm.example.com']\nvariables = {NPM_TOKEN = 'x'}").unwrap();
        assert_eq!(grants.of("acme", "shop").hosts, ["npm.example.com"]);
        assert!(grants.of("acme", "blog").variables.is_empty());
    }

    #[test]
    fn a_mistake_is_named_without_its_secret() {
        let error = read("['acme/shop']\nvariables = 'hunter2'").err().unwrap().to_string();
        assert!(error.contains("line 2") && !error.contains("hunter2"), "{error}");
    }
}
