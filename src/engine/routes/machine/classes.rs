//! Evaluates class definitions, instances and inheritance.

use std::rc::Rc;

use super::super::program::{CONSTRUCTOR, Class, FIELD_INITIALISER, Word};
use super::super::value::{Call, Deferred, Kind, ObjectId, Role, Value};
use super::Machine;
use super::calls::{CURRENT_CLASS, THIS};

const MAX_ANCESTORS: usize = 64;
/// The internal member of `super` that holds the current class. Lookups start at that class's bases.
pub(super) const BELOW: &str = "#below";

impl<'p> Machine<'p> {
    pub(super) fn define_class(&mut self, code: &'p Class, scope: ObjectId) -> Value {
        let bases = code.bases.iter().map(|base| self.evaluate(base, scope)).collect();
        let class = self.allocate(Role::Class { code, scope });
        self.objects[class.0].fallbacks = bases;
        self.consider(class);
        // Bind the name before running the body, since a hoisted class may refer to itself in its annotations.
        if self.objects[scope.0].get(&code.name).is_some_and(Value::is_deferred) {
            self.objects[scope.0].set(&code.name, class.into());
        }
        self.run_all(&code.body, class);
        self.decorate(class, &code.decorators, scope);
        class.into()
    }

    /// Returns a class and all its ancestors in method resolution order. A base from outside the repository is a
    /// `Term`.
    pub fn lineage(&mut self, class: ObjectId) -> Vec<Value> {
        let (mut lineage, mut pending) = (Vec::<Value>::new(), vec![Value::from(class)]);
        for _ in 0..MAX_ANCESTORS {
            let Some(next) = pending.pop() else { break };
            let next = self.force(&next);
            // A base that several classes share must come after the last of them, so drop its earlier occurrence.
            lineage.retain(|earlier| earlier.kind != next.kind);
            if let Some(class) = self.class(&next) {
                pending.extend(self.objects[class.0].fallbacks.iter().rev().cloned());
            }
            lineage.push(next);
        }
        self.spend(lineage.len());
        lineage
    }

    /// The dotted names of a class's bases that come from outside the repository.
    pub fn foreign_bases(&mut self, class: ObjectId) -> Vec<Word> {
        self.lineage(class).iter().filter_map(|base| self.term(base)).map(|term| term.name).collect()
    }

    /// Finds a member that the class defines, or inherits from another class in the repository.
    pub fn class_member(&mut self, class: ObjectId, name: &str) -> Option<Value> {
        self.own_class_member(class, name).or_else(|| self.inherited(class, class, name))
    }

    /// Finds a member among the ancestors of `class` that come after `below` in method resolution order.
    pub(super) fn inherited(&mut self, class: ObjectId, below: ObjectId, name: &str) -> Option<Value> {
        let above = self.lineage(class).into_iter().skip_while(|base| base.object() != Some(below)).skip(1);
        above.filter_map(|base| base.object()).find_map(|base| self.own_class_member(base, name))
    }

    fn own_class_member(&mut self, class: ObjectId, name: &str) -> Option<Value> {
        if let Some(member) = self.objects[class.0].get(name).cloned() {
            return Some(self.force_if_cheap(&member));
        }
        match self.role(class) {
            Role::Class { code, scope } => self.outside_method(&code.name, name, scope),
            Role::Function { .. } => {
                let prototype = self.objects[class.0].get("prototype")?.object()?;
                self.objects[prototype.0].get(name).cloned()
            }
            _ => None,
        }
    }

    pub(super) fn construct(&mut self, class: &Value, call: Rc<Call>) -> Value {
        let class = self.force_if_cheap(class);
        if class.is_deferred() && !self.passes_router(&call) {
            return self.defer(Deferred::New(class, call));
        }
        let class = self.force(&class);
        let Some(function) = self.function(&class) else { return self.call_now(&class, call) };
        let instance = self.new_instance(function);
        let result = self.enter(function, Some(instance), &call);
        if result.object().is_some() { result } else { instance.into() }
    }

    pub(super) fn new_instance(&mut self, class: ObjectId) -> ObjectId {
        let instance = self.allocate(Role::Instance(class));
        for base in self.lineage(class).iter().filter_map(Value::object) {
            self.speculation.instances.insert(base, instance);
        }
        instance
    }

    pub(super) fn instantiate(&mut self, class: ObjectId, call: &Call) -> Value {
        let visit = self.begin_visit(self.position(class));
        let instance = self.new_instance(class);
        for base in self.lineage(class).iter().rev().filter_map(Value::object) {
            if let Some(initialiser) = self.objects[base.0].get(FIELD_INITIALISER).and_then(Value::object) {
                self.enter(initialiser, Some(instance), &Call::new(call.site, Vec::new()));
            }
        }
        match self.class_member(class, CONSTRUCTOR).as_ref().and_then(Value::object) {
            Some(constructor) => drop(self.enter(constructor, Some(instance), call)),
            None => {
                self.fill(instance, class, call);
                for base in self.foreign_bases(class) {
                    self.initialise_foreign(instance, &base, call);
                }
            }
        }
        self.end_visit(visit);
        instance.into()
    }

    /// Assigns the call's arguments to the instance's fields, as data classes and struct literals do.
    fn fill(&mut self, instance: ObjectId, class: ObjectId, call: &Call) {
        if let Role::Class { code, .. } = self.role(class) {
            let positional = code.fields.iter().map(|field| &field.name).zip(&call.positional);
            for (name, value) in positional.chain(call.named.iter().map(|(name, value)| (name, value))) {
                self.store(instance, name, value.clone());
            }
        }
    }

    /// Makes an instance a router if `base`, a class from outside the repository, is a framework's router class.
    pub(super) fn initialise_foreign(&mut self, instance: ObjectId, base: &str, call: &Call) {
        let Some(made) = self.ask_frameworks(base, call).as_ref().and_then(Value::object) else { return };
        let Some(router) = self.objects[made.0].router else { return };
        self.objects[instance.0].router = Some(router);
        self.objects[instance.0].fallbacks.push(made.into());
        self.routers[router.0].object = instance;
    }

    pub(super) fn literal_of(&mut self, declared: &Value, parts: Call) -> Value {
        match (self.class(declared), self.term(declared)) {
            (Some(class), _) => {
                let instance = self.new_instance(class);
                self.fill(instance, class, &parts);
                instance.into()
            }
            (_, Some(_)) => self.call_now(declared, Rc::new(parts)),
            _ if parts.named.is_empty() && !parts.positional.is_empty() => self.new_list(parts.positional),
            _ => self.new_record(parts.named),
        }
    }

    /// Creates an unknown value of a declared type.
    pub fn instance_of(&mut self, declared: &Value) -> Value {
        if declared.is_deferred() {
            return self.defer(Deferred::Instance(declared.clone()));
        }
        let (instance, foreign) = match self.class(declared) {
            Some(class) => (Some(self.allocate(Role::Instance(class))), self.foreign_bases(class)),
            None => (None, self.term(declared).map(|term| term.name).into_iter().collect()),
        };
        let (site, frameworks) = (self.site(self.stack.last().map_or(0, |at| at.byte), 0), self.project.frameworks);
        let router = foreign.iter().find_map(|name| frameworks.iter().find_map(|it| it.declared(self, name, site)));
        match (instance, router) {
            (Some(instance), router) => {
                self.objects[instance.0].router = router;
                instance.into()
            }
            (None, Some(router)) => self.router_value(router),
            (None, None) => Value::UNKNOWN,
        }
    }

    /// Looks up a field that is declared but was never seen to be assigned, or a member of an embedded field.
    pub(super) fn declared_field(&mut self, instance: ObjectId, class: ObjectId, name: &Word) -> Option<Value> {
        let Role::Class { code, scope } = self.role(class) else { return None };
        if let Some(field) = code.fields.iter().find(|field| field.name == *name) {
            let declared = self.defer(Deferred::Definition(&field.declared, scope));
            let declared = self.force(&declared);
            let value = self.instance_of(&declared);
            self.objects[instance.0].set(name, value.clone());
            return Some(value);
        }
        code.fields.iter().filter(|field| field.is_embedded).find_map(|field| {
            let embedded = self.member(&instance.into(), &field.name);
            let embedded = self.force(&embedded);
            let is_router = self.known_router(&embedded).is_some();
            self.find_member(&embedded, name).or_else(|| is_router.then(|| self.foreign_member(&embedded, name)))
        })
    }

    pub(super) fn above_current_class(&mut self, scope: ObjectId) -> Value {
        let [this, class] = [THIS, CURRENT_CLASS].map(|name| self.local(name, scope).unwrap_or_default());
        self.new_record(vec![(THIS.into(), this), (BELOW.into(), class)])
    }

    /// A member of `super`.
    pub(super) fn member_above(&mut self, this: ObjectId, below: ObjectId, name: &Word) -> Value {
        let class = if let Role::Instance(class) = self.role(this) { class } else { this };
        if let Some(member) = self.inherited(class, below, name) {
            return self.bound(member, this);
        }
        let project = self.project;
        let name = match self.foreign_bases(class).iter().find(|base| project.is_framework_name(base)) {
            Some(base) if &**name == CONSTRUCTOR => format!("{base}.{CONSTRUCTOR}").into(),
            _ => name.clone(),
        };
        self.new_term(name, Some(Kind::Object(this).into()), None)
    }
}
