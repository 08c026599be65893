//! Splits a change into parts that can be blamed: one for each symbol that a hunk touches.

use std::ops::Range;

use crate::engine::index::{FileImpact, FileRole, Impact, Index, SymbolId};
use crate::engine::languages::{CONVENTIONS, recognise};
use crate::engine::model::RepoPath;
use crate::engine::repo::Hunk;
use crate::engine::syntax::prose::Prose;

pub(super) struct HunkPart<'a> {
    pub file: &'a FileImpact,
    /// The whole hunk's lines on the head.
    pub hunk: Range<u32>,
    /// This part's lines of code on the head.
    pub written: Vec<u32>,
    /// The line to blame if no evidence points to another.
    pub line: Option<u32>,
    /// The text of that line, or of a deleted line. Used to find the commit that changed it.
    pub text: String,
    pub symbol: Option<SymbolId>,
    /// The base's symbols that the hunk removes.
    pub removed: Vec<SymbolId>,
}

/// The parts of the change, leaving out documentation, comments and formatting.
pub(super) fn parts(impact: &Impact) -> Vec<HunkPart<'_>> {
    let files = impact.files().iter().filter(|file| !file.is_cosmetic());
    files
        .filter(|file| file.role != FileRole::Docs || !file.readers.is_empty())
        .flat_map(|file| of_file(impact, file))
        .collect()
}

fn of_file<'a>(impact: &Impact, file: &'a FileImpact) -> Vec<HunkPart<'a>> {
    let mut old = Side::new(impact.base(), file.change.old_path());
    let mut new = Side::new(impact.head(), file.change.new_path());
    let of_hunks = |old: &Side, new: &Side| -> Vec<HunkPart<'a>> {
        file.change.hunks.iter().flat_map(|hunk| of_hunk(file, hunk, old, new)).collect()
    };
    let mut parts = of_hunks(&old, &new);
    // A docstring can be to blame where nothing else changed, since it may be a doctest or a help text.
    if parts.is_empty() {
        old.prose = None;
        new.prose = None;
        parts = of_hunks(&old, &new);
    }
    if file.role == FileRole::Dependencies {
        parts.truncate(1);
    }
    // A file that was moved or deleted, or is binary, is suspect as a whole.
    if parts.is_empty()
        || file.change.new_path().is_none()
        || (file.change.is_renamed() && file.role == FileRole::Source)
    {
        parts.retain(|part| part.line.is_some());
        let (symbol, removed) = (file.changed.first().copied(), file.removed.clone());
        parts.push(HunkPart {
            file,
            hunk: 0..0,
            written: Vec::new(),
            line: None,
            text: String::new(),
            symbol,
            removed,
        });
    }
    parts
}

fn of_hunk<'a>(file: &'a FileImpact, hunk: &Hunk, old: &Side, new: &Side) -> Vec<HunkPart<'a>> {
    let deleted: Vec<(u32, &str)> = old.code(&hunk.old, &file.replaced).collect();
    let mut removed: Vec<SymbolId> = deleted.iter().filter_map(|(line, _)| old.symbol(*line)).collect();
    removed.dedup();
    removed.retain(|symbol| file.removed.contains(symbol) && !file.change.is_renamed());
    let part = |written: Vec<u32>, line: Option<u32>, text: &str, symbol| HunkPart {
        file,
        hunk: hunk.new.clone(),
        written,
        line,
        text: text.to_owned(),
        symbol,
        removed: removed.clone(),
    };

    let written: Vec<(u32, &str)> = new.code(&hunk.new, &file.changed).collect();
    if written.is_empty() {
        let Some((_, text)) = deleted.first() else { return Vec::new() };
        let around = [hunk.new.start.saturating_sub(1), hunk.new.end].into_iter().filter(|line| new.has(*line));
        let symbol_at = |line: &u32| new.symbol(*line).filter(|symbol| file.changed.contains(symbol));
        let neighbour = around.clone().find(|line| symbol_at(line).is_some()).or(around.clone().next_back());
        let symbol = neighbour.as_ref().and_then(symbol_at);
        return vec![part(Vec::new(), hunk.new.clone().next().or(neighbour), text, symbol)];
    }
    let by_symbol = written.chunk_by(|a, b| new.symbol(a.0) == new.symbol(b.0));
    let parts = by_symbol.map(|lines| {
        let is_new_text = |(_, text): &&(u32, &str)| deleted.iter().all(|(_, old)| old != text);
        let (line, text) = lines.iter().find(is_new_text).unwrap_or(&lines[0]);
        part(lines.iter().map(|(line, _)| *line).collect(), Some(*line), text, new.symbol(*line))
    });
    parts.collect()
}

/// A changed file on one side.
struct Side<'a> {
    index: &'a Index,
    path: Option<&'a RepoPath>,
    lines: Vec<String>,
    prose: Option<Prose>,
}

impl<'a> Side<'a> {
    fn new(index: &'a Index, path: Option<&'a RepoPath>) -> Self {
        let text = path.and_then(|path| index.snapshot().text(path.as_str())).unwrap_or_default();
        let prose = path.and_then(|path| Prose::of(recognise(path)?.1, &text));
        Self { index, path, lines: text.lines().map(str::to_owned).collect(), prose }
    }

    fn has(&self, line: u32) -> bool {
        (1..=self.lines.len()).contains(&(line as usize))
    }

    fn symbol(&self, line: u32) -> Option<SymbolId> {
        self.index.symbol_at(self.path?, line)
    }

    /// Those of `lines` that are code and belong to one of these symbols.
    fn code(&self, lines: &Range<u32>, symbols: &[SymbolId]) -> impl Iterator<Item = (u32, &str)> {
        let texts =
            lines.clone().filter(|line| self.has(*line)).map(|line| (line, self.lines[line as usize - 1].as_str()));
        let is_prose = |line: u32, text: &str| self.prose.as_ref().is_some_and(|prose| prose.covers(line, text));
        let code = texts.filter(move |(line, text)| is_code(text.trim()) && !is_prose(*line, text));
        let code = code.filter(move |(line, _)| self.symbol(*line).is_some_and(|symbol| symbols.contains(&symbol)));
        code.map(|(line, text)| (line, text.trim()))
    }
}

fn is_code(line: &str) -> bool {
    let is_comment = CONVENTIONS.comment_starts.iter().any(|start| line.starts_with(start) || line == start.trim_end());
    !line.is_empty() && !is_comment
}
