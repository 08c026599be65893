//! Rejects, with a specific error, the repository formats that gix would open and then misread.

use super::RepoError;

/// The extensions in gitrepository-layout(5) that gix supports, that are checked separately, or that affect only
/// writers.
const KNOWN_EXTENSIONS: [&str; 10] = [
    "compatObjectFormat",
    "noop",
    "noop-v1",
    "objectFormat",
    "partialClone",
    "preciousObjects",
    "refStorage",
    "relativeWorktrees",
    "submodulePathConfig",
    "worktreeConfig",
];

pub(super) fn check(git: &gix::Repository) -> Result<(), RepoError> {
    let config = git.config_snapshot();
    // Git, too, ignores unknown extensions in version 0.
    if config.integer("core.repositoryFormatVersion").unwrap_or(0) == 0 {
        return Ok(());
    }
    let refs = config.string("extensions.refStorage").map(|format| format.to_string());
    if let Some(format) = refs.filter(|format| format != "files") {
        return Err(RepoError::RefFormat(format));
    }
    let mut names: Vec<String> = Vec::new();
    for section in config.plumbing().sections_by_name("extensions").into_iter().flatten() {
        names.extend(section.value_names());
    }
    match names.into_iter().find(|name| !KNOWN_EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(name))) {
        Some(name) => Err(RepoError::UnknownExtension(name)),
        None => Ok(()),
    }
}
