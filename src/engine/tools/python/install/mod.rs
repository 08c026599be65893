//! Installs a Python project's dependencies into a virtualenv beside the checkout. The project itself is installed in
//! editable mode.

mod native;
mod pip;
mod pipenv;
mod plugins;
mod poetry;
mod pre_commit;
mod project;
mod uv;
mod virtualenv;
mod workflow;

use std::collections::BTreeSet;
use std::path::Path;

pub use project::ini_list;
pub use virtualenv::Virtualenv;
pub use workflow::install_with;

use self::project::Project;
use crate::engine::model::RepoPath;
use crate::engine::tools::executor::Environment;
use crate::engine::tools::installs::recipe::Recipe;
use crate::engine::tools::installs::{Folder, InstallError};

#[rustfmt::skip]
const MANIFESTS: [&str; 12] = [
    "pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "uv.lock", "uv.toml", "poetry.lock", "pdm.lock", "Pipfile",
    "Pipfile.lock", ".python-version", "pytest.ini",
];
/// The extensions of files that a build compiles or generates code from.
#[rustfmt::skip]
const BUILD_INPUT_EXTENSIONS: [&str; 18] = [
    "c", "cc", "cpp", "h", "hpp", "pyx", "pxd", "rs", "f90", "build", "proto", "thrift", "fbs", "capnp", "g4", "i", "ui", "in",
];
const VERSION_FILES: [&str; 6] = ["__init__", "__about__", "__version__", "_version", "version", "VERSION"];

pub fn install(package: &Folder) -> Result<Environment, InstallError> {
    let Some(project) = Project::around(package) else { return Ok(Environment::default()) };
    let virtualenv = Virtualenv::of(&project.root);
    restore_or_install(&project, &virtualenv, Vec::new(), || install_detected(&project, &virtualenv))?;
    Ok(virtualenv.environment())
}

fn install_detected(project: &Project, virtualenv: &Virtualenv) -> Result<(), InstallError> {
    let root = &project.root;
    let install = match () {
        () if root.has("uv.lock") && root.has_program("uv") => uv::install,
        () if project.uses_poetry() && root.has_program("poetry") => poetry::install,
        () => pip::install,
    };
    native::install(project, virtualenv, || install(project, virtualenv))
}

/// Restores the virtualenv from the cache, or else runs `install` and caches the result. `key_parts` holds
/// anything besides the manifests that affects what `install` does.
fn restore_or_install(
    project: &Project,
    virtualenv: &Virtualenv,
    key_parts: Vec<String>,
    install: impl FnOnce() -> Result<(), InstallError>,
) -> Result<(), InstallError> {
    let root = &project.root;
    let mut recipe = recipe(project);
    recipe.key_parts.extend(key_parts);
    root.cached(recipe, || {
        let workspace = root.workspace();
        let before: BTreeSet<_> = workspace.files(&root.inside("")).into_iter().collect();
        install()?;
        virtualenv.make_local_packages_editable()?;
        plugins::install_configured(project, virtualenv)?;
        pre_commit::install_ruff(root, virtualenv)?;
        virtualenv.borrow_tools()?;
        // A build also leaves files among the sources: metadata, a version file, compiled modules.
        let mut kept = workspace.files(&root.inside(""));
        kept.retain(|file| !before.contains(file) && !file.iter().any(|name| name == "__pycache__" || name == ".git"));
        kept.push(virtualenv.folder.clone());
        Ok(Some(kept))
    })?;
    native::note_left_out(project, virtualenv);
    Ok(())
}

pub fn lists_dependencies(path: &RepoPath) -> bool {
    let is_list = path.as_str().contains("requirements") || path.file_name().starts_with("constraints");
    MANIFESTS.contains(&path.file_name())
        || is_list && path.extension() == "txt"
        || path.as_str() == pre_commit::SETTINGS
}

fn recipe(project: &Project) -> Recipe {
    let root = &project.root;
    let mut inputs = root.files(|path| {
        MANIFESTS.contains(&path.file_name())
            || BUILD_INPUT_EXTENSIONS.contains(&path.extension())
            || path.as_str().contains("requirements")
            || path.file_name().starts_with("constraints")
            || ["hatch_build.py", "build.py"].contains(&path.file_name())
    });
    inputs.extend(project.requirements.included.iter().cloned());
    // An editable install records the project's version and top-level modules, so the cache key must include them.
    let is_near_top = |path: &RepoPath| path.folder_names().count() <= 3 && VERSION_FILES.contains(&path.stem());
    let mut key_parts: Vec<String> =
        virtualenv::BORROWED.iter().filter_map(|tool| root.installer.executor.identity(tool)).collect();
    for (path, _) in root.files(is_near_top).into_iter().filter(|_| !project.editable.is_empty()) {
        let text = root.text(path.as_str()).unwrap_or_default();
        let is_version = |line: &&str| path.stem() != "__init__" || line.to_lowercase().contains("version");
        key_parts.extend(text.lines().filter(is_version).map(str::to_owned));
        key_parts.extend((path.folder_names().count() == 1).then(|| path.to_string()));
    }
    key_parts.extend(pre_commit::ruff_requirement(root));
    key_parts.extend(root.installer.executor.identity("cc"));
    let is_locked = root.has("uv.lock") || root.has("poetry.lock");
    let resolution = match project.uses_poetry() && root.has_program("poetry") {
        _ if is_locked => None,
        true => Some(root.inside("poetry.lock")),
        false => Some(root.tool_path(pip::RESOLUTION)),
    };
    Recipe { inputs, key_parts, resolution, is_additive: false, is_generated: Some(is_generated) }
}

/// Whether a file that the install created is generated Python code. Version files do not count, nor do the unchanged
/// copies of modules that setuptools puts in `build/` and `.eggs/`.
fn is_generated(file: &Path) -> bool {
    let is_version = file.file_stem().is_some_and(|stem| stem.to_string_lossy().to_lowercase().contains("version"));
    let is_copy = file.iter().any(|name| name == "build" || name == ".eggs");
    file.extension().is_some_and(|ending| ending == "py") && !is_version && !is_copy
}
