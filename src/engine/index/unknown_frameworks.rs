//! Detects routes that are registered through a web framework that Sprag does not recognise.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::endpoints::Routes;
use super::{Index, SymbolId};
use crate::engine::languages::CONVENTIONS;
use crate::engine::model::Gap;
use crate::engine::routes::routers::VERBS;
use crate::engine::routes::{self, mentions};
use crate::engine::syntax::accesses::{Declared, Origin, Source};
use crate::engine::syntax::facts::{Facts, LiteralKind, NoteKind, SymbolKind, Traits};
use crate::engine::syntax::layout::FileId;
use crate::engine::syntax::lists::starts_with_any;

/// The maximum number of declarations to follow from a router back to the package that created it.
const MAX_STEPS: usize = 16;

fn is_registering(name: &str) -> bool {
    VERBS.iter().chain(&["route"]).any(|verb| verb.eq_ignore_ascii_case(name))
}

/// Returns one gap for each unrecognised package that registers routes. Skips supported frameworks, and packages that
/// another gap already reports.
pub(super) fn gaps(index: &Index, found: &Routes) -> Vec<Gap> {
    let handlers = found.endpoints.iter().flat_map(|endpoint| &endpoint.handlers);
    let understood: FxHashSet<FileId> = found.registrations.iter().chain(handlers).map(|at| at.file).collect();
    let mut packages: BTreeMap<&str, FileId> = BTreeMap::new();
    for file in index.sources().filter(|file| !index.is_test_code(*file) && !understood.contains(file)) {
        let Some(stack) = index.language(file).and_then(|language| language.web()) else { continue };
        for import in suspects(index.facts(file)).into_iter().filter_map(|symbol| registrar(index, file, symbol)) {
            let facts = index.facts(import.file);
            let Some(statement) = facts.imports.iter().find(|it| it.symbol == import.symbol) else { continue };
            let package = facts.text(statement.module);
            let is_client = index.symbol(import).traits.contains(Traits::CALLS_SERVER)
                || starts_with_any(package, CONVENTIONS.route_lookalikes);
            if !is_client && !package.starts_with(['.', '~', '#']) && !routes::is_known_package(stack, package) {
                packages.entry(package).or_insert(file);
            }
        }
    }
    packages.into_iter().map(|(package, file)| routes::unread_framework(index.path(file), package)).collect()
}

/// Returns the symbols that appear to register a route. Such a symbol has a route decorator, passes a callback after a
/// path, or has an HTTP method and a path in a file that starts a server.
fn suspects(facts: &Facts) -> Vec<u32> {
    let mut urls = facts.literals.iter().filter(|literal| literal.kind == LiteralKind::Url).peekable();
    if urls.peek().is_none() {
        return Vec::new();
    }
    let starts_server = mentions(facts, CONVENTIONS.server_starters);
    let has_method = |text: &str| text.split_once(" /").is_some_and(|(method, _)| is_registering(method));
    let is_suspect = |symbol: u32, url: &str| {
        let marks = facts.notes_of(symbol).iter().filter(|note| note.kind == NoteKind::Mark);
        let mut callbacks = facts.children(symbol).filter(|&at| facts.symbol(at).kind == SymbolKind::Callback);
        marks.map(|mark| facts.text(mark.text)).any(|mark| decorator_name(mark).is_some())
            || callbacks.any(|callback| has_method(facts.label(callback)))
            || starts_server && has_method(url)
    };
    let mut symbols: Vec<u32> =
        urls.filter(|url| is_suspect(url.symbol, facts.text(url.text))).map(|url| url.symbol).collect();
    symbols.dedup();
    symbols
}

/// The name of a decorator such as `@app.get("/books")`, if it looks like a route's.
fn decorator_name(mark: &str) -> Option<&str> {
    let (name, arguments) = mark.trim_start_matches(['@', '#', '[']).split_once('(')?;
    let has_path = arguments.trim_start().trim_start_matches(['"', '\'']).starts_with('/');
    (has_path && is_registering(name.rsplit(['.', ':']).next()?)).then_some(name)
}

/// The import of the package that a symbol registers a route with.
fn registrar(index: &Index, file: FileId, symbol: u32) -> Option<SymbolId> {
    let facts = index.facts(file);
    let accesses = index.accesses(file);
    let mut decorators = facts.notes_of(symbol).iter().filter_map(|mark| decorator_name(facts.text(mark.text)));
    if let Some(name) = decorators.next() {
        return origin_of_name(index, file, name.split(['.', ':']).next()?, MAX_STEPS);
    }
    let calls = accesses.used_by(symbol).filter(|&step| is_registering(accesses.name(step)));
    calls.filter_map(|step| origin_of_step(index, file, step, MAX_STEPS)).next()
}

fn origin_of_step(index: &Index, file: FileId, step: u32, steps_left: usize) -> Option<SymbolId> {
    let accesses = index.accesses(file);
    match accesses.steps[step as usize].on {
        Origin::Member(earlier) | Origin::Variable(Some(Source::Type(earlier) | Source::Value(earlier))) => {
            origin_of_step(index, file, earlier, steps_left.checked_sub(1)?)
        }
        Origin::Scope(_) => origin_of_name(index, file, accesses.name(step), steps_left.checked_sub(1)?),
        _ => None,
    }
}

fn origin_of_name(index: &Index, file: FileId, name: &str, steps_left: usize) -> Option<SymbolId> {
    let meaning = index.look_up(file, &[name]);
    if meaning.is_foreign {
        return Some(SymbolId { file, symbol: index.facts(file).imports[meaning.import?].symbol });
    }
    let value = *meaning.symbols.iter().find(|&&id| index.symbol(id).kind == SymbolKind::Value)?;
    // In a value such as `require("server")()`, the import is part of the value's own definition.
    let facts = index.facts(value.file);
    let mut imports = facts.imports.iter().filter(|import| import.symbol == value.symbol);
    if imports.any(|import| index.resolve(value.file, facts.text(import.module)).is_none()) {
        return Some(value);
    }
    let declared = index.accesses(value.file).declared_by(value.symbol).find(|it| it.what == Declared::Result)?;
    let (Source::Type(step) | Source::Value(step)) = declared.source;
    origin_of_step(index, value.file, step, steps_left)
}
