//! The set-up page, which creates the App through GitHub's manifest flow.
//!
//! The token proves that a visitor can read the server's log. Only such a visitor is given the `state` value, which
//! proves that the App coming back from GitHub is the one they created. GitHub sees the state, but never the token.

mod choices;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, StatusCode, header};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;
use url::Url;

use self::choices::Choices;
use super::HttpState;
use super::page::{Markup, Page, problem, text};
use crate::app::connect;
use crate::config::server::{Credentials, ServerSettings, is_loopback};
use crate::github::{CreatedApp, GitHub};

const TITLE: &str = "Set up Sprag";

pub struct Setup {
    settings: ServerSettings,
    github: Url,
    token: String,
    state: String,
    /// GitHub returns a new App's credentials only once, so they are kept here for a retry if they could not be stored.
    created: Mutex<Option<CreatedApp>>,
}

fn random_word() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

fn field(form: &str, name: &str) -> String {
    let found = url::form_urlencoded::parse(form.as_bytes()).find(|(known, _)| known == name);
    found.map(|(_, value)| value.trim().to_owned()).unwrap_or_default()
}

/// Compares digests, so that the timing reveals nothing about the secret.
fn is_same(given: &str, secret: &str) -> bool {
    Sha256::digest(given) == Sha256::digest(secret)
}

fn refusal(status: StatusCode, message: impl ToString) -> Page {
    Page::new(TITLE, problem(message)).with_status(status)
}

fn closed() -> Page {
    let content = r#"<p>Sprag has its App, so the set-up page is closed. See the <a href="./">status page</a>.</p>"#;
    Page::new(TITLE, Markup::fill(content, &[])).with_status(StatusCode::GONE)
}

impl Setup {
    pub fn new(settings: &ServerSettings) -> Self {
        let (settings, github) = (settings.clone(), GitHub::web_url(&settings.github_api_url));
        Self { settings, github, token: random_word(), state: random_word(), created: Mutex::default() }
    }

    pub fn link(&self, mut address: SocketAddr) -> String {
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        format!("http://{address}/?token={}", self.token)
    }

    /// `GET /`
    pub fn begin(&self, headers: &HeaderMap, query: &str) -> Page {
        if let Some(asking) = self.ask_for_token(query) {
            return asking;
        }
        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
        let likely = host.and_then(|host| Url::parse(&format!("https://{host}/webhook")).ok());
        let likely = likely.filter(|url| url.port().is_none() && !is_loopback(url));
        self.ask_for_choices(Markup::default(), likely.as_ref().map_or("", Url::as_str), "")
    }

    /// Returns a page that asks for the set-up token, or `None` if the form already has the correct one.
    fn ask_for_token(&self, form: &str) -> Option<Page> {
        let page = |problem| Page::new(TITLE, Markup::fill(include_str!("token.html"), &[("problem", problem)]));
        match field(form, "token") {
            given if is_same(&given, &self.token) => None,
            given if given.is_empty() => Some(page(Markup::default())),
            _ => Some(
                page(problem("That is not the token. Each start prints a new one.")).with_status(StatusCode::FORBIDDEN),
            ),
        }
    }

    fn ask_for_choices(&self, problem: Markup, address: &str, organization: &str) -> Page {
        let values = [
            ("problem", problem),
            ("github", text(self.github.authority())),
            ("token", text(&self.token)),
            ("address", text(address)),
            ("organization", text(organization)),
        ];
        Page::new(TITLE, Markup::fill(include_str!("choices.html"), &values))
    }

    /// Exchanges the code for the App's credentials, stores them, and returns the confirmation page.
    async fn adopt(&self, code: &str) -> Result<Page, String> {
        let stored = self.settings.stored_app().map_err(|error| error.to_string())?;
        let mut created = self.created.lock().await;
        if stored.path.exists() {
            return Ok(closed());
        }
        let app = match &mut *created {
            Some(app) => app,
            none => none.insert(CreatedApp::redeem(&self.settings.github_api_url, code).await.map_err(|error| {
                format!(
                    "{error}. Reload this page to try again. A code lasts an hour; after that, delete the App on \
                     GitHub and start over."
                )
            })?),
        };
        let unfinished =
            |cause| format!("The App is created, but {cause}. Fix that and reload this page; do not restart Sprag.");
        let webhook_secret = app.webhook_secret.clone().unwrap_or_else(|| random_word() + &random_word()).into();
        let credentials = Credentials { app_id: app.id, private_key: app.pem.as_str().into(), webhook_secret };
        let github = connect(&self.settings, &credentials).map_err(|error| unfinished(error.to_string()))?;
        if app.webhook_secret.is_none() {
            github
                .set_webhook_secret(&credentials.webhook_secret)
                .await
                .map_err(|error| unfinished(error.to_string()))?;
        }
        let path = stored.path.display();
        stored.write(&credentials).map_err(|cause| unfinished(format!("{path} could not be written: {cause}")))?;

        let install = app.registration.install_url().unwrap_or_else(|| self.github.to_string());
        tracing::info!("the App is created, and stored in {path}. Install it at {install}");
        let values = [("name", text(&app.registration.slug)), ("install", text(install)), ("path", text(path))];
        Ok(Page::new("The App is created", Markup::fill(include_str!("created.html"), &values)))
    }
}

/// `POST /setup`: shows the permissions that will be requested, with the form that sends the manifest to GitHub.
pub async fn confirm(State(http_state): State<Arc<HttpState>>, headers: HeaderMap, form: String) -> Page {
    let Some(setup) = http_state.open_setup() else { return closed() };
    if let Some(asking) = setup.ask_for_token(&form) {
        return asking.with_status(StatusCode::FORBIDDEN);
    }
    let [address, organization] = ["address", "organization"].map(|name| field(&form, name));
    let choices = match Choices::read(&address, &organization, &setup.github) {
        Ok(choices) => choices,
        Err(mistake) => {
            return setup
                .ask_for_choices(problem(mistake), &address, &organization)
                .with_status(StatusCode::BAD_REQUEST);
        }
    };
    // Redirect to the address that the browser used, since the public one may accept only webhooks.
    let here = headers.get(header::REFERER).and_then(|page| Url::parse(page.to_str().ok()?).ok());
    let way_back =
        here.as_ref().unwrap_or(&choices.webhook).join("created").unwrap_or_else(|_| choices.webhook.clone());
    let manifest = choices.manifest(&way_back);
    let permitted = |wanted: &str| {
        let names = manifest.default_permissions.iter().filter(|(_, level)| *level == wanted);
        text(names.map(|(name, _)| name.replace('_', " ")).collect::<Vec<_>>().join(", "))
    };
    let values = [
        ("owner", text(choices.organization.as_deref().unwrap_or("Your personal account"))),
        ("address", text(&choices.webhook)),
        ("reads", permitted("read")),
        ("writes", permitted("write")),
        ("action", text(choices.form(&setup.github, &setup.state))),
        ("manifest", text(serde_json::json!(manifest))),
        ("github", text(setup.github.authority())),
    ];
    Page::new(TITLE, Markup::fill(include_str!("confirm.html"), &values))
}

/// `GET /created`: where GitHub sends the browser back to.
pub async fn finish(State(http_state): State<Arc<HttpState>>, RawQuery(query): RawQuery) -> Page {
    let query = query.unwrap_or_default();
    let work = async move {
        let Some(setup) = http_state.open_setup() else { return closed() };
        if !is_same(&field(&query, "state"), &setup.state) {
            let message = "This set-up was not started here, or Sprag has restarted since. If GitHub has created an App, \
                           delete it there, and start over from the link in the log.";
            return refusal(StatusCode::FORBIDDEN, message);
        }
        match setup.adopt(&field(&query, "code")).await {
            Ok(page) => {
                let _ = tokio::time::timeout(Duration::from_secs(30), http_state.working.wait()).await;
                page
            }
            Err(cause) => refusal(StatusCode::SERVICE_UNAVAILABLE, cause),
        }
    };
    // A separate task keeps running if the browser disconnects. Otherwise the App's key would be lost.
    tokio::spawn(work).await.unwrap_or_else(|error| refusal(StatusCode::INTERNAL_SERVER_ERROR, error))
}
