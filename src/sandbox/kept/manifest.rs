//! Records the contents of a cached tree, and repairs a used copy so that it matches the original again.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use memchr::memmem;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use crate::sandbox::folder::{Folder, remove_tree, walk};

/// The size limit for files in which the install's path is rewritten. Scripts and config files that contain their own
/// folder's path are smaller than this.
const LARGEST_REWRITTEN: u64 = 1 << 20;
const FOLDER_MODE: u32 = 0o755;

/// A file's inode and change time (ctime). Any modification updates the ctime, and no process can set it back.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp(u64, i64, i64);

impl Stamp {
    fn of(file: &Metadata) -> Self {
        Self(file.ino(), file.ctime(), file.ctime_nsec())
    }

    /// Whether the stamp proves that the file is unchanged. It cannot on a file system whose timestamps have only whole
    /// seconds.
    fn proves_unchanged(self, file: &Metadata) -> bool {
        self == Self::of(file) && self.2 != 0
    }
}

#[derive(Serialize, Deserialize)]
enum Kind {
    Folder,
    File { size: u64, hash: u64, names_top: bool },
    Link(OsString),
}

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    pub id: u128,
    /// The cached paths. In a copy, each is stored under its index in this list.
    pub roots: Vec<PathBuf>,
    /// The folder in which the cached files were created, if commands saw it under its real path.
    top: Option<PathBuf>,
    /// Parents first.
    items: Vec<(String, Kind)>,
}

impl Manifest {
    /// Copies the paths to `master`. Also returns the stamps of the originals.
    pub fn record(
        top: &Folder,
        paths: &[PathBuf],
        master: &Path,
        moves: bool,
        most_bytes: u64,
    ) -> io::Result<(Self, Vec<Stamp>)> {
        let mut roots: Vec<PathBuf> = paths.iter().filter(|path| top.contains(path)).cloned().collect();
        roots.sort();
        roots.dedup_by(|inner, outer| inner.starts_with(outer));
        let id = uuid::Uuid::new_v4().as_u128();
        let mut manifest = Self { id, roots: roots.clone(), top: moves.then(|| top.0.clone()), items: Vec::new() };
        let (mut stamps, mut bytes, mut outcome) = (Vec::new(), 0u64, fs::create_dir_all(master));
        for (number, root) in roots.iter().enumerate() {
            let root = top.checked(root, false)?;
            walk(&root, |path, found| {
                let is_ordinary = found.is_dir() || found.is_file() || found.is_symlink();
                // Count the full length, since sparse files and hard links take up their full size once they are
                // copied.
                bytes = bytes.saturating_add(found.len());
                if bytes > most_bytes {
                    outcome = Err(io::Error::other("the install is larger than the whole cache"));
                }
                if outcome.is_ok() && is_ordinary {
                    let rest = OsStr::from_bytes(&path.as_os_str().as_bytes()[root.as_os_str().len()..]);
                    let name = rest.to_str().ok_or_else(|| io::Error::other("a file's name is not UTF-8"));
                    outcome = name.and_then(|rest| manifest.add(format!("{number}{rest}"), path, found, master));
                    stamps.push(Stamp::of(found));
                }
                outcome.is_ok()
            });
        }
        outcome.map(|()| (manifest, stamps))
    }

    fn add(&mut self, name: String, path: &Path, found: &Metadata, master: &Path) -> io::Result<()> {
        let kind = if found.is_dir() {
            fs::create_dir(master.join(&name)).map(|()| Kind::Folder)?
        } else if found.is_symlink() {
            Kind::Link(fs::read_link(path)?.into())
        } else {
            // `.pyc` files need no rewriting, since Python corrects the path in them by itself.
            let top = self.top.as_ref().filter(|_| found.len() < LARGEST_REWRITTEN && !name.ends_with(".pyc"));
            let mut names_top = false;
            let hash = copy(path, &master.join(&name), |bytes| {
                names_top = top.is_some_and(|top| memmem::find(bytes, top.as_os_str().as_bytes()).is_some());
            })?;
            Kind::File { size: found.len(), hash, names_top }
        };
        self.items.push((name, kind));
        Ok(())
    }

    pub fn size(&self) -> u64 {
        self.items.iter().map(|(_, kind)| if let Kind::File { size, .. } = kind { *size } else { 0 }).sum()
    }

    /// Makes `copy`, which may be absent or in any state, equal to the master, for use below `top`.
    pub fn repair(&self, master: &Path, copy: &Path, stamps: &[Stamp], top: &Path) -> io::Result<Vec<Stamp>> {
        if self.top.as_ref().is_some_and(|old| old.as_os_str().len() != top.as_os_str().len()) {
            return Err(io::Error::other("the data folder has moved"));
        }
        fs::create_dir_all(copy)?;
        let mut intact = self.prune(copy, stamps)?;
        for ((name, kind), stamp) in self.items.iter().zip(&mut intact).filter(|(_, stamp)| stamp.is_none()) {
            let path = copy.join(name);
            match kind {
                Kind::Folder => fs::create_dir(&path)?,
                Kind::Link(target) => {
                    let mut target = target.clone().into_vec();
                    self.rewrite(&mut target, top);
                    symlink(OsString::from_vec(target), &path)?;
                }
                Kind::File { hash, names_top, .. } => {
                    let rewrite = |bytes: &mut [u8]| names_top.then(|| self.rewrite(bytes, top)).unwrap_or_default();
                    if self::copy(&master.join(name), &path, rewrite)? != *hash {
                        return Err(io::Error::other(format!("{name} is damaged")));
                    }
                }
            }
            *stamp = Some(Stamp::of(&path.symlink_metadata()?));
        }
        Ok(intact.into_iter().flatten().collect())
    }

    /// Deletes all that was added to a copy or changed in it. Returns a stamp for each item that remains.
    fn prune(&self, copy: &Path, stamps: &[Stamp]) -> io::Result<Vec<Option<Stamp>>> {
        let numbers: FxHashMap<&[u8], usize> = self.items.iter().map(|(name, _)| name.as_bytes()).zip(0..).collect();
        let (mut intact, mut outcome) = (vec![None; self.items.len()], Ok(()));
        walk(copy, |path, found| {
            let Some(name) = path.as_os_str().as_bytes().get(copy.as_os_str().len() + 1..) else { return true };
            let number = numbers.get(name).copied().filter(|number| match &self.items[*number].1 {
                Kind::Folder => {
                    let reset = || fs::set_permissions(path, Permissions::from_mode(FOLDER_MODE)).is_ok();
                    found.is_dir() && (found.mode() & 0o7777 == FOLDER_MODE || reset())
                }
                Kind::File { names_top: true, .. } => false,
                Kind::Link(target) if self.top.as_ref().is_some_and(|top| Path::new(target).starts_with(top)) => false,
                _ => stamps.get(*number).is_some_and(|stamp| stamp.proves_unchanged(found)),
            });
            match number {
                Some(number) => intact[number] = Some(Stamp::of(found)),
                None => outcome = std::mem::replace(&mut outcome, Ok(())).and(remove_tree(path)),
            }
            number.is_some()
        });
        outcome.map(|()| intact)
    }

    fn rewrite(&self, bytes: &mut [u8], top: &Path) {
        let Some(old) = &self.top else { return };
        let starts: Vec<usize> = memmem::find_iter(bytes, old.as_os_str().as_bytes()).collect();
        for start in starts {
            bytes[start..start + top.as_os_str().len()].copy_from_slice(top.as_os_str().as_bytes());
        }
    }
}

/// Copies a file with its permissions and its modification time, which build tools rely on. Returns the hash of the
/// original.
fn copy(from: &Path, to: &Path, mut on_block: impl FnMut(&mut [u8])) -> io::Result<u64> {
    let (source, mut target) = (File::open(from)?, File::create_new(to)?);
    let (original, mut hash) = (source.metadata()?, Xxh3::new());
    let mut block = Vec::with_capacity(original.len().min(LARGEST_REWRITTEN) as usize + 1);
    while (&source).take(LARGEST_REWRITTEN).read_to_end(&mut block)? > 0 {
        hash.update(&block);
        on_block(&mut block);
        target.write_all(&block)?;
        block.clear();
    }
    target.set_permissions(Permissions::from_mode(original.mode() & 0o777))?;
    target.set_modified(original.modified()?)?;
    Ok(hash.digest())
}
