//! Text-based guesses for test frameworks that Sprag cannot parse in detail. They are listed, but never edited.

use rustc_hash::FxHashMap;

use super::finding;
use crate::engine::curator::evidence::Reason;
use crate::engine::curator::finding::{Class, Confidence, Finding};
use crate::engine::index::Index;
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::words::has_word;
use crate::engine::repo::RepoError;
use crate::engine::syntax::facts::SymbolKind;
use crate::engine::syntax::suites::Check;

pub fn find(index: &Index) -> Result<Vec<Finding>, RepoError> {
    let has_no_dialect = |file| index.language(file).and_then(|language| language.dialect()).is_none();
    let tests: Vec<_> = index.tests().iter().enumerate().filter(|(_, test)| has_no_dialect(test.symbol.file)).collect();
    let mut found = Vec::new();
    for tests in tests.chunk_by(|(_, a), (_, b)| a.symbol.file == b.symbol.file) {
        let text = index.source_text(tests[0].1.symbol.file)?;
        let facts = index.facts(tests[0].1.symbol.file);
        let mut bodies: FxHashMap<_, &String> = FxHashMap::default();
        for &(place, test) in tests.iter().filter(|(_, test)| test.symbol.file == test.suite.file) {
            let bytes = &index.symbol(test.symbol).bytes;
            let whole = text.get(bytes.start as usize..bytes.end as usize).unwrap_or_default();
            let code = whole.replacen(&test.id.name, "", 1);
            let helpers = (0..)
                .zip(&facts.symbols)
                .filter(|(_, at)| matches!(at.kind, SymbolKind::Method | SymbolKind::Function));
            let calls_helper =
                helpers.into_iter().any(|(at, _)| at != test.symbol.symbol && code.contains(facts.label(at)));
            let key = (test.suite, code.split_whitespace().collect::<Vec<_>>().join(" "));
            let guess = |class, reason| finding(index, place, class, Confidence::Low, reason);
            if !Check::is_named(&code) && !has_word(&code, CONVENTIONS.assertion_words) && !calls_helper {
                found.push(guess(Class::Trivial, Reason::NoAssertionWord));
            } else if let Some(&twin) = bodies.get(&key) {
                found.push(guess(Class::Duplicate, Reason::SameText(twin.clone())));
            }
            bodies.entry(key).or_insert(&test.id.name);
        }
    }
    Ok(found)
}
