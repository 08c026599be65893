//! Extracts paths, `use` declarations and `mod` declarations.

use tree_sitter::Node;

use crate::engine::syntax::extract::{NewImport, Walk, named_children};
use crate::engine::syntax::facts::{Binding, Role, SymbolKind};

/// Parses the path, such as `a::b::c`, at the start of a text. Returns its names and its length in bytes.
pub fn leading_path(text: &str) -> (Vec<&str>, usize) {
    let (mut names, mut rest) = (Vec::new(), text.trim_start_matches(['$', ':']));
    loop {
        let (name, after) = rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len()));
        names.extend(Some(name).filter(|name| !name.is_empty()));
        match after.strip_prefix("::").filter(|_| !name.is_empty()) {
            Some(next) => rest = next,
            None => return (names, text.len() - after.len()),
        }
    }
}

/// Drops a leading `self` or `super` that stays within the file, since inline modules are treated as seeing their
/// file's names.
fn within_file<'a, 'b>(walk: &Walk, names: &'a [&'b str]) -> &'a [&'b str] {
    let names = names.strip_prefix(&["self"]).unwrap_or(names);
    &names[names.iter().take(walk.depth_of(SymbolKind::Namespace)).take_while(|name| **name == "super").count()..]
}

/// Records the path that begins at a node, and returns its end.
pub fn use_path(walk: &mut Walk, node: Node, role: Role) -> usize {
    let (names, length) = leading_path(&walk.source()[node.start_byte()..]);
    walk.uses(within_file(walk, &names), role);
    node.start_byte() + length
}

pub fn use_declaration<'t>(walk: &mut Walk<'t>, declaration: Node<'t>) {
    let mut pending: Vec<(Vec<&str>, Node)> =
        declaration.child_by_field_name("argument").map(|tree| (Vec::new(), tree)).into_iter().collect();
    while let Some((mut names, node)) = pending.pop() {
        names.extend(leading_path(walk.text(node)).0);
        match node.kind() {
            "use_list" | "scoped_use_list" => {
                let list = node.child_by_field_name("list").unwrap_or(node);
                pending.extend(named_children(list).into_iter().rev().map(|item| (names.clone(), item)));
            }
            kind => bind(walk, node, names.strip_suffix(&["self"]).unwrap_or(&names), kind == "use_wildcard"),
        }
    }
    walk.ignore(declaration);
}

fn bind(walk: &mut Walk, node: Node, names: &[&str], is_wildcard: bool) {
    let Some((module, members)) = within_file(walk, names).split_first() else { return };
    let local = node.child_by_field_name("alias").map_or(names[names.len() - 1], |alias| walk.text(alias));
    let import = match is_wildcard {
        true => NewImport { members, ..NewImport::unnamed(module, Binding::Everything) },
        false => NewImport::named(module, members, local),
    };
    walk.import(node, import.loading(false));
}

/// Records `mod name;` as an import. `path` is the value of its `#[path]` attribute, if any.
pub fn module_file(walk: &mut Walk, node: Node, name: &str, path: Option<&str>) {
    walk.import(node, NewImport::named(&format!("mod {}", path.unwrap_or(name)), &[], name).loading(false));
}
