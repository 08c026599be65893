//! Finds the serializers that a view of the Django REST framework uses for one of its routes.

use std::rc::Rc;

use super::modules::{Lineage, Scope, last_name};
use super::outline::{Binding, Bound, Call, Class, Function, Term, Variable};
use super::{Handler, Reader};
use crate::engine::contracts::{Contract, Direction, Field, Served};

/// A serializer class, and the options that a view instantiates it with.
struct Use {
    class: Rc<Class>,
    is_many: bool,
    is_partial: bool,
}

/// A request to a view.
struct Request<'a> {
    method: &'a str,
    /// The name of the view set's method that answers it.
    action: &'a str,
    view: Lineage,
}

impl Request<'_> {
    /// Whether a condition on the action or the HTTP method holds. `None` for any other condition.
    fn meets(&self, condition: &Term) -> Option<bool> {
        let Term::Matches(sides) = condition else { return None };
        let known = match sides[0].last_name() {
            "action" => self.action,
            "method" => self.method,
            _ => return None,
        };
        let texts: Option<Vec<&str>> = match &sides[1] {
            Term::List(items) => items.iter().map(Term::text).collect(),
            only => only.text().map(|text| vec![text]),
        };
        Some(texts?.contains(&known))
    }

    /// Returns the values that a function may return for this request. The flag is true if the first value is certain
    /// to be the one returned.
    fn returned<'f>(&self, function: &'f Function) -> (Vec<&'f Term>, bool) {
        let mut values = Vec::new();
        for (conditions, value) in &function.body.returned {
            let met: Vec<Option<bool>> = conditions.iter().map(|(it, holds)| Some(self.meets(it)? == *holds)).collect();
            if !met.contains(&Some(false)) {
                values.push(value);
                if !met.contains(&None) {
                    let is_sure = values.len() == 1;
                    return (values, is_sure);
                }
            }
        }
        (values, false)
    }
}

impl Reader<'_> {
    /// `None` if the endpoint is not the REST framework's.
    pub(super) fn rest_contract(&mut self, endpoint: &Served, handler: &Handler) -> Option<Contract> {
        let view = handler.class.as_ref().map(|class| self.modules.lineage(class)).unwrap_or_default();
        let function = handler.function.as_ref();
        let is_function_view = function.is_some_and(|it| it.decorators.iter().any(|it| it.last_name() == "api_view"));
        if !is_function_view && !view.foreign.iter().any(|base| base.starts_with("rest_framework")) {
            return None;
        }
        let is_item = endpoint.path.trim_end_matches('/').ends_with('}');
        let standard = match endpoint.method {
            "GET" if is_item => "retrieve",
            "GET" => "list",
            "POST" => "create",
            "PUT" => "update",
            "PATCH" => "partial_update",
            _ => "destroy",
        };
        let is_it =
            |it: &&Binding| matches!(&it.bound, Bound::Function(own) if function.is_some_and(|it| Rc::ptr_eq(it, own)));
        let own_name = view.classes.iter().flat_map(|class| &class.body).find(is_it).map(|it| it.name.clone());
        let request = Request { method: endpoint.method, action: own_name.as_deref().unwrap_or(standard), view };
        // A generic view's `get` calls `list`, and `partial_update` calls `update`.
        let delegates = [standard, if standard == "partial_update" { "update" } else { "" }];
        let function = function.or_else(|| delegates.iter().find_map(|name| request.view.function(name)));
        let (input, output) = match function {
            Some(function) if !passes_on(&request, function) => self.serializers_in(&request, function),
            _ if standard == "destroy" => return None,
            _ => {
                let class = self.serializer_class(&request, function)?;
                let is_partial = standard == "partial_update";
                let input =
                    (endpoint.method != "GET").then(|| Use { class: class.clone(), is_many: false, is_partial });
                (input, Some(Use { class, is_many: standard == "list", is_partial: false }))
            }
        };
        let body = input.map(|input| self.body(&input, Direction::Request));
        let responses = Vec::from_iter(output.map(|output| (String::new(), self.body(&output, Direction::Response))));
        Some(Contract { parameters: Vec::new(), is_incomplete: true, body, responses })
    }

    fn body(&mut self, used: &Use, direction: Direction) -> Field {
        let mut schema = self.serializer(&used.class, direction);
        if used.is_partial
            && let Some(mut partial) = self.schemas.flattened(schema)
        {
            partial.fields.iter_mut().flatten().for_each(|field| field.is_required = Some(false));
            schema = self.schemas.add(partial);
        }
        if used.is_many {
            schema = self.schemas.array(schema);
        }
        let location = self.location(&Scope::of_class(&used.class), used.class.line);
        Field { name: String::new(), schema, is_required: None, location }
    }

    /// What `get_serializer` instantiates.
    fn serializer_class(&self, request: &Request, action: Option<&Rc<Function>>) -> Option<Rc<Class>> {
        if let Some(chooser) = request.view.function("get_serializer_class") {
            let (values, is_sure) = request.returned(chooser);
            let value = values.first().filter(|_| is_sure)?;
            if !["get_serializer_class", "serializer_class"].contains(&value.last_name()) {
                return self.modules.class(&Scope::of_file(chooser.file), value);
            }
        }
        let of_action = action.and_then(|action| {
            let given = action.decorators.iter().find_map(|mark| mark.call()?.keyword("serializer_class"))?;
            Some((Scope::of_file(action.file), given))
        });
        let (scope, class) = of_action.or_else(|| request.view.value("serializer_class"))?;
        self.modules.class(&scope, class)
    }

    /// Returns the serializer that a handler passes the request data to, and the serializer whose data the handler
    /// returns.
    fn serializers_in(&self, request: &Request, function: &Rc<Function>) -> (Option<Use>, Option<Use>) {
        let scope = Scope::of_file(function.file);
        let used = |call: &Rc<Call>| {
            let is_own = ["get_serializer", "serializer_class"].contains(&call.callee.last_name());
            let class = if is_own {
                self.serializer_class(request, Some(function))
            } else {
                self.modules.class(&scope, &call.callee)
            }?;
            let is_serializer =
                self.modules.lineage(&class).foreign.iter().any(|base| last_name(base).ends_with("Serializer"));
            let is_partial =
                call.keyword("partial").is_some_and(|it| *it == Term::Bool(true) || request.method == "PATCH");
            is_serializer.then(|| Use { class, is_many: call.is_true("many"), is_partial })
        };
        let assigned = || {
            function.body.bindings.iter().filter_map(|binding| match &binding.bound {
                Bound::Variable(Variable { value: Some(Term::Call(call)), .. }) => Some((binding, call)),
                _ => None,
            })
        };
        let has_data = |call: &&Rc<Call>| call.keyword("data").is_some_and(|data| data.last_name() == "data");
        let input = the_only(assigned().map(|(_, call)| call).filter(has_data).filter_map(used));
        let mut outputs = Vec::new();
        for response in request.returned(function).0.into_iter().filter_map(Term::call) {
            match response.argument(0, "data") {
                Some(Term::Member(made, member)) if member == "data" => outputs.extend(made.call().and_then(used)),
                Some(Term::Name(names)) if names.len() == 2 && names[1] == "data" => {
                    let mut earlier = assigned().filter(|(it, _)| it.name == names[0] && it.line <= response.line);
                    outputs.extend(earlier.next_back().and_then(|(_, call)| used(call)));
                }
                _ => {}
            }
        }
        (input.filter(|_| request.method != "GET"), the_only(outputs.into_iter()))
    }
}

/// Whether a handler only returns the result of the framework's default implementation.
fn passes_on(request: &Request, function: &Function) -> bool {
    let is_standard = |value: &&Term| {
        let name = value.last_name();
        let is_on_super =
            value.call().is_some_and(|call| matches!(&call.callee, Term::Member(it, _) if it.last_name() == "super"));
        let is_action = ["list", "retrieve", "create", "update", "partial_update"].contains(&name);
        is_on_super || is_action && value.call().is_some() && request.view.function(name).is_none()
    };
    let (values, _) = request.returned(function);
    !values.is_empty() && values.iter().all(is_standard)
}

/// Returns the first use if all uses are of the same serializer, and otherwise `None`.
fn the_only(mut uses: impl Iterator<Item = Use>) -> Option<Use> {
    let first = uses.next()?;
    uses.all(|other| Rc::ptr_eq(&other.class, &first.class) && other.is_many == first.is_many).then_some(first)
}
