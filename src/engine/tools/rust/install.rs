use std::path::Path;

use crate::engine::tools::executor::{Command, Environment};
use crate::engine::tools::installs::recipe::Recipe;
use crate::engine::tools::installs::{Folder, InstallError};

/// Cargo with a build folder private to this checkout, whatever the user has set. A shared folder would mix the two
/// sides.
pub fn command(root: &Path) -> Command {
    let target = root.join("target");
    Command::new("cargo").env("CARGO_TARGET_DIR", target.display()).env("CARGO_BUILD_BUILD_DIR", target.display())
}

pub(super) fn install(root: &Folder) -> Result<Environment, InstallError> {
    let names = ["Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml"];
    let inputs = root.files(|path| names.contains(&path.file_name()) || path.folder() == ".cargo");
    let cargo = || command(&root.inside(""));
    root.cached(
        Recipe { inputs, is_additive: true, resolution: root.unless_tracked("Cargo.lock"), ..Recipe::default() },
        || {
            root.run(&cargo().arg("fetch"))?;
            let mut kept = root.in_home(&[".cargo/registry", ".cargo/git"]);
            let lock = root.workspace().text(&root.inside("Cargo.lock")).unwrap_or_default();
            let lock: toml::Table = lock.parse().unwrap_or_default();
            let packages = lock.get("package").and_then(toml::Value::as_array).into_iter().flatten();
            let (foreign, own): (Vec<_>, Vec<_>) = packages.partition(|package| package.get("source").is_some());
            if foreign.is_empty() || root.adds_to_earlier_install() {
                return Ok(Some(kept));
            }
            // Compiled dependencies are the main thing worth caching. If the build fails, the test run reports that.
            root.attempt(&cargo().args(["test", "--workspace", "--no-run"]))?;
            root.attempt(&cargo().args(["check", "--workspace", "--all-targets", "--keep-going"]))?;
            // Cargo compares timestamps, and would wrongly reuse this commit's build for any checkout made earlier.
            let names = own.iter().filter_map(|package| package.get("name")?.as_str());
            if root.attempt(&cargo().arg("clean").args(names.map(|name| format!("--package={name}"))))?.succeeded() {
                kept.push(root.inside("target"));
            }
            Ok(Some(kept))
        },
    )?;
    Ok(Environment::default())
}
