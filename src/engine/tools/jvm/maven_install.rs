use crate::engine::tools::executor::{Command, Environment};
use crate::engine::tools::installs::folder::failure;
use crate::engine::tools::installs::recipe::Recipe;
use crate::engine::tools::installs::{Folder, InstallError};

pub const UNRESOLVED: [&str; 4] =
    ["Could not resolve", "could not be resolved", "Could not transfer", "Non-resolvable"];

/// Maven up to the tests, with the wrapper only where there is no other: it would download one.
pub fn test_command(has_maven: bool, has_wrapper: bool) -> Command {
    let maven = if has_wrapper && !has_maven { Command::new("sh").arg("mvnw") } else { Command::new("mvn") };
    maven.args(["test", "--batch-mode", "--no-transfer-progress", "-Dmaven.test.failure.ignore=true"])
}

pub(super) fn install(root: &Folder) -> Result<Environment, InstallError> {
    let kept = root.in_home(&[".m2/repository", ".m2/wrapper"]);
    // Outside a sandbox Maven fetches what it lacks as it goes.
    if kept.is_empty() {
        return Ok(Environment::default());
    }
    let inputs = root.files(|path| path.file_name() == "pom.xml" || path.is_under(".mvn"));
    root.cached(Recipe { inputs, is_additive: true, ..Recipe::default() }, || {
        // Plugins fetch their parts only when they run, which `dependency:go-offline` misses. So the build runs, and
        // the JVM that would run the tests only prints its version.
        let build = test_command(root.has_program("mvn"), root.has("mvnw"));
        let build = build.args(["--fail-never", "-Dmaven.surefire.debug=-version"]);
        let finished = root.run(&build)?;
        let mut errors = finished.stdout.lines().filter(|line| line.starts_with("[ERROR]"));
        if errors.clone().any(|line| UNRESOLVED.iter().any(|words| line.contains(words))) {
            return Err(failure(&build, &finished));
        }
        let stopped_early = errors.any(|line| line.contains("Failed to execute goal") && !line.contains("surefire"));
        Ok((!stopped_early).then_some(kept))
    })?;
    Ok(Environment::default())
}
