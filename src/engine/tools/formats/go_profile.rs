//! One line of a Go cover profile.

use crate::engine::model::coverage::Branch;

/// No real block is longer. The limit is needed because the repository's code can write the report.
const LONGEST_BLOCK: u32 = 100_000;

pub struct ProfileBlock<'a> {
    /// Its file, by import path.
    pub name: &'a str,
    pub start: Branch,
    /// Its last line, and the column after it.
    pub end: (u32, u32),
    pub count: u64,
}

/// `name.go:line.column,line.column statements count`
pub fn block(line: &str) -> Option<ProfileBlock<'_>> {
    let (name, rest) = line.rsplit_once(':')?;
    let numbers: Vec<u64> = rest.split(['.', ',', ' ']).map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let [line, column, last_line, last_column, _, count] = numbers[..] else { return None };
    let [line, arm, last_line, last_column] =
        [line, column, last_line, last_column].map(|number| u32::try_from(number).unwrap_or(u32::MAX));
    let block = ProfileBlock { name, start: Branch { line, arm }, end: (last_line, last_column), count };
    (last_line.checked_sub(line)? < LONGEST_BLOCK).then_some(block)
}
