//! Imports point one way. `docs/architecture.md` draws the same rules.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// Each module, and the others that it may name.
const ALLOWED: &[(&str, &[&str])] = &[
    ("cli", &["app", "workflow", "report", "config", "store", "sandbox", "engine"]),
    ("app", &["github", "workflow", "report", "config", "store", "sandbox", "engine"]),
    ("github", &["config", "engine::model", "engine::repo"]),
    ("workflow", &["config", "store", "sandbox", "engine"]),
    ("report", &["config", "engine"]),
    ("config", &["engine"]),
    ("store", &["engine"]),
    ("sandbox", &["engine"]),
    ("engine::scan", WITH_SELECTION),
    ("engine::guard", WITH_SELECTION),
    ("engine::scope", WITH_SELECTION),
    ("engine::analyst", BELOW_ANALYSES),
    ("engine::curator", BELOW_ANALYSES),
    ("engine::selection", &["engine::index", "engine::languages", "engine::repo", "engine::model"]),
    ("engine::runs", &["engine::index", "engine::languages", "engine::tools", "engine::repo", "engine::model"]),
    ("engine::index", &["engine::languages", "engine::tools", "engine::repo", "engine::model"]),
    ("engine::languages", &["engine::repo", "engine::model"]),
    ("engine::tools", &["engine::repo", "engine::model"]),
    ("engine::repo", &["engine::model"]),
    ("engine::model", &[]),
];
const BELOW_ANALYSES: &[&str] =
    &["engine::runs", "engine::index", "engine::languages", "engine::tools", "engine::repo", "engine::model"];
const WITH_SELECTION: &[&str] = &[
    "engine::selection",
    "engine::runs",
    "engine::index",
    "engine::languages",
    "engine::tools",
    "engine::repo",
    "engine::model",
];

const UNKNOWN_TO_THE_ENGINE: &str =
    r"(?-u)\b(tokio|axum|octocrab|reqwest|http|sqlx|apalis\w*|std::env|std::process|std::net)::";

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// Each module's path below the crate, and its code without comment lines.
fn modules() -> Vec<(Vec<String>, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let read = |file: PathBuf| {
        let path = file.strip_prefix(&root).unwrap().with_extension("");
        let names = path.iter().map(|name| name.to_string_lossy().into_owned()).filter(|name| name != "mod");
        let text = fs::read_to_string(&file).unwrap();
        (
            names.collect(),
            text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n"),
        )
    };
    sources(&root).into_iter().map(read).collect()
}

/// The paths within the crate that code names, with one level of braces opened.
fn named_paths(module: &[String], code: &str) -> Vec<String> {
    let path =
        Regex::new(r#"(?-u)(?:^|[ (<{&|!\[\n])(crate::|(?:super::)+)((?:\w+::)*)(\{[\w\s:,{}*]*\}|\w+)"#).unwrap();
    let mut paths = Vec::new();
    for found in path.captures_iter(code) {
        let kept =
            if &found[1] == "crate::" { 0 } else { module.len().saturating_sub(found[1].matches("super").count()) };
        let start: String =
            module[..kept].iter().map(|name| format!("{name}::")).chain([found[2].to_owned()]).collect();
        paths.extend(
            found[3]
                .split([',', '{', '}'])
                .map(str::trim)
                .filter(|end| !end.is_empty())
                .map(|end| format!("{start}{end}")),
        );
    }
    paths
}

fn lies_in(path: &str, module: &str) -> bool {
    path == module || path.starts_with(&format!("{module}::"))
}

fn wrong_imports(module: &[String], code: &str) -> Vec<String> {
    let name = module.join("::");
    let Some((own, allowed)) = ALLOWED.iter().find(|(own, _)| lies_in(&name, own)) else {
        assert!(["lib", "main", "engine"].contains(&name.as_str()), "{name} has no place among the layers");
        return Vec::new();
    };
    let is_layer = |path: &String| ALLOWED.iter().any(|(layer, _)| lies_in(path, layer));
    let is_allowed = |path: &String| allowed.iter().chain([own]).any(|layer| lies_in(path, layer));
    let wrong = named_paths(module, code).into_iter().filter(|path| is_layer(path) && !is_allowed(path));
    wrong.map(|path| format!("{name} names {path}")).collect()
}

#[test]
fn imports_point_one_way() {
    let wrong: Vec<String> = modules().iter().flat_map(|(module, code)| wrong_imports(module, code)).collect();
    assert_eq!(wrong, Vec::<String>::new());
}

#[test]
fn each_way_of_writing_a_wrong_import_is_seen() {
    let module = ["engine", "scan", "risk"].map(str::to_owned);
    let wrong = [
        "use crate::engine::guard::Verdict;",
        "use crate::{engine::model, store};",
        "f(super::super::scope::run)",
        "let x = crate::app::X;",
    ];
    assert_eq!(wrong.map(|code| wrong_imports(&module, code).len()), [1; 4]);
    assert_eq!(
        wrong_imports(&module, "use crate::engine::{index, model::Gap};\nuse super::words;"),
        Vec::<String>::new()
    );
}

#[test]
fn the_engine_knows_no_network_database_process_or_environment() {
    let unknown = Regex::new(UNKNOWN_TO_THE_ENGINE).unwrap();
    for (module, code) in modules().iter().filter(|(module, _)| module[0] == "engine") {
        let code = code.split("#[cfg(test)]").next().unwrap_or_default();
        let outside_strings: String = code.split('"').step_by(2).collect();
        // A framework's adapter may be called as the framework is.
        let mut crates = unknown.captures_iter(&outside_strings).map(|found| found[1].to_owned());
        assert_eq!(crates.find(|name| !code.contains(&format!("mod {name};"))), None, "in {}", module.join("::"));
    }
}
