use crate::support::Checkout;
use crate::{check, selected};

const GARDEN: &[(&str, &str)] = &[
    ("src/garden/__init__.py", "from .water import litres as litres\n"),
    (
        "src/garden/water.py",
        "RATE = 3\n\ndef litres(beds):\n    return beds * RATE\n\ndef hours(beds):\n    return beds + 1\n",
    ),
    ("src/garden/tools.py", "class Hose:\n    def length(self):\n        return 20\n\nclass Rake:\n    teeth = 12\n"),
    ("src/garden/shed.py", "from garden import tools\n\ndef fetch():\n    return tools.Hose()\n"),
    (
        "tests/conftest.py",
        "import pytest\nfrom garden.tools import Rake\n\n@pytest.fixture\ndef rake():\n    return Rake()\n",
    ),
    (
        "tests/test_water.py",
        "
        import garden
        import garden.water as water

        def test_litres(): assert garden.litres(2) == 6
        def test_hours(): assert water.hours(2) == 3
    ",
    ),
    (
        "tests/test_shed.py",
        "
        from garden.shed import *

        def test_hose(): assert fetch().length() == 20
        def test_rake(rake): assert rake.teeth == 12
    ",
    ),
];

#[test]
fn a_test_is_selected_by_the_symbols_that_it_reaches() {
    check(
        GARDEN,
        selected,
        &[
            (("src/garden/water.py", "RATE = 3", "RATE = 4"), "test_litres"),
            (("src/garden/water.py", "+ 1", "+ 2"), "test_hours"),
            (("src/garden/tools.py", "20", "25"), "test_hose"),
            (("src/garden/tools.py", "12", "14"), "test_rake"),
            (("tests/conftest.py", "Rake()", "None"), "test_rake"),
            (("tests/test_water.py", "== 3", "> 2"), "test_hours"),
            (("src/garden/water.py", "def hours(beds):", "def hours( beds ):  # roughly\n    'Doc.'"), ""),
            (("src/garden/water.py", "def hours", "def minutes"), "test_hours"),
            // The package's import may now fail, and every test loads the package.
            (
                ("src/garden/__init__.py", "import litres", "import hours"),
                "test_hose, test_hours, test_litres, test_rake",
            ),
        ],
    );
}

#[test]
fn code_that_runs_on_import_or_is_registered_reaches_its_users() {
    let files = [
        ("codes.py", "def table():\n    return {'a': 1}\n\nTABLE = table()\n\ndef size():\n    return 7\n"),
        (
            "registry.py",
            "
            FORMATS = {}

            def register(function):
                FORMATS[function.__name__] = function
                return function

            def render(name):
                return FORMATS[name]()
        ",
        ),
        ("formats.py", "from registry import register\n\n@register\ndef csv():\n    return 'a,b'\n"),
        ("main.py", "import formats\n"),
        ("test_codes.py", "from codes import size\n\ndef test_size(): assert size() == 7\n"),
        ("test_render.py", "from registry import render\n\ndef test_render(): assert render('csv')\n"),
    ];
    check(
        &files,
        selected,
        &[(("codes.py", "'a': 1", "'a': 1 / 0"), "test_size"), (("formats.py", "a,b", "a;b"), "test_render")],
    );
}

#[test]
fn hooks_inheritance_and_overridden_fixtures_count() {
    let files = [
        ("clock.py", "def freeze(): return 1\ndef zone(): return 2\ndef shape(): return 3\ndef port(): return 4\n"),
        (
            "tests/conftest.py",
            "import pytest\n\n@pytest.fixture\ndef port(): return 0\n\n@pytest.fixture\ndef server(port): return port\n",
        ),
        (
            "tests/timed/conftest.py",
            "import pytest, clock\n\n@pytest.fixture(autouse=True)\ndef frozen(): clock.freeze()\n",
        ),
        ("tests/timed/test_timed.py", "def test_timed(): assert 1\n"),
        (
            "tests/test_port.py",
            "import pytest, clock\n\n@pytest.fixture\ndef port(): return clock.port()\n\ndef test_server(server): assert server\n",
        ),
        (
            "tests/test_classes.py",
            "
            import unittest, clock

            class Shapes:
                def test_shared(self): assert self.subject

            class Square(Shapes, unittest.TestCase):
                def setUp(self): self.subject = clock.shape()

            class TestZone:
                def test_zone(self): assert clock.zone()
                def test_other(self): assert 1
        ",
        ),
    ];
    check(
        &files,
        selected,
        &[
            (("clock.py", "1", "0"), "test_timed"),
            (("clock.py", "2", "0"), "test_zone"),
            (("clock.py", "3", "0"), "test_shared"),
            (("clock.py", "4", "0"), "test_server"),
        ],
    );
}

#[test]
fn what_is_loaded_by_name_widens_the_selection() {
    let files = [
        ("app/__init__.py", ""),
        ("app/load.py", "import importlib\n\ndef load(name):\n    return importlib.import_module(name)\n"),
        ("app/text.py", "def upper(): return 'A'\ndef lower(): return 'a'\ndef blank(): return ' '\n"),
        ("plugins/loud.py", "from app.text import upper\n\ndef run(): return upper()\n"),
        ("prices.csv", "tea,2\n"),
        ("README.md", "Tea\n"),
        ("docs/tour.md", "Tour\n"),
        (
            "tests/test_all.py",
            "
            from unittest import mock
            from app.load import load

            def test_plugin(): assert load(NAME).run()
            def test_readme(): assert open('README.md').read()
            def test_patched():
                with mock.patch('app.text.lower'): pass
        ",
        ),
    ];
    check(
        &files,
        selected,
        &[
            (("app/text.py", "'A'", "'B'"), "test_plugin"),
            (("app/text.py", "def lower", "def small"), "test_patched, test_plugin"),
            (("plugins/loud.py", "upper()", "upper() * 2"), "ALL"),
            (("prices.csv", "2", "3"), "ALL"),
            (("README.md", "Tea", "Coffee"), "test_readme"),
            (("docs/tour.md", "Tour", "Walk"), ""),
        ],
    );
}

#[test]
fn the_settings_add_links_that_no_analysis_can_see() {
    let settings = (".github/sprag.yml", "scan:\n  depends: {\"tests/test_shed.py\": [\"web/**\"]}\n");
    let files = [GARDEN, &[settings, ("web/site.css", "a {}\n")]].concat();
    check(&files, selected, &[(("web/site.css", "a", "b"), "test_hose, test_rake")]);
}

#[test]
fn a_deleted_or_moved_file_selects_what_reached_it() {
    let checkout = Checkout::with(GARDEN);
    checkout.delete("src/garden/shed.py");
    assert_eq!(selected(&checkout.json(&["scan"])), "test_hose, test_rake");

    checkout.branch();
    checkout.git(&["mv", "tests/test_water.py", "tests/test_rain.py"]);
    checkout.commit(&[]);
    assert_eq!(selected(&checkout.json(&["scan"])), "test_hours, test_litres");
}
