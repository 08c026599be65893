//! The small intermediate representation that every language is lowered to. Like facts, a file's program depends only
//! on its content.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Increment this whenever lowering produces a different program for the same blob.
pub const PROGRAM_VERSION: u32 = 5;

/// The common name for a constructor, whatever the language calls it.
pub const CONSTRUCTOR: &str = "__init__";
/// The synthetic method that gives an instance's fields their initial values.
pub const FIELD_INITIALISER: &str = "#fields";

pub type Word = Arc<str>;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub body: Vec<Expr>,
    /// The value that importing the file returns, if that is not the file's scope.
    pub value: Option<Expr>,
}

/// An expression. Statements are represented as expressions too.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Expr {
    Unknown,
    /// Code that is nested too deeply, or too long, to follow.
    Cut,
    Null,
    Bool(bool),
    /// A condition that seldom holds, such as that of an exception handler.
    Seldom,
    Number(i64),
    Text(Word),
    Name(Word),
    /// `super`: the current instance, with lookups starting at the current class's bases.
    Super,
    Operation(Operator, Vec<Expr>),
    /// Any other construct, with a name that identifies its kind, and its children.
    Other(Word, Vec<Expr>),
    List(Vec<Item>),
    /// A dictionary or object, or a literal of the given type.
    Record(Option<Box<Expr>>, Vec<Item>),
    /// A chain such as `a.b(c)[d]`, stored flat so that a long one does not nest deeply. The number is its start byte.
    Chain(u32, Box<Expr>, Vec<Step>),
    Function(Box<Function>),
    Class(Box<Class>),
    /// A module that is written inside the file.
    Namespace(Vec<Expr>),
    Import(Word),
    /// Makes a module's names visible in the current scope.
    ImportAll(Box<Expr>),
    /// An unknown value of the given declared type.
    Instance(Box<Expr>),
    Assign(AssignmentScope, Pattern, Box<Expr>),
    /// A hoisted declaration: it is visible throughout its scope, and evaluated when first read.
    Define(Word, u32, Box<Expr>),
    Sequence(Vec<Expr>),
    /// A sequence with a scope of its own.
    Block(Vec<Expr>),
    /// The condition and both branches.
    If(Box<[Expr; 3]>),
    /// A loop over the first expression, with the second as its body. Its value is the list of values that
    /// [`Expr::Yield`] produced.
    For(Pattern, Box<[Expr; 2]>),
    Yield(Box<Expr>),
    Return(Box<Expr>),
    Throw,
    Continue,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operator {
    /// Concatenates the parts of a template string.
    Join,
    Add,
    /// Like `Add`, but a list is extended in place.
    Append,
    /// Formats the first operand, a template with `%s` or `{}`, with the other operands.
    Format,
    Or,
    /// The first operand that is not null.
    Coalesce,
    And,
    Not,
    Equal,
    /// Whether the second operand contains the first.
    In,
    /// The pairs of key and value in a list or record.
    Entries,
    Keys,
    /// Makes the second operand's members visible on the first.
    Extend,
}

/// An argument, or an element of a literal.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Item {
    Plain(Expr),
    Keyed(Expr, Expr),
    Spread(Expr),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Member(Word),
    Index(Expr),
    Call { line: u32, arguments: Vec<Item> },
    New { line: u32, arguments: Vec<Item> },
}

/// The scope that an assignment to a name writes to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum AssignmentScope {
    Block,
    Function,
    /// The scope in which the name is already bound.
    Existing,
    /// Like `Function`, but for a name that refers to something defined elsewhere.
    Import,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Pattern {
    Ignored,
    /// A variable's name, and its byte offset.
    Name(Word, u32),
    /// A member to assign to: the owner and the key.
    Member(Box<[Expr; 2]>),
    Items(Vec<Pattern>),
    Fields(Vec<(Word, Pattern)>),
    /// The remaining items of a list, or the whole of a record.
    Rest(Box<Pattern>),
    Default(Box<Pattern>, Box<Expr>),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub name: Word,
    /// A byte offset that lies in this function, but not in any symbol nested in it.
    pub at: u32,
    pub receiver: Receiver,
    pub parameters: Vec<Parameter>,
    pub returns: Option<Expr>,
    pub decorators: Vec<Decorator>,
    /// Reading it from an instance calls it.
    pub is_getter: bool,
    pub body: Expr,
}

/// How a function receives the object that it was called on (`self` or `this`).
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Receiver {
    None,
    /// As its first argument, when it is called on an instance.
    First,
    /// As its first argument, when it is called on an instance or on the class.
    FirstOfClass,
    Named(Word),
    /// For a method declared outside its type: the receiver's name, then the type's name.
    Outside(Word, Word),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    pub pattern: Pattern,
    pub takes: Takes,
    pub default: Option<Expr>,
    pub declared: Option<Expr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Takes {
    One,
    OtherPositional,
    OtherNamed,
}

/// A decorator or an annotation.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Decorator {
    pub at: u32,
    pub line: u32,
    pub value: Expr,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub name: Word,
    pub at: u32,
    pub bases: Vec<Expr>,
    pub decorators: Vec<Decorator>,
    pub fields: Vec<Field>,
    /// The statements that define its members.
    pub body: Vec<Expr>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: Word,
    pub declared: Expr,
    /// The field is embedded, as in Go, so its members are also members of the instance.
    pub is_embedded: bool,
}

impl Expr {
    pub fn name(name: &str) -> Self {
        Self::Name(name.into())
    }

    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn then(self, at: u32, step: Step) -> Self {
        match self {
            Self::Chain(at, base, mut steps) => {
                steps.push(step);
                Self::Chain(at, base, steps)
            }
            base => Self::Chain(at, Box::new(base), vec![step]),
        }
    }

    pub fn member(self, name: &str) -> Self {
        self.then(0, Step::Member(name.into()))
    }

    pub fn assign(target: AssignmentScope, pattern: Pattern, value: Self) -> Self {
        Self::Assign(target, pattern, Box::new(value))
    }

    pub fn set_member(owner: Self, name: &str, value: Self) -> Self {
        Self::assign(AssignmentScope::Existing, Pattern::Member(Box::new([owner, Self::text(name)])), value)
    }

    pub fn branch(condition: Self, then: Self, otherwise: Self) -> Self {
        Self::If(Box::new([condition, then, otherwise]))
    }

    pub fn when(condition: Self, then: Self) -> Self {
        Self::branch(condition, then, Self::Unknown)
    }

    pub fn each(pattern: Pattern, over: Self, body: Self) -> Self {
        Self::For(pattern, Box::new([over, body]))
    }

    pub fn negated(self) -> Self {
        Self::Operation(Operator::Not, vec![self])
    }

    pub fn returned(self) -> Self {
        Self::Return(Box::new(self))
    }

    /// Builds a binary operation from its operator, as written in C-like languages and Python.
    pub fn binary(sign: &str, left: Self, right: Self) -> Self {
        let operands = vec![left, right];
        match sign {
            "+" => Self::Operation(Operator::Add, operands),
            "||" | "or" => Self::Operation(Operator::Or, operands),
            "??" => Self::Operation(Operator::Coalesce, operands),
            "&&" | "and" => Self::Operation(Operator::And, operands),
            "==" | "===" | "is" => Self::Operation(Operator::Equal, operands),
            "!=" | "!==" | "is not" => Self::Operation(Operator::Equal, operands).negated(),
            "in" => Self::Operation(Operator::In, operands),
            "not in" => Self::Operation(Operator::In, operands).negated(),
            _ => Self::Other(sign.into(), operands),
        }
    }
}

impl Function {
    pub fn new(name: Word, at: u32, parameters: Vec<Parameter>, body: Expr) -> Self {
        let (receiver, decorators) = (Receiver::None, Vec::new());
        Self { name, at, receiver, parameters, returns: None, decorators, is_getter: false, body }
    }
}

impl From<Function> for Expr {
    fn from(function: Function) -> Self {
        Self::Function(Box::new(function))
    }
}

impl Parameter {
    pub fn new(pattern: Pattern) -> Self {
        Self { pattern, takes: Takes::One, default: None, declared: None }
    }

    /// Whether the parameter is named `app`, the usual name under which a plug-in receives the application.
    pub fn is_application(&self) -> bool {
        matches!(&self.pattern, Pattern::Name(name, _) if &**name == "app")
    }
}

impl Class {
    pub fn new(name: Word, at: u32) -> Self {
        Self { name, at, bases: Vec::new(), decorators: Vec::new(), fields: Vec::new(), body: Vec::new() }
    }
}

impl From<Class> for Expr {
    fn from(class: Class) -> Self {
        Self::Class(Box::new(class))
    }
}
