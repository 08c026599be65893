//! Recognises Ruby commands in CI workflows: whether each runs tests, installs dependencies, lints or publishes.

use crate::engine::tools::conventions::{CheckCommand, Conventions, Role, no_scripts, plain_test};

pub(super) const CONVENTIONS: Conventions = Conventions {
    toolchains: &[],
    manifests: &["Gemfile"],
    lists_dependencies: |_| false,
    role,
    expand: no_scripts,
    calls_script: |_| false,
    bypassed_launchers: &[],
    install_with: None,
    preparation: |_| None,
};

fn role(words: &[&str]) -> Option<Role> {
    match words {
        ["bundle", "exec", rest @ ..] => role(rest),
        ["rspec", ..] | ["rake", "spec", ..] => Some(plain_test()),
        ["bundle"] | ["bundle", "install", ..] => Some(Role::Install),
        ["rubocop" | "standardrb" | "brakeman", ..] => Some(Role::Check(CheckCommand::Other)),
        ["gem", "push", ..] => Some(Role::Publish),
        _ => None,
    }
}
