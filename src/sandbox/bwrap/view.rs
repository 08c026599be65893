//! Chooses which host files are visible in the sandbox. All of them are mounted read-only.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use super::{HOSTS, credentials, home, installations};
use crate::sandbox::host::{Host, children};

pub const SYSTEM: [&str; 9] =
    ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store", "/gnu/store"];

/// `/etc` also holds keys and passwords, so only what toolchains need is taken from it.
const IN_ETC: &str = "alternatives ca-certificates crypto-policies debian_version fonts groovy ld.so.cache ld.so.conf \
    ld.so.conf.d locale.alias localtime magic maven/logging maven/m2.conf mime.types os-release perl php php.d php.ini \
    pki/ca-trust pki/java pki/tls/cert.pem pki/tls/certs pki/tls/openssl.cnf protocols services ssl/cert.pem ssl/certs \
    ssl/openssl.cnf terminfo timezone";
const USUAL_USERS: &str = "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/nonexistent:/bin/false\n";
const VERSIONED_IN_ETC: [&str; 3] = ["java", "python", "ld-musl"];

pub struct View {
    /// The host paths to mount. None is nested in another.
    shown: Vec<PathBuf>,
    /// Credentials and hidden paths inside `shown`. An empty file or folder is mounted over each.
    covered: BTreeSet<PathBuf>,
}

impl View {
    pub fn new(host: &Host, mounts: &[PathBuf], certificates: Vec<PathBuf>, hidden: &[PathBuf]) -> Self {
        let tools = installations::of_tools(host);
        let is_versioned = |path: &PathBuf| {
            VERSIONED_IN_ETC.iter().any(|name| path.to_string_lossy().starts_with(&format!("/etc/{name}")))
        };
        let mut wanted: BTreeSet<PathBuf> = SYSTEM.iter().map(PathBuf::from).collect();
        wanted.extend(IN_ETC.split(' ').map(|name| Path::new("/etc").join(name)));
        wanted.extend(children(Path::new("/etc")).into_iter().filter(is_versioned));
        for path in tools.iter().chain(mounts).chain(&certificates) {
            wanted.extend(path.canonicalize().into_iter().chain([path.clone()]));
        }
        let hidden: Vec<PathBuf> = hidden.iter().filter_map(|path| path.canonicalize().ok()).collect();

        let mut view = Self { shown: Vec::new(), covered: BTreeSet::new() };
        for path in wanted {
            let Ok(real) = path.canonicalize() else { continue };
            let is_shown = view.shown.last().is_some_and(|above| path.starts_with(above));
            if is_shown || credentials::is_one(&real) || hidden.iter().any(|hidden| real.starts_with(hidden)) {
                continue;
            }
            view.shown.push(path);
        }
        let searched = tools.iter().map(|tool| (tool.as_path(), 1)).chain(mounts.iter().map(|mount| (&**mount, 3)));
        let searched = searched.chain([(Path::new("/usr/etc"), 1), (Path::new("/usr/local/etc"), 2)]);
        let found = searched.flat_map(|(folder, depth)| credentials::under(folder, depth));
        let secret: Vec<PathBuf> = found.chain(credentials::of_user(host)).chain(hidden).collect();
        for shown in &view.shown {
            let Ok(real) = shown.canonicalize() else { continue };
            view.covered.extend(secret.iter().filter_map(|path| Some(shown.join(path.strip_prefix(&real).ok()?))));
        }
        view
    }

    pub fn has_anything_under(&self, folder: &str) -> bool {
        self.shown.iter().any(|path| path.starts_with(folder) || Path::new(folder).starts_with(path))
    }

    /// Adds the mounts to bubblewrap's arguments. Replacements for host files, such as `/etc/passwd`, are written to
    /// the `control` folder.
    ///
    /// The `further` folders are mounted even inside a hidden folder. Toolchains in the data folder need this.
    pub fn mount(&self, bwrap: &mut Command, control: &Path, further: &[PathBuf]) -> io::Result<()> {
        for path in &self.shown {
            bwrap.arg("--ro-bind-try").arg(path).arg(path);
        }
        let (user, group) = (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw());
        let stand_ins = [
            // Tests expect the two accounts that every system has. The first line with an id gives that id its name.
            ("passwd", format!("sprag:x:{user}:{group}::{}:/bin/sh\n{USUAL_USERS}", home())),
            ("group", format!("sprag:x:{group}:\nroot:x:0:\nnogroup:x:65534:\n")),
            // Tests that commit to a repository of their own need an identity.
            ("gitconfig", "[user]\nname = Sprag\nemail = sprag@localhost\n".into()),
            ("hosts", HOSTS.into()),
            ("nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n".into()),
        ];
        for (name, text) in stand_ins {
            fs::write(control.join(name), text)?;
            bwrap.arg("--ro-bind").arg(control.join(name)).arg(Path::new("/etc").join(name));
        }
        fs::write(control.join("empty"), "")?;
        // Maven refuses an empty file.
        fs::write(control.join("empty.xml"), "<settings/>")?;
        let is_outermost = |path: &&PathBuf| !path.ancestors().skip(1).any(|above| self.covered.contains(above));
        let mut emptied = Vec::new();
        for path in self.covered.iter().filter(is_outermost) {
            if path.is_dir() {
                bwrap.arg("--tmpfs").arg(path);
                emptied.push(path);
            } else if path.exists() {
                let blank = if path.ends_with("settings.xml") { "empty.xml" } else { "empty" };
                bwrap.arg("--ro-bind").arg(control.join(blank)).arg(path);
            }
        }
        for path in further {
            bwrap.arg("--ro-bind").arg(path).arg(path);
        }
        for path in emptied {
            bwrap.arg("--remount-ro").arg(path);
        }
        Ok(())
    }
}
