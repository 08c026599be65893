//! `sprag tests`

use crate::support::{Checkout, column};

#[track_caller]
fn check_tests(files: &[(&str, &str)], expected: &[&str]) {
    assert_eq!(column(&Checkout::with(files).json(&["tests"])["tests"], "id"), expected);
}

#[test]
fn pytest_collects_by_its_settings_with_inherited_and_imported_tests() {
    let files = [
        ("pytest.ini", "[pytest]\ntestpaths = checks\npython_files = check_*.py\npython_functions = test should_\n"),
        ("checks/test_ignored.py", "def test_no(): pass\n"),
        ("other/check_ignored.py", "def test_no(): pass\n"),
        ("checks/tests/base.py", "class Shared:\n    def test_shared(self): pass\n\ndef test_lent(): pass\n"),
        (
            "checks/check_a.py",
            "
            import pytest
            from tests.base import Shared, test_lent

            def should_work():
                def test_nested(): pass
            def test_twice(): pass
            def test_twice(): pass
            @pytest.fixture
            def test_data(): pass
            class Helper:
                def test_no(self): pass
            class TestA(Shared):
                class TestInner:
                    def test_deep(self): pass
        ",
        ),
    ];
    let names = ["TestA::TestInner::test_deep", "TestA::test_shared", "should_work", "test_lent", "test_twice"];
    check_tests(&files, &names.map(|name| format!("checks/check_a.py::{name}")).each_ref().map(String::as_str));
}

#[test]
fn javascript_titles_are_found_through_modifiers() {
    let text = "
        describe.each([1])('size %d', () => { it.skip(\"it's\", () => {}); });
        test.each`a`('table', () => {});
        test.todo('later');
        test(row.input, () => {});
        test.beforeEach(() => {});
        /x/.test('no', 1);
    ";
    check_tests(
        &[("a.spec.js", text), ("b.js", text)],
        &["a.spec.js::${row.input}", "a.spec.js::later", "a.spec.js::size %d::it's", "a.spec.js::table"],
    );
}

#[test]
fn each_other_language_has_its_own_idiom() {
    let files = [
        (
            "a_test.go",
            "package a\nfunc TestOne(t *T) {}\nfunc TestMain(m *M) {}\nfunc Testify() {}\nfunc Example() {\n// Output: 1\n}\nfunc ExampleQuiet() {}\n",
        ),
        (
            "src/lib.rs",
            "fn test_no() {}\n#[cfg(test)]\nmod checks {\n#[tokio::test]\n// slow\n#[ignore]\nasync fn one() {}\nproptest! {\n#[test]\nfn two(a in b) {}\n}\n}\n",
        ),
        ("src/test/java/BaseTest.java", "abstract class BaseTest { @Test void shared() {} }\n"),
        (
            "src/test/java/OneTest.java",
            "class OneTest extends BaseTest { void helper() {} @Nested class In { @ParameterizedTest void deep(int a) {} } }\n",
        ),
        ("spec/a_spec.rb", "describe Till do\n  context 'empty' do\n    it 'is zero' do\n    end\n  end\nend\n"),
        ("test/a_test.rb", "class ATest < Minitest::Test\n  def test_one; end\nend\n"),
        (
            "tests/ATest.php",
            "<?php\nclass ATest extends \\PHPUnit\\Framework\\TestCase {\n/** @test */\nfunction one() {}\n#[Test]\nfunction two() {}\nprivate function testNo() {}\n}\n",
        ),
    ];
    check_tests(
        &files,
        &[
            "a_test.go::Example",
            "a_test.go::TestOne",
            "spec/a_spec.rb::Till::empty::is zero",
            "src/lib.rs::checks::one",
            "src/lib.rs::checks::two",
            "src/test/java/OneTest.java::OneTest::In::deep",
            "src/test/java/OneTest.java::OneTest::shared",
            "test/a_test.rb::ATest::test_one",
            "tests/ATest.php::ATest::one",
            "tests/ATest.php::ATest::two",
        ],
    );
}
