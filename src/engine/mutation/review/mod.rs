//! The few mutants that a reviewer would want a test for. Each replaces one whole expression or statement, so that it
//! can be quoted in a sentence.

mod arid;
mod equivalent;
mod generator;
pub mod schema;
#[cfg(test)]
mod tests;

use std::ops::Range;

use super::operators::Operators;
use super::{Edit, Position};
use crate::engine::syntax::suites::SuiteFile;

/// The language-specific rules for generating review mutants.
pub struct ReviewRules {
    /// Whether an unused variable or import can fail the build. If so, a mutant keeps the replaced code in a position
    /// where it never runs.
    pub rejects_unused_names: bool,
    /// A value that any function can return in place of its result.
    pub missing_value: Option<&'static str>,
    /// A statement that fails at run time, and that the compiler does not treat as making the following code
    /// unreachable.
    pub crash: &'static str,
    /// Calls that no test is expected to check, by their last names or their whole paths.
    pub arid_calls: &'static [&'static str],
    /// Functions whose bodies no test is expected to check.
    pub arid_functions: &'static [&'static str],
    /// Names that make an expression not worth mutating, such as those of the platform.
    pub arid_names: &'static [&'static str],
    /// `None` if each mutant gets a build of its own.
    pub switch: Option<schema::Switch>,
}

/// The kinds of mutant, in the order in which they are tried on one line. A survivor of an earlier kind is more
/// informative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MutantKind {
    DroppedStatement,
    ForcedCondition,
    DroppedOperand,
    Boundary,
    SwappedOperator,
    OtherValue,
}

#[derive(Clone, Debug)]
pub struct ReviewMutant {
    pub kind: MutantKind,
    pub at: Position,
    /// Its bytes are the whole expression or statement.
    pub edit: Edit,
    /// The replacement text to show to readers. It behaves the same as the edit's text. Empty for a dropped statement.
    pub replacement: String,
    /// The statement that holds it.
    pub statement: Range<usize>,
    /// The branch that this mutant prevents from running. If this mutant survives, the mutants in that branch add no
    /// information.
    pub disabled_branch: Option<Range<usize>>,
    /// Whether the language allows a run-time switch at this mutant's position.
    pub is_switchable: bool,
    /// Whether it compiles only for some types.
    pub may_not_compile: bool,
}

/// The mutants of the wanted lines, by line and then by kind.
pub fn review_mutants(file: &SuiteFile, operators: &Operators, is_wanted: impl Fn(u32) -> bool) -> Vec<ReviewMutant> {
    let mut mutants = generator::generate(file, operators, &is_wanted);
    mutants.sort_by_key(|mutant| (mutant.at.line, mutant.kind));
    // Keep an `OtherValue` mutant only if its line has no better mutant.
    mutants.dedup_by(|next, kept| next.kind == MutantKind::OtherValue && next.at.line == kept.at.line);
    mutants
}

impl ReviewMutant {
    /// An edit that fails every test that reaches the mutant's statement.
    pub fn probe(&self, source: &str, rules: &ReviewRules) -> Edit {
        let start = self.statement.start;
        let before = source[..start].rsplit('\n').next().unwrap_or_default();
        let separator = if before.trim().is_empty() { format!("\n{before}") } else { "; ".to_owned() };
        Edit::new(start..start, format!("{}{separator}", rules.crash))
    }
}
