use tree_sitter::Node;

use crate::engine::languages::extract::{NewImport, Walk};
use crate::engine::languages::facts::{Binding, LiteralKind, Traits};

fn bind(walk: &mut Walk, node: Node, import: NewImport) {
    let for_types =
        walk.ancestor(2).is_some_and(|around| walk.field_text(around, "condition").ends_with("TYPE_CHECKING"));
    walk.import(node, import.loading(!for_types));
}

/// Each imported name's node, the name, and its alias.
fn imported<'t>(walk: &Walk<'t>, statement: Node<'t>) -> Vec<(Node<'t>, &'t str, Option<&'t str>)> {
    let read = |node: Node<'t>| match node.child_by_field_name("alias") {
        Some(alias) => (node, walk.field_text(node, "name"), Some(walk.text(alias))),
        None => (node, walk.text(node), None),
    };
    statement.children_by_field_name("name", &mut statement.walk()).map(read).collect()
}

/// `import a.b`, `import a.b as c`
pub fn plain<'t>(walk: &mut Walk<'t>, statement: Node<'t>) {
    for (node, module, alias) in imported(walk, statement) {
        match (alias, module.split_once('.')) {
            (None, Some((package, _))) => {
                bind(walk, node, NewImport::named(package, &[], package));
                bind(walk, node, NewImport::unnamed(module, Binding::Nothing));
            }
            _ => bind(walk, node, NewImport::named(module, &[], alias.unwrap_or(module))),
        }
    }
    walk.ignore(statement);
}

/// `from a import b as c`, `from a import *`
pub fn from_module<'t>(walk: &mut Walk<'t>, statement: Node<'t>) {
    let (module, names) = (walk.field_text(statement, "module_name"), imported(walk, statement));
    if names.is_empty() {
        bind(walk, statement, NewImport::unnamed(module, Binding::Everything));
    }
    for (node, name, alias) in names {
        bind(walk, node, NewImport::named(module, &[name], alias.unwrap_or(name)));
    }
    walk.ignore(statement);
}

/// `import_module(...)` and its kin, with the module's name if that is a plain string.
pub fn by_name(walk: &mut Walk, call: Node, module: Option<&str>) {
    match module {
        Some(module) => {
            walk.import(call, NewImport::unnamed(module, Binding::Inline));
            walk.literal(LiteralKind::Module, module);
        }
        None => walk.set(Traits::LOADS_BY_NAME),
    }
}
