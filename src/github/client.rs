//! Calls to the REST API, with authentication, rate limiting, retries and pagination.

use std::num::NonZeroU32;

use http::{Method, StatusCode};
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use url::Url;

use super::GitHubError;
use super::auth::{Auth, Identity, Token};
use super::pace::{Budget, Pace};
use super::repo::User;
use super::retry::{self, Repeat};
use super::transport::{Answer, Call, Transport};

/// A client for one App on one GitHub server.
pub struct GitHub {
    transport: Transport,
    api: Url,
    pub(super) pace: Pace,
    login: OnceCell<String>,
    pub(super) auth: Auth,
    /// Text appended to each comment to identify the job that wrote it, since all workflow jobs post as the same bot.
    signature: String,
}

impl GitHub {
    /// Makes no request. It needs a tokio runtime.
    pub fn new(api: Url, app_id: u64, key: &SecretString, writes_per_minute: NonZeroU32) -> Result<Self, GitHubError> {
        Self::with(api, Auth::new(app_id, key)?, writes_per_minute)
    }

    /// Creates a client for the Action, which authenticates with the workflow's token instead of as an App. It treats
    /// only comments with this job's signature as its own.
    pub fn with_token(api: Url, token: SecretString, job: &str) -> Result<Self, GitHubError> {
        let signature = format!("\n\n<!-- sprag:job {} -->", hex::encode(&Sha256::digest(job)[..6]));
        Ok(Self { signature, ..Self::with(api, Auth::with_token(token), const { NonZeroU32::new(60).unwrap() })? })
    }

    pub(super) fn signed(&self, body: &str) -> String {
        format!("{body}{}", self.signature)
    }

    /// Strips this client's signature from a comment. `None` if the comment does not end with that signature.
    pub(super) fn unsigned<'a>(&self, body: &'a str) -> Option<&'a str> {
        body.strip_suffix(&self.signature)
    }

    fn with(api: Url, auth: Auth, writes_per_minute: NonZeroU32) -> Result<Self, GitHubError> {
        let pace = Pace::new(writes_per_minute);
        Ok(Self { transport: Transport::new(&api)?, api, auth, pace, login: OnceCell::new(), signature: String::new() })
    }

    /// The web and git address that belongs to an API address.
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

    /// Whether `author` is the account that this client posts as. A workflow's token cannot look up its own login, so
    /// any bot matches, and only the signature distinguishes this client's comments from those of other bots.
    pub(super) async fn is_author(&self, author: Option<&User>) -> Result<bool, GitHubError> {
        let Some(author) = author else { return Ok(false) };
        if self.auth.app_id().is_none() && !self.auth.is_personal() {
            return Ok(author.login.ends_with("[bot]"));
        }
        Ok(self.login().await? == author.login)
    }

    /// The name that an App's or a person's comments appear under.
    pub(super) async fn login(&self) -> Result<&str, GitHubError> {
        let ask = || async {
            match self.auth.app_id() {
                Some(_) => Ok(format!("{}[bot]", self.registration().await?.slug)),
                None => Ok(self.json::<User>(Call::new(Identity::App, Method::GET, "/user".into())).await?.login),
            }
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
        let budget = call.identity.budget();
        if call.method != Method::GET {
            tokio::time::sleep(self.pace.book_write(budget)).await;
        }
        let mut pauses = retry::PAUSES.into_iter().filter(|_| call.repeat == Repeat::Safe);
        let [mut may_renew_token, mut may_ask_for_name] = [matches!(budget, Budget::Installation(_)); 2];
        loop {
            if let Some(wait) = self.pace.blocked_for(budget) {
                return Err(GitHubError::RateLimited(wait));
            }
            let token = self.token(&call.identity, call.repo_name()).await?;
            let cause = match self.transport.exchange(call, Some(&token)).await {
                Ok(answer) if answer.status.is_success() => {
                    self.pace.succeeded(budget);
                    return Ok(answer);
                }
                Ok(answer) if answer.status == StatusCode::UNAUTHORIZED && may_renew_token => {
                    may_renew_token = false;
                    self.auth.discard(&call.identity);
                    continue;
                }
                Ok(answer) if answer.status.is_client_error() || answer.status.is_redirection() => {
                    let refusal = self.refusal(call, &answer);
                    // After a rename, the old name either redirects writes, which octocrab does not follow, or names
                    // another repository.
                    let may_be_renamed = [301, 307, 308, 403, 404].into_iter().any(|status| refusal.has_status(status));
                    if may_be_renamed && std::mem::take(&mut may_ask_for_name) && self.has_moved(call, &token).await? {
                        continue;
                    }
                    return Err(if answer.status.is_redirection() { call.unavailable(answer.status) } else { refusal });
                }
                Ok(answer) => answer.status.to_string(),
                Err(cause) => cause,
            };
            tokio::time::sleep(pauses.next().ok_or_else(|| call.unavailable(cause))?).await;
        }
    }

    /// Mints a new token, and returns whether it reports a different name for the call's repository than the old token
    /// did, which means that the repository was renamed.
    async fn has_moved(&self, call: &Call, old: &Token) -> Result<bool, GitHubError> {
        self.auth.discard(&call.identity);
        Ok(call.path_for(&self.token(&call.identity, call.repo_name()).await?) != call.path_for(old))
    }

    fn refusal(&self, call: &Call, answer: &Answer) -> GitHubError {
        let message = answer.message();
        match retry::rate_limit(answer.status, &answer.headers, &message, jiff::Timestamp::now().as_second()) {
            Some(wait) => GitHubError::RateLimited(self.pace.block(call.identity.budget(), wait)),
            None if answer.status == StatusCode::FORBIDDEN && message.contains("suspended") => GitHubError::Suspended,
            None if message.contains("submitted too quickly") => GitHubError::TooQuickly { call: call.name() },
            // GitHub's replicas can be slow to learn of a new token.
            None if answer.status == StatusCode::UNAUTHORIZED => GitHubError::NoToken(message),
            None => GitHubError::Refused { call: call.name(), status: answer.status.as_u16(), message },
        }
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
