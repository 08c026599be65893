//! Builds the crate dependency graph. A test's build includes the crates that its `Cargo.toml` names, and their
//! dependencies.

use rustc_hash::FxHashMap;
use toml::{Table, Value};

use crate::engine::languages::builds::BuildGraph;
use crate::engine::syntax::layout::{Layout, Module, Sources};

/// `None` if a manifest does not parse.
pub(super) fn read(sources: &Sources, layout: &dyn Layout) -> Option<BuildGraph> {
    let snapshot = sources.snapshot;
    let mut manifests: Vec<(&str, Table)> = Vec::new();
    for path in snapshot.files().map(|entry| &entry.path).filter(|path| path.file_name() == "Cargo.toml") {
        match snapshot.text(path.as_str())?.parse() {
            Ok(manifest) => manifests.push((path.folder(), manifest)),
            // A fixture may be broken on purpose.
            Err(_) if path.folder_names().any(|name| name.starts_with("test")) => {}
            Err(_) => return None,
        }
    }
    let inherited: Vec<&Table> =
        manifests.iter().filter_map(|(_, it)| it.get("workspace")?.get("dependencies")?.as_table()).collect();
    let packages: Vec<(&str, &str, &Table)> = manifests
        .iter()
        .filter_map(|(folder, it)| Some((*folder, it.get("package")?.get("name")?.as_str()?, it)))
        .collect();
    let mut graph = BuildGraph::by_folder(sources, &Vec::from_iter(packages.iter().map(|(folder, ..)| *folder)));
    for (at, (_, _, manifest)) in packages.iter().enumerate() {
        let platforms = manifest.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
        let lists = platforms.filter_map(Value::as_table).chain([*manifest]).flatten();
        for (list, entries) in lists.filter(|(list, _)| list.ends_with("dependencies")) {
            for (key, entry) in entries.as_table().into_iter().flatten() {
                let renames = inherited.iter().filter_map(|table| table.get(key)).chain([entry]);
                let names: Vec<&str> =
                    renames.filter_map(|it| it.get("package")?.as_str()).chain([key.as_str()]).collect();
                let others = (0..packages.len()).filter(|&other| names.contains(&packages[other].1));
                let unit = graph.unit_mut(at);
                if list.starts_with("dev") { &mut unit.test_dependencies } else { &mut unit.dependencies }
                    .extend(others);
            }
        }
        let targets = ["lib", "bin", "test"].into_iter().filter_map(|kind| manifest.get(kind));
        let mut targets = targets.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
        // Give up if a target's sources are outside the crate's folder, since they may belong to another crate.
        if targets.any(|target| target.get("path").and_then(Value::as_str).is_some_and(|path| path.contains(".."))) {
            return None;
        }
    }
    // A module may be shared through `#[path]`, and a crate may be provided by another build tool.
    let crates: FxHashMap<String, usize> =
        packages.iter().map(|(_, name, _)| name.replace('-', "_")).zip(0..).collect();
    for &(file, _, facts) in &sources.files {
        let Some(own) = graph.unit_of(file) else { continue };
        for module in facts.imports.iter().map(|import| facts.text(import.module)) {
            let other = match module.starts_with("mod ").then(|| layout.resolve(file, module)) {
                Some(Some(Module::File(other))) => graph.unit_of(other),
                _ => module.split("::").next().and_then(|name| crates.get(name).copied()),
            };
            let unit = graph.unit_mut(own);
            let is_listed = |other: &usize| unit.dependencies.contains(other) || unit.test_dependencies.contains(other);
            let unlisted = other.filter(|other| *other != own && !is_listed(other));
            unit.dependencies.extend(unlisted);
        }
    }
    // A patched crate may come in through any dependency from outside the repository.
    let is_patched = |name: &str| {
        let mut patches = manifests.iter().filter_map(|(_, it)| it.get("patch")?.as_table()).flat_map(Table::values);
        patches.any(|registry| registry.get(name).is_some())
    };
    for patched in (0..packages.len()).filter(|&at| is_patched(packages[at].1)) {
        (0..packages.len()).for_each(|unit| graph.unit_mut(unit).dependencies.push(patched));
    }
    Some(graph)
}
