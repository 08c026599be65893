use std::time::Duration;

use http::Method;
use serde::{Deserialize, Serialize};

use super::auth::{Grant, Identity};
use super::transport::Call;
use super::{GitHub, GitHubError};

/// A repository that has installed the App. Only its id survives a rename or a transfer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repo {
    pub id: u64,
    pub installation: i64,
    pub owner: String,
    pub name: String,
    pub default_branch: String,
    pub is_private: bool,
}

impl Repo {
    pub(super) fn full_name(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    /// Whether this is a valid name for an account or a repository. Such a name is safe to put into a URL.
    pub fn is_name(name: &str) -> bool {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        !matches!(name, "" | "." | "..") && name.bytes().all(is_allowed)
    }
}

/// A repository as webhooks and the API describe it.
#[derive(Deserialize)]
pub struct RepoJson {
    id: u64,
    full_name: String,
    /// Missing from installation events.
    #[serde(default)]
    default_branch: String,
    #[serde(default)]
    private: bool,
}

impl RepoJson {
    /// The names become parts of URLs, so any name that GitHub would not allow is rejected.
    pub fn installed_as(self, installation: i64) -> Option<Repo> {
        let Self { id, full_name, default_branch, private: is_private } = self;
        let (owner, name) =
            full_name.split_once('/').filter(|(owner, name)| Repo::is_name(owner) && Repo::is_name(name))?;
        Some(Repo { id, installation, owner: owner.into(), name: name.into(), default_branch, is_private })
    }
}

/// The API of one repository. Its calls use a token that cannot access any other.
#[derive(Clone, Copy)]
pub struct RepoApi<'a> {
    pub(super) github: &'a GitHub,
    pub(super) repo: &'a Repo,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct User {
    pub login: String,
}

impl GitHub {
    pub fn on<'a>(&'a self, repo: &'a Repo) -> RepoApi<'a> {
        RepoApi { github: self, repo }
    }

    /// All repositories of an installation.
    pub async fn repositories(&self, installation: i64) -> Result<Vec<Repo>, GitHubError> {
        #[derive(Deserialize)]
        struct Page {
            repositories: Vec<RepoJson>,
        }
        let identity = Identity::Installation(installation, Grant::List);
        // Use a new token, since a cached one may still list the repositories that the installation had when it was
        // minted.
        self.auth.discard(&identity);
        let mut all = Vec::new();
        let take = |page: Page| {
            all.extend(page.repositories.into_iter().filter_map(|repo| repo.installed_as(installation)));
            true
        };
        self.pages(Call::new(identity, Method::GET, "/installation/repositories".into()), take).await?;
        Ok(all)
    }
}

impl RepoApi<'_> {
    pub(super) fn call(&self, method: Method, path: impl std::fmt::Display) -> Call {
        self.call_with(Grant::Publish(self.repo.id), method, path)
    }

    pub(super) fn call_with(&self, grant: Grant, method: Method, path: impl std::fmt::Display) -> Call {
        let Repo { installation, owner, name, .. } = self.repo;
        let identity = Identity::Installation(*installation, grant);
        Call::new(identity, method, format!("/repos/{owner}/{name}/{path}"))
    }

    /// How long the next write would have to wait for the rate limit.
    pub fn write_delay(&self) -> Duration {
        self.github.pace.write_delay(self.repo.installation)
    }

    pub fn note_urgent_write(&self) {
        self.github.pace.note_urgent_write(self.repo.installation);
    }

    /// Whether other writes should wait for urgent ones.
    pub fn has_urgent_writes(&self) -> bool {
        self.github.pace.has_urgent_writes(self.repo.installation)
    }

    /// False if the client has only a workflow's token.
    pub fn is_app(&self) -> bool {
        self.github.auth.app_id().is_some()
    }

    /// Whether the user has write access now.
    pub async fn may_write(&self, user: &str) -> Result<bool, GitHubError> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
        }
        let user: String = url::form_urlencoded::byte_serialize(user.as_bytes()).collect();
        match self.github.json::<Access>(self.call(Method::GET, format!("collaborators/{user}/permission"))).await {
            Ok(access) => Ok(matches!(access.permission.as_str(), "admin" | "write")),
            Err(GitHubError::Refused { status: 404, message, .. }) if message.contains("is not a user") => Ok(false),
            Err(error) => Err(error),
        }
    }
}
