//! Tests that get at the code from outside: by a browser, a program, the network or another language.

use crate::support::{Checkout, column};
use crate::{check, scan, selected};

const SERVER: (&str, &str) = (
    "server/main.py",
    "
    from flask import Flask
    app = Flask(__name__)
    @app.get('/boats')
    def boats(): return 'many'
    @app.get('/piers')
    def piers(): return 'few'
    def serve(): app.run(port=80)
    ",
);

#[test]
fn a_browser_can_get_to_any_code_in_any_language() {
    let files = [
        SERVER,
        (
            "tests/test_pages.py",
            "def test_clicks(page): page.click('a')\n@mark.parametrize('page', [1])\ndef test_adds(page): assert page\n",
        ),
        (
            "e2e/menu.spec.ts",
            "import { test } from '@playwright/test';\ntest('playwright', ({ page }) => page.click('a'));",
        ),
        (
            "cypress/menu.cy.js",
            "describe('menu', () => { beforeEach(() => cy\n.signIn()); it('cypress', () => {}); });",
        ),
        ("src/test/java/MenuIT.java", "import org.openqa.selenium.*;\nclass MenuIT { @Test void selenium() {} }"),
        ("web/sum.test.js", "test('adds', () => 1 + 1);"),
    ];
    check(&files, selected, &[(("server/main.py", "many", "some"), "cypress, playwright, selenium, test_clicks")]);
}

#[test]
fn a_program_that_a_test_starts_may_be_in_another_language() {
    let files = [
        ("go.mod", "module ferry\n"),
        ("main.go", "package main\nimport \"ferry/fares\"\nfunc main() { fares.Show() }\n"),
        ("fares/fares.go", "package fares\nfunc Show() { println(1) }\n"),
        ("tools.py", "import subprocess\ndef commit(): subprocess.run('git')\n"),
        (
            "test_cli.py",
            "import subprocess, tools\ndef test_cli(): subprocess.run('ferry')\ndef test_git(): tools.commit()\n",
        ),
    ];
    check(&files, selected, &[(("fares/fares.go", "1", "2"), "test_cli")]);
}

#[test]
fn a_test_that_only_sends_requests_is_selected_unless_its_urls_rule_it_out() {
    let tests = "
        import requests
        def test_boats(): requests.get('http://localhost/boats')
        def test_computed(): requests.get(address())
    ";
    let unit = "import requests, knots\ndef test_unit(): knots.tie(requests.Response())\n";
    let cases = [
        (("server/main.py", "many", "some"), "test_boats, test_computed"),
        (("server/main.py", "few", "none"), "test_computed"),
        (("server/main.py", "80", "81"), "test_boats, test_computed"),
    ];
    let files = [SERVER, ("knots.py", "def tie(): pass"), ("test_live.py", tests), ("test_unit.py", unit)];
    check(&files, selected, &cases);
}

#[test]
fn code_that_is_offered_to_another_language_reaches_its_tests() {
    let files = [
        ("Cargo.toml", "[package]\nname = 'tides'\n"),
        ("src/lib.rs", "use pyo3::prelude::*;\nmod moon;\n#[pyfunction]\nfn high() -> u8 { moon::pull() }\n"),
        ("src/moon.rs", "pub fn pull() -> u8 { 1 }\n"),
        ("tests/test_tides.py", "import tides\ndef test_high(): assert tides.high()\n"),
    ];
    check(&files, selected, &[(("src/moon.rs", "{ 1 }", "{ 2 }"), "test_high")]);
}

#[test]
fn tests_that_cannot_be_listed_select_everything_or_are_a_gap() {
    let pier =
        ("src/main/java/Pier.java", "class Pier { int length() { return 1; } }\nclass Quay { int width = 3; }\n");
    let (length, width) = (("src/main/java/Pier.java", "1", "2"), ("src/main/java/Pier.java", "3", "4"));
    let user = ("src/main/java/Port.java", "class Port { Pier pier; }");
    let report = scan(&Checkout::with(&[pier, user, ("src/test/kotlin/PierTest.kt", "class PierTest\n")]), length);
    assert_eq!(selected(&report), "ALL");
    assert!(report["recommendation"].as_str().unwrap().starts_with("Run the whole suite: tests such as"));

    let apart = [
        ("app/pom.xml", ""),
        ("app/Quay.java", "class Quay { int a = 1; }"),
        ("app/Port.java", "class Port { Quay a; }"),
    ];
    let files = [&apart[..], &[("phone/src/test/PhoneTest.kt", "class PhoneTest\n")]].concat();
    check(&files, selected, &[(("app/Quay.java", "1", "2"), "")]);

    let steps = "import io.cucumber.java.en.Given;\nclass Steps { @Given(\"a pier\") void pier() { new Pier(); } }";
    check(&[pier, ("src/test/java/Steps.java", steps)], selected, &[(length, "ALL"), (width, "")]);

    let checkout = Checkout::with(&[pier, ("test/pier.bats", "@test 'opens' { pier; }\n")]);
    assert_eq!(column(&scan(&checkout, length)["gaps"], "kind"), ["unread-tests"]);
}

#[test]
fn tests_that_share_state_are_selected_together() {
    let javascript = "
        const { login, price } = require('./shop');
        describe('shop', () => {
            let token, sum;
            it('logs in', () => { ({ token } = login()); });
            it('prices', () => { sum = price(); expect(sum); });
            it('buys', () => { expect(token); });
        });
    ";
    let python = "
        import shop
        SEEN = {}
        def test_login(): SEEN['token'] = shop.login()
        def test_price():
            own = {}
            own['sum'] = shop.price()
        def test_buy(): assert SEEN['token']
    ";
    let files = [
        ("shop.js", "exports.login = () => 1;\nexports.price = () => 2;\n"),
        ("shop.test.js", javascript),
        ("shop.py", "def login(): return 1\ndef price(): return 2\n"),
        ("test_shop.py", python),
        (
            "test_order.py",
            "import shop\ndef test_a(): shop.login()\n@pytest.mark.dependency('test_a')\ndef test_b(): 1\n",
        ),
    ];
    let cases = [
        (("shop.js", "1", "0"), "buys, logs in, prices"),
        (("shop.js", "2", "0"), "prices"),
        (("shop.py", "1", "0"), "test_a, test_b, test_buy, test_login, test_price"),
        (("shop.py", "2", "0"), "test_price"),
    ];
    check(&files, selected, &cases);
}
