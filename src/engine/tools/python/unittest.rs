//! The standard library's runner, for tests that pytest would not collect, or where pytest is not installed.

use std::collections::BTreeMap;

use serde_json::json;

use super::{imports, pytest, with_plugin};
use crate::engine::model::RepoPath;
use crate::engine::model::test_run::TestRun;
use crate::engine::tools::executor::Command;
use crate::engine::tools::package::{is_foreign, shell_words};
use crate::engine::tools::{Chosen, Package, PartialRun, Runner, Tool, ToolContext, ToolError, events};

pub(super) const PLUGIN: &str = "sprag_unittest.py";
pub(super) const PLUGIN_SOURCE: &str = include_str!("sprag_unittest.py");

pub(super) struct Unittest;

/// The files that are named like tests, with their sources.
fn candidates(package: &Package) -> impl Iterator<Item = (&RepoPath, String)> {
    let is_candidate = |path: &&RepoPath| {
        let is_named = path.stem().starts_with("test") || path.stem().ends_with("_test");
        path.extension() == "py" && is_named && !is_foreign(path) && !pytest::is_example(path)
    };
    package.files().filter(is_candidate).filter_map(|path| Some((path, package.snapshot.text(path.as_str())?)))
}

/// Scripts and helpers are named like tests too, and importing them could do anything.
fn holds_tests(source: &str) -> bool {
    source.contains("def load_tests(") || (source.contains("class ") && source.contains("def test"))
}

/// Whether there are unittest's tests, and none that needs pytest.
pub(super) fn can_run_all(package: &Package) -> bool {
    let mut has_tests = false;
    for (_, source) in candidates(package) {
        let has_function =
            source.lines().any(|line| line.starts_with("def test_") || line.starts_with("async def test_"));
        let has_plain_class = source.lines().any(|line| line.starts_with("class Test") && !line.contains('('));
        if has_function || has_plain_class || source.contains("import pytest") || source.contains("from pytest") {
            return false;
        }
        has_tests |= source.contains("unittest") && holds_tests(&source);
    }
    has_tests && !pytest::is_configured(package) && package.files().all(|path| path.file_name() != "conftest.py")
}

impl Tool for Unittest {
    fn name(&self) -> &str {
        "unittest"
    }

    fn program(&self) -> &str {
        "python3"
    }

    fn detect(&self, package: &Package) -> bool {
        candidates(package).any(|(_, source)| source.contains("unittest") && holds_tests(&source))
    }
}

impl Runner for Unittest {
    fn run(&self, context: &ToolContext, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let package = context.package;
        // All files load whichever tests run, so that a module has the same name each time.
        let mut files = Vec::new();
        for (path, _) in candidates(package).filter(|(_, source)| holds_tests(source)) {
            let (folder, module) = import_name(package, path);
            files.push(json!({"file": package.relative(path), "folder": folder, "module": module}));
        }
        let names = chosen.map(|chosen| Vec::from_iter(chosen.iter().map(|test| label(package, test))));
        let plan = context.write("plan.json", json!({"files": files, "chosen": names}).to_string())?;
        let command = Command::new("python3").arg(context.scratch().join(PLUGIN).display()).arg(plan.display());
        events::read(context, &context.run(with_plugin(context, command, PLUGIN, PLUGIN_SOURCE)?)?)
    }

    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun> {
        events::partial_run(context)
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        let mut names_by_folder: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for test in chosen {
            names_by_folder.entry(import_name(package, &test.id.file).0).or_default().push(label(package, test));
        }
        if chosen.is_empty() {
            for (path, _) in candidates(package).filter(|(_, source)| holds_tests(source)) {
                let (folder, module) = import_name(package, path);
                names_by_folder.entry(folder).or_default().push(module);
            }
        }
        let sources = imports::source_folders(package);
        let mut commands = Vec::new();
        for (folder, names) in names_by_folder {
            let mut path: Vec<&str> = sources.iter().map(|source| package.relative(source)).collect();
            path.insert(0, folder);
            path.retain(|folder| !folder.is_empty());
            let mut command = format!("python -m unittest {}", shell_words(&names));
            if !path.is_empty() {
                command = format!("PYTHONPATH={} {command}", shell_words(&[path.join(":")]));
            }
            commands.push(command);
        }
        package.in_root(&commands.join(" && "))
    }
}

/// The folder that a file is imported from, which is the nearest without an `__init__.py`, and its module's name there.
fn import_name<'a>(package: &Package, file: &'a RepoPath) -> (&'a str, String) {
    let path = package.relative(file);
    let mut folders = path.rmatch_indices('/').map(|(end, _)| &path[..end]);
    let folder = folders.find(|folder| !package.has(&format!("{folder}/__init__.py"))).unwrap_or_default();
    let module = path[folder.len()..].trim_start_matches('/').trim_end_matches(".py").replace('/', ".");
    (folder, module)
}

/// `tests.CartTests.test_total`
fn label(package: &Package, test: &Chosen) -> String {
    if !test.native_name.is_empty() {
        return test.native_name.to_owned();
    }
    let mut names = vec![import_name(package, &test.id.file).1];
    names.extend(test.id.groups.iter().chain([&test.id.name]).cloned());
    names.join(".")
}
