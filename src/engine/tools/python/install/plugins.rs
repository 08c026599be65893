//! The pytest plugins that a project configures without declaring them.

use super::project::{Project, lookup};
use super::virtualenv::Virtualenv;
use crate::engine::tools::installs::InstallError;

/// Pairs of a pytest setting and the only plugin that reads it.
const BY_SETTING: [(&str, &str); 2] = [("DJANGO_SETTINGS_MODULE", "pytest-django"), ("asyncio_mode", "pytest-asyncio")];
const INI_SECTIONS: [(&str, &str); 3] =
    [("pytest.ini", "[pytest]"), ("tox.ini", "[pytest]"), ("setup.cfg", "[tool:pytest]")];

/// Installs the pytest plugins that the project configures. Does nothing if the project declares pytest, since it is
/// then responsible for declaring its plugins too.
pub fn install_configured(project: &Project, virtualenv: &Virtualenv) -> Result<(), InstallError> {
    if virtualenv.has_program("pytest") {
        return Ok(());
    }
    let pyproject = project.root.toml("pyproject.toml");
    let is_set = |key: &str| {
        INI_SECTIONS.iter().any(|(file, section)| !project.ini_list(file, section, key).is_empty())
            || ["tool.pytest", "tool.pytest.ini_options"]
                .iter()
                .any(|table| lookup(&pyproject, &format!("{table}.{key}")).is_some())
    };
    let plugins: Vec<&str> = BY_SETTING.iter().filter(|(key, _)| is_set(key)).map(|(_, plugin)| *plugin).collect();
    if !plugins.is_empty() {
        // If this fails, the pytest on `PATH` may still do.
        project.root.attempt(&virtualenv.pip("install").args(plugins))?;
    }
    Ok(())
}
