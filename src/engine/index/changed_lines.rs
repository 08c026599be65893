//! Finds the lines of production code in which a change added or edited tokens. Comments, formatting, moved code and
//! generated files do not count.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use rayon::prelude::*;
use regex::Regex;
use rustc_hash::FxHashSet;

use super::{FileImpact, FileRole, Impact, Index, SymbolId};
use crate::engine::model::RepoPath;
use crate::engine::model::coverage::Lines;
use crate::engine::mutation::{Position, executable_nodes};
use crate::engine::repo::{Hunk, hunks_between};
use crate::engine::syntax::facts::SymbolKind;
use crate::engine::syntax::layout::FileId;
use crate::engine::syntax::suites::{Node, NodeKind, SuiteFile};

/// The minimum number of consecutive lines that count as moved when the change deletes the same lines elsewhere.
const SHORTEST_MOVE: usize = 3;

/// A file or folder with such a name is not production code, unless a test reaches it.
const EXAMPLE_NAMES: [&str; 6] = ["examples", "samples", "benchmarks", "benchmark", "benches", "bench"];

/// A comment that says that its own file is generated.
static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
    let claim = r"(this (file|code) (is|was|has been) |code )?(auto-?|automatically )?generated\b";
    Regex::new(&format!(r"(?i)^\s*[#/*]\W*({claim}|.*(@generated|do not edit))")).expect("a valid pattern")
});

pub struct ChangedLines {
    pub file: FileId,
    pub path: RepoPath,
    /// One for each line, in order.
    pub positions: Vec<Position>,
    /// The first lines of the statements that are certain to be executable. They are needed for a file that no test
    /// loaded.
    pub statements: Lines,
}

/// The code on one line.
struct Line {
    position: Position,
    tokens: Vec<String>,
    /// Whether the line has only keywords and does not begin a statement, like a line with just `else`.
    is_connective: bool,
    is_in_function: bool,
    /// How many blocks are around it.
    depth: usize,
}

type Code = BTreeMap<u32, Line>;

/// Leaves out files without such lines.
pub fn changed_lines(impact: &Impact) -> Vec<ChangedLines> {
    let (base, head) = (impact.base(), impact.head());
    let sources: Vec<&FileImpact> =
        impact.files().iter().filter(|file| file.role == FileRole::Source && !file.is_cosmetic()).collect();
    let read = |index: &Index, path: Option<&RepoPath>| code_of(index, index.file(path?.as_str())?);
    let versions: Vec<(Code, Code)> = sources
        .par_iter()
        .map(|file| (read(base, file.change.old_path()), read(head, file.change.new_path())))
        .map(|(old, new)| (old.unwrap_or_default(), new.unwrap_or_default()))
        .collect();
    let deleted = sources.iter().zip(&versions).flat_map(|(file, (old, _))| {
        file.change.hunks.iter().flat_map(|hunk| runs_of_lines(old, &hunk.old)).map(|run| tokens_of(&run))
    });
    let deleted: FxHashSet<Vec<&[String]>> = deleted.collect();
    let version = |index: &Index, id: SymbolId| (index.symbol(id).name, index.symbol(id).digest);
    let removed = sources.iter().filter(|file| !file.change.is_renamed()).flat_map(|file| &file.removed);
    let removed: FxHashSet<_> = removed.map(|&id| version(base, id)).collect();

    let of_file = |(change, (old, new)): (&&FileImpact, &(Code, Code))| {
        let path = change.change.new_path()?;
        let file = head.file(path.as_str())?;
        let is_example = path.folder_names().chain(path.stem().split('.')).any(|name| EXAMPLE_NAMES.contains(&name));
        let is_build_script = head.layout(file).is_some_and(|layout| layout.is_build_script(file));
        let runs_top_down = head.language(file)?.runs_top_down();
        // In the graph, a test with a dynamic import reaches every script. That does not show that it really imports
        // this one.
        let is_lone_script = || runs_top_down && !head.is_used(file);
        if (is_example || is_build_script)
            && (is_lone_script() || head.tests_reaching(head.symbols_of(file)).is_empty())
        {
            return None;
        }
        let symbol_of = |line: &Line| SymbolId { file, symbol: head.facts(file).symbol_at_line(line.position.line) };
        let is_new = |line: &&Line| {
            let id = symbol_of(line);
            let is_changed = |symbol| change.changed.binary_search(&SymbolId { file, symbol }).is_ok();
            head.facts(file).lineage(id.symbol).chain([0]).any(is_changed)
                && !(head.symbol(id).is_function() && removed.contains(&version(head, id)))
                && !head.serves_tests(id)
        };
        let written = change.change.hunks.iter().flat_map(|hunk| written_in(hunk, old, new, &deleted));
        let positions: Vec<Position> = written.filter(is_new).map(|line| line.position).collect();
        let can_run = |line: &&Line| {
            let is_declaration = matches!(head.symbol(symbol_of(line)).kind, SymbolKind::Type | SymbolKind::Import);
            line.position.line == line.position.statement_line
                && (line.is_in_function || runs_top_down && !is_declaration)
        };
        let statements = new.values().filter(can_run).map(|line| line.position.line).collect();
        (!positions.is_empty()).then(|| ChangedLines { file, path: path.clone(), positions, statements })
    };
    sources.iter().zip(&versions).filter_map(of_file).collect()
}

/// `None` for a file that is generated or cannot be parsed.
fn code_of(index: &Index, file: FileId) -> Option<Code> {
    let text = index.source_text(file).ok().filter(|text| !is_generated(text))?;
    let Some(dialect) = index.language(file)?.dialect() else { return Some(code_by_words(&text)) };
    let parsed = SuiteFile::parse(index.grammar(file)?, dialect, text, index.limits()).ok()?;
    let mut code = Code::new();
    for (node, position) in executable_nodes(&parsed).into_iter().filter(|(node, _)| node.all().len() == 1) {
        let line = code.entry(position.line).or_insert_with(|| line_at(node, position, index, file));
        line.is_connective &= node.node_kind() == NodeKind::Token;
        line.tokens.push(node.text().replace('\n', " "));
    }
    Some(code)
}

/// A member of a class, or the body of a function, does not run with the statement that defines it.
fn line_at(node: Node, position: Position, index: &Index, file: FileId) -> Line {
    let is_function = |node: Node| node.node_kind() == NodeKind::Function;
    let facts = index.facts(file);
    let symbol = facts.symbol(facts.symbol_at_line(position.line));
    let is_field = symbol.kind == SymbolKind::Type
        && position.statement_line == symbol.lines.start
        && index.language(file).is_some_and(|language| !language.runs_top_down());
    let is_in_definition = position.statement_line < symbol.lines.start
        || is_field
        || node.ancestors().take_while(|outer| !outer.holds_statements()).any(is_function);
    Line {
        position: if is_in_definition { Position { statement_line: position.line, ..position } } else { position },
        tokens: Vec::new(),
        is_connective: position.line != position.statement_line,
        depth: node.ancestors().filter(|outer| outer.holds_statements()).count(),
        is_in_function: !is_in_definition && node.ancestors().any(is_function),
    }
}

/// Splits the text into words, as a fallback for languages that Sprag cannot tokenise.
fn code_by_words(text: &str) -> Code {
    let line = |(line, text): (u32, &str)| {
        let tokens = text.split_whitespace().map(str::to_owned).collect();
        let position = Position { line, statement_line: line };
        (line, Line { position, tokens, is_connective: false, is_in_function: false, depth: 0 })
    };
    (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty()).map(line).collect()
}

fn is_generated(text: &str) -> bool {
    text.lines().take(10).any(|line| GENERATED.is_match(line))
}

fn lines_in<'a>(code: &'a Code, lines: &Range<u32>) -> Vec<&'a Line> {
    code.range(lines.clone()).map(|(_, line)| line).collect()
}

fn runs_of_lines<'a>(code: &'a Code, lines: &Range<u32>) -> Vec<Vec<&'a Line>> {
    lines_in(code, lines).windows(SHORTEST_MOVE).map(<[_]>::to_vec).collect()
}

fn tokens_of<'a>(lines: &[&'a Line]) -> Vec<&'a [String]> {
    lines.iter().map(|line| line.tokens.as_slice()).collect()
}

/// The lines of a hunk that gained a token, or lost one from their middle.
fn written_in<'a>(hunk: &Hunk, old: &Code, new: &'a Code, deleted: &FxHashSet<Vec<&[String]>>) -> Vec<&'a Line> {
    let (before, after) = (lines_in(old, &hunk.old), lines_in(new, &hunk.new));
    let one_to_a_line = |lines: &[&Line]| -> String {
        lines.iter().flat_map(|line| &line.tokens).flat_map(|token| [token.as_str(), "\n"]).collect()
    };
    let owners: Vec<u32> = after.iter().flat_map(|line| line.tokens.iter().map(|_| line.position.line)).collect();
    let owner = |token: u32| owners.get(token.checked_sub(1)? as usize).copied();
    let unedited: FxHashSet<&[String]> = tokens_of(&before).into_iter().collect();
    let mut written = FxHashSet::default();
    for tokens in hunks_between(one_to_a_line(&before).as_bytes(), one_to_a_line(&after).as_bytes()) {
        if tokens.new.is_empty() {
            let neighbours = [tokens.new.start - 1, tokens.new.start].into_iter().filter_map(owner);
            written.extend(neighbours.filter(|line| !unedited.contains(new[line].tokens.as_slice())));
        }
        written.extend(tokens.new.filter_map(owner));
    }
    // Indentation alone can move a statement into another block.
    if tokens_of(&before) == tokens_of(&after) {
        let shifted = before.iter().zip(&after).filter(|(before, after)| before.depth != after.depth);
        written.extend(shifted.map(|(_, line)| line.position.line));
    }
    for run in runs_of_lines(new, &hunk.new).iter().filter(|run| deleted.contains(&tokens_of(run))) {
        run.iter().for_each(|line| _ = written.remove(&line.position.line));
    }
    after.into_iter().filter(|line| written.contains(&line.position.line) && !line.is_connective).collect()
}
