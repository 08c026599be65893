use tree_sitter::Node;

use crate::engine::syntax::extract::{NewImport, Walk, named_children};
use crate::engine::syntax::facts::{Binding, Role, SymbolKind, Traits};

const TEST_ANNOTATIONS: [&str; 7] =
    ["Test", "ParameterizedTest", "RepeatedTest", "TestFactory", "TestTemplate", "Theory", "Property"];
const SCANNING: [&str; 5] =
    ["SpringBootApplication", "SpringJUnitConfig", "SpringJUnitWebConfig", "ComponentScan", "AnalyzeClasses"];
const TESTNG_HOOKS: [&str; 4] = ["@Before", "@After", "@DataProvider", "@Factory"];
/// How annotation processors name what they make of a class: MapStruct, Immutables, AutoValue, Dagger, Querydsl, JPA.
const GENERATED_STARTS: [&str; 5] = ["Immutable", "Modifiable", "AutoValue_", "Dagger", "Q"];
const GENERATED_ENDINGS: [&str; 6] = ["Impl", "_Builder", "Builder", "_Factory", "Factory", "_"];

pub fn enter<'t>(walk: &mut Walk<'t>, node: Node<'t>, kind: &'static str) {
    match kind {
        "package_declaration" => {
            walk.namespace(named_children(node).last().map_or("", |&name| walk.text(name)));
            walk.handled(node.end_byte());
        }
        "import_declaration" => import(walk, node),
        "module_declaration" => walk.open_statement(node),
        "class_declaration"
        | "interface_declaration"
        | "enum_declaration"
        | "record_declaration"
        | "annotation_type_declaration" => {
            class(walk, node);
        }
        // An anonymous class's methods are part of the code that creates it.
        "method_declaration" | "constructor_declaration" if walk.ancestor_kind(2) != "object_creation_expression" => {
            method(walk, node)
        }
        "annotation" | "marker_annotation" => annotation(walk, node),
        "scoped_type_identifier" if !walk.is_handled() => {
            walk.uses(&type_path(walk, node), Role::Reads);
            if !walk.text(node).contains('<') {
                walk.handled(node.end_byte());
            }
        }
        "method_invocation" => match (walk.field_text(node, "object"), walk.field_text(node, "name")) {
            ("", inherited) => walk.mentions(inherited),
            ("Class", "forName") | ("ServiceLoader", "load") | (_, "loadClass" | "importPackages") => {
                walk.set(Traits::LOADS_BY_NAME)
            }
            _ => {}
        },
        "type_identifier" if walk.text(node) == "ProcessBuilder" => walk.set(Traits::RUNS_PROGRAM),
        "type_identifier" | "identifier" => generated(walk, walk.text(node)),
        "method_reference" => walk.mentions(walk.text(node).rsplit("::").next().unwrap_or_default()),
        _ => {}
    }
}

fn generated(walk: &mut Walk, name: &str) {
    let without_start = GENERATED_STARTS.iter().find_map(|start| name.strip_prefix(start));
    let without_ending = GENERATED_ENDINGS.iter().find_map(|ending| name.strip_suffix(ending));
    for source in without_start.into_iter().chain(without_ending) {
        if source.starts_with(char::is_uppercase) && source.contains(char::is_lowercase) {
            walk.uses(&[name, source], Role::Generated);
        }
    }
}

fn type_path<'t>(walk: &Walk<'t>, node: Node) -> Vec<&'t str> {
    walk.text(node).split('<').next().unwrap_or_default().split('.').map(str::trim).collect()
}

fn import<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    let parts = named_children(node);
    let Some(written) = parts.first().map(|&name| walk.text(name)) else { return };
    let (names, is_wildcard): (Vec<&str>, _) = (written.split('.').collect(), parts.len() > 1);
    let first_type = names.iter().position(|name| name.starts_with(char::is_uppercase));
    let (package, members) = names.split_at(first_type.unwrap_or(names.len() - usize::from(!is_wildcard)));
    let package = package.join(".");
    let import = match members.last().filter(|_| !is_wildcard) {
        Some(local) => NewImport::named(&package, members, local),
        None => NewImport { members, ..NewImport::unnamed(&package, Binding::Everything) },
    };
    walk.import(node, import.loading(false));
    walk.ignore(node);
}

fn class<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    walk.define(node, SymbolKind::Type, node);
    let parts = named_children(node);
    let modifiers = parts.iter().find(|part| part.kind() == "modifiers");
    let is_abstract =
        modifiers.is_some_and(|list| list.children(&mut list.walk()).any(|word| word.kind() == "abstract"));
    walk.set(if is_abstract || ["interface_declaration", "annotation_type_declaration"].contains(&node.kind()) {
        Traits::ABSTRACT
    } else {
        Traits::SUITE
    });
    let clauses =
        parts.iter().filter(|part| ["superclass", "super_interfaces", "extends_interfaces"].contains(&part.kind()));
    let listed = |base: Node<'t>| if base.kind() == "type_list" { named_children(base) } else { vec![base] };
    for base in clauses.flat_map(|&clause| named_children(clause)).flat_map(listed) {
        let path = type_path(walk, base);
        if !["Serializable", "Cloneable"].contains(&path[path.len() - 1]) {
            walk.uses(&path, Role::Inherits);
        }
        if path.last() == Some(&"TestCase") {
            walk.set(Traits::SUITE_BASE);
        }
    }
}

fn method<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    let name = walk.define(node, SymbolKind::Method, node);
    let takes_nothing = walk.field_text(node, "parameters") == "()";
    // Serialisers and templates call getters.
    let is_getter = takes_nothing && (name.starts_with("get") || name.starts_with("is"));
    if is_getter
        || node.kind() == "constructor_declaration"
        || ["toString", "equals", "hashCode", "compareTo"].contains(&name)
    {
        walk.set(Traits::IMPLICIT);
    }
    let modifiers = node.named_child(0).filter(|part| part.kind() == "modifiers").map_or("", |list| walk.text(list));
    let is_plain_public = modifiers.ends_with("public")
        && walk.field_text(node, "type") == "void"
        && !TESTNG_HOOKS.iter().any(|hook| modifiers.contains(hook));
    if takes_nothing && name.starts_with("test") && walk.is_inside(Traits::SUITE_BASE)
        || is_plain_public && walk.is_inside(Traits::TEST) && walk.ancestor_kind(3) == "program"
    {
        walk.set(Traits::TEST);
    }
}

fn annotation<'t>(walk: &mut Walk<'t>, node: Node<'t>) {
    let Some(path) = node.child_by_field_name("name").map(|name| type_path(walk, name)) else { return };
    walk.uses(&path, Role::Reads);
    let name = path[path.len() - 1];
    if !walk.ancestor_kind(2).ends_with("_declaration")
        || walk.ancestor_kind(2) == "field_declaration"
        || name == "Override"
    {
        return;
    }
    walk.mark(node);
    match (walk.within(), name) {
        (_, "Disabled" | "Ignore") => walk.set(Traits::SKIPPED),
        // On a class, TestNG applies it to the public methods. On an annotation, JUnit applies it wherever that stands.
        (_, "Test") => walk.set(Traits::TEST),
        _ if TEST_ANNOTATIONS.contains(&name) && walk.ancestor_kind(2) != "class_declaration" => walk.set(Traits::TEST),
        // `@SpringBootTest`, `@QuarkusTest` and their kin find the application's classes by scanning.
        (SymbolKind::Type, _)
            if name.ends_with("Test") || name.ends_with("Configuration") || SCANNING.contains(&name) =>
        {
            walk.set(Traits::LOADS_BY_NAME);
        }
        _ => {}
    }
    // A data provider may stand in another class, and be named by a string.
    if let Some((class, _)) = walk.field_text(node, "arguments").split_once('#').filter(|_| name == "MethodSource") {
        walk.uses(&class.trim_start_matches(['(', '{', '"', ' ']).split('.').collect::<Vec<_>>(), Role::Reads);
    }
}
