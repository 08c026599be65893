//! Evaluates calls, both to the repository's own functions and to framework APIs.

use std::rc::Rc;

use super::super::Position;
use super::super::program::{AssignmentScope, CONSTRUCTOR, Function, Parameter, Pattern, Receiver, Takes, Word};
use super::super::value::{Call, Deferred, Kind, ObjectId, Role, Term, Value};
use super::Machine;

/// The maximum number of times that one function may be on the stack.
const MAX_RECURSION: usize = 4;
/// Internal variables of a call's scope. The `#` keeps them from clashing with a program's own variables.
pub(super) const THIS: &str = "#this";
pub(super) const CURRENT_CLASS: &str = "#class";
/// The name of the term that [`Machine::chosen_at_run_time`] makes.
const CHOSEN_AT_RUN_TIME: &str = "[]";

impl<'p> Machine<'p> {
    /// Returns a symbolic value for a member or item of `owner`, or for a module, whose name is known only at run time.
    pub fn chosen_at_run_time(&mut self, owner: Option<Value>) -> Value {
        self.new_term(CHOSEN_AT_RUN_TIME.into(), owner, None)
    }

    /// Makes the call now if it can affect a router. Otherwise defers it until its result is needed.
    pub(super) fn call(&mut self, callee: &Value, call: Rc<Call>) -> Value {
        let callee = self.force_if_cheap(callee);
        let can_wait =
            callee.is_deferred() || self.function(&callee).is_some_and(|function| self.can_wait(function, &call));
        if can_wait && !self.passes_router(&call) && !self.leads_to_router(&callee) {
            return self.defer(Deferred::Call(callee, call));
        }
        let callee = self.force(&callee);
        self.call_now(&callee, call)
    }

    pub(super) fn passes_router(&mut self, call: &Call) -> bool {
        call.values().any(|value| self.leads_to_router(value))
    }

    pub fn call_method(&mut self, owner: &Value, name: &Word, call: Rc<Call>) -> Value {
        let owner = self.force_if_cheap(owner);
        if owner.is_deferred() && !self.passes_router(&call) && name.as_ref() != "forEach" {
            return self.defer(Deferred::Method(owner, name.clone(), call));
        }
        let owner = self.force(&owner);
        if let Some(method) = self.find_member(&owner, name) {
            return self.call(&method, call);
        }
        if self.router(&owner).is_none()
            && let Some(result) = self.builtin_method(&owner, name, &call)
        {
            return result;
        }
        let method = self.foreign_member(&owner, name);
        self.call_now(&method, call)
    }

    pub(super) fn call_now(&mut self, callee: &Value, call: Rc<Call>) -> Value {
        let result = self.descend(|machine| match callee.kind {
            Kind::Term(term) => machine.call_foreign(machine.terms[term].clone(), callee, &call),
            Kind::Bound(function, this) => machine.enter(function, Some(this), &call),
            Kind::Object(object) => match machine.role(object) {
                Role::Function { .. } => machine.enter(object, None, &call),
                Role::Class { .. } => machine.instantiate(object, &call),
                _ => match machine.find_member(callee, &"__call__".into()) {
                    Some(method) => machine.call(&method, call.clone()),
                    None => machine.call_router(object, &call),
                },
            },
            _ => Value::UNKNOWN,
        });
        if matches!(callee.kind, Kind::Term(_)) {
            return result;
        }
        self.made(result, std::iter::once(callee).chain(call.values()).cloned().collect())
    }

    /// Handles a call of a router object itself, which means that a request is being passed to it.
    fn call_router(&mut self, object: ObjectId, call: &Call) -> Value {
        let router = self.objects[object.0].router;
        router
            .and_then(|router| self.routers[router.0].framework.method(self, router, "__call__", call))
            .unwrap_or_default()
    }

    fn call_foreign(&mut self, term: Term, callee: &Value, call: &Rc<Call>) -> Value {
        // Calling the result of a call is how decorators with arguments are applied.
        let whole = term.call.as_ref().map(|first| Call { decorated: Some(call.at(0)), ..Call::clone(first) });
        let whole = whole.as_ref().unwrap_or(call);
        if let Some(base) = term.name.strip_suffix(CONSTRUCTOR).and_then(|base| base.strip_suffix('.')) {
            let mut call = Call::clone(call);
            let this = term.receiver.filter(|this| this.object().is_some());
            let this = this.or_else(|| (!call.positional.is_empty()).then(|| call.positional.remove(0)));
            if let Some(this) = this.as_ref().and_then(Value::object) {
                self.initialise_foreign(this, base, &call);
            }
            return Value::UNKNOWN;
        }
        let known = match term.receiver.as_ref().and_then(|receiver| self.router(receiver)) {
            Some(router) => self.routers[router.0].framework.method(self, router, &term.name, whole),
            None => self.ask_frameworks(&term.name, whole),
        };
        if known.is_none() && term.name.starts_with(CHOSEN_AT_RUN_TIME) {
            // The function is chosen at run time. It is either a method of the router, as in `app[method](path)`, or a
            // function that receives the router.
            let router = term.receiver.iter().chain(call.values()).find_map(|value| self.known_router(value));
            if let Some(router) = router {
                self.note_reflection(router, call.site);
            }
        }
        known.unwrap_or_else(|| match term.call {
            Some(_) => self.new_term("()".into(), Some(callee.clone()), Some(call.clone())),
            None => self.new_term(term.name, term.receiver.or(Some(callee.clone())), Some(call.clone())),
        })
    }

    pub(super) fn ask_frameworks(&mut self, name: &str, call: &Call) -> Option<Value> {
        self.project.frameworks.iter().find_map(|framework| framework.call(self, name, call))
    }

    pub(super) fn is_router_method(&mut self, value: &Value) -> bool {
        self.term(value).and_then(|term| term.receiver).is_some_and(|receiver| self.router(&receiver).is_some())
    }

    pub(super) fn enter(&mut self, function: ObjectId, this: Option<ObjectId>, call: &Call) -> Value {
        let Role::Function { code, scope: outer, class } = self.role(function) else { return Value::UNKNOWN };
        let position = Position { file: self.objects[function.0].file, byte: code.at };
        let running = self.stack.iter().filter(|&&running| running == position).count();
        if running >= MAX_RECURSION || (running > 0 && !self.passes_router(call) && call.values().all(Value::is_opaque))
        {
            return Value::UNKNOWN;
        }
        let visit = self.begin_visit(position);
        self.stack.push(position);
        let mut declared = Value::UNKNOWN;
        let frame = self.framed(position.file, |machine| {
            let scope = machine.allocate(Role::Call(outer));
            machine.bind_arguments(code, this, call, scope);
            if let Some(class) = class {
                let first = call.positional.first().and_then(Value::object);
                machine.store(scope, &CURRENT_CLASS.into(), class.into());
                machine.store(scope, &THIS.into(), this.or(first).map_or(Value::UNKNOWN, Value::from));
            }
            machine.evaluate(&code.body, scope);
            if let Some(returns) = &code.returns
                && machine.frame.result.as_ref().is_none_or(|(_, result)| result.is_opaque())
            {
                let returns = machine.evaluate(returns, outer);
                declared = machine.instance_of(&returns);
            }
        });
        self.stack.pop();
        self.end_visit(visit);
        match frame.result {
            _ if declared.object().is_some() => declared,
            Some((_, result)) => result,
            None if frame.yielded.is_empty() => Value::UNKNOWN,
            None => self.new_list(frame.yielded),
        }
    }

    fn bind_arguments(&mut self, code: &'p Function, this: Option<ObjectId>, call: &Call, scope: ObjectId) {
        let mut positional = call.positional.clone();
        match (&code.receiver, this) {
            (Receiver::First | Receiver::FirstOfClass, Some(this)) => positional.insert(0, this.into()),
            (Receiver::Named(name) | Receiver::Outside(name, _), _) => {
                self.store(scope, name, this.map_or(Value::UNKNOWN, Value::from));
            }
            _ => {}
        }
        let (mut positional, mut named) = (positional.into_iter(), call.named.clone());
        for parameter in &code.parameters {
            let value = match parameter.takes {
                Takes::OtherPositional => self.new_list(positional.by_ref().collect()),
                Takes::OtherNamed => self.new_record(std::mem::take(&mut named)),
                Takes::One => {
                    let by_name =
                        |(key, _): &(Word, Value)| matches!(&parameter.pattern, Pattern::Name(name, _) if name == key);
                    let given =
                        positional.next().or_else(|| named.iter().rposition(by_name).map(|at| named.remove(at).1));
                    self.parameter_value(parameter, given, call.is_open, scope)
                }
            };
            self.assign(AssignmentScope::Block, &parameter.pattern, value, scope);
        }
    }

    fn parameter_value(
        &mut self,
        parameter: &'p Parameter,
        given: Option<Value>,
        is_open: bool,
        scope: ObjectId,
    ) -> Value {
        let is_doubtful = given.as_ref().map_or(is_open, Value::is_opaque);
        let default = parameter.default.as_ref().filter(|_| is_doubtful || given.is_none());
        let default = default.map(|default| self.evaluate(default, scope).guessed_if(is_doubtful));
        if !is_doubtful {
            return given.or(default).unwrap_or(Kind::Null.into());
        }
        let default = default.filter(|default| given.is_none() || matches!(default.kind, Kind::Text(_)));
        if let Some(declared) = parameter.declared.as_ref().filter(|_| default.as_ref().is_none_or(Value::is_null)) {
            let declared = self.evaluate(declared, scope);
            let instance = self.instance_of(&declared);
            let says_nothing = given.as_ref().is_none_or(|given| given.kind == Kind::Unknown);
            if self.known_router(&instance).is_some() || (says_nothing && !instance.is_opaque()) {
                return instance;
            }
        }
        let is_application = given.is_none() && parameter.is_application();
        is_application.then(|| self.only_application()).flatten().or(default).or(given).unwrap_or_default()
    }
}
