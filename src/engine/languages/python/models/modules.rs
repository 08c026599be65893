//! Resolves the names in outlines, through imports and base classes. Each file is parsed when it is first needed.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::super::source::Source;
use super::outline::{self, Binding, Bound, Class, Function, Outline, Term, Variable};
use crate::engine::contracts::SchemaId;
use crate::engine::model::{ParseLimits, RepoPath};
use crate::engine::repo::Snapshot;
use crate::engine::syntax::facts::Name;
use crate::engine::syntax::layout::{FileId, ImportResolver, Module};

/// Limits the imports, aliases and bases that one lookup follows.
const MAX_STEPS: u32 = 2000;
const DEEPEST: u32 = 48;

/// The context in which the names of an expression are resolved.
#[derive(Clone)]
pub struct Scope {
    pub file: FileId,
    /// The class whose body contains the expression.
    pub class: Option<Rc<Class>>,
    /// The line of the definition that contains the expression. Lookups skip that definition, so the base in
    /// `class Model(Model)` does not resolve to the class itself.
    pub defining: u32,
    /// The schemas that type variables stand for.
    pub variables: Vec<(String, SchemaId)>,
}

impl Scope {
    pub fn of_file(file: FileId) -> Self {
        Self { file, class: None, defining: 0, variables: Vec::new() }
    }

    pub fn of_class(class: &Rc<Class>) -> Self {
        Self { class: Some(class.clone()), ..Self::of_file(class.file) }
    }

    pub fn without(&self, binding: &Binding) -> Self {
        Self { defining: binding.line, ..self.clone() }
    }
}

#[derive(Clone, Default)]
pub enum Meaning {
    Class(Rc<Class>),
    Function(Rc<Function>),
    /// An expression that is not a plain name, with the scope that it is written in.
    Value(Scope, Term),
    /// The dotted name of something from outside the repository, or the name of a built-in.
    Foreign(String),
    Module(Module),
    #[default]
    Unknown,
}

/// A class and its bases, in method resolution order.
#[derive(Default)]
pub struct Lineage {
    pub classes: Vec<Rc<Class>>,
    /// The dotted names of the bases from outside the repository. One that could not be resolved has an empty name.
    pub foreign: Vec<String>,
}

impl Lineage {
    /// The nearest definition of a member, and the scope of its class.
    pub fn find(&self, name: &str) -> Option<(Scope, &Binding)> {
        self.classes.iter().find_map(|class| {
            let binding = class.body.iter().rfind(|binding| binding.name == name)?;
            Some((Scope::of_class(class).without(binding), binding))
        })
    }

    pub fn value(&self, name: &str) -> Option<(Scope, &Term)> {
        match self.find(name)? {
            (scope, Binding { bound: Bound::Variable(Variable { value: Some(value), .. }), .. }) => {
                Some((scope, value))
            }
            _ => None,
        }
    }

    pub fn function(&self, name: &str) -> Option<&Rc<Function>> {
        if let Bound::Function(function) = &self.find(name)?.1.bound { Some(function) } else { None }
    }
}

pub struct Modules<'a> {
    pub snapshot: &'a Snapshot,
    layout: &'a dyn ImportResolver,
    limits: ParseLimits,
    outlines: RefCell<FxHashMap<FileId, Option<Rc<Outline>>>>,
    /// The current lookup's depth, and the steps that it has taken.
    effort: Cell<(u32, u32)>,
    pub has_old_pydantic: OnceCell<bool>,
}

impl<'a> Modules<'a> {
    pub fn new(snapshot: &'a Snapshot, layout: &'a dyn ImportResolver, limits: ParseLimits) -> Self {
        Self {
            snapshot,
            layout,
            limits,
            outlines: RefCell::default(),
            effort: Cell::default(),
            has_old_pydantic: OnceCell::new(),
        }
    }

    pub fn path(&self, file: FileId) -> &RepoPath {
        file.path(self.snapshot)
    }

    /// `None` if the file does not parse.
    pub fn outline(&self, file: FileId) -> Option<Rc<Outline>> {
        let read = || {
            let text = self.snapshot.text(self.path(file).as_str())?;
            let read =
                |source: &Source| Ok(source.parsed.errors().is_empty().then(|| Rc::new(outline::read(source, file))));
            Source::parse(&text, self.limits, read).ok()?
        };
        self.outlines.borrow_mut().entry(file).or_insert_with(read).clone()
    }

    /// Runs one step of a lookup. Returns the default value if the depth limit or step limit has been reached.
    fn step<T: Default>(&self, look_up: impl FnOnce() -> T) -> T {
        let (depth, steps) = self.effort.get();
        let steps = if depth == 0 { 0 } else { steps + 1 };
        if depth == DEEPEST || steps > MAX_STEPS {
            return T::default();
        }
        self.effort.set((depth + 1, steps));
        let found = look_up();
        self.effort.update(|(_, steps)| (depth, steps));
        found
    }

    pub fn meaning(&self, scope: &Scope, term: &Term) -> Meaning {
        let Term::Name(names) = term else { return Meaning::Value(scope.clone(), term.clone()) };
        self.step(|| {
            let is_it = |binding: &&Binding| binding.name == names[0] && binding.line != scope.defining;
            // An annotated field does not shadow a type with the same name.
            let is_visible =
                |binding: &&Binding| !matches!(binding.bound, Bound::Variable(Variable { annotation: Some(_), .. }));
            let in_class = scope.class.as_ref().and_then(|class| class.body.iter().filter(is_visible).rfind(is_it));
            let first = match in_class {
                Some(binding) => Some(self.bound(scope, binding)),
                None => self.global(scope.file, &names[0], scope.defining),
            };
            let first = first.unwrap_or_else(|| Meaning::Foreign(names[0].clone()));
            names[1..].iter().fold(first, |owner, name| self.member(owner, name).unwrap_or_default())
        })
    }

    /// The dotted name of what a term names or calls, if that is from outside the repository. Otherwise empty.
    pub fn foreign_name(&self, scope: &Scope, term: &Term) -> String {
        match self.meaning(scope, term.call().map_or(term, |call| &call.callee)) {
            Meaning::Foreign(name) => name,
            _ => String::new(),
        }
    }

    pub fn class(&self, scope: &Scope, term: &Term) -> Option<Rc<Class>> {
        if let Meaning::Class(class) = self.meaning(scope, term) { Some(class) } else { None }
    }

    fn global(&self, file: FileId, name: &str, defining: u32) -> Option<Meaning> {
        let Some(outline) = self.outline(file) else { return Some(Meaning::Unknown) };
        if let Some(binding) = outline.bindings.iter().rfind(|binding| binding.name == name && binding.line != defining)
        {
            return Some(self.bound(&Scope::of_file(file), binding));
        }
        outline.bindings.iter().rev().filter(|binding| binding.name == "*").find_map(|wildcard| {
            let Bound::Import(module, _) = &wildcard.bound else { return None };
            let module = self.layout.resolve(file, module)?;
            self.member(Meaning::Module(module), name)
        })
    }

    fn bound(&self, scope: &Scope, binding: &Binding) -> Meaning {
        match &binding.bound {
            Bound::Class(class) => Meaning::Class(class.clone()),
            Bound::Function(function) => Meaning::Function(function.clone()),
            Bound::Variable(Variable { value: Some(value), .. }) => self.meaning(&scope.without(binding), value),
            Bound::Variable(_) => Meaning::Unknown,
            Bound::Import(module, member) => {
                let owner =
                    self.layout.resolve(scope.file, module).map_or(Meaning::Foreign(module.clone()), Meaning::Module);
                match member {
                    Some(member) => self.member(owner, member).unwrap_or_default(),
                    None => owner,
                }
            }
        }
    }

    fn member(&self, owner: Meaning, name: &str) -> Option<Meaning> {
        self.step(|| match owner {
            Meaning::Foreign(dotted) => Some(Meaning::Foreign(format!("{dotted}.{name}"))),
            Meaning::Module(module) => match (self.layout.submodule(module, Name::of(name)), module) {
                (Some(inner), _) => Some(Meaning::Module(inner)),
                (None, Module::File(file)) => self.global(file, name, 0),
                (None, Module::Package(_)) => None,
            },
            Meaning::Class(class) => {
                self.lineage(&class).find(name).map(|(scope, binding)| self.bound(&scope, binding))
            }
            _ => None,
        })
    }

    pub fn lineage(&self, class: &Rc<Class>) -> Lineage {
        let mut lineage = Lineage::default();
        let mut pending = vec![class.clone()];
        for _ in 0..DEEPEST {
            let Some(next) = pending.pop() else { return lineage };
            let scope = Scope { defining: next.line, ..Scope::of_file(next.file) };
            for base in next.bases.iter().rev() {
                match self.meaning(&scope, if let Term::Subscript(generic, _) = base { generic } else { base }) {
                    Meaning::Class(base) => pending.push(base),
                    Meaning::Foreign(name) if ["Generic", "ABC", "object"].contains(&last_name(&name)) => {}
                    Meaning::Foreign(name) => lineage.foreign.push(name),
                    _ => lineage.foreign.push(String::new()),
                }
            }
            // A base that several classes share must come after the last of them, so drop its earlier occurrence.
            lineage.classes.retain(|earlier| !Rc::ptr_eq(earlier, &next));
            lineage.classes.push(next);
        }
        lineage.foreign.push(String::new());
        lineage
    }

    /// Returns the items of a list, following variables, concatenation and `*` unpacking. Returns `None` if any item is
    /// unknown.
    pub fn items(&self, scope: &Scope, list: &Term) -> Option<Vec<(Scope, Term)>> {
        let Meaning::Value(scope, list) = self.meaning(scope, list) else { return None };
        self.step(|| {
            let parts = |item: &Term| match item {
                Term::Starred(spread) => self.items(&scope, spread),
                item => Some(vec![(scope.clone(), item.clone())]),
            };
            let parts: Option<Vec<_>> = match &list {
                Term::List(items) => items.iter().map(parts).collect(),
                Term::Sum(lists) => lists.iter().map(|list| self.items(&scope, list)).collect(),
                Term::Call(call) if ["list", "tuple"].contains(&call.callee.last_name()) => {
                    call.positional.iter().map(|list| self.items(&scope, list)).collect()
                }
                _ => None,
            };
            parts.map(|parts| parts.concat())
        })
    }

    /// Resolves a term to a string, number, boolean or `None` literal, following variables.
    pub fn constant(&self, scope: &Scope, term: &Term) -> Option<Term> {
        match self.meaning(scope, term) {
            Meaning::Value(_, value @ (Term::Text(_) | Term::Number(_) | Term::Bool(_) | Term::None)) => Some(value),
            _ => None,
        }
    }

    /// The strings of a list.
    pub fn texts(&self, scope: &Scope, list: &Term) -> Option<Vec<String>> {
        let text = |(scope, item): &(Scope, Term)| Some(self.constant(scope, item)?.text()?.to_owned());
        self.items(scope, list)?.iter().map(text).collect()
    }
}

pub fn last_name(dotted: &str) -> &str {
    dotted.rsplit('.').next().unwrap_or(dotted)
}
