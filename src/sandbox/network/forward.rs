//! Checks one request, and passes it on if it only reads from an allowed address.

use std::collections::BTreeSet;
use std::error::Error;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderName};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;
use reqwest::{Body, Client};
use tokio::sync::Semaphore;
use url::Url;

use super::routes::{Access, Policy, host_entry};

const MAX_DOWNLOADS: usize = 256;
const MAX_REFUSALS_NAMED: usize = 10;
const GIT_ADVERTISEMENT: &str = "application/x-git-upload-pack-advertisement";
const LARGEST_GIT_REQUEST: usize = 1 << 20;

/// Headers that are not forwarded: hop-by-hop headers, those that name another host, and those that could turn a read
/// into a write.
const DROPPED_HEADERS: [&str; 13] = [
    "alt-svc",
    "connection",
    "expect",
    "forwarded",
    "host",
    "keep-alive",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];
const DROPPED_PREFIXES: [&str; 3] = ["proxy-", "x-forwarded-", "x-http-method"];

pub type Response = http::Response<Body>;

pub struct Forwarder {
    pub policy: Policy,
    /// Made on first use. It keeps connections to servers open for the whole run.
    client: OnceLock<Result<Client, String>>,
    downloads: Arc<Semaphore>,
    refused: Mutex<BTreeSet<String>>,
    /// The URLs that have responded as git repositories. The POST request of a git fetch is allowed only to these.
    repositories: Mutex<BTreeSet<String>>,
}

impl Forwarder {
    pub fn new(policy: Policy) -> Self {
        let downloads = Arc::new(Semaphore::new(MAX_DOWNLOADS));
        Self { policy, client: OnceLock::new(), downloads, refused: Mutex::default(), repositories: Mutex::default() }
    }

    pub fn refused(&self) -> Vec<String> {
        self.refused.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// Refuses an address, and remembers its host for the report.
    pub fn refuse(&self, url: &Url) -> Response {
        let host = host_entry(url);
        let mut refused = self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        if refused.len() < MAX_REFUSALS_NAMED && host.len() < 256 {
            refused.insert(host);
        }
        answer(StatusCode::FORBIDDEN, "Not an allowed package host or path")
    }

    /// What the policy grants to a request, or the refusal to send back.
    fn admit(&self, url: &Url, head: &Parts) -> Result<Access, Box<Response>> {
        let upload = || Box::new(answer(StatusCode::FORBIDDEN, "Installs may only download"));
        // Check the method before the URL, so that the error does not suggest allowing the host, which would not help.
        if !is_read(&head.method, url, &head.headers) {
            tracing::debug!(method = %head.method, host = url.host_str(), "refused an install's upload");
            return Err(upload());
        }
        let access = self.policy.access(url).ok_or_else(|| Box::new(self.refuse(url)))?;
        let is_known =
            |repository| self.repositories.lock().unwrap_or_else(PoisonError::into_inner).contains(&repository);
        let is_git_fetch =
            || access != Access::Registry && repository_of(url, "/git-upload-pack").is_some_and(is_known);
        if head.method == Method::POST && !is_git_fetch() {
            return Err(upload());
        }
        Ok(access)
    }

    /// Forwards a request. The upstream request is built from `url`, so the server cannot see a different URL from the
    /// one that was checked.
    pub async fn forward(&self, url: Url, request: Request<Incoming>) -> Response {
        let (head, body) = request.into_parts();
        let access = match self.admit(&url, &head) {
            Ok(access) => access,
            Err(refusal) => {
                discard(body).await;
                return *refusal;
            }
        };
        let listed_repository = repository_of(&url, "/info/refs");
        let Ok(permit) = self.downloads.clone().acquire_owned().await else {
            return answer(StatusCode::SERVICE_UNAVAILABLE, "The run has ended");
        };

        let mut headers = passed_on(&head.headers);
        headers.remove(CONTENT_LENGTH);
        let is_encrypted = url.scheme() == "https";
        let may_log_in = match access {
            Access::Named => is_encrypted || self.policy.names_plain_port(&url),
            Access::Registry => is_encrypted,
            Access::Path => false,
        };
        if may_log_in && !is_credentials_endpoint(&url) {
            self.policy.routes.tokens.reveal(&mut headers);
        }
        let host = host_entry(&url);
        let is_post = head.method == Method::POST;
        let mut outgoing = reqwest::Request::new(head.method, url);
        *outgoing.headers_mut() = headers;
        if is_post {
            let Ok(body) = Limited::new(body, LARGEST_GIT_REQUEST).collect().await else {
                return answer(StatusCode::PAYLOAD_TOO_LARGE, "The git request is cut off or too large");
            };
            *outgoing.body_mut() = Some(Body::from(body.to_bytes()));
        } else {
            discard(body).await;
        }

        let incoming = match self.send(outgoing).await {
            Ok(incoming) => incoming,
            Err(cause) => {
                if self.policy.routes.unreachable.lock().is_ok_and(|mut hosts| hosts.insert(host.to_string())) {
                    tracing::warn!(%host, %cause, "an install could not reach a package host");
                }
                return answer(StatusCode::BAD_GATEWAY, &format!("Could not reach {host}: {cause}"));
            }
        };
        let status = incoming.status();
        let headers = passed_on(incoming.headers());
        if status.is_success() && headers.get(CONTENT_TYPE).is_some_and(|kind| kind == GIT_ADVERTISEMENT) {
            self.repositories.lock().unwrap_or_else(PoisonError::into_inner).extend(listed_repository);
        }
        // Hold the download's permit until the response body is dropped.
        let body = Body::from(incoming).map_frame(move |frame| {
            let _held = &permit;
            frame
        });
        let mut response = Response::new(Body::wrap(body));
        *response.status_mut() = status;
        *response.headers_mut() = headers;
        response
    }

    async fn send(&self, request: reqwest::Request) -> Result<reqwest::Response, String> {
        let client = self.client.get_or_init(|| self.policy.routes.upstream.client()).clone()?;
        let copy = request.try_clone();
        let result = match (client.execute(request).await, copy) {
            // The server may have just closed a pooled connection. Retry once, which is safe for a read.
            (Err(error), Some(copy)) if !error.is_connect() && !error.is_timeout() => client.execute(copy).await,
            (result, _) => result,
        };
        result.map_err(|error| root_cause(&error.without_url()))
    }
}

/// Reads a request's body to its end. An answer that comes sooner resets the stream or closes the connection, and the
/// client then reports a network error in place of the answer.
async fn discard(mut body: Incoming) {
    while let Some(Ok(_)) = body.frame().await {}
}

/// The address without this ending.
fn repository_of(url: &Url, ending: &str) -> Option<String> {
    Some(format!("{}{}", url.origin().ascii_serialization(), url.path().strip_suffix(ending)?))
}

/// Whether the path is one at which Artifactory answers a GET with the caller's own credentials.
fn is_credentials_endpoint(url: &Url) -> bool {
    let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy().to_lowercase();
    let parts: Vec<&str> = path.split(['/', ';']).filter(|part| !part.is_empty()).collect();
    let has_api = |name: &str| parts.windows(2).any(|pair| pair == ["api", name]);
    // A path with `/-/` is a package's archive. It is allowed, since a package may be named `auth`.
    has_api("security") || (has_api("npm") && parts.contains(&"auth") && !parts.contains(&"-"))
}

/// An answer of the proxy's own. Some tools show only the status line and others only the body, so both say why.
pub fn answer(status: StatusCode, reason: &str) -> Response {
    let mut response = Response::new(Body::from(format!("{reason}\n")));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    if let Ok(phrase) = ReasonPhrase::try_from(reason.as_bytes()) {
        response.extensions_mut().insert(phrase);
    }
    response
}

/// `GET`, `HEAD`, and the `POST` with which git says which commits it wants.
fn is_read(method: &Method, url: &Url, headers: &HeaderMap) -> bool {
    if method == Method::POST {
        let mut types = headers.get_all(CONTENT_TYPE).iter();
        let is_from_git = types.next().is_some_and(|it| it == "application/x-git-upload-pack-request");
        return is_from_git
            && types.next().is_none()
            && url.path().ends_with("/git-upload-pack")
            && url.query().is_none();
    }
    let starts_push = url.query_pairs().any(|(name, value)| name == "service" && value == "git-receive-pack");
    (method == Method::GET || method == Method::HEAD) && !starts_push
}

fn passed_on(headers: &HeaderMap) -> HeaderMap {
    let is_dropped = |name: &HeaderName| {
        DROPPED_HEADERS.contains(&name.as_str()) || DROPPED_PREFIXES.iter().any(|it| name.as_str().starts_with(it))
    };
    headers.iter().filter(|(name, _)| !is_dropped(name)).map(|(name, value)| (name.clone(), value.clone())).collect()
}

fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
