use proptest::prelude::*;

use super::extract;
use crate::engine::languages::recognise;
use crate::engine::model::{ParseLimits, RepoPath};
use crate::engine::syntax::facts::{Facts, NoteKind, SymbolKind};

/// A file's name, how its comments begin, and its text.
const SAMPLES: [(&str, &str, &str); 7] = [
    (
        "a.py",
        "#",
        "import os\nfrom . import b as c\nRATE = f(2)\n@app.get('/é')\nclass A(B):\n    def run(self, x=1):\n        return os.path.join(x, RATE)\n",
    ),
    (
        "a.ts",
        "//",
        "import { b } from './b';\nexport class A extends B {\n@Get(':id')\nrun(x: number) {\nreturn b(`/${x}`);\n}\n}\ndescribe('é', () => {\nit('\\u00e9', () => 1);\n});\nmodule.exports = { A };\n",
    ),
    (
        "a.go",
        "//",
        "package a\nimport \"os\"\nconst (\nX = iota\nY\n)\ntype A interface {\nRun()\n}\nfunc (a *B) Run() {\nr.Get(\"/é\", func() { os.Exit(X) })\n}\n",
    ),
    (
        "A.java",
        "//",
        "package a.b;\nimport static c.D.*;\nclass A extends B<C> {\n@Test\nvoid run() {\nget(\"/é\").x(A::y);\n}\n}\n",
    ),
    (
        "a.rs",
        "//",
        "use crate::{b, c::*};\nmod d;\nimpl From<A> for B {\nfn from(a: A) -> B {\nm!(b::c(\"{É}\"))\n}\n}\n#[cfg(test)]\nmod tests {\n#[test]\nfn run() {}\n}\n",
    ),
    (
        "a.rb",
        "#",
        "require_relative 'b'\nmodule M\nclass A < B\ndef run\nC::D.new\nend\nend\nend\ndescribe A do\nit('é') { 1 }\nend\n",
    ),
    (
        "a.php",
        "//",
        "<?php\nuse B\\C as D;\nclass A extends TestCase {\nfunction testRun() {\nreturn new D('é');\n}\n}\n",
    ),
];

fn facts_of(name: &str, text: &str) -> Facts {
    extract(recognise(&RepoPath::new(name)).unwrap().1, text, ParseLimits::default()).unwrap()
}

fn digests(facts: &Facts) -> Vec<u64> {
    facts.symbols.iter().map(|symbol| symbol.digest).collect()
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn comments_blank_lines_and_line_endings_change_no_symbol(
        (name, comment, text) in prop::sample::select(&SAMPLES[..]),
        fillers in prop::collection::vec(0..4_usize, 16),
    ) {
        let endings = ["\n".to_owned(), "\r\n".to_owned(), "\n\n".to_owned(), format!("  {comment} note\n")];
        let noisy: String = text.lines().zip(fillers).map(|(line, filler)| format!("{line}{}", endings[filler])).collect();
        prop_assert_eq!(digests(&facts_of(name, &noisy)), digests(&facts_of(name, text)));
    }

    #[test]
    fn damaged_code_still_gives_sound_facts(
        (name, _, text) in prop::sample::select(&SAMPLES[..]),
        cuts in prop::collection::vec((any::<prop::sample::Index>(), 0..12_usize, "[(){}\"'`@#.:é\n ]{0,3}"), 1..5),
    ) {
        let mut text: Vec<char> = text.chars().collect();
        for (at, length, insert) in cuts {
            let at = at.index(text.len());
            text.splice(at..(at + length).min(text.len()), insert.chars());
        }
        let facts = facts_of(name, &String::from_iter(text));
        for (at, symbol) in (0..).zip(&facts.symbols).skip(1) {
            prop_assert!(symbol.parent < at && facts.symbol(at - 1).bytes.start <= symbol.bytes.start);
            prop_assert!(facts.uses_of(at).iter().all(|used| (used.path as usize) < facts.paths.len()));
        }
        prop_assert_eq!(postcard::from_bytes::<Facts>(&postcard::to_stdvec(&facts).unwrap()).unwrap(), facts);
    }
}

#[test]
fn quotes_brackets_and_trailing_commas_are_layout_but_indentation_is_not() {
    let same = |name, a, b| digests(&facts_of(name, a)) == digests(&facts_of(name, b));
    assert!(same("a.py", "X = f('a', b)\n", "X = (f(\n    \"a\",\n    b,\n))\n"));
    assert!(same("a.js", "const f = x => g('a')", "const f = (x) =>\n  g(\"a\",);"));
    assert!(!same("a.py", "def f():\n  if a:\n    b()\n    c()\n", "def f():\n  if a:\n    b()\n  c()\n"));
    assert!(!same("a.py", "X = (a + b) * c\n", "X = a + b * c\n"));
    assert!(!same("a.py", "X = 'a\\nb'\n", "X = 'c\\nb'\n"));
    assert!(!same("a.py", "X = '{a}'\n", "X = f'{a}'\n"));
}

#[test]
fn a_comment_belongs_to_the_definition_below_it_or_around_it() {
    let facts = facts_of(
        "a.py",
        "# 1\nimport os\n\n# 2\nclass A:\n    # 3\n    def run(self):\n        x = y  # 4\n# 5\n\nZ = 0  # 6\n",
    );
    let owners: Vec<_> =
        facts.notes.iter().map(|note| (facts.text(note.text), facts.qualified_name(note.symbol))).collect();
    let expected = [("# 1", ""), ("# 5", ""), ("# 2", "A"), ("# 3", "A.run"), ("# 4", "A.run"), ("# 6", "Z")];
    assert_eq!(owners, expected.map(|(text, owner)| (text, owner.to_owned())));
    assert_eq!((facts.notes[0].kind, facts.symbol(1).kind), (NoteKind::Header, SymbolKind::Import));
}

#[test]
fn syntax_that_is_newer_than_its_grammar_is_no_error() {
    let go = "package a\nfunc A() { b(new(c(1)), new([]int), new(map[int]D), renew(2)) }\n";
    let typescript = "export type * from './a';\ninterface B<in out T> { c: T }\n";
    assert_eq!([facts_of("a.go", go).syntax_error, facts_of("a.ts", typescript).syntax_error], [None, None]);
}
