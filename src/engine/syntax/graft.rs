//! Copies one test into an older version of its file, together with the imports and helpers that the older version
//! lacks.

use std::collections::BTreeSet;
use std::ops::Range;

use regex::Regex;

use crate::engine::repo::{cut, splice};
use crate::engine::syntax::facts::{Facts, SymbolKind, Traits};

/// One version of a file.
#[derive(Clone, Copy)]
pub struct Version<'a> {
    pub text: &'a str,
    pub facts: &'a Facts,
}

/// Which of a test's helpers are copied along with the test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Helpers {
    Missing,
    MissingOrChanged,
}

impl Version<'_> {
    /// The lines before the first import or definition, such as a package clause.
    pub fn header(&self) -> String {
        let start = |at| match self.facts.symbol(at).kind {
            SymbolKind::Import => Some(self.statement(at).start),
            _ => self.is_named(at).then(|| self.extent(at).start),
        };
        self.lines(&(1..self.facts.children(0).filter_map(start).min().unwrap_or(1)))
    }

    fn lines(&self, lines: &Range<u32>) -> String {
        let text = String::from_utf8_lossy(cut(self.text.as_bytes(), lines));
        format!("{text}{}", if text.ends_with('\n') { "" } else { "\n" })
    }

    fn line(&self, line: u32) -> String {
        self.lines(&(line..line + 1))
    }

    fn end(&self) -> u32 {
        self.text.lines().count() as u32 + 1
    }

    fn symbols(&self) -> Range<u32> {
        1..self.facts.symbols.len() as u32
    }

    fn is_named(&self, symbol: u32) -> bool {
        let symbol = self.facts.symbol(symbol);
        symbol.traits.intersects(Traits::TEST | Traits::SUITE)
            || !matches!(symbol.kind, SymbolKind::Statement | SymbolKind::Callback)
    }

    fn counterpart(&self, other: Version, symbol: u32) -> Option<u32> {
        let name = other.facts.symbol(symbol).name;
        let qualified = other.facts.qualified_name(symbol);
        let mut alike = self.symbols().filter(|&at| self.facts.symbol(at).name == name && self.is_named(at));
        alike.find(|&at| self.facts.qualified_name(at) == qualified)
    }

    /// The symbol's lines. For a callback, the lines of the call that it is passed to.
    fn extent(&self, symbol: u32) -> Range<u32> {
        let own = self.facts.symbol(symbol);
        let around = self.facts.symbol(self.facts.symbol(symbol).parent);
        let is_alone = || self.facts.children(own.parent).count() == 1;
        let is_argument = own.kind == SymbolKind::Callback && around.kind == SymbolKind::Statement && is_alone();
        if is_argument { around.lines.clone() } else { own.lines.clone() }
    }

    /// A type's methods that are written outside of it, as in Go.
    fn methods_apart_from(&self, symbol: u32) -> impl Iterator<Item = u32> {
        let (prefix, lines) = (format!("{}.", self.facts.qualified_name(symbol)), &self.facts.symbol(symbol).lines);
        let is_method = move |&at: &u32| {
            self.facts.symbol(at).kind == SymbolKind::Method && self.facts.qualified_name(at).starts_with(&prefix)
        };
        self.symbols().filter(|&at| !lines.contains(&self.facts.symbol(at).lines.start)).filter(is_method)
    }

    /// The lines of the statement that an import is part of.
    fn statement(&self, import: u32) -> Range<u32> {
        let symbol = self.facts.symbol(import);
        let mut start = self.text[..symbol.bytes.start as usize].matches('\n').count() as u32 + 1;
        let opener = (1..=start).rev().find(|&line| !self.line(line).starts_with(char::is_whitespace));
        start = opener.filter(|&line| self.line(line).trim_end().ends_with('(')).unwrap_or(start);
        let is_whole = |&end: &u32| {
            let text = self.lines(&(start..end));
            text.matches(['(', '{']).count() <= text.matches([')', '}']).count()
        };
        start..(symbol.lines.end..self.end()).find(is_whole).unwrap_or(self.end())
    }

    /// Returns the text of an import statement, with every imported name except this one removed.
    fn import_alone(&self, import: u32) -> String {
        let statement = self.statement(import);
        let own = self.facts.symbol(import);
        let is_beside = |&at: &u32| {
            let other = self.facts.symbol(at);
            other.kind == SymbolKind::Import && other.name != own.name && statement.contains(&other.lines.start)
        };
        let others: Vec<u32> = self.symbols().filter(is_beside).collect();
        let holds = |symbol: u32, line: &u32| self.facts.symbol(symbol).lines.contains(line);
        let is_theirs = |line: &u32| {
            (statement.start + 1..statement.end - 1).contains(line)
                && !holds(import, line)
                && others.iter().any(|&at| holds(at, line))
        };
        let mut text: String = statement.clone().filter(|line| !is_theirs(line)).map(|line| self.line(line)).collect();
        for name in others.iter().map(|&at| self.facts.label(at)).filter(|name| !name.is_empty()) {
            let item = format!(r"(?-u:\b)([\w.]+ as |\w+: )?{}(?-u:\b)", regex::escape(name));
            if let Ok(listed) = Regex::new(&format!(r"(?-u){item}\s*, *|,\s*{item}")) {
                text = listed.replace(&text, "").into_owned();
            }
        }
        text
    }

    /// The line at which to insert new imports.
    fn after_imports(&self) -> u32 {
        let imports = self.facts.children(0).filter(|&at| self.facts.symbol(at).kind == SymbolKind::Import);
        let statements = imports.map(|at| self.statement(at));
        let last = statements.filter(|lines| !self.line(lines.start).starts_with(char::is_whitespace)).last();
        let first_symbol = || self.symbols().next().map_or(self.end(), |at| self.facts.symbol(at).lines.start);
        last.map_or_else(first_symbol, |lines| lines.end)
    }
}

/// Returns the old file with the test replacing its old version, or added at the end of its suite. If the suite is new
/// too, the whole suite is added.
pub fn graft(new: Version, test: u32, old: Version, helpers: Helpers) -> Option<String> {
    let lineage: Vec<u32> = new.facts.lineage(test).filter(|&at| new.is_named(at)).collect();
    let inserted = lineage.iter().rposition(|&at| old.counterpart(new, at).is_none()).unwrap_or(0);
    let (inserted, hosts) = (*lineage.get(inserted)?, &lineage[inserted + 1..]);
    let place = match (old.counterpart(new, inserted), hosts.first()) {
        (Some(former), _) => old.extent(former),
        (None, Some(&host)) => {
            let end = old.facts.children(old.counterpart(new, host)?).map(|at| old.extent(at).end).max()?;
            end..end
        }
        (None, None) => old.end()..old.end(),
    };
    let mut edits = Vec::new();
    for helper in needed_helpers(new, inserted, old, helpers) {
        let symbol = new.facts.symbol(helper);
        if let Some(former) = old.counterpart(new, helper) {
            let (lines, text) = (old.facts.symbol(former).lines.clone(), new.lines(&symbol.lines));
            edits.extend((symbol.kind != SymbolKind::Import && old.lines(&lines) != text).then_some((lines, text)));
            continue;
        }
        let host = hosts.iter().rfind(|&&host| host > symbol.parent).and_then(|&host| old.counterpart(new, host));
        let before = host.map_or(place.start, |host| old.extent(host).start);
        let (line, text) = match symbol.kind {
            SymbolKind::Import if symbol.parent == 0 => (old.after_imports().min(before), new.import_alone(helper)),
            SymbolKind::Import => (before, new.import_alone(helper)),
            _ => (before, new.lines(&symbol.lines)),
        };
        edits.push((line..line, text));
    }
    edits.push((place, new.lines(&new.extent(inserted))));
    edits.sort_by_key(|(lines, _)| (lines.start, lines.end));
    edits.dedup();
    if edits.windows(2).any(|pair| pair[0].0.end > pair[1].0.start) {
        return None;
    }
    let whole = old.lines(&(1..old.end()));
    String::from_utf8(splice(whole.as_bytes(), edits.iter().map(|(lines, text)| (lines.clone(), text.as_bytes())))).ok()
}

/// The helpers and imports that the inserted code needs, directly or indirectly.
fn needed_helpers(new: Version, inserted: u32, old: Version, helpers: Helpers) -> BTreeSet<u32> {
    let scopes: Vec<u32> = new.facts.lineage(inserted).chain([0]).collect();
    let is_offered = |&at: &u32| {
        let symbol = new.facts.symbol(at);
        scopes[1..].contains(&symbol.parent)
            && !scopes.contains(&at)
            && !symbol.traits.intersects(Traits::TEST | Traits::SUITE)
            && new.is_named(at)
            && (helpers == Helpers::MissingOrChanged || old.counterpart(new, at).is_none())
    };
    let mut offered: Vec<u32> = new.symbols().filter(is_offered).collect();
    let mut needed = BTreeSet::new();
    let mut pending = vec![inserted];
    while let Some(user) = pending.pop() {
        let text = new.lines(&new.extent(user));
        let words: BTreeSet<&str> =
            text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|at| !at.is_empty()).collect();
        for helper in offered.extract_if(.., |&mut at| words.contains(new.facts.label(at))) {
            needed.insert(helper);
            if new.facts.symbol(helper).kind != SymbolKind::Import {
                let methods = new.methods_apart_from(helper).filter(|&method| needed.insert(method));
                pending.extend(methods.chain([helper]));
            }
        }
    }
    needed
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::engine::languages::recognise;
    use crate::engine::syntax::extract;

    fn grafted(file: &str, old: &str, new: &str, test: &str) -> String {
        let facts = |text| extract(recognise(&file.into()).unwrap().1, text, Default::default()).unwrap();
        let (old, new) = (Version { text: old, facts: &facts(old) }, Version { text: new, facts: &facts(new) });
        graft(new, new.symbols().rfind(|&at| new.facts.label(at) == test).unwrap(), old, Helpers::Missing).unwrap()
    }

    #[test]
    fn python_gets_the_helpers_and_names_that_the_test_uses_and_no_others() {
        let old = "from shop import fare\n\nclass TestFare:\n    def test_old(self):\n        pass";
        let new = "import json\nfrom shop import fare, later, tax as duty\n\nRATE = duty\n\ndef total():\n    return RATE\n\n\
                   class TestFare:\n    def test_later(self):\n        later(json)\n    def test_new(self):\n        total()\n";
        let wanted = "from shop import fare\nfrom shop import tax as duty\n\nRATE = duty\ndef total():\n    return RATE\n\
                      class TestFare:\n    def test_old(self):\n        pass\n    def test_new(self):\n        total()\n";
        assert_eq!(grafted("test_fare.py", old, new, "test_new"), wanted);
    }

    #[test]
    fn go_gets_an_import_out_of_a_block() {
        let (old, test) = ("package a\n\nimport \"testing\"\n", "func TestNew(t *testing.T) { fmt.Print() }\n");
        let new = format!("package a\n\nimport (\n\t\"fmt\"\n\t\"os\"\n\t\"testing\"\n)\n\n{test}");
        assert_eq!(grafted("a_test.go", old, &new, "TestNew"), format!("{old}import (\n\t\"fmt\"\n)\n{test}"));
    }

    #[test]
    fn javascript_gets_a_new_suite_whole() {
        let (old, suite) = ("import { a } from './a';\n", "describe('b', () => {\n  it('works', () => b());\n});\n");
        let new = format!("import {{ a, b, c }} from './a';\n{suite}");
        assert_eq!(grafted("a.test.js", old, &new, "works"), format!("{old}import {{ b }} from './a';\n{suite}"));
    }

    #[test]
    fn rust_keeps_its_production_code() {
        let file = |value, test| format!("fn a() -> u8 {{ {value} }}\n#[cfg(test)]\nmod tests {{\n{test}}}\n");
        let (before, after) = ("    #[test]\n    fn t() { 1; }\n", "    #[test]\n    fn t() {\n        2;\n    }\n");
        assert_eq!(grafted("lib.rs", &file(1, before), &file(2, after), "t"), file(1, after));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_the_one_test_changes(names in prop::collection::btree_set(0..6u8, 1..6), wanted in 0..6u8) {
            let test = |name: u8, value: u8| format!("def test_{name}():\n    assert {value}\n");
            let old: String = names.iter().map(|&name| test(name, 1)).collect();
            let new: String = (0..6).map(|name| test(name, 2)).collect();
            let text = grafted("test_a.py", &old, &new, &format!("test_{wanted}"));
            prop_assert!(text.contains(&test(wanted, 2)));
            prop_assert_eq!(text.replace(&test(wanted, 2), ""), old.replace(&test(wanted, 1), ""));
        }
    }
}
