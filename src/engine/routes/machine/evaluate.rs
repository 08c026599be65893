//! Evaluates expressions, statements and assignments.

use std::rc::Rc;

use super::super::Position;
use super::super::program::{AssignmentScope, Decorator, Expr, Function, Item, Operator, Pattern, Step, Word};
use super::super::value::{Call, Deferred, Kind, ObjectId, Role, Site, Value};
use super::{Exit, Machine};

/// The name given to a spread argument whose items are unknown.
const SPREAD: &str = "...";

impl<'p> Machine<'p> {
    pub(super) fn evaluate(&mut self, code: &'p Expr, scope: ObjectId) -> Value {
        self.descend(|machine| machine.evaluate_here(code, scope))
    }

    fn evaluate_here(&mut self, code: &'p Expr, scope: ObjectId) -> Value {
        match code {
            Expr::Unknown => Value::UNKNOWN,
            Expr::Cut => {
                self.cut_short.insert(self.file);
                Value::UNKNOWN
            }
            Expr::Null => Kind::Null.into(),
            Expr::Bool(truth) => Kind::Bool(*truth).into(),
            Expr::Seldom => Value::from(Kind::Bool(false)).guessed(),
            Expr::Number(number) => Kind::Number(*number).into(),
            Expr::Text(text) => Kind::Text(text.clone()).into(),
            Expr::Name(name) => self.look_up(name, scope),
            Expr::Super => self.above_current_class(scope),
            Expr::Operation(operator, operands) => {
                let operands = self.evaluate_all(operands, scope);
                self.operate(*operator, operands)
            }
            Expr::Other(name, parts) => {
                let call = Call::new(self.site(0, 0), self.evaluate_all(parts, scope));
                self.new_term(name.clone(), None, Some(Rc::new(call)))
            }
            Expr::List(items) => {
                // If the items of a spread value are unknown, keep the value itself in their place.
                let Call { mut positional, named, .. } = self.arguments(items, self.site(0, 0), scope);
                positional.extend(named.into_iter().filter(|(name, _)| &**name == SPREAD).map(|(_, spread)| spread));
                self.new_list(positional)
            }
            Expr::Record(declared, items) => self.record(declared.as_deref(), items, scope),
            Expr::Chain(at, base, steps) => self.chain(*at, base, steps, scope),
            Expr::Function(function) => self.define_function(function, scope),
            Expr::Class(class) => self.define_class(class, scope),
            Expr::Namespace(body) => {
                let namespace = self.allocate(Role::Module(Some(scope)));
                self.run_all(body, namespace);
                namespace.into()
            }
            Expr::Import(module) => self.import(self.file, module),
            Expr::ImportAll(module) => {
                let module = self.defer(Deferred::Definition(module, scope));
                self.objects[scope.0].fallbacks.push(module);
                Value::UNKNOWN
            }
            Expr::Instance(declared) => {
                let declared = self.evaluate(declared, scope);
                self.instance_of(&declared)
            }
            Expr::Assign(target, pattern, value) => {
                let value = self.evaluate(value, scope);
                self.assign(*target, pattern, value.clone(), scope);
                value
            }
            Expr::Define(name, at, value) => {
                let deferred = self.defer(Deferred::Definition(value, scope));
                let target = if *at == 0 { AssignmentScope::Import } else { AssignmentScope::Block };
                self.bind(target, name, *at, deferred, scope);
                Value::UNKNOWN
            }
            Expr::Sequence(body) => self.run_all(body, scope),
            Expr::Block(body) => {
                let block = self.allocate(Role::Block(scope));
                self.run_all(body, block)
            }
            Expr::If(parts) => self.branch(parts, scope),
            Expr::For(pattern, parts) => self.repeat(pattern, parts, scope),
            Expr::Yield(value) => {
                let value = self.evaluate(value, scope);
                self.frame.yielded.push(value);
                Value::UNKNOWN
            }
            Expr::Return(value) => {
                let value = self.evaluate(value, scope);
                self.offer_result(value);
                self.leave(Exit::Function)
            }
            Expr::Throw => self.leave(Exit::Function),
            Expr::Continue => self.leave(Exit::Iteration),
        }
    }

    fn leave(&mut self, exit: Exit) -> Value {
        self.frame.exit = Some(exit);
        Value::UNKNOWN
    }

    pub(super) fn site(&self, byte: u32, line: u32) -> Site {
        Site { position: Position { file: self.file, byte }, line }
    }

    fn evaluate_all(&mut self, parts: &'p [Expr], scope: ObjectId) -> Vec<Value> {
        parts.iter().map(|part| self.evaluate(part, scope)).collect()
    }

    pub(super) fn run_all(&mut self, body: &'p [Expr], scope: ObjectId) -> Value {
        let mut last = Value::UNKNOWN;
        for statement in body {
            if self.frame.exit.is_some() || self.steps_left == 0 {
                return Value::UNKNOWN;
            }
            last = self.evaluate(statement, scope);
        }
        last
    }

    fn chain(&mut self, at: u32, base: &'p Expr, steps: &'p [Step], scope: ObjectId) -> Value {
        let mut value = self.evaluate(base, scope);
        // A member that is about to be called.
        let mut method: Option<Word> = None;
        for (place, step) in steps.iter().enumerate() {
            self.spend(1);
            let name = match step {
                Step::Member(name) => Some(name.clone()),
                Step::Index(key) => {
                    let key = self.evaluate(key, scope);
                    self.key(&key)
                }
                Step::Call { line, arguments } | Step::New { line, arguments } => {
                    let call = Rc::new(self.arguments(arguments, self.site(at, *line), scope));
                    value = match (method.take(), step) {
                        (Some(name), _) => self.call_method(&value, &name, call),
                        (None, Step::New { .. }) => self.construct(&value, call),
                        (None, _) => self.call(&value, call),
                    };
                    continue;
                }
            };
            match name {
                Some(name) if matches!(steps.get(place + 1), Some(Step::Call { .. })) => method = Some(name),
                Some(name) => value = self.member(&value, &name),
                None => value = self.chosen_at_run_time(Some(value)),
            }
        }
        value
    }

    fn arguments(&mut self, items: &'p [Item], site: Site, scope: ObjectId) -> Call {
        let mut call = Call::new(site, Vec::new());
        for item in items {
            match item {
                Item::Plain(value) => call.positional.push(self.evaluate(value, scope)),
                Item::Keyed(key, value) => {
                    let (key, value) = (self.evaluate(key, scope), self.evaluate(value, scope));
                    call.named.push((self.key(&key).unwrap_or_default(), value));
                }
                Item::Spread(value) => {
                    let value = self.evaluate(value, scope);
                    let value = self.force(&value);
                    if let Some(items) = self.list(&value) {
                        call.positional.extend(items);
                    } else if value.object().is_some() && self.known_router(&value).is_none() {
                        call.named.extend(self.entries(&value));
                    } else if !value.is_null() {
                        call.named.push((SPREAD.into(), value));
                        call.is_open = true;
                    }
                }
            }
        }
        call
    }

    fn record(&mut self, declared: Option<&'p Expr>, items: &'p [Item], scope: ObjectId) -> Value {
        let parts = self.arguments(items, self.site(0, 0), scope);
        let Some(declared) = declared else { return self.new_record(parts.named) };
        let declared = self.evaluate(declared, scope);
        let declared = self.force(&declared);
        self.literal_of(&declared, parts)
    }

    fn define_function(&mut self, code: &'p Function, scope: ObjectId) -> Value {
        let role = match self.role(scope) {
            Role::Class { scope: outer, .. } => Role::Function { code, scope: outer, class: Some(scope) },
            _ => Role::Function { code, scope, class: None },
        };
        let function = self.allocate(role);
        self.consider(function);
        self.decorate(function, &code.decorators, scope);
        function.into()
    }

    /// Applies decorators. The name stays bound to the original definition, whatever the decorators return.
    pub(super) fn decorate(&mut self, definition: ObjectId, decorators: &'p [Decorator], scope: ObjectId) {
        let marks: Vec<Value> = decorators.iter().map(|decorator| self.evaluate(&decorator.value, scope)).collect();
        self.objects[definition.0].marks.clone_from(&marks);
        for (mark, decorator) in marks.iter().zip(decorators).rev() {
            let call = Call::new(self.site(decorator.at, decorator.line), vec![definition.into()]);
            self.call(mark, Rc::new(call));
        }
    }

    pub(super) fn assign(&mut self, target: AssignmentScope, pattern: &'p Pattern, value: Value, scope: ObjectId) {
        match pattern {
            Pattern::Ignored => {}
            Pattern::Name(name, at) => self.bind(target, name, *at, value, scope),
            Pattern::Member(place) => {
                let (owner, key) = (self.evaluate(&place[0], scope), self.evaluate(&place[1], scope));
                let is_setting = matches!(value.kind, Kind::Text(_)) && self.is_free_of_calls(&owner);
                let owner = if is_setting || self.leads_to_router(&value) { self.force(&owner) } else { owner };
                if let Some(name) = self.key(&key) {
                    self.set_member(&owner, &name, value);
                }
            }
            Pattern::Items(patterns) => {
                for (place, pattern) in patterns.iter().enumerate() {
                    let item = match (pattern, self.known_list(&value)) {
                        (Pattern::Rest(_), Some(items)) => self.new_list(items.into_iter().skip(place).collect()),
                        _ => self.member(&value, &place.to_string().into()),
                    };
                    self.assign(target, pattern, item, scope);
                }
            }
            Pattern::Fields(fields) => {
                for (name, pattern) in fields {
                    let is_rest = matches!(pattern, Pattern::Rest(_));
                    let field = if is_rest { value.clone() } else { self.member(&value, name) };
                    self.assign(target, pattern, field, scope);
                }
            }
            Pattern::Rest(pattern) => self.assign(target, pattern, value, scope),
            Pattern::Default(pattern, default) => {
                let default = self.evaluate(default, scope);
                let value = self.operate(Operator::Coalesce, vec![value, default]);
                self.assign(target, pattern, value, scope);
            }
        }
    }

    fn bind(&mut self, target: AssignmentScope, name: &Word, at: u32, value: Value, scope: ObjectId) {
        let function = || self.scopes(scope).find(|&outer| !matches!(self.role(outer), Role::Block(_)));
        let owner = match target {
            AssignmentScope::Block => None,
            AssignmentScope::Function | AssignmentScope::Import => function(),
            AssignmentScope::Existing => self.scopes(scope).find(|outer| self.objects[outer.0].get(name).is_some()),
        };
        let owner = owner
            .or_else(|| self.scopes(scope).last().filter(|_| target == AssignmentScope::Existing))
            .unwrap_or(scope);
        let is_symbol =
            matches!(self.role(owner), Role::Module(_) | Role::Class { .. }) && self.runs_directly_in(owner, scope);
        let position = Position { file: self.file, byte: at };
        let value =
            if is_symbol && target != AssignmentScope::Import { self.named(value, position, name) } else { value };
        self.store(owner, name, value);
    }

    /// Whether code in `scope` belongs to `owner` itself, and not to a function inside it.
    fn runs_directly_in(&self, owner: ObjectId, scope: ObjectId) -> bool {
        self.scopes(scope).find(|&outer| !matches!(self.role(outer), Role::Block(_))) == Some(owner)
    }
}
