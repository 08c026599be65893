//! The mutants of the changed lines, before anything has run.

use std::collections::BTreeSet;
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
    /// Its results may be cached, so a test can depend on a line that only an earlier test ran.
    pub may_cache: bool,
}

pub(super) struct Candidate {
    pub file: Rc<SourceFile>,
    pub symbol: SymbolId,
    pub mutant: ReviewMutant,
}

impl Candidate {
    pub fn shares_line_with(&self, other: &Self) -> bool {
        self.file.path == other.file.path && self.mutant.at.line == other.mutant.at.line
    }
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
