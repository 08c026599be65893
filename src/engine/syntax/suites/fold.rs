//! Folds (merges) tests that differ only in literals into one parametrised test, which each dialect writes in its own
//! style. The original tests are called the members of the fold.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::removal::{line_start, lines_of};
use super::{Check, Item, Node, NodeKind, Replacement, Role, SuiteFile, Value, replace};
use crate::engine::model::words::words;

pub struct FoldRequest<'a> {
    pub file: &'a SuiteFile,
    /// The indices of the tests to fold among the file's items, in order. The folded test replaces the first.
    pub members: &'a [usize],
    /// The test runner's name, as its adapter gives it.
    pub runner: &'a str,
    /// The names that other folds in this file have used. The new test's name is added.
    pub taken: &'a mut FxHashSet<String>,
    /// Returns the name of the parameter that an argument is passed to, if the called function can be found.
    pub parameter_of: &'a dyn Fn(Node) -> Option<String>,
}

/// One parameter of the folded test. Literals that have equal values in every member share a column.
pub struct Column<'a> {
    pub name: String,
    /// One for each member.
    pub values: Vec<Node<'a>>,
    /// The byte ranges of its literals in the first member.
    places: Vec<Range<usize>>,
}

pub struct Fold<'a> {
    pub file: &'a SuiteFile,
    pub members: Vec<&'a Item>,
    pub columns: Vec<Column<'a>>,
    /// The lower-case words of the new test's name, without "test". The name is unique in the file.
    pub words: Vec<String>,
    pub runner: &'a str,
    /// The indentation of the first member's line.
    pub indent: &'a str,
    /// One more level of indentation.
    pub step: &'a str,
}

pub struct Folded {
    /// The new test's text. It starts at the first member's first character, and has `\n` between lines.
    pub text: String,
    /// Lines to add elsewhere, such as imports, each with its offset.
    pub additions: Vec<(usize, String)>,
}

/// Returns the edits that replace the first member with the folded test. The caller must remove the other members.
pub fn fold(request: FoldRequest) -> Result<Vec<Replacement>, &'static str> {
    let (file, text) = (request.file, &request.file.tree.text);
    let members: Vec<&Item> = request.members.iter().map(|&at| &file.items[at]).collect();
    let bodies: Option<Vec<Node>> = members.iter().map(|item| Some(file.node(item.body?))).collect();
    let bodies = bodies.ok_or("a member has no body")?;
    let comments = |item: &Item| Some(file.tree.comments_in(lines_of(file, item.bytes.clone())?).collect::<Vec<_>>());
    if members.iter().any(|item| comments(item).is_none() || comments(item) != comments(members[0])) {
        return Err("the members have comments of their own, which a table would lose");
    }
    if bodies.iter().flat_map(|body| body.all()).any(|node| node.is_literal() && node.text().contains('\n')) {
        return Err("a literal spans several lines, and reads better where it is");
    }
    let (start, first_line) = (members[0].bytes.start, line_start(text, members[0].bytes.start));
    let indent = &text[first_line..start];
    let inner = text[members[0].bytes.clone()].lines().skip(1).filter_map(|line| line.strip_prefix(indent));
    let step =
        inner.map(|line| &line[..line.len() - line.trim_start().len()]).find(|step| step.starts_with([' ', '\t']));
    let columns = columns(file, members[0], &bodies, request.parameter_of)?;
    let words = name(file, &members, &columns, request.taken);
    let bytes = members[0].bytes.clone();
    let fold = Fold { file, members, columns, words, runner: request.runner, indent, step: step.unwrap_or("    ") };
    let folded = file.dialect.fold(&fold)?;
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let additions = folded.additions.into_iter().map(|(at, text)| (at..at, text));
    let edits = additions.chain([(bytes, folded.text)]);
    Ok(edits.map(|(bytes, text)| Replacement { bytes, text: text.replace('\n', ending) }).collect())
}

fn columns<'a>(
    file: &SuiteFile,
    first: &Item,
    bodies: &[Node<'a>],
    parameter_of: &dyn Fn(Node) -> Option<String>,
) -> Result<Vec<Column<'a>>, &'static str> {
    let literals: Vec<Vec<Node>> =
        bodies.iter().map(|body| body.all().filter(|at| at.is_literal()).collect()).collect();
    if literals.iter().any(|own| own.len() != literals[0].len()) {
        return Err("the members differ in more than literals");
    }
    // Avoid the names of the file's definitions: a parameter would override a fixture of the same name, for other
    // fixtures too.
    let defined = file.items.iter().map(|item| item.name.as_str());
    let in_use: FxHashSet<&str> =
        file.node(first.whole).all().filter(|at| at.is_name()).map(Node::text).chain(defined).collect();
    let mut columns: Vec<Column> = Vec::new();
    for (at, &literal) in literals[0].iter().enumerate() {
        let values: Vec<Node> = literals.iter().map(|own| own[at]).collect();
        let is_same = |column: &&mut Column| column.values.iter().zip(&values).all(|(a, b)| a.text() == b.text());
        if values.iter().all(|value| (value.node_kind(), value.unquoted()) == (literal.node_kind(), literal.unquoted()))
        {
            continue;
        } else if !is_replaceable(literal) {
            return Err("a literal that differs stands where no variable can");
        } else if let Some(column) = columns.iter_mut().find(is_same) {
            column.places.push(literal.bytes());
            continue;
        }
        // The generated code uses these names itself.
        let is_usable =
            |name: &String| name.len() > 1 && !["name", "title", "cases", "tc", "request"].contains(&name.as_str());
        let stem = parameter_of(literal).filter(is_usable).unwrap_or_else(|| column_name(file, literal));
        let names = (1..).map(|count| if count == 1 { stem.clone() } else { format!("{stem}{count}") });
        let is_free = |name: &String| !in_use.contains(name.as_str()) && columns.iter().all(|at| at.name != *name);
        let name = names.into_iter().find(is_free).unwrap_or_default();
        columns.push(Column { name, values, places: vec![literal.bytes()] });
    }
    match columns.len() {
        0 => Err("the members do not differ"),
        1..=6 => Ok(columns),
        _ => Err("the table would have more than six columns, and be harder to read than the tests"),
    }
}

/// Whether a variable can replace the literal. In some places, such as a pattern or an object key, it would parse but
/// mean something else.
fn is_replaceable(literal: Node) -> bool {
    let is_closed = |around: Node| {
        let kind = around.grammar_kind();
        kind.ends_with("pattern") || kind.starts_with("jsx") || ["concatenated_string", "literal_type"].contains(&kind)
    };
    let is_bare_key = literal.field() == "key"
        && literal.parent().and_then(Node::parent).is_some_and(|at| at.grammar_kind() == "object");
    let is_receiver_of_tag = literal.field() == "arguments";
    let is_cast = literal.parent().is_some_and(|at| at.grammar_kind() == "as_expression");
    !is_bare_key && !is_receiver_of_tag && !is_cast && !literal.ancestors().any(is_closed)
}

/// Names a column `expected` or `value`, combined with the literal's key, variable or member: `expectedLength`,
/// `start_value`.
fn column_name(file: &SuiteFile, literal: Node) -> String {
    let is_decisive = |at: &Node| at.node_kind() == NodeKind::Call || Check::of(*at, file.dialect).is_some();
    let compared = literal.ancestors().find(is_decisive).and_then(|at| match Check::of(at, file.dialect)? {
        Check::Equal(left, right) => Some(if left.contains(literal) { right } else { left }),
        _ => None,
    });
    let holder = literal.parent().filter(|parent| parent.value() == Some(literal));
    let key = holder.and_then(|holder| holder.parts().next()).map(|key| key.unquoted().1);
    let subject = key.or(compared.filter(|other| other.node_kind() == NodeKind::Member).map(Node::last_name));
    let is_plain = |name: &&str| name.len() <= 20 && name.is_ascii() && name.starts_with(char::is_alphabetic);
    let subject = words(subject.filter(is_plain).unwrap_or_default()).map(str::to_lowercase);
    let mut parts: Vec<String> = subject.filter(|word| !["expected", "value"].contains(&word.as_str())).collect();
    match compared {
        Some(_) => parts.insert(0, "expected".into()),
        None => parts.push("value".into()),
    }
    match file.dialect.rules().has_camel_case {
        true => parts[0].clone() + &capitalised(&parts[1..]),
        false => parts.join("_"),
    }
}

fn capitalised(words: &[String]) -> String {
    let capitalised = |word: &String| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    words.iter().map(capitalised).collect()
}

/// Names the folded test after the words that all members' names begin with, or else after the function that they call.
fn name(file: &SuiteFile, members: &[&Item], columns: &[Column], taken: &mut FxHashSet<String>) -> Vec<String> {
    let lower =
        |name: &str| -> Vec<String> { words(name).map(str::to_lowercase).skip_while(|at| at == "test").collect() };
    let mut shared = lower(&members[0].name);
    for member in members {
        shared.truncate(shared.iter().zip(lower(&member.name)).take_while(|(a, b)| *a == b).count());
    }
    while shared
        .last()
        .is_some_and(|word| word.len() < 3 || ["for", "with", "the", "and", "when"].contains(&word.as_str()))
    {
        shared.pop();
    }
    if shared.is_empty() {
        let calls = columns
            .iter()
            .flat_map(|column| column.values[0].ancestors())
            .filter(|at| at.node_kind() == NodeKind::Call);
        let is_subject = |call: &Node| Check::of(*call, file.dialect).is_none() && !Check::is_named(call.last_name());
        shared = lower(calls.into_iter().find(is_subject).map_or("", Node::last_name));
    }
    let is_in_file = |name: &[String]| {
        let others = file.items.iter().filter(|item| !members.iter().any(|member| member.whole == item.whole));
        others.into_iter().any(|item| item.role == Role::Test && lower(&item.name) == name)
    };
    if shared.is_empty() || is_in_file(&shared) {
        shared.push("cases".into());
    }
    let numbered = |count| shared.iter().cloned().chain((count > 1).then(|| format!("{count}"))).collect::<Vec<_>>();
    (1..).map(numbered).find(|name| !is_in_file(name) && taken.insert(name.concat())).unwrap_or_default()
}

impl<'a> Fold<'a> {
    pub fn first(&self) -> &'a Item {
        self.members[0]
    }

    /// Returns these bytes of the first member, with each column's literals replaced by a variable, and all lines but
    /// the first indented by `steps` more levels.
    pub fn rewrite(&self, bytes: Range<usize>, steps: usize, variable: impl Fn(&str) -> String) -> String {
        let places = self.columns.iter().flat_map(|column| column.places.iter().map(move |place| (column, place)));
        let edits = places.filter(|(_, place)| bytes.contains(&place.start)).map(|(column, place)| Replacement {
            bytes: place.start - bytes.start..place.end - bytes.start,
            text: variable(&column.name),
        });
        let text = replace(&self.file.tree.text[bytes.clone()], edits.collect());
        let deeper =
            |(at, line): (usize, &str)| self.step.repeat(if at == 0 || line.is_empty() { 0 } else { steps }) + line;
        text.lines().enumerate().map(deeper).collect::<Vec<_>>().join("\n")
    }

    pub fn body(&self) -> Node<'a> {
        self.file.node(self.first().body.unwrap_or_default())
    }

    /// Returns each member test with the source text of its literals, one for each column.
    pub fn rows(&self) -> impl Iterator<Item = (&'a Item, Vec<&'a str>)> {
        let values = |at: usize| self.columns.iter().map(|column| column.values[at].text()).collect();
        self.members.iter().enumerate().map(move |(at, &member)| (member, values(at)))
    }

    pub fn column_names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    /// The test's name in Pascal case, such as `ShelfFor`.
    pub fn capitalised_name(&self) -> String {
        capitalised(&self.words)
    }

    /// The quote that most strings of the file have.
    pub fn quote(&self) -> char {
        let count = |quote: char| {
            self.file.tree.root().all().filter(|at| at.is_literal() && at.text().starts_with(quote)).count()
        };
        if count('\'') > count('"') { '\'' } else { '"' }
    }

    /// Joins lines, each indented by its depth relative to the first member, into text that starts where that member
    /// does.
    pub fn lay_out(&self, lines: impl IntoIterator<Item = (usize, String)>) -> String {
        let line = |(depth, text): (usize, String)| match text.is_empty() {
            true => text,
            false => format!("{}{}{text}", self.indent, self.step.repeat(depth)),
        };
        lines.into_iter().map(line).collect::<Vec<_>>().join("\n").trim_start().to_owned()
    }

    /// Formats a row on one line, or with one line for each cell if it would be wider than `width`.
    pub fn row(
        &self,
        depth: usize,
        (open, close): (&str, &str),
        cells: &[String],
        width: usize,
    ) -> Vec<(usize, String)> {
        let line = format!("{open}{}{close},", cells.join(", "));
        if self.indent.len() + depth * self.step.len() + line.chars().count() <= width {
            return vec![(depth, line)];
        }
        let cells = cells.iter().map(|cell| (depth + 1, format!("{cell},")));
        [(depth, open.trim().to_owned())]
            .into_iter()
            .chain(cells)
            .chain([(depth, format!("{},", close.trim()))])
            .collect()
    }
}

impl Column<'_> {
    /// The kind of literal that all its values share, for languages in which the column needs a type.
    pub fn kind(&self) -> Result<Value, &'static str> {
        let is_uniform = self.values.iter().all(|value| value.node_kind() == self.values[0].node_kind());
        match self.values[0].node_kind() {
            NodeKind::Literal(kind) if is_uniform && kind != Value::Null => Ok(kind),
            _ => Err("the values of a column have no type in common"),
        }
    }
}
