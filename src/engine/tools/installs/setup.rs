//! The `setup` commands of a repository's settings.

use super::{Ecosystem, Folder, InstallError, Installer};
use crate::engine::model::{CacheKey, RepoPath};
use crate::engine::tools::executor::{Command, Environment};
use crate::engine::tools::python;

/// Runs the `setup` commands. Sprag cannot tell which files they depend on, so it caches only the package managers'
/// downloads, not the installed result.
pub fn run(installer: &Installer, lines: &[String]) -> Result<Environment, InstallError> {
    let mut environment = Environment::default();
    if lines.is_empty() {
        return Ok(environment);
    }
    let root = Folder { installer, ecosystem: python::ECOSYSTEM, path: RepoPath::root() };
    let workspace = root.workspace();
    let folders = || Ecosystem::all().map(|ecosystem| &ecosystem.toolset().folders);
    let downloads: Vec<_> = folders().flat_map(|folders| root.in_home(folders.downloads)).collect();
    environment.path.extend(folders().flat_map(|folders| folders.project_programs).map(|bin| root.inside(bin)));
    environment.path.extend(folders().flat_map(|folders| root.in_home(folders.user_programs)));
    environment.set("POETRY_VIRTUALENVS_IN_PROJECT", true);
    // Otherwise `pip install` would install the base's and the head's dependencies into the host's Python.
    let mentions =
        |names: &[&str]| lines.iter().flat_map(|line| line.split_whitespace()).any(|word| names.contains(&word));
    let virtualenv = (mentions(&["pip", "pip3"]) && !mentions(&["venv", "virtualenv"]))
        .then(|| python::install::Virtualenv::of(&root));
    if let Some(virtualenv) = &virtualenv {
        virtualenv.create(true)?;
        environment.extend(&virtualenv.environment());
    }
    let locks =
        root.files(|path| path.file_name().contains("lock") || ["go.sum", "pom.xml"].contains(&path.file_name()));
    let key = CacheKey::new("downloads", &(lines, locks));
    let is_cached = downloads.is_empty() || workspace.restore(&key);
    for line in lines {
        root.run(&Command::shell(line).within(&environment))?;
    }
    if !is_cached {
        workspace.keep(&key, &downloads);
    }
    virtualenv.map(|virtualenv| virtualenv.borrow_tools()).transpose()?;
    Ok(environment)
}
