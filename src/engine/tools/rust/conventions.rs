//! Rust in workflows and version files.

use crate::engine::tools::conventions::{
    CheckCommand, Conventions, Role, TestArguments, ToolchainSources, find_in, no_scripts, or_later, pick_options,
};

pub(super) const CONVENTIONS: Conventions = Conventions {
    toolchains: &[ToolchainSources {
        actions: &[
            ("dtolnay/rust-toolchain", "toolchain"),
            ("actions-rs/toolchain", "toolchain"),
            ("actions-rust-lang/setup-rust-toolchain", "toolchain"),
        ],
        pinned: |root| {
            find_in(root, "rust-toolchain.toml", CHANNEL)
                .or_else(|| find_in(root, "rust-toolchain", CHANNEL))
                .or_else(|| find_in(root, "rust-toolchain", r"^([\w.-]+)\s*$"))
        },
        range: |root| find_in(root, "Cargo.toml", r#"(?m)^rust-version\s*=\s*"([\d.]+)""#).map(or_later),
        ..ToolchainSources::named("rust")
    }],
    manifests: &["Cargo.toml"],
    lists_dependencies: |_| false,
    role,
    expand: no_scripts,
    calls_script: |_| false,
    bypassed_launchers: &[],
    install_with: None,
    preparation: |_| None,
};

const CHANNEL: &str = r#"(?m)^channel\s*=\s*["']([^"']+)"#;

fn role(words: &[&str]) -> Option<Role> {
    let is_plugin = |name: &&str| name.starts_with("cargo-") || *name == "grcov";
    match words {
        ["cargo", toolchain, rest @ ..] if toolchain.starts_with('+') => role(&[&["cargo"], rest].concat()),
        ["cargo", "test", rest @ ..] if rest.contains(&"--no-run") => Some(Role::Install),
        ["cargo", "test" | "nextest" | "llvm-cov" | "tarpaulin", rest @ ..] => {
            // The features of one member do not exist for the whole workspace.
            let is_of_member = rest.iter().any(|word| ["-p", "--package", "--manifest-path"].contains(word));
            let arguments: &[&str] = if is_of_member { &[] } else { rest };
            let options = pick_options(arguments, &["--features", "-F"], &["--all-features"]);
            Some(Role::Test(TestArguments { options, ..TestArguments::default() }))
        }
        ["cargo", "fetch" | "build", ..] => Some(Role::Install),
        ["cargo", "fmt", ..] => Some(Role::Check(CheckCommand::Formatter)),
        ["cargo", "bench" | "check" | "clippy" | "doc" | "audit" | "deny", ..] => {
            Some(Role::Check(CheckCommand::Other))
        }
        ["cargo", "publish", rest @ ..] if !rest.contains(&"--dry-run") => Some(Role::Publish),
        // Cargo's plugins run tests or checks, which Sprag does itself, and take minutes to build.
        ["cargo", "install", rest @ ..] if rest.iter().any(is_plugin) => Some(Role::Redundant),
        ["rustup", ..] => Some(Role::Redundant),
        _ => None,
    }
}
