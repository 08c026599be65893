//! Which attributes make a function a test. Any crate can define one, so no list of them is complete.

use super::paths::leading_path;

/// Built-in attributes, and other well-known ones, that do not make a function a test.
#[rustfmt::skip]
const NOT_FOR_TESTS: [&str; 30] = [
    "allow", "warn", "deny", "forbid", "expect", "cfg", "cfg_attr", "doc", "inline", "cold", "must_use", "deprecated",
    "track_caller", "no_mangle", "export_name", "unsafe", "target_feature", "bench", "ignore", "should_panic", "skip",
    "main", "fixture", "template", "ctor", "dtor", "instrument", "given", "when", "then",
];

/// The last name of an attribute's path. `text` is what follows `#[`.
pub fn name_of(text: &str) -> &str {
    leading_path(text.trim_start()).0.last().copied().unwrap_or_default()
}

/// Whether an attribute is named like `test`, `cargo_test`, `test_case` or `rstest`, also inside `cfg_attr`.
pub fn declares_a_test(text: &str) -> bool {
    match name_of(text) {
        "cfg_attr" => conditional_attributes(text).into_iter().any(|inner| is_test_name(name_of(inner))),
        name => is_test_name(name),
    }
}

/// Whether the attribute may be a macro that calls the function, as a test harness does.
pub fn is_unknown_macro(text: &str) -> bool {
    !NOT_FOR_TESTS.contains(&name_of(text))
}

fn is_test_name(name: &str) -> bool {
    name == "quickcheck" || name == "parameterized" || name.ends_with("test") || name.starts_with("test_")
}

/// For each argument of `cfg_attr` after the condition, the text from that argument to the end.
fn conditional_attributes(text: &str) -> Vec<&str> {
    let mut attributes = Vec::new();
    let mut depth = 0_usize;
    let mut is_in_string = false;
    for (at, character) in text.char_indices() {
        match character {
            '"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            ',' if depth == 1 => attributes.push(&text[at + 1..]),
            _ => {}
        }
    }
    attributes
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::declares_a_test;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_condition_never_decides_whether_an_attribute_declares_a_test(
            condition in prop::sample::select(&["test", "any(unix, test)", "feature = \"a, test\""][..]),
            (attribute, is_test) in prop::sample::select(&[
                ("tokio::test(flavor = \"a\")", true),
                ("cargo_test", true),
                ("derive(Debug, test)", false),
                ("inline", false),
            ][..]),
        ) {
            let plain = format!("{attribute}]");
            let conditional = format!("cfg_attr({condition}, {attribute})]");
            prop_assert_eq!(declares_a_test(&plain), is_test);
            prop_assert_eq!(declares_a_test(&conditional), is_test);
        }
    }
}
