use super::{Project, Virtualenv};
use crate::engine::tools::executor::Command;
use crate::engine::tools::installs::InstallError;

pub fn install(project: &Project, virtualenv: &Virtualenv) -> Result<(), InstallError> {
    let root = &project.root;
    virtualenv.create(!root.has_program("uv"))?;
    let poetry = |verb: &str| command(verb, virtualenv);
    if !root.has("poetry.lock") {
        // Keeps the versions of an earlier resolution where they still fit.
        root.run(&poetry("lock"))?;
    }
    let extras = [project.useful("tool.poetry.extras"), project.useful("project.optional-dependencies")].concat();
    let groups = project.useful("tool.poetry.group");
    let install =
        poetry("install").arg("--compile").args(project.editable.iter().all(|it| !it.is_root()).then_some("--no-root"));
    let install = install.args(extras.iter().map(|name| format!("--extras={name}")));
    root.run(&install.args(groups.iter().map(|name| format!("--with={name}")))).map(drop)
}

pub fn command(verb: &str, virtualenv: &Virtualenv) -> Command {
    let command = Command::new("poetry").args([verb, "--no-interaction"]).env("POETRY_KEYRING_ENABLED", false);
    command.within(&virtualenv.environment())
}
