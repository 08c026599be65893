use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::{Fetcher, Room};
use crate::engine::model::{Gap, RepoPath};
use crate::engine::repo::{Repository, Snapshot};
use crate::engine::wording::SourceGap;
use crate::sandbox::folder::Folder;

const LONGEST_POINTER: u64 = 1024;

/// What an LFS pointer stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LfsObject {
    sha256: String,
    size: u64,
}

impl LfsObject {
    fn from_pointer(text: &str) -> Option<Self> {
        text.strip_prefix("version https://git-lfs.github.com/spec/v1")?;
        let field = |name: &str| text.lines().find_map(|line| line.strip_prefix(name));
        let sha256 = field("oid sha256:").filter(|hash| hash.len() == 64 && hex::decode(hash).is_ok())?;
        Some(Self { sha256: sha256.to_owned(), size: field("size ")?.parse().ok()? })
    }

    /// The hash of the content, in hexadecimal digits.
    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Where git-lfs keeps it.
    pub fn path(&self, repository: &Repository) -> PathBuf {
        let hash = &self.sha256;
        repository.git_dir().join("lfs/objects").join(&hash[..2]).join(&hash[2..4]).join(hash)
    }

    fn open(&self, repository: &Repository) -> Option<File> {
        File::open(self.path(repository)).ok().filter(|file| file.metadata().is_ok_and(|file| file.len() == self.size))
    }
}

/// Replaces the LFS pointers in the checkout at `at` with their content. Any that cannot be replaced are reported
/// together as one gap.
pub fn fill(
    snapshot: &Snapshot,
    checkout: &Folder,
    at: &RepoPath,
    fetcher: Option<&dyn Fetcher>,
    room: &mut Room,
) -> io::Result<Option<Gap>> {
    let (repository, tracked) = (snapshot.repository(), tracked_paths(snapshot));
    let pointer = |path: &RepoPath| {
        let mut text = String::new();
        checkout.open(Path::new(path.as_str())).ok()?.take(LONGEST_POINTER).read_to_string(&mut text).ok()?;
        Some((path.clone(), LfsObject::from_pointer(&text)?))
    };
    let paths = snapshot.files().map(|entry| &entry.path).filter(|path| tracked.is_match(path.as_str()));
    let pointers: Vec<_> = paths.filter_map(pointer).collect();
    let objects = pointers.iter().map(|(_, object)| object);
    let absent: Vec<_> = objects.filter(|object| object.open(repository).is_none()).cloned().collect();
    let cause = match fetcher {
        Some(fetcher) if !absent.is_empty() => fetcher.lfs_objects(repository, &absent).err(),
        _ => Some("Run `git lfs fetch --all`".into()),
    };
    let mut missing = Vec::new();
    for (path, object) in &pointers {
        match object.open(repository) {
            Some(mut content) => {
                room.take(object.size)?;
                io::copy(&mut content, &mut checkout.create(Path::new(path.as_str()))?)?;
            }
            None => missing.extend(at.join(path.as_str())),
        }
    }
    Ok(missing.first().map(|first| {
        let cause = cause.as_deref().unwrap_or("The server did not send it");
        SourceGap::MissingLfsObjects { first, count: missing.len(), cause }.into()
    }))
}

/// The paths to which a `.gitattributes` gives the LFS filter.
fn tracked_paths(snapshot: &Snapshot) -> GlobSet {
    let mut globs = GlobSetBuilder::new();
    for file in snapshot.files().filter(|entry| entry.path.file_name() == ".gitattributes") {
        let text = snapshot.text(file.path.as_str()).unwrap_or_default();
        for line in text.lines().filter(|line| line.contains("filter=lfs")) {
            let pattern = line.split_whitespace().next().unwrap_or("").replace("[[:space:]]", " ");
            let anywhere = if pattern.contains('/') { "" } else { "**/" };
            let glob = format!("{}/{anywhere}{}", globset::escape(file.path.folder()), pattern.trim_start_matches('/'));
            if let Ok(glob) = GlobBuilder::new(glob.trim_start_matches('/')).literal_separator(true).build() {
                globs.add(glob);
            }
        }
    }
    globs.build().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_a_hash_is_taken_for_an_objects_name(name in "[0-9a-f]{62}([0-9a-f./é]{0,3})", size: u64) {
            let pointer = format!("version https://git-lfs.github.com/spec/v1\r\noid sha256:{name}\r\nsize {size}\r\n");
            let is_hash = name.len() == 64 && name.chars().all(|digit| digit.is_ascii_hexdigit());
            prop_assert_eq!(LfsObject::from_pointer(&pointer), is_hash.then_some(LfsObject { sha256: name, size }));
        }
    }
}
