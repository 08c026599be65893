//! Where a package's own code is imported from. These folders come before anything installed, editable or not.

use std::sync::LazyLock;

use regex::Regex;

use super::MANIFESTS;
use crate::engine::model::RepoPath;
use crate::engine::tools::package::{folders_holding, is_sample};
use crate::engine::tools::{Package, ToolContext};

/// How setuptools, Poetry, PDM, Hatch, uv and maturin name the folder that holds the code.
static SOURCE_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let key = r#"(?:\bwhere|\bfrom|\bsources|package-dir|python-source|module-root|""|''|(?m:^\s+))"#;
    Regex::new(&format!(r#"{key}\s*[=:]\s*\[?\s*["']?([\w./-]+)"#)).expect("a valid pattern")
});
static PROJECT_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?m)^\s*name\s*=\s*["']?([\w.-]+)"#).expect("a valid pattern"));

/// The value of `PYTHONPATH`.
pub(super) fn search_path(context: &ToolContext) -> String {
    let package = context.package;
    let siblings = siblings_used_by(package);
    let folders = [package]
        .into_iter()
        .chain(&siblings)
        .flat_map(|package| source_folders(package).into_iter().chain([package.root.clone()]));
    // Django's script puts its own folder on the path, and the settings are imported from there.
    let beside_script =
        package.files().filter(|path| path.file_name() == "manage.py" && !is_sample(path)).map(RepoPath::parent);
    let is_no_package = |folder: &RepoPath| !package.snapshot.contains(&format!("{folder}/__init__.py"));
    let folders = folders.chain(beside_script.filter(|folder| *folder != package.root && is_no_package(folder)));
    let own = folders.map(|folder| context.absolute(&folder).display().to_string());
    context.environment.variables.get("PYTHONPATH").cloned().into_iter().chain(own).collect::<Vec<_>>().join(":")
}

/// The folders below the root that hold top-level modules.
pub(super) fn source_folders(package: &Package) -> Vec<RepoPath> {
    let manifests = manifests(package);
    let named = SOURCE_FOLDER.captures_iter(&manifests).filter_map(|found| found.get(1)).map(|name| name.as_str());
    let mut folders: Vec<RepoPath> = named.chain(["src"]).map(|name| package.path(name)).collect();
    folders.retain(|folder| {
        let holds_code = package.snapshot.under(folder.as_str()).iter().any(|entry| super::is_source(&entry.path));
        *folder != package.root && holds_code && !package.snapshot.contains(&format!("{folder}/__init__.py"))
    });
    folders.sort();
    folders.dedup();
    folders
}

fn manifests(package: &Package) -> String {
    MANIFESTS.iter().filter_map(|name| package.text(name)).collect::<Vec<_>>().join("\n")
}

/// The repository's other projects that this one holds or depends on, directly or through each other.
fn siblings_used_by(package: &Package) -> Vec<Package> {
    let normal = |text: &str| text.to_lowercase().replace(['_', '.'], "-");
    let requirements_of =
        |package: &Package| normal(&(manifests(package) + &package.text("requirements.txt").unwrap_or_default()));
    let roots = folders_holding(&package.snapshot, &MANIFESTS).into_iter().filter(|root| *root != package.root);
    let mut unused: Vec<(String, Package)> = roots
        .map(|root| Package { root, ..package.clone() })
        .filter_map(|other| Some((normal(&PROJECT_NAME.captures(&manifests(&other))?[1]), other)))
        .collect();
    let is_member = |other: &Package| package.owns(&other.root) && !is_sample(&other.root);
    let (mut used, mut required) = (Vec::new(), requirements_of(package));
    loop {
        let words: Vec<&str> = required.split(|letter: char| !letter.is_alphanumeric() && letter != '-').collect();
        let found = unused.extract_if(.., |(name, other)| words.contains(&name.as_str()) || is_member(other));
        let found: Vec<Package> = found.map(|(_, other)| other).collect();
        if found.is_empty() {
            return used;
        }
        required = found.iter().map(requirements_of).collect();
        used.extend(found);
    }
}
