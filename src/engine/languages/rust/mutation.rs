//! How Rust code is mutated.

use crate::engine::mutation::Edit;
use crate::engine::mutation::operators::{C_FORCINGS, Operators, is_returned};
use crate::engine::mutation::review::ReviewRules;
use crate::engine::mutation::review::schema::{Control, Switch, SwitchFile};
use crate::engine::syntax::lists::{ends_with_any, starts_with_any};
use crate::engine::syntax::suites::{Node, NodeKind};

/// The node kinds whose expressions are evaluated while compiling.
const CONSTANT_CONTEXTS: [&str; 6] =
    ["const_item", "static_item", "const_block", "enum_variant", "array_type", "type_arguments"];

pub(super) static OPERATORS: Operators = Operators {
    operations: &["binary_expression", "unary_expression", "compound_assignment_expr"],
    forcings: C_FORCINGS,
    without_effect: |statement| format!("if false {{ {statement}; }}"),
    is_returned: |value| is_returned(value) || is_value_of_block(value),
    other_value: |value| Edit::new(value.bytes(), "Default::default()"),
    plainest_error: None,
    keep_in_use: |_| String::new(),
    compiled_folder: None,
    review: ReviewRules {
        rejects_unused_names: true,
        missing_value: None,
        crash: "if true { panic!() }",
        #[rustfmt::skip]
        arid_calls: &[
            "with_capacity", "reserve", "reserve_exact", "shrink_to_fit", "drop", "error!", "eprint!", "eprintln!",
            "dbg!", "assert!", "assert_eq!", "assert_ne!", "unreachable!", "unimplemented!", "todo!",
            "handle_alloc_error",
        ],
        arid_functions: &["size_hint"],
        arid_names: &["cfg", "ptr_eq"],
        switch: Some(Switch {
            fits: is_evaluated_at_run_time,
            choose: |is_on, mutated, original| format!("(if {is_on} {{ {mutated} }} else {{ {original} }})"),
            skip: |is_on, statement| format!("if !{is_on} {{ {statement}; }}"),
            control: Control::File {
                is_on,
                crash_before: |is_on, statement| format!("if {is_on} {{ panic!() }} {statement}"),
                declare: |_, source| source,
            },
        }),
    },
};

/// Whether the node is a block's tail expression. The tree omits semicolons, so this checks the source text for one.
fn is_value_of_block(value: Node) -> bool {
    let Some(block) = value.parent().filter(|parent| parent.node_kind() == NodeKind::Block) else { return false };
    let kind = value.grammar_kind();
    let is_statement = ends_with_any(kind, &["_item", "_declaration", "_statement"])
        || starts_with_any(kind, &["if_", "for_", "while_", "loop_", "match_", "return_"]);
    let after = block.text().get(value.bytes().end - block.bytes().start..).unwrap_or_default();
    !is_statement && block.parts().last() == Some(value) && !after.trim_start().starts_with(';')
}

fn is_evaluated_at_run_time(node: Node) -> bool {
    let is_constant = |at: Node| {
        let modifiers = at.parts().find(|part| part.grammar_kind() == "function_modifiers");
        CONSTANT_CONTEXTS.contains(&at.grammar_kind())
            || at.field() == "length"
            || modifiers.is_some_and(|modifiers| modifiers.text().contains("const"))
    };
    node.ancestors().any(|around| around.node_kind() == NodeKind::Function)
        && ![node].into_iter().chain(node.ancestors()).any(is_constant)
}

/// Returns the condition that turns on a mutant. The generated code reads the switch file once per process. It declares
/// `extern crate std` itself, so that it also compiles in a `no_std` crate.
fn is_on(SwitchFile { path, .. }: &SwitchFile, content: &str) -> String {
    format!(
        "({{ extern crate std as sprag_std; \
        static SPRAG_IS_ON: sprag_std::sync::OnceLock<bool> = sprag_std::sync::OnceLock::new(); \
        *SPRAG_IS_ON.get_or_init(|| sprag_std::fs::read({path:?}).map_or(false, |it| it == {content:?}.as_bytes())) }})"
    )
}
