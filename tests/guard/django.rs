use super::*;

const MANAGE: &str = "
    import os, sys
    from django.core.management import execute_from_command_line

    if __name__ == '__main__':
        os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')
        execute_from_command_line(sys.argv)
";
const PROJECT_SETTINGS: &str = "
    SECRET_KEY = 'for tests'
    INSTALLED_APPS = ['tram']
    DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': ':memory:'}}
";
const TESTS: &str = "
    from django.test import TestCase
    from tram.fare import fare

    class FareTests(TestCase):
        def test_base_price(self):
            self.assertEqual(fare(0), 2)

        def test_zones(self):
            for zones in (0, 1):
                with self.subTest(zones):
                    self.assertEqual(fare(zones), 2 + zones)

    class TicketTests(TestCase):
        @classmethod
        def setUpTestData(cls):
            assert fare(1) == 3

        def test_ticket(self):
            pass
";

#[test]
fn djangos_runner_reports_subtests_class_fixtures_and_what_does_not_load() {
    let base: Files = &[
        ("manage.py", MANAGE),
        ("settings.py", PROJECT_SETTINGS),
        ("tram/__init__.py", ""),
        ("tram/fare.py", &format!("NIGHT = 1\n{FARE}")),
        ("tram/tests.py", TESTS),
        (
            "tram/test_night.py",
            "import unittest\nfrom .fare import NIGHT\nclass Night(unittest.TestCase):\n    def test_night(self): pass\n",
        ),
    ];
    let repo = propose(&[base], &[("tram/fare.py", WRONG_FARE.1)]);
    let report = guard(&repo, "fail");
    assert_eq!(classes(&report), "regressions: test_night, test_ticket, test_zones");
    let zones = &report["tests"]["regressions"][1];
    assert_eq!(zones["id"], "tram/tests.py::FareTests::test_zones");
    assert!(reproduce(&repo, zones).contains("Ran 1 test"));

    repo.commit(&[("tram/__init__.py", "import nowhere\n")]);
    assert_eq!(classes(&guard(&repo, "fail")), "regressions: test_base_price, test_night, test_ticket, test_zones");
}

#[test]
fn the_settings_for_tests_are_used_if_nothing_names_any() {
    let base: Files = &[
        ("manage.py", &MANAGE.replace("os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')", "")),
        ("config/settings/development.py", "raise SystemExit('needs a database server')\n"),
        ("config/settings/test.py", PROJECT_SETTINGS),
        ("tram/__init__.py", ""),
        ("tram/fare.py", FARE),
        ("tram/tests.py", TESTS),
    ];
    let repo = propose(&[base], &[("tram/fare.py", WRONG_FARE.1)]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: test_ticket, test_zones");
    assert!(reproduce(&repo, &report["tests"]["regressions"][0]).contains("Ran 1 test"));
}
