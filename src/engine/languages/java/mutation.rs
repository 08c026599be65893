//! How Java code is mutated.

use crate::engine::mutation::operators::{C_FORCINGS, Operators, is_returned, through_helper};
use crate::engine::mutation::review::ReviewRules;
use crate::engine::mutation::review::schema::{Control, Switch, SwitchFile};
use crate::engine::syntax::suites::{Node, NodeKind};

const HELPER: &str = "\nfinal class SpragFault { static int other(int v) { return v + 1; } \
    static long other(long v) { return v + 1; } static float other(float v) { return v + 1; } \
    static double other(double v) { return v + 1; } static char other(char v) { return ++v; } \
    static boolean other(boolean v) { return !v; } static String other(String v) { return \"Z\"; } \
    static <T> T other(T v) { return null; } }\n";

pub(super) static OPERATORS: Operators = Operators {
    operations: &["binary_expression", "unary_expression", "update_expression", "assignment_expression"],
    forcings: C_FORCINGS,
    without_effect: |_| "{}".into(),
    is_returned,
    other_value: |value| through_helper(value, "SpragFault.other", HELPER),
    plainest_error: Some("RuntimeException"),
    keep_in_use: |_| String::new(),
    compiled_folder: None,
    review: ReviewRules {
        rejects_unused_names: false,
        missing_value: None,
        crash: "if (true) throw new Error();",
        arid_calls: &[
            "ArrayList",
            "HashMap",
            "HashSet",
            "ArrayDeque",
            "StringBuilder",
            "ensureCapacity",
            "trimToSize",
            "printStackTrace",
        ],
        arid_functions: &["toString", "hashCode", "finalize"],
        arid_names: &[],
        switch: Some(Switch {
            fits: can_hold_a_switch,
            choose: |is_on, mutated, original| format!("({is_on} ? ({mutated}) : ({original}))"),
            skip: |is_on, statement| format!("if (!{is_on}) {statement}"),
            control: Control::File {
                is_on: |file, content| format!("SpragSwitch{}.SETTING.equals({content:?})", file.number),
                crash_before: |is_on, statement| format!("if ({is_on}) throw new Error(); {statement}"),
                declare,
            },
        }),
    },
};

/// Whether a run-time mutant switch can replace this node. It cannot where the compiler's flow analysis depends on the
/// node, or where a constant is required.
fn can_hold_a_switch(node: Node) -> bool {
    let Some(function) = node.ancestors().find(|around| around.node_kind() == NodeKind::Function) else { return false };
    let may_set_final_field = function.grammar_kind().contains("constructor") && node.bare().target().is_some();
    let binds_a_pattern = |at: Node| at.grammar_kind() == "instanceof_expression" && at.parts().count() > 2;
    let is_fixed = |at: Node| ["explicit_constructor_invocation", "switch_label"].contains(&at.grammar_kind());
    node.bare().node_kind() != NodeKind::Throw
        && !may_set_final_field
        && !node.all().any(binds_a_pattern)
        && ![node].into_iter().chain(node.ancestors()).any(is_fixed)
}

fn declare(SwitchFile { path, number }: &SwitchFile, source: String) -> String {
    format!(
        "{source}\nfinal class SpragSwitch{number} {{ static final String SETTING = read(); static String read() {{ \
        try {{ return new String(java.nio.file.Files.readAllBytes(java.nio.file.Paths.get({path:?})), \"UTF-8\"); }} \
        catch (java.io.IOException error) {{ return \"\"; }} }} }}\n"
    )
}
