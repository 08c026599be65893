use super::failsafe;
use super::maven::ALLOW_NO_MATCH;
use crate::engine::tools::executor::{Command, Environment};
use crate::engine::tools::installs::folder::failure;
use crate::engine::tools::installs::recipe::Recipe;
use crate::engine::tools::installs::{Folder, InstallError};

pub const UNRESOLVED: [&str; 4] =
    ["Could not resolve", "could not be resolved", "Could not transfer", "Non-resolvable"];

/// The command that runs Maven up to this phase. It uses the wrapper only if Maven is not installed, since the wrapper
/// would download Maven.
pub fn test_command(phase: &str, has_maven: bool, has_wrapper: bool) -> Command {
    let maven = if has_wrapper && !has_maven { Command::new("sh").arg("./mvnw") } else { Command::new("mvn") };
    maven.args([phase, "--batch-mode", "--no-transfer-progress", "-Dmaven.test.failure.ignore=true"])
}

/// Disables the optimising JIT compiler in Maven's own JVM. Unless the build is large, that JVM exits before the
/// optimisation pays off.
pub fn for_short_run(maven: Command, environment: &Environment) -> Command {
    let options = environment.variables.get("MAVEN_OPTS").map_or("", String::as_str);
    maven.env("MAVEN_OPTS", format!("-XX:TieredStopAtLevel=1 {options}").trim_end())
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
        let build = |phase| {
            let maven = test_command(phase, root.has_program("mvn"), root.has("mvnw")).arg("--fail-never");
            for_short_run(maven, root.installer.environment)
        };
        let mut is_whole = fetch(root, &build("test").arg("-Dmaven.surefire.debug=-version"))?;
        let mut poms = root.files(|path| path.file_name() == "pom.xml").into_iter();
        if poms.any(|(path, _)| root.text(path.as_str()).is_some_and(|pom| failsafe::is_active_in(&pom))) {
            let rest = build(failsafe::PHASE).args([failsafe::NO_UNIT_TESTS, "-Dmaven.failsafe.debug=-version"]);
            is_whole &= fetch(root, &rest.args(ALLOW_NO_MATCH))?;
        }
        Ok(is_whole.then_some(kept))
    })?;
    Ok(Environment::default())
}

/// Runs a build only to download its dependencies. Returns false if the build stopped before the tests.
fn fetch(root: &Folder, build: &Command) -> Result<bool, InstallError> {
    let finished = root.run(build)?;
    let mut errors = finished.stdout.lines().filter(|line| line.starts_with("[ERROR]"));
    if errors.clone().any(|line| UNRESOLVED.iter().any(|words| line.contains(words))) {
        return Err(failure(build, &finished));
    }
    let is_of_tests = |line: &str| line.contains("surefire") || line.contains("failsafe");
    Ok(!errors.any(|line| line.contains("Failed to execute goal") && !is_of_tests(line)))
}
