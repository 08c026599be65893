//! Builds the module dependency graph of a Maven or Gradle project. A test runs with the modules that its build file
//! names, and with their dependencies.
//!
//! Any mention of a module counts as a dependency on it, whatever its scope, profile or configuration.

use std::sync::LazyLock;

use regex::Regex;

use crate::engine::languages::builds::BuildGraph;
use crate::engine::model::RepoPath;
use crate::engine::syntax::layout::Sources;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// `None` if the build is neither Maven's nor Gradle's, is both, or takes sources from another module's folder.
pub(super) fn read(sources: &Sources) -> Option<BuildGraph> {
    static FOREIGN_SOURCES: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)(?:<\w*source(?:Directory)?>|srcDirs?\b)[^<\n]*(?:\.\./|rootDir|rootProject|project\()")
    });
    let snapshot = sources.snapshot;
    let texts = |is_wanted: fn(&RepoPath) -> bool| -> Vec<(&RepoPath, String)> {
        let paths = snapshot.files().map(|entry| &entry.path).filter(|path| is_wanted(path));
        let own = paths.filter(|path| !path.folder_names().any(|name| name == "resources"));
        own.filter_map(|path| Some((path, snapshot.text(path.as_str())?))).collect()
    };
    let poms = texts(|path| path.file_name() == "pom.xml");
    let scripts = texts(|path| {
        is_gradle_script(path) || is_build_logic(path) && ["kt", "groovy", "java"].contains(&path.extension())
    });
    if poms.iter().chain(&scripts).any(|(_, text)| FOREIGN_SOURCES.is_match(text)) {
        return None;
    }
    match (poms.is_empty(), scripts.is_empty()) {
        (false, true) => Some(maven(sources, &poms)),
        (true, false) => Some(gradle(sources, &scripts)),
        _ => None,
    }
}

struct Pom {
    artifact: String,
    parent: Option<String>,
    /// The other artifacts that it names, outside `dependencyManagement`.
    named: Vec<String>,
}

impl Pom {
    fn read(text: &str) -> Self {
        static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
            [
                r"(?s)<!--.*?-->|<dependencyManagement>.*?</dependencyManagement>|<exclusions>.*?</exclusions>",
                r"(?s)<parent>.*?</parent>",
                r"(?s)<(?:dependencies|build|profiles|reporting)>.*</(?:dependencies|build|profiles|reporting)>",
                r"<artifactId>\s*([^<]*?)\s*</artifactId>",
            ]
            .map(pattern)
        });
        let [ignored, parent, sections, artifact] = &*PATTERNS;
        let artifacts =
            |text: &str| -> Vec<String> { artifact.captures_iter(text).map(|found| found[1].to_owned()).collect() };
        let text = ignored.replace_all(text, "");
        let own_text = parent.replace(&text, "");
        let mut named = artifacts(&own_text);
        let own = artifacts(&sections.replace(&own_text, "")).pop().or(named.first().cloned()).unwrap_or_default();
        named.retain(|name| *name != own);
        Self { artifact: own, parent: parent.find(&text).and_then(|parent| artifacts(parent.as_str()).pop()), named }
    }
}

fn maven(sources: &Sources, poms: &[(&RepoPath, String)]) -> BuildGraph {
    let mut graph = BuildGraph::by_folder(sources, &Vec::from_iter(poms.iter().map(|(path, _)| path.folder())));
    let poms: Vec<Pom> = poms.iter().map(|(_, text)| Pom::read(text)).collect();
    // A name such as `core-${version}` may match any name that starts with the text before the property.
    let may_be = |name: &str, other: &str| match (name.split_once("${"), other.split_once("${")) {
        (None, None) => name == other,
        (own, others) => {
            let [own, others] = [own.map_or(name, |it| it.0), others.map_or(other, |it| it.0)];
            own.starts_with(others) || others.starts_with(own)
        }
    };
    for (at, pom) in poms.iter().enumerate() {
        // A module inherits its parent's dependencies.
        let is_named =
            |other: &usize| pom.named.iter().chain(&pom.parent).any(|name| may_be(name, &poms[*other].artifact));
        graph.unit_mut(at).dependencies.extend((0..poms.len()).filter(is_named));
    }
    graph
}

fn is_gradle_script(path: &RepoPath) -> bool {
    path.file_name().ends_with(".gradle") || path.file_name().ends_with(".gradle.kts")
}

fn is_build_logic(path: &RepoPath) -> bool {
    path.folder_names().any(|name| ["buildSrc", "build-logic"].contains(&name))
}

/// Normalises a module name by dropping case and separators, so that its project path and its Gradle accessor compare
/// equal.
fn plain(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

fn gradle(sources: &Sources, scripts: &[(&RepoPath, String)]) -> BuildGraph {
    static MENTION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"\bproject\s*\(\s*(?:path\s*[:=]\s*)?(?:["']([^"'$]*)["'])?|\bprojects\.([\w.]+)|["'][\w.-]+:([\w.-]+)[:"']"#,
        )
    });
    let folder_name = |path: &RepoPath| path.folder_names().next_back().map(plain).unwrap_or_default();
    let is_build_file = |path: &RepoPath| {
        let stem = path.file_name().split(".gradle").next().unwrap_or_default();
        is_gradle_script(path) && !is_build_logic(path) && (stem == "build" || plain(stem) == folder_name(path))
    };
    let modules: Vec<&RepoPath> = scripts.iter().map(|(path, _)| *path).filter(|path| is_build_file(path)).collect();
    let names: Vec<String> = modules.iter().map(|path| folder_name(path)).collect();
    let mut graph = BuildGraph::by_folder(sources, &Vec::from_iter(modules.iter().map(|path| path.folder())));
    for (path, text) in scripts.iter().filter(|(path, _)| !path.file_name().starts_with("settings.")) {
        // A build file may configure the modules below it, and any other script may be applied to every module.
        let folder = if is_build_file(path) { path.folder() } else { "" };
        let configures_others =
            !is_build_file(path) || ["subprojects", "allprojects", "configure("].iter().any(|it| text.contains(it));
        let mut dependencies = Vec::new();
        let mut is_open = false;
        let mut has_project_block = false;
        for found in MENTION.captures_iter(text) {
            let parts = found.iter().skip(1).flatten().flat_map(|name| name.as_str().split([':', '.'])).map(plain);
            let parts: Vec<String> = parts.collect();
            let named: Vec<usize> = (0..names.len()).filter(|&at| parts.contains(&names[at])).collect();
            is_open |= found.get(3).is_none() && !named.iter().any(|&at| parts.last() == Some(&names[at]));
            has_project_block |= text[found.get_match().end()..].trim_start_matches([')', ' ']).starts_with('{');
            dependencies.extend(named.into_iter().filter(|&at| !names[at].is_empty() || parts.concat().is_empty()));
        }
        let applies =
            |module: &RepoPath| module == *path || (configures_others || has_project_block) && module.is_under(folder);
        for at in (0..modules.len()).filter(|&at| applies(modules[at])) {
            graph.unit_mut(at).dependencies.extend(&dependencies);
            graph.unit_mut(at).is_open |= is_open;
        }
    }
    graph
}
