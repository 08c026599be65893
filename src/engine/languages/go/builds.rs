//! Builds Go's package dependency graph. A test's build includes the packages imported by its own package and by its
//! test files, and their transitive imports.

use crate::engine::languages::builds::BuildGraph;
use crate::engine::syntax::facts::Traits;
use crate::engine::syntax::layout::{Layout, Module, Sources};

pub(super) fn read(sources: &Sources, layout: &dyn Layout) -> BuildGraph {
    let mut folders: Vec<&str> = sources.files.iter().map(|(_, path, _)| path.folder()).collect();
    folders.sort_unstable();
    folders.dedup();
    let mut graph = BuildGraph::by_folder(sources, &folders);
    for &(file, _, facts) in &sources.files {
        let imported =
            facts.imports.iter().filter_map(|import| match layout.resolve(file, facts.text(import.module))? {
                Module::Package(package) => graph.unit_of(*layout.packages()[package as usize].first()?),
                Module::File(_) => None,
            });
        let imported: Vec<usize> = imported.collect();
        let Some(unit) = graph.unit_of(file) else { continue };
        let unit = graph.unit_mut(unit);
        // The dependencies are unknown if a file could not be parsed (it then has no package clause), or if it loads a
        // plug-in at run time.
        unit.is_open |=
            facts.namespace.is_none() || facts.symbols.iter().any(|it| it.traits.contains(Traits::LOADS_BY_NAME));
        if layout.collects(file) { &mut unit.test_dependencies } else { &mut unit.dependencies }.extend(imported);
    }
    graph
}
