//! Pairs that read alike, and of which each catches something that the other does not.

use crate::{PYTEST, listed, project};

#[test]
fn python_twins_that_differ_out_of_sight() {
    let pair = |name: &str, body: &str, [first, second]: [&str; 2]| {
        let test = |number: u8, part: &str| format!("def test_{name}_{number}():\n    {}\n\n", body.replace('~', part));
        test(1, first) + &test(2, second)
    };
    let tests = [
        "import forms\nfrom forms import settings\nfrom forms.core import fields\n\nCASES = {'test_tabled_2': 1}\n\n".into(),
        pair("docstring", "def f():\n        '~'\n    assert fields(f)", ["Args: a", "Parameters"]),
        pair("member", "class Meta:\n        ~ = 1\n    assert fields(Meta)", ["ordering", "unique"]),
        pair("keyword", "assert fields(lambda ~: 1)", ["request", "response"]),
        pair("door", "assert ~(2)", ["fields", "forms.fields"]),
        pair("tabled", "assert fields(3) > 0", ["", ""]),
        pair("leaks_nothing", "assert fields(4) < 9", ["", ""]),
        "def test_hidden():\n    assert fields(5) != 0\n\ndef test_hidden():\n    assert fields\n\n".into(),
        "def test_runs_instead():\n    assert fields(5) != 0\n\n".into(),
        "def test_critical_path():\n    pass\n\n".into(),
        "def test_lax():\n    assert not fields(6)\n\ndef test_switch():\n    settings.STRICT = True\n    assert settings\n\n".into(),
        "def test_strict():\n    assert not fields(6)\n\n".into(),
        pair("real", "~ = fields(7)\n    assert ~ is not None", ["got", "found"]),
    ];
    let repo = project(&[
        PYTEST,
        ("forms/__init__.py", "from forms.core import fields\n"),
        ("forms/settings.py", "STRICT = False\n"),
        ("forms/core.py", "def fields(of):\n    return 1\n"),
        ("tests/test_forms.py", &tests.concat()),
    ]);
    assert_eq!(listed(&repo), ["duplicate test_real_2"]);
}

#[test]
fn twins_in_other_languages_that_differ_out_of_sight() {
    let script = |data: &str| {
        format!(
            "import {{ size }} from '../size';\nimport data from './{data}.json';\nit('sizes', () => {{ expect(size(data)).toBe(1); }});\n"
        )
    };
    let go = |name: &str| {
        format!("package size\nimport \"testing\"\nfunc Test{name}(t *testing.T) {{ if Size() != 1 {{ t.Fail() }} }}\n")
    };
    let repo = project(&[
        ("package.json", r#"{"devDependencies": {"jest": "30"}}"#),
        ("size.js", "export const size = (of) => 1;\nexport const empty = undefined;\n"),
        ("test/a.test.js", &script("a")),
        ("test/b.test.js", &script("b")),
        ("test/b.web.test.js", &script("b")),
        (
            "test/holes.test.js",
            "
            import { size, empty } from '../size';
            it('counts', () => { expect(size([1, 3])).toBe(2); });
            it('skips holes', () => { expect(size([1, , 3])).toBe(2); });
            it('may be missing', () => { expect(empty?.length).toBeFalsy(); });
            it('is there', () => { expect(empty.length).toBeFalsy(); });
            ",
        ),
        ("go.mod", "module example.com/size\n"),
        ("size.go", "package size\nfunc Size() int { return 1 }\n"),
        ("size_linux_test.go", &go("OnLinux")),
        ("size_test.go", &go("Anywhere")),
        ("src/main/java/Size.java", "class Size { static int of(Object it) { return 1; } }\n"),
        (
            "src/test/java/SizeTest.java",
            "
            class SizeTest {
              @ParameterizedTest @MethodSource void small(Object it) { assertEquals(1, Size.of(it)); }
              @ParameterizedTest @MethodSource void large(Object it) { assertEquals(1, Size.of(it)); }
              static int[] small() { return SMALL; }
              static int[] large() { return LARGE; }
              @Test void named() { assertEquals(1, Size.of(new Object() { int id; })); }
              @Test void nameless() { assertEquals(1, Size.of(new Object() { int $; })); }
            }
            ",
        ),
        ("Cargo.toml", "[package]\nname = \"size\"\nversion = \"0.1.0\"\n"),
        (
            "tests/size.rs",
            r#"
            #[test] fn first() { let (a, b) = (1, 2); assert!(size::of(format!("{a}"))); }
            #[test] fn second() { let (b, a) = (1, 2); assert!(size::of(format!("{a}"))); }
            "#,
        ),
    ]);
    assert_eq!(listed(&repo), [""; 0]);
}

#[test]
fn no_fold_moves_a_test_past_one_that_changes_what_it_reads() {
    let row = |at: u8| format!("def test_row_{at}():\n    assert SEEN.count({at}) == 0\n\n");
    let between = "def test_fills():\n    SEEN.append(9)\n    assert SEEN\n\n";
    let tests = |between: &str| ["SEEN = []\n\n", &row(1), &row(2), between, &row(3)].concat();
    assert_eq!(listed(&project(&[("test_seen.py", &tests(between))])), [""; 0]);
    assert_eq!(listed(&project(&[("test_seen.py", &tests(""))])).len(), 3);
}

#[test]
fn twins_that_differ_in_a_header_a_setting_or_a_bracket() {
    let tests = "
        from grid import cell, reads_docstring, Grid, Store
        def test_plain():
            assert cell(1)
        async def test_in_a_loop():
            assert cell(1)
        def test_number():
            assert Grid()[1]
        def test_tuple():
            assert Grid()[1,]
        def test_close():
            assert cell(f'{Grid=}')
        def test_spaced():
            assert cell(f'{Grid = }')
        @reads_docstring
        def test_one():
            '1'
            assert cell(2)
        @reads_docstring
        def test_two():
            '2'
            assert cell(2)
        def test_is_a_store():
            _: Store = Grid()
        def test_names_can_be_imported():
            pass
    ";
    let encoded =
        |name: &str| format!("from grid import cell\nENCODING = '{name}'\ndef test_width():\n    assert cell(3)\n");
    let dial = |number: &str| format!("it('dials {number}', () => {{ expect(<a>({number}) 1</a>).toBeValid(); }});\n");
    let repo = project(&[
        PYTEST,
        (
            "grid.py",
            "def cell(at): return 1\ndef reads_docstring(test): return test\nclass Grid: pass\nclass Store: pass\n",
        ),
        ("test_grid.py", tests),
        ("test_ascii.py", &encoded("ascii")),
        ("test_wide.py", &encoded("utf-16")),
        ("dial.test.jsx", &(dial("555") + &dial("020"))),
    ]);
    assert_eq!(listed(&repo), [""; 0]);
}

#[test]
fn a_method_that_is_handed_on_may_assert() {
    let test = "package size\nimport \"testing\"\ntype row struct{}\nfunc (r row) run(t *testing.T) { t.Fail() }\n\
        func TestRows(t *testing.T) {\n\tfor _, each := range []row{} {\n\t\tt.Run(\"row\", each.run)\n\t}\n}\n";
    assert_eq!(listed(&project(&[("go.mod", "module size\n"), ("size_test.go", test)])), [""; 0]);
}
