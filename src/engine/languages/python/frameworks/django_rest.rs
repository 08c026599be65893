//! Finds the routes of Django REST framework's routers, and of the nested ones of drf-nested-routers.

use super::django::Django;
use super::django_views::View;
use crate::engine::routes::program::Word;
use crate::engine::routes::routers::{PathPart, VERBS};
use crate::engine::routes::value::Kind;
use crate::engine::routes::{Call, Framework, Machine, RouterId, Value, paths};

pub(super) struct DjangoRest;

const LIST_ACTIONS: [(&str, &str); 2] = [("get", "list"), ("post", "create")];
const DETAIL_ACTIONS: [(&str, &str); 4] =
    [("get", "retrieve"), ("put", "update"), ("patch", "partial_update"), ("delete", "destroy")];
/// The framework's default `routes`, in order: list routes, extra list actions, detail routes, extra detail actions.
const TEMPLATES: [&[(&str, &str)]; 4] = [&LIST_ACTIONS, &[], &DETAIL_ACTIONS, &[]];
/// The internal member that stores the framework's default `routes`. It is used to detect whether a subclass has
/// replaced them.
const STANDARD_TEMPLATES: &str = "#routes";

impl Framework for DjangoRest {
    fn packages(&self) -> &'static [&'static str] {
        &["rest_framework", "rest_framework_nested", "rest_framework_extensions"]
    }

    fn keywords(&self) -> &'static [&'static str] {
        &[
            "DefaultRouter",
            "SimpleRouter",
            "NestedSimpleRouter",
            "NestedDefaultRouter",
            "ExtendedSimpleRouter",
            "ExtendedDefaultRouter",
        ]
    }

    fn has_plug_ins(&self) -> bool {
        false
    }

    fn call(&self, machine: &mut Machine, name: &str, call: &Call) -> Option<Value> {
        if !name.starts_with("rest_framework") || !name.ends_with("Router") {
            return None;
        }
        let router = machine.new_router(&Self, "view sets", call.site);
        let has_no_slash =
            call.keyword("trailing_slash").is_some_and(|it| machine.force(&it).kind == Kind::Bool(false));
        machine.set_router_member(router, "trailing_slash", Value::text(if has_no_slash { "" } else { "/" }));
        machine.set_router_member(router, "registry", machine.router_value(router));
        let templates = standard_templates(machine);
        machine.set_router_member(router, "routes", templates.clone());
        machine.set_router_member(router, STANDARD_TEMPLATES, templates);
        if let Some(parent) = call.argument(0, "parent_router").and_then(|parent| machine.router(&parent)) {
            let (outer, lookup) =
                (machine.router_mut(parent).prefix.text.clone(), machine.path_part(call.keyword("lookup")).text);
            let nested = |prefix: &str| format!("{outer}{}/{{{lookup}_pk}}/", paths::from_pattern(prefix));
            machine.router_mut(router).prefix = machine.path_part(call.argument(1, "parent_prefix")).map(nested);
        }
        Some(machine.router_value(router))
    }

    fn method(&self, machine: &mut Machine, router: RouterId, name: &str, call: &Call) -> Option<Value> {
        match name {
            "register" => register(machine, router, call),
            // Handles `router.registry.extend(other.registry)`.
            "extend" => {
                let other = machine.router(&call.at(0));
                machine.mount(router, PathPart::default(), other, &[], call.site);
            }
            "get_urls" => return Some(machine.member(&machine.router_value(router), &"urls".into())),
            _ => return None,
        }
        Some(Value::UNKNOWN)
    }

    fn spell(&self, path: &str) -> String {
        Django.spell(path)
    }

    fn join(&self, prefix: &str, path: &str) -> String {
        Django.join(prefix, path)
    }
}

fn standard_templates(machine: &mut Machine) -> Value {
    let template = |bindings: &[(&str, &str)]| {
        let mapping = bindings.iter().map(|&(verb, action)| (verb.into(), Value::text(action))).collect();
        let mapping = machine.new_record(mapping);
        machine.new_record(vec![("mapping".into(), mapping)])
    };
    let templates = TEMPLATES.map(template).to_vec();
    machine.new_list(templates)
}

/// Whether a subclass decides by itself which routes a view set gets.
fn has_own_templates(machine: &mut Machine, router: &Value) -> bool {
    let [own, standard] = ["routes", STANDARD_TEMPLATES].map(|name| machine.member(router, &name.into()));
    let own = machine.force(&own);
    own.kind != standard.kind
        || machine.items(&own).len() != TEMPLATES.len()
        || machine.option(router, "get_routes").is_some()
}

/// Returns the pairs of HTTP method and action in one of the default route templates, including any that a subclass
/// added.
fn bindings(machine: &mut Machine, router: &Value, template: &str) -> Vec<(Word, Word)> {
    let path = [STANDARD_TEMPLATES, template, "mapping"];
    let mapping = path.into_iter().fold(router.clone(), |owner, name| machine.member(&owner, &name.into()));
    machine.entries(&mapping).into_iter().filter_map(|(verb, action)| Some((verb, machine.text(&action)?))).collect()
}

/// Converts a path, in Django's `<name>` syntax or as a regular expression, to the `{name}` form.
fn spelt(path: &str) -> String {
    if path.contains('<') && !path.contains("(?") { paths::from_angles(path) } else { paths::from_pattern(path) }
}

fn register(machine: &mut Machine, router: RouterId, call: &Call) {
    let prefix = machine.path_part(Some(call.argument(0, "prefix").unwrap_or_default())).map(spelt);
    let this = machine.router_value(router);
    if has_own_templates(machine, &this) {
        machine.note_custom_routes(router, prefix.clone(), call.site);
    }
    let given = call.argument(1, "viewset").unwrap_or_default();
    let view = View::of(machine, &given);
    let lookup = ["lookup_url_kwarg", "lookup_field"].iter().find_map(|name| machine.option(&given, name));
    let item = format!("{{{}}}", lookup.and_then(|name| machine.text(&name)).as_deref().unwrap_or("pk"));
    let slash = machine.option(&this, "trailing_slash");
    let slash = machine.path_part(slash).text.replace('?', "");
    let path = |is_item: bool, tail: &str| {
        let whole = |prefix: &str| paths::join(&paths::join(prefix, if is_item { &item } else { "" }), tail);
        prefix.map(|prefix| {
            Some(whole(prefix)).filter(|path| !path.is_empty()).map_or(String::new(), |path| path + &slash)
        })
    };
    let basename = call.argument(2, "basename").and_then(|name| machine.text(&name));
    let route_name = |suffix: &str| basename.as_ref().map(|basename| format!("{basename}-{suffix}"));
    // The indexes in `TEMPLATES` of the list routes and the detail routes.
    for (template, is_item) in [("0", false), ("2", true)] {
        for (verb, action) in bindings(machine, &this, template) {
            let binding = (&*verb, &*action);
            if view.has(machine, binding.1) {
                let named = route_name(if is_item { "detail" } else { "list" });
                machine.add_named(router, named.as_deref(), |machine| {
                    view.add(machine, router, binding, &path(is_item, ""), &[], call.site);
                });
            }
        }
    }
    let methods = view.class.map_or(Vec::new(), |class| machine.methods(class));
    for (name, method) in &methods {
        for mark in machine.marks(method) {
            // `@other.mapping.post` gives the action `other` one more method.
            let is_mapping = mark.name.contains(".mapping.") && VERBS.contains(&mark.last());
            let mapped =
                mark.receiver.as_ref().filter(|_| is_mapping).and_then(|mapping| machine.term(mapping)?.receiver);
            let owner = mapped.as_ref().unwrap_or(method);
            let action = if is_mapping {
                machine.marks(owner).into_iter().find(|it| it.last() == "action")
            } else {
                Some(mark.clone())
            };
            let Some(options) = action.filter(|action| action.last() == "action").and_then(|action| action.call) else {
                continue;
            };
            let is_item = options.argument(1, "detail").is_some_and(|it| machine.force(&it).kind == Kind::Bool(true));
            let tail = options.keyword("url_path").or_else(|| machine.option(owner, "__name__"));
            let path = path(is_item, &spelt(&machine.path_part(tail).text));
            let suffix = match options.keyword("url_name") {
                Some(given) => machine.text(&given).map(|given| given.to_string()),
                None => machine.route_name(None, owner).map(|method| method.replace('_', "-")),
            };
            let named = suffix.and_then(|suffix| route_name(&suffix));
            let listed = if is_mapping { Some(Value::text(mark.last())) } else { options.argument(0, "methods") };
            for verb in machine.http_methods(&listed.unwrap_or(Value::text("get"))) {
                machine.add_named(router, named.as_deref(), |machine| {
                    view.add(machine, router, (&verb, name), &path, &[], call.site);
                });
            }
        }
    }
}
