//! Calls of one function under two names that the test code has given it.

use super::assertions::{assignment_of, is_same_code};
use crate::engine::curator::library::{Library, Region};
use crate::engine::index::SymbolId;
use crate::engine::languages::facts::{Name, SymbolKind};
use crate::engine::languages::suites::{Form, Piece, has_word};

const LONGEST_CHAIN: usize = 4;
/// In a test with such a word, one of the names may have been given another function.
const REPLACING_WORDS: [&str; 6] = ["patch", "monkey", "mock", "spy", "stub", "reload"];

/// Whether both are calls of one production function, with the same arguments.
pub fn are_same_call<'a>(library: &Library, test: Region<'a>, left: Piece<'a>, right: Piece<'a>) -> bool {
    let (Some((left, left_arguments)), Some((right, right_arguments))) = (plain_call(left), plain_call(right)) else {
        return false;
    };
    if !is_same_code(left_arguments, right_arguments) || has_word(test.whole().text(), &REPLACING_WORDS) {
        return false;
    }
    let function = function_named(library, test, left);
    function.is_some() && function == function_named(library, test, right)
}

/// The callee and the arguments of a call without type arguments.
fn plain_call(call: Piece<'_>) -> Option<(Piece<'_>, Piece<'_>)> {
    let parts: Vec<Piece> = call.parts().collect();
    match parts[..] {
        [callee, arguments] if call.form() == Form::Call && callee.form() != Form::Around => Some((callee, arguments)),
        _ => None,
    }
}

/// The definitions of the production function that a callee stands for.
fn function_named<'a>(library: &Library, test: Region<'a>, mut callee: Piece<'a>) -> Option<Vec<SymbolId>> {
    for _ in 0..LONGEST_CHAIN {
        match assigned_path(test, callee) {
            Some(value) => callee = value,
            None => break,
        }
    }
    let path = callee.path().filter(|path| !test.locals().contains(path[0]))?;
    let meaning = library.meaning(test, &path);
    if meaning.symbols.is_empty() || meaning.followed < path.len() || !library.is_production(&meaning) {
        return None;
    }
    // A second name that production code gives is a promise, which a test may well check.
    let imported = meaning.import.and_then(|at| library.index.facts(test.file.id).imports.get(at)?.members.last());
    let exported = match imported {
        Some(&name) if path.len() == 1 => name,
        _ => Name::of(callee.last_name()),
    };
    let is_that_function = |&id: &SymbolId| {
        let symbol = library.index.symbol(id);
        matches!(symbol.kind, SymbolKind::Function | SymbolKind::Method) && symbol.name == exported
    };
    meaning.symbols.iter().all(is_that_function).then(|| meaning.symbols.clone())
}

/// The dotted name that a variable of the test or of its file is given, if it is assigned only once.
fn assigned_path<'a>(test: Region<'a>, name: Piece<'a>) -> Option<Piece<'a>> {
    if !name.is_name() {
        return None;
    }
    let assignment = if test.locals().contains(name.text()) {
        assignment_of(test, name)?
    } else {
        test.visible(name.text()).next()?;
        let assigns = |piece: &Piece| piece.target().is_some_and(|target| target.text() == name.text());
        let assignments: Vec<Piece<'a>> = test.file.suite.tree.root().all().filter(assigns).collect();
        let [only] = assignments[..] else { return None };
        only
    };
    assignment.value().filter(|value| value.path().is_some())
}
