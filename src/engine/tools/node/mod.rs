//! The tools of JavaScript and TypeScript.

mod ava;
mod biome;
mod borp;
mod bun;
mod conventions;
mod coverage;
mod coverage_gate;
mod eslint;
mod install;
mod jest;
mod known;
mod launch;
mod lines;
mod lint_command;
mod lock_versions;
mod manifest;
mod mocha;
mod node_test;
mod oxlint;
mod script;
mod script_run;
mod script_runner;
mod stacks;
mod steps;
mod tap;
mod titles;
mod tsc;
mod vitest;
mod warm;
mod xo;

use super::Toolset;
use super::package::{folders_holding, without_sample_projects};
use super::toolset::{Folders, Program};
use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;

const EXTENSIONS: &[&str] = &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"];

pub(super) const TOOLSETS: &[Toolset] = &[Toolset {
    name: "node",
    extensions: EXTENSIONS,
    roots,
    broken_manifest: manifest::parse_error,
    unrun_checks: steps::unrun_in_workspace_root,
    install: install::install,
    programs: &[
        Program::required("node", "--version"),
        Program::required("npm", "--version"),
        Program::optional("npx"),
        Program::optional("pnpm"),
        Program::optional("yarn"),
        Program::optional("bun"),
    ],
    hosts: &["registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "nodejs.org/{dist,download/release}/**"],
    folders: Folders {
        downloads: &[".bun/install/cache", ".cache/yarn", ".local/share/pnpm", ".npm"],
        project_programs: &["node_modules/.bin"],
        user_programs: &[],
        builds: &[],
    },
    runners: &[
        &vitest::VITEST,
        &jest::JEST,
        &mocha::MOCHA,
        &node_test::NODE_TEST,
        &ava::AVA,
        &tap::TAP,
        &borp::BORP,
        &bun::BUN,
        &script_runner::TestScript,
    ],
    checkers: &[&tsc::Tsc, &eslint::Eslint, &biome::Biome, &oxlint::Oxlint, &xo::Xo],
    instruments: &[&coverage::JEST, &coverage::VITEST, &coverage::MOCHA],
    line_instrument: Some(&lines::Breakpoints),
    conventions: conventions::CONVENTIONS,
}];

fn roots(snapshot: &Snapshot) -> Vec<RepoPath> {
    let mut roots = folders_holding(snapshot, &["package.json"]);
    // If there is no manifest anywhere, a tool's settings file at the root still indicates a package.
    if roots.is_empty() && snapshot.files().any(|file| EXTENSIONS.contains(&file.path.extension())) {
        roots.push(RepoPath::root());
    }
    without_sample_projects(roots)
}
