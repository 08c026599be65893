//! Seeded faults miss much of what a test can say. So before they are asked, a survivor must say the same.

use super::{Halt, Prover, disproven};
use crate::engine::curator::pass::gate::Survivors;
use crate::engine::curator::scan::is_same_code;
use crate::engine::languages::faults::Position;
use crate::engine::languages::suites::{Form, Piece};

impl Prover<'_> {
    /// A survivor that has every statement of the test. Its literals may differ, unless the code calls a library: no
    /// fault is seeded there, and other inputs may take other ways. A trivial test says nothing, so only that counts.
    pub fn restater(&mut self, test: usize, is_trivial: bool, survivors: &Survivors) -> Result<Option<usize>, Halt> {
        let (library, ran) = (self.library, self.lines_of(test, &[]));
        let call = ran.iter().find_map(|(&file, lines)| {
            let source = self.sources.of(file);
            source.library_calls.iter().find(|(at, _)| at.is_among(lines)).map(|(at, name)| (file, *at, name.clone()))
        });
        let first_line = ran.iter().find_map(|(&file, lines)| Some((file, lines.iter().next()?)));
        let (file, at, is_like, against): (_, _, fn(Piece, Piece) -> bool, _) = match (call, first_line) {
            (Some((file, at, name)), _) => {
                let (place, why) =
                    (format!("{}:{}", library.index.path(file), at.line), "which no seeded fault may reach");
                let against =
                    format!("`{place}` calls `{name}`, {why}, and no test that stays has all its statements.");
                (file, at, is_same_code, against)
            }
            (None, Some((file, line))) if !is_trivial => {
                let against = "No test that stays has all its statements, even with other literals.".to_owned();
                (file, Position { line, statement_line: line }, differs_only_in_literals, against)
            }
            _ => return Ok(None),
        };
        let own: Vec<Piece> = match library.subject(test).map(|subject| subject.body) {
            Some(body) if body.form() == Form::Block => body.parts().collect(),
            body => Vec::from_iter(body),
        };
        let restates = |other: &usize| {
            let has = |body: Piece, statement: Piece| body.all().any(|piece| is_like(piece, statement));
            survivors.can_stand_in(*other, test)
                && library.subject(*other).is_some_and(|other| own.iter().all(|&statement| has(other.body, statement)))
        };
        survivors.running(library.index.path(file), at).find(restates).map(Some).ok_or_else(|| disproven(against))
    }
}

fn differs_only_in_literals(a: Piece, b: Piece) -> bool {
    let is_like = |(a, b): (Piece, Piece)| {
        (a.form(), a.all().len()) == (b.form(), b.all().len())
            && (a.all().len() > 1 || a.is_literal() || a.text() == b.text())
    };
    a.all().len() == b.all().len() && a.all().zip(b.all()).all(is_like)
}
