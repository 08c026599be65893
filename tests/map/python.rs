use crate::support::{Checkout, OWN_TOOLS, answer, column, tools_dir};
use crate::{mapped, selected, selection};

/// The graph links every test of `fare` to both of its helpers.
pub const FARES: (&str, &str) = (
    "fares.py",
    "
    LONG = 3

    def fare(zones):
        return capped() if zones > LONG else by_zone(zones)

    def capped():
        return 9

    def by_zone(zones, each=2):
        return zones * each
    ",
);
pub const FARE_TESTS: (&str, &str) = (
    "tests/test_fares.py",
    r#"
    import pytest
    from fares import fare

    @pytest.mark.parametrize("zones", [4, 5])
    def test_long(zones):
        assert fare(zones) == 9

    class TestShort:
        def test_short(self):
            assert fare(1) == 2
    "#,
);
const BOTH: [&str; 2] = ["test_long", "test_short"];

fn on_main(repo: &Checkout, change: impl FnOnce()) {
    repo.git(&["checkout", "-q", "main"]);
    change();
}

#[test]
fn the_map_narrows_edits_inside_functions_and_leaves_the_rest_to_the_graph() {
    let repo = Checkout::with(&[OWN_TOOLS, FARES, FARE_TESTS]);
    assert_eq!(selected(&repo, "fares.py", "return 9", "return 8"), BOTH);

    let map = repo.json(&["map", "--head", "main"]);
    assert_eq!((&map["tests"], &map["files"], &map["results"]["passed"]), (&2.into(), &2.into(), &3.into()));

    let narrowed = selection(&repo, "fares.py", "return 9", "return 8");
    assert_eq!(column(&narrowed["tests"], "reason"), ["it ran `capped` in `fares.py`"]);
    assert_eq!(selected(&repo, "fares.py", "    return 9", "    raise ValueError\n    return 9"), ["test_long"]);
    assert_eq!(selected(&repo, "fares.py", "return 9", "return nine()\n\ndef nine():\n    return 9"), ["test_long"]);
    assert_eq!(selected(&repo, "fares.py", "LONG = 3", "LONG = 4"), BOTH);
    assert_eq!(selected(&repo, "fares.py", "each=2", "each=missing"), BOTH);
    assert_eq!(selected(&repo, "fares.py", "def capped", "# A note.\ndef capped"), [""; 0]);
}

#[test]
fn the_map_narrows_edits_to_declarations() {
    let fares = r#"
        from math import floor
        from rates import Rate
        from version import VERSION

        __all__ = ["fare"]

        def fare(zones):
            return capped() if zones > 3 else by_zone(zones)

        def capped():
            return Rate().most()

        def by_zone(zones, each=2):
            return floor(zones * each)
        "#;
    let rates = "class Rate:\n    cap = 9\n\n    def most(self):\n        return self.cap\n";
    let repo = mapped(
        &[OWN_TOOLS, ("fares.py", fares), ("rates.py", rates), ("version.py", "VERSION = 1\n"), FARE_TESTS],
        &[],
    );

    assert_eq!(selected(&repo, "fares.py", "each=2", "each=3"), ["test_short"]);
    assert_eq!(selected(&repo, "fares.py", "import floor", "import ceil as floor"), ["test_short"]);
    assert_eq!(selected(&repo, "version.py", "1", "2"), ["test_long"], "one test shows that the file still loads");
    assert_eq!(selected(&repo, "rates.py", "cap = 9", "cap = 8"), ["test_long"]);
    assert_eq!(selected(&repo, "fares.py", "[\"fare\"]", "[\"fare\", \"capped\"]"), ["test_long"]);
    assert_eq!(selected(&repo, "fares.py", "each=2", "each: int = 2"), ["test_short"]);
    assert_eq!(selected(&repo, "fares.py", "from math", "import this\nfrom math"), BOTH);
}

#[test]
fn the_map_shows_which_endpoint_ran_a_function_that_no_call_names() {
    let views = r#"
        from django.http import HttpResponse
        from django.urls import path

        class Page:
            def long(self):
                return "9"

            def short(self):
                return "2"

        def capped(request):
            return HttpResponse(getattr(Page(), request.GET["kind"])())

        def plain(request):
            return HttpResponse(Page().short())

        urlpatterns = [path("capped", capped), path("plain", plain)]
        "#;
    let tests = r#"
        import os
        import django
        from django.test import Client

        os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
        django.setup()

        def test_capped():
            assert Client().get("/capped?kind=long").content == b"9"

        def test_plain():
            assert Client().get("/plain").content == b"2"
        "#;
    let settings = "ROOT_URLCONF = 'views'\nALLOWED_HOSTS = ['*']\nSECRET_KEY = 'k'\n";
    let repo = mapped(&[OWN_TOOLS, ("settings.py", settings), ("views.py", views), ("test_views.py", tests)], &[]);
    repo.branch();
    repo.edit("views.py", "\"9\"", "\"8\"");

    let report = repo.json(&["scan"]);

    let direct = report["endpoints"].as_array().unwrap().iter().filter(|it| it["confidence"] == "direct");
    assert_eq!(column(&direct.cloned().collect(), "name"), ["ANY /capped"]);
}

#[test]
fn a_map_is_carried_through_later_commits() {
    let repo = mapped(&[OWN_TOOLS, FARES, FARE_TESTS], &[]);
    on_main(&repo, || _ = repo.edit("fares.py", "LONG = 3", &format!("{}LONG = 3", "# A note.\n".repeat(3))));
    assert_eq!(selected(&repo, "fares.py", "return 9", "return 8"), ["test_long"]);

    on_main(&repo, || _ = repo.commit(&[("tests/test_new.py", "def test_new():\n    pass\n")]));
    assert_eq!(selected(&repo, "fares.py", "zones * each", "each"), ["test_new", "test_short"]);

    // The short test now runs `capped`, which the map cannot know.
    on_main(&repo, || _ = repo.edit("fares.py", "zones * each", "min(capped(), zones * each)"));
    assert_eq!(selected(&repo, "fares.py", "return 9", "return 1"), ["test_long", "test_new", "test_short"]);
}

#[test]
fn what_runs_once_is_not_left_to_the_first_test() {
    let once = "
        import functools

        def at_import():
            return 1

        def in_fixture():
            return 2

        def behind_decorator():
            return 3

        def behind_own_cache():
            return 4

        def in_late_import():
            return 5

        LOADED = at_import()

        @functools.lru_cache(maxsize=None)
        def cached():
            return behind_decorator()

        class Memo:
            value = None

            def get(self):
                if self.value is None:
                    self.value = behind_own_cache()
                return self.value

        MEMO = Memo()
    ";
    let uses = [
        ("import", "once.LOADED"),
        ("fixture", "shared"),
        ("decorator", "once.cached()"),
        ("own_cache", "once.MEMO.get()"),
        ("late", "late()"),
    ];
    let mut tests =
        "import once, pytest\n@pytest.fixture(scope='session')\ndef shared():\n    return once.in_fixture()\n\
        def late():\n    from later import VALUE\n    return VALUE\n"
            .to_owned();
    for ((name, value), number) in uses.iter().flat_map(|kind| [(kind, 1), (kind, 2)]) {
        let fixture = if *value == "shared" { value } else { "" };
        tests += &format!("def test_{name}_{number}({fixture}):\n    assert {value}\n");
    }
    let later = ("later.py", "import once\nVALUE = once.in_late_import()\n");
    let repo = mapped(&[OWN_TOOLS, ("once.py", once), later, ("test_once.py", &tests)], &[]);
    for (number, (name, _)) in (1..).zip(uses) {
        let selected = selected(&repo, "once.py", &format!("return {number}"), "return 0");
        assert!(selected.contains(&format!("test_{name}_2")), "{name}: {selected:?}");
    }
}

#[test]
fn data_and_modules_loaded_by_name_select_those_that_used_them() {
    let tests = r#"
        import importlib, pathlib

        def test_zones():
            assert pathlib.Path("zones.csv").read_text()

        def test_computed_name():
            assert pathlib.Path("rates" + ".c" + "sv").read_text()

        def test_plugin():
            assert importlib.import_module("".join(["fer", "ry"])).price()
    "#;
    let plugin = ("ferry.py", "BASE = 1\ndef price():\n    return 7\n");
    let data = [("zones.csv", "a\n"), ("rates.csv", "a\n"), ("unread.csv", "a\n")];
    let repo = mapped(&[&[OWN_TOOLS, plugin, ("test_data.py", tests)], &data[..]].concat(), &[]);

    assert_eq!(selected(&repo, "zones.csv", "a", "b"), ["test_zones"]);
    assert_eq!(selected(&repo, "ferry.py", "return 7", "return 0"), ["test_plugin"]);
    // A library may have cached the first for other tests, and nobody is known to use the second.
    assert_eq!(selection(&repo, "rates.csv", "a", "b")["all"], true);
    assert_eq!(selection(&repo, "unread.csv", "a", "b")["all"], true);
}

#[test]
fn a_test_that_the_map_saw_only_in_part_stays_with_the_graph() {
    let tests = r#"
        import subprocess, pytest
        from fares import fare

        def test_with_a_program():
            subprocess.run(["true"])
            assert fare(1)

        @pytest.mark.skip
        def test_skipped():
            assert fare(7)
    "#;
    let absent =
        "import pytest\nfrom fares import fare\npytest.importorskip('absent')\ndef test_optional():\n    fare(7)\n";
    let repo = mapped(&[OWN_TOOLS, FARES, FARE_TESTS, ("test_part.py", tests), ("test_absent.py", absent)], &[]);
    let expected = ["test_long", "test_optional", "test_skipped", "test_with_a_program"];
    assert_eq!(selected(&repo, "fares.py", "return 9", "return 8"), expected);
    assert_eq!(selected(&repo, "fares.py", "def capped", "# A note.\ndef capped"), [""; 0]);
}

#[test]
fn the_pinned_instrument_works_in_the_sandbox_and_in_workers() {
    let settings = [(".github/sprag.yml", "guard:\n  setup: ['true']\n"), ("pytest.ini", "[pytest]\naddopts = -n 2\n")];
    let repo = mapped(&[&settings[..], &[FARES, FARE_TESTS]].concat(), &["--sandbox", "bwrap"]);
    assert_eq!(selected(&repo, "fares.py", "return 9", "return 8"), ["test_long"]);
}

#[test]
fn without_installs_a_missing_instrument_is_named_and_not_downloaded() {
    let repo = Checkout::with(&[OWN_TOOLS, FARES, FARE_TESTS]);
    let path = format!("{}:/usr/bin:/bin", tools_dir().join("python/bin").display());
    let refused = answer(repo.command(&["map"]).env("PATH", path));
    assert_eq!(refused.status, 3);
    assert!(refused.stdout.contains("coverage.py is not installed"), "{}", refused.stdout);
}

#[test]
fn a_file_that_does_not_load_is_a_gap_and_its_tests_always_run() {
    let broken = ("test_broken.py", "import absent\ndef test_broken():\n    pass\n");
    let repo = Checkout::with(&[OWN_TOOLS, FARES, FARE_TESTS, broken]);
    assert_eq!(column(&repo.json(&["map"])["gaps"], "kind"), ["unloadable"]);
    assert_eq!(selected(&repo, "fares.py", "return 9", "return 8"), ["test_broken", "test_long"]);
}

#[test]
fn a_doctest_is_selected_though_only_a_run_reveals_it() {
    let guide = ("guide.txt", ">>> import fares\n>>> fares.fare(9)\n9\n");
    let repo = mapped(
        &[OWN_TOOLS, FARES, FARE_TESTS, guide, ("pytest.ini", "[pytest]\naddopts = --doctest-glob=guide.txt\n")],
        &[],
    );
    assert_eq!(selected(&repo, "fares.py", "return 9", "return 8"), ["guide.txt", "test_long"]);
    assert_eq!(selected(&repo, "fares.py", "zones * each", "each"), ["test_short"]);
}

#[test]
fn a_table_that_the_first_test_fills_serves_the_others_too() {
    let rates = "
        RATES = {}
        def load():
            return {'bus': 2}
        def rate():
            if not RATES:
                RATES.update(load())
            return RATES['bus']
    ";
    let tests = "from rates import rate\ndef test_first(): rate()\ndef test_second(): assert rate() == 2\n";
    let repo = mapped(&[OWN_TOOLS, ("rates.py", rates), ("test_rates.py", tests)], &[]);
    assert_eq!(selected(&repo, "rates.py", ": 2", ": 3"), ["test_first", "test_second"]);
}

#[test]
fn a_generator_that_becomes_a_plain_function_reaches_those_that_never_ran_it() {
    let tests = "from stops import name, stops\ndef test_stops(): assert name() and stops() is not None\n";
    let stops = "def name():\n    return 'ferry'\ndef stops():\n    yield 1\n";
    let repo = mapped(&[OWN_TOOLS, ("stops.py", stops), ("test_stops.py", tests)], &[]);
    assert_eq!(selected(&repo, "stops.py", "yield 1", "return None"), ["test_stops"]);
    assert_eq!(selected(&repo, "stops.py", "yield 1", "yield 2"), [""; 0]);
}

#[test]
fn a_cached_property_selects_the_users_of_a_shared_object_and_no_test_that_has_its_own() {
    let tariffs = "
        from functools import cache, cached_property

        class Table:
            def __init__(self):
                self.name = 'city'

            @cached_property
            def fee(self):
                return 5

        current: Table = None

        @cache
        def kept():
            return Table()

        def ask(table, wants_fee):
            return table.fee if wants_fee else table.name
    ";
    let own = "
        from tariffs import Table, ask, current, kept
        def test_own_1(): assert ask(Table(), True)
        def test_own_2(): assert ask(Table(), True)
        def test_own_name(): assert ask(Table(), False) and not current
        def test_through_cache_1(): assert ask(kept(), True)
        def test_through_cache_2(): assert ask(Table(), False) and ask(kept(), True)
    ";
    let shared = "
        from city import SHARED
        from tariffs import Table, ask
        def test_shared_1(): assert ask(SHARED, True)
        def test_shared_2(): assert ask(SHARED, True)
        def test_shared_beside_own(): assert ask(Table(), False) and ask(SHARED, True)
    ";
    let city = ("city.py", "from tariffs import Table\nSHARED = Table()\n");
    let repo =
        mapped(&[OWN_TOOLS, ("tariffs.py", tariffs), city, ("test_own.py", own), ("test_shared.py", shared)], &[]);

    let expected = [
        "test_own_1",
        "test_own_2",
        "test_shared_1",
        "test_shared_2",
        "test_shared_beside_own",
        "test_through_cache_1",
        "test_through_cache_2",
    ];
    assert_eq!(selected(&repo, "tariffs.py", "return 5", "return 0"), expected);
}

#[test]
fn every_user_of_a_cached_function_is_selected() {
    let tariffs = "
        import functools
        from functools import cache, cached_property, lru_cache as keep

        def remember(function):
            seen = {}
            def inner(key):
                if key not in seen:
                    seen[key] = function(key)
                return seen[key]
            return inner

        @cache
        def plain(key):
            return 1

        @functools.lru_cache(maxsize=2)
        def bounded(key):
            return 2

        @keep
        def renamed(key):
            return 3

        @remember
        def own(key):
            return 4

        class Table:
            @cached_property
            def fee(self):
                return 5

        TABLE = Table()

        def member(key):
            return TABLE.fee

        def ask(function):
            return function('key')
    ";
    let kinds = ["plain", "bounded", "renamed", "own", "member"];
    // Each test runs `ask`, so the map knows it in full, and only the rule for caches can select the second.
    let mut tests = "import tariffs\n".to_owned();
    for kind in kinds {
        for number in [1, 2] {
            tests += &format!("def test_{kind}_{number}():\n    assert tariffs.ask(tariffs.{kind})\n");
        }
    }
    let repo = mapped(&[OWN_TOOLS, ("tariffs.py", tariffs), ("test_tariffs.py", &tests)], &[]);
    for (number, kind) in (1..).zip(kinds) {
        let selected = selected(&repo, "tariffs.py", &format!("return {number}"), "return 0");
        assert!(selected.contains(&format!("test_{kind}_2")), "{kind}: {selected:?}");
    }
    assert_eq!(selected(&repo, "tariffs.py", "return 1", "return 0"), ["test_plain_1", "test_plain_2"]);
}
