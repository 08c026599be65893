//! Reads the lock files of npm, Yarn and pnpm.

use serde_json::Value;

use super::specifiers::package_name;
use crate::engine::languages::locks::{Lock, LockFiles};

const LISTS: [&str; 4] = ["dependencies", "optionalDependencies", "peerDependencies", "requires"];

#[rustfmt::skip]
pub(super) static FILES: LockFiles = LockFiles {
    read,
    provides: |package, module| package_name(module) == package,
    tools: &[
        "jest", "@jest/", "vite", "@vite", "mocha", "typescript", "ts-", "tsx", "@babel/", "babel-", "@swc/", "esbuild",
        "webpack", "jsdom", "happy-dom", "@playwright/", "playwright", "cypress", "@types/",
    ],
    global_name: |_| None,
};

fn read(name: &str, text: &str) -> Option<Lock> {
    let yaml = || {
        let options = serde_saphyr::options! { budget: None, with_snippet: false };
        serde_saphyr::from_str_with_options::<Value>(text, options).ok().filter(Value::is_object)
    };
    let lock = match name {
        "package-lock.json" | "npm-shrinkwrap.json" => npm(&text.parse().ok()?),
        "pnpm-lock.yaml" => pnpm(&yaml()?),
        "yarn.lock" => yarn(text),
        _ => return None,
    };
    (!lock.packages.is_empty()).then_some(lock)
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn dependencies(package: &Value) -> impl Iterator<Item = String> {
    LISTS.iter().flat_map(|list| members(&package[list])).map(|(name, _)| name.clone())
}

fn npm(document: &Value) -> Lock {
    let mut lock = Lock::default();
    let entry = |place: &str, package: &Value| format!("{place} {} {}", package["version"], package["resolved"]);
    for (place, package) in members(&document["packages"]).filter(|(_, package)| package["link"] != true) {
        if let Some((_, name)) = place.rsplit_once("node_modules/") {
            lock.add(name, entry(place, package), dependencies(package));
        }
    }
    // Version 1 nests the packages.
    let mut pending: Vec<(&String, &Value)> =
        members(&document["dependencies"]).filter(|_| lock.packages.is_empty()).collect();
    while let Some((name, package)) = pending.pop() {
        lock.add(name, entry("", package), dependencies(package));
        pending.extend(members(&package["dependencies"]));
    }
    lock
}

/// The name in `name@version`, `/@scope/name@version` or `/name/version`.
fn name_in(key: &str) -> &str {
    let name = package_name(key.trim_start_matches('/'));
    name.match_indices('@').find(|(at, _)| *at > 0).map_or(name, |(at, _)| &name[..at])
}

fn pnpm(document: &Value) -> Lock {
    let mut lock = Lock::default();
    for (key, package) in ["packages", "snapshots"].iter().flat_map(|list| members(&document[list])) {
        lock.add(name_in(key), format!("{key} {package}"), dependencies(package));
    }
    // Record which of the locked versions each project in the workspace uses.
    for (project, lists) in members(&document["importers"]) {
        for (name, wanted) in members(lists).flat_map(|(_, list)| members(list)) {
            lock.add(name, format!("{project} {}", wanted.get("version").unwrap_or(wanted)), []);
        }
    }
    lock
}

/// Both of Yarn's formats start each entry at the margin, and indent its dependencies by four spaces.
fn yarn(text: &str) -> Lock {
    let mut entries: Vec<Vec<&str>> = Vec::new();
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#')) {
        match entries.last_mut() {
            Some(entry) if line.starts_with(' ') => entry.push(line),
            _ => entries.push(vec![line]),
        }
    }
    let first_word =
        |line: &str| name_in(line.split(['"', ' ', ':']).find(|word| !word.is_empty()).unwrap_or("")).to_owned();
    let mut lock = Lock::default();
    for entry in entries.iter().filter(|entry| entry[0].contains('@') && !entry[0].contains("@workspace:")) {
        let dependencies = entry.iter().filter(|line| line.starts_with("    ")).map(|line| first_word(line));
        lock.add(&first_word(entry[0]), entry.concat(), dependencies);
    }
    lock
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_format_gives_the_same_packages(top in "(@[a-z]{1,3}/)?top", inner in "(@[a-z]{1,3}/)?in-ner") {
            let formats = [
                ("package-lock.json", r#"{"packages": {"": {}, "node_modules/TOP": {"dependencies": {"INNER": "1"}}, "node_modules/INNER": {"version": "V"}}}"#),
                ("package-lock.json", r#"{"dependencies": {"TOP": {"requires": {"INNER": "1"}}, "INNER": {"version": "V"}}}"#),
                ("yarn.lock", "# v1\r\n\"TOP@^1\":\r\n  dependencies:\r\n    \"INNER\" \"^1\"\r\n\r\n\"INNER@^1\":\r\n  version \"V\"\r\n"),
                ("yarn.lock", "__metadata:\n  version: 8\n\"TOP@npm:^1\":\n  dependencies:\n    \"INNER\": \"npm:^1\"\n\"INNER@npm:^1\":\n  version: V\n"),
                ("pnpm-lock.yaml", "snapshots:\n  'TOP@1.0(a@2)':\n    dependencies: {'INNER': V}\n  'INNER@V': {}\n"),
            ];
            for (name, text) in formats {
                let text = text.replace("TOP", &top).replace("INNER", &inner);
                let [old, new] = ["1.1", "1.2"].map(|version| read(name, &text.replace('V', version)).unwrap());
                prop_assert_eq!(old.affected(&new), [(top.as_str(), true), (inner.as_str(), false)].into());
            }
        }
    }
}
