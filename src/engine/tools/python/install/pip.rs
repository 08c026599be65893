use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use toml::Value;

use super::project::{Project, Purpose, texts};
use super::{Virtualenv, pipenv};
use crate::engine::tools::installs::InstallError;
use crate::engine::tools::python::tox;

pub const RESOLUTION: &str = "resolution.json";

/// The packages to install from a long list of development dependencies. Tests and checks use only these.
const TOOLS: [&str; 6] = ["pytest", "mypy", "pyright", "ruff", "pylint", "types-"];

/// The versions that an install chose, and the requirements that led to them.
#[derive(Default, Serialize, Deserialize)]
struct Resolution {
    pins: Vec<String>,
    declared: BTreeSet<String>,
}

pub fn install(project: &Project, virtualenv: &Virtualenv) -> Result<(), InstallError> {
    let (root, workspace) = (&project.root, project.root.workspace());
    virtualenv.create(!root.has_program("uv"))?;
    let (declared, constraints) = (declared_words(project), root.tool_path("constraints.txt"));
    let locked = locked_pins(project);
    let earlier = workspace.text(&root.tool_path(RESOLUTION)).and_then(|text| serde_json::from_str(&text).ok());
    let earlier = earlier.map(|earlier| still_wanted(earlier, &declared)).unwrap_or_default();
    let is_locked = !locked.is_empty();
    let pins = if is_locked { locked } else { earlier };
    workspace.write(&constraints, pins.join("\n").as_bytes())?;
    let run_install = |arguments: Vec<String>| {
        let install = virtualenv.pip("install").args(arguments);
        let pinned = install.clone().arg("--constraint").arg(constraints.display());
        if is_locked {
            root.run(&pinned)?;
        } else if pins.is_empty() || !root.attempt(&pinned)?.succeeded() {
            root.run(&install)?;
        }
        Ok::<_, InstallError>(())
    };
    let installed = || {
        let frozen = root.run(&virtualenv.pip("freeze").arg("--exclude-editable"))?;
        Ok::<Vec<String>, InstallError>(
            frozen.stdout.lines().filter(|line| line.contains("==")).map(str::to_owned).collect(),
        )
    };
    let mut items = InstallItems::of(project);
    let for_checks = items.take_files_for_checks();
    items.commands(project).into_iter().try_for_each(run_install)?;
    let mut pins = installed()?;
    if !for_checks.is_empty() {
        // In CI the checkers have a separate environment, so their pins must not change the versions that the tests
        // use. Install them, then restore any version that changed.
        for_checks.into_iter().try_for_each(|path| run_install(vec![format!("--requirement={path}")]))?;
        let now = installed()?;
        pins.retain(|pin| !now.contains(pin));
        if !pins.is_empty() {
            root.run(&virtualenv.pip("install").arg("--no-deps").args(pins))?;
        }
        pins = installed()?;
    }
    let resolution = serde_json::to_vec(&Resolution { pins, declared }).unwrap_or_default();
    Ok(workspace.write(&root.tool_path(RESOLUTION), &resolution)?)
}

/// Reads the pinned versions from a lock file whose package manager is not installed. A package that is locked to
/// different versions on different platforms is left unpinned.
pub fn locked_pins(project: &Project) -> Vec<String> {
    let Some(name) = ["uv.lock", "poetry.lock", "pdm.lock"].into_iter().find(|name| project.root.has(name)) else {
        return pipenv::locked_pins(&project.root);
    };
    let lock = project.root.toml(name);
    let mut versions: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for package in lock.get("package").and_then(Value::as_array).into_iter().flatten() {
        let text = |key: &str| package.get(key)?.as_str();
        let is_published = package.get("source").is_none_or(|source| source.get("registry").is_some());
        if let (Some(name), Some(version), true) = (text("name"), text("version"), is_published) {
            versions.entry(name).or_default().insert(version);
        }
    }
    let single = versions.iter().filter(|(_, versions)| versions.len() == 1);
    single.flat_map(|(name, versions)| versions.iter().map(move |version| format!("{name}=={version}"))).collect()
}

/// Each line or quoted text of the manifests.
pub fn declared_words(project: &Project) -> BTreeSet<String> {
    let manifests = ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "Pipfile"]
        .iter()
        .filter_map(|name| project.root.text(name));
    let files = project
        .requirements
        .included
        .iter()
        .filter_map(|(path, _)| project.root.installer.snapshot.text(path.as_str()));
    let text = manifests.chain(files).collect::<Vec<_>>().join("\n");
    let parts =
        text.lines().flat_map(|line| if line.contains('[') { line.split(['"', '\'']).collect() } else { vec![line] });
    parts.map(|part| part.trim_matches([' ', '\t', '"', '\'', ',']).to_owned()).collect()
}

/// The earlier pins, except for packages whose requirement changed: widening a range is a request to try the new
/// version.
fn still_wanted(earlier: Resolution, declared: &BTreeSet<String>) -> Vec<String> {
    let changed: BTreeSet<String> = earlier.declared.symmetric_difference(declared).map(|it| name_in(it)).collect();
    earlier.pins.into_iter().filter(|pin| !changed.contains(&name_in(pin))).collect()
}

fn name_in(requirement: &str) -> String {
    let name = requirement.split(|letter: char| !letter.is_alphanumeric() && !"-_.".contains(letter)).next();
    name.unwrap_or("").to_lowercase().replace(['_', '.'], "-")
}

enum InstallItem {
    File(String),
    Extra(String),
    Requirement(String),
}

struct InstallItems(Vec<(Option<Purpose>, InstallItem)>);

impl InstallItems {
    fn of(project: &Project) -> Self {
        let files =
            project.requirements.files.iter().map(|(path, purpose)| (*purpose, InstallItem::File(path.clone())));
        let mut items = Self(files.collect());
        let is_package = project.editable.iter().any(|folder| folder.is_root());
        if is_package {
            items.0.extend(extras(project).into_iter().map(|name| (Purpose::of(&name), InstallItem::Extra(name))));
        } else {
            items.add(None, texts(project.get("project.dependencies")));
            items.add(None, poetry_names(project.get("tool.poetry.dependencies")));
            for name in project.useful("project.optional-dependencies") {
                items.add(
                    Purpose::of(name),
                    texts(project.get("project.optional-dependencies").and_then(|it| it.get(name))),
                );
            }
        }
        for name in project.useful("dependency-groups") {
            items.add(Purpose::of(name), project.group(name));
        }
        for name in project.useful("tool.poetry.group") {
            items.add(Purpose::of(name), poetry_names(project.get(&format!("tool.poetry.group.{name}.dependencies"))));
        }
        let development = Some(Purpose::Development);
        items.add(None, pipenv::requirements(&project.root, "packages"));
        items.add(development, pipenv::requirements(&project.root, "dev-packages"));
        items.add(development, poetry_names(project.get("tool.poetry.dev-dependencies")));
        items.add(development, texts(project.get("tool.uv.dev-dependencies")));
        for name in project.useful("tool.pdm.dev-dependencies") {
            items.add(Purpose::of(name), texts(project.get(&format!("tool.pdm.dev-dependencies.{name}"))));
        }
        let tests = Some(Purpose::Tests);
        let of_tox = |key: &str| project.ini_list("tox.ini", "[testenv]", key).into_iter();
        let extras = tox::extras(&project.root.text("tox.ini").unwrap_or_default());
        items.0.extend(extras.into_iter().filter(|_| is_package).map(|name| (None, InstallItem::Extra(name))));
        for line in of_tox("deps") {
            let file = line.strip_prefix("-r").map(|file| file.trim().replace("{toxinidir}/", ""));
            let is_new = |file: &String| project.requirements.files.iter().all(|(known, _)| known != file);
            items.0.extend(
                file.filter(|file| project.root.has(file) && is_new(file)).map(|it| (tests, InstallItem::File(it))),
            );
        }
        if !items.has(Purpose::Tests) {
            let mut tox = project.ini_list("tox.ini", "[testenv]", "deps");
            // Lines with a factor, a substitution or a flag apply only to one of tox's environments.
            tox.retain(|line| !line.contains([':', '{']) && !line.starts_with('-'));
            items.add(development, tox);
            for name in ["default", "test", "hatch-test"] {
                items.add(development, texts(project.get(&format!("tool.hatch.envs.{name}.dependencies"))));
            }
        }
        items
    }

    fn add(&mut self, purpose: Option<Purpose>, requirements: Vec<impl Into<String>>) {
        self.0.extend(
            requirements.into_iter().map(|requirement| (purpose, InstallItem::Requirement(requirement.into()))),
        );
    }

    fn take_files_for_checks(&mut self) -> Vec<String> {
        let mut files = Vec::new();
        self.0.retain(|item| match item {
            (Some(Purpose::Checks), InstallItem::File(path)) => {
                files.push(path.clone());
                false
            }
            _ => true,
        });
        files
    }

    fn has(&self, purpose: Purpose) -> bool {
        self.0.iter().any(|(wished_for, _)| *wished_for == Some(purpose))
    }

    /// The arguments of each `pip install`. Files are installed separately, since one with hashes cannot be combined
    /// with anything else.
    fn commands(self, project: &Project) -> Vec<Vec<String>> {
        let has_list_for_tests = self.has(Purpose::Tests);
        let (mut commands, mut extras, mut loose) = (Vec::new(), Vec::new(), Vec::new());
        for (purpose, item) in self.0 {
            let is_spare = has_list_for_tests && purpose == Some(Purpose::Development);
            match item {
                InstallItem::Requirement(text) if text.starts_with('-') => {}
                // The project itself, as in `.[test]`. A second copy would conflict with the editable one.
                InstallItem::Requirement(text) if text == "." || text.starts_with(".[") => {
                    let named = text.split(['.', '[', ',', ' ', ']']).filter(|name| !name.is_empty() && !is_spare);
                    extras.extend(named.map(str::to_owned));
                }
                InstallItem::Requirement(text) if !is_spare || TOOLS.iter().any(|tool| text.starts_with(tool)) => {
                    loose.push(text)
                }
                InstallItem::File(path) if !is_spare => commands.push(vec![format!("--requirement={path}")]),
                InstallItem::Extra(name) if !is_spare => extras.push(name),
                _ => {}
            }
        }
        for folder in &project.editable {
            let extras =
                if folder.is_root() && !extras.is_empty() { format!("[{}]", extras.join(",")) } else { String::new() };
            loose.extend(["--editable".into(), format!("./{folder}{extras}")]);
        }
        commands.extend((!loose.is_empty()).then_some(loose));
        commands
    }
}

/// The project's extras for tests and checks. Those in `setup.py` can only be guessed, and pip ignores a wrong guess.
fn extras(project: &Project) -> BTreeSet<String> {
    let listed = [project.useful("project.optional-dependencies"), project.useful("tool.poetry.extras")].concat();
    let script = project.root.text("setup.py").unwrap_or_default();
    let in_script = script.split_once("extras_require").into_iter().flat_map(|_| script.split(['"', '\'']));
    let in_settings = |name: &&str| !project.ini_list("setup.cfg", "[options.extras_require]", name).is_empty();
    let usual = ["test", "tests", "testing", "dev"];
    let is_key = |word: &&str| {
        usual.contains(word) && ['"', '\''].iter().any(|quote| script.contains(&format!("{word}{quote}:")))
    };
    let guessed = in_script.filter(is_key).chain(usual.into_iter().filter(in_settings));
    listed.into_iter().chain(guessed).map(str::to_owned).collect()
}

/// Poetry's version ranges differ from pip's, so the lock file's pins are used instead.
fn poetry_names(table: Option<&Value>) -> Vec<String> {
    let entries = table.and_then(Value::as_table).into_iter().flatten();
    let is_plain = |wanted: &Value| {
        ["optional", "path", "git", "url", "python", "markers"].iter().all(|key| wanted.get(key).is_none())
    };
    entries.filter(|(name, wanted)| *name != "python" && is_plain(wanted)).map(|(name, _)| name.clone()).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_a_changed_requirement_loses_its_pin(name in "[a-z]{1,4}[_.-][A-Z]{1,4}", range in "(<3|>=2| ?\\[x\\]|)") {
            let declared = |range: &str| BTreeSet::from([format!("{name}{range}"), "steady".into()]);
            let pins = vec![format!("{}==1.0", name.to_lowercase().replace('_', "-")), "steady==1.0".into()];
            prop_assert_eq!(still_wanted(Resolution { pins, declared: declared("<2") }, &declared(&range)), ["steady==1.0"]);
        }
    }
}
