//! Finds the code that may read a changed non-code file, by looking for strings that name the file.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{FileImpact, FileRole, Index, SymbolId, role};
use crate::engine::languages::recognise;
use crate::engine::model::RepoPath;
use crate::engine::syntax::ancillary;
use crate::engine::syntax::facts::LiteralKind;
use crate::engine::syntax::layout::FileId;

pub(super) fn find(head: &Index, files: &mut [FileImpact]) {
    let candidates = Candidates::new(files);
    if candidates.0.is_empty() {
        return;
    }
    let sources: Vec<FileId> = head.sources().collect();
    let read_by =
        |&file: &FileId| Reader { head, file, role: head.role(file), source: OnceCell::new() }.find(files, &candidates);
    let found: Vec<Vec<(u32, usize)>> = sources.par_iter().map(read_by).collect();
    for (file, found) in sources.into_iter().zip(found) {
        found.into_iter().for_each(|(symbol, at)| files[at].readers.push(SymbolId { file, symbol }));
    }
}

/// The indices of the changed non-code files, keyed by extension and path component. An empty extension matches a
/// string that names a folder, and an empty component matches any path.
struct Candidates<'a>(FxHashMap<(&'a str, &'a str), Vec<usize>>);

impl<'a> Candidates<'a> {
    fn new(files: &'a [FileImpact]) -> Self {
        let mut candidates: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (at, file) in files.iter().enumerate().filter(|(_, file)| recognise(file.path()).is_none()) {
            let is_named_by_folder = file.role == FileRole::Docs || file.is_ancillary;
            for ending in [file.path().extension()].into_iter().chain(is_named_by_folder.then_some("")) {
                for part in file.path().as_str().split('/').chain([""]) {
                    let known = candidates.entry((ending, part)).or_default();
                    known.extend(Some(at).filter(|at| known.last() != Some(at)));
                }
            }
        }
        Self(candidates)
    }

    /// Includes every file that the string may name.
    fn of(&self, text: &'a str) -> &[usize] {
        let ending = ending_of(text);
        let mut parts = text.rsplit('/').skip_while(|part| ["", ".", ".."].contains(part));
        let name = parts.next().unwrap_or_default();
        let folder = parts.next().filter(|folder| !folder.is_empty() && !folder.contains(['{', '*', '.']));
        let is_pattern = name.contains(['{', '}', '*']) || !ending.is_empty() && name.strip_prefix('.') == Some(ending);
        let part = match folder {
            Some(folder) if is_pattern || !ending.is_empty() => folder,
            _ if is_pattern => "",
            _ => name,
        };
        self.0.get(&(ending, part)).map_or(&[], Vec::as_slice)
    }
}

/// The file extension in a string. Empty for a folder, or if the extension is computed.
fn ending_of(text: &str) -> &str {
    let name = text.rsplit('/').next().unwrap_or(text);
    match name.rsplit_once('.') {
        Some((stem, ending)) if !(ending.contains(['{', '*']) || stem.is_empty() && ancillary::may_name(name)) => {
            ending
        }
        _ => "",
    }
}

fn is_relative(text: &str) -> bool {
    text.starts_with("./") || text.starts_with("../")
}

/// Whether a string ends in a computed name without an extension, as `books/{}` does.
fn may_be_route(text: &str) -> bool {
    let name = text.rsplit('/').next().unwrap_or(text);
    name.contains('{') && !name.contains('*') && !is_relative(text) && ending_of(text).is_empty()
}

/// A source file with strings that may name other files.
struct Reader<'a> {
    head: &'a Index,
    file: FileId,
    role: FileRole,
    source: OnceCell<String>,
}

impl<'a> Reader<'a> {
    /// Each symbol that names a changed file, with the index of that file.
    fn find(&self, files: &[FileImpact], candidates: &Candidates<'a>) -> Vec<(u32, usize)> {
        let facts = self.head.facts(self.file);
        let mut found = BTreeSet::new();
        for literal in facts.literals.iter().filter(|it| matches!(it.kind, LiteralKind::Document | LiteralKind::Url)) {
            let text = facts.text(literal.text);
            // A string such as `${root}/docs/api.json` is classified as a URL, but may still name a document.
            let is_url = literal.kind == LiteralKind::Url;
            if is_url && (!text.starts_with("{}") || ending_of(text).is_empty()) {
                continue;
            }
            let may_name_document = !may_be_route(text);
            let may_name = |&&at: &&usize| if files[at].role == FileRole::Docs { may_name_document } else { !is_url };
            let named = candidates.of(text).iter().filter(may_name);
            found.extend(named.filter(|&&at| self.reads(text, &files[at])).map(|&at| (literal.symbol, at)));
        }
        found.into_iter().collect()
    }

    fn reads(&self, text: &str, named: &FileImpact) -> bool {
        let path = named.path();
        if named.role == FileRole::Docs {
            return self.reads_document(text, path);
        }
        if named.is_ancillary {
            // A glob such as `*.json` is assumed to refer to other files, unless it also names one of this file's
            // folders.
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
        let role = self.role;
        if !matches!(role, FileRole::Source | FileRole::Test) {
            return false;
        }
        let own_path = self.head.path(self.file);
        let is_relative = is_relative(text);
        if is_relative && own_path.parent().join(text).as_ref() == Some(path) {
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
        if is_pattern && !names_file(name, path) {
            return false;
        }
        match folders.rsplit('/').find(|folder| !folder.is_empty() && !folder.contains(['{', '*', '.'])) {
            Some(folder) => path.folder_names().any(|other| other == folder),
            None if is_relative && path.is_under(own_path.folder()) => true,
            None => !name.starts_with(['{', '*', '.']) || (!ending_of(text).is_empty() && self.knows_folder_of(path)),
        }
    }

    /// Whether a string names a folder that contains the document, when resolved against the source file's folder or
    /// one of its ancestors.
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
