//! Odd files never stop a scan, and what is skipped is a gap that widens the selection.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use crate::support::{Checkout, column};
use crate::{scan, selected};

const KITCHEN: &[(&str, &str)] = &[
    ("oven.py", "def heat(): return 180\ndef timer(): return 20\n"),
    (
        "test_oven.py",
        "from oven import heat, timer\n\ndef test_heat(): assert heat()\ndef test_timer(): assert timer()\n",
    ),
];

#[test]
fn a_file_that_is_not_fully_read_is_a_gap_and_selects_all_its_users() {
    let checkout = Checkout::with(KITCHEN);
    let unreadable = [
        ("return 180)".to_owned(), "does not parse at line 1"),
        (format!("return {}{}", "[\n".repeat(50_000), "]".repeat(50_000)), "nested too deeply"),
        (format!("return 0\n{}", "# padding\n".repeat(300_000)), "SPRAG_MAX_SOURCE_MB"),
        (format!("return '{}'", "x".repeat(30_000)), "minified"),
    ];
    for (text, cause) in unreadable {
        let report = scan(&checkout, ("oven.py", "return 180", &text));
        let gaps = column(&report["gaps"], "message").concat();
        assert!(gaps.contains("oven.py") && gaps.contains(cause), "{gaps}");
        assert_eq!(selected(&report), "test_heat, test_timer");
    }
}

#[test]
fn encodings_and_line_endings_read_alike() {
    let checkout = Checkout::with(KITCHEN);
    let text = "# café\r\ndef heat(): return 200\r\ndef timer(): return 20\r\n";
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{text}").into_bytes(), text.chars().map(|c| c as u8).collect(), utf16] {
        checkout.write("oven.py", bytes);
        checkout.commit(&[]);
        assert_eq!(selected(&checkout.json(&["scan"])), "test_heat");
    }
}

#[test]
fn cycles_links_submodules_and_odd_names_are_ordinary() {
    let cycle = [
        ("a.py", "from b import *\nfrom b import x\nclass A(B): pass\n"),
        ("b.py", "from a import *\nfrom a import x\nclass B(A): pass\n"),
    ];
    let user = ("test_a.py", "from a import *\n\nclass TestA(A):\n    def test_x(self): assert x and y\n");
    let checkout = Checkout::with(&[KITCHEN, &cycle, &[user]].concat());
    std::os::unix::fs::symlink("loop.py", checkout.path().join("loop.py")).unwrap();
    fs::write(checkout.path().join(OsStr::from_bytes(b"caf\xe9.png")), b"\x89PNG\0").unwrap();
    let commit = checkout.edit("b.py", "pass", "size = 1");
    checkout.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},vendored")]);
    checkout.git(&["commit", "-qm", "Add a submodule"]);

    let report = checkout.json(&["scan"]);
    assert_eq!(column(&report["impact_map"], "file"), ["b.py", "caf\\xe9.png", "loop.py", "vendored"]);
    assert_eq!(selected(&report), "ALL");
}

#[test]
fn a_damaged_cache_is_rebuilt() {
    let checkout = Checkout::with(KITCHEN);
    let first = scan(&checkout, ("oven.py", "180", "200"));
    let state = fs::read_dir(checkout.data_dir().join("checkouts")).unwrap().next().unwrap().unwrap().path();
    let shards: Vec<_> = fs::read_dir(state.join("cache/facts")).unwrap().map(|shard| shard.unwrap().path()).collect();
    assert!(!shards.is_empty());
    shards.iter().for_each(|shard| fs::write(shard, b"damaged beyond reading").unwrap());
    for flags in [&["scan"][..], &["scan"], &["scan", "--no-cache"]] {
        assert_eq!(checkout.json(flags), first);
    }
}

#[test]
fn a_broken_manifest_above_the_change_is_a_gap() {
    let broken = [
        ("package.json", "{\n\"name\": }\n"),
        ("tsconfig.json", "{\n\"extends\" 1}\n"),
        ("pyproject.toml", "[project]\nname = = 1\n"),
        ("Cargo.toml", "[package]\nname = = 1\n"),
    ];
    for file in broken {
        let checkout = Checkout::with(&[KITCHEN, &[file, ("samples/package.json", "{")]].concat());
        let gaps = column(&scan(&checkout, ("oven.py", "180", "200"))["gaps"], "message");
        assert!(gaps.len() == 1 && gaps[0].contains(&format!("`{}` does not parse at line 2", file.0)), "{gaps:?}");
    }
}

#[test]
fn lines_that_cannot_be_searched_for_risks_are_a_gap() {
    let minified = format!("def heat(): return check_password('{}')\n", "x".repeat(50_000));
    let checkout = Checkout::with(&[("oven.py", &minified)]);
    checkout.commit(&[("oven.py", "def heat(): return 180\n")]);
    assert_eq!(column(&checkout.json(&["scan"])["gaps"], "kind"), ["unchecked-risks"]);
}
