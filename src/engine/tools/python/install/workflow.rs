//! Installs with the commands of a workflow, into the same virtualenv and cache as a detected install.

use super::{Project, Virtualenv, install_detected, native, poetry, restore_or_install};
use crate::engine::tools::conventions::InstallCommand;
use crate::engine::tools::executor::{Command, Environment};
use crate::engine::tools::installs::recipe::Recipe;
use crate::engine::tools::installs::{Folder, InstallError};
use crate::engine::tools::python::conventions::poetry_additions;

pub fn install_with(package: &Folder, commands: &[InstallCommand]) -> Result<Environment, InstallError> {
    let Some(project) = Project::around(package) else {
        return install_without_project(package, commands);
    };
    let virtualenv = Virtualenv::of(&project.root);
    let mut key_parts = Vec::new();
    for command in commands {
        key_parts.push(format!("{command:?}"));
        // A file of requirements may have any name.
        let folder = package.at(command.folder.clone());
        key_parts
            .extend(command.words.iter().filter(|word| word.ends_with(".txt")).filter_map(|file| folder.text(file)));
    }
    restore_or_install(&project, &virtualenv, key_parts, || {
        // Detection comes first because it also brings the checkers, which a test job seldom installs.
        match install_detected(&project, &virtualenv) {
            Err(InstallError::Failed { .. }) if commands.iter().any(installs_project) => {
                package.workspace().remove(&virtualenv.folder)?;
                virtualenv.create(!package.has_program("uv"))?;
            }
            detected => detected?,
        }
        native::install(&project, &virtualenv, || run(package, &virtualenv, commands))
    })?;
    Ok(environment(&virtualenv))
}

/// For a repository whose only list of dependencies is its workflow.
fn install_without_project(package: &Folder, commands: &[InstallCommand]) -> Result<Environment, InstallError> {
    if commands.is_empty() {
        return Ok(Environment::default());
    }
    let virtualenv = Virtualenv::of(package);
    let inputs = package.files(|path| path.extension() == "txt");
    let recipe = Recipe { inputs, key_parts: vec![format!("{commands:?}")], ..Recipe::default() };
    package.cached(recipe, || {
        virtualenv.create(!package.has_program("uv"))?;
        run(package, &virtualenv, commands)?;
        virtualenv.make_local_packages_editable()?;
        virtualenv.borrow_tools()?;
        Ok(Some(vec![virtualenv.folder.clone()]))
    })?;
    Ok(environment(&virtualenv))
}

/// A script that calls `uv run` must find this virtualenv, and leave it as it is.
fn environment(virtualenv: &Virtualenv) -> Environment {
    let mut environment = virtualenv.environment();
    environment.set("UV_PROJECT_ENVIRONMENT", virtualenv.folder.display());
    environment.set("UV_PYTHON", virtualenv.folder.join("bin/python").display());
    environment.set("UV_NO_SYNC", 1);
    environment
}

/// Whether the command has pip install the project or its requirements, not just some more packages.
fn installs_project(command: &InstallCommand) -> bool {
    let is_project = |word: &String| word.starts_with('.') || word.starts_with("-r") || word == "--requirement";
    command.words.iter().any(|word| word == "install") && command.words.iter().skip(1).any(is_project)
}

fn run(package: &Folder, virtualenv: &Virtualenv, commands: &[InstallCommand]) -> Result<(), InstallError> {
    const DROPPED: [&str; 6] =
        ["--system", "--user", "--locked", "--frozen", "--break-system-packages", "--no-cache-dir"];
    for InstallCommand { folder, words } in commands {
        let folder = package.at(folder.clone());
        let Some(verb) = words.iter().position(|word| word == "install" || word == "sync") else { continue };
        if words[0] == "poetry" {
            let arguments: Vec<&str> = words.iter().map(String::as_str).collect();
            let install = poetry::command("install", virtualenv).arg("--no-root");
            folder.run(&install.args(poetry_additions(&arguments)))?;
            continue;
        }
        let command = if words[verb] == "install" {
            // GitHub's runners have a recent pip, but the one that comes with an older Python lacks `--group`.
            if words.iter().any(|word| word.starts_with("--group")) && !package.has_program("uv") {
                folder.run(&virtualenv.pip("install").arg("pip>=25.1"))?;
            }
            virtualenv.pip("install")
        } else {
            let is_locked = folder.upwards().any(|above| above.has("uv.lock"));
            Command::new("uv")
                .args(["sync", "--inexact", "--compile-bytecode"])
                .args(is_locked.then_some("--frozen"))
                .env("UV_PROJECT_ENVIRONMENT", virtualenv.folder.display())
                .env("UV_PYTHON", virtualenv.folder.join("bin/python").display())
        };
        folder.run(&command.args(words[verb + 1..].iter().filter(|word| !DROPPED.contains(&word.as_str()))))?;
    }
    Ok(())
}
