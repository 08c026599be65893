//! Traces a value to the definitions that it was built from. This gives an endpoint's dependencies, and a digest of how
//! it is registered.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHashSet;
use xxhash_rust::xxh3::Xxh3Default;

use super::super::program::Word;
use super::super::value::{Kind, Role, Term, Value, ValueOrigin};
use super::super::{Position, RouterId};
use super::Machine;

/// The maximum number of wrappers to look through for a handler or a router.
const MAX_WRAPPERS: u32 = 12;

/// The definitions that some values refer to.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    pub definitions: BTreeSet<Position>,
    /// A digest of names and literals. It leaves out positions, so moving code does not change it.
    pub digest: u64,
}

impl Machine<'_> {
    fn with_origin(&mut self, value: Value, origin: ValueOrigin) -> Value {
        self.origins.push(origin);
        Value { origin: Some(self.origins.len() - 1), ..value }
    }

    /// Whether the value is a function, class, module or router. These keep their identity under any variable name.
    fn is_definition(&self, value: &Value) -> bool {
        let object = match value.kind {
            Kind::Object(object) => &self.objects[object.0],
            _ => return matches!(value.kind, Kind::Bound(..) | Kind::Package(_)),
        };
        object.router.is_some() || !matches!(object.role, Role::Record | Role::Instance(_))
    }

    pub(super) fn named(&mut self, value: Value, position: Position, name: &Word) -> Value {
        if self.is_definition(&value) {
            return value;
        }
        let earlier = value.origin;
        self.with_origin(value, ValueOrigin::Named(position, name.clone(), earlier))
    }

    /// Copies the origin of a deferred value to its computed result.
    pub(super) fn inherit_name(&mut self, result: Value, deferred: &Value) -> Value {
        match deferred.origin.map(|origin| &self.origins[origin]) {
            Some(ValueOrigin::Named(position, name, _)) => self.named(result, *position, &name.clone()),
            Some(ValueOrigin::Made(parts)) => self.made(result, parts.clone()),
            None => result,
        }
    }

    pub fn made(&mut self, value: Value, parts: Vec<Value>) -> Value {
        if self.known_router(&value).is_some() || matches!(value.kind, Kind::Null | Kind::Bool(_)) {
            return value;
        }
        let earlier = value.origin.map(|origin| Value { origin: Some(origin), ..Value::UNKNOWN });
        self.with_origin(value, ValueOrigin::Made(earlier.into_iter().chain(parts).collect()))
    }

    pub fn provenance(&mut self, values: &[Value]) -> Provenance {
        let (mut definitions, mut hasher) = (BTreeSet::new(), Xxh3Default::new());
        // For a named value, hash the name but not the contents. A change to the contents is detected separately, as a
        // change to that definition.
        let mut pending: Vec<(Value, bool)> = values.iter().map(|value| (value.clone(), true)).collect();
        let (mut seen_origins, mut seen) = (FxHashSet::default(), FxHashSet::default());
        while let Some((next, mut is_hashed)) = pending.pop().filter(|_| self.spend(1)) {
            let next = self.force(&next);
            if let Some(origin) = next.origin {
                let is_new = seen_origins.insert(origin);
                match &self.origins[origin] {
                    ValueOrigin::Named(position, name, _) => {
                        definitions.insert(*position);
                        is_hashed.then(|| name.hash(&mut hasher));
                        if !matches!(next.kind, Kind::List(_)) {
                            continue;
                        }
                    }
                    ValueOrigin::Made(parts) if is_new => {
                        pending.extend(parts.iter().map(|part| (part.clone(), is_hashed)))
                    }
                    ValueOrigin::Made(_) => {}
                }
                is_hashed = false;
            }
            let mut note = |text: &str| {
                if is_hashed {
                    text.hash(&mut hasher);
                }
            };
            let mut inner: Vec<Value> = Vec::new();
            match &next.kind {
                Kind::Text(text) => note(text),
                Kind::Null | Kind::Bool(_) | Kind::Number(_) => note(&format!("{:?}", next.kind)),
                Kind::List(list) if seen.insert((0, *list)) => inner.clone_from(&self.lists[*list]),
                Kind::Term(term) if seen.insert((1, *term)) => {
                    let term = &self.terms[*term];
                    note(&term.name);
                    inner.extend(term.receiver.clone());
                    if let Some(call) = &term.call {
                        call.named.iter().for_each(|(name, _)| note(name));
                        inner.extend(call.values().cloned());
                    }
                }
                Kind::Object(id) | Kind::Bound(id, _) if self.objects[id.0].router.is_none() => {
                    match self.role(*id) {
                        Role::Function { code, .. } => note(&code.name),
                        Role::Class { code, .. } => note(&code.name),
                        Role::Instance(class) => inner.push(class.into()),
                        Role::Record if seen.insert((2, id.0)) => {
                            for (name, member) in &self.objects[id.0].members {
                                note(name);
                                inner.push(member.clone());
                            }
                        }
                        _ => {}
                    }
                    if matches!(self.role(*id), Role::Function { .. } | Role::Class { .. }) {
                        definitions.insert(self.position(*id));
                    }
                }
                _ => {}
            }
            pending.extend(inner.into_iter().map(|value| (value, is_hashed)));
        }
        Provenance { definitions, digest: hasher.finish() }
    }

    /// Returns the values that this value may wrap, likeliest first.
    fn wrapped(&mut self, value: &Value) -> Vec<Value> {
        let mut origin = value.origin;
        while let Some(ValueOrigin::Named(_, _, earlier)) = origin.map(|origin| &self.origins[origin]) {
            origin = *earlier;
        }
        let mut inner: Vec<Value> = match origin.map(|origin| &self.origins[origin]) {
            Some(ValueOrigin::Made(parts)) if !value.is_scalar() && self.class_of_instance(value).is_none() => {
                let is_earlier = |part: &&Value| part.kind == Kind::Unknown && part.origin.is_some();
                parts.iter().skip_while(is_earlier).skip(1).cloned().collect()
            }
            _ => Vec::new(),
        };
        if let Some(term) = self.term(value) {
            inner.extend(term.call.iter().flat_map(|call| call.positional.iter().rev().cloned()).rev());
            inner.splice(
                ..0,
                term.receiver.filter(|receiver| term.call.is_some() && self.known_router(receiver).is_none()),
            );
        }
        inner.reverse();
        inner
    }

    fn class_of_instance(&self, value: &Value) -> Option<Value> {
        if let Role::Instance(class) = self.role(value.object()?) { Some(class.into()) } else { None }
    }

    fn search<T>(&mut self, value: &Value, depth: u32, test: &impl Fn(&mut Self, &Value) -> Option<T>) -> Option<T> {
        let value = self.force(value);
        if depth == MAX_WRAPPERS || !self.spend(1) {
            return None;
        }
        let inner = self.wrapped(&value).iter().find_map(|inner| self.search(inner, depth + 1, test));
        inner.or_else(|| test(self, &value))
    }

    /// Looks through wrappers for the function or class that handles requests.
    pub fn unwrapped(&mut self, handler: &Value) -> Option<Value> {
        let test = |machine: &mut Self, value: &Value| {
            (machine.function(value).is_some() || machine.class(value).is_some()).then(|| value.clone())
        };
        let handler = self.force(handler);
        // Prefer a function: classes passed to a factory are usually models and schemas, not the wrapped handler.
        let function = self.search(&handler, 0, &|machine, value| machine.function(value).map(|_| value.clone()));
        function.or_else(|| self.search(&handler, 0, &test)).or_else(|| self.class_of_instance(&handler))
    }

    /// Looks through wrappers for a call to an external function with this name, such as `as_view`.
    pub fn wrapped_call(&mut self, value: &Value, name: &str) -> Option<Term> {
        self.search(value, 0, &|machine, value| {
            machine.term(value).filter(|term| term.call.is_some() && term.last() == name)
        })
    }

    /// A router, or the router inside some middleware.
    pub fn wrapped_router(&mut self, value: &Value) -> Option<RouterId> {
        self.router(value).or_else(|| self.search(value, 0, &|machine, value| machine.known_router(value)))
    }
}
