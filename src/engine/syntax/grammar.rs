//! Parses text within limits on size and time, and classifies a grammar's node kinds.

use std::cell::RefCell;
use std::ops::{ControlFlow, Range};
use std::sync::OnceLock;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::extract::{Typing, Walk};
use super::facts::Facts;
use super::libraries::Libraries;
use crate::engine::model::ParseLimits;

/// Why a source file has no facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Unreadable {
    #[error("it is over the size limit for source files (SPRAG_MAX_SOURCE_MB)")]
    TooLarge,
    #[error("parsing it took too long (SPRAG_MAX_PARSE_SECONDS)")]
    TooSlow,
    #[error("it is nested too deeply")]
    TooDeep,
    #[error("it is minified")]
    Minified,
    #[error("it is not text")]
    Binary,
}

/// The node kinds that play the same part in every language.
pub(crate) struct Syntax {
    pub comments: &'static [&'static str],
    /// Names that are looked up in a scope.
    pub identifiers: &'static [&'static str],
    /// Member accesses: the kind, the field of the receiver, and the field of the member.
    pub members: &'static [(&'static str, &'static str, &'static str)],
    /// Calls: the kind and the field of the callee.
    pub calls: &'static [(&'static str, &'static str)],
    pub strings: &'static [&'static str],
    /// Nodes whose whole text is hashed, since their children do not cover all of it.
    pub verbatim: &'static [&'static str],
    /// Nodes whose `body` runs later, or never.
    pub functions: &'static [&'static str],
    /// Nodes and tokens that formatters add and remove.
    pub layout: &'static [&'static str],
    /// Whether a method sees the other members of its type by their bare names.
    pub sees_members: bool,
    /// Whether strings such as `"shop.cart.total"` commonly name code.
    pub names_code_in_strings: bool,
    pub libraries: &'static Libraries,
    /// How types are declared. `None` if another parser reads them, or if Sprag reads no routes in the language.
    pub typing: Option<&'static Typing>,
}

/// What one node kind is.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub name: &'static str,
    pub is_named: bool,
    pub is_comment: bool,
    pub is_identifier: bool,
    pub is_string: bool,
    pub is_verbatim: bool,
    pub is_function: bool,
    pub is_layout: bool,
    pub has_typing: bool,
    pub member_fields: Option<(u16, u16)>,
    pub callee_field: Option<u16>,
    /// The grammar's numbers for these fields. Looking one up by name is slow.
    pub body_field: u16,
    pub name_field: u16,
}

impl Kind {
    pub const ERROR: Self = Self {
        name: "ERROR",
        is_named: true,
        is_comment: false,
        is_identifier: false,
        is_string: false,
        is_verbatim: false,
        is_function: false,
        is_layout: false,
        has_typing: false,
        member_fields: None,
        callee_field: None,
        body_field: u16::MAX,
        name_field: u16::MAX,
    };
}

/// A language's callback for the constructs that [`Syntax`] cannot describe. It is called for each named node, parents
/// first.
pub(crate) type NodeVisitor = for<'t> fn(&mut Walk<'t>, Node<'t>, &'static str);

/// How a text's facts are found.
#[derive(Clone, Copy)]
pub(crate) enum Extractor {
    NodeVisitor(NodeVisitor),
    OwnParser(fn(&str, ParseLimits) -> Result<Facts, Unreadable>),
}

pub struct Grammar {
    pub name: &'static str,
    pub(crate) syntax: &'static Syntax,
    pub(crate) extractor: Extractor,
    load: fn() -> tree_sitter::Language,
    /// Rewrites syntax that is newer than the grammar as older syntax of the same length.
    repair: Option<fn(&str) -> String>,
    kinds: OnceLock<Vec<Kind>>,
}

/// A syntax tree, and the bytes of the lines that were rewritten to get it.
pub(crate) struct Repaired {
    pub tree: Tree,
    pub lines: Vec<Range<usize>>,
}

fn error_ranges(tree: &Tree) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    let mut pending = Vec::from_iter(Some(tree.root_node()).filter(Node::has_error));
    while let Some(node) = pending.pop() {
        let before = pending.len();
        pending.extend(node.children(&mut node.walk()).filter(Node::has_error));
        if node.is_error() || pending.len() == before {
            ranges.push(node.byte_range());
        }
    }
    ranges
}

/// Overwrites the first group of each match with spaces, and keeps its line breaks.
pub(crate) fn blanked(text: &str, pattern: &regex::Regex) -> String {
    let mut text_after = text.to_owned();
    for group in pattern.captures_iter(text).filter_map(|found| found.get(1)) {
        let spaces: String = group.as_str().bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect();
        text_after.replace_range(group.range(), &spaces);
    }
    text_after
}

thread_local! {
    static PARSER: RefCell<Parser> = RefCell::new(Parser::new());
}

impl Grammar {
    pub(crate) const fn new(
        name: &'static str,
        load: fn() -> tree_sitter::Language,
        syntax: &'static Syntax,
        extractor: Extractor,
    ) -> Self {
        Self { name, syntax, extractor, load, repair: None, kinds: OnceLock::new() }
    }

    pub(crate) const fn repaired_by(mut self, repair: fn(&str) -> String) -> Self {
        self.repair = Some(repair);
        self
    }

    /// The tree may hold error nodes, and may be nested to any depth.
    pub fn parse(&self, text: &str, limits: ParseLimits) -> Result<Tree, Unreadable> {
        Ok(self.parse_and_repair(text, limits)?.tree)
    }

    /// Repairs as little as it can: first only the lines that have errors, and then the whole text.
    pub(crate) fn parse_and_repair(&self, text: &str, limits: ParseLimits) -> Result<Repaired, Unreadable> {
        let mut best = Repaired { tree: self.parse_as_it_is(text, limits)?, lines: Vec::new() };
        let Some(repair) = self.repair.filter(|_| best.tree.root_node().has_error()) else { return Ok(best) };
        let repaired = repair(text);
        let mut changed = Vec::new();
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            let bytes = start..start + line.len();
            start = bytes.end;
            if repaired.get(bytes.clone()).is_some_and(|new| new != line) {
                changed.push(bytes);
            }
        }
        let errors = error_ranges(&best.tree);
        let mut faulty = changed.clone();
        faulty.retain(|line| errors.iter().any(|error| error.start < line.end && line.start <= error.end));
        let mut fewest = errors.len();
        for lines in [faulty, changed] {
            if fewest == 0 || lines.len() == best.lines.len() {
                continue;
            }
            let mut text = text.to_owned();
            lines.iter().for_each(|line| text.replace_range(line.clone(), &repaired[line.clone()]));
            let tree = self.parse_as_it_is(&text, limits)?;
            let count = error_ranges(&tree).len();
            if count < fewest {
                fewest = count;
                best = Repaired { tree, lines };
            }
        }
        Ok(best)
    }

    fn parse_as_it_is(&self, text: &str, limits: ParseLimits) -> Result<Tree, Unreadable> {
        if text.len() as u64 > limits.bytes {
            return Err(Unreadable::TooLarge);
        }
        let start = Instant::now();
        let mut in_time = |_: &ParseState| {
            if start.elapsed() < limits.time { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        PARSER.with_borrow_mut(|parser| {
            parser.set_language(&(self.load)()).expect("the grammars match the tree-sitter version");
            parser.reset();
            let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
            let options = ParseOptions::new().progress_callback(&mut in_time);
            parser.parse_with_options(&mut read, None, Some(options)).ok_or(Unreadable::TooSlow)
        })
    }

    pub(crate) fn kind(&self, node: Node) -> &Kind {
        self.kinds.get_or_init(|| self.classify_kinds()).get(usize::from(node.kind_id())).unwrap_or(&Kind::ERROR)
    }

    fn classify_kinds(&self) -> Vec<Kind> {
        let (language, syntax): (&'static tree_sitter::Language, _) = (Box::leak(Box::new((self.load)())), self.syntax);
        let field = |name: &str| language.field_id_for_name(name).map_or(u16::MAX, u16::from);
        let (body_field, name_field) = (field("body"), field("name"));
        let classify = |id: u16| {
            let (name, is_named) = (language.node_kind_for_id(id).unwrap_or_default(), language.node_kind_is_named(id));
            let among = |kinds: &[&str]| is_named && kinds.contains(&name);
            Kind {
                name,
                is_named,
                is_comment: among(syntax.comments),
                is_identifier: among(syntax.identifiers),
                is_string: among(syntax.strings),
                is_verbatim: among(syntax.verbatim),
                is_function: among(syntax.functions),
                is_layout: syntax.layout.contains(&name) || [",", ";", "(", ")"].contains(&name),
                has_typing: is_named && syntax.typing.is_some_and(|typing| typing.reads(name)),
                member_fields: (syntax.members.iter().find(|member| among(&[member.0])))
                    .map(|(_, receiver, member)| (field(receiver), field(member))),
                callee_field: syntax.calls.iter().find(|call| among(&[call.0])).map(|(_, callee)| field(callee)),
                body_field,
                name_field,
            }
        };
        (0..language.node_kind_count() as u16).map(classify).collect()
    }
}
