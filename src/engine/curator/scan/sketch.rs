//! Cheap digests that need no name resolution. Tests with equal fingerprints have equal sketches, so only tests that
//! share a sketch need a fingerprint.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use crate::engine::curator::parsed_tests::TestDefinition;
use crate::engine::syntax::suites::{Form, Piece};

#[derive(Clone, Copy)]
pub struct Sketch {
    /// Of the body without its names and literals.
    pub shape: u64,
    pub literals: u64,
}

impl Sketch {
    pub fn of(definition: TestDefinition) -> Self {
        let (mut shape, mut literals) = (FxHasher::default(), FxHasher::default());
        let is_in_path = |piece: Piece| piece.parent().is_some_and(|parent| parent.form() == Form::Member);
        for piece in definition.body.all() {
            match piece.form() {
                Form::Name | Form::SpelledName | Form::Member => {}
                Form::Label | Form::Token if is_in_path(piece) => {}
                Form::Literal(_) => {
                    shape.write_u8(0);
                    piece.unquoted().hash(&mut literals);
                }
                _ => piece.kind().hash(&mut shape),
            }
        }
        Self { shape: shape.finish(), literals: literals.finish() }
    }
}
