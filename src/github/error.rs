use std::time::Duration;

/// `call` is a method and a path. No variant holds a credential.
#[derive(Debug, thiserror::Error)]
pub enum GitHubError {
    /// The call may or may not have had its effect.
    #[error("GitHub did not answer {call}: {cause}")]
    Unavailable { call: String, cause: String },
    #[error("GitHub's rate limit asks for a wait of {} s", .0.as_secs())]
    RateLimited(Duration),
    /// GitHub's spam protection, which answers 422 and does not say how long to wait.
    #[error("GitHub refused {call}, since it was submitted too quickly")]
    TooQuickly { call: String },
    #[error("GitHub refused {call} with {status}: {message}")]
    Refused { call: String, status: u16, message: String },
    #[error("the App's installation is suspended. Its owner can unsuspend it in GitHub's settings")]
    Suspended,
    /// May be temporary, as when this machine's clock is wrong.
    #[error("GitHub gave no token: {0}. Check SPRAG_APP_ID, the private key and the clock")]
    NoToken(String),
    #[error(
        "the App's private key is not an RSA key in PEM form ({0}). Use the file that GitHub's settings page gives"
    )]
    Key(jsonwebtoken::errors::Error),
    #[error("could not set up the connection to GitHub: {0}. Check SSL_CERT_FILE, or install ca-certificates")]
    Client(String),
}

impl GitHubError {
    pub fn is_refusal(&self) -> bool {
        matches!(self, Self::Refused { .. })
    }

    /// Whether the object may be so new that the replica which answered does not have it yet.
    pub fn may_be_lag(&self) -> bool {
        match self {
            Self::Refused { status: 404, .. } => true,
            Self::Refused { status: 422, message, .. } => message.contains("No commit found"),
            _ => false,
        }
    }

    pub fn has_status(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == wanted)
    }
}

/// The innermost cause, which says more than "error sending request".
pub(super) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    root.to_string().lines().next().unwrap_or_default().to_owned()
}
