//! An index that was updated says what a fresh one says.

use crate::support::Checkout;
use crate::{scan, selected};

const FILES: [&str; 5] = ["pkg/__init__.py", "pkg/a.py", "pkg/b.py", "tests/conftest.py", "tests/test_x.py"];

/// Lines that define, import, shadow, register or use the same few names.
const LINES: [&str; 24] = [
    "def one(): return 1",
    "def one(): return two()",
    "def two(): return TABLE",
    "TABLE = {}",
    "def keep(f): TABLE[1] = f",
    "@keep\ndef kept(): return one()",
    "from pkg.a import *",
    "from pkg.b import one, keep",
    "from pkg.b import two as one",
    "from pkg import one, two",
    "class Till:\n    def settle_the_bill(self): return one()",
    "@fixture\ndef till(): return two()",
    "@fixture\ndef app(): return one()",
    "class Shop:\n    till = relationship('Till', backref='shop')",
    "class Coin:\n    till = ForeignKey('Till', CASCADE, related_name='coins')",
    "class Coin:\n    till = OneToOneField('Till', CASCADE, related_name='coins')",
    "def test_count(): assert make().coins.count()",
    "def test_coins(): assert make().coins",
    "def test_shop(): assert Shop()",
    "def test_client(client): assert client",
    "def test_one(): assert one()",
    "def test_till(till): assert till",
    "def test_bill(): assert make().settle_the_bill()",
    "def test_table(): assert pkg.a.TABLE\nimport pkg.a",
];

#[test]
fn a_run_of_pushes_selects_the_same_tests_with_and_without_the_cache() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut contents: Vec<Vec<&str>> =
        FILES.iter().map(|_| LINES.into_iter().filter(|_| random.u8(..3) == 0).collect()).collect();
    // Enough quiet files that most pushes leave the stored links as they were.
    let checkout = Checkout::empty();
    (0..30).for_each(|quiet| checkout.write(&format!("pkg/c{quiet}.py"), format!("SIZE = {quiet}\n")));
    checkout.commit(&[]);
    let mut narrowed = 0;
    for _ in 0..30 {
        let lines = &mut contents[random.usize(..FILES.len())];
        if random.bool() && !lines.is_empty() {
            lines.remove(random.usize(..lines.len()));
        } else {
            lines.insert(random.usize(..=lines.len()), LINES[random.usize(..LINES.len())]);
        }
        FILES.iter().zip(&contents).for_each(|(file, lines)| checkout.write(file, lines.join("\n") + "\n"));
        checkout.commit(&[]);
        let updated = checkout.json(&["scan", "--base", "HEAD~"]);
        assert_eq!(updated, checkout.json(&["scan", "--base", "HEAD~", "--no-cache"]), "{contents:#?}");
        narrowed += usize::from(updated["selection"]["all"] == false);
    }
    assert!(narrowed > 10, "the pushes must exercise the graph");
}

#[test]
fn a_fixture_that_a_plug_in_asks_for_is_noticed_when_it_appears() {
    let checkout = Checkout::with(&[
        ("conftest.py", "from setups import *\n"),
        ("setups.py", "@fixture\ndef application(): return 1\n"),
        ("test_site.py", "def test_home(client): pass\n"),
    ]);
    assert_eq!(selected(&scan(&checkout, ("setups.py", "1", "2"))), "");
    assert_eq!(selected(&scan(&checkout, ("setups.py", "application", "app"))), "test_home");
}
