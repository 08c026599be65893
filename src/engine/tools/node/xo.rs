use super::lint_command::{LintCommand, explained};
use super::manifest::Manifest;
use super::{EXTENSIONS, eslint};
use crate::engine::model::RepoPath;
use crate::engine::tools::context::parse_json;
use crate::engine::tools::{CheckKind, Checker, Finding, Package, Tool, ToolContext, ToolError};

/// The beginnings of its settings files' names.
const SETTINGS: [&str; 2] = ["xo.config.", ".xo-config"];

/// Its default rules follow imports and look at types, so it always sees the whole package.
pub(super) struct Xo;

pub(super) fn command(package: &Package) -> LintCommand {
    LintCommand::of(package, "xo", &[])
}

impl Tool for Xo {
    fn name(&self) -> &str {
        "xo"
    }

    fn program(&self) -> &str {
        "xo"
    }

    fn detect(&self, package: &Package) -> bool {
        SETTINGS.iter().any(|name| package.has_file_starting(name))
            || Manifest::of(package).field("xo").is_some()
            || command(package).is_in_script()
    }
}

impl Checker for Xo {
    fn kind(&self) -> CheckKind {
        CheckKind::Lint
    }

    fn reads(&self, path: &RepoPath) -> bool {
        EXTENSIONS.contains(&path.extension())
    }

    fn is_set_by(&self, path: &RepoPath) -> bool {
        path.file_name() == "package.json" || SETTINGS.iter().any(|name| path.file_name().starts_with(name))
    }

    fn is_slow(&self) -> bool {
        true
    }

    fn check(&self, context: &ToolContext, _: Option<&[RepoPath]>) -> Result<Vec<Finding>, ToolError> {
        let (finished, printed) = command(context.package).run(context, "--reporter=json")?;
        // Plugins may print notices before the report, which is one line.
        let json = printed.lines().rfind(|line| line.starts_with('[')).unwrap_or_default();
        let files = parse_json(json.as_bytes()).map_err(|cause| ToolError::unreadable(&finished, cause))?;
        explained(eslint::findings(context, files), &finished)
    }
}
