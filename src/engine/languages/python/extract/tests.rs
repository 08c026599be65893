use proptest::prelude::*;
use ruff_python_ast::comparable::ComparableModModule;
use ruff_python_parser::parse_module;

use super::read;
use crate::engine::model::ParseLimits;
use crate::engine::syntax::Unreadable;

/// Python statements with spaces between their tokens. The property test deletes, duplicates and swaps tokens at
/// random, and some of the results are still valid Python.
const STATEMENTS: [&str; 9] = [
    "a , b = ( c , ) [ 1 , ] , - d ** ( e + 1.5 ) . f",
    "a ( b , * c , d = ( e ) , ** f ) ( g for g in ( h ) if not i )",
    "a = 'b' 'c' , b'd' , r'\\n' , '\\n' , f'{e!r:>3}' , f'{e = }' , f'{e=}'",
    "a [ b : , : c , ] = { d : e , ** f } , { d , e }",
    "with ( a , b ) as c , ( d ) , e : f ; g",
    "return lambda a , / , b = ( 1 , ) , * , c : ( yield ) if a is not b else ( not c )",
    "if a : b\n    elif ( c and d ) or e : f\n    else : g ; h",
    "match a , :\n        case ( b , ) | C ( d , e = f ) | { 1 : g , ** h } : i",
    "try : a\n    except * ( B , C ) as d : raise e from f\n    finally : del g , ( h , )",
];

fn function(words: &[&str]) -> String {
    format!("def outer():\n    pass\n    {}\n", words.join(" "))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4000, ..crate::seeded() })]
    #[test]
    fn functions_that_mean_something_else_have_another_digest(
        statement in prop::sample::select(&STATEMENTS[..]),
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<prop::sample::Index>(), 0..3), 1..3),
    ) {
        let mut words: Vec<&str> = statement.split(' ').collect();
        let old = function(&words);
        for (one, other, edit) in edits {
            let (one, other) = (one.index(words.len()), other.index(words.len()));
            match edit {
                0 => drop(words.remove(one)),
                1 => words.insert(one, words[other]),
                _ => words.swap(one, other),
            }
        }
        let new = function(&words);
        let digests = |text| Vec::from_iter(read(text, ParseLimits::default()).unwrap().symbols.iter().map(|it| it.digest));
        let (before, is_same) = (parse_module(&old).unwrap(), digests(&old) == digests(&new));
        if let Some(after) = parse_module(&new).ok().filter(|_| is_same) {
            prop_assert_eq!(ComparableModModule::from(before.syntax()), ComparableModModule::from(after.syntax()));
        }
    }
}

#[test]
fn nesting_of_any_kind_and_depth_is_refused_and_long_lists_are_not() {
    let nestings = [
        ("[", "]"),
        ("{]", ""),
        ("-", ""),
        ("a if b else ", ""),
        ("lambda a, b=", ": 1"),
        ("", ".a"),
        ("", "()"),
        ("", " + 1"),
        ("f'{", "}'"),
    ];
    // The larger texts are refused before they are parsed.
    for ((before, after), depth) in nestings.into_iter().flat_map(|nesting| [(nesting, 3000), (nesting, 100_000)]) {
        let text = format!("x = ({}1 {})\n", before.repeat(depth), after.repeat(depth));
        assert_eq!(read(&text, ParseLimits::default()).err(), Some(Unreadable::TooDeep), "{before} {after} {depth}");
    }
    assert!(read(&format!("x = [{}]\n", "(lambda: -a.b()),\n".repeat(10_000)), ParseLimits::default()).is_ok());
}

#[test]
fn a_function_takes_in_the_comments_that_are_indented_below_it() {
    let facts = read("def a():\n    b()  # 1\n\n    # 2\n# 3\ndef c(): pass\n", ParseLimits::default()).unwrap();
    assert_eq!([facts.symbol(1).lines.clone(), facts.symbol(2).lines.clone()], [1..5, 6..7]);
}

#[test]
fn a_new_method_or_docstring_leaves_the_digest_of_its_class_alone() {
    let digest = |body| read(&format!("class A(B):\n{body}"), ParseLimits::default()).unwrap().symbol(1).digest;
    assert_eq!(digest("    c = 1\n    d = 2\n"), digest("    'Doc.'\n    c = 1\n    def e(): pass\n    d = 2\n"));
}

#[test]
fn the_place_of_a_definition_or_import_counts() {
    let digests = |text| Vec::from_iter(read(text, ParseLimits::default()).unwrap().symbols.iter().map(|it| it.digest));
    for (old, new) in [
        ("if a:\n  b\n  C = 1\nelse:\n  d\n", "if a:\n  b\nelse:\n  C = 1\n  d\n"),
        ("def f():\n  if a:\n    b\n    import c\n", "def f():\n  if a:\n    b\n  import c\n"),
        ("@fixture(name='a')\ndef b(): pass\n", "@fixture(name='a')\ndef c(): pass\n"),
    ] {
        assert_ne!(digests(old), digests(new), "{new}");
    }
}
