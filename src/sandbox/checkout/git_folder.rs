//! A `.git` for a scratch checkout, since builds and tests ask git for the version, the files or the top folder.
//!
//! It borrows the repository's objects and copies its tags. It has none of its configuration, remotes or hooks.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use gix::ObjectId;
use gix::index::entry::Stat;

use crate::engine::repo::Snapshot;

/// A folder of objects, and those that it borrows from in turn.
pub fn with_alternates(objects: PathBuf) -> Vec<PathBuf> {
    let listed = fs::read_to_string(objects.join("info/alternates")).unwrap_or_default();
    let mut folders: Vec<_> = listed.lines().filter_map(|line| objects.join(line).canonicalize().ok()).collect();
    folders.insert(0, objects);
    folders
}

pub fn write(snapshot: &Snapshot, checkout: &Path, object_folders: &[PathBuf]) -> io::Result<()> {
    let (source, git) = (snapshot.repository().git_dir(), checkout.join(".git"));
    for folder in ["hooks", "objects/info", "refs/heads", "refs/tags"] {
        fs::create_dir_all(git.join(folder))?;
    }
    fs::write(git.join("HEAD"), format!("{}\n", snapshot.commit()))?;
    fs::write(git.join("config"), "[core]\n\trepositoryformatversion = 0\n\tbare = false\n[gc]\n\tauto = 0\n")?;
    let alternates: Vec<String> = object_folders.iter().map(|folder| format!("{}\n", folder.display())).collect();
    fs::write(git.join("objects/info/alternates"), alternates.concat())?;
    if snapshot.repository().is_shallow() {
        fs::copy(source.join("shallow"), git.join("shallow"))?;
    }
    write_tags_and_index(snapshot, &source, checkout).map_err(|error| io::Error::other(error.to_string()))
}

fn write_tags_and_index(snapshot: &Snapshot, source: &Path, checkout: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let source = gix::open_opts(source, gix::open::Options::isolated())?;
    let mut tags = String::new();
    for tag in source.references()?.tags()?.flatten() {
        if let Some(id) = tag.try_id() {
            writeln!(tags, "{id} {}", tag.name().as_bstr())?;
        }
    }
    fs::write(checkout.join(".git/packed-refs"), tags)?;

    let tree = source.find_commit(ObjectId::from(snapshot.commit().0))?.tree_id()?;
    let mut index = source.index_from_tree(&tree)?;
    for (entry, path) in index.entries_mut_with_paths() {
        let file = gix::index::fs::Metadata::from_path_no_follow(&checkout.join(path.to_string()));
        entry.stat = file.ok().and_then(|file| Stat::from_fs(&file).ok()).unwrap_or_default();
    }
    let mut bytes = Vec::new();
    index.write_to(&mut bytes, gix::index::write::Options::default())?;
    Ok(fs::write(checkout.join(".git/index"), bytes)?)
}
