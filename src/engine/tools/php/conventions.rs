//! PHP in workflows.

use crate::engine::tools::conventions::{CheckCommand, Conventions, Role, no_scripts, plain_test};

pub(super) const CONVENTIONS: Conventions = Conventions {
    toolchains: &[],
    manifests: &["composer.json"],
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
        ["phpunit", ..] | ["php", "artisan", "test", ..] => Some(plain_test()),
        ["composer", "install" | "update", ..] => Some(Role::Install),
        ["phpstan" | "psalm" | "phpcs" | "php-cs-fixer", ..] | ["composer", "validate", ..] => {
            Some(Role::Check(CheckCommand::Other))
        }
        _ => None,
    }
}
