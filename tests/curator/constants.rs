//! Assertions that cannot fail: on a constant, or on one call under two names.

use crate::support::Checkout;
use crate::{PYTEST, listed, project};

/// The findings of the two classes that are about assertions.
fn weak(repo: &Checkout) -> Vec<String> {
    listed(repo).into_iter().filter(|row| row.starts_with("trivial") || row.starts_with("tautology")).collect()
}

#[test]
fn python() {
    let repo = project(&[
        PYTEST,
        (
            "toll.py",
            "def toll(axles):\n    return axles * 3\n\ndef fee(axles):\n    return 3 * axles\n\ncharge = toll\n",
        ),
        (
            "test_toll.py",
            r#"
            import toll as module
            from toll import charge, fee, toll
            from toll import toll as expected

            def test_text():
                assert "some text"

            def test_negation():
                assert not False

            def test_order():
                assert 1 < 2

            def test_tuple():
                assert (toll(1) == 4, "a toll")

            def test_empty_text():
                assert ""

            def test_computed_text():
                assert f"{toll(2)}"

            def test_imported_alias():
                assert toll(3) == expected(3)

            def test_through_the_module():
                assert module.toll(4) == toll(4)

            def test_local_alias():
                oracle = toll
                assert toll(5) == oracle(5)

            def test_other_argument():
                assert toll(0) == expected(-0)

            def test_other_function():
                assert toll(6) == fee(6)

            def test_old_name():
                assert charge(7) == toll(7)
        "#,
        ),
    ]);
    assert_eq!(
        weak(&repo),
        [
            "trivial test_text",
            "trivial test_negation",
            "trivial test_order",
            "trivial test_tuple",
            "tautology test_imported_alias",
            "tautology test_through_the_module",
            "tautology test_local_alias",
        ]
    );
}

#[test]
fn javascript() {
    let repo = project(&[
        ("package.json", r#"{"devDependencies": {"jest": "30"}}"#),
        ("toll.js", "export function toll(axles) { return axles * 3; }\n"),
        (
            "toll.test.js",
            "
            import { toll, toll as oracle } from './toll';

            it('text', () => { expect('some text').toBeTruthy(); });
            it('nothing', () => { expect(null).toBeNull(); });
            it('negated', () => { expect('some text').not.toBeDefined(); });
            it('a result', () => { expect(toll(1)).toBeDefined(); });
            it('two names', () => { expect(toll(2)).toBe(oracle(2)); });
        ",
        ),
    ]);
    assert_eq!(weak(&repo), ["trivial text", "trivial nothing", "tautology two names"]);
}

#[test]
fn java_and_rust() {
    let repo = project(&[
        (
            "src/test/java/TollTest.java",
            "
            import static org.junit.jupiter.api.Assertions.*;
            import org.junit.jupiter.api.Test;

            class TollTest {
                @Test void falsehood() { assertFalse(false); }
                @Test void fails() { assertFalse(true); }
            }
        ",
        ),
        ("Cargo.toml", "[package]\nname = \"toll\"\nversion = \"0.1.0\"\n"),
        ("tests/toll.rs", "#[test]\nfn order() { assert!(1 < 2); }\n\n#[test]\nfn disorder() { assert!(1 > 2); }\n"),
    ]);
    assert_eq!(weak(&repo), ["trivial falsehood", "trivial order"]);
}
