//! Finds the files that the programs on `PATH` need, wherever they were installed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use super::view::SYSTEM;
use crate::sandbox::host::{Host, children};

/// The entries next to an installation's `bin` that are mounted. The parent folder is not mounted as a whole, since it
/// may be a project or a home folder.
const BESIDE_BIN: &str = "bin boot conda-meta conf etc include jmods jre lib lib64 libexec pyvenv.cfg release share ssl \
    x86_64-conda-linux-gnu aarch64-conda-linux-gnu Cellar opt";
/// What pyenv, rbenv, nodenv, asdf and mise keep beside their `shims`.
const BESIDE_SHIMS: &str = "bin installs lib libexec nodenv.d plugins pyenv.d rbenv.d shims version versions";

/// Version managers that look for their toolchains in the home folder. They need special handling because the sandbox
/// has a different home folder.
const MANAGERS: [(&str, &str, &[&str]); 4] = [
    ("RUSTUP_HOME", ".rustup", &["settings.toml", "toolchains", "update-hashes", "downloads", "tmp"]),
    ("VOLTA_HOME", ".volta", &["bin", "tools", "layout.v4"]),
    ("ASDF_DATA_DIR", ".asdf", &["installs", "plugins"]),
    ("MISE_DATA_DIR", ".local/share/mise", &["installs"]),
];

pub fn manager_homes(host: &Host) -> impl Iterator<Item = (&'static str, PathBuf)> {
    let homes = MANAGERS.iter().map(|(variable, default, _)| (*variable, host.folder(variable, default)));
    homes.filter(|(_, folder)| folder.is_dir())
}

pub fn of_tools(host: &Host) -> BTreeSet<PathBuf> {
    let mut search = Search { home: host.home(), found: BTreeSet::new(), seen: BTreeSet::new() };
    let java = host.get("JAVA_HOME").map(|home| Path::new(home).join("bin"));
    let mut listed = BTreeSet::new();
    for folder in host.path().into_iter().chain(java).map(|folder| normal(&folder)) {
        let Ok(real) = folder.canonicalize() else { continue };
        search.add_programs(&folder);
        search.add_programs(&real);
        if listed.insert(real.clone()) {
            search.follow_all(&real);
        }
    }
    for (variable, default, parts) in MANAGERS {
        search.found.extend(parts.iter().map(|part| host.folder(variable, default).join(part)));
    }
    search.found
}

struct Search {
    home: PathBuf,
    found: BTreeSet<PathBuf>,
    seen: BTreeSet<PathBuf>,
}

impl Search {
    /// Adds a folder of programs, and the installation that it belongs to.
    fn add_programs(&mut self, folder: &Path) {
        if is_system(folder) || self.holds_everything(folder) || !self.seen.insert(folder.to_owned()) {
            return;
        }
        self.found.insert(folder.to_owned());
        self.found.extend(outermost_node_modules(folder));
        let Some(prefix) = folder.parent().filter(|prefix| !self.holds_everything(prefix)) else { return };
        let parts = match folder.file_name().and_then(|name| name.to_str()) {
            // For `~/.local`, add only `lib`, since `~/.local/share` holds the user's personal data.
            _ if prefix.ends_with(".local") => "lib",
            Some("bin") if prefix.join("pkg/tool").is_dir() => "VERSION api go.env lib misc pkg src",
            Some("bin" | "sbin") => BESIDE_BIN,
            Some("shims") => BESIDE_SHIMS,
            _ => return,
        };
        self.found.extend(parts.split(' ').map(|part| prefix.join(part)).filter(|part| part.exists()));
        let virtualenv = fs::read_to_string(prefix.join("pyvenv.cfg")).unwrap_or_default();
        if let Some(base) = virtualenv.lines().find_map(|line| line.strip_prefix("home = ")) {
            self.add_programs(&normal(Path::new(base.trim())));
            self.follow(&folder.join("python"));
        }
    }

    fn holds_everything(&self, folder: &Path) -> bool {
        self.home.starts_with(folder) || folder.components().count() <= 1 || folder == std::env::temp_dir()
    }

    fn follow_all(&mut self, folder: &Path) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            // Under `/usr`, follow only symlinks, since system scripts use the system's own interpreters.
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) || !folder.starts_with("/usr") {
                self.follow(&entry.path());
            }
        }
        if folder.starts_with("/usr/local") {
            children(folder).iter().for_each(|program| self.follow(program));
        }
    }

    /// Adds what a link leads to, step by step, or the interpreter that a script names.
    fn follow(&mut self, program: &Path) {
        let next = match fs::read_link(program) {
            Ok(target) => normal(&program.with_file_name("").join(target)),
            Err(_) if program.starts_with("/usr") && !program.starts_with("/usr/local") => return,
            Err(_) => match interpreter(program) {
                Some(interpreter) => interpreter,
                None => return,
            },
        };
        if !self.seen.insert(next.clone()) || !next.is_file() {
            return;
        }
        if !is_system(&next) && !next.starts_with("/etc") {
            let folder = next.with_file_name("");
            for folder in folder.canonicalize().into_iter().chain([normal(&folder)]) {
                if folder.ends_with("bin") {
                    self.add_programs(&folder);
                }
            }
            self.found.insert(outermost_node_modules(&next).unwrap_or_else(|| next.clone()));
        }
        self.follow(&next);
    }
}

fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|folder| path.starts_with(folder))
}

fn outermost_node_modules(path: &Path) -> Option<PathBuf> {
    path.ancestors().filter(|folder| folder.ends_with("node_modules")).last().map(Path::to_owned)
}

fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut start = [0; 256];
    let length = File::open(Some(script).filter(|script| script.is_file())?).ok()?.read(&mut start).ok()?;
    let line = start[..length].strip_prefix(b"#!")?.split(|byte| *byte == b'\n').next()?;
    let path = Path::new(str::from_utf8(line).ok()?.split_whitespace().next()?);
    path.is_absolute().then(|| normal(path))
}

/// Without `.`, `..` and a closing slash.
fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(normal.pop()),
            part => normal.push(part),
        }
    }
    normal
}
