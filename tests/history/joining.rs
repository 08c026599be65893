use crate::support::column;
use crate::*;

/// The ids that the cases of one report are joined to, and those of the rest.
fn joined(files: &[(&str, &str)], report: &str, cases: &str) -> [Vec<String>; 2] {
    let repo = Checkout::empty();
    repo.commit(files);
    put(&repo, report, format!("<testsuite name='all'>{cases}</testsuite>"));
    assert_eq!(import(&repo, &[report], &[]).status, 0);
    let shown = repo.json(&["history", "show"]);
    [column(&shown["tests"], "id"), column(&shown["unjoined"], "id")]
}

#[test]
fn a_dotted_class_finds_its_file_and_no_namesake() {
    let cart = "def test_total(): pass\n\nclass TestCart:\n    def test_total(self): pass\n";
    let files =
        [("api/tests/test_cart.py", cart), ("web/tests/test_cart.py", cart), ("test_tax.py", "def test_rate(): pass")];
    let cases = "<testcase classname='tests.test_cart' name='test_total[a.b/c]'/>
        <testcase classname='api.tests.test_cart.TestCart' name='test_total'/>
        <testcase classname='test_vat' name='test_rate'/>";

    let [tests, unjoined] = joined(&files, "web/junit.xml", cases);

    assert_eq!(tests, ["api/tests/test_cart.py::TestCart::test_total", "web/tests/test_cart.py::test_total"]);
    assert_eq!(unjoined, ["test_vat::test_rate"]);
}

#[test]
fn titles_are_found_however_a_reporter_runs_them_together() {
    let source = "
        describe('cart', () => {
          it('by jest', () => {});
          it('by vitest', () => {});
          it('by mocha', () => {});
          it.each([1, 2])('holds %i items', () => {});
        });
        test('twin', () => {});
    ";
    let files = [
        ("web/package.json", r#"{"devDependencies": {"jest": "29"}}"#),
        ("web/src/cart.test.js", source),
        ("web/src/till.test.js", "test('twin', () => {});"),
    ];
    let cases = r"<testcase classname='cart by jest' name='cart by jest'/>
        <testcase classname='cart holds 2 items' name='cart holds 2 items'/>
        <testcase classname='src/cart.test.js' name='cart &gt; by vitest'/>
        <testcase classname='by mocha' name='cart by mocha' file='D:\a\shop\shop\web\src\cart.test.js'/>
        <testcase classname=' twin' name=' twin'/>";

    let [tests, unjoined] = joined(&files, "junit.xml", cases);

    let titles = ["by jest", "by mocha", "by vitest", "holds %i items"];
    assert_eq!(tests, titles.map(|title| format!("web/src/cart.test.js::cart::{title}")));
    assert_eq!(unjoined, ["all::twin"]);
}

#[test]
fn go_java_rust_ruby_and_php_are_joined() {
    let go = "package util\nimport \"testing\"\nfunc TestFits(t *testing.T) {}\n";
    let java = "package org.shop;\nclass TillTest {\n @Nested class Empty {\n @Test void opens() {}\n }\n}\n";
    let php = "<?php\nnamespace Shop\\Tests;\nclass SlugTest extends TestCase {\n public function testSlug() {}\n}\n";
    let files = [
        ("go.mod", "module example.com/shop\n"),
        ("a/util/fit_test.go", go),
        ("b/util/fit_test.go", go),
        ("till/src/test/java/org/shop/TillTest.java", java),
        ("Cargo.toml", "[package]\nname = 'shop'\n"),
        ("src/lib.rs", "mod tax;"),
        ("src/tax.rs", "#[cfg(test)]\nmod tests {\n #[test]\n fn rounds() {}\n}\n"),
        ("spec/plot_spec.rb", "describe Plot do\n  describe '#area' do\n    it('is square') { }\n  end\nend\n"),
        ("tests/SlugTest.php", php),
    ];
    let cases = "<testcase classname='example.com/shop/b/util' name='TestFits/small'/>
        <testcase classname='org.shop.TillTest$Empty' name='opens()'/>
        <testcase classname='shop' name='tax::tests::rounds'/>
        <testcase classname='spec.plot_spec' name='Plot#area is square' file='./spec/plot_spec.rb'/>
        <testcase classname='Shop.Tests.SlugTest' name='testSlug with data set #1' file='/app/tests/SlugTest.php'/>";

    let [tests, unjoined] = joined(&files, "junit.xml", cases);

    let expected = [
        "b/util/fit_test.go::TestFits",
        "spec/plot_spec.rb::Plot::#area::is square",
        "src/tax.rs::tests::rounds",
        "tests/SlugTest.php::SlugTest::testSlug",
        "till/src/test/java/org/shop/TillTest.java::TillTest::Empty::opens",
    ];
    assert_eq!((tests, unjoined), (expected.map(String::from).to_vec(), Vec::new()));
}
