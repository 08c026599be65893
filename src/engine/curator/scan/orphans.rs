//! Finds the names in a test that do not resolve. Most are built in or third-party, so the git log must show which were
//! deleted.

use rustc_hash::FxHashSet;

use crate::engine::curator::parsed_tests::{ParsedTests, Region, TestDefinition};
use crate::engine::index::{Meaning, SymbolId};
use crate::engine::languages::IDIOMS;
use crate::engine::syntax::facts::{Binding, Name, Receiver, SymbolKind};
use crate::engine::syntax::layout::FileId;
use crate::engine::syntax::lists::starts_with_any;
use crate::engine::syntax::suites::{Check, Node, NodeKind};

/// The names that production code defines or uses. If a test cannot resolve one of them, it was moved or is generated,
/// not deleted.
pub struct ProductionNames {
    top_level: FxHashSet<Name>,
    members: FxHashSet<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MissingName {
    /// A module, named as in the import statement.
    Module(String),
    /// A definition, and the folder in which it was looked for.
    Definition(Name, String),
    /// A member of a type, and the folder that contains the type.
    Member(Name, String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Suspect {
    pub lost: MissingName,
    pub file: FileId,
    /// What to look up in that file. For a member, its type.
    pub path: Vec<String>,
    /// As the test writes it.
    pub written: String,
}

impl MissingName {
    /// Its name and the folder that had it, unless it is a module.
    pub fn definition(&self) -> Option<(Name, &str)> {
        match self {
            Self::Module(_) => None,
            Self::Definition(name, folder) | Self::Member(name, folder) => Some((*name, folder)),
        }
    }
}

impl ProductionNames {
    pub fn new(parsed_tests: &ParsedTests) -> Self {
        let index = parsed_tests.index;
        let mut names = Self { top_level: FxHashSet::default(), members: FxHashSet::default() };
        for file in index.sources().filter(|&file| !index.is_test_code(file)) {
            let facts = index.facts(file);
            let has_tests = !index.tests_in(index.path(file)).is_empty();
            for (at, symbol) in (0..).zip(&facts.symbols) {
                if has_tests && parsed_tests.is_support(SymbolId { file, symbol: at }) {
                    continue;
                }
                let is_method = symbol.kind == SymbolKind::Method;
                if is_method { &mut names.members } else { &mut names.top_level }.insert(symbol.name);
                for step in facts.uses_of(at).iter().map(|used| facts.paths[used.path as usize]) {
                    names.members.insert(step.name);
                    names.top_level.extend((step.on != Receiver::Unknown).then_some(step.name));
                }
            }
        }
        names
    }
}

pub fn suspects(parsed_tests: &ParsedTests, known: &ProductionNames, definition: TestDefinition) -> Vec<Suspect> {
    let test = definition.region;
    let locals = definition.region.locals();
    let mut found = Vec::new();
    let may_be_absent =
        definition.test.skipped || test.marks().any(|mark| mark.last_name().to_lowercase().contains("skip"));
    let mut sound = FxHashSet::default();
    for name in definition
        .body
        .all()
        .filter(|node| node.is_name() && !may_be_absent && !IDIOMS.instance_parameters.contains(&node.text()))
    {
        let whole = name.longest_path();
        let is_called = whole.parent().and_then(Node::callee) == Some(whole);
        let Some(path) = (!sound.contains(&(whole.text(), is_called))).then(|| whole.path()).flatten() else {
            continue;
        };
        let meaning = parsed_tests.meaning(test, &path);
        let is_imported = meaning.import.is_some() && name.text() == path[0];
        let lost = match locals.contains(name.text()) && !is_imported {
            false => lost(parsed_tests, known, test, &path, &meaning).map(|lost| (lost, path.clone())),
            true => None,
        };
        let Some((lost, path)) = lost.or_else(|| is_called.then(|| lost_method(parsed_tests, known, test, &path))?)
        else {
            sound.insert((whole.text(), is_called));
            continue;
        };
        let is_guarded = |at: Node| at.ancestors().any(|around| is_guard(around) && definition.body.contains(around));
        if !is_guarded(name) && !is_optional(parsed_tests, test, &meaning) {
            let path = path.into_iter().map(str::to_owned).collect();
            found.push(Suspect { lost, file: test.file.id, path, written: whole.text().to_owned() });
        }
    }
    found.sort();
    found.dedup();
    found
}

/// Whether the test has an assertion that is independent of the deleted code, or passes the deleted code to a function
/// that still exists. Such a test should be repaired, not removed.
pub fn checks_existing_code(parsed_tests: &ParsedTests, definition: TestDefinition, lost: &[&str]) -> bool {
    let locals = definition.region.locals();
    let mut tainted = FxHashSet::default();
    // Ignore assertions that only check that the set-up succeeded.
    let is_about_errors = |side: Node| IDIOMS.setup_check_words.contains(&side.text());
    let is_real = |node: Node| match Check::of(node, definition.suite().dialect) {
        Some(Check::Equal(left, right)) => {
            !(is_about_errors(left) || is_about_errors(right) || left.is_literal() && right.is_literal())
        }
        Some(Check::Holds(condition)) => !condition.is_literal() && !condition.all().any(is_about_errors),
        _ => false,
    };
    let is_other_check = |statement: Node| {
        let names_a_check = |callee: Node| Check::is_named(callee.last_name()) && callee.last_name() != "expect";
        let is_known = |node: Node| Check::of(node, definition.suite().dialect).is_some();
        let is_fluent = |callee: Node| callee.is_name() && callee.text() == "expect";
        statement.all().filter_map(Node::callee).any(|callee| names_a_check(callee) || is_fluent(callee))
            && !statement.all().any(|node| is_about_errors(node) || is_known(node))
    };
    let feeds_existing_code = |call: Node| {
        let is_lost = |node: Node| lost.contains(&node.text());
        let path = call.callee().filter(|callee| !callee.all().any(is_lost)).and_then(Node::path);
        let meaning = path.map(|path| parsed_tests.meaning(definition.region, &path));
        call.arguments().into_iter().flat_map(Node::all).any(is_lost)
            && meaning.is_some_and(|meaning| !meaning.symbols.is_empty() && parsed_tests.is_production(&meaning))
    };
    if definition.body.all().any(feeds_existing_code) {
        return true;
    }
    for statement in definition.body.parts().filter(|_| definition.body.node_kind() == NodeKind::Block) {
        let names = || statement.all().filter(|node| node.is_name());
        let owes = |name: Node| lost.contains(&name.longest_path().text()) || tainted.contains(name.text());
        if names().any(owes) {
            // The deleted code may have modified its arguments, except for the runner's test handle.
            let handles = definition.region.parameters();
            let is_handle =
                |name: &&str| handles.first() == Some(name) && !definition.suite().dialect.rules().has_fixtures;
            tainted.extend(names().map(Node::text).filter(|name| locals.contains(name) && !is_handle(name)));
        } else if statement.all().any(is_real) || is_other_check(statement) {
            return true;
        }
    }
    false
}

/// Whether the node catches or expects errors, as a `try` block does. Code inside it may expect a name to be missing.
fn is_guard(node: Node) -> bool {
    let expects_failure = |at: Node| IDIOMS.failure_assertions.contains(&at.last_name());
    starts_with_any(node.grammar_kind(), IDIOMS.try_kind_prefixes)
        && !IDIOMS.propagation_kinds.contains(&node.grammar_kind())
        || IDIOMS.context_kinds.contains(&node.grammar_kind())
            && node.parts().take(1).flat_map(Node::all).any(expects_failure)
}

fn is_optional(parsed_tests: &ParsedTests, test: Region, meaning: &Meaning) -> bool {
    let facts = parsed_tests.index.facts(test.file.id);
    let start = |at: usize| facts.symbol(facts.imports[at].symbol).bytes.start;
    let mut around = meaning.import.into_iter().flat_map(|at| test.file.suite.tree.node_at(start(at)).ancestors());
    around.any(|node| is_guard(node) || IDIOMS.if_kinds.contains(&node.grammar_kind()))
}

fn lost(
    parsed_tests: &ParsedTests,
    known: &ProductionNames,
    test: Region,
    path: &[&str],
    meaning: &Meaning,
) -> Option<MissingName> {
    let index = parsed_tests.index;
    let file = test.file.id;
    let import = meaning.import.map(|at| &index.facts(file).imports[at]);
    let definition = |name: Name, near: FileId| {
        (!known.top_level.contains(&name)).then(|| MissingName::Definition(name, index.path(near).folder().to_owned()))
    };
    if let Some(&symbol) = meaning.symbols.first() {
        let imported = import.and_then(|import| import.members.last().copied()).filter(|_| meaning.followed == 1);
        let imported = imported.filter(|&name| name != index.symbol(symbol).name && name != Name::of("default"));
        return lost_member(
            parsed_tests,
            known,
            symbol,
            imported.or_else(|| Some(Name::of(path.get(meaning.followed)?)))?,
        );
    }
    let production = |files: &[FileId]| files.iter().copied().find(|&at| !index.is_test_code(at));
    match import {
        _ if meaning.is_missing => {
            let imported = import.and_then(|import| import.members.last().copied()).filter(|_| meaning.followed == 1);
            definition(imported.unwrap_or(Name::of(path[meaning.followed - 1])), production(&meaning.files)?)
        }
        Some(import) => {
            let module = index.facts(file).text(import.module);
            (meaning.is_foreign && index.resolve(file, module).is_none())
                .then(|| MissingName::Module(module.to_owned()))
        }
        None if meaning.files.is_empty() => {
            let sees_more = index.layout(file)?.neighbours(file).is_some()
                || !index.is_test_code(file)
                || index.facts(file).imports.iter().any(|import| import.binding == Binding::Everything);
            (sees_more && !known.top_level.contains(&Name::of(path[0])))
                .then(|| MissingName::Definition(Name::of(path[0]), String::new()))
        }
        None => None,
    }
}

fn lost_member(
    parsed_tests: &ParsedTests,
    known: &ProductionNames,
    owner: SymbolId,
    name: Name,
) -> Option<MissingName> {
    let is_type = parsed_tests.index.symbol(owner).kind == SymbolKind::Type && !parsed_tests.is_support(owner);
    (is_type && !known.members.contains(&name))
        .then(|| MissingName::Member(name, parsed_tests.index.path(owner.file).folder().to_owned()))
}

/// Finds a missing method in a call such as `cart.total()`. This works only if every assignment to `cart` constructs
/// the same type.
fn lost_method<'a>(
    parsed_tests: &ParsedTests,
    known: &ProductionNames,
    test: Region<'a>,
    path: &[&str],
) -> Option<(MissingName, Vec<&'a str>)> {
    let &[variable, method] = path else { return None };
    if known.members.contains(&Name::of(method)) {
        return None;
    }
    let around = if test.locals().contains(variable) { test.whole() } else { test.groups().last()?.whole() };
    let assigned =
        around.all().filter(|at| at.target().is_some_and(|target| target.text() == variable)).filter_map(Node::value);
    let built = |value: Node<'a>| {
        value.all().take(3).find(|at| matches!(at.node_kind(), NodeKind::Call | NodeKind::New))?.callee()?.path()
    };
    let mut types: Vec<Option<Vec<&str>>> = assigned.map(built).collect();
    types.dedup();
    let [Some(owner)] = &types[..] else { return None };
    let symbol = *parsed_tests.meaning(test, owner).symbols.first()?;
    Some((lost_member(parsed_tests, known, symbol, Name::of(method))?, owner.clone()))
}
