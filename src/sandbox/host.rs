//! The environment that Sprag was started in, and the programs on its `PATH`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// Variables that choose which version a launcher on `PATH` starts.
pub(super) const VERSION_SELECTORS: [&str; 5] =
    ["PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION", "RUSTUP_TOOLCHAIN", "JAVA_HOME"];

/// The variables in which tools, mirrors and certificates are looked for. By default, those of this process.
#[derive(Clone)]
pub struct Host {
    pub variables: BTreeMap<String, String>,
}

impl Default for Host {
    fn default() -> Self {
        let texts =
            std::env::vars_os().map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self { variables: texts.flatten().collect() }
    }
}

impl Host {
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(super) fn home(&self) -> PathBuf {
        self.get("HOME").unwrap_or("/nonexistent").into()
    }

    /// The folder that a variable names, or its default below the home folder.
    pub(super) fn folder(&self, variable: &str, default: &str) -> PathBuf {
        self.get(variable).map_or_else(|| self.home().join(default), PathBuf::from)
    }

    /// The folders on `PATH`, without relative entries, which would resolve to the repository's files.
    pub(super) fn path(&self) -> Vec<PathBuf> {
        let path = self.get("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin");
        std::env::split_paths(path).filter(|folder| folder.is_absolute()).collect()
    }

    pub(super) fn find(&self, program: &str) -> Option<PathBuf> {
        self.path()
            .iter()
            .flat_map(|folder| self.behind_shims(folder))
            .map(|bin| bin.join(program))
            .find(|file| file.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0))
    }

    /// Resolves a `shims` folder to the `bin` folders of the selected versions. pyenv and similar tools keep shims for
    /// the programs of every installed version, but only those of the selected versions work.
    fn behind_shims(&self, folder: &Path) -> Vec<PathBuf> {
        let Some(root) = folder.parent().filter(|root| folder.ends_with("shims") && root.join("versions").is_dir())
        else {
            return vec![folder.to_owned()];
        };
        let manager = root.file_name().unwrap_or_default().to_string_lossy().trim_start_matches('.').to_uppercase();
        let chosen = self.get(&format!("{manager}_VERSION")).map(str::to_owned);
        let chosen = chosen.or_else(|| fs::read_to_string(root.join("version")).ok()).unwrap_or_default();
        let versions = chosen.split([':', '\n', ' ']).filter(|version| !["", "system"].contains(version));
        let bins = versions.map(|version| root.join("versions").join(version).join("bin"));
        bins.map(|bin| if bin.is_dir() { bin } else { folder.to_owned() }).collect()
    }

    pub(super) fn identity(&self, program: &str) -> Option<String> {
        let found = self.find(program)?;
        let real = found.canonicalize().ok()?;
        // A launcher's file does not change when its libraries or its toolchain are updated, so include those too.
        let lib = found.parent()?.with_file_name("lib");
        let pythons = children(&lib).into_iter().filter(|folder| folder.to_string_lossy().contains("/lib/python"));
        let mut parts = vec![real.clone(), lib.join("node_modules")];
        parts.extend(pythons.map(|python| python.join("site-packages")));
        if program == "cc" {
            // Installing a library's headers changes what the compiler can build.
            parts.push(lib.with_file_name("include"));
        }
        if found.with_file_name("rustup").exists() {
            let rustup = self.folder("RUSTUP_HOME", ".rustup");
            parts.push(rustup.join("settings.toml"));
            parts.extend(children(&rustup.join("toolchains")).iter().map(|toolchain| toolchain.join("bin/rustc")));
        }
        let stamps = parts.iter().filter_map(|part| part.metadata().ok());
        let stamps: Vec<_> = stamps.map(|part| (part.len(), part.mtime(), part.mtime_nsec())).collect();
        Some(format!("{} {stamps:?} {:?}", real.display(), VERSION_SELECTORS.map(|name| self.get(name))))
    }
}

/// What a folder holds, sorted; nothing if it cannot be read.
pub(super) fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
