//! The version of Ruff that a project runs through pre-commit, and so does not list among its dependencies.

use serde::Deserialize;

use super::virtualenv::Virtualenv;
use crate::engine::tools::installs::{Folder, InstallError};

pub const SETTINGS: &str = ".pre-commit-config.yaml";

/// The hook's arguments that do not change which errors Ruff finds.
const NEUTRAL_ARGUMENTS: [&str; 4] = ["--fix", "--exit-non-zero-on-fix", "--show-fixes", "--unsafe-fixes"];

#[derive(Deserialize)]
struct Settings {
    files: Option<String>,
    exclude: Option<String>,
    repos: Vec<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    repo: String,
    #[serde(default)]
    rev: String,
    hooks: Vec<Hook>,
}

#[derive(Deserialize)]
struct Hook {
    id: String,
    files: Option<String>,
    exclude: Option<String>,
    #[serde(default)]
    args: Vec<String>,
}

/// Installs that version, unless the project's dependencies brought one.
pub fn install_ruff(root: &Folder, virtualenv: &Virtualenv) -> Result<(), InstallError> {
    if let Some(requirement) = ruff_requirement(root).filter(|_| !virtualenv.has_program("ruff")) {
        // If this fails, the report says that Ruff is not installed.
        root.attempt(&virtualenv.pip("install").arg(requirement))?;
    }
    Ok(())
}

/// Such as `ruff==0.6.4`.
pub fn ruff_requirement(root: &Folder) -> Option<String> {
    let text = root.upwards().find_map(|folder| folder.text(SETTINGS))?;
    Some(format!("ruff=={}", ruff_version(&text)?))
}

/// `None` also if the hook checks other files or rules than Ruff's own settings name, since Sprag would then report
/// errors that the project's CI does not.
fn ruff_version(text: &str) -> Option<String> {
    let settings: Settings = serde_saphyr::from_str(text).ok()?;
    let ruff = settings.repos.iter().find(|repository| repository.repo.contains("/ruff-pre-commit"))?;
    let hook = ruff.hooks.iter().find(|hook| hook.id == "ruff" || hook.id == "ruff-check")?;
    let has_filter = [&settings.files, &settings.exclude, &hook.files, &hook.exclude].iter().any(|it| it.is_some());
    if has_filter || !hook.args.iter().all(|argument| NEUTRAL_ARGUMENTS.contains(&argument.as_str())) {
        return None;
    }
    // `pre-commit autoupdate --freeze` writes a commit id, and the version in a comment.
    let frozen = text.lines().filter(|line| line.contains(&ruff.rev)).find_map(|line| line.split_once("# frozen:"));
    let version = frozen.map_or(ruff.rev.as_str(), |(_, version)| version.trim()).trim_start_matches('v');
    let is_number = |part: &str| part.parse::<u32>().is_ok();
    (version.contains('.') && version.split('.').all(is_number)).then(|| version.to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn settings(rev: &str, hook: &str) -> String {
        let local = "- repo: local\n  hooks: [{id: own, entry: make}]";
        format!(
            "repos:\n{local}\n- repo: https://github.com/astral-sh/ruff-pre-commit\n  rev: {rev}\n  hooks: [{hook}]\n"
        )
    }

    #[test]
    fn a_hook_that_only_formats_or_has_its_own_scope_gives_no_version() {
        for hook in ["{id: ruff-format}", "{id: ruff, exclude: ^docs/}", "{id: ruff, args: [--select=I]}"] {
            assert_eq!(ruff_version(&settings("v0.6.4", hook)), None, "{hook}");
        }
        assert_eq!(ruff_version(&settings("main", "{id: ruff}")), None);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_tag_and_a_frozen_commit_give_the_version(version in "0\\.[1-9][0-9]?\\.[0-9]", end in "\r?\n") {
            for rev in [format!("v{version}"), format!("'v{version}' # why"), format!("c0ffee12  # frozen: v{version}")] {
                let text = settings(&rev, "{id: ruff-check, args: [--fix]}").replace('\n', &end);
                prop_assert_eq!(ruff_version(&text), Some(version.clone()));
            }
        }
    }
}
