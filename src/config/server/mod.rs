//! The operator's settings. Each can be a flag, a variable or a key in the settings file, in that order of precedence.

mod credentials;
mod file;
mod grants;
mod limits;
mod stored;

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use secrecy::SecretString;
use url::{Host, Url};

use self::credentials::CredentialSettings;
pub use self::credentials::Credentials;
pub use self::file::WithFile;
pub use self::grants::Grants;
pub use self::limits::Limits;
pub use self::stored::StoredApp;

/// A mistake in the settings. The text gives the cause and the remedy, and never a secret.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ServerSettingsError(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Debug, clap::Args)]
pub struct ServerSettings {
    /// The address to listen on [default: 127.0.0.1:3000; a worker listens only if it is given one]
    #[arg(long, value_name = "ADDRESS", env = "SPRAG_LISTEN", value_parser = address)]
    pub listen: Option<SocketAddr>,
    /// Let `serve` only store webhooks, and leave all jobs to `sprag worker` processes
    #[arg(long, env = "SPRAG_RECEIVE_ONLY", value_parser = clap::builder::FalseyValueParser::new())]
    pub receive_only: bool,
    /// GitHub's API; for Enterprise Server, https://HOST/api/v3
    #[arg(long, value_name = "URL", env = "SPRAG_GITHUB_API_URL", default_value = "https://api.github.com")]
    #[arg(value_parser = api_url)]
    pub github_api_url: Url,
    /// Where state is kept [default: the platform's data folder]
    #[arg(long, value_name = "DIR", env = "SPRAG_DATA_DIR")]
    data_dir: Option<PathBuf>,
    /// postgres://..., to share the work between machines [default: SQLite in the data folder]
    #[arg(long, value_name = "URL", env = "SPRAG_DATABASE_URL", hide_env_values = true)]
    database_url: Option<SecretString>,
    /// The accounts whose repositories may execute code [default: all that installed the App]
    #[arg(long, value_name = "NAMES", env = "SPRAG_ALLOWED_OWNERS", value_delimiter = ',')]
    allowed_owners: Option<Vec<String>>,
    /// A TOML file that gives individual repositories access to private registries
    #[arg(long, value_name = "FILE", env = "SPRAG_GRANTS")]
    grants: Option<PathBuf>,
    /// How many jobs may execute code at the same time [default: half of the cores]
    #[arg(long, value_name = "N", env = "SPRAG_WORKERS")]
    workers: Option<NonZeroUsize>,
    /// How long running jobs may continue after SIGTERM, before they return to the queue
    #[arg(long, value_name = "SECONDS", env = "SPRAG_DRAIN_SECONDS", default_value_t = 15)]
    pub drain_seconds: u64,
    /// How long a process may be unresponsive before another takes over its jobs
    #[arg(long, value_name = "SECONDS", env = "SPRAG_LEASE_SECONDS", default_value_t = 20)]
    #[arg(value_parser = clap::value_parser!(u64).range(3..=3600))]
    pub lease_seconds: u64,
    /// The format of the log, which goes to standard error; RUST_LOG sets its level
    #[arg(long, value_name = "FORMAT", env = "SPRAG_LOG_FORMAT", default_value = "text")]
    pub log_format: LogFormat,
    #[command(flatten)]
    credentials: CredentialSettings,
    #[command(flatten)]
    pub limits: Limits,
}

impl ServerSettings {
    pub fn data_dir(&self) -> Result<PathBuf, ServerSettingsError> {
        let folder = self.data_dir.clone().or_else(|| Some(dirs::data_dir()?.join("sprag")));
        let folder = folder.and_then(|folder| std::path::absolute(folder).ok());
        folder.ok_or_else(|| ServerSettingsError("there is no data folder. Set SPRAG_DATA_DIR".into()))
    }

    /// The credentials from the settings, or else those that the set-up page stored. `None` if there is no App yet.
    pub fn credentials(&self) -> Result<Option<Credentials>, ServerSettingsError> {
        match self.credentials.load()? {
            None => self.stored_app()?.read(),
            given => Ok(given),
        }
    }

    pub fn stored_app(&self) -> Result<StoredApp, ServerSettingsError> {
        Ok(StoredApp::new(&self.data_dir()?, self.github_api_url.clone()))
    }

    /// PostgreSQL's address, or `None` for SQLite.
    pub fn database_url(&self) -> Result<Option<SecretString>, ServerSettingsError> {
        use secrecy::ExposeSecret;
        let Some(url) = credentials::given(&self.database_url) else { return Ok(None) };
        match Url::parse(url.expose_secret()) {
            Ok(parsed) if matches!(parsed.scheme(), "postgres" | "postgresql") => Ok(Some(url)),
            _ => Err(ServerSettingsError(
                "SPRAG_DATABASE_URL is not of the form postgres://USER:PASSWORD@HOST/NAME. Unset it to use SQLite"
                    .into(),
            )),
        }
    }

    pub fn grants(&self) -> Result<Grants, ServerSettingsError> {
        self.grants.as_deref().map_or_else(|| Ok(Grants::default()), Grants::read)
    }

    /// The files that no sandbox may see.
    pub fn secret_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.grants.iter().chain(&self.credentials.private_key_path)
    }

    pub fn workers(&self) -> usize {
        self.workers.map_or_else(|| (cores() / 2).max(1), NonZeroUsize::get)
    }

    /// How many analysis jobs run at once. Each uses all cores, but with two a slow fetch does not block the rest.
    pub fn analysis_slots(&self) -> usize {
        (cores() / 2).max(2)
    }

    pub fn may_execute(&self, owner: &str) -> bool {
        let lists = |owners: &Vec<String>| {
            owners.iter().flat_map(|names| names.split_whitespace()).any(|name| name.eq_ignore_ascii_case(owner))
        };
        self.allowed_owners.as_ref().is_none_or(lists)
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let numeric = text.trim().replacen("localhost:", "127.0.0.1:", 1);
    numeric.parse().map_err(|_| "give an address and a port, such as 127.0.0.1:3000 or 0.0.0.0:3000")
}

pub fn api_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim()).map_err(|cause| format!("{cause}; it looks like https://HOST/api/v3"))?;
    match url.scheme() {
        "https" => Ok(url),
        "http" if is_loopback(&url) => Ok(url),
        _ => Err("tokens are sent there, so it must start with https://".into()),
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        Some(Host::Domain(name)) => name == "localhost",
        None => false,
    }
}
