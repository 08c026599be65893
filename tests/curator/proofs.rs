//! The mutation proof, in each language that has a map: what goes, and what only looks as if it could.

use crate::support::Checkout;
use crate::{PYTEST, Pass, project, read, record};

pub fn quarterly(repo: &Checkout, class: &str, tests: &[&str]) -> Pass {
    (0..30).for_each(|run| record(repo, class, tests, &[], 120 - 4 * run));
    Pass::apply(repo, &["quarterly"])
}

#[test]
fn mocha_keeps_tests_that_share_all_their_lines_with_a_larger_one() {
    // Each test of a pair runs what the other does. The second looks at something else.
    let pairs = [
        ("field", "(x, y) => pair(x, y)", "is(lib.field(1, 2)[0], 1)", "is(lib.field(1, 2)[1], 2)"),
        ("member", "(x) => KNOWN.includes(x)", "is(lib.member(Array), true)", "is(lib.member(Date), true)"),
        ("chain", "(x) => x.trim().toLowerCase()", "is(lib.chain('A b'), 'a b')", "is(lib.chain(' a'), 'a')"),
        ("odd", "(x) => x", "is(lib.odd('a'), 'a')", "is(lib.odd('__proto__'), '__proto__')"),
        ("pattern", "(x) => /^(cat|dog)$/.test(x)", "is(lib.pattern('cat'), true)", "is(lib.pattern('dog'), true)"),
        ("data", "(x) => rates[x]", "is(lib.data('de'), 19)", "is(lib.data('fr'), 20)"),
        (
            "unsure",
            "(x) => -x",
            "is(lib.unsure(1), -1)",
            "if (process.platform === 'win32') this.skip(); is(lib.unsure(2), -2)",
        ),
        ("part", "(x) => x.trim()", "is(lib.part(' a'), 'a'); is(lib.part('b'), 'b')", "is(lib.part('b'), 'b')"),
        ("scene", "(x) => x.trim()", "for (const n of [1]) { is(lib.scene('b'), 'b'); }", "is(lib.scene('b'), 'b')"),
        ("spare", "(x) => !x", "is(lib.spare(0), true); is(lib.spare(1), false)", "is(lib.spare(1), false)"),
    ];
    let start = "const rates = require('./rates.json');\nconst KNOWN = [Array, Date];\nfunction pair(a, b) {\n  return [a, b];\n}\n";
    let code = pairs
        .map(|(name, code, ..)| format!("exports.{name} = {};\n", code.replacen("=> ", "=> {\n  return ", 1) + ";\n}"));
    let tests = pairs.map(|(name, _, a, b)| {
        format!("it('{name} a', function () {{ {a}; }});\nit('{name} b', function () {{ {b}; }});\n")
    });
    let repo = project(&[
        ("package.json", r#"{"scripts": {"test": "mocha"}}"#),
        ("rates.json", r#"{"de": 19, "fr": 20}"#),
        ("lib.js", &(start.to_owned() + &code.concat())),
        (
            "test/lib.js",
            &("const is = require('assert').strictEqual;\nconst lib = require('../lib');\n".to_owned()
                + &tests.concat().replace("is(", "assertIs("))
                .replacen("const is", "const assertIs", 1),
        ),
    ]);
    let names: Vec<String> =
        pairs.iter().flat_map(|(name, ..)| ["a", "b"].map(|side| format!("{name} {side}"))).collect();

    let pass = quarterly(&repo, "test/lib.js", &Vec::from_iter(names.iter().map(String::as_str)));

    pass.assert_actions("remove", &["odd a", "part b", "spare b"]);
    pass.assert_stopped("field b", "mutation", "Only this test kills");
    pass.assert_stopped("member b", "mutation", "`, Date` being dropped");
    pass.assert_stopped("chain b", "mutation", "Only this test kills");
    pass.assert_stopped("scene b", "confirmation", "has all its statements");
    assert_eq!(pass.to_confirm(), ["scene b"]);
    pass.assert_stopped("odd b", "coverage", "a text with `_`");
    pass.assert_stopped("pattern b", "mutation", "regular expression");
    pass.assert_stopped("data b", "mutation", "reads data");
    pass.assert_stopped("unsure b", "mutation", "where it runs");
    pass.assert_stopped("unsure a", "coverage", "No other test");
}

#[test]
fn go_seeds_faults_that_compile() {
    let test = |name: &str, checks: &[&str]| {
        let checks = checks.iter().map(|wrong| format!("\tif {wrong} {{\n\t\tt.Fail()\n\t}}\n"));
        format!("\nfunc {name}(t *testing.T) {{\n{}}}\n", checks.collect::<String>())
    };
    let tests = [
        "package lift\n\nimport \"testing\"\n".into(),
        test("TestBoth", &["!Fits(1, 8)", "Fits(12, 8)"]),
        test("TestLimit", &["Fits(8, 8)"]),
        test("TestFew", &["!Fits(2, 8)"]),
    ];
    let repo = project(&[
        ("go.mod", "module example.com/lift\n\ngo 1.20\n"),
        ("lift.go", "package lift\n\nfunc Fits(people, most int) bool {\n\tfits := people < most\n\treturn fits\n}\n"),
        ("lift_test.go", &tests.concat()),
    ]);

    let pass = quarterly(&repo, "example.com/lift", &["TestBoth", "TestLimit", "TestFew"]);

    pass.assert_actions("remove", &["TestFew"]);
    pass.assert_stopped("TestLimit", "mutation", "`<` turning into `<=`");
}

#[test]
fn rust_removes_a_test_that_another_restates_but_sees_into_constant_code_and_data() {
    let tests = "
        use lift::fits;

        #[test]
        fn both() {
            assert!(fits(1, 8));
            assert!(!fits(12, 8));
        }

        #[test]
        fn few() {
            assert!(fits(2, 8));
        }

        #[test]
        fn child() {
            assert_eq!(lift::price(10), 10);
        }

        #[test]
        fn adult() {
            assert_eq!(lift::price(30), 15);
        }

        #[test]
        fn rule() {
            assert!(fits(include_str!(\"rule.txt\").len() as u8, 8));
        }
    ";
    let repo = project(&[
        (".gitignore", "Cargo.lock\n"),
        ("Cargo.toml", "[package]\nname = \"lift\"\nedition = \"2021\"\n[lib]\ntest = false\ndoctest = false\n"),
        (
            "src/lib.rs",
            "pub fn fits(people: u8, most: u8) -> bool {\n    people < most\n}\n\
            const fn fee(age: u8) -> u8 {\n    if age < 16 { 0 } else { 5 }\n}\n\
            pub fn price(age: u8) -> u8 {\n    10 + fee(age)\n}\n",
        ),
        ("tests/rule.txt", "a"),
        ("tests/lift.rs", tests),
    ]);

    let pass = quarterly(&repo, "lift::lift", &["both", "few", "child", "adult", "rule"]);

    pass.assert_actions("remove", &["few"]);
    pass.assert_stopped("adult", "mutation", "Only this test kills");
    pass.assert_stopped("rule", "coverage", "tests/rule.txt");
}

pub const POM: &str = "<project><modelVersion>4.0.0</modelVersion><groupId>inn</groupId><artifactId>inn</artifactId><version>1</version>
        <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
        <dependencies><dependency><groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.11.4</version>
        </dependency></dependencies><build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.2</version>
        </plugin></plugins></build></project>";

#[test]
fn maven_proves_removes_and_folds() {
    let class = |name: &str, tests: &[(&str, &str)]| {
        let tests = tests.iter().map(|(name, code)| format!("\n  @Test\n  void {name}() {{\n    {code};\n  }}\n"));
        format!(
            "import static org.junit.jupiter.api.Assertions.*;\n\nimport org.junit.jupiter.api.Test;\n\nclass {name} {{{}}}\n",
            tests.collect::<String>()
        )
    };
    let rows = [1, 2, 3].map(|beds| (format!("bedsFor{beds}"), format!("assertEquals({beds}, Inn.beds({beds}))")));
    let repo = project(&[
        ("pom.xml", POM),
        ("src/main/java/Inn.java", "class Inn {\n  static int beds(int guests) {\n    return guests;\n  }\n}\n"),
        (
            "src/test/java/BedsTest.java",
            &class("BedsTest", &rows.each_ref().map(|(name, code)| (&name[..], &code[..]))),
        ),
        ("src/test/java/SmokyTest.java", &class("SmokyTest", &[("runs", "Inn.beds(9)")])),
    ]);

    let pass = Pass::apply(&repo, &["sprint"]);

    pass.assert_actions("remove", &["runs"]);
    pass.assert_actions("fold", &["bedsFor1", "bedsFor2", "bedsFor3"]);
    assert_eq!(
        (&pass.report["summary"]["faults_seeded"], &pass.report["summary"]["after"]["passed"]),
        (&1.into(), &3.into())
    );
    assert!(read(&repo, "src/test/java/BedsTest.java").contains("\"bedsFor2, 2\","));
    assert!(!repo.path().join("src/test/java/SmokyTest.java").exists());
}

#[test]
fn a_sprint_keeps_what_sees_state_data_or_living_code() {
    let shop = "
        OPEN = []


        def visit():
            OPEN.append(1)
            OPEN.clear()


        def is_empty():
            return not OPEN


        def load(file):
            return file.read_text()
    ";
    let tests = "
        from pathlib import Path

        import shop


        def test_empty():
            assert shop.is_empty()


        def test_visit():
            assert shop.visit() is None


        def test_empty_afterwards():
            assert shop.is_empty()


        def test_stock():
            assert shop.load(Path('stock.txt'))


        def test_prices():
            shop.load(Path('prices.txt'))


        def test_mixed():
            assert shop.load.__name__ == 'load'
            assert shop.close() == 2


        def test_scripted():
            pass
    ";
    let closing = format!("{}\n\ndef close():\n    return 2\n", crate::support::dedent(shop));
    let repo = project(&[
        PYTEST,
        ("shop.py", &closing),
        ("stock.txt", "tea\n"),
        ("prices.txt", "3\n"),
        ("Makefile", "smoke:\n\tpytest -k test_scripted\n"),
        ("test_shop.py", tests),
    ]);
    repo.commit(&[("shop.py", shop)]);

    let pass = Pass::apply(&repo, &["sprint"]);

    pass.assert_actions("remove", &[]);
    pass.assert_stopped("test_empty_afterwards", "mutation", "`OPEN.clear()` being dropped");
    pass.assert_stopped("test_prices", "coverage", "prices.txt");
    pass.assert_stopped("test_mixed", "coverage", "still there");
    pass.assert_stopped("test_scripted", "always-kept", "Makefile");
}

#[test]
fn a_sprint_keeps_unusual_inputs_and_orphans_that_check_what_is_left() {
    let text = "def head(text):\n    return text[:1]\n\n\ndef gross(net, rate):\n    return net + rate\n\n\n\
        def slugify(text):\n    return text\n";
    let former =
        format!("{text}\n\nRATE = 20\n\n\ndef old():\n    return 1\n\n\ndef slug(text):\n    return slugify(text)\n");
    let tests = "
        import pytest

        import text


        def test_head():
            assert text.head('ab') == 'a'


        def test_takes_nothing():
            text.head('')


        def test_gross():
            assert text.gross(100, text.RATE) == 120


        def test_none():
            with pytest.raises(TypeError):
                text.head(None)
            assert text.old() == 1


        def test_slug():
            assert text.slug('a') == 'a'
    ";
    let repo = project(&[PYTEST, ("text.py", &former), ("test_text.py", tests)]);
    repo.commit(&[("text.py", text)]);

    let pass = Pass::apply(&repo, &["sprint"]);

    pass.assert_actions("remove", &[]);
    pass.assert_actions("rewrite", &["test_gross", "test_none", "test_takes_nothing"]);
    pass.assert_stopped("test_takes_nothing", "coverage", "an empty text");
}
