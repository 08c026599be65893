//! The packages of a lock file, and those that a change to it affects.

use std::collections::{BTreeMap, BTreeSet};

/// What Sprag knows of one ecosystem's lock files.
pub struct LockFiles {
    /// Reads a file by its name and text. `None` if it is no lock file of the ecosystem, or does not parse.
    pub read: fn(&str, &str) -> Option<Lock>,
    /// Whether an import of a module, as written, refers to a package.
    pub provides: fn(package: &str, module: &str) -> bool,
    /// Prefixes of the packages that take part in tests without being imported: runners, compilers and their plug-ins.
    pub tools: &'static [&'static str],
    /// The name by which code can use a package without an import, if it can.
    pub global_name: fn(&str) -> Option<String>,
}

#[derive(Debug, Default)]
pub struct Lock {
    pub packages: BTreeMap<String, Package>,
    /// The rest of the file. A change to it may affect any package.
    pub settings: String,
}

/// All the locked versions of one package.
#[derive(Debug, Default, PartialEq)]
pub struct Package {
    /// Each version's entry in the lock file, as text that is only compared to detect a change.
    pub entries: BTreeSet<String>,
    pub dependencies: BTreeSet<String>,
}

impl Lock {
    pub fn add(&mut self, name: &str, entry: String, dependencies: impl IntoIterator<Item = String>) {
        let package = self.packages.entry(name.to_owned()).or_default();
        package.entries.insert(entry);
        package.dependencies.extend(dependencies);
    }

    /// Reads the `[[package]]` tables that several tools write. The repository's own packages are left out.
    pub fn from_toml(text: &str, plain: fn(&str) -> String, is_own: fn(&toml::Value) -> bool) -> Option<Self> {
        let document: toml::Table = text.parse().ok()?;
        let mut lock = Self::default();
        for package in document.get("package")?.as_array()?.iter().filter(|package| !is_own(package)) {
            let optional = package.get("optional-dependencies").and_then(toml::Value::as_table);
            let mut names = Vec::new();
            for list in optional.into_iter().flat_map(toml::Table::values).chain(package.get("dependencies")) {
                names.extend(list.as_table().into_iter().flat_map(toml::Table::keys).map(String::as_str));
                names.extend(
                    list.as_array().into_iter().flatten().filter_map(|it| it.get("name").unwrap_or(it).as_str()),
                );
            }
            let bare = |name: &str| {
                plain(name.split(|it: char| !it.is_alphanumeric() && !"-_.".contains(it)).next().unwrap_or(name))
            };
            let pinned = ["version", "source", "checksum"].map(|key| package.get(key).map(ToString::to_string));
            let entry = format!("{pinned:?}{:?}", package.get("dependencies").map(ToString::to_string));
            lock.add(&plain(package.get("name")?.as_str()?), entry, names.into_iter().map(bare));
        }
        Some(lock)
    }

    /// Returns the packages that differ from the `other` version of the lock file, and all packages that depend on
    /// them. A package's flag is true if no other package depends on it.
    pub fn affected<'a>(&'a self, other: &'a Self) -> BTreeMap<&'a str, bool> {
        let all = || self.packages.iter().chain(&other.packages);
        let differs = |name: &&String| self.packages.get(*name) != other.packages.get(*name);
        let mut pending: Vec<&String> = all().map(|(name, _)| name).filter(differs).collect();
        let mut affected = BTreeMap::new();
        while let Some(name) = pending.pop() {
            if !affected.contains_key(name.as_str()) {
                let before = pending.len();
                pending.extend(
                    all().filter(|(user, it)| *user != name && it.dependencies.contains(name)).map(|(user, _)| user),
                );
                affected.insert(name.as_str(), pending.len() == before);
            }
        }
        affected
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_new_version_affects_the_package_and_those_above_it(length in 1..6usize, changed in 0..6usize) {
            // Each package depends on the next.
            let lock = |bumped: usize| {
                let entry = |at: usize| format!("[[package]]\nname = 'p{at}'\nversion = '{}'\ndependencies = ['p{} 1.0']\n", at == bumped, at + 1);
                Lock::from_toml(&(0..length).map(entry).collect::<String>(), str::to_owned, |_| false).unwrap()
            };
            let expected: Vec<(String, bool)> = (0..=changed).filter(|_| changed < length).map(|at| (format!("p{at}"), at == 0)).collect();
            let [old, new] = [length, changed].map(lock);
            prop_assert_eq!(Vec::from_iter(old.affected(&new).into_iter().map(|(name, is_top)| (name.to_owned(), is_top))), expected);
        }
    }
}
