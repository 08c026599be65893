//! Determines which HTTP methods a Django or REST framework view accepts, and which handlers serve them.

use crate::engine::routes::program::Word;
use crate::engine::routes::routers::{ANY, PathPart, Route, VERBS};
use crate::engine::routes::value::{ObjectId, last_name};
use crate::engine::routes::{Call, Machine, RouterId, Site, Value};

/// The methods that a view set's router binds.
pub(super) const ACTIONS: [&str; 6] = ["list", "create", "retrieve", "update", "partial_update", "destroy"];

/// The methods that subclasses inherit from a Django or REST framework class. `None` for an unknown class.
fn inherited_methods(base: &str) -> Option<Vec<&'static str>> {
    let name = last_name(base);
    let of_generic = |verbs: [&'static str; 6]| {
        let words = ["List", "Create", "Retrieve", "Update", "Update", "Destroy"];
        words.into_iter().zip(verbs).filter(|(word, _)| name.contains(word)).map(|(_, verb)| verb).collect()
    };
    Some(match name {
        "View" | "APIView" | "GenericAPIView" | "ViewSet" | "GenericViewSet" | "object" | "ABC" | "Generic" => {
            Vec::new()
        }
        "ModelViewSet" => ACTIONS.to_vec(),
        "ReadOnlyModelViewSet" => vec!["list", "retrieve"],
        _ if base.starts_with("rest_framework.") && name.ends_with("APIView") => {
            of_generic(["get", "post", "get", "put", "patch", "delete"])
        }
        _ if name.ends_with("ModelMixin") => of_generic(ACTIONS),
        "DeletionMixin" => vec!["post", "delete"],
        _ if name.ends_with("Mixin") => Vec::new(),
        "RedirectView" => vec!["get", "post", "put", "patch", "delete"],
        "DeleteView" | "BaseDeleteView" => vec!["get", "post", "delete"],
        "LogoutView" | "ObtainAuthToken" => vec!["post"],
        "FormView"
        | "CreateView"
        | "UpdateView"
        | "BaseFormView"
        | "BaseCreateView"
        | "BaseUpdateView"
        | "ProcessFormView"
        | "LoginView"
        | "PasswordChangeView"
        | "PasswordResetView"
        | "PasswordResetConfirmView" => vec!["get", "post", "put"],
        _ if base.starts_with("django.") && name.ends_with("View") => vec!["get"],
        "FilterView" | "SingleTableView" | "SpectacularAPIView" | "SpectacularSwaggerView" | "SpectacularRedocView" => {
            vec!["get"]
        }
        _ if base.starts_with("rest_framework_simplejwt.") => vec!["post"],
        _ => return None,
    })
}

pub(super) struct View {
    value: Value,
    pub class: Option<ObjectId>,
    inherited: Vec<&'static str>,
    has_unknown_base: bool,
    allowed: Option<Vec<String>>,
    /// The methods that the framework calls on the way to a handler, such as `get_queryset`.
    hooks: Vec<Value>,
}

impl View {
    pub fn of(machine: &mut Machine, value: &Value) -> Self {
        let class = machine.class(value);
        let bases: Vec<Word> = match class {
            Some(class) => machine.foreign_bases(class),
            None => machine.term(value).map(|term| term.name).into_iter().collect(),
        };
        let known: Vec<_> = bases.iter().map(|base| inherited_methods(base)).collect();
        let allowed = machine.option(value, "http_method_names").map(|names| machine.http_methods(&names));
        let mut hooks = class.map_or(Vec::new(), |class| machine.methods(class));
        hooks.retain(|(name, method)| {
            let is_action =
                machine.marks(method).iter().any(|mark| mark.last() == "action" || mark.name.contains(".mapping."));
            !VERBS.contains(&&**name) && !ACTIONS.contains(&&**name) && !is_action
        });
        Self {
            value: value.clone(),
            class,
            has_unknown_base: known.contains(&None),
            inherited: known.into_iter().flatten().flatten().collect(),
            allowed: allowed.filter(|allowed| !allowed.iter().any(|method| method == ANY)),
            hooks: hooks.into_iter().map(|(_, method)| method).collect(),
        }
    }

    fn own(&self, machine: &mut Machine, name: &str) -> Option<Value> {
        machine.class_member(self.class?, name)
    }

    pub fn has(&self, machine: &mut Machine, name: &str) -> bool {
        self.own(machine, name).map_or(self.inherited.contains(&name), |method| !method.is_null())
    }

    /// Adds the route on which `action` answers `verb`, if the view allows that.
    pub fn add(
        &self,
        machine: &mut Machine,
        router: RouterId,
        (verb, action): (&str, &str),
        path: &PathPart,
        guards: &[Value],
        site: Site,
    ) {
        if verb != ANY && self.allowed.as_ref().is_some_and(|allowed| !allowed.contains(&verb.to_uppercase())) {
            return;
        }
        let handlers: Vec<Value> = std::iter::once(self.value.clone()).chain(self.own(machine, action)).collect();
        // A generic view's `get` calls `list` or `retrieve`, and `partial_update` calls `update`.
        let delegates: &[&str] = match action {
            "get" => &["list", "retrieve"],
            "post" => &["create"],
            "put" | "patch" | "partial_update" => &["update", "partial_update", "post"],
            "delete" => &["destroy"],
            _ => &[],
        };
        let delegates: Vec<Value> = delegates.iter().filter_map(|name| self.own(machine, name)).collect();
        let guards = [guards, &self.hooks, &delegates].concat();
        machine
            .add_route(router, Route { method: verb, path: path.clone(), handlers: &handlers, guards: &guards, site });
    }
}

/// Adds the routes of `path(..., view)`.
pub(super) fn add(machine: &mut Machine, router: RouterId, path: PathPart, view: &Value, call: &Call) {
    let guards: Vec<Value> = std::iter::once(view.clone()).chain(call.argument(2, "kwargs")).collect();
    let Some((class, options)) = machine.wrapped_call(view, "as_view").and_then(|it| it.receiver.zip(it.call)) else {
        for method in &function_methods(machine, view) {
            let handlers = std::slice::from_ref(view);
            machine.add_route(router, Route { method, path: path.clone(), handlers, guards: &guards, site: call.site });
        }
        return;
    };
    let class = View::of(machine, &class);
    let actions = machine.entries(&options.argument(0, "actions").unwrap_or_default()).into_iter();
    let mut bindings: Vec<(Word, Word)> =
        actions.filter_map(|(verb, action)| Some((verb, machine.text(&action)?))).collect();
    if bindings.is_empty() {
        bindings
            .extend(VERBS.into_iter().filter(|verb| class.has(machine, verb)).map(|verb| (verb.into(), verb.into())));
    }
    if bindings.is_empty() && (class.has_unknown_base || class.has(machine, "dispatch")) {
        bindings.push((ANY.into(), "dispatch".into()));
    }
    for (verb, action) in &bindings {
        class.add(machine, router, (verb, action), &path, &guards, call.site);
    }
}

/// The HTTP methods of a function view. It accepts all of them, unless a decorator restricts it.
fn function_methods(machine: &mut Machine, view: &Value) -> Vec<String> {
    if machine.wrapped_call(view, "get_schema_view").is_some() {
        return vec!["GET".to_owned()];
    }
    let function = machine.unwrapped(view).unwrap_or_default();
    let mut marks = machine.marks(&function);
    marks.extend(
        ["require_GET", "require_POST", "require_safe"].iter().filter_map(|name| machine.wrapped_call(view, name)),
    );
    let limit = marks.iter().find_map(|mark| {
        let listed = mark.call.as_ref().and_then(|call| call.values().next());
        match (mark.last(), listed) {
            ("api_view" | "require_http_methods", Some(listed)) => Some(machine.http_methods(listed)),
            ("api_view" | "require_GET" | "require_safe", _) => Some(vec!["GET".to_owned()]),
            ("require_POST", _) => Some(vec!["POST".to_owned()]),
            _ => None,
        }
    });
    limit.unwrap_or(vec![ANY.to_owned()])
}
