//! Ranks the change's hunks by how likely each is to have caused a regression.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::authorship::Authorship;
use super::hunks::{self, HunkPart};
use super::{Evidence, FailedTest, Inputs, Suspect};
use crate::engine::index::{FileRole, Impact, SymbolId};
use crate::engine::model::{RepoPath, TestId};
use crate::engine::syntax::facts::SymbolKind;

const MAX_SUSPECTS: usize = 3;
/// Each hunk part costs one graph traversal. Parts beyond this number are ranked by the stack trace alone.
const MAX_WALKS: usize = 500;

/// `cart.js:12`, `"cart.py", line 12` and `Cart.php(12)`.
static FRAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([^\s"'():]+\.[a-zA-Z]+)(?::|", line |\()([0-9]+)"#).expect("a valid pattern"));

pub(super) fn name(inputs: &Inputs, regressions: &mut [FailedTest]) {
    if regressions.is_empty() {
        return;
    }
    let parts = hunks::parts(inputs.impact);
    let ranking = Ranking {
        impact: inputs.impact,
        reaching: vec![OnceCell::new(); parts.len().min(MAX_WALKS)],
        parts,
        failing: regressions.iter().map(|test| test.id.definition()).collect(),
    };
    let mut authorship = Authorship::new(inputs.impact.head().snapshot().repository(), inputs.change);
    let mut of_cause: FxHashMap<_, Vec<Suspect>> = FxHashMap::default();
    for test in regressions {
        let suspects = of_cause.entry(Arc::as_ptr(&test.failure)).or_insert_with(|| {
            let suspect = |(part, evidence, line): (&HunkPart, _, _)| Suspect {
                file: part.file.path().clone(),
                line,
                lines: part.hunk.clone(),
                evidence,
                commits: authorship.commits_of(part),
            };
            ranking.best(test).into_iter().map(suspect).collect()
        });
        test.suspects.clone_from(suspects);
    }
}

struct Ranking<'a> {
    impact: &'a Impact,
    parts: Vec<HunkPart<'a>>,
    /// For each hunk part, the tests that reach it, and how well they match the failing tests, in thousandths.
    reaching: Vec<OnceCell<(FxHashSet<&'a TestId>, u32)>>,
    failing: FxHashSet<TestId>,
}

impl<'a> Ranking<'a> {
    fn best(&self, test: &FailedTest) -> Vec<(&HunkPart<'a>, Evidence, Option<u32>)> {
        let head = self.impact.head();
        let (frames, parsed) = (self.frames(&test.failure.trace), head.test(&test.id));
        let exactly = parsed.filter(|_| self.parts.len() > 1).map(|parsed| head.reached_from_test(parsed));
        let definition = test.id.definition();
        let mut ranked = Vec::new();
        for (place, part) in self.parts.iter().enumerate() {
            let lines = frames.iter().filter(|(file, _)| *file == part.file.path()).map(|(_, line)| *line);
            let in_trace = lines.clone().find(|line| part.written.contains(line));
            let is_near = |line| {
                part.symbol.is_some_and(|id| id.symbol != 0 && head.symbol_at(part.file.path(), line) == Some(id))
            };
            let reaching = self.reaching(place);
            let is_reached = reaching.is_some_and(|(tests, _)| {
                tests.contains(&definition) || test.formerly.as_ref().is_some_and(|id| tests.contains(id))
            });
            let distance = exactly.as_ref().zip(part.symbol).and_then(|(reached, symbol)| reached.distance(symbol));
            // Every test in the file executes the import. But if the test's file loads and the test uses nothing from
            // the import, the import is not the cause.
            let is_idle_import = exactly.is_some()
                && distance.is_none()
                && test.unloaded.is_none()
                && part.symbol.is_some_and(|id| head.symbol(id).kind == SymbolKind::Import);
            let evidence = match () {
                () if parsed.is_some_and(|parsed| part.symbol == Some(parsed.symbol)) => Evidence::InTest,
                () if in_trace.is_some() => Evidence::InTrace,
                () if self.names_removed(part, &test.failure.message) => Evidence::Named,
                () if lines.clone().any(is_near) => Evidence::NearTrace,
                () if is_reached && !is_idle_import => Evidence::Reached,
                () => Evidence::Changed,
            };
            let is_open = part.file.unknown_users.is_some();
            let rank = (
                evidence,
                part.file.role != FileRole::Test,
                distance.is_some(),
                reaching.map(|(_, fit)| *fit),
                is_open,
            );
            let lines_from_trace = lines.filter_map(|line| Some(line.abs_diff(part.line?))).min();
            ranked.push((Reverse(rank), (distance, lines_from_trace), part, in_trace.or(part.line)));
        }
        ranked.sort_by_key(|(rank, distance, ..)| (*rank, *distance));
        // If there are better suspects, drop code that the test does not reach. Never drop a lock file or a data file.
        let has_evidence = ranked.first().is_some_and(|(Reverse((evidence, ..)), ..)| *evidence > Evidence::Changed);
        let mut hunks = FxHashSet::default();
        ranked.retain(|(Reverse((evidence, ..)), _, part, _)| {
            let is_code = matches!(part.file.role, FileRole::Source | FileRole::Test);
            (*evidence > Evidence::Changed || !has_evidence || !is_code) && hunks.insert((part.file.path(), &part.hunk))
        });
        ranked
            .into_iter()
            .take(MAX_SUSPECTS)
            .map(|(Reverse((evidence, ..)), _, part, line)| (part, evidence, line))
            .collect()
    }

    fn reaching(&self, place: usize) -> Option<&(FxHashSet<&'a TestId>, u32)> {
        let part = &self.parts[place];
        Some(self.reaching.get(place)?.get_or_init(|| {
            let mut tests = self.impact.head().tests_reaching(part.symbol.iter().chain(&part.file.readers).copied());
            if !part.removed.is_empty() {
                tests.extend(self.impact.base().tests_reaching(part.removed.iter().copied()));
            }
            let tests: FxHashSet<&TestId> = tests.into_iter().map(|(test, _)| &test.id).collect();
            // The Ochiai coefficient, without the factor that is the same for all parts.
            let failing = tests.iter().filter(|id| self.failing.contains(**id)).count();
            let fit = 1000.0 * failing as f64 / (tests.len().max(1) as f64).sqrt();
            (tests, fit as u32)
        }))
    }

    fn names_removed(&self, part: &HunkPart, message: &str) -> bool {
        let base = self.impact.base();
        let name = |id: &SymbolId| {
            if id.symbol == 0 { base.path(id.file).stem() } else { base.facts(id.file).label(id.symbol) }
        };
        let words = || message.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        part.removed.iter().map(name).any(|name| name.len() > 2 && words().any(|word| word == name))
    }

    /// The places in changed files that a trace names. Its paths may be relative to a package, or bare names.
    fn frames(&self, trace: &str) -> Vec<(&'a RepoPath, u32)> {
        let snapshot = self.impact.head().snapshot();
        let frames = FRAME.captures_iter(trace).filter_map(|frame| {
            let named = frame.get(1)?.as_str().trim_start_matches("../").trim_start_matches("./");
            let ends_so = |path: &str| {
                path.strip_suffix(named).is_some_and(|folder| folder.ends_with('/')) && !snapshot.contains(named)
            };
            let mut changed = self.impact.files().iter().map(|file| file.path());
            Some((changed.find(|path| path.as_str() == named || ends_so(path.as_str()))?, frame[2].parse().ok()?))
        });
        frames.collect()
    }
}
