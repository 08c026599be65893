//! Creates the App from a manifest, and reads its registration from GitHub.

use std::collections::BTreeMap;

use http::Method;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::auth::Identity;
use super::repo::User;
use super::transport::{Call, Transport};
use super::{GitHub, GitHubError};

/// Each permission's level.
pub type Permissions = BTreeMap<String, String>;

#[derive(Deserialize)]
pub struct Registration {
    pub slug: String,
    #[serde(default)]
    pub permissions: Permissions,
    #[serde(default)]
    pub events: Vec<String>,
    html_url: Option<String>,
}

impl Registration {
    /// The page on which an account installs the App.
    pub fn install_url(&self) -> Option<String> {
        Some(format!("{}/installations/new", self.html_url.as_ref()?))
    }
}

#[derive(Deserialize)]
pub struct Installation {
    pub account: Option<User>,
    pub permissions: Permissions,
    pub suspended_at: Option<String>,
}

#[derive(Deserialize)]
pub struct Hook {
    pub url: Option<String>,
}

/// A new App's credentials, which GitHub returns only once. It has no `Debug`, to keep them out of logs.
#[derive(Deserialize)]
pub struct CreatedApp {
    pub id: u64,
    pub pem: String,
    pub webhook_secret: Option<String>,
    #[serde(flatten)]
    pub registration: Registration,
}

impl CreatedApp {
    /// Exchanges the code from the manifest flow for the App's credentials. A code works only once.
    pub async fn redeem(api: &Url, code: &str) -> Result<Self, GitHubError> {
        let code: String = url::form_urlencoded::byte_serialize(code.as_bytes()).collect();
        let call = Call::new(Identity::App, Method::POST, format!("/app-manifests/{code}/conversions"));
        // An unused code can be exchanged for the App's key, so errors must not include it.
        let name = || "POST /app-manifests/CODE/conversions".to_owned();
        let unavailable = |cause| GitHubError::Unavailable { call: name(), cause };
        let answer = Transport::new(api)?.exchange(&call, None).await.map_err(unavailable)?;
        if answer.status.is_client_error() {
            return Err(GitHubError::Refused {
                call: name(),
                status: answer.status.as_u16(),
                message: answer.message(),
            });
        }
        serde_json::from_slice(&answer.body).map_err(|_| unavailable(format!("{} with no App", answer.status)))
    }
}

impl GitHub {
    pub async fn registration(&self) -> Result<Registration, GitHubError> {
        self.json(Call::new(Identity::App, Method::GET, "/app".into())).await
    }

    pub async fn installations(&self) -> Result<Vec<Installation>, GitHubError> {
        self.list(Call::new(Identity::App, Method::GET, "/app/installations".into())).await
    }

    pub async fn hook(&self) -> Result<Hook, GitHubError> {
        self.json(Call::new(Identity::App, Method::GET, "/app/hook/config".into())).await
    }

    pub async fn set_webhook_secret(&self, secret: &SecretString) -> Result<(), GitHubError> {
        let call = Call::new(Identity::App, Method::PATCH, "/app/hook/config".into());
        self.send(call.body(json!({"secret": secret.expose_secret()}))).await
    }
}
