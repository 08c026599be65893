//! Each language has weak tests beside their sound look-alikes, and only the weak ones may be listed.

use crate::{PYTEST, listed, project};

const KETTLE: &str = "
    class Kettle:
        def __init__(self, litres=1):
            self.litres = litres

        def pour(self):
            self.litres -= 1

        def level(self):
            return self.litres


    def minutes(litres):
        return litres * 3


    def cost(litres):
        return litres * 7
";

#[test]
fn python() {
    let repo = project(&[
        PYTEST,
        ("kettle.py", KETTLE),
        (
            "tests/conftest.py",
            "
            import pytest
            from kettle import Kettle

            @pytest.fixture
            def watched():
                kettle = Kettle()
                yield kettle
                assert kettle.level() == 0
        ",
        ),
        (
            "tests/test_again.py",
            "
            from kettle import minutes as boiling

            def test_under_an_alias():
                assert boiling(2) > 5
        ",
        ),
        (
            "tests/test_kettle.py",
            r#"
            import json
            import pytest
            import kettle
            from kettle import Kettle, cost, minutes

            SHARED = [1]

            def is_empty(kettle):
                if kettle.level():
                    raise RuntimeError("not empty")

            def test_takes_a_while():
                assert kettle.minutes(2) > 5

            def test_costs_something():
                assert cost(2) > 5

            def test_one():
                assert cost(1) == 7

            def test_two():
                assert cost(2) == 14

            def test_none():
                assert cost(-1) == -7

            def test_runs():
                minutes(3)

            def test_constant():
                answer = 42
                assert answer == 42

            def test_agrees():
                wanted = minutes(4)
                assert minutes(4) == wanted

            def test_is_deterministic():
                assert cost(4) == cost(4)

            def test_two_kettles():
                assert Kettle(2) == Kettle(2)

            def test_pouring_changes_it():
                full = Kettle(2)
                before = full.level()
                full.pour()
                assert full.level() == before

            def test_through_a_helper():
                is_empty(Kettle(0))

            def test_through_a_teardown(watched):
                watched.pour()

            def test_through_a_library():
                json.loads(str(cost(1)))

            def test_does_not_crash():
                minutes(10**9)

            def test_full_at_first():
                assert len(SHARED) > 0

            def test_prepares_its_neighbour():
                SHARED.clear()

            def test_full_at_last():
                assert len(SHARED) > 0

            def test_recorded(snapshot):
                assert cost(9) == snapshot

            def test_recorded_too(snapshot):
                assert cost(9) == snapshot

            @pytest.mark.regression_guard
            def test_labelled():
                pass

            class Base:
                def test_inherited(self):
                    assert cost(0) < 1

            class TestSwitchedOff(Base):
                def test_inherited(self):
                    pass
        "#,
        ),
    ]);
    assert_eq!(
        listed(&repo),
        [
            "duplicate test_takes_a_while",
            "fold test_one",
            "fold test_two",
            "fold test_none",
            "trivial test_runs",
            "trivial test_constant",
            "tautology test_agrees",
        ]
    );
}

#[test]
fn javascript() {
    let repo = project(&[
        ("package.json", r#"{"devDependencies": {"jest": "30"}}"#),
        ("src/oven.js", "exports.heat = (dial) => dial * 25;\nexports.watch = (done) => done();\n"),
        (
            "test/oven.test.ts",
            r#"
            import { heat, watch } from '../src/oven';

            describe('oven', () => {
              it('warms', () => { const got = heat(2); expect(got).toBeGreaterThan(40); });
              test("warms up", function () {
                const degrees = heat(2)
                expect(degrees).toBeGreaterThan(40)
              })
              it('names low', () => { const low = heat(1); expect({ low }).toHaveProperty('low'); });
              it('names high', () => { const high = heat(1); expect({ high }).toHaveProperty('low'); });
              it('runs', () => { console.log(heat(3)); });
              it('agrees', () => { expect(heat(4)).to.deep.equal(heat(4)); });
              it('differs', () => { expect(heat(5)).not.toBe(heat(5)); });
              it('calls back', (done) => { watch(done); });
              it('refuses text', () => {
                // @ts-expect-error
                heat('high');
              });
              it('gets here', () => { try { heat(0); expect(true).toBe(false); } catch {} });
              it('matches', () => { expect(heat(6)).toMatchSnapshot(); });
              it('matches again', () => { expect(heat(6)).toMatchSnapshot(); });
              it.skip('waits', () => {});
            });

            describe('a watched oven', () => {
              afterEach(() => expect(console.error).not.toHaveBeenCalled());
              it('is quiet', () => { heat(7); });
              it('warms', () => { const got = heat(2); expect(got).toBeGreaterThan(40); });
            });
        "#,
        ),
    ]);
    assert_eq!(listed(&repo), ["duplicate warms up", "trivial runs", "tautology agrees"]);
}

#[test]
fn go() {
    let repo = project(&[
        ("go.mod", "module example.com/mill\n\ngo 1.20\n"),
        (
            "mill.go",
            "package mill\n\ntype Sack struct{ Oats, Rye int }\n\nfunc Grind(n int) int { return n }\n\nfunc Weigh(s Sack) int { return s.Oats }\n",
        ),
        (
            "mill_test.go",
            r#"
            package mill

            import "testing"

            func TestGrind(t *testing.T) { if got := Grind(2); got < 2 { t.Fatal(got) } }
            func TestGrindAgain(tt *testing.T) { if flour := Grind(2); flour < 2 { tt.Fatal(flour) } }
            func TestOats(t *testing.T) { if Weigh(Sack{Oats: 1}) > 1 { t.Fail() } }
            func TestRye(t *testing.T) { if Weigh(Sack{Rye: 1}) > 1 { t.Fail() } }
            func TestRuns(t *testing.T) { t.Log(Grind(3)) }
            func TestAgrees(t *testing.T) { if Grind(4) != Grind(4) { t.Error("no") } }
            func TestInParallel(t *testing.T) { go Grind(5) }
            func TestIsAValue(t *testing.T) { var _ any = Sack{} }
            func FuzzGrind(f *testing.F) { f.Fuzz(func(t *testing.T, n int) { Grind(n) }) }
        "#,
        ),
    ]);
    assert_eq!(listed(&repo), ["duplicate TestGrindAgain", "trivial TestRuns", "tautology TestAgrees"]);
}

#[test]
fn java() {
    let repo = project(&[
        (
            "src/main/java/dairy/Milk.java",
            "package dairy;\npublic class Milk {\n  public static int fat(int n) { return n; }\n  public static int sugar(int n) { return n; }\n}\n",
        ),
        (
            "src/test/java/dairy/ContextTest.java",
            "package dairy;\n@SpringBootTest\nclass ContextTest {\n  @Test void loads() {}\n}\n",
        ),
        (
            "src/test/java/dairy/MilkTest.java",
            "
            package dairy;
            import static dairy.Milk.fat;
            import static dairy.Milk.sugar;
            class MilkTest {
              @Test void hasFat() { int fat = fat(1); assertTrue(fat > 0); }
              @Test void hasSugar() { int sugar = sugar(1); assertTrue(sugar > 0); }
              @Test void isRich() { int grams = Milk.fat(9); assertTrue(grams >= 9); }
              @Test public void isCreamy() { int fatty = Milk.fat(9); assertTrue(fatty >= 9); }
              @Test void runs() { Milk.fat(2); }
              @Test(timeout = 10) void isQuick() { Milk.fat(3); }
              @Test void agrees() { assertEquals(Milk.fat(4), Milk.fat(4)); }
              @Test void asksElsewhere() { Lab.analyse(Milk.fat(5)); }
            }
        ",
        ),
    ]);
    assert_eq!(listed(&repo), ["duplicate isCreamy", "trivial runs", "tautology agrees"]);
}

#[test]
fn rust() {
    let repo = project(&[
        ("Cargo.toml", "[package]\nname = \"well\"\nversion = \"0.1.0\"\n"),
        (
            "src/lib.rs",
            r#"
            pub fn depth(turns: u32) -> u32 { turns * 2 }
            pub fn draw(turns: u32) -> Option<u32> { Some(turns) }

            #[cfg(test)]
            mod tests {
                use super::*;

                fn deep(metres: u32) { assert!(metres > 1); }

                #[test] fn sinks() { let got = depth(1); assert!(got > 1); }
                #[test] fn sinks_again() { let metres = depth(1); assert!(metres > 1); }
                #[test] fn one() { assert_eq!(depth(1), 2); }
                #[test] fn two() { assert_eq!(depth(2), 4); }
                #[test] fn three() { assert_eq!(depth(3), 6); }
                #[test] fn runs() { println!("{}", depth(4)); }
                #[test] fn agrees() { assert_eq!(draw(5), draw(5)); }
                #[test] fn helped() { deep(depth(6)); }
                #[test] fn yields() { draw(7).unwrap(); }
                #[test] #[should_panic] fn bursts() { depth(u32::MAX); }
            }
        "#,
        ),
    ]);
    assert_eq!(
        listed(&repo),
        ["duplicate sinks_again", "fold one", "fold two", "fold three", "trivial runs", "tautology agrees"]
    );
}

#[test]
fn other_frameworks_get_guesses_and_every_format_shows_them() {
    let spec = "describe 'Loom' do\n  it 'weaves' do\n    expect(1).to eq 1\n  end\n\n  it 'hums' do\n    Loom.new\n  end\nend\n";
    let repo = project(&[("spec/loom_spec.rb", spec), ("tests/test_broken.py", "def test_a():\n    pass\n\ndef (:\n")]);
    let report = repo.json(&["curate", "scan"]);
    assert_eq!((listed(&repo), &report["findings"][0]["confidence"]), (vec!["trivial hums".to_owned()], &"low".into()));
    assert_eq!(report["gaps"][0]["kind"], "unparsed-file");
    let result = &repo.sprag(&["curate", "scan", "--format", "sarif"]).json()["runs"][0]["results"][0];
    assert_eq!(
        (&result["ruleId"], &result["locations"][0]["physicalLocation"]["region"]["startLine"]),
        (&"trivial".into(), &6.into())
    );
    assert!(repo.sprag(&["curate", "scan"]).stdout.contains("spec/loom_spec.rb:6 hums (a guess)"));
}

#[test]
fn deep_nesting_overflows_no_stack() {
    let deep =
        format!("def test_deep():\n    assert {}1{}\n\ndef test_empty():\n    pass\n", "[".repeat(90), "]".repeat(90));
    let long = format!("it('is long', () => {{ expect(a{}).toBe(1); }});\n", ".b()\n".repeat(1_500));
    assert_eq!(
        listed(&project(&[("test_deep.py", &deep), ("long.test.js", &long)])),
        ["trivial test_deep", "trivial test_empty"]
    );
}
