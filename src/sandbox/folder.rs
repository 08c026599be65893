//! File operations in a folder that untrusted code can write to. None of them follows a link.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, mkdirat, openat, statat, unlinkat};
use rustix::io::Errno;

const FOLDER: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

pub struct Folder(pub PathBuf);

impl Folder {
    /// Opens the folder that holds `path`, one name at a time.
    fn parent<'a>(&self, path: &'a Path, creates: bool) -> io::Result<(OwnedFd, &'a OsStr)> {
        let outside = || io::Error::other(format!("{} is not inside the checkout", path.display()));
        let names = path.components().filter(|part| *part != Component::CurDir).map(|part| match part {
            Component::Normal(name) => Ok(name),
            _ => Err(outside()),
        });
        let mut names = names.collect::<io::Result<Vec<_>>>()?;
        let last = names.pop().ok_or_else(outside)?;
        let mut folder = rustix::fs::open(&self.0, FOLDER, Mode::empty())?;
        for name in names {
            if creates {
                mkdirat(&folder, name, Mode::from_raw_mode(0o755)).or_else(ignoring(Errno::EXIST))?;
            }
            folder = openat(&folder, name, FOLDER, Mode::empty())?;
        }
        Ok((folder, last))
    }

    /// Returns the full path after checking that none of its parent folders is a symlink. The check stays valid only
    /// while no command is running.
    pub fn checked(&self, path: &Path, creates: bool) -> io::Result<PathBuf> {
        self.parent(path, creates).map(|_| self.0.join(path))
    }

    /// Creates an empty file, replacing any existing one. The new file is executable if the old one was.
    pub fn create(&self, path: &Path) -> io::Result<File> {
        let (folder, name) = self.parent(path, true)?;
        let old = statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW).ok().map(|old| old.st_mode);
        let is_executable = old.is_some_and(|mode| FileType::from_raw_mode(mode).is_file() && mode & 0o100 != 0);
        unlinkat(&folder, name, AtFlags::empty()).or_else(ignoring(Errno::NOENT))?;
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(openat(&folder, name, flags, Mode::from_raw_mode(if is_executable { 0o755 } else { 0o644 }))?.into())
    }

    pub fn open(&self, path: &Path) -> io::Result<File> {
        let (folder, name) = self.parent(path, false)?;
        let irregular = || io::Error::other(format!("{} is a link or a special file", name.display()));
        // Without NONBLOCK, opening a named pipe would wait for ever.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let opened = openat(&folder, name, flags, Mode::empty());
        let file = File::from(opened.map_err(|error| if error == Errno::LOOP { irregular() } else { error.into() })?);
        if file.metadata()?.is_file() { Ok(file) } else { Err(irregular()) }
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.parent(path, false).is_ok_and(|(folder, name)| statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).is_ok())
    }

    /// Moves a file or a tree to the same relative path in `to`. Does nothing if the source is missing or the
    /// destination exists.
    pub fn hand_over(&self, path: &Path, to: &Self) -> io::Result<()> {
        if !self.contains(path) || to.contains(path) {
            return Ok(());
        }
        let ((from, name), (into, _)) = (self.parent(path, false)?, to.parent(path, true)?);
        Ok(rustix::fs::renameat(from, name, into, name)?)
    }

    pub fn remove(&self, path: &Path) -> io::Result<()> {
        match self.parent(path, false) {
            Ok((folder, name)) => Ok(remove_at(&folder, name, 0)?),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) => Err(error),
        }
    }
}

fn ignoring(harmless: Errno) -> impl Fn(Errno) -> Result<(), Errno> {
    move |error| if error == harmless { Ok(()) } else { Err(error) }
}

/// Deletes a file or a tree, if it is there.
pub fn remove_tree(path: &Path) -> io::Result<()> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Ok(()) };
    let parent = parent.canonicalize()?;
    Folder(parent.clone()).remove(name.as_ref()).or_else(|_| {
        // Make the folders writable and retry. Go's module cache, for example, makes its folders read-only.
        walk(&parent.join(name), |path, found| {
            found.is_dir() && fs::set_permissions(path, Permissions::from_mode(0o700)).is_ok()
        });
        Folder(parent).remove(name.as_ref())
    })
}

fn remove_at(parent: &impl AsFd, name: &OsStr, depth: usize) -> Result<(), Errno> {
    /// Keeps a tree of any depth from using up the stack or the file descriptors.
    const DEEPEST: usize = 100;
    if unlinkat(parent, name, AtFlags::empty()).or_else(ignoring(Errno::NOENT)).is_ok() {
        return Ok(());
    }
    unlock(parent, name);
    let folder = openat(parent.as_fd(), name, FOLDER, Mode::empty())?;
    loop {
        let entries = Dir::read_from(&folder)?.collect::<Result<Vec<_>, _>>()?;
        let names = entries.iter().map(|entry| OsStr::from_bytes(entry.file_name().to_bytes()));
        let mut names = names.filter(|name| *name != "." && *name != "..").peekable();
        if names.peek().is_none() {
            return unlinkat(parent, name, AtFlags::REMOVEDIR);
        }
        for child in names {
            if depth < DEEPEST {
                remove_at(&folder, child, depth + 1)?;
            } else {
                unlock(&folder, child);
                // Move the folder up a level. The caller lists its folder again, and so finds and deletes it.
                rustix::fs::renameat(&folder, child, parent, format!("{:x}", fastrand::u64(..)))?;
            }
        }
    }
}

/// Gives the owner all rights to a folder, however deep it lies, without following a link.
#[cfg(target_os = "linux")]
fn unlock(parent: &impl AsFd, name: &OsStr) {
    if let Ok(folder) = openat(parent.as_fd(), name, FOLDER | OFlags::PATH, Mode::empty()) {
        let path = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&folder));
        let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
    }
}

#[cfg(not(target_os = "linux"))]
fn unlock(_: &impl AsFd, _: &OsStr) {}

/// Visits a path and all below it, parents first. A folder is entered if `visit` returns true.
pub fn walk(top: &Path, mut visit: impl FnMut(&Path, &Metadata) -> bool) {
    let mut pending: Vec<_> = top.symlink_metadata().map(|found| (top.to_owned(), found)).into_iter().collect();
    while let Some((path, found)) = pending.pop() {
        if visit(&path, &found) && found.is_dir() {
            let entries = fs::read_dir(&path).into_iter().flatten().flatten();
            pending.extend(entries.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))));
        }
    }
}
