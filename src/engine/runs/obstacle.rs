use serde::{Deserialize, Serialize};

use crate::engine::model::GapKind;
use crate::engine::model::test_run::excerpt;
use crate::engine::tools::executor::{Ending, ExecError};
use crate::engine::tools::installs::InstallError;
use crate::engine::tools::{ToolError, quoted_error};

/// An error that aborts the whole job. It is not caused by the repository's code.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("the work was cancelled")]
    Cancelled,
    #[error(transparent)]
    Executor(#[from] ExecError),
}

/// A tool's result, or why there is none.
pub type Attempt<T> = Result<T, Obstacle>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Obstacle {
    pub kind: ObstacleKind,
    /// A clause, with the remedy where there is one. Names are in backticks.
    pub cause: String,
    /// The end of what the tool printed.
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ObstacleKind {
    Install,
    Missing,
    TimedOut,
    OverLimit,
    Unreadable,
}

impl ObstacleKind {
    pub fn gap_kind(self) -> GapKind {
        match self {
            Self::Install => GapKind::InstallFailed,
            Self::Missing => GapKind::ToolMissing,
            Self::TimedOut => GapKind::TimedOut,
            Self::OverLimit => GapKind::OverLimit,
            Self::Unreadable => GapKind::UnreadableOutput,
        }
    }
}

impl Obstacle {
    pub fn new(kind: ObstacleKind, cause: String, output: &str) -> Self {
        Self { kind, cause, output: excerpt(output, 2_000) }
    }

    pub(super) fn of_install(error: InstallError) -> Result<Self, RunError> {
        match error {
            InstallError::Failed { cause, output } => {
                Ok(Self::new(ObstacleKind::Install, format!("the install failed: {cause}"), &output))
            }
            InstallError::Cancelled => Err(RunError::Cancelled),
            InstallError::Executor(error) => Err(error.into()),
        }
    }

    pub(super) fn of_tool(tool: &str, error: ToolError) -> Result<Self, RunError> {
        let cause = format!("`{tool}` {error}");
        Ok(match error {
            ToolError::Missing | ToolError::MissingProgram(_) => {
                let remedy = "add it to the development dependencies, or install it in `guard.setup`";
                Self::new(ObstacleKind::Missing, format!("{cause}; {remedy}"), "")
            }
            ToolError::Stopped { ending: Ending::Cancelled, .. } => return Err(RunError::Cancelled),
            ToolError::Stopped { ending: Ending::TimedOut(_) | Ending::Stalled(_), output } => {
                Self::new(ObstacleKind::TimedOut, cause, &output)
            }
            ToolError::Stopped { output, .. } => Self::new(ObstacleKind::OverLimit, cause, &output),
            ToolError::Unreadable { output, .. } => {
                Self::new(ObstacleKind::Unreadable, cause + &quoted_error(&output), &output)
            }
            ToolError::Executor(error) => return Err(error.into()),
        })
    }
}
