//! Extra facts that are needed only for changed files. They are larger than a file's other facts, so they are extracted
//! on demand.

mod bodies;
mod sql;
mod terms;

use serde::{Deserialize, Serialize};

pub use self::bodies::Function;
pub use self::terms::{Term, TermKind};
use super::facts::Facts;
use super::{Grammar, Unreadable};
use crate::engine::model::ParseLimits;

#[derive(Default, Serialize, Deserialize)]
pub struct Details {
    /// In source order, outer ones first.
    pub terms: Vec<Term>,
    /// Sorted by symbol.
    functions: Vec<(u32, Function)>,
}

impl Details {
    pub fn read(
        grammar: &Grammar,
        text: &str,
        facts: &Facts,
        generator_keywords: &[&str],
        limits: ParseLimits,
    ) -> Result<Self, Unreadable> {
        let tree = grammar.parse(text, limits)?;
        let symbols = (0..).zip(&facts.symbols).filter(|(_, symbol)| symbol.is_function());
        let functions =
            symbols.filter_map(|(at, symbol)| Some((at, Function::read(&tree, text, symbol, generator_keywords)?)));
        Ok(Self { terms: terms::read(grammar, &tree, text), functions: functions.collect() })
    }

    /// `None` unless the symbol is a function with a body.
    pub fn function(&self, symbol: u32) -> Option<&Function> {
        let at = self.functions.binary_search_by_key(&symbol, |(own, _)| *own).ok()?;
        Some(&self.functions[at].1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::languages::recognise;
    use crate::engine::model::RepoPath;
    use crate::engine::syntax::extract;

    fn details_of(text: &str) -> Details {
        let (_, grammar) = recognise(&RepoPath::new("fares.py")).unwrap();
        let facts = extract(grammar, text, ParseLimits::default()).unwrap();
        Details::read(grammar, text, &facts, &["yield"], ParseLimits::default()).unwrap()
    }

    #[test]
    fn a_header_ignores_layout_and_the_body_but_not_a_default() {
        let header = |text| details_of(text).function(1).unwrap().header;
        let plain = header("def fare(zones=1):\n    return 2\n");
        assert_eq!(plain, header("def fare( zones = 1 ):\n    return 3\n"));
        assert_ne!(plain, header("def fare(zones=2):\n    return 2\n"));
    }

    #[test]
    fn a_term_is_placed_on_the_first_of_the_given_lines_that_it_spans() {
        let details = details_of("query = '''\nSELECT a\nFROM t\n'''\n");
        let sql = details.terms.iter().find(|term| term.kind == TermKind::Sql).unwrap();
        assert_eq!(sql.first_line_among(&[3..4, 9..10]), Some(3));
        assert_eq!(sql.first_line_among(&[5..6, 9..10]), None);
    }

    #[test]
    fn the_text_of_a_string_is_not_kept() {
        let details = details_of("connect('hunter2').run('DELETE FROM hunter2')\n");
        let texts: Vec<&str> = details.terms.iter().map(|term| &*term.text).filter(|text| !text.is_empty()).collect();
        assert_eq!(texts, ["connect", "connect", "run"]);
    }
}
