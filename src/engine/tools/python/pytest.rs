use super::{has_section, imports, unittest, with_plugin};
use crate::engine::model::test_run::TestRun;
use crate::engine::model::{RepoPath, TestId};
use crate::engine::tools::adapter::files_of;
use crate::engine::tools::executor::Command;
use crate::engine::tools::package::{is_foreign, shell_words};
use crate::engine::tools::warm::{Loading, WarmPlugin};
use crate::engine::tools::{Chosen, Package, PartialRun, Runner, Tool, ToolContext, ToolError, events};

/// Fewer tests run in one process, even if the workflow uses xdist, since each worker takes time to start.
const MIN_TESTS_FOR_WORKERS: usize = 200;

pub(super) struct Pytest;

static FORK_SERVER: WarmPlugin = WarmPlugin {
    files: &[
        ("sprag_mutants.py", include_str!("sprag_mutants.py")),
        ("sprag_forks.py", include_str!("sprag_forks.py")),
        ("sprag_proofs.py", include_str!("sprag_proofs.py")),
        ("sprag_reuse.py", include_str!("sprag_reuse.py")),
        ("sprag_swaps.py", include_str!("sprag_swaps.py")),
        ("sprag_traces.py", include_str!("sprag_traces.py")),
    ],
    loading: Loading::ByName { option: "-psprag_mutants", search_path: "PYTHONPATH" },
    uses_switches: false,
};

pub(super) fn is_configured(package: &Package) -> bool {
    ["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"].iter().any(|name| package.has(name))
        || has_section(package, "pyproject.toml", "[tool.pytest")
        || has_section(package, "setup.cfg", "[tool:pytest]")
        || has_section(package, "tox.ini", "[pytest]")
}

fn is_test_file(path: &RepoPath) -> bool {
    path.extension() == "py" && (path.stem().starts_with("test_") || path.stem().ends_with("_test"))
}

impl Tool for Pytest {
    fn name(&self) -> &str {
        "pytest"
    }

    fn program(&self) -> &str {
        "pytest"
    }

    fn detect(&self, package: &Package) -> bool {
        let is_own_test = |path: &RepoPath| is_test_file(path) && !is_foreign(path) && !is_example(path);
        package.files().any(is_own_test) || (is_configured(package) && package.nested.is_empty())
    }
}

pub(super) fn is_example(path: &RepoPath) -> bool {
    path.folder_names().next().is_some_and(|top| top.starts_with("example"))
}

impl Runner for Pytest {
    fn run(&self, context: &ToolContext, chosen: Option<&[Chosen]>) -> Result<TestRun, ToolError> {
        let is_for_unittest = unittest::can_run_all(context.package);
        if is_for_unittest && !context.has_program("pytest") && context.runner_options.is_empty() {
            return unittest::Unittest.run(context, chosen);
        }
        let command = Command::new("pytest")
            .env("SPRAG_IS_FOR_UNITTEST", if is_for_unittest { "1" } else { "" })
            .args(&context.runner_options)
            .args(context.package.arguments.flags())
            .args(["-p", "sprag_pytest", "--continue-on-collection-errors", "--maxfail=0"])
            .arg(if context.mode.skips_traces { "--tb=line" } else { "--tb=short" })
            .args(["--show-capture=no", "--color=no", "-o"])
            .arg(format!("cache_dir={}", context.scratch().join("cache").display()))
            .args(context.package.nested.iter().map(|root| format!("--ignore={}", context.package.relative(root))));
        let mut command = with_plugin(context, command, "sprag_pytest.py", include_str!("sprag_pytest.py"))?;
        let is_large = chosen.is_none_or(|chosen| chosen.len() >= MIN_TESTS_FOR_WORKERS);
        if is_large && context.runner_options.is_empty() && !context.mode.runs_only_chosen_tests {
            command = command.env("SPRAG_XDIST_OPTIONS", context.package.arguments.parallelism.join(" "));
        }
        if let Some(chosen) = chosen {
            // If tests were named on the command line, one that no longer exists would stop the whole run.
            let name = |test: &Chosen| node_id(&context.absolute(&test.id.file).display().to_string(), test.id);
            let names: serde_json::Value = chosen.iter().map(name).collect();
            command = command
                .env("SPRAG_CHOSEN", context.write("chosen.json", names.to_string())?.display())
                .args(files_of(context.package, chosen).iter().map(|file| format!("./{file}")));
        } else {
            command = command.args(context.package.arguments.targets_in(context.package));
        }
        events::read(context, &context.run(command)?)
    }

    fn partial_run(&self, context: &ToolContext) -> Option<PartialRun> {
        events::partial_run(context)
    }

    fn warm_plugin(&self) -> Option<&'static WarmPlugin> {
        Some(&FORK_SERVER)
    }

    fn command_line(&self, package: &Package, chosen: &[Chosen]) -> String {
        let folders = imports::source_folders(package);
        let folders: Vec<&str> = folders.iter().map(|folder| package.relative(folder)).collect();
        let path = if folders.is_empty() {
            String::new()
        } else {
            format!("PYTHONPATH={} ", shell_words(&[folders.join(":")]))
        };
        let tests = chosen.iter().map(|test| node_id(package.relative(&test.id.file), test.id));
        let words: Vec<String> = ["python", "-m", "pytest"]
            .map(String::from)
            .into_iter()
            .chain(package.arguments.options.clone())
            .chain(tests)
            .collect();
        package.in_root(&(path + &shell_words(&words)))
    }
}

fn node_id(file: &str, id: &TestId) -> String {
    TestId { file: file.into(), ..id.clone() }.to_string()
}
