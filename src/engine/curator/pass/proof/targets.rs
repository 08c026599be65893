//! The production lines that a test depends on.

use std::collections::BTreeMap;

use super::seeding::Covered;
use crate::engine::curator::library::Library;
use crate::engine::index::SymbolId;
use crate::engine::languages::facts::SymbolKind;
use crate::engine::languages::layout::FileId;
use crate::engine::model::coverage::Lines;

/// The lines that it ran, and those that ran at import on its behalf: signatures with their defaults, the fields of
/// the types around them, and the constants that the test or its code reads.
pub fn of(library: &Library, test: usize, covered: &Covered) -> BTreeMap<FileId, Lines> {
    let index = library.index;
    let files = covered.iter().filter_map(|(path, lines)| Some((index.file(path.as_str())?, lines.clone())));
    let ran: BTreeMap<FileId, Lines> = files.filter(|(file, _)| !index.is_test_code(*file)).collect();
    let has_run =
        |symbol: SymbolId| ran.get(&symbol.file).is_some_and(|lines| lines.overlaps(&index.symbol(symbol).lines));
    let (reached, mut targets) = (index.reached_from_test(&index.tests()[test]), ran.clone());
    for &symbol in reached.symbols().iter().filter(|&&symbol| !library.is_support(symbol)) {
        let (facts, own) = (index.facts(symbol.file), index.symbol(symbol));
        let is_import = |at: &SymbolId| index.symbol(*at).kind == SymbolKind::Import;
        let user = reached.chain(symbol).into_iter().skip(1).find(|at| !is_import(at));
        let is_read = user.is_some_and(|user| library.is_support(user) || user.symbol != 0 && has_run(user));
        let members = || {
            Lines::of_ranges(
                facts
                    .children(symbol.symbol)
                    .filter(|&at| facts.symbol(at).kind == SymbolKind::Method)
                    .map(|at| facts.symbol(at).lines.clone()),
            )
        };
        let more = match own.kind {
            SymbolKind::Value if is_read => Lines::of_ranges([own.lines.clone()]).without(&members()),
            SymbolKind::Type if is_read => Lines::of_ranges([own.lines.clone()]).without(&members()),
            SymbolKind::Function | SymbolKind::Method if has_run(symbol) => {
                let first_run = ran[&symbol.file].iter().find(|line| own.lines.contains(line)).unwrap_or_default();
                (own.lines.start..first_run).collect()
            }
            _ => continue,
        };
        let known = targets.entry(symbol.file).or_default();
        *known = known.union(&more);
    }
    targets
}
