//! The `setup` commands of a repository's settings.

use super::{Ecosystem, Folder, InstallError, Installer, python};
use crate::engine::model::{CacheKey, RepoPath};
use crate::engine::tools::executor::{Command, Environment};

/// Where package managers keep downloads. Nobody knows what the commands depend on, so only these are cached.
const DOWNLOADS: [&str; 11] = [
    ".cache/composer",
    ".cache/go-build",
    ".cache/pip",
    ".cache/uv",
    ".cache/yarn",
    ".cargo/registry",
    ".gradle/caches",
    ".local/share/pnpm",
    ".m2/repository",
    ".npm",
    "go/pkg",
];

pub fn run(installer: &Installer, lines: &[String]) -> Result<Environment, InstallError> {
    let mut environment = Environment::default();
    if lines.is_empty() {
        return Ok(environment);
    }
    let root = Folder { installer, ecosystem: Ecosystem::Python, path: RepoPath::root() };
    let (workspace, downloads) = (root.workspace(), root.in_home(&DOWNLOADS));
    environment.path =
        [".venv/bin", "venv/bin", "node_modules/.bin", "vendor/bin"].map(|bin| root.inside(bin)).to_vec();
    environment.path.extend(root.in_home(&[".local/bin", "go/bin", ".cargo/bin"]));
    environment.set("POETRY_VIRTUALENVS_IN_PROJECT", true);
    // Or `pip install` would put both sides into the machine's own Python.
    let mentions =
        |names: &[&str]| lines.iter().flat_map(|line| line.split_whitespace()).any(|word| names.contains(&word));
    let virtualenv =
        (mentions(&["pip", "pip3"]) && !mentions(&["venv", "virtualenv"])).then(|| python::Virtualenv::of(&root));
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
