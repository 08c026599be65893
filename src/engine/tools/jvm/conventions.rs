//! Maven, Gradle and the JDK in workflows and version files.

use crate::engine::tools::conventions::{
    Conventions, Role, TestArguments, ToolchainSources, find_in, no_scripts, or_later,
};

const JDK: ToolchainSources = ToolchainSources {
    files: &[".java-version"],
    actions: &[("actions/setup-java", "java-version")],
    range: |build| {
        let property = r"<(?:java\.version|maven\.compiler\.release)>(?:1\.)?(\d+)<";
        let language = r"JavaLanguageVersion\.of\((\d+)\)";
        find_in(build, "pom.xml", property)
            .map(or_later)
            .or_else(|| find_in(build, "build.gradle", language))
            .or_else(|| find_in(build, "build.gradle.kts", language))
    },
    ..ToolchainSources::named("java")
};

pub(super) const MAVEN: Conventions = Conventions {
    toolchains: &[
        JDK,
        ToolchainSources {
            pinned: |build| find_in(build, ".mvn/wrapper/maven-wrapper.properties", r"apache-maven-([\d.]+)-bin"),
            ..ToolchainSources::named("maven")
        },
    ],
    manifests: &["pom.xml"],
    lists_dependencies: |_| false,
    role: |words| build_role(words, ["mvn", "mvnw"], &["test", "verify", "package", "install"]),
    expand: no_scripts,
    calls_script: |_| false,
    bypassed_launchers: &[],
    install_with: None,
    preparation: |_| None,
};

pub(super) const GRADLE: Conventions = Conventions {
    toolchains: &[
        JDK,
        ToolchainSources {
            actions: &[("gradle/actions/setup-gradle", "gradle-version")],
            pinned: |build| find_in(build, "gradle/wrapper/gradle-wrapper.properties", r"gradle-([\d.]+)-(?:bin|all)"),
            ..ToolchainSources::named("gradle")
        },
    ],
    manifests: &["build.gradle", "build.gradle.kts"],
    lists_dependencies: |_| false,
    role: |words| build_role(words, ["gradle", "gradlew"], &["test", "check", "build"]),
    expand: no_scripts,
    calls_script: |_| false,
    bypassed_launchers: &[],
    install_with: None,
    preparation: |_| None,
};

/// Classifies a Maven or Gradle command. A build that runs no tests counts as an install and needs no step of its own,
/// since running the tests also builds.
fn build_role(words: &[&str], programs: [&str; 2], testing_goals: &[&str]) -> Option<Role> {
    let (program, arguments) = words.split_first()?;
    if !programs.contains(program) {
        return None;
    }
    let has_goal = |goals: &[&str]| arguments.iter().any(|word| goals.contains(&word.rsplit(':').next().unwrap_or("")));
    let skips_tests = arguments.iter().any(|word| word.starts_with("-DskipTests") || word.contains("test.skip"))
        || arguments.windows(2).any(|pair| pair == ["-x", "test"]);
    Some(if has_goal(&["deploy", "publish"]) {
        Role::Publish
    } else if has_goal(testing_goals) && !skips_tests {
        Role::Test(TestArguments { options: properties(arguments), ..TestArguments::default() })
    } else {
        Role::Install
    })
}

/// The project's own properties, such as `-Dspring.profiles.active=ci`. Those of the build tool and its plugins are
/// dropped: they choose tests, stop early or upload. So are Maven's profiles, whose plugins have not been downloaded.
fn properties(arguments: &[&str]) -> Vec<String> {
    const OF_TOOLS: [&str; 10] =
        ["test=", "it.test", "skip", "maven.", "surefire.", "failsafe.", "jacoco.", "sonar.", "org.gradle.", "style."];
    let is_kept = |word: &&&str| {
        let property = word.strip_prefix("-D").or(word.strip_prefix("-P"));
        property.is_some_and(|it| it.contains('=') && !OF_TOOLS.iter().any(|start| it.starts_with(start)))
    };
    arguments.iter().filter(is_kept).map(|word| (*word).to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_projects_own_properties_are_kept() {
        let words = ["verify", "-Pci", "-Dtest=One", "-Dmaven.repo.local=x", "-Dspring.profiles.active=pg", "-Pdb=pg"];
        assert_eq!(properties(&words), ["-Dspring.profiles.active=pg", "-Pdb=pg"]);
    }
}
