//! A test is an orphan only if its subject was deleted, and lives on nowhere.

use crate::support::Checkout;
use crate::{Files, PYTEST, Pass, listed, project, read, record};

const STAMPS: &str = "def price(grams):\n    return grams * 2\n";
const TESTS: &str = "from stamps import price\n\n\ndef test_price():\n    assert price(2) == 4\n";

fn after_deleting_stamps(files: Files) -> Checkout {
    let repo = project(&[PYTEST, ("stamps.py", STAMPS), ("tests/test_stamps.py", TESTS)]);
    std::fs::remove_file(repo.path().join("stamps.py")).unwrap();
    repo.commit(files);
    repo
}

#[test]
fn what_lives_on_makes_no_orphan() {
    let ways: [Files; 7] = [
        &[("stamps.py", "def cost(grams):\n    return max(grams * 2, grams)\n")],
        &[("post/postage.py", STAMPS)],
        &[("stamps.py", &STAMPS.replace("price", "cost"))],
        &[("stamps.py", "def __getattr__(name):\n    return len\n")],
        &[(".gitignore", "/stamps.py\n")],
        &[("requirements.txt", "stamps==2.0\n")],
        &[("shop.py", "import stamps\n")],
    ];
    for files in ways {
        assert_eq!(listed(&after_deleting_stamps(files)), [""; 0], "{files:?}");
    }
    assert_eq!(listed(&after_deleting_stamps(&[])), ["orphan test_price"]);
}

#[test]
fn methods_and_rust_functions_can_be_gone_too() {
    let repo = project(&[
        ("scale.py", "class Scale:\n    def tare(self):\n        return 0\n\n    def weigh(self):\n        return 1\n"),
        (
            "test_scale.py",
            "from scale import Scale\n\ndef test_tare():\n    scale = Scale()\n    assert scale.tare() == 0\n",
        ),
        ("Cargo.toml", "[package]\nname = \"post\"\nversion = \"0.1.0\"\n"),
        (
            "src/lib.rs",
            "pub fn frank() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn franks() { assert_eq!(frank(), 1); }\n}\n",
        ),
    ]);
    repo.edit("scale.py", "    def tare(self):\n        return 0\n\n", "");
    repo.edit("src/lib.rs", "pub fn frank() -> u8 { 1 }\n", "");
    assert_eq!(listed(&repo), ["orphan franks", "orphan test_tare"]);
}

#[test]
fn removing_an_orphan_revives_its_neighbour_unless_it_failed_before() {
    let both = format!("{STAMPS}\n\ndef size():\n    return 3\n\n\ndef glue():\n    return 'wet'\n");
    let tests = TESTS.replace("import price", "import price, size") + "\n\ndef test_size():\n    assert size() > 2\n";
    let glue = "from stamps import glue\n\n\ndef test_glue():\n    assert glue()\n";
    let repo = project(&[PYTEST, ("stamps.py", &both), ("tests/test_stamps.py", &tests), ("tests/test_glue.py", glue)]);
    record(&repo, "tests.test_glue", &[], &["test_glue"], 9);
    let deleting = repo.commit(&[("stamps.py", STAMPS)]);
    record(&repo, "tests.test_stamps", &[], &["test_size"], 1);

    let pass = Pass::apply(&repo, &["sprint"]);

    pass.assert_actions("remove", &["test_size"]);
    pass.assert_stopped("test_glue", "history", "It failed on");
    assert!(pass.by_name["test_size"]["reason"].as_str().unwrap().contains(&deleting[..7]));
    assert_eq!(read(&repo, "tests/test_stamps.py"), TESTS);
}
