//! An owned outline of a module: its imports, classes, functions and assignments, with their expressions.

use std::rc::Rc;

use ruff_python_ast::{self as ast, CmpOp, Expr, Operator, Stmt};
use ruff_text_size::Ranged;

use super::super::source::Source;
use crate::engine::syntax::layout::FileId;

/// Deeper expressions and blocks are left out.
const DEEPEST: u32 = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Term {
    /// A dotted name.
    Name(Vec<String>),
    Text(String),
    Number(String),
    Bool(bool),
    None,
    Ellipsis,
    Subscript(Box<Term>, Vec<Term>),
    Call(Rc<Call>),
    /// A member of an expression that is not a dotted name.
    Member(Box<Term>, String),
    /// A list, tuple or set.
    List(Vec<Term>),
    Starred(Box<Term>),
    Dict(Vec<(Term, Term)>),
    Union(Vec<Term>),
    Sum(Vec<Term>),
    /// `a == b` or `a in b`.
    Matches(Box<[Term; 2]>),
    #[default]
    Other,
}

#[derive(Debug, PartialEq)]
pub struct Call {
    pub callee: Term,
    pub positional: Vec<Term>,
    /// The name of `**arguments` is empty.
    pub named: Vec<(String, Term)>,
    pub line: u32,
}

impl Call {
    pub fn keyword(&self, name: &str) -> Option<&Term> {
        self.named.iter().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    pub fn argument(&self, place: usize, name: &str) -> Option<&Term> {
        self.keyword(name).or(self.positional.get(place))
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.keyword(name) == Some(&Term::Bool(true))
    }
}

impl Term {
    pub fn call(&self) -> Option<&Rc<Call>> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The last name of a dotted name or member, or of what is called.
    pub fn last_name(&self) -> &str {
        match self {
            Self::Name(names) => names.last().map_or("", String::as_str),
            Self::Member(_, name) => name,
            Self::Call(call) => call.callee.last_name(),
            _ => "",
        }
    }
}

pub struct Binding {
    pub name: String,
    pub line: u32,
    pub bound: Bound,
}

pub enum Bound {
    /// A module, and the member of it that is bound. The name of a wildcard import is `*`.
    Import(String, Option<String>),
    Class(Rc<Class>),
    Function(Rc<Function>),
    Variable(Variable),
}

/// An assignment, an annotated name, or a parameter with its default.
#[derive(Clone, Default)]
pub struct Variable {
    pub annotation: Option<Term>,
    pub value: Option<Term>,
}

pub struct Class {
    pub file: FileId,
    /// The offset of its name.
    pub offset: u32,
    pub line: u32,
    pub bases: Vec<Term>,
    pub keywords: Vec<(String, Term)>,
    pub decorators: Vec<Term>,
    pub type_parameters: Vec<String>,
    pub body: Vec<Binding>,
}

pub struct Function {
    pub file: FileId,
    /// The offset of its name.
    pub offset: u32,
    pub line: u32,
    pub decorators: Vec<Term>,
    pub parameters: Vec<Binding>,
    pub returns: Option<Term>,
    pub body: Block,
    /// Whether its code has the word `fields`.
    pub touches_fields: bool,
}

#[derive(Default)]
pub struct Block {
    pub bindings: Vec<Binding>,
    /// Each returned value in source order, with its enclosing conditions. Each condition has the truth value that it
    /// needs for the `return` to be reached.
    pub returned: Vec<(Vec<(Term, bool)>, Term)>,
}

#[derive(Default)]
pub struct Outline {
    pub bindings: Vec<Binding>,
    /// All the classes, functions and call statements, at any depth.
    pub classes: Vec<Rc<Class>>,
    pub functions: Vec<Rc<Function>>,
    pub calls: Vec<Rc<Call>>,
}

pub fn read(source: &Source, file: FileId) -> Outline {
    let mut reader = Reader { source, file, outline: Outline::default(), conditions: Vec::new() };
    let bindings = reader.block(source.parsed.suite(), 0).bindings;
    Outline { bindings, ..reader.outline }
}

struct Reader<'a> {
    source: &'a Source<'a>,
    file: FileId,
    outline: Outline,
    conditions: Vec<(Term, bool)>,
}

impl Reader<'_> {
    fn line(&self, node: impl Ranged) -> u32 {
        self.source.line(node.start())
    }

    fn term(&self, expression: &Expr) -> Term {
        self.term_at(expression, 0)
    }

    fn keywords(&self, arguments: &ast::Arguments, depth: u32) -> Vec<(String, Term)> {
        let keyword =
            |it: &ast::Keyword| (it.arg.as_deref().unwrap_or("").to_owned(), self.term_at(&it.value, depth + 1));
        arguments.keywords.iter().map(keyword).collect()
    }

    fn term_at(&self, expression: &Expr, depth: u32) -> Term {
        let one = |inner: &Expr| self.term_at(inner, depth + 1);
        let all = |inner: &[Expr]| inner.iter().map(one).collect();
        match expression {
            _ if depth == DEEPEST => Term::Other,
            Expr::Name(name) => Term::Name(vec![name.id.to_string()]),
            Expr::Attribute(member) => match one(&member.value) {
                Term::Name(names) => Term::Name([names, vec![member.attr.to_string()]].concat()),
                owner => Term::Member(Box::new(owner), member.attr.to_string()),
            },
            Expr::StringLiteral(text) => Term::Text(text.value.to_str().to_owned()),
            Expr::NumberLiteral(_) => Term::Number(self.source.of(expression).to_owned()),
            Expr::UnaryOp(signed) if signed.operand.is_number_literal_expr() => {
                Term::Number(self.source.of(signed).to_owned())
            }
            Expr::BooleanLiteral(flag) => Term::Bool(flag.value),
            Expr::NoneLiteral(_) => Term::None,
            Expr::EllipsisLiteral(_) => Term::Ellipsis,
            Expr::Subscript(generic) => {
                let arguments =
                    generic.slice.as_tuple_expr().map_or(std::slice::from_ref(&*generic.slice), |it| &it.elts);
                Term::Subscript(Box::new(one(&generic.value)), all(arguments))
            }
            Expr::Call(call) => Term::Call(Rc::new(Call {
                callee: one(&call.func),
                positional: all(&call.arguments.args),
                named: self.keywords(&call.arguments, depth),
                line: self.source.line(call.func.end()),
            })),
            Expr::Await(awaited) => one(&awaited.value),
            Expr::List(list) => Term::List(all(&list.elts)),
            Expr::Tuple(tuple) => Term::List(all(&tuple.elts)),
            Expr::Set(set) => Term::List(all(&set.elts)),
            Expr::Starred(starred) => Term::Starred(Box::new(one(&starred.value))),
            Expr::Dict(dict) => Term::Dict(
                dict.items.iter().map(|it| (it.key.as_ref().map(one).unwrap_or_default(), one(&it.value))).collect(),
            ),
            Expr::BinOp(both) if both.op == Operator::BitOr => Term::Union(vec![one(&both.left), one(&both.right)]),
            Expr::BinOp(both) if both.op == Operator::Add => Term::Sum(vec![one(&both.left), one(&both.right)]),
            Expr::Compare(test) if matches!(*test.ops, [CmpOp::Eq | CmpOp::In]) => {
                Term::Matches(Box::new([one(&test.left), one(&test.comparators[0])]))
            }
            _ => Term::Other,
        }
    }

    fn decorators(&mut self, decorators: &[ast::Decorator]) -> Vec<Term> {
        let terms: Vec<Term> = decorators.iter().map(|decorator| self.term(&decorator.expression)).collect();
        self.outline.calls.extend(terms.iter().filter_map(Term::call).cloned());
        terms
    }

    fn block(&mut self, statements: &[Stmt], depth: u32) -> Block {
        let mut block = Block::default();
        self.add_all(&mut block, statements, depth);
        block
    }

    fn add_all(&mut self, block: &mut Block, statements: &[Stmt], depth: u32) {
        for statement in statements.iter().filter(|_| depth < DEEPEST) {
            self.add(block, statement, depth + 1);
        }
    }

    /// Reads a block that runs only under some conditions.
    fn add_under(&mut self, block: &mut Block, conditions: &[(Term, bool)], statements: &[Stmt], depth: u32) {
        let outer = self.conditions.len();
        self.conditions.extend_from_slice(conditions);
        self.add_all(block, statements, depth);
        self.conditions.truncate(outer);
    }

    fn add(&mut self, block: &mut Block, statement: &Stmt, depth: u32) {
        let line = self.line(statement);
        let mut bind =
            |name: &str, line: u32, bound: Bound| block.bindings.push(Binding { name: name.to_owned(), line, bound });
        let mut assign = |target: &Expr, annotation: Option<Term>, value: Option<Term>| {
            if let Expr::Name(name) = target {
                bind(&name.id, line, Bound::Variable(Variable { annotation, value }));
            }
        };
        match statement {
            Stmt::Assign(it) => it.targets.iter().for_each(|target| assign(target, None, Some(self.term(&it.value)))),
            Stmt::AnnAssign(it) => {
                assign(&it.target, Some(self.term(&it.annotation)), it.value.as_deref().map(|it| self.term(it)))
            }
            Stmt::AugAssign(it) => assign(&it.target, None, Some(Term::Other)),
            Stmt::TypeAlias(it) => assign(&it.name, None, Some(self.term(&it.value))),
            Stmt::Import(import) => {
                for alias in &import.names {
                    let top = alias.name.split('.').next().unwrap_or_default();
                    let module = if alias.asname.is_some() { alias.name.as_str() } else { top };
                    bind(alias.asname.as_deref().unwrap_or(top), line, Bound::Import(module.to_owned(), None));
                }
            }
            Stmt::ImportFrom(import) => {
                let module = ".".repeat(import.level as usize) + import.module.as_deref().unwrap_or("");
                for alias in &import.names {
                    let bound = Bound::Import(module.clone(), Some(alias.name.to_string()));
                    bind(alias.asname.as_ref().unwrap_or(&alias.name), line, bound);
                }
            }
            Stmt::ClassDef(class) => bind(&class.name, self.line(&class.name), Bound::Class(self.class(class, depth))),
            Stmt::FunctionDef(it) => bind(&it.name, self.line(&it.name), Bound::Function(self.function(it, depth))),
            Stmt::Expr(alone) => self.outline.calls.extend(self.term(&alone.value).call().cloned()),
            Stmt::Return(it) => {
                block.returned.extend(it.value.as_deref().map(|value| (self.conditions.clone(), self.term(value))))
            }
            Stmt::If(branches) => {
                let others = branches.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body));
                let mut conditions: Vec<(Term, bool)> = Vec::new();
                for (test, body) in [(Some(&*branches.test), &branches.body)].into_iter().chain(others) {
                    conditions.iter_mut().for_each(|(_, holds)| *holds = false);
                    conditions.extend(test.map(|test| (self.term(test), true)));
                    self.add_under(block, &conditions, body, depth);
                }
            }
            Stmt::Try(attempt) => self.add_all(block, &attempt.body, depth),
            Stmt::With(context) => self.add_all(block, &context.body, depth),
            Stmt::For(each) => self.add_under(block, &[(Term::Other, true)], &each.body, depth),
            Stmt::Match(cases) => {
                cases.cases.iter().for_each(|case| self.add_under(block, &[(Term::Other, true)], &case.body, depth))
            }
            _ => {}
        }
    }

    fn class(&mut self, class: &ast::StmtClassDef, depth: u32) -> Rc<Class> {
        let arguments = class.arguments.as_deref();
        let class = Rc::new(Class {
            file: self.file,
            offset: class.name.start().to_u32(),
            line: self.line(&class.name),
            bases: class.bases().iter().map(|base| self.term(base)).collect(),
            keywords: arguments.map(|arguments| self.keywords(arguments, 0)).unwrap_or_default(),
            decorators: self.decorators(&class.decorator_list),
            type_parameters: class
                .type_params
                .iter()
                .flat_map(|all| all.iter())
                .map(|it| it.name().to_string())
                .collect(),
            body: self.block(&class.body, depth).bindings,
        });
        self.outline.classes.push(class.clone());
        class
    }

    fn function(&mut self, function: &ast::StmtFunctionDef, depth: u32) -> Rc<Function> {
        let parameter = |parameter: &ast::ParameterWithDefault| Binding {
            name: parameter.name().to_string(),
            line: self.line(parameter),
            bound: Bound::Variable(Variable {
                annotation: parameter.annotation().map(|annotation| self.term(annotation)),
                value: parameter.default().map(|default| self.term(default)),
            }),
        };
        let parameters = function.parameters.iter_non_variadic_params().map(parameter).collect();
        let outer = std::mem::take(&mut self.conditions);
        let function = Rc::new(Function {
            file: self.file,
            offset: function.name.start().to_u32(),
            line: self.line(&function.name),
            decorators: self.decorators(&function.decorator_list),
            parameters,
            returns: function.returns.as_deref().map(|returns| self.term(returns)),
            body: self.block(&function.body, depth),
            touches_fields: self.source.of(function).contains("fields"),
        });
        self.conditions = outer;
        self.outline.functions.push(function.clone());
        function
    }
}
