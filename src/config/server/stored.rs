//! The credentials that the set-up page stores. The file is a valid settings file, so it can be copied to other
//! machines.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Credentials, ServerSettingsError};
use crate::engine::model::decode_text;

pub struct StoredApp {
    pub path: PathBuf,
    api: Url,
}

#[derive(Serialize, Deserialize)]
struct Content {
    github_api_url: String,
    app_id: u64,
    webhook_secret: String,
    private_key: String,
}

impl StoredApp {
    pub(super) fn new(data_dir: &Path, api: Url) -> Self {
        Self { path: data_dir.join("app.toml"), api }
    }

    /// An unusable file is an error. Treating it as missing would reopen the set-up page.
    pub fn read(&self) -> Result<Option<Credentials>, ServerSettingsError> {
        let wrong =
            |cause: String| ServerSettingsError(format!("could not use the App in {}: {cause}", self.path.display()));
        let bytes = match std::fs::read(&self.path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            bytes => bytes.map_err(|cause| wrong(format!("{cause}. Run Sprag as the file's owner")))?,
        };
        // The parser's own message may quote a secret.
        let damaged = |_| wrong("the file is damaged. Restore it, or delete it to create another App".into());
        let content: Content = toml::from_str(&decode_text(&bytes)).map_err(damaged)?;
        if content.github_api_url.trim_end_matches('/') != self.api.as_str().trim_end_matches('/') {
            return Err(wrong(format!("it belongs to {}. Set SPRAG_GITHUB_API_URL to that", content.github_api_url)));
        }
        let Content { app_id, private_key, webhook_secret, .. } = content;
        Ok(Some(Credentials { app_id, private_key: private_key.into(), webhook_secret: webhook_secret.into() }))
    }

    /// Writes the file atomically, readable only by its owner. Never overwrites another App's credentials.
    pub fn write(&self, credentials: &Credentials) -> io::Result<()> {
        let content = Content {
            github_api_url: self.api.to_string(),
            app_id: credentials.app_id,
            webhook_secret: credentials.webhook_secret.expose_secret().into(),
            private_key: credentials.private_key.expose_secret().into(),
        };
        let folder = self.path.parent().expect("it is in the data folder");
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(toml::to_string(&content).map_err(io::Error::other)?.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist_noclobber(&self.path)?;
        std::fs::File::open(folder)?.sync_all()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn stored(folder: &Path, api: &str) -> StoredApp {
        StoredApp::new(folder, api.parse().unwrap())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 16, ..crate::seeded() })]
        #[test]
        fn an_app_comes_back_unchanged_and_only_for_its_own_github(key in "[ -~\n\ré]{0,30}") {
            let folder = tempfile::tempdir().unwrap();
            let app = stored(folder.path(), "https://git.example.com/api/v3");
            let credentials = Credentials { app_id: 7, private_key: key.clone().into(), webhook_secret: "hunter2".into() };
            app.write(&credentials).unwrap();
            let another = Credentials { app_id: 8, ..credentials };
            prop_assert!(app.write(&another).is_err());
            let read = app.read().unwrap().unwrap();
            prop_assert_eq!((read.app_id, read.private_key.expose_secret()), (7, key.as_str()));
            let elsewhere = stored(folder.path(), "https://api.example.com").read().unwrap_err().to_string();
            prop_assert!(elsewhere.contains("belongs to https://git.example.com/api/v3"));
        }
    }

    #[test]
    fn a_damaged_file_is_named_without_its_secret() {
        let folder = tempfile::tempdir().unwrap();
        let app = stored(folder.path(), "https://api.example.com");
        std::fs::write(&app.path, "app_id = 'hunter2'").unwrap();
        let error = app.read().unwrap_err().to_string();
        assert!(error.contains("damaged") && !error.contains("hunter2"), "{error}");
    }
}
