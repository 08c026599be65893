//! One file's code in the small form that every language is lowered to. Like facts, it depends on content alone.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Raise this whenever a lowering would give another program for the same blob.
pub const PROGRAM_VERSION: u32 = 4;

/// The method that sets up an instance, whatever the language calls it.
pub const CONSTRUCTOR: &str = "__init__";
/// The method that gives an instance's fields their first values.
pub const FIELD_INITIALISER: &str = "#fields";

pub type Word = Arc<str>;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub body: Vec<Expr>,
    /// What importing the file gives, where that is not its scope.
    pub value: Option<Expr>,
}

/// Statements are expressions too.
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
    /// The current instance, as the classes above the current one see it.
    Super,
    Operation(Operator, Vec<Expr>),
    /// Any other construct, by a name that tells it from the rest.
    Other(Word, Vec<Expr>),
    List(Vec<Item>),
    /// A dictionary or object, or a literal of the given type.
    Record(Option<Box<Expr>>, Vec<Item>),
    /// `a.b(c)[d]`, flat so that a long chain is not deep. The number is the byte at which it starts.
    Chain(u32, Box<Expr>, Vec<Step>),
    Function(Box<Function>),
    Class(Box<Class>),
    /// A module that is written inside the file.
    Namespace(Vec<Expr>),
    Import(Word),
    /// Makes a module's names visible in the current scope.
    ImportAll(Box<Expr>),
    /// Any value of a declared type.
    Instance(Box<Expr>),
    Assign(AssignmentScope, Pattern, Box<Expr>),
    /// A declaration that holds throughout its scope, evaluated when it is first read.
    Define(Word, u32, Box<Expr>),
    Sequence(Vec<Expr>),
    /// A sequence with a scope of its own.
    Block(Vec<Expr>),
    /// The condition and both branches.
    If(Box<[Expr; 3]>),
    /// Over the first expression, runs the second. Its value is the list of what [`Expr::Yield`] gave.
    For(Pattern, Box<[Expr; 2]>),
    Yield(Box<Expr>),
    Return(Box<Expr>),
    Throw,
    Continue,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operator {
    /// The parts of a template.
    Join,
    Add,
    /// As `Add`, but a list grows in place.
    Append,
    /// A template with `%s` or `{}`, then its arguments.
    Format,
    Or,
    /// The first that is not null.
    Coalesce,
    And,
    Not,
    Equal,
    /// Whether the first is among the second.
    In,
    /// The pairs of key and value in a list or record.
    Entries,
    Keys,
    /// Makes the members of the second visible on the first.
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
    /// Wherever the name is bound already.
    Existing,
    /// As `Function`, for a name that stands for something defined elsewhere.
    Import,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Pattern {
    Ignored,
    /// With the byte at which it stands.
    Name(Word, u32),
    /// An owner and a key.
    Member(Box<[Expr; 2]>),
    Items(Vec<Pattern>),
    Fields(Vec<(Word, Pattern)>),
    /// What is left of a list, or the whole of a record.
    Rest(Box<Pattern>),
    Default(Box<Pattern>, Box<Expr>),
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub name: Word,
    /// A byte whose innermost symbol is this function.
    pub at: u32,
    pub receiver: Receiver,
    pub parameters: Vec<Parameter>,
    pub returns: Option<Expr>,
    pub decorators: Vec<Decorator>,
    /// Reading it from an instance calls it.
    pub is_getter: bool,
    pub body: Expr,
}

/// How a function learns what it was called on.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Receiver {
    None,
    /// As its first argument, when it is read from an instance.
    First,
    /// As its first argument, when it is read from a class too.
    FirstOfClass,
    Named(Word),
    /// Under the first name, in a method that stands outside its type, which is the second.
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
    /// Binds its members.
    pub body: Vec<Expr>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: Word,
    pub declared: Expr,
    /// Its members are the instance's too.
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

    /// A binary operation by its sign, as the languages of the C family and Python write them.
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

    /// Whether it is named as plug-ins name the application that they are handed.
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
