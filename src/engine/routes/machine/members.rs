//! Looks up names in scopes and members in values.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::super::program::{Receiver, Word};
use super::super::value::{Call, Deferred, Kind, ObjectId, Role, Value};
use super::Machine;
use super::calls::THIS;
use super::classes::BELOW;
use crate::engine::syntax::layout::Module;

/// A dotted name longer than this cannot belong to a framework, so it is not extended further.
const MAX_NAME: usize = 160;

impl Machine<'_> {
    /// A scope and those around it, innermost first.
    pub(super) fn scopes(&self, scope: ObjectId) -> impl Iterator<Item = ObjectId> {
        std::iter::successors(Some(scope), |&inner| match self.role(inner) {
            Role::Call(outer) | Role::Block(outer) | Role::Class { scope: outer, .. } => Some(outer),
            Role::Module(outer) => outer,
            _ => None,
        })
    }

    pub(super) fn local(&self, name: &str, scope: ObjectId) -> Option<Value> {
        self.scopes(scope).find_map(|outer| self.objects[outer.0].get(name)).cloned()
    }

    pub(super) fn look_up(&mut self, name: &Word, scope: ObjectId) -> Value {
        let found = self.local(name, scope).or_else(|| {
            let scopes: Vec<ObjectId> = self.scopes(scope).collect();
            let imported = scopes.into_iter().find_map(|outer| self.in_fallbacks(outer, name));
            imported.or_else(|| self.unimported(name))
        });
        match found {
            Some(value) => self.force_if_cheap(&value),
            None => self.new_term(name.clone(), None, None),
        }
    }

    fn in_fallbacks(&mut self, object: ObjectId, name: &Word) -> Option<Value> {
        if self.objects[object.0].fallbacks.is_empty() {
            return None;
        }
        let (mut pending, mut seen) = (self.objects[object.0].fallbacks.clone(), FxHashSet::from_iter([object]));
        let mut foreign = None;
        while let Some(next) = pending.pop().filter(|_| self.spend(1)) {
            let next = self.force(&next);
            let found = match next.kind {
                Kind::Object(other) if seen.insert(other) => {
                    pending.extend(self.objects[other.0].fallbacks.iter().cloned());
                    let own = self.objects[other.0].get(name).cloned();
                    own.or_else(|| matches!(self.role(other), Role::Module(_)).then(|| self.submodule(other, name))?)
                }
                Kind::Package(package) => self.in_module(Module::Package(package), name),
                Kind::Term(term) if self.project.exports(&self.terms[term].name, name) => {
                    foreign = Some(next.clone());
                    None
                }
                _ => None,
            };
            if let Some(found) = found {
                return Some(found.guessed_if(next.guessed));
            }
        }
        foreign.map(|package| self.foreign_member(&package, name))
    }

    pub fn member(&mut self, owner: &Value, name: &Word) -> Value {
        let owner = self.force_if_cheap(owner);
        if owner.is_deferred() {
            return self.defer(Deferred::Member(owner, name.clone()));
        }
        match self.find_member(&owner, name) {
            Some(member) => member,
            // In an import cycle, the module may still define the name later.
            None if owner.object().is_some_and(|module| self.loading.contains(&module)) => {
                self.defer(Deferred::Member(owner, name.clone()))
            }
            None => self.absent_member(&owner, name),
        }
    }

    /// A member that the repository defines.
    pub fn find_member(&mut self, owner: &Value, name: &Word) -> Option<Value> {
        let found = self.descend(|machine| match &owner.kind {
            Kind::Object(object) | Kind::Bound(object, _) => machine.object_member(*object, name),
            Kind::Package(package) => machine.in_module(Module::Package(*package), name),
            Kind::List(list) => {
                let (items, place) = (&machine.lists[*list], name.parse::<isize>().ok()?);
                items.get(if place < 0 { items.len().checked_add_signed(place)? } else { place as usize }).cloned()
            }
            Kind::Text(_) if &**name == "value" => Some(owner.clone()),
            _ => None,
        });
        found.map(|member| self.force_if_cheap(&member))
    }

    fn object_member(&mut self, object: ObjectId, name: &Word) -> Option<Value> {
        let (own, role) = (self.objects[object.0].get(name).cloned(), self.role(object));
        if let (Some(this), Some(below)) = (self.objects[object.0].get(THIS), self.objects[object.0].get(BELOW)) {
            return Some(self.member_above(this.object()?, below.object()?, name));
        }
        let member = match role {
            Role::Module(_) => {
                let found = own.or_else(|| self.submodule(object, name));
                return found.or_else(|| self.in_fallbacks(object, name));
            }
            Role::Class { code, .. } if matches!(&**name, "__name__" | "name") && own.is_none() => {
                return self.class_member(object, name).or_else(|| Some(Value::text(&code.name)));
            }
            Role::Class { .. } => self.class_member(object, name)?,
            Role::Instance(class) if matches!(&**name, "__class__" | "constructor") => return Some(class.into()),
            Role::Instance(class) => match own {
                // Code that was not interpreted may have changed the flag, so its value is only a guess.
                Some(flag) if matches!(flag.kind, Kind::Bool(_) | Kind::Null) => return Some(flag.guessed()),
                Some(own) if self.receiver(&own) == Some(&Receiver::First) => return Some(own),
                Some(own) => own,
                None => self.instance_member(object, class, name)?,
            },
            Role::Function { code, .. } if own.is_none() => match &**name {
                "__name__" | "name" => return Some(Value::text(&code.name)),
                "prototype" => {
                    let prototype = self.new_record(Vec::new());
                    self.store(object, name, prototype.clone());
                    return Some(prototype);
                }
                _ => return None,
            },
            _ => {
                let member = own.or_else(|| self.in_fallbacks(object, name))?;
                if !matches!(self.receiver(&member), Some(Receiver::Named(_))) {
                    return Some(member);
                }
                member
            }
        };
        Some(self.bound(member, object))
    }

    fn instance_member(&mut self, instance: ObjectId, class: ObjectId, name: &Word) -> Option<Value> {
        let Some(member) = self.class_member(class, name) else {
            return self.in_fallbacks(instance, name).or_else(|| self.declared_field(instance, class, name));
        };
        let is_setting = member.is_scalar() && self.foreign_bases(class).iter().any(|base| base.ends_with("Settings"));
        Some(member.guessed_if(is_setting))
    }

    fn receiver(&self, function: &Value) -> Option<&Receiver> {
        if let Role::Function { code, .. } = self.role(function.object()?) { Some(&code.receiver) } else { None }
    }

    /// Returns a member as read from `this`: a method is bound to its receiver, and a getter is called.
    pub(super) fn bound(&mut self, member: Value, this: ObjectId) -> Value {
        let Some(function) = member.object() else { return member };
        let Role::Function { code, .. } = self.role(function) else { return member };
        let is_class = matches!(self.role(this), Role::Class { .. });
        if code.receiver == Receiver::None || (is_class && code.receiver == Receiver::First) {
            return member;
        }
        let method = Value { kind: Kind::Bound(function, this), ..member };
        if code.is_getter { self.call(&method, Rc::new(Call::new(self.site(0, 0), Vec::new()))) } else { method }
    }

    pub(super) fn absent_member(&mut self, owner: &Value, name: &Word) -> Value {
        let is_plain = |object: ObjectId| {
            let object = &self.objects[object.0];
            matches!(object.role, Role::Record) && object.router.is_none() && object.fallbacks.is_empty()
        };
        match owner.kind {
            // The default export of a CommonJS module is the module.
            _ if &**name == "default" => owner.clone(),
            Kind::Object(object) if is_plain(object) => Value::from(Kind::Null).guessed(),
            _ => self.foreign_member(owner, name),
        }
    }

    pub(super) fn foreign_member(&mut self, owner: &Value, name: &Word) -> Value {
        let name = match self.term(owner) {
            Some(term) if term.name.len() < MAX_NAME => {
                format!("{}{}.{name}", term.name, if term.call.is_some() { "()" } else { "" }).into()
            }
            _ if self.known_router(owner).is_some() => name.clone(),
            // The leading dot keeps the name from being mistaken for a global.
            _ => format!(".{name}").into(),
        };
        self.new_term(name, Some(owner.clone()), None)
    }

    pub fn set_member(&mut self, owner: &Value, name: &Word, value: Value) {
        if let Some(object) = self.force_if_cheap(owner).object() {
            self.store(object, name, value);
        }
    }
}
