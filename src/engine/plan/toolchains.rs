//! Finds the version of each toolchain: in the settings, a version file, the workflow or the manifest, in that order.

use std::collections::BTreeMap;

use super::commands::Kind;
use super::workflow::Job;
use super::{PackagePlan, SETTINGS};
use crate::engine::tools::conventions::{Role, ToolchainSources, VersionReader};
use crate::engine::tools::provision::{ToolchainRequest, VersionRange};
use crate::engine::tools::{Ecosystem, Package};
use crate::engine::wording::EnvironmentGap;

const ANY_VERSION: &str = "*";
const MISE_FILES: [&str; 2] = ["mise.toml", ".mise.toml"];

struct Named {
    version: String,
    source: String,
}

fn all_sources() -> impl Iterator<Item = &'static ToolchainSources> {
    Ecosystem::all().flat_map(|ecosystem| ecosystem.toolset().conventions.toolchains)
}

pub(super) fn is_setup_action(name: &str) -> bool {
    all_sources().any(|sources| sources.actions.iter().any(|(action, _)| *action == name))
}

pub(super) fn is_version_file(name: &str) -> bool {
    name == ".tool-versions" || MISE_FILES.contains(&name) || all_sources().any(|at| at.files.contains(&name))
}

/// The versions that the version files of a folder name.
pub(super) fn pinned_versions(folder: &Package) -> Vec<String> {
    let named = all_sources().filter_map(|sources| pinned_in(folder, sources));
    named.map(|named| named.version).filter(|version| !version.starts_with('>')).collect()
}

/// Adds the toolchains that the settings name.
pub(super) fn add_from_settings(plan: &mut PackagePlan, ecosystems: &[Ecosystem], settings: &BTreeMap<String, String>) {
    for (name, version) in settings {
        let has_it = |ecosystem: &Ecosystem| ecosystem.conventions.toolchains.iter().any(|at| at.name == name);
        if !all_sources().any(|sources| sources.name == name) {
            plan.gaps.push(EnvironmentGap::UnknownToolchain { name }.into());
        } else if ecosystems.is_empty() || ecosystems.iter().any(has_it) {
            add(plan, name, Named { version: version.clone(), source: SETTINGS.to_owned() });
        }
    }
}

/// Adds the toolchains of an ecosystem, as a folder and the job name them.
pub(super) fn add_from_files(plan: &mut PackagePlan, ecosystem: Ecosystem, folder: &Package, job: Option<&Job>) {
    let upwards = [folder.root.as_str()].into_iter().chain(folder.root.ancestors());
    let folders: Vec<Package> = upwards.map(|root| Package { root: root.into(), ..folder.clone() }).collect();
    for sources in ecosystem.conventions.toolchains {
        let in_job = job.and_then(|job| named_in_job(job, sources, folder));
        let (versioned, unversioned) = match in_job {
            Some(named) if named.version == ANY_VERSION => (None, Some(named)),
            other => (other, None),
        };
        let named = folders
            .iter()
            .find_map(|folder| pinned_in(folder, sources))
            .or(versioned)
            .or_else(|| read(folder, sources.range))
            .or(unversioned.filter(|_| !sources.comes_with_install));
        if let Some(named) = named {
            add(plan, sources.name, named);
        }
    }
}

fn add(plan: &mut PackagePlan, name: &str, Named { version, source }: Named) {
    if plan.toolchains.iter().any(|toolchain| toolchain.name == name) {
        return;
    }
    let parsed = if version == ANY_VERSION { Ok(VersionRange::any()) } else { version.parse::<VersionRange>() };
    match parsed {
        Ok(version) => plan.toolchains.push(ToolchainRequest { name: name.to_owned(), version, source }),
        Err(_) => plan.gaps.push(EnvironmentGap::UnknownVersion { source: &source, name, version: &version }.into()),
    }
}

fn pinned_in(folder: &Package, sources: &ToolchainSources) -> Option<Named> {
    let names = || [sources.name].into_iter().chain(sources.aliases.iter().copied());
    let in_tool_versions = || {
        let text = folder.text(".tool-versions")?;
        let version = text.lines().find_map(|line| {
            let mut words = line.split_whitespace();
            words.next().filter(|tool| names().any(|name| name == *tool)).and(words.next())
        })?;
        Some(named(folder, ".tool-versions", version))
    };
    let in_mise = |file: &&str| {
        let table: toml::Table = folder.text(file)?.parse().ok()?;
        let tool = names().find_map(|name| table.get("tools")?.get(name))?;
        let version = tool.get(0).or(tool.get("version")).unwrap_or(tool).as_str()?;
        Some(named(folder, file, version))
    };
    let in_own_file = sources.files.iter().find_map(|file| first_line(folder, file));
    in_own_file
        .or_else(in_tool_versions)
        .or_else(|| MISE_FILES.iter().find_map(in_mise))
        .or_else(|| read(folder, sources.pinned))
}

fn first_line(folder: &Package, file: &str) -> Option<Named> {
    let text = folder.text(file)?;
    let version = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'))?;
    Some(named(folder, file, version))
}

fn read(folder: &Package, reader: VersionReader) -> Option<Named> {
    reader(folder).map(|(file, version)| named(folder, file, &version))
}

fn named(folder: &Package, file: &str, version: &str) -> Named {
    let text = folder.text(file).unwrap_or_default();
    let line = text.lines().position(|line| line.contains(version.trim_start_matches(">="))).unwrap_or(0) + 1;
    // A JDK is often named with its vendor, as in `temurin-21`.
    let is_vendor = |name: &str| ["temurin", "openjdk", "zulu", "corretto", "adoptopenjdk", "liberica"].contains(&name);
    let version = version.split_once('-').filter(|(name, _)| is_vendor(name)).map_or(version, |(_, number)| number);
    Named { version: version.trim_start_matches('v').to_owned(), source: format!("{}:{line}", folder.path(file)) }
}

fn named_in_job(job: &Job, sources: &ToolchainSources, folder: &Package) -> Option<Named> {
    let root = Package { root: "".into(), ..folder.clone() };
    let mut found = Vec::new();
    for action in &job.actions {
        let Some((_, input)) = sources.actions.iter().find(|(name, _)| *name == action.name) else { continue };
        // A version file with an extension, such as `go.mod`, is a manifest. Skip it here, since manifests are parsed
        // separately.
        let file =
            action.inputs.get(&format!("{input}-file")).filter(|file| !file.trim_start_matches('.').contains('.'));
        found.extend(file.filter(|file| !file.ends_with(".tool-versions")).and_then(|file| first_line(&root, file)));
        // In `dtolnay/rust-toolchain@1.85.0`, the part after `@` is the Rust version, not the action's version.
        let reference = Some(action.reference.as_str()).filter(|at| *input == "toolchain" && at.starts_with("1."));
        let written = action.inputs.get(*input).and_then(|versions| versions.lines().last()).or(reference);
        let version = written.unwrap_or(ANY_VERSION).trim().trim_start_matches('v');
        found.push(Named { version: version.to_owned(), source: action.source.clone() });
    }
    for step in &job.steps {
        for command in &step.commands {
            let version = match &command.kind {
                Kind::Known(_, Role::Toolchain(name, version)) if *name == sources.name => version.as_deref(),
                _ if command.words.first().is_some_and(|program| program == sources.name) => None,
                _ => continue,
            };
            found.push(Named { version: version.unwrap_or(ANY_VERSION).to_owned(), source: step.source.clone() });
        }
    }
    found.into_iter().min_by_key(|named| named.version == ANY_VERSION)
}
