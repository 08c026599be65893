//! GitHub: its REST API and its git. There is no call here that merges or approves.

mod actions;
mod auth;
mod checks;
mod client;
mod comments;
mod deliveries;
mod error;
mod fetch;
mod lfs;
mod pace;
mod proposals;
mod pulls;
mod registration;
mod repo;
mod retry;
mod reviews;
mod transport;

pub use actions::{Artifact, WorkflowRun};
pub use checks::{Annotation, Button, CheckRun, CheckUpdate, Output};
pub use client::GitHub;
pub use comments::Comment;
pub use error::GitHubError;
pub use fetch::{FetchError, Mirror, Remote};
pub use lfs::LfsDownload;
pub use proposals::{Proposal, ProposalState, Proposed, ProposedFile};
pub use pulls::{HeadOwner, Pull};
pub use registration::{CreatedApp, Permissions, Registration};
pub use repo::{Repo, RepoApi, RepoJson};
pub use reviews::{FirstLine, NewReviewComment, ReviewComment};
