//! The interpreter's abstract values. Anything that can be shared is stored in the machine's heap and referred to by
//! id.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Position;
use super::program::{Class, Expr, Function, Operator, Word};
use crate::engine::syntax::layout::FileId;

/// A placeholder in a string for a part that is known only at run time.
pub const UNKNOWN_PART: char = '\u{1}';

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub(super) usize);

/// Identifies one speculative run of a function that was never seen to be called. Run 0 is the loading of modules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RunId(pub usize);

#[derive(Clone, Debug, Default)]
pub struct Value {
    pub kind: Kind,
    pub(super) origin: Option<usize>,
    /// Whether the value is only a default, which may be overridden at run time.
    pub guessed: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Kind {
    #[default]
    Unknown,
    Null,
    Bool(bool),
    Number(i64),
    Text(Word),
    List(usize),
    Object(ObjectId),
    /// A bound method: the function and its receiver.
    Bound(ObjectId, ObjectId),
    Package(u32),
    Term(usize),
    Deferred(usize),
}

/// A symbolic value for something from outside the repository, kept as written: `flask.Flask`, `Depends(user)`,
/// `app.get`.
#[derive(Clone, Debug)]
pub struct Term {
    /// The dotted name, starting with the package. A member of a value that is not a term has only its own name.
    pub name: Word,
    pub receiver: Option<Value>,
    /// Set if the term is the result of calling what it names.
    pub call: Option<Rc<Call>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    pub position: Position,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub site: Site,
    pub positional: Vec<Value>,
    pub named: Vec<(Word, Value)>,
    /// If the call's result was used as a decorator, the definition that it decorated.
    pub decorated: Option<Value>,
    /// Whether the call may have more arguments than those listed here.
    pub(super) is_open: bool,
}

/// A computation that is deferred until its result is needed. Most results never are.
pub(super) enum Deferred<'p> {
    Module(FileId),
    Definition(&'p Expr, ObjectId),
    Member(Value, Word),
    Call(Value, Rc<Call>),
    Method(Value, Word, Rc<Call>),
    New(Value, Rc<Call>),
    Operation(Operator, Vec<Value>),
    Instance(Value),
    Done(Value),
}

/// Where a value came from.
pub(super) enum ValueOrigin {
    /// The value was bound to a name: the definition's position and name, and the value's previous origin.
    Named(Position, Word, Option<usize>),
    /// The value was returned by a call: the callee and the arguments.
    Made(Vec<Value>),
}

/// Anything with named members: a scope, a record, a class, an instance, a function.
pub(super) struct Object<'p> {
    pub role: Role<'p>,
    pub file: FileId,
    pub run: RunId,
    pub members: Vec<(Word, Value)>,
    /// The index in `members` of each name.
    places: FxHashMap<Word, usize>,
    /// Where to look for a member that it lacks.
    pub fallbacks: Vec<Value>,
    /// Its decorators or annotations.
    pub marks: Vec<Value>,
    pub router: Option<super::RouterId>,
}

#[derive(Clone, Copy)]
pub(super) enum Role<'p> {
    /// A module. An inline module also has its enclosing scope.
    Module(Option<ObjectId>),
    /// The local scope of a function call, with its enclosing scope.
    Call(ObjectId),
    Block(ObjectId),
    Record,
    Class {
        code: &'p Class,
        scope: ObjectId,
    },
    Instance(ObjectId),
    Function {
        code: &'p Function,
        scope: ObjectId,
        class: Option<ObjectId>,
    },
}

impl Value {
    pub const UNKNOWN: Self = Self { kind: Kind::Unknown, origin: None, guessed: false };

    pub fn text(text: &str) -> Self {
        Kind::Text(text.into()).into()
    }

    /// Marks the value as a default, which may be something else at run time.
    pub fn guessed(self) -> Self {
        Self { guessed: true, ..self }
    }

    pub(super) fn guessed_if(self, guessed: bool) -> Self {
        Self { guessed: self.guessed || guessed, ..self }
    }

    pub fn object(&self) -> Option<ObjectId> {
        if let Kind::Object(object) = self.kind { Some(object) } else { None }
    }

    pub fn is_null(&self) -> bool {
        self.kind == Kind::Null
    }

    /// Whether its content is unknown to the interpreter.
    pub fn is_opaque(&self) -> bool {
        matches!(self.kind, Kind::Unknown | Kind::Term(_))
    }

    pub(super) fn is_deferred(&self) -> bool {
        matches!(self.kind, Kind::Deferred(_))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self.kind, Kind::Null | Kind::Bool(_) | Kind::Number(_) | Kind::Text(_))
    }
}

impl From<Kind> for Value {
    fn from(kind: Kind) -> Self {
        Self { kind, origin: None, guessed: false }
    }
}

impl From<ObjectId> for Value {
    fn from(object: ObjectId) -> Self {
        Kind::Object(object).into()
    }
}

impl Term {
    /// The name after the last dot.
    pub fn last(&self) -> &str {
        last_name(&self.name)
    }
}

pub fn last_name(dotted: &str) -> &str {
    dotted.rsplit_once('.').map_or(dotted, |(_, last)| last)
}

impl Call {
    pub fn new(site: Site, positional: Vec<Value>) -> Self {
        Self { site, positional, named: Vec::new(), decorated: None, is_open: false }
    }

    /// The positional argument at this index, or an unknown value.
    pub fn at(&self, place: usize) -> Value {
        self.positional.get(place).cloned().unwrap_or_default()
    }

    pub fn after(&self, skipped: usize) -> &[Value] {
        self.positional.get(skipped..).unwrap_or_default()
    }

    pub fn keyword(&self, name: &str) -> Option<Value> {
        self.named.iter().rfind(|(key, _)| &**key == name).map(|(_, value)| value.clone())
    }

    /// An argument that may be passed by position or by name.
    pub fn argument(&self, place: usize, name: &str) -> Option<Value> {
        self.keyword(name).or_else(|| self.positional.get(place).cloned())
    }

    pub fn keywords(&self, names: &[&str]) -> Vec<Value> {
        names.iter().filter_map(|name| self.keyword(name)).collect()
    }

    pub fn values(&self) -> impl DoubleEndedIterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value)).chain(&self.decorated)
    }
}

impl<'p> Object<'p> {
    pub fn new(role: Role<'p>, file: FileId, run: RunId) -> Self {
        let (members, fallbacks, marks) = (Vec::new(), Vec::new(), Vec::new());
        Self { role, file, run, members, places: FxHashMap::default(), fallbacks, marks, router: None }
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        self.places.get(name).map(|&place| &self.members[place].1)
    }

    /// Sets a member, and returns its previous value.
    pub fn set(&mut self, name: &Word, value: Value) -> Option<Value> {
        if let Some(&place) = self.places.get(name) {
            return Some(std::mem::replace(&mut self.members[place].1, value));
        }
        self.places.insert(name.clone(), self.members.len());
        self.members.push((name.clone(), value));
        None
    }
}
