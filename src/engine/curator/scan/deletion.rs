//! Finds the commit that deleted what a test uses, and rules out that it was moved, generated or replaced by a library.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;
use rustc_hash::FxHashSet;

use super::losses::{self, Loss, identifiers, last_name};
use super::orphans::{MissingName, Suspect, checks_existing_code};
use super::{TestSummary, finding};
use crate::engine::curator::Log;
use crate::engine::curator::evidence::Reason;
use crate::engine::curator::finding::{Basis, Class, Confidence, Finding};
use crate::engine::curator::parsed_tests::ParsedTests;
use crate::engine::index::{FileRole, Index, Indexer, SymbolId};
use crate::engine::languages::{CONVENTIONS, IDIOMS, recognise};
use crate::engine::model::{RepoPath, decode_text};
use crate::engine::repo::{RepoError, Touched};
use crate::engine::syntax::extract;
use crate::engine::syntax::facts::{Name, Symbol, SymbolKind, Traits};
use crate::engine::syntax::lists::contains_any;

/// Limited, because the parent of each commit must be indexed.
const MAX_COMMITS_EXAMINED: usize = 40;

pub fn orphans(
    parsed_tests: &ParsedTests,
    indexer: &Indexer,
    log: &Log,
    summaries: &[TestSummary],
) -> Result<Vec<Finding>, RepoError> {
    let index = parsed_tests.index;
    let mut users: BTreeMap<&Suspect, Vec<&TestSummary>> = BTreeMap::new();
    for summary in summaries {
        summary.suspects.iter().for_each(|suspect| users.entry(suspect).or_default().push(summary));
    }
    if users.is_empty() {
        return Ok(Vec::new());
    }
    let mut lost: Vec<&MissingName> = users.keys().map(|suspect| &suspect.lost).collect();
    lost.dedup();
    let lost: Vec<&MissingName> = lost.into_par_iter().filter(|lost| !is_still_imported(index, lost)).collect();
    if lost.is_empty() {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    let mut candidates = losses::find(index, log.commits()?, &lost)?;
    candidates.truncate(MAX_COMMITS_EXAMINED);
    let mut latest: Option<Index> = None;
    for (commit, lost) in candidates.into_par_iter().filter(|(_, lost)| any_defined(index, lost)).collect::<Vec<_>>() {
        let is_lost = |suspect: &&Suspect| lost.iter().any(|(name, _)| **name == suspect.lost);
        let suspects: Vec<&Suspect> = users.keys().copied().filter(is_lost).collect();
        if suspects.is_empty() {
            continue;
        }
        let parent = index.snapshot().repository().snapshot(commit.parent)?;
        let before = indexer.index_beside(latest.as_ref().unwrap_or(index), &parent)?;
        let before = &*latest.insert(before);
        for suspect in suspects {
            let Some(definition) = former_definition(index, before, suspect) else { continue };
            let tests = users.remove(suspect).unwrap_or_default();
            if still_exists(parsed_tests, before, commit, definition, &suspect.lost)? {
                continue;
            }
            let file = before.path(definition.file).clone();
            let reason = Reason::Orphan { name: suspect.written.clone(), commit: commit.commit, file };
            found.extend(tests.into_iter().map(|summary| {
                let lost: Vec<&str> = summary.suspects.iter().map(|suspect| suspect.written.as_str()).collect();
                let checks_existing_code = checks_existing_code(parsed_tests, summary.definition, &lost);
                Finding {
                    basis: Basis::Deleted { commit: commit.commit, time: commit.time, checks_existing_code },
                    ..finding(index, summary.definition.place, Class::Orphan, Confidence::High, reason.clone())
                }
            }));
        }
    }
    Ok(found)
}

/// Whether any file used to define a name that it lost, as opposed to only using it. This is a quick filter: it is far
/// cheaper than resolving the name in the earlier commit.
fn any_defined(index: &Index, losses: &[Loss]) -> bool {
    losses.chunk_by(|a, b| a.1.path == b.1.path).any(|losses| {
        let file = losses[0].1;
        let former_facts = || {
            let bytes = index.snapshot().repository().read(file.old?).ok()?;
            extract(recognise(&file.path)?.1, &decode_text(&bytes), index.limits()).ok()
        };
        let names: Option<Vec<Name>> = losses.iter().map(|(lost, _)| Some(lost.definition()?.0)).collect();
        names.is_none_or(|names| former_facts().is_none_or(|it| it.symbols.iter().any(|it| names.contains(&it.name))))
    })
}

/// If production code also imports the missing module, it is generated, installed or broken. Its tests are not orphans.
fn is_still_imported(index: &Index, lost: &MissingName) -> bool {
    let MissingName::Module(module) = lost else { return false };
    let name = last_name(module);
    index.sources().filter(|&file| !index.is_test_code(file)).any(|file| {
        let facts = index.facts(file);
        let mut modules = facts.imports.iter().map(|import| facts.text(import.module));
        modules.any(|other| other.contains(name) && last_name(other) == name && index.resolve(file, other).is_none())
    })
}

/// What the missing name resolved to before the commit: a production definition, or else a module.
fn former_definition(index: &Index, before: &Index, suspect: &Suspect) -> Option<SymbolId> {
    let path: Vec<&str> = suspect.path.iter().map(String::as_str).collect();
    let meaning = before.look_up(before.file(index.path(suspect.file).as_str())?, &path);
    let module = || {
        meaning.files.first().copied().map(SymbolId::module).filter(|_| matches!(suspect.lost, MissingName::Module(_)))
    };
    let found = meaning.symbols.first().copied().or_else(module).filter(|at| !before.is_test_code(at.file))?;
    let MissingName::Member(name, folder) = &suspect.lost else { return Some(found) };
    let owner = before.facts(found.file).label(found.symbol);
    let files = before.sources().filter(|&file| before.path(file).folder() == folder);
    let mut symbols = files
        .flat_map(|file| (0..before.facts(file).symbols.len() as u32).map(move |symbol| SymbolId { file, symbol }));
    // The member may now be generated, as by an annotation.
    let is_generating = |at: &SymbolId| {
        index.file(before.path(at.file).as_str()).and_then(|now| index.source_text(now).ok()).is_some_and(|text| {
            contains_any(&text, IDIOMS.member_generators) || contains_any(&text, IDIOMS.dynamic_member_hooks)
        })
    };
    symbols
        .find(|&at| before.symbol(at).name == *name && before.name(at).contains(owner))
        .filter(|at| !is_generating(at))
}

fn still_exists(
    parsed_tests: &ParsedTests,
    before: &Index,
    commit: &Touched,
    definition: SymbolId,
    lost: &MissingName,
) -> Result<bool, RepoError> {
    let index = parsed_tests.index;
    let old = before.symbol(definition);
    let path = before.path(definition.file);
    let snapshot = index.snapshot();
    let former_text = before.source_text(definition.file)?;
    let words_of = |text: &str, symbol: &Symbol| -> FxHashSet<Name> {
        let code = text.get(symbol.bytes.start as usize..symbol.bytes.end as usize).unwrap_or_default();
        identifiers(code).map(Name::of).filter(|word| *word != symbol.name).collect()
    };
    // A definition that was renamed and edited in one commit still has most of its identifiers.
    let resembles = |file, now: &Symbol| {
        let [old, new] = [words_of(&former_text, old), words_of(&index.source_text(file).unwrap_or_default(), now)];
        3 * old.intersection(&new).count() >= 2 * old.union(&new).count()
    };
    let is_moved = |file| {
        let was_touched = commit.files.iter().any(|touched| touched.path == *index.path(file));
        let earlier = before.file(index.path(file).as_str()).map_or(&[][..], |file| &before.facts(file).symbols);
        index.facts(file).symbols.iter().skip(1).any(|now| {
            let is_namesake =
                now.name == old.name && (now.kind == SymbolKind::Method) == (old.kind == SymbolKind::Method);
            let is_renamed = was_touched
                && now.kind == old.kind
                && earlier.iter().all(|at| at.name != now.name)
                && (now.digest == old.digest || resembles(file, now));
            now.kind != SymbolKind::Import && !now.traits.contains(Traits::TEST_ONLY) && (is_namesake || is_renamed)
        })
    };
    if definition.symbol != 0 && index.sources().filter(|&file| !index.is_test_code(file)).any(is_moved) {
        return Ok(true);
    }
    let code = former_text.get(old.bytes.start as usize..old.bytes.end as usize).filter(|_| definition.symbol != 0);
    let is_defined = |name: &str| {
        let mut symbols = index.file(path.as_str()).into_iter().flat_map(|file| &index.facts(file).symbols);
        symbols.any(|symbol| symbol.name == Name::of(name))
    };
    if old.kind != SymbolKind::Type && code.and_then(forwarded_to).is_some_and(is_defined) {
        return Ok(true);
    }
    let header = former_text.lines().take(10).collect::<String>().to_lowercase();
    if ["generated", "do not edit"].iter().any(|sign| header.contains(sign)) {
        return Ok(true);
    }
    if let Some(now) = index.file(path.as_str()) {
        // If the file still mentions the name or can create names dynamically, it may export it in a way that Sprag
        // cannot follow.
        let text = index.source_text(now)?;
        let has_tests = !index.tests_in(path).is_empty();
        let is_named =
            |word: &str| IDIOMS.dynamic_member_hooks.contains(&word) || !has_tests && Name::of(word) == old.name;
        return Ok(matches!(lost, MissingName::Module(_)) || identifiers(&text).any(is_named));
    }
    let change = snapshot.repository().diff(commit.parent, commit.commit)?;
    let is_renamed = change.files.iter().any(|file| file.is_renamed() && file.old_path() == Some(path));
    Ok(is_renamed || is_built_or_installed(index, path, lost))
}

/// The function that a definition forwards to in its last statement, as a deprecated wrapper or an alias does.
fn forwarded_to(code: &str) -> Option<&str> {
    static ENDING: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?-u)(?:\breturn|=>|=)\s*(?:self\.|this\.)?([a-zA-Z_]\w*)(?:\([a-zA-Z_*., ]*\))?[;}\s]*$";
        Regex::new(pattern).expect("a valid pattern")
    });
    Some(ENDING.captures(code)?.get(1)?.as_str())
}

fn is_built_or_installed(index: &Index, path: &RepoPath, lost: &MissingName) -> bool {
    let snapshot = index.snapshot();
    let ignores = |folder: &str| {
        let rules =
            RepoPath::new(folder).join(".gitignore").and_then(|file| snapshot.text(file.as_str())).unwrap_or_default();
        let matches = |rule: &str| {
            let rule = rule.trim().trim_matches('/');
            let globs = crate::engine::model::Globs::new([format!("**/{rule}"), format!("**/{rule}/**")]);
            !rule.is_empty() && globs.is_ok_and(|globs| globs.matches(path))
        };
        rules.lines().any(matches)
    };
    let has_source = snapshot.files().any(|entry| {
        let is_input = CONVENTIONS.generator_input_extensions.contains(&entry.path.extension());
        is_input && entry.path.stem().split('.').next().is_some_and(|stem| path.stem().starts_with(stem))
    });
    let is_dependency = |module: &str| {
        let package = if module.contains('/') { module } else { module.split('.').next().unwrap_or(module) };
        let plain = |text: &str| text.to_lowercase().replace('-', "_");
        let is_own = module.starts_with('.')
            || snapshot.files().any(|entry| entry.path.folder_names().any(|name| name == package));
        let manifests = snapshot.files().filter(|entry| FileRole::of(&entry.path) == FileRole::Dependencies);
        let mut texts = manifests.filter_map(|entry| snapshot.text(entry.path.as_str())).map(|text| plain(&text));
        let is_apart = |letter: char| !letter.is_alphanumeric() && !"_/.@".contains(letter);
        !is_own && texts.any(|text| text.split(is_apart).any(|word| word == plain(package)))
    };
    has_source || path.ancestors().any(ignores) || matches!(lost, MissingName::Module(module) if is_dependency(module))
}
