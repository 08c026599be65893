use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A path below the repository's root, with `/` and without `.` or `..`. The root itself is empty.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RepoPath(Arc<str>);

impl RepoPath {
    /// Takes a path that is already in normal form, as git's are. Use [`Self::join`] for any other.
    pub fn new(path: impl AsRef<str>) -> Self {
        Self(path.as_ref().into())
    }

    pub fn root() -> Self {
        Self::default()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn file_name(&self) -> &str {
        &self.0[self.last_slash().map_or(0, |slash| slash + 1)..]
    }

    /// The file name up to its last dot. A leading dot is part of the name.
    pub fn stem(&self) -> &str {
        let name = self.file_name();
        name.bytes().rposition(|byte| byte == b'.').filter(|&dot| dot > 0).map_or(name, |dot| &name[..dot])
    }

    pub fn extension(&self) -> &str {
        // This is called for every path by every language, so search only from the end.
        let bytes = self.0.as_bytes();
        match bytes.iter().rposition(|byte| matches!(byte, b'.' | b'/')) {
            Some(dot) if bytes[dot] == b'.' && dot > 0 && bytes[dot - 1] != b'/' => &self.0[dot + 1..],
            _ => "",
        }
    }

    /// The folder that holds this path; empty at the top.
    pub fn folder(&self) -> &str {
        &self.0[..self.last_slash().unwrap_or(0)]
    }

    fn last_slash(&self) -> Option<usize> {
        memchr::memrchr(b'/', self.0.as_bytes())
    }

    pub fn parent(&self) -> Self {
        Self::new(self.folder())
    }

    /// Every folder above this path, nearest first and the root last.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        self.0.rmatch_indices('/').map(|(slash, _)| &self.0[..slash]).chain((!self.is_root()).then_some(""))
    }

    /// The names of the folders above this path, outermost first.
    pub fn folder_names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.folder().split('/').filter(|name| !name.is_empty())
    }

    /// Follows a relative path from this folder. `None` if it leaves the repository.
    pub fn join(&self, relative: &str) -> Option<Self> {
        let mut parts: Vec<&str> = Vec::new();
        for part in self.0.split('/').chain(relative.split('/')) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                name => parts.push(name),
            }
        }
        Some(Self::new(parts.join("/")))
    }

    /// This path relative to `folder`, if it is inside it.
    pub fn relative_to(&self, folder: &str) -> Option<&str> {
        match self.0.strip_prefix(folder)? {
            rest if folder.is_empty() || rest.is_empty() => Some(rest),
            rest => rest.strip_prefix('/'),
        }
    }

    pub fn is_under(&self, folder: &str) -> bool {
        self.relative_to(folder).is_some()
    }
}

impl Borrow<str> for RepoPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl From<&str> for RepoPath {
    fn from(path: &str) -> Self {
        Self::new(path)
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

/// A line of a file. Lines start at 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Location {
    pub file: RepoPath,
    pub line: u32,
}

impl Location {
    pub fn new(file: impl Into<RepoPath>, line: u32) -> Self {
        Self { file: file.into(), line }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_folder_is_not_a_prefix_of_a_name() {
        let path = RepoPath::new("src/api/v1.py");
        assert_eq!(path.relative_to("src"), Some("api/v1.py"));
        assert_eq!(path.relative_to("src/ap"), None);
        assert_eq!(path.ancestors().collect::<Vec<_>>(), ["src/api", "src", ""]);
        assert_eq!((RepoPath::new("a/.env").stem(), path.stem(), path.extension()), (".env", "v1", "py"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_joined_path_is_normal_and_inside(relative in r"((\.|\.\.|a|bc|)/){0,6}[a.]{0,2}") {
            if let Some(path) = RepoPath::new("x/y").join(&relative) {
                prop_assert!(path.is_root() || path.as_str().split('/').all(|part| !["", ".", ".."].contains(&part)));
                prop_assert_eq!(RepoPath::root().join(path.as_str()), Some(path));
            }
        }
    }
}
