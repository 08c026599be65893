use crate::support::OWN_TOOLS;
use crate::{mapped, selected};

const FARES: &str = "
    function capped() {
      return 9;
    }

    function byZone(zones) {
      return zones * 2;
    }

    function fee() {
      return 1;
    }

    function fare(zones) {
      return zones > 3 ? capped() : zones > 0 ? byZone(zones) : fee();
    }
";
const TESTS: &str = r#"
    describe("fares", () => {
      for (const zones of [4, 5]) it(`caps ${zones}`, () => assert.equal(fare(zones), 9));
      it("short", async () => {
        await null;
        assert.equal(fare(1), 2);
      });
      describe("fees", () => {
        let fee;
        BEFORE_ALL(() => { fee = fare(0); });
        it("first", () => assert.ok(fee));
        it("second", () => assert.ok(fee && readFileSync("zones.csv")));
      });
    });
"#;

fn check(script: &str, extension: &str, export: &str, imports: &str, flags: &[&str]) {
    let (source, test) = (format!("fares.{extension}"), format!("test/fares.test.{extension}"));
    let hook = if script == "mocha" { "before" } else { "beforeAll" };
    let files = [
        OWN_TOOLS,
        ("package.json", &format!(r#"{{"scripts": {{"test": "{script}"}}}}"#)),
        ("zones.csv", "a\n"),
        (&source, &format!("{FARES}\n    {export}")),
        (&test, &format!("\n    {imports}{}", TESTS.replace("BEFORE_ALL", hook))),
    ];
    let repo = mapped(&files, flags);
    // The tests of fees run no production code themselves, so they stay with the graph.
    assert_eq!(selected(&repo, &source, "zones * 2", "zones"), ["first", "second", "short"]);
    let capping = selected(&repo, &source, "return 9", "return 8");
    assert!(capping.len() == 3 && !capping.contains(&"short".into()), "{capping:?}");
    assert!(selected(&repo, &source, "return 1", "return 0").contains(&"second".into()));
    assert_eq!(selected(&repo, "zones.csv", "a", "b"), ["second"]);
}

const REQUIRES: &str = r#"const assert = require("assert"), { readFileSync } = require("fs");
    const { fare } = require("../fares");"#;

#[test]
fn jest_is_mapped() {
    check("jest", "js", "module.exports = { fare };", REQUIRES, &[]);
}

#[test]
fn mocha_is_mapped_in_the_sandbox() {
    check("mocha", "js", "module.exports = { fare };", REQUIRES, &["--sandbox", "bwrap"]);
}

#[test]
fn vitest_is_mapped_through_source_maps() {
    let imports = r#"import assert from "node:assert";
    import { readFileSync } from "node:fs";
    import { fare } from "../fares";
    interface Erased {}"#;
    check("vitest --globals", "ts", "export { fare };", imports, &[]);
}

#[test]
fn a_test_in_a_group_that_a_helper_opens_is_mapped() {
    let tests = r#"
        const { fare } = require("../fares");
        const when = (zones, body) => describe(`with ${zones} zones`, () => body(zones));
        when(1, (zones) => it("charges", () => fare(zones)));
        when(5, (zones) => it("caps", () => fare(zones)));
    "#;
    let source = format!("{FARES}\n    module.exports = {{ fare }};");
    let manifest = ("package.json", r#"{"scripts": {"test": "mocha"}}"#);
    let repo = mapped(&[OWN_TOOLS, manifest, ("fares.js", &source), ("test/fares.js", tests)], &[]);
    assert_eq!(selected(&repo, "fares.js", "return 9", "return 8"), ["caps"]);
}
