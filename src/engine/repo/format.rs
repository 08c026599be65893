//! Refuses by name the repository formats that gix opens and would then misread.

use super::RepoError;

/// The extensions of gitrepository-layout(5) that gix reads, that are checked apart, or that matter only to writers.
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
