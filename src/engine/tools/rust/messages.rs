//! What cargo prints with `--message-format=json`.

use std::path::PathBuf;

use serde::Deserialize;

use crate::engine::tools::executor::{Command, Finished};
use crate::engine::tools::formats::json_lines;
use crate::engine::tools::{ToolContext, ToolError};

#[derive(Deserialize)]
#[serde(tag = "reason", rename_all = "kebab-case")]
enum Line {
    CompilerArtifact(Artifact),
    CompilerMessage { target: CargoTarget, message: Diagnostic },
    BuildFinished { success: bool },
}

#[derive(Deserialize)]
pub struct Artifact {
    pub manifest_path: String,
    pub target: CargoTarget,
    pub profile: Profile,
    pub executable: Option<PathBuf>,
}

#[derive(Deserialize)]
pub struct Profile {
    pub test: bool,
}

#[derive(Deserialize)]
pub struct CargoTarget {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: String,
    #[serde(default)]
    pub doctest: bool,
}

#[derive(Deserialize)]
pub struct Diagnostic {
    pub level: String,
    pub message: String,
    pub code: Option<Code>,
    pub spans: Vec<Span>,
    pub rendered: Option<String>,
}

#[derive(Deserialize)]
pub struct Code {
    pub code: String,
}

#[derive(Deserialize)]
pub struct Span {
    pub file_name: String,
    pub line_start: u32,
    pub column_start: u32,
    pub is_primary: bool,
    pub expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
pub struct Expansion {
    pub span: Span,
}

/// One run of cargo, whose whole output stays in `log`.
pub struct Build {
    pub finished: Finished,
    pub log: PathBuf,
    pub artifacts: Vec<Artifact>,
    pub diagnostics: Vec<(CargoTarget, Diagnostic)>,
    /// `None` if cargo stopped before it began to build.
    pub has_succeeded: Option<bool>,
}

impl Build {
    pub fn run(context: &ToolContext, command: Command) -> Result<Self, ToolError> {
        let finished = context.run(command.stdout_to(Self::log(context)))?;
        Self::read(context, finished)
    }

    pub fn log(context: &ToolContext) -> PathBuf {
        context.scratch().join("cargo.jsonl")
    }

    /// Reads the output of the last run in this context.
    pub fn read(context: &ToolContext, finished: Finished) -> Result<Self, ToolError> {
        let log = Self::log(context);
        let (mut artifacts, mut diagnostics, mut has_succeeded) = (Vec::new(), Vec::new(), None);
        json_lines::read(context, &log, &finished, |message| match message {
            // Ignore everything after the build has finished. It is test output, which may include messages from a
            // nested cargo run.
            _ if has_succeeded.is_some() => {}
            Line::CompilerArtifact(artifact) => artifacts.push(artifact),
            Line::CompilerMessage { target, message } => diagnostics.push((target, message)),
            Line::BuildFinished { success } => has_succeeded = Some(success),
        })?;
        Ok(Self { finished, log, artifacts, diagnostics, has_succeeded })
    }

    pub fn errors(&self) -> impl Iterator<Item = &(CargoTarget, Diagnostic)> + Clone {
        self.diagnostics.iter().filter(|(_, diagnostic)| diagnostic.level.starts_with("error"))
    }
}
