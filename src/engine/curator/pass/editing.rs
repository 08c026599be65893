//! Computes the new text of each file from the tests to remove or fold.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use crate::engine::curator::parsed_tests::{ParsedTests, Region};
use crate::engine::index::SymbolId;
use crate::engine::languages::IDIOMS;
use crate::engine::runs::{FileEdit, PatchedCheckout};
use crate::engine::syntax::facts::{Import, Name, Symbol, Traits};
use crate::engine::syntax::layout::{FileId, Module};
use crate::engine::syntax::suites::{FoldRequest, Node, fold, remove_tests};
use crate::engine::wording::UnsafeEdit;

/// One indivisible edit: a test to remove, or several tests to fold.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Step(pub Vec<usize>);

impl Step {
    pub fn is_fold(&self) -> bool {
        self.0.len() > 1
    }
}

/// The edits, or why there are none.
pub fn edits(
    parsed_tests: &ParsedTests,
    patched: &PatchedCheckout,
    steps: &[Step],
) -> Result<Vec<FileEdit>, UnsafeEdit<'static>> {
    let mut by_file: BTreeMap<FileId, BTreeSet<&Step>> = BTreeMap::new();
    for step in steps {
        by_file.entry(parsed_tests.index.tests()[step.0[0]].symbol.file).or_default().insert(step);
    }
    by_file.into_iter().map(|(file, steps)| edit(parsed_tests, patched, file, steps)).collect()
}

fn edit(
    parsed_tests: &ParsedTests,
    patched: &PatchedCheckout,
    file: FileId,
    steps: BTreeSet<&Step>,
) -> Result<FileEdit, UnsafeEdit<'static>> {
    let path = parsed_tests.index.path(file);
    let suite = &parsed_tests.open(file).ok_or(UnsafeEdit::Unparsed)?.suite;
    let runner = patched.unit_of(path).map_or("", |unit| patched.runner_name(unit));
    let mut gone = Vec::new();
    let mut replacements = Vec::new();
    let mut taken = FxHashSet::default();
    for step in steps {
        let items: Option<Vec<usize>> =
            step.0.iter().map(|&test| Some(parsed_tests.definition(test)?.region.at)).collect();
        let members = &items.ok_or(UnsafeEdit::NotEditable)?;
        if step.is_fold() {
            let parameter_of =
                &|argument: Node| parameter_of(parsed_tests, parsed_tests.definition(step.0[0])?.region, argument);
            let request = FoldRequest { file: suite, members, runner, taken: &mut taken, parameter_of };
            replacements.extend(fold(request).map_err(|cause| UnsafeEdit::Refused { cause })?);
        }
        gone.extend(&members[usize::from(step.is_fold())..]);
    }
    let needed = needed_names(parsed_tests, file);
    let text = remove_tests(suite, &gone, replacements, &|name| needed.contains(&Name::of(name)))
        .map_err(|cause| UnsafeEdit::Refused { cause })?;
    if text.is_none() && !parsed_tests.index.is_test_code(file) {
        return Err(UnsafeEdit::HoldsProductionCode);
    }
    patched.edit(path, text).ok_or(UnsafeEdit::NotUtf8)
}

fn parameter_of<'a>(parsed_tests: &'a ParsedTests, test: Region<'a>, argument: Node) -> Option<String> {
    let call = argument.parent().filter(|list| list.field() == "arguments")?.parent()?;
    let path = call.callee()?.path()?;
    let place = call.arguments().iter().position(|&other| other == argument)?;
    let meaning = Some(parsed_tests.meaning(test, &path)).filter(|meaning| meaning.followed == path.len())?;
    let function = parsed_tests.region(*meaning.symbols.first()?)?;
    let parameters = Some(function.parameters())
        .filter(|all| all.first().is_some_and(|it| !IDIOMS.receiver_parameters.contains(it)))?;
    let name = parameters.get(place)?;
    let list = function.file.suite.node(function.item().parameters?).text();
    // After a destructuring or variadic parameter, positions no longer match the arguments.
    let before = &list[..list.rfind(name)?];
    if ["...", "{", "(*", ", *"].iter().any(|sign| before.trim_end_matches(['.', '*']).contains(sign)) {
        return None;
    }
    // A table column with a fixture's name would hide that fixture.
    parsed_tests.fixtures(test, name).is_empty().then(|| name.to_string())
}

/// The names that must stay in the file: its production code, hooks that other files rely on, and any name used by a
/// file that can see this one.
fn needed_names(parsed_tests: &ParsedTests, file: FileId) -> FxHashSet<Name> {
    let index = parsed_tests.index;
    let facts = parsed_tests.index.facts(file);
    let Some(layout) = index.layout(file) else { return FxHashSet::default() };
    let sees_it = |&other: &FileId| {
        let theirs = index.facts(other);
        let stem = index.path(file).stem();
        let imports_it =
            |module: &str| module.contains(stem) && index.resolve(other, module) == Some(Module::File(file));
        let is_neighbour = layout.neighbours(file).is_some() && index.is_test_code(other);
        let imports = |at: &Import| imports_it(theirs.text(at.module)) || at.members.contains(&Name::of(stem));
        let is_near = index.path(other).folder() == index.path(file).folder();
        other != file && (is_neighbour && is_near || theirs.imports.iter().any(imports))
    };
    let seers: Vec<FileId> = index.sources().filter(sees_it).collect();
    let is_needed = |&(symbol, own): &(u32, &Symbol)| {
        !parsed_tests.is_support(SymbolId { file, symbol })
            || own.traits.contains(Traits::RUNS_AUTOMATICALLY) && !seers.is_empty()
    };
    let own = (0..).zip(&facts.symbols).filter(is_needed).map(|(_, symbol)| symbol.name);
    let named = seers.iter().map(|&other| index.facts(other)).flat_map(|theirs| {
        theirs
            .paths
            .iter()
            .map(|step| step.name)
            .chain(theirs.imports.iter().flat_map(|import| import.members.iter().copied()))
    });
    own.chain(named).collect()
}
