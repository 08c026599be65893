//! Lock files whose package manager is not installed, and Python packages that need a C library.

use super::*;

const DETECT_INSTALLS: (&str, &str) = (SETTINGS.0, "guard:\n  reruns: 1\n");

#[test]
fn yarn_and_bun_are_fetched_for_their_lock_files() {
    let yarn = r#"
        # yarn lockfile v1

        ms@^2.1.2:
          version "2.1.2"
          resolved "https://registry.yarnpkg.com/ms/-/ms-2.1.2.tgz"
    "#;
    let bun = r#"{"lockfileVersion": 1, "workspaces": {"": {"dependencies": {"ms": "^2.1.2"}}},
        "packages": {"ms": ["ms@2.1.2", "", {}, ""]}}"#;
    let tests = "
        const test = require('node:test'), assert = require('assert');
        test('is locked', () => assert.equal(require('ms/package.json').version, require('./wanted')));
    ";
    for lock_file in [("yarn.lock", yarn), ("bun.lock", bun)] {
        let manifest = ("package.json", r#"{"scripts": {"test": "node --test"}, "dependencies": {"ms": "^2.1.2"}}"#);
        let base =
            [DETECT_INSTALLS, manifest, lock_file, ("a.test.js", tests), ("wanted.js", "module.exports = '2.1.2';")];

        let report = guard(&propose(&[&base], &[("wanted.js", "module.exports = '2.1.3';")]), "fail");

        assert_eq!(classes(&report), "regressions: is locked", "{}", lock_file.0);
    }
}

#[test]
fn the_binary_wheel_stands_in_for_a_psycopg2_that_does_not_compile() {
    let tests = "
        import unittest, psycopg2
        from fare import fare

        class Fares(unittest.TestCase):
            def test_zones(self): self.assertEqual((psycopg2.__version__[:6], fare(3)), ('2.9.10', 5))
    ";
    let base = [
        (SETTINGS.0, "guard:\n  reruns: 1\n  env: {CC: 'false', PIP_NO_CACHE_DIR: '1', UV_NO_CACHE: '1'}\n"),
        ("requirements.txt", "psycopg2==2.9.10\n"),
        ("fare.py", FARE),
        ("tests.py", tests),
    ];

    assert_eq!(classes(&guard(&propose(&[&base], &[WRONG_FARE]), "fail")), "regressions: test_zones");
}

#[test]
fn a_pipfile_is_installed_in_the_versions_of_its_lock_file() {
    let pipfile = ("Pipfile", "[packages]\nsix = '*'\n");
    let lock = ("Pipfile.lock", r#"{"default": {"six": {"version": "==1.16.0"}}}"#);
    let test = ("test_six.py", "import six, wanted\n\ndef test_is_locked(): assert six.__version__ == wanted.SIX\n");
    let base = [DETECT_INSTALLS, pipfile, lock, test, ("wanted.py", "SIX = '1.16.0'\n")];

    let report = guard(&propose(&[&base], &[("wanted.py", "SIX = '1.17.0'\n")]), "fail");

    assert_eq!(classes(&report), "regressions: test_is_locked");
}

#[test]
fn ruff_is_installed_in_the_version_that_pre_commit_pins() {
    let hooks = "repos:\n- {repo: 'https://github.com/astral-sh/ruff-pre-commit', rev: v0.6.4, hooks: [{id: ruff}]}\n";
    let base = [
        DETECT_INSTALLS,
        ("requirements.txt", "six\n"),
        (".pre-commit-config.yaml", hooks),
        ("ruff.toml", "required-version = '==0.6.4'\n"),
        ("fare.py", "FARE = 2\n"),
    ];

    let report = guard(&propose(&[&base], &[("fare.py", "FARE = zones\n")]), "fail");

    assert_eq!(report["lint"]["new"][0]["rule"], "F821", "{report:#}");
}

#[test]
fn a_plugin_that_is_configured_but_not_declared_is_installed() {
    let tests = "from fare import fare\n\nasync def test_zones():\n    assert fare(3) == 5\n";
    let base = [
        DETECT_INSTALLS,
        ("requirements.txt", "six\n"),
        ("pytest.ini", "[pytest]\nasyncio_mode = auto\n"),
        ("fare.py", "def fare(zones):\n    return 2 + zones\n"),
        ("test_fare.py", tests),
    ];

    let report = guard(&propose(&[&base], &[("fare.py", "def fare(zones):\n    return zones\n")]), "fail");

    assert_eq!(classes(&report), "regressions: test_zones");
}

#[test]
fn a_driver_that_lacks_its_c_library_is_left_out_and_named() {
    let base = [
        (
            SETTINGS.0,
            "guard:\n  reruns: 1\n  env: {PKG_CONFIG_LIBDIR: /nowhere, PIP_NO_CACHE_DIR: '1', UV_NO_CACHE: '1'}\n",
        ),
        ("requirements.txt", "mysqlclient==2.2.7\n"),
    ];

    let repo = propose(&[TRAM, &base], &[WRONG_FARE]);

    let report = guard(&repo, "fail");

    assert_eq!(classes(&report), "regressions: test_each_zone_adds_one");
    assert_gap(&report, "install-failed", "ran without `mysqlclient`");

    repo.commit(&[("fare.py", "import MySQLdb\n")]);
    assert_gap(&guard(&repo, "inconclusive"), "install-failed", "a dependency that was left out");
}
