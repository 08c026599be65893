use proptest::prelude::*;

use super::*;
use crate::engine::languages::{LANGUAGES, recognise};

/// Each entry holds a file name, the file's opening text, a test template in which `N` is the test's number, and the
/// file's closing text.
const FILES: [(&str, &str, &str, &str); 5] = [
    ("test_a.py", "from a import f\n", "\n\ndef test_nN():\n    assert f(N) == 'N'\n", ""),
    ("a.test.ts", "import { f } from './a';\n", "\nit('nN', () => {\n  expect(f(N)).toBe('N');\n});\n", ""),
    ("a_test.go", "package a\n\nimport \"testing\"\n", "\nfunc TestXN(t *testing.T) {\n\tis(t, f(N), \"N\")\n}\n", ""),
    (
        "ATest.java",
        "import org.junit.jupiter.api.Test;\n\nclass ATest {\n  int id;\n",
        "\n  @Test\n  void nN() {\n    assertEquals(\"N\", A.spell(N));\n  }\n",
        "}\n",
    ),
    ("a.rs", "use a::f;\n", "\n#[test]\nfn nN() {\n    assert_eq!(f(N), \"N\");\n}\n", ""),
];

fn write(language: usize, numbers: impl Iterator<Item = usize>) -> String {
    let (_, start, test, end) = FILES[language];
    let tests: String = numbers.map(|number| test.replace('N', &number.to_string())).collect();
    [start, &tests, end].concat()
}

fn parse(language: usize, text: &str) -> SuiteFile {
    let (language, grammar) = recognise(&FILES[language].0.into()).unwrap();
    SuiteFile::parse(grammar, LANGUAGES[language].dialect().unwrap(), text.to_owned(), Default::default()).unwrap()
}

fn tests_of(file: &SuiteFile) -> Vec<usize> {
    (0..file.items.len()).filter(|&at| file.items[at].role == Role::Test).collect()
}

fn folded(file: &SuiteFile) -> Result<Option<String>, &'static str> {
    let members = &tests_of(file);
    let replacements =
        fold(FoldRequest { file, members, runner: "", taken: &mut Default::default(), parameter_of: &|_| None })?;
    remove_tests(file, &members[1..], replacements, &|_| false)
}

#[test]
fn junit_gets_a_parameterized_test_and_its_imports() {
    let wanted = r#"import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ATest {
  int id;

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "n1, '1', 1",
    "n2, '2', 2",
  })
  void spell(String name, String expected, int value) {
    assertEquals(expected, A.spell(value));
  }
}
"#;
    assert_eq!(folded(&parse(3, &write(3, 1..3))).unwrap().unwrap(), wanted);
}

#[test]
fn a_comment_is_never_folded_away() {
    let text = write(4, 1..4).replace("fn n2() {", "fn n2() {\n    // The edge.");
    assert!(folded(&parse(4, &text)).unwrap_err().contains("comments"));
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn removing_tests_leaves_the_file_that_never_had_them(language in 0..FILES.len(), stays in prop::collection::vec(any::<bool>(), 1..6)) {
        let file = parse(language, &write(language, 0..stays.len()));
        let gone: Vec<usize> = tests_of(&file).into_iter().zip(&stays).filter(|(_, stays)| !**stays).map(|(at, _)| at).collect();
        let wanted = stays.contains(&true).then(|| write(language, (0..stays.len()).filter(|&at| stays[at])));
        prop_assert_eq!(remove_tests(&file, &gone, Vec::new(), &|_| false), Ok(wanted));
    }

    #[test]
    fn any_text_has_an_outline_in_order(language in 0..FILES.len(), cut in 0..150usize, noise in "[é\"'`(){}\n#@/a1 .-]{0,6}") {
        let text = write(language, 0..3);
        let (start, end) = text.split_at(cut.min(text.len()));
        let file = parse(language, &[start, &noise, end].concat());
        prop_assert!(file.items.is_sorted_by_key(|item| item.bytes.start));
        prop_assert!(file.tree.root().all().all(|node| node.parent().is_none_or(|parent| parent.contains(node))));
    }
}
