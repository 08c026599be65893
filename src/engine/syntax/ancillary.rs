//! Recognises files that no build or test reads: community files, editor and bot settings, and documentation sites.

use crate::engine::model::RepoPath;
use crate::engine::repo::Snapshot;

/// In lower case, without the extension.
#[rustfmt::skip]
const STEMS: [&str; 24] = [
    "codeowners", "citation", "funding", ".mailmap", ".gitignore", ".git-blame-ignore-revs", ".editorconfig",
    ".all-contributorsrc", ".pre-commit-config", ".gitpod", ".cursorrules", ".zenodo", "renovate", ".renovaterc",
    "dependabot", ".mergify", "codecov", ".codecov", ".readthedocs", "readthedocs", "mkdocs", "crowdin", ".coderabbit",
    "release-drafter",
];
const SETTINGS_EXTENSIONS: [&str; 7] = ["", "yml", "yaml", "json", "json5", "jsonc", "cff"];
#[rustfmt::skip]
const FOLDERS: [&str; 12] = [
    ".vscode", ".idea", ".devcontainer", ".zed", ".fleet", ".cursor", ".settings", "issue_template", "issue_templates",
    "discussion_template", "pull_request_template", "merge_request_templates",
];
/// The settings files of GitHub and its bots, directly in `.github`. Other files in that folder may be used by a
/// workflow.
#[rustfmt::skip]
const GITHUB_STEMS: [&str; 13] = [
    "labeler", "labels", "stale", "release", "config", "settings", "lock", "no-response", "auto_assign", "semantic",
    "secret_scanning", "mergify", "pull_request_template",
];
const SITE_FOLDERS: [&str; 8] = ["website", "site", "www", "docs-site", "docsite", "documentation", "book", "guide"];
/// What marks a folder as the root of a documentation site.
#[rustfmt::skip]
const SITE_MARKERS: [&str; 12] = [
    "docusaurus.config.js", "docusaurus.config.ts", "docusaurus.config.mjs", "mkdocs.yml", "mkdocs.yaml", "book.toml",
    "hugo.toml", "hugo.yaml", "_config.yml", "antora.yml", ".vitepress", ".vuepress",
];

fn is_among(names: &[&str], name: &str) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}

fn is_ancillary_name(path: &RepoPath) -> bool {
    is_among(&STEMS, path.stem()) && SETTINGS_EXTENSIONS.contains(&path.extension())
        || path.extension() == "code-workspace"
        || path.folder_names().any(|folder| is_among(&FOLDERS, folder))
        || path.folder() == ".github" && is_among(&GITHUB_STEMS, path.stem())
}

/// Whether a string in code may be the name of such a file or of its folder.
pub fn may_name(text: &str) -> bool {
    let is_telling = text.starts_with(['.', 'C', 'I']) || text.contains("/.");
    let name = text.trim_end_matches('/').rsplit('/').next().unwrap_or(text);
    is_telling && (name == ".github" || is_among(&FOLDERS, name) || is_among(&STEMS, name.trim_end_matches(".cff")))
}

/// The root of the documentation site that a file belongs to, if it does.
pub fn site_of<'a>(snapshot: &Snapshot, path: &'a RepoPath) -> Option<&'a str> {
    let mut folders =
        path.ancestors().filter(|folder| is_among(&SITE_FOLDERS, folder.rsplit('/').next().unwrap_or("")));
    folders.find(|folder| {
        let mut markers = SITE_MARKERS.iter().map(|marker| format!("{folder}/{marker}"));
        markers.any(|marker| snapshot.contains(&marker) || !snapshot.under(&marker).is_empty())
    })
}

pub fn is_ancillary(snapshot: &Snapshot, path: &RepoPath) -> bool {
    is_ancillary_name(path) || site_of(snapshot, path).is_some()
}
