//! Accessors that frameworks and the interpreter use to read values. They evaluate deferred arguments unless noted.

use std::rc::Rc;

use super::super::program::{Parameter, Pattern, Takes, Word};
use super::super::value::{Call, Deferred, Kind, ObjectId, Role, Term, UNKNOWN_PART, Value};
use super::super::{Position, RouterId};
use super::Machine;

/// The name of the term that a regular expression literal is lowered to.
pub const PATTERN: &str = "#pattern";
/// The maximum number of values to inspect when searching for a router nested in another value.
const MAX_SEARCHED: usize = 96;

impl Machine<'_> {
    /// Returns the value as a string, if no part of it is unknown.
    pub fn text(&mut self, value: &Value) -> Option<Word> {
        match self.force(value).kind {
            Kind::Text(text) if !text.contains(UNKNOWN_PART) => Some(text),
            _ => None,
        }
    }

    pub(super) fn key(&mut self, value: &Value) -> Option<Word> {
        match value.kind {
            Kind::Number(number) => Some(number.to_string().into()),
            _ if self.is_free_of_calls(value) => self.text(value),
            _ => None,
        }
    }

    pub fn pattern(&mut self, value: &Value) -> Option<Word> {
        let term = self.term(value).filter(|term| matches!(&*term.name, PATTERN | "RegExp"))?;
        self.text(&term.call?.at(0))
    }

    pub fn list(&mut self, value: &Value) -> Option<Vec<Value>> {
        let value = self.force(value);
        self.known_list(&value)
    }

    pub(super) fn known_list(&mut self, value: &Value) -> Option<Vec<Value>> {
        let Kind::List(list) = value.kind else { return None };
        self.spend(self.lists[list].len() / 8).then(|| self.lists[list].clone())
    }

    /// The items of a list, or else the value alone.
    pub fn items(&mut self, value: &Value) -> Vec<Value> {
        let value = self.force(value);
        self.list(&value).unwrap_or_else(|| if value.is_null() { Vec::new() } else { vec![value] })
    }

    /// Flattens nested lists to any depth.
    pub fn flattened(&mut self, values: &[Value]) -> Vec<Value> {
        let (mut flat, mut pending, mut opened) =
            (Vec::new(), values.iter().rev().cloned().collect::<Vec<_>>(), Vec::new());
        while let Some(next) = pending.pop().filter(|_| self.spend(1)) {
            let next = self.force(&next);
            match next.kind {
                Kind::List(list) if opened.contains(&list) => {}
                Kind::List(list) => {
                    opened.push(list);
                    pending.extend(self.lists[list].iter().rev().cloned());
                }
                _ => flat.push(next),
            }
        }
        flat
    }

    /// An object's own members, in the order in which they were set.
    pub fn entries(&mut self, value: &Value) -> Vec<(Word, Value)> {
        let Some(object) = self.force(value).object() else { return Vec::new() };
        let mut owners = vec![object];
        if matches!(self.role(object), Role::Record) {
            owners
                .extend(self.objects[object.0].fallbacks.clone().iter().filter_map(|other| self.force(other).object()));
        }
        let members = owners.iter().flat_map(|owner| &self.objects[owner.0].members);
        let members: Vec<_> = members.filter(|(name, _)| !name.starts_with('#')).cloned().collect();
        if self.spend(members.len() / 8) { members } else { Vec::new() }
    }

    /// Returns a member's value, if the member is defined and not null.
    pub fn option(&mut self, owner: &Value, name: &str) -> Option<Value> {
        let owner = self.force(owner);
        let member = self.find_member(&owner, &name.into())?;
        Some(self.force(&member)).filter(|member| !member.is_null())
    }

    pub fn term(&mut self, value: &Value) -> Option<Term> {
        if let Kind::Term(term) = self.force(value).kind { Some(self.terms[term].clone()) } else { None }
    }

    pub fn class(&mut self, value: &Value) -> Option<ObjectId> {
        self.force(value).object().filter(|&object| matches!(self.role(object), Role::Class { .. }))
    }

    /// The class that a value is, or is an instance of.
    pub fn class_of(&mut self, value: &Value) -> Option<ObjectId> {
        let object = self.force(value).object()?;
        if let Role::Instance(class) = self.role(object) { Some(class) } else { self.class(value) }
    }

    pub fn function(&mut self, value: &Value) -> Option<ObjectId> {
        let (Kind::Object(object) | Kind::Bound(object, _)) = self.force(value).kind else { return None };
        matches!(self.role(object), Role::Function { .. }).then_some(object)
    }

    /// The name of each non-variadic parameter, or an empty string for one that has no name.
    pub fn parameter_names(&mut self, function: &Value) -> Vec<Word> {
        let Some(Role::Function { code, .. }) = self.function(function).map(|function| self.role(function)) else {
            return Vec::new();
        };
        let name = |parameter: &Parameter| {
            if let Pattern::Name(name, _) = &parameter.pattern { name.clone() } else { "".into() }
        };
        code.parameters.iter().filter(|parameter| parameter.takes == Takes::One).map(name).collect()
    }

    /// The class that a function is declared to return.
    pub fn returned_class(&mut self, function: &Value) -> Option<ObjectId> {
        let function = self.function(function)?;
        let Role::Function { code, scope, class } = self.role(function) else { return None };
        let declared = self.defer(Deferred::Definition(code.returns.as_ref()?, class.unwrap_or(scope)));
        self.class(&declared)
    }

    /// Returns the calls made so far to a name from outside the repository, each with its receiver.
    pub fn foreign_calls(&self, name: &str) -> Vec<(Value, Rc<Call>)> {
        let terms = self.terms.iter().filter(|term| &*term.name == name);
        terms.filter_map(|term| term.receiver.clone().zip(term.call.clone())).collect()
    }

    /// The decorators or annotations of a function or class that come from outside the repository.
    pub fn marks(&mut self, definition: &Value) -> Vec<Term> {
        let definition = self.function(definition).or_else(|| self.class(definition));
        let marks = definition.map_or(Vec::new(), |definition| self.objects[definition.0].marks.clone());
        marks.iter().filter_map(|mark| self.term(mark)).collect()
    }

    /// The annotations of a function or class that the repository defines itself, as instances.
    pub fn own_marks(&mut self, definition: &Value) -> Vec<Value> {
        let marks = definition.object().map_or(Vec::new(), |definition| self.objects[definition.0].marks.clone());
        marks.into_iter().filter(|mark| self.class_of(mark).is_some()).collect()
    }

    /// The functions of a class, inherited ones too, each under its name.
    pub fn methods(&mut self, class: ObjectId) -> Vec<(Word, Value)> {
        let mut methods: Vec<(Word, Value)> = Vec::new();
        for base in self.lineage(class) {
            for (name, member) in self.entries(&base) {
                if !methods.iter().any(|(known, _)| *known == name) && self.function(&member).is_some() {
                    methods.push((name, member));
                }
            }
        }
        methods
    }

    /// Every class that was defined so far.
    pub fn classes(&self) -> Vec<ObjectId> {
        let is_kept = |object: ObjectId| self.speculation.is_kept(self.objects[object.0].run);
        (0..self.objects.len())
            .map(ObjectId)
            .filter(|&it| matches!(self.role(it), Role::Class { .. }) && is_kept(it))
            .collect()
    }

    pub fn position(&self, definition: ObjectId) -> Position {
        let byte = match self.role(definition) {
            Role::Function { code, .. } => code.at,
            Role::Class { code, .. } => code.at,
            _ => 0,
        };
        Position { file: self.objects[definition.0].file, byte }
    }

    pub fn router(&mut self, value: &Value) -> Option<RouterId> {
        let value = self.force(value);
        self.known_router(&value)
    }

    pub(super) fn known_router(&self, value: &Value) -> Option<RouterId> {
        self.objects[value.object()?.0].router
    }

    /// Whether code that receives the value could reach a router or create one. Does not evaluate deferred values.
    pub(super) fn leads_to_router(&self, value: &Value) -> bool {
        let (mut found, mut next) = (vec![value.kind.clone()], 0);
        while let Some(kind) = found.get(next).cloned() {
            let room = MAX_SEARCHED.saturating_sub(found.len());
            match kind {
                Kind::Object(object) | Kind::Bound(_, object) => match &self.objects[object.0] {
                    object if object.router.is_some() => return true,
                    object if matches!(object.role, Role::Record | Role::Instance(_)) => {
                        let inner =
                            object.members.iter().map(|(_, member)| member).filter(|member| !member.is_scalar());
                        found.extend(inner.take(room).map(|member| member.kind.clone()));
                    }
                    _ => {}
                },
                Kind::List(list) => found.extend(self.lists[list].iter().take(room).map(|item| item.kind.clone())),
                Kind::Term(term)
                    if self.terms[term].call.is_none() && self.project.is_framework(&self.terms[term].name) =>
                {
                    return true;
                }
                _ => {}
            }
            next += 1;
        }
        false
    }
}
