//! JavaScript and TypeScript in workflows and version files.

use serde_json::Value;

use crate::engine::tools::Package;
use crate::engine::tools::conventions::{CheckCommand, Conventions, Role, ToolchainSources, plain_test};
use crate::engine::tools::package::shell_words;

pub(super) const CONVENTIONS: Conventions = Conventions {
    toolchains: &[
        ToolchainSources {
            aliases: &["nodejs"],
            files: &[".nvmrc", ".node-version"],
            actions: &[("actions/setup-node", "node-version")],
            pinned: |package| manifest_field(package, "/volta/node"),
            range: |package| manifest_field(package, "/engines/node"),
            ..ToolchainSources::named("node")
        },
        ToolchainSources {
            actions: &[("pnpm/action-setup", "version")],
            comes_with_install: true,
            ..ToolchainSources::named("pnpm")
        },
        ToolchainSources { comes_with_install: true, ..ToolchainSources::named("yarn") },
        ToolchainSources {
            files: &[".bun-version"],
            actions: &[("oven-sh/setup-bun", "bun-version")],
            ..ToolchainSources::named("bun")
        },
    ],
    manifests: &["package.json"],
    lists_dependencies: super::install::lists_dependencies,
    role,
    expand,
    calls_script: |words| words.first().is_some_and(|program| MANAGERS.contains(program)),
    bypassed_launchers: &[],
    install_with: Some(super::install::install_with),
    preparation: |_| None,
};

const MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
const LINTERS: [&str; 8] = ["eslint", "biome", "xo", "oxlint", "standard", "stylelint", "tsd", "knip"];

fn manifest(package: &Package) -> Option<Value> {
    serde_json::from_str(&package.text("package.json")?).ok()
}

fn manifest_field(package: &Package, pointer: &str) -> Option<(&'static str, String)> {
    Some(("package.json", manifest(package)?.pointer(pointer)?.as_str()?.to_owned()))
}

fn role(words: &[&str]) -> Option<Role> {
    match words {
        ["jest" | "vitest" | "mocha" | "_mocha" | "ava" | "tap" | "borp", ..]
        | ["react-scripts" | "bun", "test", ..]
        | ["npm" | "pnpm" | "yarn", "test" | "t", ..]
        | ["npm" | "pnpm" | "yarn" | "bun" | "turbo", "run", "test", ..] => Some(plain_test()),
        ["node" | "tsx", rest @ ..] if rest.contains(&"--test") => Some(plain_test()),
        ["c8" | "nyc" | "node" | "dotenv", rest @ ..] => {
            let is_runner = |word: &&str| role(&[word.rsplit('/').next().unwrap_or_default()]) == Some(plain_test());
            (rest.iter().any(is_runner) || rest.contains(&"--test")).then(plain_test)
        }
        ["yarn", options @ ..] if options.iter().all(|word| word.starts_with('-')) => Some(Role::CustomInstall),
        [manager, "ci" | "install" | "i" | "clean-install", rest @ ..] if MANAGERS.contains(manager) => {
            install_role(rest)
        }
        ["corepack" | "nvm", ..] | ["npm" | "pnpm" | "yarn", "config" | "cache" | "store", ..] => Some(Role::Redundant),
        ["npm" | "pnpm" | "yarn" | "changeset" | "lerna", "publish", ..] | ["semantic-release", ..] => {
            Some(Role::Publish)
        }
        ["npm" | "pnpm" | "yarn", "audit", ..] | ["commitlint", ..] => Some(Role::Check(CheckCommand::Other)),
        ["prettier", ..] => Some(Role::Check(CheckCommand::Formatter)),
        ["tsc" | "vue-tsc", rest @ ..] if rest.contains(&"--noEmit") => Some(Role::Check(CheckCommand::Linter)),
        [program, ..] if LINTERS.contains(program) => Some(Role::Check(CheckCommand::Linter)),
        _ => None,
    }
}

/// `None` for an install of further packages, which runs as an ordinary step.
fn install_role(arguments: &[&str]) -> Option<Role> {
    let Some(package) = arguments.iter().find(|word| !word.starts_with('-')) else { return Some(Role::CustomInstall) };
    let (name, version) = match package.split_once('@') {
        Some((name, version)) => (name, Some(version.to_owned())),
        None => (*package, None),
    };
    match name {
        "npm" | "corepack" => Some(Role::Redundant),
        _ => MANAGERS.into_iter().find(|manager| *manager == name).map(|manager| Role::Toolchain(manager, version)),
    }
}

fn expand(folder: &Package, words: &[&str]) -> Option<String> {
    let (name, arguments) = match words {
        ["npx" | "bunx" | "cross-env", rest @ ..] | ["pnpm" | "npm" | "yarn", "exec", rest @ ..] => {
            let start = rest.iter().position(|word| !word.starts_with('-'))?;
            let mut command = rest[start..].to_vec();
            // `npx npm@7 ci` is an install like any other.
            command[0] = command[0].split('@').next().filter(|name| MANAGERS.contains(name)).unwrap_or(command[0]);
            return Some(shell_words(&command));
        }
        [manager, "run" | "run-script", name, rest @ ..] | [manager, name, rest @ ..] if MANAGERS.contains(manager) => {
            (*name, rest)
        }
        _ => return None,
    };
    let manifest = manifest(folder)?;
    let scripts = &manifest["scripts"];
    let arguments: Vec<&str> = arguments.iter().copied().filter(|word| *word != "--").collect();
    // pnpm and Yarn also start an installed program by its name.
    let script = scripts[name].as_str().unwrap_or(name);
    let before = scripts[format!("pre{name}")].as_str().unwrap_or_default();
    Some(format!("{before}\n{script} {}", shell_words(&arguments)))
}
