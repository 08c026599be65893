//! The App's own token, and installation tokens that are each limited to one repository.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use http::Method;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use super::pace::Budget;
use super::repo::RepoJson;
use super::retry::Repeat;
use super::transport::Call;
use super::{GitHub, GitHubError, Repo};

/// A token lasts an hour. Timing that locally, instead of using `expires_at`, works even if the clocks differ.
const TOKEN_USE: Duration = Duration::from_secs(45 * 60);

/// What an installation token is narrowed to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Grant {
    /// Checks and comments of the repository with this id.
    Publish(u64),
    /// Branches of the repository with this id. Only `proposals` asks for it.
    Propose(u64),
    /// Workflow runs and artifacts of the repository with this id.
    Actions(u64),
    /// Reading the repository with this id.
    Fetch(u64),
    /// Reading the repository of this name.
    FetchNamed(String),
    /// The names of all the installation's repositories, and nothing in them.
    List,
}

impl Grant {
    fn request(&self) -> Value {
        let read = json!({"contents": "read", "metadata": "read"});
        match self {
            Self::Publish(id) => json!({"repository_ids": [id], "permissions": {
                "checks": "write", "contents": "read", "issues": "write", "metadata": "read", "pull_requests": "write",
            }}),
            Self::Propose(id) => {
                json!({"repository_ids": [id], "permissions": {"contents": "write", "metadata": "read"}})
            }
            Self::Actions(id) => {
                json!({"repository_ids": [id], "permissions": {"actions": "read", "metadata": "read"}})
            }
            Self::Fetch(id) => json!({"repository_ids": [id], "permissions": read}),
            Self::FetchNamed(name) => json!({"repositories": [name], "permissions": read}),
            Self::List => json!({"permissions": {"metadata": "read"}}),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Identity {
    App,
    /// Authenticates as the App, for calls about its webhook deliveries. It is a separate identity so that a rate limit
    /// on those calls cannot delay minting tokens.
    Deliveries,
    Installation(i64, Grant),
}

impl Identity {
    pub fn budget(&self) -> Budget {
        match self {
            Self::App => Budget::App,
            Self::Deliveries => Budget::Deliveries,
            Self::Installation(id, _) => Budget::Installation(*id),
        }
    }
}

#[derive(Clone)]
pub(super) struct Token {
    pub secret: SecretString,
    /// The name that its repository had when the token was minted.
    pub repo: Option<Repo>,
}

/// Locked while its token is minted, so that concurrent jobs mint only one.
type Slot = Arc<tokio::sync::Mutex<Option<Token>>>;

enum Credential {
    App {
        id: u64,
        key: EncodingKey,
    },
    /// A workflow's token, which serves every call.
    Token(SecretString),
}

pub(super) struct Auth {
    credential: Credential,
    /// The key includes the caller's name for the repository, so a token minted before a rename never overrides the new
    /// name.
    tokens: Mutex<HashMap<(Identity, String), (Instant, Slot)>>,
}

impl Auth {
    pub fn new(app_id: u64, private_key: &SecretString) -> Result<Self, GitHubError> {
        let key = EncodingKey::from_rsa_pem(private_key.expose_secret().as_bytes()).map_err(GitHubError::Key)?;
        let auth = Self { credential: Credential::App { id: app_id, key }, tokens: Mutex::default() };
        auth.app_token()?;
        Ok(auth)
    }

    pub fn with_token(token: SecretString) -> Self {
        Self { credential: Credential::Token(token), tokens: Mutex::default() }
    }

    pub fn app_id(&self) -> Option<u64> {
        if let Credential::App { id, .. } = self.credential { Some(id) } else { None }
    }

    /// Whether the token belongs to a person rather than a bot. The prefix of a GitHub token shows its kind.
    pub fn is_personal(&self) -> bool {
        let Credential::Token(token) = &self.credential else { return false };
        ["ghp_", "gho_", "ghu_", "github_pat_"].iter().any(|kind| token.expose_secret().starts_with(kind))
    }

    /// Backdated, and valid for less than GitHub's maximum of ten minutes, to allow for clock skew.
    fn app_token(&self) -> Result<SecretString, GitHubError> {
        let (id, key) = match &self.credential {
            Credential::App { id, key } => (id, key),
            Credential::Token(token) => return Ok(token.clone()),
        };
        let now = jiff::Timestamp::now().as_second();
        let claims = json!({"iss": id.to_string(), "iat": now - 60, "exp": now + 9 * 60});
        jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, key).map(Into::into).map_err(GitHubError::Key)
    }

    fn slot(&self, identity: &Identity, known_as: &str) -> Slot {
        let mut tokens = self.tokens.lock().unwrap_or_else(PoisonError::into_inner);
        tokens.retain(|_, (since, _)| since.elapsed() < TOKEN_USE);
        tokens
            .entry((identity.clone(), known_as.to_owned()))
            .or_insert_with(|| (Instant::now(), Slot::default()))
            .1
            .clone()
    }

    /// Drops a token that GitHub no longer accepts.
    pub fn discard(&self, identity: &Identity) {
        self.tokens.lock().unwrap_or_else(PoisonError::into_inner).retain(|(other, _), _| other != identity);
    }
}

impl GitHub {
    /// `known_as` is the repository's `OWNER/NAME` as the caller has it.
    pub(super) async fn token(&self, identity: &Identity, known_as: &str) -> Result<Token, GitHubError> {
        #[derive(Deserialize)]
        struct Minted {
            token: String,
            #[serde(default)]
            repositories: Vec<RepoJson>,
        }
        let (Identity::Installation(installation, grant), Some(_)) = (identity, self.auth.app_id()) else {
            return Ok(Token { secret: self.auth.app_token()?, repo: None });
        };
        let slot = self.auth.slot(identity, known_as);
        let mut slot = slot.lock().await;
        if let Some(token) = &*slot {
            return Ok(token.clone());
        }
        let call = Call::new(Identity::App, Method::POST, format!("/app/installations/{installation}/access_tokens"));
        let minted: Minted = match self.json_boxed(call.body(grant.request()).repeat(Repeat::Safe)).await {
            Err(GitHubError::Refused { status: 401 | 403, message, .. }) => return Err(GitHubError::NoToken(message)),
            minted => minted?,
        };
        let only = <[RepoJson; 1]>::try_from(minted.repositories).ok();
        let repo = only.and_then(|[repo]| repo.installed_as(*installation));
        Ok(slot.insert(Token { secret: minted.token.into(), repo }).clone())
    }

    /// Whether GitHub gives the installation a token for this repository now.
    pub async fn has_repository(&self, installation: i64, id: u64) -> Result<bool, GitHubError> {
        let identity = Identity::Installation(installation, Grant::Fetch(id));
        self.auth.discard(&identity);
        match self.token(&identity, "").await {
            Err(error) if error.is_refusal() => Ok(false),
            token => token.map(|_| true),
        }
    }

    /// Boxed, since minting a token is itself a call that needs one.
    fn json_boxed<T: serde::de::DeserializeOwned + Send + 'static>(
        &self,
        call: Call,
    ) -> futures::future::BoxFuture<'_, Result<T, GitHubError>> {
        Box::pin(self.json(call))
    }
}
