use proptest::prelude::*;

use super::*;
use crate::engine::languages::suites::dialect_of;
use crate::engine::languages::{LANGUAGES, recognise};

const SAMPLES: [(&str, &str); 5] = [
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
    (
        "a.rs",
        "fn fee(days: u8) -> u8 {\n    if days >= 7 {\n        return days * 25;\n    }\n    log(\"none\");\n    0\n}\n",
    ),
];

fn parse(name: &str, text: &str) -> Option<SuiteFile> {
    let (language, grammar) = recognise(&name.into())?;
    SuiteFile::parse(grammar, dialect_of(LANGUAGES[language])?, text.to_owned(), Default::default()).ok()
}

#[test]
fn every_language_gets_every_kind_of_fault_and_each_still_parses() {
    for (name, source) in SAMPLES {
        let file = parse(name, source).unwrap();
        let seeded: Vec<String> = faults_in(&file).iter().map(|fault| fault.seeded_in(source)).collect();
        for wanted in ["days > 7", "days < 7", "days >= (8)", "days >= (6)", "days / 25", "noneZ"] {
            assert!(seeded.iter().any(|text| text.contains(wanted)), "{name} lacks {wanted}");
        }
        assert!(seeded.iter().any(|text| !text.contains("25") && !text.contains("days *")), "{name} keeps its result");
        assert!(seeded.iter().any(|text| !text.contains("log(")), "{name} keeps its call");
        assert!(seeded.iter().all(|text| !text.contains("ZDoc") && file.with_text(text.clone()).is_some()), "{name}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_fault_in_any_text_changes_it(sample in 0..SAMPLES.len(), cut in 0..90usize, noise in "[é\"'`(){}\n#/a1 .-]{0,6}") {
        let (name, source) = SAMPLES[sample];
        let (start, end) = source.split_at(cut.min(source.len()));
        let text = [start, &noise, end].concat();
        for fault in faults_in(&parse(name, &text).unwrap()) {
            prop_assert_ne!(fault.seeded_in(&text), text.clone());
            prop_assert!(fault.statement_line <= fault.line);
        }
    }
}
