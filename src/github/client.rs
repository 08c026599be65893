//! One call to the REST API: its token, its pace, its retries and its pages.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION, LINK};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use octocrab::Octocrab;
use octocrab::service::middleware::retry::RetryConfig;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::sync::OnceCell;
use url::Url;

use super::GitHubError;
use super::auth::{Auth, Identity};
use super::error::root_cause;
use super::pace::Pace;
use super::retry::{self, Repeat};

/// GitHub gives up on a request after ten seconds; the rest is for the network.
const TIMEOUT: Duration = Duration::from_secs(40);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_mins(10);
const LARGEST_ANSWER: usize = 64 << 20;

/// One App on one GitHub.
pub struct GitHub {
    octocrab: Octocrab,
    api: Url,
    pace: Pace,
    login: OnceCell<String>,
    pub(super) auth: Auth,
}

#[derive(Clone)]
pub(super) struct Call {
    identity: Identity,
    method: Method,
    path: String,
    query: Vec<(String, String)>,
    body: Option<Value>,
    repeat: Repeat,
    /// The file that a successful answer is streamed to, and its largest size.
    download: Option<(PathBuf, u64)>,
}

impl Call {
    pub fn new(identity: Identity, method: Method, path: String) -> Self {
        Self { identity, repeat: Repeat::of(&method), method, path, query: Vec::new(), body: None, download: None }
    }

    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        self.query.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn body(self, body: Value) -> Self {
        Self { body: Some(body), ..self }
    }

    pub fn repeat(self, repeat: Repeat) -> Self {
        Self { repeat, ..self }
    }

    pub fn saved_to(self, file: &Path, most_bytes: u64) -> Self {
        Self { download: Some((file.to_owned(), most_bytes)), ..self }
    }

    fn name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    fn unavailable(&self, cause: impl ToString) -> GitHubError {
        GitHubError::Unavailable { call: self.name(), cause: cause.to_string() }
    }
}

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Answer {
    /// GitHub's explanation of an error.
    fn message(&self) -> String {
        let error: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let details = error["errors"].as_array().into_iter().flatten();
        let details = details.filter_map(|detail| detail.as_str().or(detail["message"].as_str()));
        error["message"].as_str().into_iter().chain(details).collect::<Vec<_>>().join(": ")
    }

    /// Only the link's query is taken, so that a token never follows a link to another host.
    fn next_query(&self) -> Option<Vec<(String, String)>> {
        let link = self.headers.get(LINK)?.to_str().ok()?.split('<').find(|link| link.contains(r#"rel="next""#))?;
        Some(Url::parse(link.split_once('>')?.0).ok()?.query_pairs().into_owned().collect())
    }
}

impl GitHub {
    /// Calls nothing yet. It needs a tokio runtime.
    pub fn new(api: Url, app_id: u64, key: &SecretString, writes_per_minute: NonZeroU32) -> Result<Self, GitHubError> {
        let octocrab = Octocrab::builder().add_retry_config(RetryConfig::None).base_uri(api.as_str());
        let octocrab = octocrab.and_then(|builder| builder.build());
        let octocrab = octocrab.map_err(|error| GitHubError::Client(root_cause(&error)))?;
        let (auth, pace) = (Auth::new(app_id, key)?, Pace::new(writes_per_minute));
        Ok(Self { octocrab, api, auth, pace, login: OnceCell::new() })
    }

    /// The host of the web pages and of git that goes with an API's address.
    pub fn web_url(api: &Url) -> Url {
        let mut web = api.clone();
        if let Some(host) = api.host_str().and_then(|host| host.strip_prefix("api.")).filter(|_| api.path() == "/") {
            let _ = web.set_host(Some(host));
        }
        web.set_path("/");
        web
    }

    pub fn web(&self) -> Url {
        Self::web_url(&self.api)
    }

    /// The name that the App's comments appear under.
    pub(super) async fn login(&self) -> Result<&str, GitHubError> {
        #[derive(serde::Deserialize)]
        struct App {
            slug: String,
        }
        let ask = || async {
            let app: App = self.json(Call::new(Identity::App, Method::GET, "/app".into())).await?;
            Ok(format!("{}[bot]", app.slug))
        };
        self.login.get_or_try_init(ask).await.map(String::as_str)
    }

    pub(super) async fn json<T: DeserializeOwned>(&self, call: Call) -> Result<T, GitHubError> {
        let answer = self.answer(&call).await?;
        serde_json::from_slice(&answer.body).map_err(|cause| call.unavailable(cause))
    }

    pub(super) async fn send(&self, call: Call) -> Result<(), GitHubError> {
        self.answer(&call).await.map(drop)
    }

    /// Reads pages for as long as there are more and `take` returns true.
    pub(super) async fn pages<P: DeserializeOwned>(
        &self,
        call: Call,
        mut take: impl FnMut(P) -> bool,
    ) -> Result<(), GitHubError> {
        let mut call = call.query("per_page", 100);
        loop {
            let answer = self.answer(&call).await?;
            let wants_more = take(serde_json::from_slice(&answer.body).map_err(|cause| call.unavailable(cause))?);
            match answer.next_query() {
                Some(query) if wants_more && query != call.query => call.query = query,
                _ => return Ok(()),
            }
        }
    }

    pub(super) async fn list<T: DeserializeOwned>(&self, call: Call) -> Result<Vec<T>, GitHubError> {
        let mut all = Vec::new();
        let take = |page: Vec<T>| {
            all.extend(page);
            true
        };
        self.pages(call, take).await?;
        Ok(all)
    }

    async fn answer(&self, call: &Call) -> Result<Answer, GitHubError> {
        let installation = call.identity.installation();
        if let Some(installation) = installation.filter(|_| call.method != Method::GET) {
            tokio::time::sleep(self.pace.book_write(installation)).await;
        }
        let mut pauses = retry::PAUSES.into_iter().filter(|_| call.repeat == Repeat::Safe);
        let mut may_renew_token = installation.is_some();
        loop {
            if let Some(wait) = self.pace.blocked_for(installation) {
                return Err(GitHubError::RateLimited(wait));
            }
            let token = self.token(&call.identity).await?;
            let patience = if call.download.is_some() { DOWNLOAD_TIMEOUT } else { TIMEOUT };
            let exchange = tokio::time::timeout(patience, self.exchange(call, &token)).await;
            let cause = match exchange.unwrap_or_else(|_| Err("it took too long".into())) {
                Ok(answer) if answer.status.is_success() => {
                    self.pace.succeeded(installation);
                    return Ok(answer);
                }
                Ok(answer) if answer.status == StatusCode::UNAUTHORIZED && may_renew_token => {
                    may_renew_token = false;
                    self.auth.discard(&call.identity);
                    continue;
                }
                Ok(answer) if answer.status.is_client_error() => return Err(self.refusal(call, &answer)),
                Ok(answer) => answer.status.to_string(),
                Err(cause) => cause,
            };
            tokio::time::sleep(pauses.next().ok_or_else(|| call.unavailable(cause))?).await;
        }
    }

    fn refusal(&self, call: &Call, answer: &Answer) -> GitHubError {
        let message = answer.message();
        match retry::rate_limit(answer.status, &answer.headers, &message, jiff::Timestamp::now().as_second()) {
            Some(wait) => GitHubError::RateLimited(self.pace.block(call.identity.installation(), wait)),
            // GitHub's replicas can be slow to learn of a new token.
            None if answer.status == StatusCode::UNAUTHORIZED => GitHubError::NoToken(message),
            None => GitHubError::Refused { call: call.name(), status: answer.status.as_u16(), message },
        }
    }

    async fn exchange(&self, call: &Call, token: &SecretString) -> Result<Answer, String> {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&call.query).finish();
        let mut bearer =
            HeaderValue::try_from(format!("Bearer {}", token.expose_secret())).map_err(|e| e.to_string())?;
        bearer.set_sensitive(true);
        let request = http::Request::builder()
            .method(&call.method)
            .uri(if query.is_empty() { call.path.clone() } else { format!("{}?{query}", call.path) })
            .header(ACCEPT, "application/vnd.github+json")
            .header("x-github-api-version", "2022-11-28")
            .header(AUTHORIZATION, bearer);
        let request = self.octocrab.build_request(request, call.body.as_ref()).map_err(|error| root_cause(&error))?;
        let (head, body) = self.octocrab.execute(request).await.map_err(|error| root_cause(&error))?.into_parts();
        if let Some((path, most_bytes)) = call.download.as_ref().filter(|_| head.status.is_success()) {
            let mut body = Limited::new(body, usize::try_from(*most_bytes).unwrap_or(usize::MAX));
            let mut file = tokio::fs::File::create(path).await.map_err(|error| error.to_string())?;
            while let Some(frame) = body.frame().await {
                let bytes = frame.map_err(|error| root_cause(&*error))?.into_data().unwrap_or_default();
                file.write_all(&bytes).await.map_err(|error| error.to_string())?;
            }
            file.flush().await.map_err(|error| error.to_string())?;
            return Ok(Answer { status: head.status, headers: head.headers, body: Vec::new() });
        }
        let body = Limited::new(body, LARGEST_ANSWER).collect().await.map_err(|error| root_cause(&*error))?;
        Ok(Answer { status: head.status, headers: head.headers, body: body.to_bytes().into() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_is_found_beside_each_kind_of_api() {
        for (api, web) in [
            ("https://api.github.com", "https://github.com/"),
            ("https://api.acme.ghe.com/", "https://acme.ghe.com/"),
            ("https://api.example.com:8443/api/v3", "https://api.example.com:8443/"),
        ] {
            assert_eq!(GitHub::web_url(&api.parse().unwrap()).as_str(), web);
        }
    }
}
