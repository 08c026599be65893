//! Maven and Gradle. A package is a whole build, with all its modules.

mod conventions;
mod coverage;
mod failsafe;
mod gradle;
mod gradle_install;
mod lines;
mod maven;
mod maven_install;
mod reports;

use super::Toolset;
use super::package::{folders_holding, outermost, without_sample_projects};
use super::toolset::{Folders, Program, no_test_command, reported_by_tools};
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;

const EXTENSIONS: &[&str] = &["java", "kt", "groovy", "scala"];
const GRADLE_FILES: [&str; 4] = ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"];

pub(super) const TOOLSETS: &[Toolset] = &[
    Toolset {
        name: "maven",
        extensions: EXTENSIONS,
        roots: |snapshot| builds(snapshot, true),
        broken_manifest: reported_by_tools,
        unrun_checks: no_test_command,
        install: maven_install::install,
        programs: &[
            Program::optional("java"),
            Program::required("javac", "-version"),
            Program::required("mvn", "--version"),
        ],
        hosts: &["repo.maven.apache.org", "repo1.maven.org"],
        folders: Folders { downloads: &[".m2/repository"], project_programs: &[], user_programs: &[], builds: &[] },
        runners: &[&maven::Maven],
        checkers: &[],
        instruments: &[&coverage::Agent],
        line_instrument: Some(&lines::LineAgent),
        conventions: conventions::MAVEN,
    },
    Toolset {
        name: "gradle",
        extensions: EXTENSIONS,
        roots: |snapshot| builds(snapshot, false),
        broken_manifest: reported_by_tools,
        unrun_checks: no_test_command,
        install: gradle_install::install,
        programs: &[Program::optional("java"), Program::optional("gradle")],
        hosts: &[
            "plugins.gradle.org",
            "plugins-artifacts.gradle.org",
            "services.gradle.org",
            "downloads.gradle.org",
            "maven.google.com",
            "dl.google.com/{dl/android,android}/maven2/**",
            "repo.maven.apache.org",
            "repo1.maven.org",
        ],
        folders: Folders { downloads: &[".gradle/caches"], project_programs: &[], user_programs: &[], builds: &[] },
        runners: &[&gradle::Gradle],
        checkers: &[],
        instruments: &[&coverage::Agent],
        line_instrument: Some(&lines::LineAgent),
        conventions: conventions::GRADLE,
    },
];

/// A project that has both builds is tested once, with Maven.
fn builds(snapshot: &Snapshot, of_maven: bool) -> Vec<RepoPath> {
    let mut roots = outermost(&folders_holding(snapshot, &[&GRADLE_FILES[..], &["pom.xml"]].concat()));
    roots.retain(|root| root.join("pom.xml").is_some_and(|pom| snapshot.contains(pom.as_str())) == of_maven);
    without_sample_projects(roots)
}
