//! The mutants of the changed lines, before anything has run.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use crate::engine::index::{ChangedLines, Impact, Index, SymbolId, changed_lines};
use crate::engine::model::words::has_word;
use crate::engine::model::{Gap, RepoPath, decode_text};
use crate::engine::mutation::review::{MutantKind, ReviewMutant, ReviewRules, review_mutants};
use crate::engine::syntax::suites::SuiteFile;
use crate::engine::wording::MutantGap;

pub(super) struct SourceFile {
    pub path: RepoPath,
    pub text: String,
    pub rules: &'static ReviewRules,
    /// The file may cache its results, so a test can depend on a line that only an earlier test ran.
    pub may_cache: bool,
}

pub(super) struct Candidate {
    pub file: Rc<SourceFile>,
    pub symbol: SymbolId,
    pub mutant: ReviewMutant,
}

impl Candidate {
    /// Whether the two mutants are so close that only one survivor needs reporting: they are on the same line, or both
    /// drop an operand of the same statement.
    pub fn is_beside(&self, other: &Self) -> bool {
        let (own, others) = (&self.mutant, &other.mutant);
        let drop_operands = [own.kind, others.kind] == [MutantKind::DroppedOperand; 2];
        self.file.path == other.file.path
            && (own.at.line == others.at.line || drop_operands && own.statement == others.statement)
    }

    /// Whether the other mutant is in a branch that this one keeps from running.
    pub fn disables(&self, other: &Self) -> bool {
        let mut branches = self.mutant.disabled_branch.iter();
        self.file.path == other.file.path && branches.any(|branch| branch.contains(&other.mutant.edit.bytes.start))
    }

    /// The lines of the branch that it keeps from running, below its own line.
    pub fn disabled_lines(&self) -> Option<Range<u32>> {
        let Range { start, end } = self.mutant.disabled_branch.clone()?;
        let line_of = |offset: usize| {
            let between = self.file.text.get(self.mutant.edit.bytes.start..offset)?;
            Some(self.mutant.at.line + between.matches('\n').count() as u32)
        };
        Some(line_of(start)?.max(self.mutant.at.line + 1)..line_of(end)? + 1).filter(|lines| !lines.is_empty())
    }

    pub fn can_be_combined_with(&self, other: &Self) -> bool {
        let (own, others) = (&self.mutant.edit.bytes, &other.mutant.edit.bytes);
        let overlaps = self.file.path == other.file.path && own.start <= others.end && others.start <= own.end;
        !(overlaps || self.is_beside(other) || self.disables(other) || other.disables(self))
    }
}

/// The text of each mutated file, with all of these mutants in it. No two of them may overlap.
pub(super) fn texts_with<'a>(candidates: impl IntoIterator<Item = &'a Candidate>) -> BTreeMap<RepoPath, String> {
    let mut candidates = Vec::from_iter(candidates);
    candidates.sort_by_key(|candidate| Reverse(candidate.mutant.edit.bytes.start));
    let mut texts = BTreeMap::new();
    for Candidate { file, mutant, .. } in candidates {
        let text = texts.entry(file.path.clone()).or_insert_with(|| file.text.clone());
        *text = mutant.edit.made_in(text);
    }
    texts
}

/// The mutants of one line stay together. Lines with conditions come first, in case the time runs out.
pub(super) fn find(impact: &Impact, gaps: &mut Vec<Gap>) -> Vec<Candidate> {
    let index = impact.head();
    let changed = changed_lines(impact);
    let mut lines: Vec<Vec<Candidate>> = Vec::new();
    let mut unknown = Vec::new();
    let mut unreadable = Vec::new();
    for ChangedLines { file, path, positions, .. } in &changed {
        let Some(operators) = index.language(*file).and_then(|language| language.mutation_operators()) else {
            unknown.push(path);
            continue;
        };
        let Some(parsed) = parse(index, path) else {
            unreadable.push(path);
            continue;
        };
        let wanted: BTreeSet<u32> = positions.iter().map(|at| at.line).collect();
        let mutants = review_mutants(&parsed, operators, |line| wanted.contains(&line));
        let text = parsed.tree.text;
        let may_cache = has_word(&text, &["cache", "memo", "once", "lazy"]);
        let source = Rc::new(SourceFile { path: path.clone(), text, rules: &operators.review, may_cache });
        for of_line in mutants.chunk_by(|a, b| a.at.line == b.at.line) {
            let Some(symbol) = index.symbol_at(path, of_line[0].at.line) else { continue };
            let candidate = |mutant: &ReviewMutant| Candidate { file: source.clone(), symbol, mutant: mutant.clone() };
            lines.push(of_line.iter().map(candidate).collect());
        }
    }
    if !unknown.is_empty() {
        gaps.push(MutantGap::UnknownLanguage { files: &unknown }.into());
    }
    if !unreadable.is_empty() {
        gaps.push(MutantGap::Unreadable { files: &unreadable }.into());
    }
    let is_of_condition = |kind| matches!(kind, MutantKind::ForcedCondition | MutantKind::Boundary);
    lines.sort_by_key(|line| !line.iter().any(|candidate| is_of_condition(candidate.mutant.kind)));
    lines.into_iter().flatten().collect()
}

/// `None` unless the file is UTF-8 and has no syntax error.
fn parse(index: &Index, path: &RepoPath) -> Option<SuiteFile> {
    let file = index.file(path.as_str())?;
    let exact = String::from_utf8(index.snapshot().read(path.as_str()).ok()??).ok()?;
    let text = decode_text(exact.as_bytes()).into_owned();
    let parsed = SuiteFile::parse(index.grammar(file)?, index.language(file)?.dialect()?, text, index.limits()).ok()?;
    index.facts(file).syntax_error.is_none().then_some(parsed)
}
