//! Go in workflows and version files.

use crate::engine::tools::conventions::{
    CheckCommand, Conventions, Role, TestArguments, ToolchainSources, find_in, no_scripts, or_later, pick_options,
};

pub(super) const CONVENTIONS: Conventions = Conventions {
    toolchains: &[
        ToolchainSources {
            aliases: &["golang"],
            files: &[".go-version"],
            actions: &[("actions/setup-go", "go-version")],
            // The `go` line is the lowest version that builds the module.
            pinned: |module| find_in(module, "go.mod", r"(?m)^go\s+(\d+\.\d+(?:\.\d+)?)").map(or_later),
            ..ToolchainSources::named("go")
        },
        ToolchainSources {
            actions: &[("golangci/golangci-lint-action", "version")],
            ..ToolchainSources::named("golangci-lint")
        },
    ],
    manifests: &["go.mod"],
    lists_dependencies: |_| false,
    role,
    expand: no_scripts,
    calls_script: |_| false,
    bypassed_launchers: &[],
    install_with: None,
    preparation: |_| None,
};

/// No step that Sprag runs needs these.
const TEST_AND_LINT_TOOLS: [&str; 6] = ["gotestsum", "lint", "staticcheck", "govulncheck", "goveralls", "junit"];

fn role(words: &[&str]) -> Option<Role> {
    match words {
        ["go", "test", arguments @ ..] | ["gotestsum", arguments @ ..] => {
            let arguments: Vec<&str> = arguments.iter().copied().filter(|word| *word != "--").collect();
            Some(Role::Test(TestArguments {
                options: pick_options(&arguments, &["-tags", "--tags", "-p"], &[]),
                filters: pick_options(&arguments, &[], &["-short"]),
                ..TestArguments::default()
            }))
        }
        ["go", "install", tool] if TEST_AND_LINT_TOOLS.iter().any(|name| tool.contains(name)) => Some(Role::Redundant),
        ["go", "mod" | "get", ..] => Some(Role::Install),
        ["go", "build", rest @ ..] if !rest.contains(&"-o") => Some(Role::Check(CheckCommand::Other)),
        // `gofmt` succeeds whatever it finds, and `staticcheck` is not installed.
        ["go", "fmt", ..] | ["gofmt" | "golangci-lint" | "staticcheck" | "govulncheck", ..] => {
            Some(Role::Check(CheckCommand::Other))
        }
        ["go", "vet", ..] => Some(Role::Check(CheckCommand::Linter)),
        ["goreleaser", "release", ..] => Some(Role::Publish),
        _ => None,
    }
}
