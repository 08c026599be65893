//! The tools of Python.

mod conventions;
mod coverage;
mod django;
mod imports;
pub(super) mod install;
mod lines;
mod mypy;
mod pylint;
mod pyright;
mod pytest;
mod ruff;
mod task_runners;
mod tox;
mod unittest;

use super::executor::Command;
use super::package::{folders_holding, without_sample_projects};
use super::toolset::{BuildFolder, Folders, Program, no_test_command};
use super::{Ecosystem, Package, ToolContext, ToolError, Toolset, events};
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;

pub(super) const TOOLSETS: &[Toolset] = &[Toolset {
    name: "python",
    extensions: &["py"],
    roots,
    broken_manifest,
    unrun_checks: no_test_command,
    install: install::install,
    programs: &[
        Program::required("python3", "--version"),
        Program::optional("pip"),
        Program::optional("uv"),
        Program::optional("poetry"),
    ],
    hosts: &["pypi.org", "pypi.python.org", "files.pythonhosted.org"],
    folders: Folders {
        downloads: &[".cache/pip", ".cache/uv"],
        project_programs: &[".venv/bin", "venv/bin"],
        user_programs: &[".local/bin"],
        builds: &[BuildFolder::OfFolder { name: "__pycache__" }],
    },
    runners: &[&django::Django, &pytest::Pytest, &unittest::Unittest],
    checkers: &[&mypy::Mypy, &pyright::Pyright, &ruff::Ruff, &pylint::Pylint],
    instruments: &[&coverage::CoveragePy],
    line_instrument: Some(&lines::Probes),
    conventions: conventions::CONVENTIONS,
}];

pub(super) const ECOSYSTEM: Ecosystem = Ecosystem(&TOOLSETS[0]);

const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];

fn roots(snapshot: &Snapshot) -> Vec<RepoPath> {
    let signs = [MANIFESTS.as_slice(), &["pytest.ini", "tox.ini", "manage.py", "requirements.txt", "Pipfile"]].concat();
    let mut roots = folders_holding(snapshot, &signs);
    // A folder with `__init__.py` is not a project root: `setup.py` and `manage.py` are ordinary modules there.
    roots.retain(|root| root.is_root() || !snapshot.contains(&format!("{root}/__init__.py")));
    let is_python = |folder: &RepoPath| snapshot.under(folder.as_str()).iter().any(|at| is_source(&at.path));
    roots.push(RepoPath::root());
    roots.retain(is_python);
    roots.sort();
    roots.dedup();
    let configured: Vec<RepoPath> = roots.iter().filter(|root| is_pytest_root(snapshot, root)).cloned().collect();
    // A pytest configuration applies to every package below it that has none of its own.
    let is_under_pytest_root = |root: &RepoPath| configured.iter().any(|above| root.is_under(above.as_str()));
    roots.retain(|root| configured.contains(root) || !is_under_pytest_root(root));
    without_sample_projects(roots)
}

fn broken_manifest(package: &Package) -> Option<(RepoPath, String)> {
    let text = package.text("pyproject.toml")?;
    let error = text.parse::<toml::Table>().err()?;
    let offset = error.span().map_or(0, |span| span.start);
    let line = text.bytes().take(offset).filter(|byte| *byte == b'\n').count() + 1;
    Some((package.path("pyproject.toml"), format!("{} at line {line}", error.message().trim())))
}

fn is_pytest_root(snapshot: &Snapshot, root: &RepoPath) -> bool {
    pytest::is_configured(&Package::new(snapshot, root.clone()))
}

fn is_source(path: &RepoPath) -> bool {
    matches!(path.extension(), "py" | "pyi")
}

/// Whether a settings file has a section whose header starts with this prefix.
fn has_section(package: &Package, file: &str, header: &str) -> bool {
    package.text(file).is_some_and(|text| text.lines().any(|line| line.trim_start().starts_with(header)))
}

/// Sets up a command's environment so that Python can import one of Sprag's plugins and this checkout's own code.
fn with_plugin(context: &ToolContext, command: Command, name: &str, source: &str) -> Result<Command, ToolError> {
    context.write("sprag_events.py", include_str!("sprag_events.py"))?;
    context.write(name, source)?;
    let path = format!("{}:{}", imports::search_path(context), context.scratch().display());
    let command = command.watched(events::watch(context).with_stack_dump());
    let mut command = command.env("PYTHONPATH", path).env(events::VARIABLE, events::file(context).display());
    if !context.environment.variables.contains_key("PYTHONHASHSEED") {
        command = command.env("PYTHONHASHSEED", 1);
    }
    Ok(match context.package.snapshot.repository().work_dir() {
        Some(checkout) => command.env("SPRAG_USER_CHECKOUT", checkout.display()),
        None => command,
    })
}
