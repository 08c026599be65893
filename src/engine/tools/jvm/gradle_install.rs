use crate::engine::tools::executor::{Command, Environment};
use crate::engine::tools::installs::recipe::Recipe;
use crate::engine::tools::installs::{Folder, InstallError};

/// Set where the repository's wrapper has been found to work.
pub const USES_WRAPPER: &str = "SPRAG_GRADLE_WRAPPER";

/// Resolves what the tests need without compiling, so that a commit that does not build can still be installed.
const RESOLVE: &str = "allprojects { project ->
    project.tasks.create('spragResolve').doLast {
        project.configurations.findAll { it.canBeResolved }.each { configuration ->
            def isNeeded = configuration.name ==~ /(test)?([cC]ompile|[rR]untime)Classpath/
            def artifacts = configuration.incoming.artifactView { view ->
                view.lenient(!isNeeded)
                view.componentFilter { it instanceof org.gradle.api.artifacts.component.ModuleComponentIdentifier }
            }
            try { artifacts.files.files } catch (failure) { if (isNeeded) throw failure }
        }
    }
}
";

/// Gradle without a daemon, which would not outlive the command.
pub fn command(uses_wrapper: bool) -> Command {
    let gradle = if uses_wrapper { Command::new("sh").arg("gradlew") } else { Command::new("gradle") };
    gradle.args(["--no-daemon", "--console=plain", "-Dorg.gradle.configuration-cache=false"])
}

pub(super) fn install(root: &Folder) -> Result<Environment, InstallError> {
    let inputs = root.files(|path| {
        [".gradle", ".gradle.kts", ".lockfile", "gradle.properties"].iter().any(|end| path.as_str().ends_with(end))
            || ["gradle", "buildSrc", "build-logic"].iter().any(|folder| path.is_under(folder))
    });
    let (workspace, wrapper_works) = (root.workspace(), root.tool_path("wrapper-works"));
    root.cached(Recipe { inputs, is_additive: true, ..Recipe::default() }, || {
        let uses_wrapper = root.has("gradlew")
            && root.has("gradle/wrapper/gradle-wrapper.jar")
            && (!root.has_program("gradle") || root.attempt(&command(true).arg("--version"))?.succeeded());
        if uses_wrapper {
            workspace.write(&wrapper_works, b"")?;
        } else {
            workspace.remove(&wrapper_works)?;
        }
        let mut kept = root.in_home(&[".gradle/caches", ".gradle/wrapper"]);
        // Outside a sandbox Gradle fetches what it lacks as it goes.
        if !kept.is_empty() {
            let script = root.tool_path("resolve.gradle");
            workspace.write(&script, RESOLVE.as_bytes())?;
            root.run(&command(uses_wrapper).arg("--init-script").arg(script.display()).arg("spragResolve"))?;
        }
        kept.push(wrapper_works.clone());
        Ok(Some(kept))
    })?;
    let mut environment = Environment::default();
    if workspace.exists(&wrapper_works) && root.has("gradlew") {
        environment.set(USES_WRAPPER, 1);
    }
    Ok(environment)
}
