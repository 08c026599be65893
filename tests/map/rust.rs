use crate::support::{Checkout, OWN_TOOLS};
use crate::{mapped, selected};

const FARES: &str = r#"
    #![forbid(unsafe_code)]
    #![deny(warnings)]

    const fn fee() -> u32 {
        1
    }

    fn capped() -> u32 {
        if fee() == 0 {
            return 0;
        };
        9
    }

    pub fn of(zones: u32) -> u32 {
        if zones > 3 { capped() } else { zones * fee() }
    }

    #[test]
    fn long() {
        assert_eq!(of(5), 9);
    }
"#;
const FILES: [(&str, &str); 5] = [
    OWN_TOOLS,
    (".gitignore", "Cargo.lock\n"),
    // With no edition named, it is that of 2015.
    ("Cargo.toml", "[package]\nname = \"bus\"\n"),
    ("src/lib.rs", FARES),
    ("tests/till.rs", "extern crate bus;\n\n#[test]\nfn short() {\n    assert_eq!(bus::of(1), 1);\n}\n"),
];

#[test]
fn rust_is_mapped_and_constant_code_is_left_to_the_graph() {
    let repo = mapped(&FILES, &[]);
    assert_eq!(selected(&repo, "src/lib.rs", "    9\n", "    8\n"), ["long"]);
    assert_eq!(selected(&repo, "src/lib.rs", "    1\n", "    2\n"), ["long", "short"]);
}

#[test]
fn doctests_and_a_test_that_needs_its_neighbour_keep_their_results() {
    let repo = Checkout::with(&FILES);
    let pair = "static HAS_RUN: std::sync::OnceLock<()> = std::sync::OnceLock::new();\n\
        #[test]\nfn first() {\n    HAS_RUN.get_or_init(|| ());\n}\n\
        #[test]\nfn second() {\n    std::thread::sleep(std::time::Duration::from_millis(500));\n    assert!(HAS_RUN.get().is_some());\n}\n";
    repo.commit(&[("tests/pair.rs", pair)]);
    repo.edit("src/lib.rs", "pub fn of", "/// ```\n/// assert_eq!(bus::of(2), 2);\n/// ```\npub fn of");
    let map = repo.json(&["map"]);
    assert_eq!((&map["results"]["passed"], &map["results"]["failed"]), (&5.into(), &0.into()), "{map}");
    assert_eq!(map["gaps"].as_array().map(Vec::len), Some(0), "{map}");
}
