//! Tests that compare a call with the same call.

use super::aliases::are_same_call;
use super::assertions::{assignment_of, is_same_code};
use super::finding;
use crate::engine::curator::finding::{Class, Confidence, Finding};
use crate::engine::curator::library::{Library, Region, Subject};
use crate::engine::languages::facts::SymbolKind;
use crate::engine::languages::suites::{Check, Form, Piece, has_word, words};

/// A title with such a word says that two calls agreeing is what is checked.
const REPETITION_WORDS: [&str; 17] = [
    "determin",
    "idempot",
    "stab",
    "same",
    "cach",
    "memo",
    "singleton",
    "consisten",
    "repeat",
    "twice",
    "pure",
    "reproduc",
    "seed",
    "equal",
    "ident",
    "reus",
    "hash",
];
const FACTORIES: [&str; 8] = ["new", "of", "from", "create", "make", "default", "build", "instance"];

pub fn find(library: &Library, subject: Subject) -> Option<Finding> {
    let (test, dialect, mut found) = (subject.region, subject.suite().dialect, None);
    for whole in subject.body.all() {
        let Some(Check::Equal(left, right)) = Check::of(whole, dialect) else { continue };
        let is_about_errors = ["nil", "None", "null"].contains(&right.text());
        if !is_about_errors {
            // One comparison that can fail makes it a test with a weak line, and no more.
            found = Some(repeated_call(library, test, whole, [left, right])?);
        }
    }
    let call = found.filter(|_| !has_word(&subject.test.id.name, &REPETITION_WORDS))?;
    let reason = format!(
        "The expected value is the call under test, `{}`, so a wrong result passes too. It needs a value that is known to be right.",
        call.text().split_whitespace().collect::<Vec<_>>().join(" ").replace('`', "'"),
    );
    Some(finding(library.index, subject.place, Class::Tautology, Confidence::High, reason))
}

fn repeated_call<'a>(
    library: &Library,
    test: Region<'a>,
    check: Piece<'a>,
    sides: [Piece<'a>; 2],
) -> Option<Piece<'a>> {
    let assigned = |side: Piece<'a>| side.is_name().then(|| assignment_of(test, side)?.value()).flatten();
    let [left, right] = sides.map(|side| assigned(side).unwrap_or(side).bare());
    if left == right || left.form() != Form::Call {
        return None;
    }
    let is_repeated =
        is_same_code(left, right) && calls_production(library, test, left) || are_same_call(library, test, left, right);
    let is_steady = |call: Piece<'a>| calls_production(library, test, call) || constructs(library, test, call);
    let mut inner = left.all().skip(1).filter(|piece| piece.callee().is_some());
    if !is_repeated || constructs(library, test, left) || !inner.all(is_steady) {
        return None;
    }
    // From the first call to the comparison, nothing else may run or be assigned.
    let first = left.bytes().start.min(right.bytes().start);
    let is_own = |piece: Piece| [left, right, check].iter().any(|own| own.contains(piece) || piece.contains(*own));
    let is_check =
        |piece: Piece| piece.ancestors().chain([piece]).any(|at| Check::of(at, test.file.suite.dialect).is_some());
    let only_checks = |call: Piece| {
        is_check(call) && !calls_production(library, test, call)
            || Check::is_named(call.callee().map_or("", Piece::text))
    };
    let acts = |piece: Piece| {
        piece.callee().is_some() && !only_checks(piece)
            || matches!(piece.form(), Form::Assignment | Form::Around)
            || piece.kind() == "delete_statement"
    };
    let mut between = test.whole().all().filter(|piece| (first..check.bytes().start).contains(&piece.bytes().start));
    let block_of = |piece: Piece<'a>| piece.ancestors().find(|around| around.form() == Form::Block);
    let is_one_block = [left, right].into_iter().all(|call| block_of(call) == block_of(check));
    (is_one_block && !between.any(|piece| !is_own(piece) && acts(piece))).then_some(left)
}

pub fn calls_production(library: &Library, test: Region, call: Piece) -> bool {
    let Some(callee) = call.callee() else { return false };
    let path = callee.path().filter(|path| !test.locals().contains(path[0]));
    match path.map(|path| library.meaning(test, &path)) {
        Some(meaning) if library.is_production(&meaning) => true,
        Some(meaning) if meaning.is_foreign => false,
        _ => callee.receiver().is_some() && library.is_production_method(callee.last_name()),
    }
}

/// Whether the call builds a value, so that comparing two of them checks equality itself.
pub fn constructs(library: &Library, test: Region, call: Piece) -> bool {
    let Some(callee) = call.callee() else { return false };
    let is_type = |path: Vec<&str>| {
        let meaning = library.meaning(test, &path);
        let mut types = meaning.symbols.iter().filter(|&&at| library.index.symbol(at).kind == SymbolKind::Type);
        types.any(|&at| library.index.facts(at.file).label(at.symbol) == callee.last_name())
    };
    let is_factory = |word: &str| FACTORIES.iter().any(|known| known.eq_ignore_ascii_case(word));
    let name = callee.last_name();
    call.form() == Form::New
        || words(name).next().is_some_and(is_factory)
        || ["valueOf", "getInstance"].contains(&name)
        || callee.path().is_some_and(is_type)
}
