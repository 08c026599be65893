//! Cheaply checks whether a function that is never called could register a route if it were run.

use super::super::program::{AssignmentScope, Expr, Function, Item, Parameter, Pattern, Step, Word};
use super::super::project::MOUNTING_METHODS;
use super::super::routers::VERBS;
use super::super::value::{Kind, ObjectId, Role, Value};
use super::Machine;

/// The maximum number of calls between a function and routing code for the function to be worth running.
const MAX_DISTANCE: u32 = 4;
const ROUTER_METHODS: [&str; 11] =
    ["any", "group", "handle", "handlefunc", "merge", "method", "mount", "nest", "pathprefix", "route", "use"];

impl<'p> Machine<'p> {
    pub(super) fn may_route(&mut self, definition: ObjectId) -> bool {
        if self.is_near_routing(definition, 0) {
            return true;
        }
        matches!(self.role(definition), Role::Function { class: Some(class), .. } if self.is_near_routing(class, 0))
    }

    /// Whether a function assigns to a member, or to a variable that is not its own.
    pub(super) fn writes_outside(&self, function: ObjectId) -> bool {
        let Role::Function { code, scope, .. } = self.role(function) else { return false };
        let mut pending = vec![&code.body];
        while let Some(next) = pending.pop() {
            match next {
                Expr::Assign(_, Pattern::Member(_), _) => return true,
                Expr::Assign(AssignmentScope::Existing, Pattern::Name(name, _), _)
                    if self.local(name, scope).is_some() =>
                {
                    return true;
                }
                _ => parts_of(next, &mut pending),
            }
        }
        false
    }

    fn is_near_routing(&mut self, definition: ObjectId, distance: u32) -> bool {
        if distance > MAX_DISTANCE || !self.project.is_eager(self.objects[definition.0].file) && distance > 0 {
            return false;
        }
        match self.speculation.relevance.get(&definition) {
            Some(&(true, _)) => return true,
            Some(&(false, searched_from)) if searched_from <= distance => return false,
            _ => self.speculation.relevance.insert(definition, (false, distance)),
        };
        let is_near = match self.role(definition) {
            Role::Function { code, scope, .. } => self.names_routing(code, scope, distance),
            Role::Class { .. } => {
                let (project, methods) = (self.project, self.methods(definition));
                self.foreign_bases(definition).iter().any(|base| project.makes_routers(base))
                    || methods.iter().filter_map(|(_, it)| it.object()).any(|it| self.is_near_routing(it, distance + 1))
            }
            _ => false,
        };
        self.speculation.relevance.insert(definition, (is_near, distance));
        is_near
    }

    fn names_routing(&mut self, code: &'p Function, scope: ObjectId, distance: u32) -> bool {
        if code.parameters.iter().any(Parameter::is_application) {
            return true;
        }
        let (mut pending, is_typed) = (Vec::<&'p Expr>::new(), self.project.stack.has_outside_methods());
        parts_of_function(code, &mut pending);
        while let Some(next) = pending.pop() {
            let (base, steps) =
                if let Expr::Chain(_, base, steps) = next { (&**base, &steps[..]) } else { (next, &[][..]) };
            let start = match base {
                Expr::Name(name) if matches!(&**name, "require" | "import") => return true,
                Expr::Name(name) if is_typed => Some(self.look_up_from(name, scope)),
                Expr::Name(name) => self.local(name, scope),
                Expr::Import(module) => Some(self.import(self.objects[scope.0].file, module)),
                _ => {
                    parts_of(base, &mut pending);
                    None
                }
            };
            for (place, step) in steps.iter().enumerate() {
                match step {
                    Step::Member(name) if is_typed => {
                        if let Some(Step::Call { arguments, .. }) = steps.get(place + 1)
                            && self.is_routing_method(name, arguments.len(), distance)
                        {
                            return true;
                        }
                    }
                    Step::Member(name) if MOUNTING_METHODS.contains(&&**name) => {
                        return true;
                    }
                    Step::Member(_) => {}
                    Step::Index(key) => pending.push(key),
                    Step::Call { arguments, .. } | Step::New { arguments, .. } => {
                        parts_of_items(arguments, &mut pending)
                    }
                }
            }
            if start.is_some_and(|start| self.is_routing_use(start, steps, distance)) {
                return true;
            }
        }
        false
    }

    fn look_up_from(&mut self, name: &Word, scope: ObjectId) -> Value {
        let mut value = Value::UNKNOWN;
        self.framed(self.objects[scope.0].file, |machine| value = machine.look_up(name, scope));
        value
    }

    /// Whether a method call may register routes, judged by name alone. This is for languages where routers are fields
    /// and methods can be declared anywhere in a package.
    fn is_routing_method(&mut self, name: &Word, arguments: usize, distance: u32) -> bool {
        let namesakes = self.speculation.outside_methods.get(name).cloned().unwrap_or_default();
        ROUTER_METHODS.iter().any(|method| method.eq_ignore_ascii_case(name))
            || arguments > 1 && VERBS.iter().any(|verb| verb.eq_ignore_ascii_case(name))
            || namesakes.into_iter().any(|method| self.is_near_routing(method, distance + 1))
    }

    /// Calling a router's methods or passing it on counts as routing. Reading its settings does not.
    fn is_routing_use(&mut self, mut value: Value, steps: &[Step], distance: u32) -> bool {
        for (place, step) in steps.iter().enumerate() {
            let Step::Member(name) = step else { break };
            let is_called = matches!(steps.get(place + 1), Some(Step::Call { .. }));
            match value.kind {
                Kind::Object(object) if is_called && self.objects[object.0].router.is_some() => return true,
                Kind::Object(_) if self.class(&value).is_some() && !self.project.stack.has_outside_methods() => break,
                Kind::Term(term) if !self.project.is_framework_name(&self.terms[term].name) => return false,
                Kind::Term(term)
                    if is_called
                        && !self.project.is_framework(&self.terms[term].name)
                        && self.project.makes_routers(&self.terms[term].name) =>
                {
                    return true;
                }
                Kind::Object(_) | Kind::Package(_) | Kind::Term(_) => value = self.member(&value, name),
                _ => return false,
            }
        }
        match value.kind {
            Kind::Term(term) => self.terms[term].call.is_none() && self.project.makes_routers(&self.terms[term].name),
            _ if self.leads_to_router(&value) => true,
            Kind::Object(object) | Kind::Bound(object, _) => self.is_near_routing(object, distance + 1),
            _ => false,
        }
    }
}

fn parts_of_function<'p>(function: &'p Function, parts: &mut Vec<&'p Expr>) {
    parts.extend(function.parameters.iter().flat_map(|it| it.default.iter().chain(&it.declared)));
    parts.push(&function.body);
}

fn parts_of_items<'p>(items: &'p [Item], parts: &mut Vec<&'p Expr>) {
    parts.extend(items.iter().map(|(Item::Plain(value) | Item::Keyed(_, value) | Item::Spread(value))| value));
}

fn parts_of<'p>(code: &'p Expr, parts: &mut Vec<&'p Expr>) {
    match code {
        Expr::Operation(_, inner) | Expr::Other(_, inner) | Expr::Sequence(inner) | Expr::Block(inner) => {
            parts.extend(inner)
        }
        Expr::List(items) => parts_of_items(items, parts),
        Expr::Record(declared, items) => {
            parts.extend(declared.as_deref());
            parts_of_items(items, parts);
        }
        Expr::Assign(_, _, inner) | Expr::Yield(inner) | Expr::Return(inner) => parts.push(inner),
        Expr::If(inner) => parts.extend(&**inner),
        Expr::For(_, inner) => parts.extend(&**inner),
        Expr::Function(function) => {
            parts.extend(function.decorators.iter().map(|decorator| &decorator.value));
            parts_of_function(function, parts);
        }
        Expr::Class(class) => parts.extend(class.decorators.iter().map(|it| &it.value).chain(&class.body)),
        _ => {}
    }
}
