use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum RepoError {
    #[error("{} is not in a git repository. Run Sprag inside one, or pass --repo DIR", .0.display())]
    NotARepository(PathBuf),
    #[error(
        "`{0}` names no commit here. Check its spelling, or fetch it; `git branch -a` and `git tag` list the names"
    )]
    UnknownRevision(String),
    #[error("this repository names its objects by SHA-256. Sprag, like GitHub, needs one that uses SHA-1")]
    NotSha1,
    #[error(
        "this repository keeps its refs in the `{0}` format, which Sprag cannot read. Run `git refs migrate --ref-format=files`, or clone it with `--ref-format=files`"
    )]
    RefFormat(String),
    #[error("this repository needs git's `extensions.{0}`, which Sprag does not know. Run Sprag in a clone without it")]
    UnknownExtension(String),
    #[error(
        "this partial clone lacks objects, and they could not be fetched from `{remote}`: {cause}. Make sure that `git fetch {remote}` works, or clone without --filter"
    )]
    NotFetched { remote: String, cause: String },
    #[error("`{0}` names no commit in this shallow clone. Check its spelling, or run `git fetch --unshallow`")]
    BeyondShallow(String),
    #[error("the repository has no commit yet. Commit something first")]
    Empty,
    #[error("there is no origin/HEAD, main, master or develop to compare with. Pass --base REF")]
    NoBase,
    #[error("`{base}` and `{head}` share no history. Pass another --base")]
    NoMergeBase { base: String, head: String },
    #[error("this shallow clone lacks the merge base of `{base}` and `{head}`. Run `git fetch --unshallow`")]
    TooShallow { base: String, head: String },
    #[error("could not {action}: {cause}. If `git fsck` finds objects missing, fetch them or clone without --filter")]
    Git { action: &'static str, cause: String },
    #[error("could not check out {path}: {cause}")]
    Checkout { path: String, cause: String },
}

pub(super) trait During<T> {
    /// Adds the action that failed to a git error.
    fn during(self, action: &'static str) -> Result<T, RepoError>;
}

impl<T, E: std::fmt::Display> During<T> for Result<T, E> {
    fn during(self, action: &'static str) -> Result<T, RepoError> {
        self.map_err(|cause| RepoError::Git { action, cause: format!("{cause:#}") })
    }
}
