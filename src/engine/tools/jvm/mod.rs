//! Maven and Gradle. A package is a whole build, with all its modules.

mod gradle;
mod maven;
mod reports;

use super::Toolset;
use super::adapter::reported_by_tools;
use super::installs::Ecosystem;
use super::package::{folders_holding, outermost, without_samples};
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;

const EXTENSIONS: &[&str] = &["java", "kt", "groovy", "scala"];
const GRADLE_FILES: [&str; 4] = ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"];

pub(super) const TOOLSETS: &[Toolset] = &[
    Toolset {
        ecosystem: Ecosystem::Maven,
        extensions: EXTENSIONS,
        roots: |snapshot| builds(snapshot, true),
        broken_manifest: reported_by_tools,
        runners: &[&maven::Maven],
        checkers: &[],
    },
    Toolset {
        ecosystem: Ecosystem::Gradle,
        extensions: EXTENSIONS,
        roots: |snapshot| builds(snapshot, false),
        broken_manifest: reported_by_tools,
        runners: &[&gradle::Gradle],
        checkers: &[],
    },
];

/// A project that keeps both builds is tested once, with Maven.
fn builds(snapshot: &Snapshot, of_maven: bool) -> Vec<RepoPath> {
    let mut roots = outermost(&folders_holding(snapshot, &[&GRADLE_FILES[..], &["pom.xml"]].concat()));
    roots.retain(|root| root.join("pom.xml").is_some_and(|pom| snapshot.contains(pom.as_str())) == of_maven);
    without_samples(roots)
}
