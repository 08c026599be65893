//! The toolchains and database servers that the engine can ask an executor for.

use std::collections::BTreeMap;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

use super::executor::{Environment, ExecError};
pub use super::version_range::{Version, VersionRange};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolchainRequest {
    /// One of python, node, go, java, maven, gradle, rust, uv, poetry, pnpm, yarn, bun and golangci-lint.
    pub name: String,
    pub version: VersionRange,
    /// The file and line that ask for it.
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Toolchain {
    pub name: String,
    /// In full, such as `3.13.2`.
    pub version: String,
    /// No version in the range could be had, so this is one close to it.
    pub is_neighbour: bool,
    /// What makes a command use it. Empty for the one that is on `PATH` anyway.
    pub environment: Environment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ServiceKind {
    Postgresql,
    Redis,
    Valkey,
    Mysql,
    Mongodb,
}

impl ServiceKind {
    /// As in settings and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Postgresql => "postgresql",
            Self::Redis => "redis",
            Self::Valkey => "valkey",
            Self::Mysql => "mysql",
            Self::Mongodb => "mongodb",
        }
    }

    /// The port that its image listens on.
    pub fn default_port(self) -> u16 {
        match self {
            Self::Postgresql => 5432,
            Self::Redis | Self::Valkey => 6379,
            Self::Mysql => 3306,
            Self::Mongodb => 27017,
        }
    }
}

impl fmt::Display for ServiceKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Postgresql => "PostgreSQL",
            Self::Redis => "Redis",
            Self::Valkey => "Valkey",
            Self::Mysql => "MySQL",
            Self::Mongodb => "MongoDB",
        })
    }
}

/// A server as its image would be started.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServiceRequest {
    pub kind: ServiceKind,
    /// The image's tag, such as `16` or `7.2-alpine`. One without a number means any version.
    pub version: Option<String>,
    /// Names for it besides `localhost`.
    pub hostnames: Vec<String>,
    /// Its ports on the loopback. It also gets its default port, unless another service has that.
    pub ports: Vec<u16>,
    /// The image's variables, such as `POSTGRES_USER`.
    pub variables: BTreeMap<String, String>,
    /// The file and line that ask for it.
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Service {
    pub kind: ServiceKind,
    /// The version that runs, which may be a neighbour of the one asked for.
    pub version: String,
    /// Puts its client programs on `PATH`.
    pub environment: Environment,
}

#[derive(Debug, thiserror::Error)]
pub enum ProvisionError {
    /// One line with the cause and the remedy.
    #[error("{0}")]
    Unavailable(String),
    #[error("cancelled")]
    Cancelled,
    #[error(transparent)]
    Executor(#[from] ExecError),
}

impl From<io::Error> for ProvisionError {
    fn from(error: io::Error) -> Self {
        Self::Executor(error.into())
    }
}
