use super::project::{Purpose, lookup};
use super::{Project, Virtualenv};
use crate::engine::tools::executor::Command;
use crate::engine::tools::installs::InstallError;

pub fn install(project: &Project, virtualenv: &Virtualenv) -> Result<(), InstallError> {
    virtualenv.create(false)?;
    let mut sync = Command::new("uv").args(["sync", "--frozen", "--all-packages", "--compile-bytecode"]);
    // The lock file lists the extras and groups of every member of a workspace.
    let lock = project.root.toml("uv.lock");
    let packages = lock.get("package").and_then(toml::Value::as_array).into_iter().flatten();
    let is_member = |package: &&toml::Value| {
        let folder = ["source.editable", "source.virtual"].iter().find_map(|key| lookup(package, key)?.as_str());
        let members = super::project::texts(lookup(&lock, "manifest.members"));
        folder == Some(".")
            || package.get("name").and_then(toml::Value::as_str).is_some_and(|name| members.contains(&name))
    };
    for member in packages.filter(is_member) {
        for (table, flag) in [("optional-dependencies", "--extra"), ("dev-dependencies", "--group")] {
            let names = member.get(table).and_then(toml::Value::as_table).into_iter().flat_map(|table| table.keys());
            sync = sync.args(names.filter(|name| Purpose::of(name).is_some()).map(|name| format!("{flag}={name}")));
        }
    }
    let groups = project.useful("dependency-groups").into_iter().filter(|_| project.get("project").is_none());
    let sync = sync
        .args(groups.map(|name| format!("--group={name}")))
        .arg("--python")
        .arg(virtualenv.folder.join("bin/python").display());
    let sync = sync.env("UV_PROJECT_ENVIRONMENT", virtualenv.folder.display()).env("UV_PYTHON_DOWNLOADS", "never");
    project.root.run(&sync.within(&virtualenv.environment())).map(drop)
}
