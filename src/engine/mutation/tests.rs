use proptest::prelude::*;

use super::*;
use crate::engine::languages::{IDIOMS, LANGUAGES, recognise};

const SAMPLES: [(&str, &str); 4] = [
    ("a.py", "def fee(days):\n    \"\"\"Doc.\"\"\"\n    if days >= 7:\n        return days * 25\n    log('none')\n"),
    ("a.ts", "function fee(days: number) {\n  if (days >= 7) {\n    return days * 25;\n  }\n  log('none');\n}\n"),
    (
        "a.go",
        "package a\n\nfunc fee(days int) int {\n\tif days >= 7 {\n\t\treturn days * 25\n\t}\n\tlog(\"none\")\n}\n",
    ),
    (
        "A.java",
        "class A {\n  int fee(int days) {\n    if (days >= 7) {\n      return days * 25;\n    }\n    log(\"none\");\n  }\n}\n",
    ),
];

pub(super) fn parse(name: &str, text: &str) -> Option<SuiteFile> {
    let (language, grammar) = recognise(&name.into())?;
    SuiteFile::parse(grammar, LANGUAGES[language].dialect()?, text.to_owned(), Default::default()).ok()
}

pub(super) fn operators(name: &str) -> &'static Operators {
    let (language, _) = recognise(&name.into()).unwrap();
    LANGUAGES[language].mutation_operators().unwrap()
}

#[track_caller]
fn assert_mutants(name: &str, source: &str, wanted: &[&str]) {
    let file = parse(name, source).unwrap();
    let mutants: Vec<String> =
        mutations_in(&file, operators(name)).iter().map(|mutation| mutation.edit.made_in(source)).collect();
    for wanted in wanted {
        assert!(mutants.iter().any(|text| text.contains(wanted)), "{name} lacks {wanted}: {mutants:#?}");
    }
    for text in mutants {
        assert!(!text.contains("ZDoc") && file.with_text(text.clone()).is_some(), "{text}");
    }
}

#[test]
fn every_language_gets_every_kind_of_mutation_and_each_still_parses() {
    let own = [
        ["return None", "or True", "    pass"],
        ["return JSON.parse('null')", "|| true", "  {};"],
        ["(zero int) { return }(days * 25)", "&& false", "if false { log("],
        ["return SpragFault.other(days * 25)", "&& false", "  {};"],
    ];
    for ((name, source), own) in SAMPLES.into_iter().zip(own) {
        let shared = ["days > 7", "days < 7", "days >= (8)", "days >= (6)", "days / 25", "noneZ"];
        assert_mutants(name, source, &[&shared[..], &own].concat());
    }
}

#[test]
fn what_coverage_cannot_tell_apart_gets_a_mutation_of_its_own() {
    let python = "@cached\ndef f(a, b):\n    if a in (OLD, NEW) and b.strip() not in 'aeiou':\n        raise Late(f'too late for {a}')\n    b = min(a[:], b)\n    return Pair(a, b, shut=True)\n";
    #[rustfmt::skip]
    assert_mutants("a.py", python, &[
        "\ndef f", "(NEW)", "(OLD)", "(b) not in", "'aeio'", "raise Exception(", "too Z for", "for ')", "max(", "min(a, b)",
        "b = (b)", "    pass\n    return", "Pair(a, None", "Pair(a, b)\n", "'aeiou') or True)",
    ]);
    let script = "function f(a, b) {\n  switch (a) {\n    case OLD:\n    case NEW:\n      b?.run();\n      break;\n  }\n  return { a, all: [...b] };\n}\n";
    assert_mutants("a.js", script, &["{\n    \n    case NEW", "b.run()", "run();\n      {}", "{ all:", "all: b }"]);
    assert_mutants("a.js", "set('$' + key);\nget('$' + key);\n", &["set(\"\" + key);\nget(\"\" + key)"]);
    let go = "package a\n\nimport \"strings\"\n\ntype P struct {\n\tX int `json:\"x\"`\n}\n\nfunc f(s string) P {\n\tswitch s {\n\tcase Old, New:\n\t\tuse(s)\n\t}\n\treturn P{X: len(strings.TrimSpace(s))}\n}\n";
    assert_mutants(
        "a.go",
        go,
        &["`Zjson", "case New:", "if false { use(s) }", "use(spragOther(s))", "P{}", "var _ = strings.TrimSpace"],
    );
    let java = "class A {\n  final int x;\n  A(int x) {\n    this.x = x;\n    known = Set.of(OLD, NEW);\n  }\n}\n";
    assert_mutants("A.java", java, &["this.x = SpragFault.other(x)", "Set.of(NEW)"]);
}

#[test]
fn patterns_queries_and_data_are_blind_spots() {
    let lines = |name, source| {
        Vec::from_iter(blind_spots(&parse(name, source).unwrap(), &IDIOMS).iter().map(|(at, _)| at.line))
    };
    assert_eq!(
        lines("a.py", "A = re.compile('a+')\nB = 'select one'\nC = 'SELECT a FROM b'\nD = open(E)\ndoor.open()\n"),
        [1, 3, 4]
    );
    assert_eq!(lines("a.js", "const a = 1 / 2;\nconst b = /b+/;\n"), [2]);
    assert_eq!(lines("a.go", "package a\n\n//go:embed a.csv\nvar a string\n"), [4]);
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_mutation_of_any_text_changes_it(sample in 0..SAMPLES.len(), cut in 0..90usize, noise in "[é\"'`(){}\n#/a1 .\\\\-]{0,6}") {
        let (name, source) = SAMPLES[sample];
        let (start, end) = source.split_at(cut.min(source.len()));
        let text = [start, &noise, end].concat();
        for mutation in mutations_in(&parse(name, &text).unwrap(), operators(name)) {
            prop_assert_ne!(mutation.edit.made_in(&text), text.clone());
            prop_assert!(mutation.at.statement_line <= mutation.at.line);
        }
    }
}
