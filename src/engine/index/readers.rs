//! Finds the code that may read a changed non-code file, by looking for strings that name the file.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::{FileImpact, FileRole, Index, SymbolId, role};
use crate::engine::languages::recognise;
use crate::engine::model::RepoPath;
use crate::engine::syntax::ancillary;
use crate::engine::syntax::facts::LiteralKind;
use crate::engine::syntax::layout::FileId;

pub(super) fn find(head: &Index, files: &mut [FileImpact]) {
    let mut by_ending: FxHashMap<String, Vec<usize>> = FxHashMap::default();
    for (at, file) in files.iter().enumerate().filter(|(_, file)| recognise(file.path()).is_none()) {
        by_ending.entry(file.path().extension().to_owned()).or_default().push(at);
        if file.role == FileRole::Docs || file.is_ancillary && !file.path().extension().is_empty() {
            by_ending.entry(String::new()).or_default().push(at);
        }
    }
    for file in head.sources().filter(|_| !by_ending.is_empty()) {
        let facts = head.facts(file);
        let reader = Reader { head, file, source: OnceCell::new() };
        for literal in
            facts.literals.iter().filter(|literal| matches!(literal.kind, LiteralKind::Document | LiteralKind::Url))
        {
            let text = facts.text(literal.text);
            let ending = ending_of(text);
            for &at in by_ending.get(ending).into_iter().flatten() {
                // A string such as `${root}/docs/api.json` is classified as a URL, but may still name a document.
                let may_name = literal.kind == LiteralKind::Document
                    || (files[at].role == FileRole::Docs && !ending.is_empty() && text.starts_with("{}"));
                if may_name && reader.reads(text, &files[at]) {
                    files[at].readers.push(SymbolId { file, symbol: literal.symbol });
                }
            }
        }
    }
}

/// The file extension in a string. Empty for a folder, or if the extension is computed.
fn ending_of(text: &str) -> &str {
    let name = text.rsplit('/').next().unwrap_or(text);
    match name.rsplit_once('.') {
        Some((stem, ending)) if !(stem.is_empty() && ancillary::may_name(name)) && !ending.contains(['{', '*']) => {
            ending
        }
        _ => "",
    }
}

/// A source file with strings that may name other files.
struct Reader<'a> {
    head: &'a Index,
    file: FileId,
    source: OnceCell<String>,
}

impl Reader<'_> {
    fn reads(&self, text: &str, named: &FileImpact) -> bool {
        let path = named.path();
        if named.role == FileRole::Docs {
            return self.reads_document(text, path);
        }
        if named.is_ancillary {
            // A pattern such as `*.json` is meant for other files, unless it has this one's folder.
            let mut parts = text.split('/').filter(|part| !["", ".", ".."].contains(part));
            let names_folder = parts.clone().any(|part| path.folder_names().any(|folder| folder == part));
            let is_folder = parts.next_back().is_some_and(|last| path.folder_names().next_back() == Some(last));
            return is_folder || names_file(text, path) && (names_folder || !text.contains(['*', '{']));
        }
        // An imported data file may also be read by a computed name, so a string with just its extension counts.
        let is_imported = named.role == FileRole::Data && named.unknown_users.is_none();
        (is_imported && text.strip_prefix('.') == Some(path.extension())) || names_file(text, path)
    }

    /// Whether a string refers to a document, such as a prompt. Production code must name the file or its folder.
    fn reads_document(&self, text: &str, path: &RepoPath) -> bool {
        let role = self.head.role(self.file);
        if !matches!(role, FileRole::Source | FileRole::Test) {
            return false;
        }
        let own_folder = self.head.path(self.file).parent();
        let is_relative = text.starts_with("./") || text.starts_with("../");
        if is_relative && own_folder.join(text).as_ref() == Some(path) {
            return true;
        }
        let (folders, name) = text.rsplit_once('/').unwrap_or(("", text));
        let is_pattern = name.contains(['{', '*']);
        if role == FileRole::Test && (!is_pattern || !ending_of(text).is_empty()) && names_file(text, path) {
            return true;
        }
        // Any other match with a README is a packaging reference or a coincidence, such as sharing a folder.
        if role::is_about_project(path) {
            return false;
        }
        let is_only_ending = name.strip_prefix('.') == Some(path.extension());
        if !is_pattern && !is_only_ending {
            // A bare `docs/` is more often a route than a folder.
            return (is_relative && self.names_folder_of(text, path))
                || (name == path.file_name() && names_file(text, path));
        }
        let may_be_a_url = !is_relative && !name.contains('*') && ending_of(text).is_empty();
        if is_pattern && (may_be_a_url || !names_file(name, path)) {
            return false;
        }
        match folders.rsplit('/').find(|folder| !folder.is_empty() && !folder.contains(['{', '*', '.'])) {
            Some(folder) => path.folder_names().any(|other| other == folder),
            None if is_relative && path.is_under(own_folder.as_str()) => true,
            None => !name.starts_with(['{', '*', '.']) || (!ending_of(text).is_empty() && self.knows_folder_of(path)),
        }
    }

    /// Whether a string, resolved against the file's folder or one above it, is a folder that contains the document.
    fn names_folder_of(&self, text: &str, path: &RepoPath) -> bool {
        let name = text.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        if !path.folder_names().any(|folder| folder == name) {
            return false;
        }
        let facts = self.head.facts(self.file);
        let is_import = facts.imports.iter().any(|import| facts.text(import.module) == text);
        let starts = self.head.path(self.file).ancestors();
        let mut folders = starts.filter_map(|start| RepoPath::new(start).join(text));
        !is_import && folders.any(|folder| path.is_under(folder.as_str()))
    }

    /// Whether the document lies beside the file, or one of the file's strings ends with the name of its folder.
    fn knows_folder_of(&self, path: &RepoPath) -> bool {
        let Some(folder) = path.folder_names().next_back() else { return false };
        if path.folder() == self.head.path(self.file).folder() {
            return true;
        }
        let source = self.source.get_or_init(|| self.head.source_text(self.file).unwrap_or_default());
        source.match_indices(folder).any(|(at, _)| {
            let after = source[at + folder.len()..].trim_start_matches('/');
            source[..at].ends_with(['"', '\'', '`', '/']) && after.starts_with(['"', '\'', '`'])
        })
    }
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
