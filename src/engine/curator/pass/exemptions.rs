//! Exemptions: reasons to keep a test unchanged, whatever the other evidence says.

use std::collections::BTreeSet;

use super::PassOptions;
use super::initial_runs::InitialRuns;
use crate::engine::curator::Inputs;
use crate::engine::curator::decision::RulingKind;
use crate::engine::curator::evidence::Evidence;
use crate::engine::index::{FileRole, Index, SymbolId};
use crate::engine::languages::{CONVENTIONS, IDIOMS};
use crate::engine::model::RepoPath;
use crate::engine::model::words::words;
use crate::engine::syntax::lists::starts_with_any;

pub struct Exemptions<'a> {
    inputs: &'a Inputs<'a>,
    options: &'a PassOptions<'a>,
    initial_runs: &'a InitialRuns<'a>,
    /// Production code marked `@critical:`.
    critical: Vec<SymbolId>,
    /// The text of workflows, scripts and runner settings, any of which may run a test by name. Also includes the
    /// regression register's files, in case one of them cannot be parsed as an entry.
    scripts: Vec<(&'a RepoPath, String)>,
}

impl<'a> Exemptions<'a> {
    pub fn new(inputs: &'a Inputs, options: &'a PassOptions, initial_runs: &'a InitialRuns) -> Self {
        let index = inputs.index;
        let marked = |file| {
            let facts = index.facts(file);
            let notes = facts.notes.iter().filter(move |note| facts.text(note.text).contains("@critical"));
            notes.map(move |note| SymbolId { file, symbol: note.symbol })
        };
        let critical = index.sources().filter(|&file| !index.is_test_code(file)).flat_map(marked).collect();
        let is_script = |path: &&RepoPath| {
            let is_own_settings = path.stem() == "sprag";
            FileRole::of(path) == FileRole::Tooling && !is_own_settings && path.extension() != "md"
                || path.stem().starts_with("REG-")
                || ["sh", "mk"].contains(&path.extension())
                || CONVENTIONS.script_files.contains(&path.file_name())
        };
        let paths = index.snapshot().files().map(|entry| &entry.path).filter(is_script);
        let scripts = paths.filter_map(|path| Some((path, index.snapshot().text(path.as_str())?))).collect();
        Self { inputs, options, initial_runs, critical, scripts }
    }

    /// The exemption that applies to a test, if any. `leaving` are the tests that will be removed, and may include this
    /// one.
    pub fn reason(&self, place: usize, leaving: &BTreeSet<usize>) -> Option<Evidence> {
        let index = self.inputs.index;
        let test = &self.inputs.index.tests()[place];
        let id = test.id.to_string();
        let rulings = self.options.rulings.iter().filter(|ruling| ruling.test == id);
        let said = rulings.into_iter().find_map(|ruling| match ruling.word {
            RulingKind::Keep => Some(Evidence::KeptBy(ruling.by.clone())),
            RulingKind::Declined => Some(Evidence::DeclinedIn(ruling.by.clone())),
            RulingKind::Confirm => None,
        });
        let catches = self.inputs.history.of(&test.id).map_or(0, |record| record.catches);
        let is_registered = |entry: &String| {
            let entry = entry.split('[').next().filter(|_| entry.ends_with(']')).unwrap_or(entry);
            entry == id
                || entry
                    .strip_suffix(&test.id.name)
                    .is_some_and(|start| start.is_empty() || start.ends_with([':', '.']))
        };
        let is_vendored = test.id.file.folder_names().any(|name| CONVENTIONS.vendor_folders.contains(&name));
        if said.is_some() {
            said
        } else if is_vendored {
            Some(Evidence::Vendored)
        } else if catches > 0 {
            Some(Evidence::CaughtRegression)
        } else if self.options.registered.iter().any(is_registered) {
            Some(Evidence::InRegister)
        } else if let Some(script) = self.script_naming(&test.id.name) {
            Some(Evidence::NamedByScript(script.clone()))
        } else if let Some(symbol) = self.critical_code(place) {
            Some(Evidence::CoversCritical(index.name(symbol)))
        } else {
            self.last_requirement(place, leaving).map(Evidence::LastOfRequirement)
        }
    }

    /// A script that names the test. One-word titles are ignored, since they could appear by chance.
    fn script_naming(&self, name: &str) -> Option<&RepoPath> {
        let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let names_it = |text: &str| {
            let mut places = text.match_indices(name).map(|(at, _)| (&text[..at], &text[at + name.len()..]));
            places.any(|(before, after)| {
                !before.ends_with(is_in_word)
                    && !after.starts_with(is_in_word)
                    && !starts_with_any(after, IDIOMS.module_suffixes)
            })
        };
        self.scripts.iter().find(|(_, text)| words(name).count() > 1 && names_it(text)).map(|(path, _)| *path)
    }

    fn critical_code(&self, place: usize) -> Option<SymbolId> {
        let index = self.inputs.index;
        if self.critical.is_empty() {
            return None;
        }
        let footprint = self.initial_runs.footprint(place);
        let reached = index.reached_from_test(&index.tests()[place]);
        let is_covered = |&symbol: &SymbolId| match footprint.filter(|footprint| !footprint.is_partial) {
            // A constant is evaluated at import, so coverage misses it. Check the test's direct references too.
            Some(footprint) => {
                footprint.ran(index.path(symbol.file), &lines(index, symbol)) || reached.distance(symbol) == Some(1)
            }
            None => reached
                .symbols()
                .iter()
                .any(|at| at.file == symbol.file && lines(index, symbol).contains(&index.symbol(*at).lines.start)),
        };
        self.critical.iter().copied().find(is_covered)
    }

    fn last_requirement(&self, place: usize, leaving: &BTreeSet<usize>) -> Option<String> {
        let trace = self.options.trace;
        let stays = |&other: &usize| {
            let test = &trace.tests()[other];
            other != place
                && !test.is_skipped
                && !leaving.contains(&other)
                && !self.options.proposed.contains(&test.id.to_string())
        };
        let ids = trace.tests()[place].ids.iter().flat_map(|id| trace.catalog().verified_by(id));
        ids.into_iter().find(|id| !trace.verifiers(id).iter().any(stays)).map(|id| id.to_string())
    }
}

/// A marker at the top of a file applies to the whole file.
fn lines(index: &Index, symbol: SymbolId) -> std::ops::Range<u32> {
    if symbol.symbol == 0 { 1..u32::MAX } else { index.symbol(symbol).lines.clone() }
}
