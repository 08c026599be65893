//! The evidence that keeps tests out of the selection without a coverage map.

use crate::support::{Checkout, column};
use crate::{check, scan, selected};

#[test]
fn a_go_test_runs_only_the_implementations_that_it_is_built_with() {
    let test = |package: &str, imports: &str, body: &str| {
        format!("package {package}\n\nimport (\n\"testing\"\n{imports}\n)\n\n{body}\n")
    };
    let files = [
        ("go.mod", "module shop\n"),
        (
            "job/job.go",
            "package job\n\ntype Runner interface{ Run() int }\n\nfunc Do(r Runner) int { return r.Run() }\n",
        ),
        ("job/job_test.go", &test("job", "", "func TestJob(t *testing.T) { Do(nil) }")),
        ("cloud/cloud.go", "package cloud\n\ntype Sync struct{}\n\nfunc (Sync) Run() int { return 1 }\n"),
        ("all/all.go", "package all\n\nimport _ \"shop/cloud\"\n"),
        ("all/all_test.go", &test("all", "\"shop/job\"", "func TestAll(t *testing.T) { job.Do(nil) }")),
    ];
    check(&files, selected, &[(("cloud/cloud.go", "return 1", "return 2"), "TestAll")]);
}

#[test]
fn a_rust_test_runs_only_the_crates_that_it_depends_on() {
    let test = |name: &str| format!("#[test]\nfn {name}() {{ job::run(&*job::find()); }}\n");
    let manifest = |name: &str, uses: &[&str]| {
        let uses: String = uses.iter().map(|it| format!("{it} = {{ path = \"../{it}\" }}\n")).collect();
        format!("[package]\nname = \"{name}\"\n[dependencies]\n{uses}")
    };
    let job = "pub trait Job { fn work(&self) -> u8; }\npub fn run(job: &dyn Job) -> u8 { job.work() }\n";
    let files = [
        ("Cargo.toml", "[workspace]\nmembers = [\"job\", \"cloud\", \"all\"]\n"),
        ("job/Cargo.toml", &manifest("job", &[])),
        ("job/src/lib.rs", job),
        ("job/tests/job.rs", &test("alone")),
        ("cloud/Cargo.toml", &manifest("cloud", &["job"])),
        ("cloud/src/lib.rs", "pub struct Sync;\nimpl job::Job for Sync { fn work(&self) -> u8 { 1 } }\n"),
        ("all/Cargo.toml", &manifest("all", &["job", "cloud"])),
        ("all/tests/all.rs", &test("together")),
    ];
    check(&files, selected, &[(("cloud/src/lib.rs", "{ 1 }", "{ 2 }"), "together")]);
}

#[test]
fn a_java_test_runs_only_the_modules_that_it_depends_on() {
    let test = |name: &str| {
        format!(
            "package shop;\nimport org.junit.jupiter.api.Test;\nclass {name}Test {{ Job job; @Test void in{name}() {{ job.work(); }} }}\n"
        )
    };
    let pom = |name: &str, uses: &[&str]| {
        let uses: String =
            uses.iter().map(|it| format!("<dependency><artifactId>{it}</artifactId></dependency>")).collect();
        format!("<project><artifactId>{name}</artifactId><dependencies>{uses}</dependencies></project>\n")
    };
    let cloud = "cloud/src/main/java/shop/Sync.java";
    let files = [
        ("job/pom.xml", pom("job", &[])),
        ("job/src/main/java/shop/Job.java", "package shop;\npublic interface Job { int work(); }\n".to_owned()),
        ("job/src/test/java/shop/JobTest.java", test("Job")),
        ("cloud/pom.xml", pom("cloud", &["job"])),
        (cloud, "package shop;\npublic class Sync implements Job { public int work() { return 1; } }\n".to_owned()),
        ("all/pom.xml", pom("all", &["cloud"])),
        ("all/src/test/java/shop/AllTest.java", test("All")),
    ];
    let files: Vec<_> = files.iter().map(|(path, text)| (*path, text.as_str())).collect();
    check(&files, selected, &[((cloud, "return 1", "return 2"), "inAll")]);
}

#[test]
fn files_that_no_build_reads_select_only_the_tests_that_name_them() {
    let tests = "def test_owners():\n    assert open('.github/CODEOWNERS').read()\n\ndef test_other():\n    pass\n";
    check(
        &[
            ("tests/test_shop.py", tests),
            (".github/CODEOWNERS", "* @one\n"),
            (".github/FUNDING.yml", "github: one\n"),
            (".github/workflows/ci.yml", "name: one\n"),
            (".idea/misc.xml", "<one/>\n"),
            ("website/docusaurus.config.js", "module.exports = { title: 'one' };\n"),
            ("website/package.json", "{\"name\": \"one\"}\n"),
        ],
        selected,
        &[
            ((".github/CODEOWNERS", "one", "two"), "test_owners"),
            ((".github/FUNDING.yml", "one", "two"), ""),
            ((".idea/misc.xml", "one", "two"), ""),
            (("website/docusaurus.config.js", "one", "two"), ""),
            (("website/package.json", "one", "two"), ""),
            ((".github/workflows/ci.yml", "one", "two"), "ALL"),
        ],
    );
}

#[test]
fn a_lock_file_selects_the_users_of_the_packages_that_changed() {
    let lock = r#"
        version = 1

        [[package]]
        name = "httpx"
        version = "0.1"
        dependencies = [{ name = "idna" }]

        [[package]]
        name = "idna"
        version = "0.2"

        [[package]]
        name = "pytest"
        version = "0.3"

        [[package]]
        name = "some-plugin"
        version = "0.4"
        "#;
    let files = [
        ("uv.lock", lock),
        ("fetch.py", "import httpx\n\ndef fetch():\n    return httpx.Client()\n"),
        ("tests/test_fetch.py", "from fetch import fetch\n\ndef test_fetch():\n    fetch()\n"),
        ("tests/test_sum.py", "def test_sum():\n    assert 1 + 1 == 2\n"),
    ];
    let raise = |version| ("uv.lock", version, "1.0");
    let cases =
        [(raise("0.1"), "test_fetch"), (raise("0.2"), "test_fetch"), (raise("0.3"), "ALL"), (raise("0.4"), "ALL")];
    check(&files, selected, &cases);
}

#[test]
fn valid_code_that_a_grammar_does_not_know_is_read() {
    for (file, code) in [
        ("Badge.tsx", "export const Badge = styled.span<{ wide?: boolean }>`color: ${one}`;\n"),
        ("Nav.jsx", "export const Nav = () => <a href=\"?a=1&b\">Terms & conditions {one}</a>;\n"),
        ("src/lib.rs", "pub fn f() { assert_data_eq!(one, str![[r#\"a\"#]]); let _ = str![\"a\"]; }\n"),
        ("src/main/java/A.java", "class A { void f(String @Nullable ... items) { one(); } }\n"),
    ] {
        let report = scan(&Checkout::with(&[(file, code)]), (file, "one", "two"));
        assert!(!column(&report["gaps"], "kind").contains(&"unparsed-file".to_owned()), "{file}");
    }
}

#[test]
fn an_error_within_one_function_costs_only_that_function() {
    let code = "export function odd() { return 1 +* 2; }\nexport function two() { return 2; }\nexport function six() { return 6; }\n";
    let test = |name: &str| format!("import {{ {name} }} from './sums';\ntest('{name}', () => {name}());\n");
    let files = [("sums.js", code), ("two.test.js", &test("two")), ("six.test.js", &test("six"))];
    check(&files, selected, &[(("sums.js", "return 6", "return 7"), "six")]);
}
