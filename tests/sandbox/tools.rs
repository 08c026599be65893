//! The runners and checkers of Rust, Go, the JVM, Ruby and PHP, each against the real program, as detected.

use sprag::testing::engine::model::Cancellation;
use sprag::testing::engine::model::test_run::TestRun;
use sprag::testing::engine::tools::executor::{Command, Trust};
use sprag::testing::engine::tools::{Chosen, Detected, ToolContext, ToolError, detect};
use sprag::testing::sandbox::Mode;

use crate::bench::Bench;
use crate::installs::Installed;

/// The one package of a repository's head, installed.
struct Side {
    detected: Detected,
    installed: Installed,
}

impl Side {
    fn of(bench: &Bench) -> Self {
        let [detected] = &detect(&bench.snapshot())[..] else { panic!("one package") };
        let installed = bench.install(Trust::Base, detected.ecosystem, detected.package.root.as_str());
        Self { detected: detected.clone(), installed }
    }

    fn at<T>(&self, work: impl FnOnce(&ToolContext) -> T) -> T {
        let (Installed { workspace, environment }, cancellation) = (&self.installed, Cancellation::default());
        work(&ToolContext::new(&self.detected.package, &**workspace, environment, None, &cancellation).unwrap())
    }

    #[track_caller]
    fn run(&self, chosen: Option<&[Chosen]>) -> TestRun {
        self.at(|context| self.detected.runner.unwrap().run(context, chosen)).unwrap()
    }

    fn check(&self, tool: &str) -> Result<Vec<String>, ToolError> {
        let checker = self.detected.checkers.iter().find(|checker| checker.name() == tool).expect("detected");
        let findings = self.at(|context| checker.check(context, None))?;
        Ok(findings.iter().map(|it| format!("{}:{} {} {:?}", it.file, it.line, it.rule, it.severity)).collect())
    }

    /// Expects the failing test of this name to fail again when chosen, and by the command given to people.
    #[track_caller]
    fn assert_reproduced(&self, run: &TestRun, name: &str, words: &str) {
        let test = run.results.iter().find(|it| it.id.name == name && it.outcome.is_failure()).expect("a failure");
        assert!(test.failure.as_ref().unwrap().message.contains(words), "{test:?}");
        let chosen = [Chosen { id: &test.id, native_name: &test.native_name }];
        let again = self.run(Some(&chosen)).results;
        assert!(
            again.iter().any(|it| it.id == test.id && it.outcome.is_failure()) && again.len() < run.results.len(),
            "{again:?}"
        );

        let line = self.detected.runner.unwrap().command_line(&self.detected.package, &chosen);
        let by_hand = Command::shell(&line).within(&self.installed.environment);
        let finished = crate::bench::run(&*self.installed.workspace, &by_hand);
        assert!(!finished.succeeded() && finished.stdout.contains(name), "{line}: {finished:?}");
    }
}

fn listed(run: &TestRun) -> Vec<String> {
    let results = run.results.iter().map(|result| format!("{:?} {}", result.outcome, result.id));
    let mut lines: Vec<_> =
        results.chain(run.load_failures.iter().map(|it| format!("Unloaded {}", it.scope))).collect();
    lines.sort();
    lines
}

#[track_caller]
fn assert_unloaded(run: &TestRun, words: &str) {
    assert!(run.load_failures.iter().any(|it| it.failure.message.contains(words)), "{run:?}");
}

#[test]
fn cargo_test_check_and_clippy() {
    let manifest =
        "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2024'\n[[test]]\nname = 'own'\nharness = false\n";
    let bench = Bench::new(
        Mode::Bwrap,
        &[
            ("app/Cargo.toml", manifest),
            ("app/clippy.toml", ""),
            ("app/benches/nightly.rs", "#![feature(test)]"),
            ("app/src/lib.rs", "pub mod cart;\n"),
            (
                "app/src/cart.rs",
                r#"
            /// ```
            /// assert_eq!(shop::cart::total(1), 5);
            /// ```
            /// ```
            /// assert_eq!(shop::cart::total(2), 11);
            /// ```
            pub fn total(count: u32) -> u32 { return count * 5; }
            #[cfg(test)]
            mod tests {
                #[test] fn multiplies() { assert_eq!(super::total(3), 16, "one short") }
                #[test] #[ignore] fn later() {}
            }
        "#,
            ),
            ("app/tests/crash.rs", "#[test] fn aborts() { std::process::abort() }"),
            ("app/tests/own.rs", "fn main() { assert_eq!(std::env::args().count(), 1) }"),
            (
                "app/tests/prices.rs",
                r#"#[test] fn noisy() { std::io::Write::write_all(&mut std::io::stdout(), b"{ open").unwrap() }"#,
            ),
        ],
    );
    let side = Side::of(&bench);

    let run = side.run(None);
    let mut expected = vec![
        "Failed app/src/cart.rs::doctests::cart::total[2]",
        "Failed app/src/cart.rs::tests::multiplies",
        "Passed app/src/cart.rs::doctests::cart::total",
        "Passed app/tests/own.rs::own",
        "Passed app/tests/prices.rs::noisy",
        "Skipped app/src/cart.rs::tests::later",
    ];
    assert_eq!(listed(&run), expected);
    assert_eq!(run.cut_short.as_deref(), Some("the program `crash` exited with status 134 during `aborts`"));
    side.assert_reproduced(&run, "multiplies", "one short");
    assert_eq!(side.check("Clippy").unwrap(), ["app/src/cart.rs:7 clippy::needless_return Warning"]);
    assert_eq!(side.check("cargo check").unwrap(), [""; 0]);

    bench.repo.commit(&[("app/tests/prices.rs", "#[test]\nfn noisy() { shop::gone() }")]);
    let side = Side::of(&bench);
    let run = side.run(None);
    expected.remove(4);
    expected.push("Unloaded app/tests/prices.rs");
    assert_eq!(listed(&run), expected);
    assert_unloaded(&run, "gone");
    assert_eq!(side.check("cargo check").unwrap(), ["app/tests/prices.rs:2 E0425 Error"]);
    assert_eq!(side.check("Clippy").unwrap().len(), 1);
}

#[test]
fn go_test_build_and_golangci_lint() {
    // Without a sandbox, so that the machine's compiled standard library serves.
    let bench = Bench::new(
        Mode::None,
        &[
            ("go.mod", "module example.com/shop\n\ngo 1.21\n"),
            (".golangci.yml", "version: '2'\nlinters: {default: none, enable: [ineffassign]}\n"),
            ("cart.go", "package shop\n\nfunc Total() int {\n\tsum := 1\n\tsum = 5\n\treturn sum\n}\n"),
            (
                "cart_test.go",
                r#"
            package shop
            import ("os"; "testing")
            func TestWaits(t *testing.T) { t.Parallel() }
            func TestSizes(t *testing.T) {
                t.Run("small", func(t *testing.T) { t.Skip() })
                t.Run("big one", func(t *testing.T) { t.Error("one short") })
            }
            func TestPanics(t *testing.T) { panic("no stock") }
            func TestExits(t *testing.T) { os.Exit(3) }
            func TestLast(t *testing.T) {}
        "#,
            ),
            ("tax/tax.go", "package tax\n\nfunc Rate() int { return 5 }\n"),
            ("tax/tax_test.go", "package tax\nimport \"testing\"\nfunc TestRate(t *testing.T) { Rate() }\n"),
        ],
    );
    let side = Side::of(&bench);

    let run = side.run(None);
    let mut expected = vec![
        "Failed cart_test.go::TestExits",
        "Failed cart_test.go::TestPanics",
        "Failed cart_test.go::TestSizes",
        "Failed cart_test.go::TestSizes[big_one]",
        "Passed cart_test.go::TestLast",
        "Passed cart_test.go::TestWaits",
        "Passed tax/tax_test.go::TestRate",
        "Skipped cart_test.go::TestSizes[small]",
    ];
    assert_eq!(listed(&run), expected);
    side.assert_reproduced(&run, "TestSizes", "one short");
    assert_eq!(side.check("golangci-lint").unwrap(), ["cart.go:4 ineffassign Error"]);
    assert_eq!(side.check("go build").unwrap(), [""; 0]);

    let mistakes: String = (0..12).map(|number| format!("\nvar _ = unknown{number}")).collect();
    bench.repo.edit("tax/tax.go", "return 5 }", &format!("return 5 }}{mistakes}"));
    let side = Side::of(&bench);
    let run = side.run(None);
    expected.remove(6);
    expected.push("Unloaded tax");
    assert_eq!(listed(&run), expected);
    assert_unloaded(&run, "unknown0");
    assert_eq!(side.check("go build").unwrap().len(), 12);
}

#[test]
fn go_modules_are_fetched_for_the_sandbox() {
    let main = "package main\nimport _ \"github.com/google/uuid\"\n";
    let manifest = "module example.com/shop\n\ngo 1.21\n\nrequire github.com/google/uuid v1.6.0\n";
    // Not compiled, since Go passes over a file with such a name.
    let mut bench = Bench::new(Mode::Bwrap, &[("go.mod", manifest), ("_main.go", main)]);
    bench.lock("go mod download github.com/google/uuid", "go.sum");
    Side::of(&bench);
    bench.settings.without_public_hosts = true;
    // Another manifest is another install, but it starts from the first one's downloads.
    bench.repo.edit("go.mod", "1.21", "1.22");

    assert_eq!(Side::of(&bench).installed.prints("go list github.com/google/uuid"), "github.com/google/uuid");
}

const JAVA: [(&str, &str); 3] = [
    ("cart/src/main/java/shop/Cart.java", "package shop;\nclass Cart { static int total() { return 5; } }\n"),
    (
        "cart/src/test/java/shop/TaxTest.java",
        "package shop;\npublic class TaxTest { @org.junit.Test public void rounds() {} }\n",
    ),
    (
        "cart/src/test/java/shop/CartTest.java",
        r#"
        package shop;
        import org.junit.*;
        public class CartTest {
            @Test public void adds() { Assert.assertEquals("one short", 6, Cart.total()); }
            @Test public void throwsUp() { throw new IllegalStateException(); }
            @Test @Ignore public void later() {}
        }
    "#,
    ),
];

fn assert_java_is_tested(build: &[(&str, &str)]) {
    let mut bench = Bench::new(Mode::Bwrap, &[build, &JAVA].concat());
    let side = Side::of(&bench);

    let run = side.run(None);
    let expected =
        ["Failed CartTest::adds", "Failed CartTest::throwsUp", "Passed TaxTest::rounds", "Skipped CartTest::later"];
    let with_file = |line: &str| {
        line.replace(' ', &format!(" cart/src/test/java/shop/{}.java::", line.split([' ', ':']).nth(1).unwrap()))
    };
    assert_eq!(listed(&run), expected.map(with_file));
    side.assert_reproduced(&run, "adds", "one short");

    bench.settings.without_public_hosts = true;
    bench.repo.edit(JAVA[0].0, "return 5", "Runtime.getRuntime().halt(3); return 5");
    let run = Side::of(&bench).run(None);
    assert!(run.load_failures.is_empty() && run.cut_short.is_some_and(|cause| cause.contains("JVM died")));

    bench.repo.edit(JAVA[0].0, "return 5", "return gone");
    assert_unloaded(&Side::of(&bench).run(None), "Cart.java:2");
}

#[test]
fn maven() {
    let pom = |name: &str, rest: &str| {
        let names = format!("<groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>");
        format!("<project><modelVersion>4.0.0</modelVersion>{names}{rest}</project>")
    };
    let module = "<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
        </properties><dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version>
        </dependency></dependencies>";
    let top = pom("top", "<packaging>pom</packaging><modules><module>cart</module></modules>");
    assert_java_is_tested(&[("pom.xml", &top), ("cart/pom.xml", &pom("cart", module))]);
}

#[test]
fn gradle() {
    let build = "apply plugin: 'java'\nrepositories { mavenCentral() }\ndependencies { testImplementation 'junit:junit:4.13.2' }\n";
    assert_java_is_tested(&[("settings.gradle", "include 'cart'\n"), ("cart/build.gradle", build)]);
}

#[test]
fn rspec() {
    let bench = Bench::new(
        Mode::Bwrap,
        &[
            (".rspec", "--fail-fast --require ./lib/cart\n"),
            ("lib/cart.rb", "TOTAL = 5\n"),
            ("spec/broken_spec.rb", "require 'gone'\n"),
            ("spec/tax_spec.rb", "RSpec.describe 5 do\n  it { is_expected.to be_odd }\nend\n"),
            (
                "spec/cart_spec.rb",
                r#"
            RSpec.configure { |config| config.filter_run_excluding :slow }
            RSpec.describe "Cart" do
              context "when full" do
                it("adds") { expect(TOTAL).to eq(6), "one short" }
                xit("waits") {}
                it("crawls", :slow) {}
              end
            end
        "#,
            ),
        ],
    );
    let side = Side::of(&bench);

    let run = side.run(None);
    assert_eq!(
        listed(&run),
        [
            "Failed spec/cart_spec.rb::Cart::when full::adds",
            "Passed spec/tax_spec.rb::5::it { is_expected.to be_odd }",
            "Skipped spec/cart_spec.rb::Cart::when full::crawls",
            "Skipped spec/cart_spec.rb::Cart::when full::waits",
            "Unloaded spec/broken_spec.rb",
        ]
    );
    side.assert_reproduced(&run, "adds", "one short");

    bench.repo.edit("lib/cart.rb", "5", "Gone");
    assert_unloaded(&Side::of(&bench).run(None), "Gone");
}

#[test]
fn phpunit() {
    let suites = "<testsuites><testsuite name='all'><directory>tests</directory></testsuite></testsuites>";
    let bench = Bench::new(
        Mode::Bwrap,
        &[
            ("phpunit.xml.dist", &format!("<phpunit bootstrap='cart.php' stopOnFailure='true'>{suites}</phpunit>")),
            ("cart.php", "<?php const TOTAL = 5;"),
            (
                "tests/CartTest.php",
                r#"
            <?php namespace Shop;
            final class CartTest extends \PHPUnit\Framework\TestCase {
                public static function sums(): array { return ["big" => [6], [5]]; }
                /** @dataProvider sums */
                public function testAdds(int $sum): void { $this->assertSame($sum, TOTAL, "one short"); }
                public function testAddsLater(): void { $this->markTestSkipped(); }
            }
        "#,
            ),
        ],
    );
    let side = Side::of(&bench);

    let run = side.run(None);
    assert_eq!(
        listed(&run),
        [
            "Failed tests/CartTest.php::CartTest::testAdds[big]",
            "Passed tests/CartTest.php::CartTest::testAdds[#0]",
            "Skipped tests/CartTest.php::CartTest::testAddsLater",
        ]
    );
    side.assert_reproduced(&run, "testAdds", "one short");

    bench.repo.edit("cart.php", "5;", "5 5;");
    assert_unloaded(&Side::of(&bench).run(None), "syntax error");
}
