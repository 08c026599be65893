//! The `cargo test` that a person runs for exactly these tests.

use std::collections::{BTreeMap, BTreeSet};

use crate::engine::model::RepoPath;
use crate::engine::model::test_run::DOCTESTS;
use crate::engine::tools::package::shell_words;
use crate::engine::tools::{Chosen, Package};

pub fn is_doctest(test: &Chosen) -> bool {
    test.id.groups == [DOCTESTS]
}

/// One command for each target, since two targets may have tests of one name.
pub fn of(package: &Package, chosen: &[Chosen]) -> String {
    let start = shell_words(&[vec!["cargo".to_owned(), "test".to_owned()], package.arguments.options.clone()].concat());
    if chosen.is_empty() {
        return package.in_root(&format!("{start} --workspace"));
    }
    let mut commands: BTreeMap<Vec<String>, BTreeSet<String>> = BTreeMap::new();
    for test in chosen {
        let loosely = || {
            let flags = ["--workspace"].into_iter().chain(is_doctest(test).then_some("--doc")).chain(["--"]);
            (flags.map(str::to_owned).collect(), test.id.name.clone())
        };
        let (flags, filter) = exactly(package, test).unwrap_or_else(loosely);
        commands.entry(flags).or_default().insert(filter);
    }
    let lines = commands.into_iter().map(|(flags, filters)| shell_words(&[flags, Vec::from_iter(filters)].concat()));
    package.in_root(&lines.map(|arguments| format!("{start} {arguments}")).collect::<Vec<_>>().join(" && "))
}

/// The flags that build only the targets with these tests. `None` if any target is not known for sure.
pub fn targets(package: &Package, chosen: &[Chosen]) -> Option<BTreeSet<String>> {
    let is_target = |flag: &String| flag.starts_with("--test=") || flag == "--lib" || flag == "--bins";
    // A test may start an example, or a program of another crate, which only the whole build makes.
    let files: BTreeSet<&RepoPath> = chosen.iter().map(|test| &test.id.file).collect();
    let mut sources = files.into_iter().filter_map(|file| package.snapshot.text(file.as_str()));
    if sources.any(|source| source.contains("Command") || source.contains("cargo_bin")) {
        return None;
    }
    chosen.iter().map(|test| exactly(package, test)?.0.into_iter().find(is_target)).collect()
}

/// Whether the manifest puts a target somewhere else than Cargo would look for it.
fn has_own_layout(manifest: &toml::Table) -> bool {
    let text = |target: &toml::Value, key| Some(target.get(key)?.as_str()?.trim_start_matches("./").to_owned());
    let is_elsewhere = |target: &toml::Value, main: &str, folder: &str| {
        let name = text(target, "name").unwrap_or_default();
        let usual = [main.to_owned(), format!("{folder}/{name}.rs"), format!("{folder}/{name}/main.rs")];
        text(target, "path").is_some_and(|path| !usual.contains(&path))
    };
    let targets = |kind| manifest.get(kind).and_then(toml::Value::as_array).into_iter().flatten();
    manifest.get("lib").is_some_and(|library| is_elsewhere(library, "src/lib.rs", ""))
        || targets("bin").any(|program| is_elsewhere(program, "src/main.rs", "src/bin"))
        || targets("test").any(|test| is_elsewhere(test, "", "tests"))
}

/// Whether Cargo builds the integration test of this name.
fn has_test_target(manifest: &toml::Table, name: &str) -> bool {
    let mut listed = manifest.get("test").and_then(toml::Value::as_array).into_iter().flatten();
    manifest.get("package").and_then(|package| package.get("autotests")?.as_bool()) != Some(false)
        || listed.any(|test| test.get("name").and_then(toml::Value::as_str) == Some(name))
}

/// The flags and the full name. `None` if the layout is ambiguous, since a wrong name would run nothing and pass.
fn exactly(package: &Package, test: &Chosen) -> Option<(Vec<String>, String)> {
    let (snapshot, file) = (&package.snapshot, &test.id.file);
    let manifest = file.ancestors().filter_map(|folder| RepoPath::new(folder).join("Cargo.toml"));
    let manifest = manifest.into_iter().find(|manifest| snapshot.contains(manifest.as_str()))?;
    let (settings, source) = (snapshot.text(manifest.as_str())?, snapshot.text(file.as_str())?);
    let settings: toml::Table = settings.parse().ok()?;
    if is_doctest(test)
        || has_own_layout(&settings)
        || ["rstest", "test_case"].iter().any(|makes_cases| source.contains(makes_cases))
    {
        return None;
    }
    let has = |path: &str| manifest.parent().join(path).is_some_and(|path| snapshot.contains(path.as_str()));
    let relative = file.relative_to(manifest.folder())?.strip_suffix(".rs")?;
    let names: Vec<&str> = relative.strip_suffix("/mod").unwrap_or(relative).split('/').collect();
    let (target, modules) = match names[..] {
        ["tests", name, "main"] => (format!("--test={name}"), &[][..]),
        ["tests", name] if file.stem() == name => (format!("--test={name}"), &[][..]),
        ["tests", name, ..] if has(&format!("tests/{name}/main.rs")) => (format!("--test={name}"), &names[2..]),
        ["src", "lib"] => ("--lib".into(), &[][..]),
        ["src", "main"] => ("--bins".into(), &[][..]),
        ["src", "bin", ..] => return None,
        ["src", ..] if !has("src/main.rs") => ("--lib".into(), &names[1..]),
        ["src", ..] if !has("src/lib.rs") => ("--bins".into(), &names[1..]),
        _ => return None,
    };
    if target.strip_prefix("--test=").is_some_and(|name| !has_test_target(&settings, name)) {
        return None;
    }
    let folder = if file.stem() == "mod" { file.parent().parent() } else { file.parent() };
    let parents =
        ["lib.rs", "main.rs", "mod.rs", &format!("../{}.rs", folder.file_name())].map(|name| folder.join(name));
    let mut parents = parents.iter().flatten().filter_map(|parent| snapshot.text(parent.as_str()));
    if modules.last().is_some_and(|module| !parents.any(|text| text.contains(&format!("mod {module};")))) {
        return None;
    }
    let path = modules.iter().copied().chain(test.id.groups.iter().chain([&test.id.name]).map(String::as_str));
    let path = path.collect::<Vec<_>>().join("::");
    let member =
        (manifest.parent() != package.root).then(|| format!("--manifest-path={}", package.relative(&manifest)));
    let flags = member.into_iter().chain([target, "--".into(), "--exact".into()]).collect();
    (test.native_name.is_empty() || test.native_name == path).then_some((flags, path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_target_in_an_unusual_place_makes_a_layout_of_its_own() {
        let manifests = [
            ("[[test]]\nname = 'a'\nrequired-features = ['b']\npath = 'tests/a.rs'", false),
            ("[dependencies.a]\npath = '../a'\n[[bench]]\nname = 'b'\npath = 'b.rs'", false),
            ("[[test]]\nname = 'all'\npath = 'tests/a.rs'", true),
            ("[lib]\npath = 'lib.rs'", true),
        ];
        for (manifest, expected) in manifests {
            assert_eq!(has_own_layout(&manifest.parse().unwrap()), expected, "{manifest}");
        }
    }

    #[test]
    fn without_autotests_only_listed_tests_are_targets() {
        let manifest = "[package]\nautotests = false\n[[test]]\nname = 'a'".parse().unwrap();
        assert_eq!(["a", "b"].map(|name| has_test_target(&manifest, name)), [true, false]);
        assert!(has_test_target(&toml::Table::new(), "b"));
    }
}
