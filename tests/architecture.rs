//! Imports point one way. `docs/architecture.md` draws the same rules.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// Each module above the engine, and the others that it may name.
const ALLOWED: &[(&str, &[&str])] = &[
    ("cli", &["app", "workflow", "report", "config", "store", "sandbox", "engine"]),
    ("app", &["github", "workflow", "report", "config", "store", "sandbox", "engine"]),
    ("github", &["config", "engine::model", "engine::repo"]),
    ("workflow", &["config", "store", "sandbox", "engine"]),
    ("report", &["config", "engine"]),
    ("config", &["engine"]),
    ("store", &["engine"]),
    ("sandbox", &["engine"]),
];

/// The engine's layers, lowest first. A module may name its own and those of lower layers, but none beside it.
const ENGINE_LAYERS: &[&[&str]] = &[
    &["engine::model"],
    &["engine::repo", "engine::wording"],
    &["engine::syntax", "engine::tools"],
    &["engine::routes", "engine::mutation", "engine::contracts"],
    &["engine::languages"],
    &["engine::index", "engine::plan"],
    &["engine::requirements", "engine::runs"],
    &["engine::selection", "engine::history", "engine::mutation::runner"],
    &["engine::scan", "engine::guard", "engine::scope", "engine::analyst", "engine::curator", "engine::mutants"],
];

/// The App's modules, lowest first. Each may name only itself and those before it.
const APP_LAYERS: &[&str] = &[
    "app::disk",
    "app::manifest",
    "app::metrics",
    "app::shares",
    "app::review",
    "app::publish",
    "app::checks",
    "app::action",
    "app::run",
    "app::analysis",
    "app::local",
    "app::jobs",
    "app::commands",
    "app::tasks",
    "app::events",
    "app::upkeep",
    "app::worker",
    "app::http",
    "app::doctor",
    "app::serve",
];

/// Imports that the order of the layers would allow, but that are not wanted.
const FORBIDDEN: &[(&str, &[&str])] = &[
    ("engine::routes", &["engine::tools"]),
    ("engine::mutation", &["engine::tools"]),
    ("engine::languages", &["engine::tools"]),
    ("engine::selection", &["engine::runs", "engine::tools"]),
    ("engine::analyst", &["engine::selection"]),
    ("engine::curator", &["engine::selection"]),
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

/// The innermost of the listed modules that a path lies in.
fn owner_of(path: &str) -> Option<&'static str> {
    let outer = ALLOWED.iter().map(|(module, _)| *module);
    let listed = outer.chain(ENGINE_LAYERS.iter().flat_map(|layer| layer.iter().copied()));
    listed.filter(|module| lies_in(path, module)).max_by_key(|module| module.len())
}

fn may_name(own: &str, other: &str) -> bool {
    if own == other {
        return true;
    }
    if let Some((_, allowed)) = ALLOWED.iter().find(|(module, _)| *module == own) {
        return allowed.iter().any(|module| lies_in(other, module));
    }
    let height = |module: &str| ENGINE_LAYERS.iter().position(|layer| layer.contains(&module));
    let is_forbidden = FORBIDDEN.iter().any(|(module, others)| *module == own && others.contains(&other));
    height(other).is_some() && height(other) < height(own) && !is_forbidden
}

/// A module's code without its unit tests.
fn product_code<'a>(module: &[String], code: &'a str) -> &'a str {
    if module.last().is_some_and(|name| name == "tests") {
        return "";
    }
    code.split("#[cfg(test)]\nmod tests {").next().unwrap_or_default()
}

fn wrong_imports(module: &[String], code: &str) -> Vec<String> {
    let name = module.join("::");
    let Some(own) = owner_of(&name) else {
        assert!(["lib", "main", "engine", "testing"].contains(&name.as_str()), "{name} has no place among the layers");
        return Vec::new();
    };
    let in_product = named_paths(module, product_code(module, code));
    let is_wrong = |path: &String| {
        // The unit tests of a lower layer need real languages to parse their samples.
        let is_for_samples = lies_in(path, "engine::languages") && !in_product.contains(path);
        owner_of(path).is_some_and(|other| !may_name(own, other)) && !is_for_samples
    };
    named_paths(module, code).into_iter().filter(is_wrong).map(|path| format!("{name} names {path}")).collect()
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

/// The paths that a module of the App names in a layer above its own.
fn upward_app_imports(module: &[String], code: &str) -> Vec<String> {
    let layer = |path: &str| APP_LAYERS.iter().position(|layer| lies_in(path, layer));
    let name = module.join("::");
    let own = layer(&name);
    assert!(own.is_some(), "{name} has no place among the App's layers");
    named_paths(module, code).into_iter().filter(|path| layer(path) > own).collect()
}

#[test]
fn the_apps_imports_point_one_way() {
    for (module, code) in modules().iter().filter(|(module, _)| module[0] == "app" && module.len() > 1) {
        assert_eq!(upward_app_imports(module, code), Vec::<String>::new(), "in {}", module.join("::"));
    }
}

#[test]
fn an_upward_import_in_the_app_is_seen() {
    let module = ["app", "local"].map(str::to_owned);
    let code = "use super::commands::find;\nuse crate::app::jobs::Job;\nuse super::run::Run;";
    assert_eq!(upward_app_imports(&module, code), ["app::commands::find", "app::jobs::Job"]);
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

/// The modules that must work for any language.
const LANGUAGE_NEUTRAL: [&str; 10] =
    ["index", "selection", "requirements", "history", "scan", "scope", "guard", "analyst", "curator", "mutants"];

fn string_literals(code: &str) -> Vec<String> {
    static LITERAL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""((?:[^"\\]|\\.)*)""#).unwrap());
    LITERAL.captures_iter(&code.replace("'\"'", "")).map(|found| found[1].to_owned()).collect()
}

/// What the languages' folders say of themselves.
struct LanguageKnowledge {
    /// Their names, and the entries of their word lists that are not also ordinary words.
    words: BTreeSet<String>,
    node_kind: Regex,
    /// A parser, a language's own module, or a comparison of a node's kind with a literal.
    code: Regex,
}

impl LanguageKnowledge {
    fn read(modules: &[(Vec<String>, String)]) -> Self {
        let is_distinctive = |word: &String| {
            word.len() > 3 && (word.contains(['_', '.', '/']) || word.chars().skip(1).any(char::is_uppercase))
        };
        let mut names = Vec::new();
        let mut words = BTreeSet::new();
        for (module, code) in modules {
            match module.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["engine", "languages", name] if code.contains("impl Language for") => names.push(name.to_owned()),
                ["engine", "languages", _, "conventions"] | ["engine", "languages", _, "dialect", "idioms"] => {
                    words.extend(string_literals(code).into_iter().filter(is_distinctive));
                }
                _ => {}
            }
        }
        let modules = names.join("|");
        let code = format!(r#"tree_sitter|ruff_|languages::(?:{modules})|grammar_kind\(\)(?: [=!]= |\.[a-z_]+\()""#);
        words.extend(names);
        Self {
            words,
            node_kind: Regex::new("^[a-z_]+_(statement|expression|declaration|definition|literal)$").unwrap(),
            code: Regex::new(&code).unwrap(),
        }
    }

    fn found_in(&self, code: &str) -> Vec<String> {
        let mut found = string_literals(code);
        found.retain(|literal| self.words.contains(literal) || self.node_kind.is_match(literal));
        found.extend(self.code.find_iter(code).map(|found| found.as_str().to_owned()));
        found
    }
}

#[test]
fn only_the_languages_folders_know_a_language() {
    let modules = modules();
    let knowledge = LanguageKnowledge::read(&modules);
    for (module, code) in &modules {
        if module[0] == "engine" && module.get(1).is_some_and(|name| LANGUAGE_NEUTRAL.contains(&name.as_str())) {
            let found = knowledge.found_in(product_code(module, code));
            assert!(found.is_empty(), "{} names {found:?}, which belongs in engine::languages", module.join("::"));
        }
    }
}

#[test]
fn each_kind_of_language_knowledge_is_seen() {
    let knowledge = LanguageKnowledge::read(&modules());
    for code in [
        r#"language.name() == "python""#,
        r#"path.file_name() == "go.mod""#,
        r#"module.starts_with("django.db")"#,
        r#"names.contains(&"assumeTrue")"#,
        r#"const KINDS: [&str; 1] = ["lock_statement"];"#,
        r#"node.grammar_kind() == "tuple""#,
        "use crate::engine::languages::java::Java;",
        "use tree_sitter::Node;",
    ] {
        assert_eq!(knowledge.found_in(code).len(), 1, "{code}");
    }
    assert_eq!(knowledge.found_in(r#"progress.step("Reading the tests", None)"#), Vec::<String>::new());
}

/// The traits that a language implements.
const LANGUAGE_TRAITS: [&str; 11] = [
    "Language",
    "Dialect",
    "WebStack",
    "ImportResolver",
    "InexactImports",
    "TestCollector",
    "TestSetup",
    "InlineTests",
    "Fixtures",
    "Doctests",
    "TestFilter",
];

#[test]
fn a_language_has_to_answer_every_question() {
    let modules = modules();
    for name in LANGUAGE_TRAITS {
        let definition = Regex::new(&format!(r"(?s)pub trait {name}[: ][^{{]*\{{(.*?)\n\}}")).unwrap();
        let methods = modules.iter().find_map(|(_, code)| definition.captures(code)).expect(name);
        assert!(!methods[1].contains('{'), "`{name}` has a default method");
    }
}

/// What `find` reports in the product code of each module that `applies` accepts.
fn violations(applies: impl Fn(&str) -> bool, find: impl Fn(&str) -> Vec<String>) -> Vec<String> {
    let mut found = Vec::new();
    for (module, code) in modules() {
        let name = module.join("::");
        if applies(&name) {
            found.extend(find(product_code(&module, &code)).iter().map(|what| format!("{name}: {what}")));
        }
    }
    found
}

fn matches_of(pattern: &Regex, code: &str) -> Vec<String> {
    pattern.find_iter(code).map(|found| found.as_str().to_owned()).collect()
}

fn gaps_worded_in(code: &str) -> Vec<String> {
    static NEW_GAP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\bGap::new\b|\bGap \{\s*(?:kind|message)\s*[:,]").unwrap());
    matches_of(&NEW_GAP, code)
}

#[test]
fn only_wording_words_a_gap() {
    let found = violations(|name| !lies_in(name, "engine::wording"), gaps_worded_in);
    assert_eq!(found, Vec::<String>::new(), "add a cause to engine::wording");
}

fn tests_of_a_gaps_text(code: &str) -> Vec<String> {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        let methods = "contains|starts_with|ends_with|strip_prefix|strip_suffix|find|split";
        Regex::new(&format!(r"gap\s*\.(?:message|kind\.name\(\))\s*(?:[=!]=|\.(?:{methods}))")).unwrap()
    });
    matches_of(&TEST, code)
}

#[test]
fn nothing_branches_on_a_gaps_text() {
    assert_eq!(violations(|_| true, tests_of_a_gaps_text), Vec::<String>::new());
}

const ANALYSES: [&str; 7] = [
    "engine::selection",
    "engine::scan",
    "engine::guard",
    "engine::scope",
    "engine::analyst",
    "engine::curator",
    "engine::mutants",
];

/// Readers and writers of a text format, which hold its phrases and their own errors.
const TEXT_FORMATS: [&str; 4] = [
    "engine::analyst::benchmarks::formats",
    "engine::analyst::fix::patch",
    "engine::analyst::register",
    "engine::curator::scan::deletion",
];

/// Strings with five words in a row, apart from errors, panics and progress.
fn sentences_in(code: &str) -> Vec<String> {
    static EXEMPT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:#\[error|\.expect|unreachable!|\.step)\(\s*(?:&format!\()?"[^"]*""#).unwrap()
    });
    static WORDS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:[A-Za-z`{}']+[,:]? ){4}[a-z`{]").unwrap());
    let mut found = string_literals(&EXEMPT.replace_all(code, ""));
    found.retain(|literal| WORDS.is_match(literal));
    found
}

#[test]
fn the_analyses_build_no_sentences() {
    let is_among = |name: &str, modules: &[&str]| modules.iter().any(|module| lies_in(name, module));
    let found = violations(|name| is_among(name, &ANALYSES) && !is_among(name, &TEXT_FORMATS), sentences_in);
    assert_eq!(found, Vec::<String>::new(), "state a cause, and word it in engine::wording or report");
}

/// Uses of a parser, and regular expressions in a module that reads source text.
fn readings_of_source(code: &str) -> Vec<String> {
    static PARSER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\bGrammar\b|\.grammar\(|\bextract\(|\bSuiteFile\b").unwrap());
    let mut found = matches_of(&PARSER, code);
    if code.contains("source_text(") && code.contains("Regex") {
        found.push("a regular expression beside source text".to_owned());
    }
    found
}

#[test]
fn the_scan_and_the_selection_work_from_facts() {
    let applies = |name: &str| lies_in(name, "engine::scan") || lies_in(name, "engine::selection");
    assert_eq!(violations(applies, readings_of_source), Vec::<String>::new(), "make it a fact");
}

#[test]
fn each_way_of_wording_or_reading_in_the_wrong_place_is_seen() {
    assert_eq!(gaps_worded_in("Gap::new(kind, text); Gap { message, ..gap }; fn f() -> Gap { cause.into() }").len(), 2);
    assert_eq!(tests_of_a_gaps_text(r#"gap.message.contains("x") || gap.kind.name() == "no-map""#).len(), 2);
    assert_eq!(sentences_in(r#"format!("`{path}` was not run today"); x.expect("it is always a valid one")"#).len(), 1);
    assert_eq!(readings_of_source("index.grammar(file); Regex::new(x).is_match(index.source_text(file))").len(), 2);
}
