use crate::support::OWN_TOOLS;
use crate::{mapped, selected};

const FARES: &str = "
    package fare

    var Fee = fee()

    func fee() int {
        return 1
    }

    func capped() int {
        return 9
    }

    func Of(zones int) int {
        if zones > 3 {
            return capped()
        }
        return zones * Fee
    }
";
const TESTS: &str = r#"
    package till

    import (
        "os"
        "testing"

        "example.com/bus/fare"
    )

    var hasRun bool

    func TestLong(t *testing.T) {
        t.Run("five", func(t *testing.T) { hasRun = fare.Of(5) == 9 })
    }

    func TestShort(t *testing.T) {
        if _, err := os.ReadFile("testdata/zones.csv"); err != nil || fare.Of(1) != 1 {
            t.Fail()
        }
    }
"#;
const FILES: [(&str, &str); 5] = [
    OWN_TOOLS,
    ("go.mod", "module example.com/bus\n\ngo 1.21\n"),
    ("fare/fare.go", FARES),
    ("till/till_test.go", TESTS),
    ("till/testdata/zones.csv", "a\n"),
];

#[test]
fn go_is_mapped_across_packages() {
    let repo = mapped(&FILES, &[]);
    assert_eq!(selected(&repo, "fare/fare.go", "return 9", "return 8"), ["TestLong"]);
    assert_eq!(selected(&repo, "fare/fare.go", "return 1", "return 2"), ["TestLong", "TestShort"]);
    assert_eq!(selected(&repo, "till/testdata/zones.csv", "a", "b"), ["TestShort"]);
}

#[test]
fn a_test_that_needs_its_neighbour_is_not_recorded_as_failing() {
    let repo = crate::support::Checkout::with(&FILES);
    repo.edit("till/till_test.go", "err != nil", "err != nil || !hasRun");
    let map = repo.json(&["map"]);
    assert_eq!((&map["tests"], &map["results"]["failed"]), (&2.into(), &0.into()));
}
