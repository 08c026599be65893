//! One request to the REST API, and its answer.

use std::path::{Path, PathBuf};
use std::time::Duration;

use http::header::{ACCEPT, AUTHORIZATION, LINK};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use octocrab::{AuthState, OctoBody, Octocrab, OctocrabBuilder};
use secrecy::ExposeSecret;
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use url::Url;

use super::GitHubError;
use super::auth::{Identity, Token};
use super::error::root_cause;
use super::retry::Repeat;

/// GitHub gives up on a request after ten seconds; the rest is for the network.
const TIMEOUT: Duration = Duration::from_secs(40);
const DOWNLOAD_TIMEOUT: Duration = Duration::from_mins(10);
const LARGEST_ANSWER: usize = 64 << 20;

#[derive(Clone)]
pub(super) struct Call {
    pub identity: Identity,
    pub method: Method,
    path: String,
    pub query: Vec<(String, String)>,
    body: Option<Value>,
    pub repeat: Repeat,
    /// The file that a successful response is streamed to, and its size limit.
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

    /// The `OWNER/NAME` in its path; empty if it is about no repository.
    pub fn repo_name(&self) -> &str {
        let rest = self.path.strip_prefix("/repos/").unwrap_or_default();
        rest.match_indices('/').nth(1).map_or(rest, |(end, _)| &rest[..end])
    }

    /// The path, with the repository's name replaced by the one that the token reports.
    pub fn path_for(&self, token: &Token) -> String {
        match (self.repo_name(), &token.repo) {
            ("", _) | (_, None) => self.path.clone(),
            (known, Some(repo)) => {
                format!("/repos/{}{}", repo.full_name(), &self.path["/repos/".len() + known.len()..])
            }
        }
    }

    pub fn name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    pub fn unavailable(&self, cause: impl ToString) -> GitHubError {
        GitHubError::Unavailable { call: self.name(), cause: cause.to_string() }
    }
}

pub(super) struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    /// GitHub's explanation of an error.
    pub fn message(&self) -> String {
        let error: Value = serde_json::from_slice(&self.body).unwrap_or_default();
        let details = error["errors"].as_array().into_iter().flatten();
        let details = details.filter_map(|detail| detail.as_str().or(detail["message"].as_str()));
        error["message"]
            .as_str()
            .or(self.status.canonical_reason())
            .into_iter()
            .chain(details)
            .collect::<Vec<_>>()
            .join(": ")
    }

    /// Only the link's query is taken, so that a token never follows a link to another host.
    pub fn next_query(&self) -> Option<Vec<(String, String)>> {
        let link = self.headers.get(LINK)?.to_str().ok()?.split('<').find(|link| link.contains(r#"rel="next""#))?;
        Some(Url::parse(link.split_once('>')?.0).ok()?.query_pairs().into_owned().collect())
    }
}

pub(super) struct Transport {
    octocrab: Octocrab,
    /// The API's address, without a slash at its end.
    base: String,
}

impl Transport {
    /// Requests go through reqwest, as fetches do, since octocrab's own client ignores `HTTPS_PROXY` and `NO_PROXY`.
    pub fn new(api: &Url) -> Result<Self, GitHubError> {
        let mut client = reqwest::Client::builder().user_agent("sprag").referer(false);
        if api.scheme() == "http" {
            // Plain HTTP is used only on loopback. Bypass the proxy, which could read the tokens.
            client = client.no_proxy();
        }
        let client = client.build().map_err(|error| GitHubError::Client(root_cause(&error)))?;
        let send = move |request: http::Request<OctoBody>| {
            let client = client.clone();
            async move {
                let request = request.map(reqwest::Body::wrap).try_into()?;
                // The URL that a download is redirected to contains a credential.
                client.execute(request).await.map(http::Response::from).map_err(reqwest::Error::without_url)
            }
        };
        let builder = OctocrabBuilder::new_empty().with_service(tower::service_fn(send));
        let Ok(octocrab) = builder.with_auth(AuthState::None).build();
        Ok(Self { octocrab, base: api.as_str().trim_end_matches('/').to_owned() })
    }

    /// Fails, with the cause, only if there was no response at all.
    pub async fn exchange(&self, call: &Call, token: Option<&Token>) -> Result<Answer, String> {
        let patience = if call.download.is_some() { DOWNLOAD_TIMEOUT } else { TIMEOUT };
        let answer = tokio::time::timeout(patience, self.exchange_untimed(call, token)).await;
        answer.unwrap_or_else(|_| Err("it took too long".into()))
    }

    async fn exchange_untimed(&self, call: &Call, token: Option<&Token>) -> Result<Answer, String> {
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(&call.query).finish();
        let path = token.map_or_else(|| call.path.clone(), |token| call.path_for(token));
        let mut request = http::Request::builder()
            .method(&call.method)
            .uri(if query.is_empty() { format!("{}{path}", self.base) } else { format!("{}{path}?{query}", self.base) })
            .header(ACCEPT, "application/vnd.github+json")
            .header("x-github-api-version", "2022-11-28");
        if let Some(token) = token {
            let bearer = HeaderValue::try_from(format!("Bearer {}", token.secret.expose_secret()));
            let mut bearer = bearer.map_err(|error| error.to_string())?;
            bearer.set_sensitive(true);
            request = request.header(AUTHORIZATION, bearer);
        }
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
