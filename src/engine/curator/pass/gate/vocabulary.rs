//! What a test names that no covered line stands for: a constant, a field, an alias, a library such as `pickle`.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Survivors;
use crate::engine::curator::library::{Library, Subject};
use crate::engine::curator::pass::survey::Survey;
use crate::engine::index::SymbolId;
use crate::engine::languages::facts::{Name, SymbolKind};
use crate::engine::languages::suites::{Check, Form, Piece};

/// These ask the language about a value, and need no line of the repository to run.
#[rustfmt::skip]
const PROBES: [&str; 14] = [
    "issubclass", "hasattr", "hash", "repr", "callable", "iter", "NaN", "Infinity", "Symbol", "isFrozen", "stringify",
    "hashCode", "toString", "getPrototypeOf",
];
const FRAMEWORKS: [&str; 6] = ["pytest", "testing", "unittest", "jest", "vi", "Matchers"];

pub struct Vocabulary<'a> {
    library: &'a Library<'a>,
    survey: &'a Survey<'a>,
    definitions: FxHashMap<Name, Vec<SymbolId>>,
    users: FxHashMap<&'a str, Vec<usize>>,
}

impl<'a> Vocabulary<'a> {
    pub fn new(library: &'a Library, survey: &'a Survey) -> Self {
        let index = library.index;
        let mut vocabulary = Self { library, survey, definitions: FxHashMap::default(), users: FxHashMap::default() };
        let production = index.sources().flat_map(|file| index.symbols_of(file)).filter(|&at| !index.serves_tests(at));
        for symbol in production.filter(|&at| index.symbol(at).kind != SymbolKind::Import) {
            vocabulary.definitions.entry(index.symbol(symbol).name).or_default().push(symbol);
        }
        for subject in (0..index.tests().len()).filter_map(|test| library.subject(test)) {
            for word in words(subject).map(Piece::text).collect::<FxHashSet<_>>() {
                vocabulary.users.entry(word).or_default().push(subject.place);
            }
        }
        vocabulary
    }

    /// Survivors that name all such things, those in `chosen` aside. Or one that only the test names.
    pub fn shared(
        &self,
        test: usize,
        is_trivial: bool,
        survivors: &Survivors,
        chosen: &[usize],
    ) -> Result<Vec<usize>, String> {
        let (index, Some(subject), Some(footprint)) =
            (self.library.index, self.library.subject(test), self.survey.footprint(test))
        else {
            return Ok(Vec::new());
        };
        let has_run = |&symbol: &SymbolId| footprint.ran(index.path(symbol.file), &index.symbol(symbol).lines);
        let is_unseen = |word: &Piece| match self.definitions.get(&Name::of(word.text())) {
            Some(symbols) => !symbols.iter().any(has_run),
            None if is_trivial || Check::is_named(word.text()) || FRAMEWORKS.contains(&word.text()) => false,
            None => {
                PROBES.contains(&word.text())
                    || word.is_name() && self.library.meaning(subject.region, &[word.text()]).is_foreign
            }
        };
        let is_akin = |other: usize| {
            let theirs = self.survey.footprint(other).into_iter().flat_map(|at| at.files.keys());
            index.tests()[other].id.file == subject.test.id.file
                || theirs.filter(|path| self.survey.is_production(path)).any(|path| footprint.files.contains_key(path))
        };
        let mut more = Vec::new();
        for word in words(subject).filter(is_unseen).map(Piece::text).collect::<BTreeSet<_>>() {
            let users = &self.users[word];
            if !users.iter().any(|user| chosen.contains(user) || more.contains(user)) {
                let user = users.iter().copied().find(|&other| survivors.can_stand_in(other, test) && is_akin(other));
                more.push(user.ok_or_else(|| format!("No other test of this code that stays uses `{word}`."))?);
            }
        }
        Ok(more)
    }
}

fn words(subject: Subject<'_>) -> impl Iterator<Item = Piece<'_>> {
    let locals = subject.region.locals();
    subject
        .body
        .all()
        .filter(move |piece| piece.form() == Form::Label || piece.is_name() && !locals.contains(piece.text()))
}
