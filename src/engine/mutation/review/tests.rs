use proptest::prelude::*;

use super::*;
use crate::engine::mutation::tests::{operators, parse};

const SAMPLES: [(&str, &str); 5] = [
    ("a.py", "def f(a, b):\n    if a < 16 and b:\n        save(a)\n    return a + b\n"),
    ("a.ts", "function f(a: number, b: any) {\n  if (a < 16 && b) {\n    save(a);\n  }\n  return a + b;\n}\n"),
    ("a.go", "package a\nfunc f(a int, b bool) int {\n\tif a < 16 && b {\n\t\tsave(a)\n\t}\n\treturn a + b\n}\n"),
    ("A.java", "class A { int f(int a) {\n  if (a < 16 && b) {\n    save(a);\n  }\n  return a + b;\n} }\n"),
    ("a.rs", "fn f(a: u32, b: bool) -> u32 {\n    if a < 16 && b {\n        save(a);\n    }\n    a + b\n}\n"),
];

fn mutants(name: &str, source: &str) -> Vec<ReviewMutant> {
    review_mutants(&parse(name, source).unwrap(), operators(name), |_| true)
}

/// Each mutant as `original => replacement`. It and its probe must parse.
#[track_caller]
fn shown(name: &str, source: &str) -> Vec<String> {
    let file = parse(name, source).unwrap();
    assert!(!file.tree.has_error, "{source}");
    let show = |mutant: ReviewMutant| {
        for edit in [&mutant.edit, &mutant.probe(source, &operators(name).review)] {
            assert!(file.with_text(edit.made_in(source)).is_some(), "{}", edit.made_in(source));
        }
        format!("{} => {}", &source[mutant.edit.bytes], mutant.replacement)
    };
    mutants(name, source).into_iter().map(show).collect()
}

#[test]
fn every_language_gets_the_same_few_mutants() {
    for (name, source) in SAMPLES {
        let found = shown(name, source).join("\n").replace(" and ", " && ").replace("False", "false");
        let expected = "a < 16 && b => false\na < 16 && b => a < 16\na < 16 && b => b\na < 16 => a <= 16\n\
            save(a) => \na + b => a - b";
        assert_eq!(found, expected, "{name}");
    }
}

#[test]
fn only_the_wanted_lines_are_mutated() {
    let source = "def f(a, b):\n    return (a > 1\n        or b > 2)\n";
    let found = review_mutants(&parse("a.py", source).unwrap(), operators("a.py"), |line| line == 3);
    assert_eq!(Vec::from_iter(found.iter().map(|mutant| mutant.replacement.as_str())), ["a > 1", "b >= 2"]);
}

#[test]
fn a_returned_value_is_replaced_where_the_line_has_nothing_better() {
    let source = "def f(a):\n    return 5\ndef g(a):\n    return True\ndef h(a):\n    return a.b()\ndef i(a):\n    return max(a)\n";
    assert_eq!(shown("a.py", source), ["5 => 6", "True => False", "a.b() => None", "max(a) => min(a)"]);
}

#[test]
fn arid_code_has_no_mutants() {
    let python = [
        "logger.info('%s', a + 1)",
        "if a > 3:\n        log.warning('many')\n    else:\n        print(a)",
        "if self.verbose:\n        show(a - 1)",
        "time.sleep(a * 2)",
        "b = fetch(a, timeout=a * 2)",
        "if a in _cache:\n        return _cache[a]",
        "self.cache[a] = a + 1",
        "metrics.requests.add(a + 1)",
        "message = 'one' if a == 1 else 'many'",
        "assert a > 1",
        "if a:\n        warn_about(a)",
        "tried = ''\n    if a:\n        tried += a\n    log.info(tried)",
        "b = ValueError(a + 1)",
        "if sys.version_info < (3, 9):\n        pass",
    ];
    for body in python {
        assert_eq!(shown("a.py", &format!("def f(a):\n    {body}\n")), [""; 0], "{body}");
    }
    for (name, source) in [
        ("a.py", "class A:\n    def __repr__(self):\n        return self.a + 1\n"),
        ("a.js", "function f(a) { console.error(a + 1); setTimeout(g, a * 2); }"),
        (
            "a.go",
            "package a\nfunc f(n int) error {\n\tb := make([]int, 0, n+1)\n\tmu.Lock()\n\tif err != nil {\n\t\treturn err\n\t}\n}\n",
        ),
        ("a.go", "package a\nfunc f(n int) {\n\tfmt.Fprint(os.Stderr, n)\n}\n"),
        ("a.go", "package a\nfunc f() {\n\tv := &Version{}\n\tv.minor = 0\n}\n"),
        ("A.java", "class A { void f(int n) { var b = new ArrayList<>(n * 2); System.out.println(n + 1); } }"),
        (
            "a.rs",
            "fn f(n: usize) { let b = Vec::with_capacity(n + 1); b.reserve(n * 2); error!(\"a\"); assert!(n > 1); }",
        ),
    ] {
        assert_eq!(shown(name, source), [""; 0], "{source}");
    }
}

#[test]
fn code_that_only_resembles_arid_code_has_mutants() {
    for body in ["login(a)", "catalog.add(a)", "b = math.log(a + 1)", "b = find('log') + a", "send(message)"] {
        assert_eq!(shown("a.py", &format!("def f(a):\n    {body}\n")).len(), 1, "{body}");
    }
    assert_eq!(shown("a.go", "package a\nfunc f(v *Version) {\n\tv.minor = 0\n}\n"), ["v.minor = 0 => "]);
    let read_elsewhere = shown("a.py", "def f(a):\n    b = a + 1\n    log.info(b)\n    return b\n");
    assert!(read_elsewhere.contains(&"a + 1 => a - 1".to_owned()), "{read_elsewhere:?}");
    assert_eq!(shown("a.js", "setTimeout(() => { save(a); }, 5);"), ["save(a) => "]);
}

#[test]
fn plainly_equivalent_mutants_are_left_out() {
    for (body, absent) in [
        ("if a > most:\n        most = a", ">="),
        ("b = a if a < most else most", "<="),
        ("if a < 0:\n        return -a\n    return a", "<="),
        ("if a != b:\n        return a < b", "<="),
        ("b = len(a) > 0", ">="),
        ("b = a * 1", "/"),
        ("b = a > 0.7", ">="),
        ("# Fast path\n    if a == b:\n        return a", "False"),
        ("if a == b:  # an optimization\n        return a", "False"),
        ("b = 'a' + a + b", "-"),
        ("if not a:\n        return []", "False"),
        ("if hooks[a]:\n        b = run_hooks(a)", "True"),
        ("if b and hooks[a]:\n        run_hooks(a)", "=> b"),
        ("while a < 9:\n        a += 1", "a += 1"),
    ] {
        let found = shown("a.py", &format!("def f(a, b, most):\n    {body}\n"));
        assert!(found.iter().all(|mutant| !mutant.contains(absent)), "{body}: {found:?}");
    }
    let limit = shown("a.py", "def f(a):\n    if a > 5:\n        return 5\n    return 0\n");
    assert!(limit.contains(&"a > 5 => a >= 5".to_owned()), "{limit:?}");
}

#[test]
fn a_loop_does_not_need_its_check_for_items() {
    for (name, source) in [
        ("a.py", "def f(a, b):\n    if len(a) > 0:\n        for x in @:\n            g(x)\n"),
        ("a.js", "function f(a, b) {\n  if (a.length) {\n    for (const x of @) g(x);\n  }\n}\n"),
        (
            "a.go",
            "package a\nfunc f(a, b []int) {\n\tif len(a) != 0 {\n\t\tfor _, x := range @ {\n\t\t\tg(x)\n\t\t}\n\t}\n}\n",
        ),
        ("A.java", "class A {\n  void f() {\n    if (!a.isEmpty()) {\n      for (int x : @) g(x);\n    }\n  }\n}\n"),
    ] {
        let forces_true =
            |over| shown(name, &source.replace('@', over)).iter().any(|it| it.to_lowercase().ends_with("=> true"));
        assert_eq!(["a", "b"].map(forces_true), [false, true], "{name}");
    }
}

#[test]
fn a_constant_cannot_hold_a_switch() {
    let source =
        "const A: u8 = 1 + 2;\nconst fn f(a: u8) -> u8 { a + 2 }\nfn g(a: u8) -> u8 { let b = [0; 1 + 2]; a + 2 }\n";
    let switchable = Vec::from_iter(mutants("a.rs", source).iter().map(|mutant| mutant.is_switchable));
    assert_eq!(switchable, [false, false, false, true]);
}

#[test]
fn a_switch_is_left_out_where_it_would_not_compile() {
    let unswitchable = |name: &str, source: &str| {
        let found = mutants(name, source).into_iter().filter(|mutant| !mutant.is_switchable);
        Vec::from_iter(found.map(|mutant| source[mutant.edit.bytes].to_owned()))
    };
    let go =
        "package a\nfunc f(a int) int {\n\tswitch {\n\tcase a > 1:\n\t\treturn a + 2\n\t}\n\tsave(a)\n\tpanic(a)\n}\n";
    assert_eq!(unswitchable("a.go", go), ["a + 2", "panic(a)"]);
    let java = "class A { A(int a) {\n super(a + 1);\n this.a = a;\n save(a);\n throw fault;\n} }\n";
    assert_eq!(unswitchable("A.java", java), ["a + 1", "this.a = a", "throw fault;"]);
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_mutant_of_any_text_changes_it_within_its_statement(
        sample in 0..SAMPLES.len(), cut in 0..90usize, noise in "[é\"'(){}\n!<+&a1 .-]{0,6}",
    ) {
        let (name, source) = SAMPLES[sample];
        let (start, end) = source.split_at(cut.min(source.len()));
        let text = [start, &noise, end].concat();
        for mutant in mutants(name, &text) {
            prop_assert_ne!(mutant.edit.made_in(&text), text.clone());
            prop_assert!(mutant.statement.start <= mutant.edit.bytes.start);
            prop_assert!(mutant.edit.bytes.end <= mutant.statement.end);
        }
    }

    #[test]
    fn a_schema_of_any_mutants_parses_and_holds_each_once(
        sample in prop::sample::select(vec![1, 2, 3, 4]), chosen in prop::collection::vec(any::<bool>(), 6),
    ) {
        let (name, source) = SAMPLES[sample];
        let all = mutants(name, source);
        let mutants: Vec<_> = all.iter().enumerate().filter(|(id, mutant)| chosen[*id] && mutant.is_switchable).collect();
        let file = schema::SwitchFile { path: "/switch", number: mutants.first().map_or(0, |(id, _)| *id) };
        let switch = operators(name).review.switch.as_ref().unwrap();
        let text = schema::with_switches(source, &mutants, switch, "/switch");
        prop_assert!(!parse(name, &text).unwrap().tree.has_error, "{}", text);
        for (id, &is_chosen) in chosen.iter().enumerate() {
            let condition = match switch.control {
                schema::Control::File { is_on, .. } => is_on(&file, &schema::mutant_setting(id)),
                schema::Control::Plugin { is_on } => is_on(id),
            };
            // Go's choice between two values names the condition twice.
            let copies = if name == "a.go" && all[id].kind != MutantKind::DroppedStatement { 2 } else { 1 };
            prop_assert_eq!(text.matches(&condition).count(), usize::from(is_chosen && all[id].is_switchable) * copies);
        }
    }
}
