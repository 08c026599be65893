//! What a Python project needs for its tests and checks, wherever it has written that down.

use std::collections::BTreeSet;

use toml::Value;

use crate::engine::model::{BlobId, RepoPath};
use crate::engine::tools::installs::Folder;
use crate::engine::tools::package::is_foreign;

/// What a group, an extra or a requirements file is for, by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Tests,
    Checks,
    /// Everything that a developer might want, which can be a lot.
    Development,
}

impl Purpose {
    pub fn of(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let words =
            name.split(['-', '_', '.', '/']).filter(|word| !["requirements", "txt", "in", "deps"].contains(word));
        match words.collect::<Vec<_>>()[..] {
            ["test" | "tests" | "testing" | "pytest" | "unittest"] => Some(Self::Tests),
            ["lint" | "linting" | "typing" | "types" | "type" | "typecheck" | "mypy"] => Some(Self::Checks),
            ["dev" | "devel" | "develop" | "development" | "local"] => Some(Self::Development),
            _ => None,
        }
    }
}

pub struct Project<'a> {
    pub root: Folder<'a>,
    pub pyproject: Value,
    /// The folders that can be installed as packages, from the root.
    pub editable: Vec<RepoPath>,
    pub requirements: RequirementsFiles,
}

impl<'a> Project<'a> {
    /// `None` if nothing is declared. The tools on `PATH` are then used as they are.
    pub fn around(package: &Folder<'a>) -> Option<Self> {
        let is_workspace = |top: &Folder| {
            let pyproject = top.toml("pyproject.toml");
            top.includes(texts(lookup(&pyproject, "tool.uv.workspace.members")), package)
        };
        let workspace = package.upwards().skip(1).find(is_workspace);
        let is_of_tests = |folder: &Folder| Purpose::of(folder.path.file_name()).is_some();
        let candidates = workspace.into_iter().chain(package.upwards().filter(|folder| !is_of_tests(folder)));
        candidates.map(Self::at).find(|project| {
            !project.editable.is_empty()
                || !project.requirements.files.is_empty()
                || project.root.has("Pipfile")
                || ["project", "dependency-groups", "tool.poetry"].iter().any(|key| project.get(key).is_some())
        })
    }

    fn at(root: Folder<'a>) -> Self {
        let pyproject = root.toml("pyproject.toml");
        let members = texts(lookup(&pyproject, "tool.uv.workspace.members"));
        let is_package = is_installable(&root);
        let manifests =
            root.files(|path| ["pyproject.toml", "setup.py"].contains(&path.file_name()) && !is_foreign(path));
        let folders: BTreeSet<RepoPath> = manifests.iter().map(|(path, _)| path.parent()).collect();
        let editable = folders.into_iter().filter(|path| {
            let folder = root.at(root.path.join(path.as_str()).unwrap_or_default());
            // A root that only configures the tests applies to the packages below it.
            let is_served = !is_package
                && members.is_empty()
                && path.folder_names().count() <= 1
                && !path
                    .as_str()
                    .split('/')
                    .any(|name| ["example", "examples", "docs", "test", "tests"].contains(&name));
            (path.is_root() || is_served || root.includes(members.iter().copied(), &folder)) && is_installable(&folder)
        });
        Self { editable: editable.collect(), requirements: RequirementsFiles::of(&root), root, pyproject }
    }

    pub fn get(&self, dotted: &str) -> Option<&Value> {
        lookup(&self.pyproject, dotted)
    }

    pub fn uses_poetry(&self) -> bool {
        self.root.has("poetry.lock") || self.get("tool.poetry.dependencies").is_some()
    }

    /// The keys of a table of extras or groups that tests and checks may need.
    pub fn useful(&self, table: &str) -> Vec<&str> {
        let names = self.get(table).and_then(Value::as_table).into_iter().flat_map(|table| table.keys());
        names.map(String::as_str).filter(|name| Purpose::of(name).is_some()).collect()
    }

    /// The requirements of a dependency group, with those of the groups that it includes.
    pub fn group(&self, name: &str) -> Vec<String> {
        let (mut pending, mut seen, mut requirements) = (vec![name], BTreeSet::new(), Vec::new());
        while let Some(name) = pending.pop() {
            let items = self.get("dependency-groups").and_then(|groups| groups.get(name)?.as_array());
            for item in items.filter(|_| seen.insert(name)).into_iter().flatten() {
                requirements.extend(item.as_str().map(str::to_owned));
                pending.extend(item.get("include-group").and_then(Value::as_str));
            }
        }
        requirements
    }

    /// The values of a key in `tox.ini` or `setup.cfg`, one for each line.
    pub fn ini_list(&self, file: &str, section: &str, key: &str) -> Vec<String> {
        ini_list(&self.root.text(file).unwrap_or_default(), section, key)
    }
}

fn is_installable(folder: &Folder) -> bool {
    let pyproject = folder.toml("pyproject.toml");
    let is_off = ["tool.uv.package", "tool.poetry.package-mode"]
        .iter()
        .any(|key| lookup(&pyproject, key) == Some(&false.into()));
    let is_described = ["project", "tool.poetry", "tool.flit"].iter().any(|key| lookup(&pyproject, key).is_some());
    let has_script =
        folder.text("setup.py").is_some_and(|script| script.contains("setup(")) && !folder.has("__init__.py");
    !is_off && (has_script || (pyproject.get("build-system").is_some() && (is_described || folder.has("setup.cfg"))))
}

pub fn lookup<'v>(value: &'v Value, dotted: &str) -> Option<&'v Value> {
    dotted.split('.').try_fold(value, |table, key| table.get(key))
}

pub fn texts(list: Option<&Value>) -> Vec<&str> {
    list.and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str).collect()
}

pub fn ini_list(text: &str, section: &str, key: &str) -> Vec<String> {
    let lines =
        text.lines().skip_while(|line| line.trim() != section).skip(1).take_while(|line| !line.starts_with('['));
    let value_of = |line: &'_ str| Some(line.strip_prefix(key)?.trim_start().strip_prefix(['=', ':'])?.to_owned());
    let mut lines = lines.filter(|line| !line.trim_start().starts_with(['#', ';']));
    let Some(first) = lines.find_map(value_of) else { return Vec::new() };
    let further = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let values = [first.as_str()].into_iter().chain(further).map(|line| line.split(" #").next().unwrap_or(line).trim());
    values.filter(|value| !value.is_empty()).map(str::to_owned).collect()
}

#[derive(Default)]
pub struct RequirementsFiles {
    /// Relative to the project's root. Files without a purpose list the runtime dependencies.
    pub files: Vec<(String, Option<Purpose>)>,
    /// These and all that they include, from the repository's root.
    pub included: Vec<(RepoPath, BlobId)>,
}

impl RequirementsFiles {
    fn of(root: &Folder) -> Self {
        let is_basic =
            |path: &str| ["requirements.txt", "requirements/base.txt", "requirements/common.txt"].contains(&path);
        let candidates = root.files(|path| {
            path.extension() == "txt" && path.as_str().contains("requirements") && path.folder_names().count() <= 1
        });
        let files = candidates.iter().map(|(path, _)| (path.to_string(), Purpose::of(path.as_str())));
        let mut found = Self {
            files: files.filter(|(path, purpose)| purpose.is_some() || is_basic(path)).collect(),
            included: Vec::new(),
        };
        let mut pending: Vec<RepoPath> = found.files.iter().filter_map(|(path, _)| root.path.join(path)).collect();
        while let Some(path) = pending.pop() {
            let snapshot = root.installer.snapshot;
            let Some(entry) =
                snapshot.entry(path.as_str()).filter(|_| found.included.iter().all(|(known, _)| *known != path))
            else {
                continue;
            };
            for line in snapshot.text(path.as_str()).unwrap_or_default().lines() {
                let named =
                    ["--requirement", "--constraint", "-r", "-c"].iter().find_map(|flag| line.strip_prefix(flag));
                pending.extend(
                    named.and_then(|name| path.parent().join(name.trim_start_matches('=').split_whitespace().next()?)),
                );
            }
            found.included.push((path, entry.blob));
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_tell_their_purpose() {
        let names =
            ["requirements-test.txt", "tests/requirements.txt", "dev_requirements.txt", "Typing", "docs", "test-gpu"];
        let (tests, development) = (Some(Purpose::Tests), Some(Purpose::Development));
        assert_eq!(names.map(Purpose::of), [tests, tests, development, Some(Purpose::Checks), None, None]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_list_ends_with_its_key(values in prop::collection::vec("[a-z]{1,5}(>=1)?", 0..4), end in "\r?\n") {
            let listed: String = values.iter().map(|value| format!("\n  {value} # why\n# note")).collect();
            let text = format!("[a]\ndeps = no\n[b]\ndepsx = no\ndeps ={listed}\nnext =\n  no\n").replace('\n', &end);
            prop_assert_eq!(ini_list(&text, "[b]", "deps"), values);
        }
    }
}
