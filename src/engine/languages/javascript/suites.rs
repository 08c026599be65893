//! Recognises tests and suites that are declared with `describe`, `it` and `test`, with their modifiers.

use tree_sitter::Node;

use super::extract::{arguments, is_function, parameters};
use crate::engine::syntax::extract::{Walk, unquote};
use crate::engine::syntax::facts::{SymbolKind, Traits};

const PLAIN_MODIFIERS: [&str; 10] =
    ["only", "concurrent", "sequential", "serial", "parallel", "shuffle", "failing", "fails", "skipIf", "runIf"];

/// The traits of the test or suite that a callee such as `it.skip.each(table)` declares.
fn traits_of(walk: &Walk, call: Node) -> Option<Traits> {
    let (mut callee, mut traits) = (call.child_by_field_name("function")?, Traits::empty());
    for _ in 0..8 {
        match callee.kind() {
            "call_expression" => {
                callee = callee.child_by_field_name("function").filter(|inner| inner.kind() == "member_expression")?
            }
            "member_expression" => {
                traits |= match walk.field_text(callee, "property") {
                    "skip" | "todo" | "fixme" => Traits::SKIPPED,
                    "each" | "for" => Traits::OPEN_TITLE,
                    "describe" => Traits::SUITE,
                    modifier => PLAIN_MODIFIERS.contains(&modifier).then(Traits::empty)?,
                };
                callee = callee.child_by_field_name("object")?;
            }
            _ => break,
        }
    }
    let declared = match walk.text(callee) {
        "it" | "test" | "specify" | "fit" if traits.contains(Traits::SUITE) => Traits::SUITE,
        "it" | "test" | "specify" | "fit" => Traits::TEST,
        "xit" | "xtest" | "xspecify" => Traits::TEST | Traits::SKIPPED,
        "describe" | "suite" | "context" | "fdescribe" => Traits::SUITE,
        "xdescribe" | "xcontext" => Traits::SUITE | Traits::SKIPPED,
        _ => return None,
    };
    Some(traits | declared)
}

fn declaration<'t>(walk: &Walk<'t>, call: Node<'t>) -> Option<(Traits, Vec<Node<'t>>)> {
    let mut traits = traits_of(walk, call).filter(|_| call.kind() == "call_expression")?;
    let arguments = arguments(call);
    // In `it.each(table)(title, body)`, only the outer call declares a test.
    let callee = walk.field_text(call, "function");
    if [".each", ".for", ".skipIf", ".runIf"].iter().any(|modifier| callee.ends_with(modifier)) {
        return None;
    }
    match arguments[..] {
        [title] if title.kind().ends_with("string") => traits |= Traits::SKIPPED,
        [body] if is_function(body) => {}
        [] | [_] => return None,
        _ => {}
    }
    Some((traits, arguments))
}

pub fn is_test_or_suite<'t>(walk: &Walk<'t>, expression: Node<'t>) -> bool {
    declaration(walk, expression).is_some()
}

/// Opens the symbol for a test or suite, and says whether the call was one.
pub fn open<'t>(walk: &mut Walk<'t>, call: Node<'t>) -> bool {
    let Some((mut traits, arguments)) = declaration(walk, call).filter(|_| !walk.is_inside(Traits::TEST)) else {
        return false;
    };
    let title = arguments[0];
    let label = match walk.plain_string(title) {
        Some(written) => {
            walk.ignore(title);
            unescape(written)
        }
        None => {
            traits |= Traits::OPEN_TITLE;
            match title.kind() {
                "template_string" => unquote(walk.text(title)).to_owned(),
                _ if is_function(title) => walk.field_text(title, "name").to_owned(),
                // Write a computed title as a template, so that it matches whatever the runner reports.
                _ => format!("${{{}}}", walk.text(title).replace(['{', '}'], "")),
            }
        }
    };
    walk.open(call, SymbolKind::Callback, &label);
    walk.set(traits);
    for &argument in &arguments[1..] {
        if is_function(argument) {
            parameters(walk, argument);
        } else if argument.kind() == "object" {
            walk.mark(argument);
            walk.set(if walk.text(argument).contains("skip: true") { Traits::SKIPPED } else { Traits::empty() });
        }
    }
    true
}

pub fn unescape(written: &str) -> String {
    let (mut title, mut rest) = (String::new(), written);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        title.push_str(plain);
        let mut characters = escaped.chars();
        let (first, after) = (characters.next(), characters.as_str());
        let digits = match first {
            Some('u') if after.starts_with('{') => after.find('}').map(|end| (&after[1..end], end + 1)),
            Some('u') => after.get(..4).map(|digits| (digits, 4)),
            Some('x') => after.get(..2).map(|digits| (digits, 2)),
            _ => None,
        };
        let coded =
            digits.and_then(|(digits, length)| Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length)));
        rest = &after[coded.map_or(0, |(_, length)| length)..];
        title.extend(coded.map(|(character, _)| character).or(match first {
            Some('n') => Some('\n'),
            Some('t') => Some('\t'),
            Some('r') => Some('\r'),
            Some('\n') => None,
            other => other,
        }));
    }
    title + rest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::unescape;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn an_escaped_title_reads_as_the_title(title in "[a-zé書'\"\\\\\n\t{}]{0,20}") {
            prop_assert_eq!(unescape(&title.escape_default().to_string()), title);
        }
    }
}
