//! Maven's integration tests, which Failsafe runs after the project is packaged.

use std::io;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;

use super::reports::{self, top_class};
use crate::engine::model::test_run::{TestResult, TestRun};
use crate::engine::tools::executor::Finished;
use crate::engine::tools::{Chosen, Package, ToolContext, ToolError};

/// The last phase that they need. `verify` would also sign artifacts and run audits.
pub const PHASE: &str = "post-integration-test";
pub const REPORTS: &str = "failsafe-reports";
/// The prefix of the native name of a test that Failsafe ran. The class name alone is not enough to tell, since a build
/// may assign any class to Failsafe.
const MARK: &str = "failsafe:";
/// `-DskipTests` would skip Failsafe's tests too.
pub const NO_UNIT_TESTS: &str = "-Dtest=NoSuchTest";
/// The second is for Failsafe before version 3.
pub const ALLOW_NO_MATCH: [&str; 2] = ["-Dfailsafe.failIfNoSpecifiedTests=false", "-Dit.failIfNoSpecifiedTests=false"];

const PLUGIN: &str = "maven-failsafe-plugin";

/// The parts of a POM in which naming a plugin does not make it run by default.
static INACTIVE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?s)<!--.*?-->|<pluginManagement>.*?</pluginManagement>|<profiles>.*?</profiles>|<reporting>.*?</reporting>",
    )
    .expect("a valid pattern")
});

/// Whether a plain `mvn verify` runs Failsafe in the module with this POM.
pub fn is_active_in(pom: &str) -> bool {
    pom.contains(PLUGIN) && INACTIVE.replace_all(pom, "").contains(PLUGIN)
}

pub fn is_active(package: &Package) -> bool {
    let poms = package.files().filter(|path| path.file_name() == "pom.xml");
    poms.filter_map(|path| package.snapshot.text(path.as_str())).any(|pom| is_active_in(&pom))
}

pub fn remove_stale(context: &ToolContext) -> io::Result<()> {
    reports::remove_stale(context, REPORTS)?;
    summaries(context).iter().try_for_each(|stale| context.workspace.remove(stale))
}

pub fn read(context: &ToolContext, finished: &Finished) -> Result<TestRun, ToolError> {
    let mut run = reports::read(context, finished, REPORTS)?;
    run.results = run.results.into_iter().map(marked).collect();
    if let Some(error) = error(context) {
        run.cut_short = Some(format!("Failsafe stopped: {}", error.lines().next().unwrap_or_default()));
    }
    Ok(run)
}

/// The classes that were running when a forked JVM died.
pub fn crashed_classes(context: &ToolContext) -> Vec<String> {
    let error = error(context).unwrap_or_default();
    let listed = error.lines().skip_while(|line| *line != "Crashed tests:").skip(1);
    listed.take_while(|line| !line.starts_with(char::is_whitespace)).map(str::to_owned).collect()
}

/// The error that kept Failsafe from running its tests. Before the `verify` phase the build still succeeds, so the
/// error appears only in Failsafe's summary file.
fn error(context: &ToolContext) -> Option<String> {
    let mut texts = summaries(context).into_iter().filter_map(|file| context.workspace.text(&file));
    texts.find_map(|text| {
        let (message, _) = text.split_once("<failureMessage>")?.1.split_once("</failureMessage>")?;
        Some(message.trim().to_owned()).filter(|message| !message.is_empty())
    })
}

fn summaries(context: &ToolContext) -> Vec<PathBuf> {
    let is_tracked = |file: &PathBuf| {
        context.repo_path(&file.to_string_lossy()).is_some_and(|path| context.package.snapshot.contains(path.as_str()))
    };
    let mut files = context.workspace.files(&context.absolute(&context.package.root));
    files.retain(|file| file.ends_with("failsafe-reports/failsafe-summary.xml") && !is_tracked(file));
    files
}

pub fn marked(mut result: TestResult) -> TestResult {
    result.native_name.insert_str(0, MARK);
    result
}

/// Whether Failsafe runs this test. For a test that has not run yet, Failsafe's default class name patterns decide.
pub fn runs(test: &Chosen) -> bool {
    if !test.native_name.is_empty() {
        return test.native_name.starts_with(MARK);
    }
    let class = top_class(test);
    class.starts_with("IT") || class.ends_with("IT") || class.ends_with("ITCase")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plugin_of_the_default_build_is_active() {
        let plugins = format!("<plugins><plugin><artifactId>{PLUGIN}</artifactId></plugin></plugins>");
        let managed = format!("<pluginManagement>{plugins}</pluginManagement>");
        assert!(is_active_in(&format!("<build>{managed}{plugins}</build>")));
        assert!(!is_active_in(&format!("<build>{managed}</build><profiles>{plugins}</profiles><!-- {plugins} -->")));
    }
}
