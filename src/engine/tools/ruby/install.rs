use crate::engine::tools::executor::{Command, Environment};
use crate::engine::tools::installs::recipe::Recipe;
use crate::engine::tools::installs::{Folder, InstallError};

pub fn install(package: &Folder) -> Result<Environment, InstallError> {
    let mut environment = Environment::default();
    let Some(root) = package.upwards().find(|folder| folder.has("Gemfile")) else { return Ok(environment) };
    // Unlike a bundle path, this keeps the machine's own gems visible, so that they need not be rebuilt.
    environment.set("GEM_HOME", root.tool_path("gems").display());
    environment.set("BUNDLE_GEMFILE", root.inside("Gemfile").display());
    let inputs = root.files(|path| {
        path.file_name().starts_with("Gemfile")
            || ["gemspec", "gem"].contains(&path.extension())
            || [".ruby-version", "version.rb"].contains(&path.file_name())
            || path.is_under(".bundle")
    });
    root.cached(Recipe { inputs, resolution: root.unless_tracked("Gemfile.lock"), ..Recipe::default() }, || {
        let bundle = |verb: &str| Command::new("bundle").arg(verb).within(&environment);
        if !root.attempt(&bundle("check"))?.succeeded() {
            root.run(&bundle("install"))?;
        }
        Ok(Some(vec![root.tool_path("gems"), root.inside("vendor/bundle")]))
    })?;
    Ok(environment)
}
