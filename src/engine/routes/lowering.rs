//! Helpers for lowering (translating a syntax tree into a `Program`) that all languages share, with limits on depth and
//! size.

use std::cell::Cell;

use tree_sitter::Node;
use xxhash_rust::xxh3::xxh3_64;

use super::program::{Expr, Item, Operator, Pattern, Step, Word};

const MAX_DEPTH: u32 = 96;
const MAX_ITEMS: usize = 4096;
/// A longer string cannot be a path, so only its digest is kept.
const MAX_TEXT: usize = 1024;

/// One link of a chain such as `a.b(c)`: the node to its left, and the member access, index or call applied to it.
pub type Link<'t> = (Node<'t>, Option<Step>);

/// A file's text, and the current nesting depth of its lowering.
pub struct Reading<'s> {
    source: &'s str,
    depth: Cell<u32>,
}

impl<'s> Reading<'s> {
    pub fn of(source: &'s str) -> Self {
        Self { source, depth: Cell::new(0) }
    }
}

pub trait Lowering {
    fn reading(&self) -> &Reading<'_>;

    /// Lowers a node that is not part of a chain of member accesses and calls.
    fn construct(&self, node: Node) -> Expr;

    fn link<'t>(&self, node: Node<'t>) -> Option<Link<'t>>;

    fn lower(&self, node: Node) -> Expr {
        self.nested(|| {
            let (mut base, mut steps) = (node, Vec::new());
            while let Some((inner, step)) = self.link(base) {
                if steps.len() == MAX_ITEMS {
                    return Expr::Cut;
                }
                steps.extend(step);
                base = inner;
            }
            steps.into_iter().rev().fold(self.construct(base), |chain, step| chain.then(start(node), step))
        })
        .unwrap_or(Expr::Cut)
    }

    /// Runs `lower` one nesting level deeper. Returns `None` at the depth limit.
    fn nested<T>(&self, lower: impl FnOnce() -> T) -> Option<T> {
        let depth = self.reading().depth.get();
        if depth == MAX_DEPTH {
            return None;
        }
        self.reading().depth.set(depth + 1);
        let lowered = lower();
        self.reading().depth.set(depth);
        Some(lowered)
    }

    fn text(&self, node: Node) -> &str {
        self.reading().source.get(node.byte_range()).unwrap_or("")
    }

    fn word(&self, node: Node) -> Word {
        self.text(node).into()
    }

    fn text_of(&self, node: Node, name: &str) -> &str {
        field(node, name).map_or("", |child| self.text(child))
    }

    fn lower_field(&self, node: Node, name: &str) -> Expr {
        field(node, name).map_or(Expr::Unknown, |child| self.lower(child))
    }

    fn lower_first(&self, node: Node) -> Expr {
        first(node).map_or(Expr::Null, |child| self.lower(child))
    }

    fn lower_children(&self, node: Node) -> Vec<Expr> {
        children(node).into_iter().map(|child| self.lower(child)).collect()
    }

    fn binding(&self, name: Node) -> Pattern {
        Pattern::Name(self.word(name), start(name))
    }

    /// The place that an assignment to `a.b` or `a[b]` writes to.
    fn place(&self, node: Node) -> Pattern {
        let Expr::Chain(at, base, mut steps) = self.lower(node) else { return Pattern::Ignored };
        let key = match steps.pop() {
            Some(Step::Member(name)) => Expr::Text(name),
            Some(Step::Index(key)) => key,
            _ => return Pattern::Ignored,
        };
        Pattern::Member(Box::new([Expr::Chain(at, base, steps), key]))
    }

    fn items(&self, node: Node, item: impl Fn(Node) -> Item) -> Vec<Item> {
        let nodes = children(node);
        let mut items: Vec<Item> = nodes.iter().take(MAX_ITEMS).map(|&child| item(child)).collect();
        if nodes.len() > MAX_ITEMS {
            items.push(Item::Spread(Expr::Cut));
        }
        items
    }

    fn number(&self, node: Node) -> Expr {
        self.text(node).parse().map_or_else(|_| Expr::Other(self.word(node), Vec::new()), Expr::Number)
    }

    /// Lowers a binary operation: a node with the fields `left`, `operator` and `right`.
    fn binary(&self, node: Node) -> Expr {
        let is_sum = |inner: Node| inner.kind() == node.kind() && self.text_of(inner, "operator") == "+";
        if !is_sum(node) {
            let [left, right] = ["left", "right"].map(|side| self.lower_field(node, side));
            return Expr::binary(self.text_of(node, "operator"), left, right);
        }
        // Flatten a long sum, so that each term does not add a nesting level.
        let (mut rest, mut terms) = (Some(node), Vec::new());
        while let Some(sum) = rest.filter(|rest| is_sum(*rest)) {
            if terms.len() == MAX_ITEMS {
                return Expr::Cut;
            }
            terms.push(self.lower_field(sum, "right"));
            rest = field(sum, "left");
        }
        terms.extend(rest.map(|first| self.lower(first)));
        terms.reverse();
        Expr::Operation(Operator::Add, terms)
    }

    /// Lowers a construct that the interpreter does not model, keeping its children because they may still matter.
    fn other(&self, node: Node) -> Expr {
        Expr::Other(node.kind().into(), self.lower_children(node))
    }
}

pub fn field<'t>(node: Node<'t>, name: &str) -> Option<Node<'t>> {
    node.child_by_field_name(name)
}

pub fn fields<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

/// The named children, without comments.
pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra() || child.is_error()).collect()
}

pub fn first(node: Node) -> Option<Node> {
    node.named_children(&mut node.walk()).find(|child| !child.is_extra())
}

/// The first child of a kind, which may be a keyword.
pub fn child<'t>(node: Node<'t>, kind: &str) -> Option<Node<'t>> {
    node.children(&mut node.walk()).find(|child| child.kind() == kind)
}

pub fn start(node: Node) -> u32 {
    node.start_byte() as u32
}

pub fn line(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

pub fn literal(text: &str) -> Expr {
    if text.len() > MAX_TEXT {
        return Expr::Other(format!("{:x}", xxh3_64(text.as_bytes())).into(), Vec::new());
    }
    Expr::text(text)
}

/// Resolves the escapes that occur in paths and patterns (backslash, slash and quotes). Others stay as written.
pub fn unescaped(text: &str) -> Expr {
    let (mut plain, mut characters) = (String::new(), text.chars().peekable());
    while let Some(character) = characters.next() {
        let escaped = (character == '\\').then(|| characters.next_if(|next| "\\/'\"`".contains(*next))).flatten();
        plain.push(escaped.unwrap_or(character));
    }
    literal(&plain)
}

pub fn template(mut parts: Vec<Expr>) -> Expr {
    match parts.as_slice() {
        [] => Expr::text(""),
        [Expr::Text(_)] => parts.remove(0),
        _ => Expr::Operation(Operator::Join, parts),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::super::program::Program;
    use crate::engine::languages::{LANGUAGES, recognise};
    use crate::engine::model::{ParseLimits, RepoPath};

    const FILES: [&str; 6] = ["a.py", "a.js", "a.ts", "a.go", "A.java", "a.rs"];
    const TOKENS: &str = "( ) [ ] { } . , ; : :: = := => @ * ... ! + \" ' ` \\ \n é a App 1 \"/x\" def class func fn impl use \
                          import from export if else for in return switch case match var const type struct format!";

    fn lower(file: &str, text: &str) -> Program {
        let (language, grammar) = recognise(&RepoPath::new(file)).unwrap();
        LANGUAGES[language].web().unwrap().lower(&grammar.parse(text, ParseLimits::default()).unwrap(), text)
    }

    #[test]
    fn nesting_of_any_depth_is_cut() {
        let call = format!("{}{}", "f(".repeat(20_000), ")".repeat(20_000));
        let blocks = format!("{}{}", "{".repeat(20_000), "}".repeat(20_000));
        let sum = "1 + ".repeat(20_000);
        for (file, text) in [
            ("a.py", call.clone()),
            ("a.ts", blocks.clone()),
            ("a.go", format!("package a\nvar x = {call}")),
            ("A.java", format!("class A {{ int x = {sum}1; }}")),
            ("a.rs", format!("fn a() {blocks}")),
        ] {
            assert!(format!("{:?}", lower(file, &text)).contains("Cut"), "{file}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_lowers_to_a_program_that_survives_the_cache(
            tokens in prop::collection::vec(prop::sample::select(TOKENS.split(' ').collect::<Vec<_>>()), 0..40),
        ) {
            for file in FILES {
                let program = lower(file, &tokens.join(" "));
                prop_assert_eq!(postcard::from_bytes(&postcard::to_stdvec(&program).unwrap()), Ok(program));
            }
        }
    }
}
