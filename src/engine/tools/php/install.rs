use crate::engine::tools::executor::{Command, Environment};
use crate::engine::tools::installs::recipe::{InstallSource, Recipe};
use crate::engine::tools::installs::{Folder, InstallError};

pub fn install(package: &Folder) -> Result<Environment, InstallError> {
    let Some(root) = package.upwards().find(|folder| folder.has("composer.json")) else {
        return Ok(Environment::default());
    };
    let config = &root.json("composer.json")["config"];
    let vendor = config["vendor-dir"].as_str().unwrap_or("vendor");
    let programs = config["bin-dir"].as_str().map_or(format!("{vendor}/bin"), str::to_owned);
    let composer =
        |verb: &str| Command::new("composer").args([verb, "--no-interaction"]).env("COMPOSER_ALLOW_SUPERUSER", 1);
    let inputs = root.files(|path| {
        ["composer.json", "composer.lock"].contains(&path.file_name())
            || path.is_under(vendor)
            || path.is_under(&programs)
    });
    let recipe = Recipe { inputs, resolution: root.unless_tracked("composer.lock"), ..Recipe::default() };
    let origin = root.cached(recipe, || {
        if root.has("composer.lock") || !root.workspace().exists(&root.inside("composer.lock")) {
            root.run(&composer("install"))?;
        } else if !root.attempt(&composer("update").arg("--minimal-changes"))?.succeeded() {
            // Before version 2.7, Composer cannot preserve the versions that it chose earlier.
            root.run(&composer("update"))?;
        }
        Ok(Some(vec![root.inside(vendor), root.inside(&programs)]))
    })?;
    if origin == InstallSource::Restored {
        // Regenerate the autoloader, since its class map must list this commit's classes.
        root.run(&composer("dump-autoload"))?;
    }
    Ok(Environment { path: vec![root.inside(&programs)], ..Environment::default() })
}
