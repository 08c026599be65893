//! Files in which tools keep passwords and tokens.

use std::fs;
use std::path::{Path, PathBuf};

use crate::sandbox::host::Host;

const FILES: [&str; 22] = [
    ".condarc",
    ".env",
    ".git-credentials",
    ".gitconfig",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".yarnrc",
    ".yarnrc.yml",
    "auth.json",
    "auth.toml",
    "credentials",
    "credentials.toml",
    "gemrc",
    "gradle.properties",
    "npmrc",
    "pip.conf",
    "settings-security.xml",
    "settings.xml",
    "uv-receipt.toml",
    "uv.toml",
];
const FOLDERS: [&str; 8] = [".aws", ".azure", ".bundle", ".config", ".docker", ".gnupg", ".kube", ".ssh"];

fn is_named(path: &Path, names: &[&str]) -> bool {
    path.file_name().is_some_and(|name| names.iter().any(|known| name == *known))
}

pub fn is_one(path: &Path) -> bool {
    is_named(path, if path.is_dir() { &FOLDERS } else { &FILES })
}

/// The canonical paths of the credential files in `folder`, searched down to this depth.
pub fn under(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let (path, is_folder) = (entry.path(), entry.file_type().is_ok_and(|kind| kind.is_dir()));
        if is_named(&path, if is_folder { &FOLDERS } else { &FILES }) {
            found.extend(path.canonicalize());
        } else if is_folder && depth > 1 {
            found.extend(under(&path, depth - 1));
        }
    }
    found
}

/// The credential files in the user's home folder and in Cargo's and Maven's folders, no matter how deep inside a mount
/// those folders are.
pub fn of_user(host: &Host) -> Vec<PathBuf> {
    let maven = host.find("mvn").and_then(|mvn| Some(mvn.canonicalize().ok()?.parent()?.with_file_name("conf")));
    let folders = [host.home(), host.folder("CARGO_HOME", ".cargo"), host.home().join(".m2")];
    folders.iter().chain(&maven).flat_map(|folder| under(folder, 1)).collect()
}
