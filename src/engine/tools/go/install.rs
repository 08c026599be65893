use crate::engine::tools::executor::{Command, Environment};
use crate::engine::tools::installs::recipe::Recipe;
use crate::engine::tools::installs::{Folder, InstallError};

pub fn install(module: &Folder) -> Result<Environment, InstallError> {
    let top = module.upwards().find(|folder| folder.has("go.work")).unwrap_or_else(|| module.clone());
    let inputs = top.files(|path| ["go.mod", "go.sum", "go.work", "go.work.sum"].contains(&path.file_name()));
    module.cached(Recipe { inputs, is_additive: true, ..Recipe::default() }, || {
        if !top.has("vendor/modules.txt") {
            module.run(&Command::new("go").args(["mod", "download"]))?;
        }
        let kept = module.in_home(&["go/pkg", ".cache/go-build"]);
        if !kept.is_empty() && !module.adds_to_earlier_install() {
            // Compiles without running. Go's cache is keyed by content, so any commit can reuse it.
            module.attempt(&Command::new("go").args(["test", "-count=1", "-exec=true", "./..."]))?;
        }
        Ok(Some(kept))
    })?;
    Ok(Environment::default())
}
