//! Cheap digests that need no name resolution. Tests with equal fingerprints have equal sketches, so only tests that
//! share a sketch need a fingerprint.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use crate::engine::curator::parsed_tests::TestDefinition;
use crate::engine::syntax::suites::{Node, NodeKind};

#[derive(Clone, Copy)]
pub struct Sketch {
    /// A digest of the test's body without its names and literals.
    pub shape: u64,
    pub literals: u64,
}

impl Sketch {
    pub fn of(definition: TestDefinition) -> Self {
        let mut shape = FxHasher::default();
        let mut literals = FxHasher::default();
        let is_in_path = |node: Node| node.parent().is_some_and(|parent| parent.node_kind() == NodeKind::Member);
        for node in definition.body.all() {
            match node.node_kind() {
                NodeKind::Name | NodeKind::SpelledName | NodeKind::Member => {}
                NodeKind::Label | NodeKind::Token if is_in_path(node) => {}
                NodeKind::Literal(_) => {
                    shape.write_u8(0);
                    node.unquoted().hash(&mut literals);
                }
                _ => node.grammar_kind().hash(&mut shape),
            }
        }
        Self { shape: shape.finish(), literals: literals.finish() }
    }
}
