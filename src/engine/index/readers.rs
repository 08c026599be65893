//! The code whose strings name a changed file that is not code.

use rustc_hash::FxHashMap;

use super::{FileImpact, FileRole, Index, SymbolId, role};
use crate::engine::languages::facts::LiteralKind;
use crate::engine::languages::layout::FileId;
use crate::engine::languages::recognise;
use crate::engine::model::RepoPath;

pub(super) fn find(head: &Index, files: &mut [FileImpact]) {
    let mut by_ending: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    for (at, file) in files.iter().enumerate().filter(|(_, file)| recognise(file.path()).is_none()) {
        by_ending.entry(file.path().extension().to_owned()).or_default().push(at);
        if file.role == FileRole::Docs {
            by_ending.entry(String::new()).or_default().push(at);
        }
    }
    for file in head.sources().filter(|_| !by_ending.is_empty()) {
        let facts = head.facts(file);
        for literal in facts.literals.iter().filter(|literal| literal.kind == LiteralKind::Document) {
            let text = facts.text(literal.text);
            for &at in by_ending
                .get(
                    text.strip_prefix('.')
                        .filter(|rest| !rest.contains(['.', '/']))
                        .unwrap_or(RepoPath::new(text).extension()),
                )
                .into_iter()
                .flatten()
            {
                if reads(head, file, text, &files[at]) {
                    files[at].readers.push(SymbolId { file, symbol: literal.symbol });
                }
            }
        }
    }
}

/// Production code reads a document, such as a prompt, only if it says which. A README is named for packaging.
fn reads(head: &Index, reader: FileId, text: &str, named: &FileImpact) -> bool {
    let is_input = || {
        let says_which = text.contains('.') && !text.trim_start_matches(['{', '}', '*', '/']).starts_with('.');
        says_which && !role::is_about_project(named.path()) && FileRole::of(head.path(reader)) == FileRole::Source
    };
    // A file that is imported may also be read under a computed name, to which this ending is joined.
    let is_imported = named.role == FileRole::Data && named.unknown_users.is_none();
    is_imported && text.strip_prefix('.') == Some(named.path().extension())
        || names_file(text, named.path()) && (named.role != FileRole::Docs || head.is_test_code(reader) || is_input())
}

/// Whether a string such as `../README.md`, `mail/{}.html`, `*.md` or `docs` can mean this file.
fn names_file(text: &str, path: &RepoPath) -> bool {
    let (folder, name) = text.trim_end_matches('/').rsplit_once('/').unwrap_or(("", text.trim_end_matches('/')));
    let folder = folder.rsplit('/').next().filter(|folder| !folder.contains(['{', '*', '.'])).unwrap_or_default();
    let is_name = match name.rsplit_once(['}', '*']) {
        Some((start, ending)) => {
            path.file_name().starts_with(start.split(['{', '*']).next().unwrap_or_default())
                && path.file_name().ends_with(ending)
        }
        None => name == path.file_name(),
    };
    is_name && (folder.is_empty() || path.folder_names().any(|name| name == folder))
        || name == "docs" && path.folder_names().any(|folder| folder == name)
}
