//! Changes that reach a test by no plain call: through order, registration, documents, set-up and search paths.

use crate::support::{Checkout, column};
use crate::{affected, check, scan, selected};

#[test]
fn a_document_that_production_code_names_is_an_input() {
    let files = [
        ("README.md", "Ferries.\n"),
        ("docs/guide.md", "Ferries.\n"),
        ("prompts/greeting.md", "Hello {name}\n"),
        ("ferry.py", "def greet(): return open('prompts/greeting.md'), open('README.md'), open(f'{day}.md')\n"),
        ("test_ferry.py", "from ferry import greet\ndef test_greets(): greet()\n"),
        ("go.mod", "module ferry\n"),
        ("help/help.go", "package help\n\n//go:embed usage.md\nvar Text string\n"),
        ("help/usage.md", "Sail.\n"),
        ("help/help_test.go", "package help\nfunc TestText(t *testing.T) { _ = Text }\n"),
    ];
    let cases = [
        (("prompts/greeting.md", "name", "user"), "test_greets"),
        (("help/usage.md", "Sail", "Row"), "TestText"),
        (("README.md", "Ferries", "Boats"), ""),
        (("docs/guide.md", "Ferries", "Boats"), ""),
    ];
    check(&files, selected, &cases);
}

#[test]
fn taking_a_registration_away_selects_those_who_relied_on_it() {
    let files = [
        ("piers/__init__.py", "from . import north\n"),
        ("piers/table.py", "PIERS = {}\ndef pier(made):\n    PIERS[made.__name__] = made\ndef find(): return PIERS\n"),
        ("piers/north.py", "from .table import pier\n@pier\ndef north(): pass\n"),
        ("tests/conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef tide(): pass\n"),
        ("tests/test_piers.py", "from piers.table import find\ndef test_finds(): find()\n"),
        ("test_other.py", "def test_other(): pass\n"),
    ];
    let cases =
        [(("piers/north.py", "@pier\n", ""), "test_finds"), (("tests/conftest.py", "autouse=True", ""), "test_finds")];
    check(&files, selected, &cases);
}

#[test]
fn order_counts_only_where_loading_depends_on_it() {
    let fleet = "
        import os
        import sys
        from summer import *
        from winter import *
        class Boat: pass
        class Ferry(Boat): pass
        def sail(): return moor()
        def moor(): return Ferry()
    ";
    let files = [
        ("summer.py", "FARE = 1\n"),
        ("winter.py", "FARE = 2\n"),
        ("fleet.py", fleet),
        ("test_fleet.py", "from fleet import sail\ndef test_sails(): sail()\n"),
        ("count.js", "require('dotenv').config();\nconst os = require('os');\nlet n = 0;\nexports.next = () => ++n;\n"),
        ("count.test.js", "const { next } = require('./count');\ntest('counts', () => next());\n"),
    ];
    let swapped = |file, first: &str, second: &str, expected| {
        let (old, new) = (format!("{first}\n{second}\n"), format!("{second}\n{first}\n"));
        check(&files, selected, &[((file, &old, &new), expected)]);
    };
    swapped("fleet.py", "import os", "import sys", "");
    swapped("fleet.py", "def sail(): return moor()", "def moor(): return Ferry()", "");
    swapped("fleet.py", "from summer import *", "from winter import *", "test_sails");
    swapped("fleet.py", "class Boat: pass", "class Ferry(Boat): pass", "test_sails");
    swapped("count.js", "require('dotenv').config();", "const os = require('os');", "counts");
    check(&files, selected, &[(("count.js", "let n", "const n"), "counts")]);
}

#[test]
fn an_import_under_an_unknown_search_path_is_guessed() {
    let files = [
        ("tools/tides/chart.py", "def high(): return 1\n"),
        ("tools/tides/main.py", "import chart\n"),
        ("tests/test_chart.py", "import chart\ndef test_high(): chart.high()\n"),
        ("package.json", "{}"),
        ("web/shared/utils/knots.js", "exports.tie = () => 1;\n"),
        ("web/main.js", "require('./shared/utils/knots');\n"),
        ("web/knots.test.js", "const { tie } = require('@utils/knots');\ntest('ties', () => tie());\n"),
        ("Cargo.toml", "[package]\nname = 'app'\n[dependencies]\nsea = { package = 'sea-core', path = 'core' }\n"),
        ("core/Cargo.toml", "[package]\nname = 'sea-core'\n"),
        ("core/src/lib.rs", "pub mod depth;\n"),
        (
            "core/src/depth.rs",
            "pub trait Sounding { fn sound(&self) -> u8; }\nimpl Sounding for str { fn sound(&self) -> u8 { 1 } }\n",
        ),
        ("tests/depth.rs", "use sea::depth::Sounding;\n#[test]\nfn sounds() { \"bay\".sound(); }\n"),
    ];
    let cases = [
        (("tools/tides/chart.py", "1", "2"), "test_high"),
        (("web/shared/utils/knots.js", "1", "2"), "ties"),
        (("core/src/depth.rs", "{ 1 }", "{ 2 }"), "sounds"),
    ];
    check(&files, selected, &cases);
}

#[test]
fn what_a_runner_calls_by_itself_is_followed() {
    let files = [
        ("package.json", "{}"),
        (".mocharc.yml", "require: tools/test-setup.js\n"),
        (
            "tools/test-setup.js",
            "const sea = require('../sea');\nexports.mochaHooks = { beforeEach() { sea.calm(); } };\n",
        ),
        ("sea.js", "exports.calm = () => 1;\nexports.fill = () => 2;\nexports.float = () => 3;\n"),
        ("test/hooks.js", "const { fill } = require('../sea');\nbefore(() => { fill(); });\n"),
        ("test/plain.js", "it('sails', () => {});\n"),
        (
            "test/shared.js",
            "const { float } = require('../sea');\ndescribe('raft', () => { actsLikeABoat(float); });\n",
        ),
    ];
    let all = "${generated}, sails";
    let cases = [(("sea.js", "1", "0"), all), (("sea.js", "2", "0"), all), (("sea.js", "3", "0"), "${generated}")];
    check(&files, selected, &cases);
}

#[test]
fn routes_that_swap_places_or_lose_their_mount_are_affected() {
    let (own, any) = ("@crew.get('/me')\ndef me(): pass\n", "@crew.get('/{id}')\ndef one(id): pass\n");
    let crew = format!("from fastapi import APIRouter\ncrew = APIRouter(prefix='/crew')\n{own}{any}");
    let main = "from fastapi import FastAPI\nfrom crew import crew\napp = FastAPI()\napp.include_router(crew)\n\
                @app.get('/')\ndef home(): pass\n";
    let checkout = Checkout::with(&[("crew.py", &crew), ("main.py", main)]);

    let swapped = scan(&checkout, ("crew.py", &format!("{own}{any}"), &format!("{any}{own}")));
    assert_eq!(affected(&swapped), "GET /crew/me, GET /crew/{id}");

    let unmounted = scan(&checkout, ("main.py", "app.include_router(crew)\n", ""));
    assert_eq!(column(&unmounted["endpoints"], "status"), ["removed"; 2]);
    assert_eq!(unmounted["regression_suite"]["may_skip"], serde_json::json!(["GET /"]));
}

#[test]
fn an_edit_that_no_test_reaches_may_still_stop_its_file_from_loading() {
    let fares = "
        '''Usage: fares'''
        LIMIT = 5
        def fare(zones): return zones[1], __doc__
        def spare(count: int): return 1
        class Ticket:
            kind = 1
    ";
    let files = [
        ("fares.py", fares),
        ("test_fares.py", "from fares import fare\ndef test_fare(): fare()\n"),
        ("test_other.py", "def test_other(): pass\n"),
        ("go.mod", "module ferry\n"),
        ("pier/pier.go", "package pier\nfunc Open() {}\nfunc close(a int) {}\nfunc Shut() { close(1) }\n"),
        ("pier/pier_test.go", "package pier\nfunc TestOpen(t *testing.T) { Open() }\n"),
    ];
    let cases = [
        (("fares.py", "count: int", "count: List"), "test_fare"),
        (("fares.py", "kind = 1", "kind = Gone"), "test_fare"),
        (("fares.py", "Usage", "Use"), "test_fare"),
        (("fares.py", "zones[1]", "zones[1,]"), "test_fare"),
        (("pier/pier.go", "a int", "a, b int"), "TestOpen"),
        (("fares.py", "return 1", "return 2"), ""),
        (("fares.py", "LIMIT = 5", "LIMIT = 6"), ""),
    ];
    check(&files, selected, &cases);
}

#[test]
fn examples_in_documentation_are_selected_with_their_file() {
    let files = [
        ("pytest.ini", "[pytest]\naddopts = --doctest-modules\n"),
        ("ferry/__init__.py", "from . import fares\n"),
        ("ferry/fares.py", "def fare():\n    '''\n    >>> fare()\n    5\n    '''\n    return 5\n"),
        ("Cargo.toml", "[package]\nname = 'pier'\n"),
        ("src/lib.rs", "pub mod dock;\n"),
        (
            "src/dock.rs",
            "pub struct Dock;\nimpl Dock {\n/// ```\n/// Dock::open();\n/// ```\npub fn open() { 1; }\n}\n",
        ),
    ];
    let cases = [
        (("ferry/fares.py", "return 5", "return 6"), "ferry.fares.fare"),
        (("src/dock.rs", "1;", "2;"), "dock::Dock::open"),
        (("src/dock.rs", "Dock::open();", "Dock::shut();"), "dock::Dock::open"),
    ];
    check(&files, selected, &cases);
}

#[test]
fn tests_are_found_however_their_framework_declares_them() {
    let files = [
        ("pytest.ini", "[pytest]\nnorecursedirs = .git\n"),
        ("fares.py", "def fare(): return 5\n"),
        ("build/test_built.py", "from fares import fare\ndef test_built(): fare()\n"),
        ("src/main/java/p/Pier.java", "package p; class Pier { void open() { int a = 1; } }"),
        ("src/test/java/p/Fast.java", "package p; @Test @interface Fast {}"),
        ("src/test/java/p/ATest.java", "package p; class ATest { @Fast void composed() { new Pier(); } }"),
        (
            "src/test/java/p/BTest.java",
            "package p; @Test class BTest { public void plain() { new Pier(); } @BeforeMethod public void hook() {} }",
        ),
        ("src/Dock.php", "<?php class Dock { function open() { return 1; } }"),
        ("Cargo.toml", "[package]\nname = 'quay'\n"),
        ("src/lib.rs", "pub fn open() { 1; }\n"),
        ("tests/all.rs", "#[test]\nfn quay() { quay::open() }\n"),
        ("rates/euro.json", "1"),
        ("rates/index.js", "exports.euro = require('./euro.json');\nexports.read = (name) => read(name + '.json');\n"),
        ("rates/read.test.js", "const { read } = require('.');\ntest('reads', () => read('euro'));\n"),
        ("tests/DockTest.php", "<?php it('opens', function () { new Dock(); });"),
    ];
    let cases = [
        (("fares.py", "5", "6"), "test_built"),
        (("src/main/java/p/Pier.java", "1", "2"), "composed, plain"),
        (("src/Dock.php", "1", "2"), "it opens"),
        (("src/lib.rs", "1", "2"), "quay"),
        (("rates/euro.json", "1", "2"), "reads"),
    ];
    check(&files, selected, &cases);
}

#[test]
fn what_settings_and_builds_use_reaches_every_test() {
    let files = [
        ("pytest.ini", "[pytest]\nusefixtures = tide\n"),
        ("conftest.py", "import pytest\n@pytest.fixture\ndef tide(): return 1\n"),
        ("test_a.py", "def test_a(): pass\n"),
    ];
    check(&files, selected, &[(("conftest.py", "1", "2"), "test_a")]);
    let files = [
        ("Cargo.toml", "[package]\nname = 'pier'\n"),
        ("build.rs", "mod tables;\nfn main() { tables::write() }\n"),
        ("tables.rs", "pub fn write() { 1; }\n"),
        ("src/lib.rs", "#[test]\nfn opens() {}\n"),
    ];
    check(&files, selected, &[(("tables.rs", "1", "2"), "ALL")]);
}
