//! The guard following a workflow.

use serde_json::{Value, json};

use super::plans::{CI, workflow};
use super::support::{Checkout, column};
use super::{FARE, Files, TRAM, WRONG_FARE, assert_gap, classes, text};

fn guard_in(sandbox: &str, base: Files, change: Files) -> Value {
    let repo = Checkout::with(base);
    repo.commit(change);
    repo.sprag(&["guard", "--format", "json", "--sandbox", sandbox]).json()
}

#[test]
fn tests_see_no_variable_that_turns_colours_off() {
    let test = "require('node:test')('sees', () => require('assert').deepEqual([process.env.TERM, process.env.NO_COLOR], [undefined, undefined]));";
    let base = [super::support::OWN_TOOLS, ("package.json", r#"{"scripts": {"test": "node --test"}}"#)];

    let report = guard_in("bwrap", &[&base[..], &[("a.test.js", test)]].concat(), &[("b.test.js", test)]);

    assert_eq!(report["tests"]["after"]["passed"], 2, "{report:#}");
}

#[test]
fn a_new_test_that_looks_up_a_host_in_the_sandbox_is_not_blamed() {
    let test =
        ("test_online.py", "import socket\n\ndef test_online():\n    socket.getaddrinfo('fares.invalid', 443)\n");
    let base = [super::support::OWN_TOOLS, ("pytest.ini", "[pytest]\n"), ("test_old.py", "def test_old(): pass\n")];

    let report = guard_in("bwrap", &base, &[test]);

    assert_eq!(report["verdict"], "inconclusive", "{report:#}");
    assert_gap(&report, "no-baseline", "the sandbox has no network");
}

#[test]
fn django_admin_runs_the_tests_of_an_app_without_manage_py() {
    let ci = workflow("steps:\n  - run: $(which django-admin) test --settings=test_site\n");
    let tests = "
        from django.test import SimpleTestCase
        from fare import fare

        class Fares(SimpleTestCase):
            def test_zones(self): self.assertEqual(fare(3), 5)
    ";
    let base = [(CI, ci.as_str()), ("test_site.py", "SECRET_KEY = 'x'\n"), ("fare.py", FARE), ("test_fare.py", tests)];

    let report = guard_in("bwrap", &base, &[WRONG_FARE]);

    assert_eq!(report["tests"]["tools"], json!(["manage.py test"]));
    assert_eq!(classes(&report), "regressions: test_zones");
}

#[test]
fn a_lint_error_outside_what_the_workflow_lints_is_only_a_warning() {
    let ci = workflow("steps:\n  - run: ruff check tests/ fare.py\n");
    let base = [(CI, &*ci), ("ruff.toml", ""), (".github/sprag.yml", "guard:\n  setup: ['true']\n")];
    let verdict = |file| guard_in("none", &[TRAM, &base].concat(), &[(file, "import os\n")])["verdict"].clone();

    assert_eq!([verdict("benchmarks/speed.py"), verdict("tests/helpers.py")], ["pass", "fail"]);
}

#[test]
fn a_test_step_of_no_known_runner_comes_from_the_base_and_runs_only_in_the_sandbox() {
    let steps = |test: &str| {
        workflow(&format!("steps:\n  - run: echo PRICE=7 >> $GITHUB_ENV\n  - name: Test\n    run: {test}\n"))
    };
    let strict = steps("sh check.sh");
    let loose = steps("'true'");
    let base = [(CI, strict.as_str()), ("fare.sh", "echo 7\n"), ("check.sh", "[ \"$(sh fare.sh)\" = \"$PRICE\" ]\n")];
    let change = [(CI, loose.as_str()), ("fare.sh", "echo 4\n")];

    assert_eq!(classes(&guard_in("bwrap", &base, &change)), "regressions: sh check.sh");
    let outside = guard_in("none", &base, &change);
    assert_eq!(classes(&outside), "");
    assert_gap(&outside, "workflow", "only under bubblewrap");
}

#[test]
fn a_build_between_two_test_steps_runs_and_no_variable_can_silence_make() {
    let steps = |first: &str| {
        let tests = "  - {name: Unit tests, run: sh unit.sh}\n  - run: cp fare.sh built.sh\n  - run: make check\n";
        workflow(&format!("steps:\n  - run: {first}\n{tests}"))
    };
    let strict = steps("echo start");
    let silencing = steps("echo MAKEFLAGS=-i >> $GITHUB_ENV");
    let makefile = "check: ; [ $$(sh built.sh) = 7 ]\n";
    let base = [(CI, strict.as_str()), ("fare.sh", "echo 7\n"), ("unit.sh", "true\n"), ("Makefile", makefile)];

    let report = guard_in("bwrap", &base, &[(CI, silencing.as_str()), ("fare.sh", "echo 4\n")]);

    assert_eq!(classes(&report), "regressions: make check", "{report:#}");
}

#[test]
fn browser_tests_that_cannot_run_put_in_doubt_only_their_own_package() {
    let web = [
        ("web/package.json", r#"{"scripts": {"test": "node launch.js && playwright test"}}"#),
        ("web/launch.js", "throw new Error('no browser');"),
    ];
    let api = [("api/pyproject.toml", ""), ("api/test_fare.py", "def test_fare(): assert 1 + 1 == 2\n")];
    let base = [&web[..], &api, &[(".github/sprag.yml", "guard:\n  setup: []\n")]].concat();

    let outside = guard_in("none", &base, &[("compose.yml", "services: {}\n")]);
    assert_eq!(outside["verdict"], "pass");
    assert_gap(&outside, "suite-cannot-run", "downloads no browser");
    assert_eq!(guard_in("none", &base, &[("web/app.js", "alert(1);\n")])["verdict"], "inconclusive");
}

#[test]
fn an_old_test_that_fails_once_a_runner_is_set_up_is_no_new_failure() {
    let tests =
        "const test = require('node:test');\ntest('works', () => {});\ntest('is broken', () => { throw 1; });\n";
    let manifest = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);

    let report = guard_in("none", &[("fare.test.js", tests)], &[manifest]);

    assert_eq!(report["verdict"], "inconclusive");
    assert_gap(&report, "no-baseline", "no test runner is set up");
}

#[test]
fn detection_is_used_where_the_workflows_recipe_breaks_the_base() {
    let ci = workflow("steps:\n  - run: rm fare.py\n  - run: pytest\n");

    let report = guard_in("bwrap", &[TRAM, &[(CI, ci.as_str())]].concat(), &[WRONG_FARE]);

    assert_eq!(classes(&report), "regressions: test_each_zone_adds_one");
    assert_gap(&report, "workflow", "more tests pass");
    assert_gap(&report, "workflow", "No module named 'fare'");
}

#[test]
fn a_package_that_times_out_and_is_not_reached_runs_once() {
    let ci = workflow("steps:\n  - run: cd api && npm test\n");
    let manifest = r#"{"scripts": {"test": "node --test"}}"#;
    let repo = Checkout::with(&[
        (".github/sprag.yml", "guard:\n  timeout: 8\n  new_test_reruns: 0\n"),
        (CI, &ci),
        ("api/package.json", manifest),
        ("api/a.test.js", "require('node:test')('works', () => {});"),
        ("ui/package.json", &manifest.replace("--test", "--test endless.test.js")),
        ("ui/endless.test.js", "require('node:test')('waits', () => new Promise(() => setInterval(() => {}, 99)));"),
    ]);
    repo.commit(&[("api/fare.js", "")]);

    let mut sprag = repo.command(&["guard", "--format", "json", "--sandbox", "bwrap"]);
    let done = sprag.env("RUST_LOG", "sprag=debug").output().unwrap();

    let report: Value = serde_json::from_slice(&done.stdout).unwrap();
    assert_eq!(report["verdict"], "pass", "{report:#}");
    assert_gap(&report, "timed-out", "does not reach that package");
    assert_eq!(String::from_utf8_lossy(&done.stderr).matches("endless.test.js").count(), 1);
}

#[test]
fn steps_can_commit_and_look_up_root_and_one_that_fails_on_both_sides_is_one_gap() {
    let steps = "
        steps:
          - run: git init -q /tmp/own && git -C /tmp/own commit -q --allow-empty -m first && id root
          - run: |
              start-pooler
              ask-pooler
          - run: pytest
        ";

    let report = guard_in("bwrap", &[TRAM, &[(CI, workflow(steps).as_str())]].concat(), &[("notes.py", "")]);

    let gaps = report["gaps"].as_array().unwrap().iter().filter(|gap| gap["kind"] == "step-failed");
    let messages: Vec<&str> = gaps.map(|gap| text(&gap["message"])).collect();
    assert!(matches!(messages[..], [only] if only.starts_with("`start-pooler`")), "{messages:?}");
}

#[test]
fn what_a_step_leaves_in_tmp_reaches_later_steps_and_the_tests() {
    let ci =
        workflow("steps:\n  - run: echo 2 > /tmp/download\n  - run: cp /tmp/download /tmp/fare\n  - run: pytest\n");
    let test = ("test_tmp.py", "def test_reads():\n    assert open('/tmp/fare').read() == '2\\n'\n");

    let report = guard_in("bwrap", &[TRAM, &[(CI, ci.as_str()), test]].concat(), &[("notes.py", "")]);

    assert_eq!((&report["tests"]["after"]["passed"], classes(&report)), (&json!(3), String::new()), "{report:#}");
}

#[test]
fn a_step_that_fails_only_on_the_head_is_no_pass() {
    let ci = workflow("steps:\n  - run: sh generate.sh\n  - run: pytest\n");
    let base = [TRAM, &[(CI, ci.as_str()), ("generate.sh", "true\n")]].concat();

    let report = guard_in("bwrap", &base, &[("generate.sh", "echo 'error: no schema'; exit 1\n")]);

    assert_eq!(report["verdict"], "inconclusive");
    assert_gap(&report, "step-failed", "on the head: `error: no schema`");
}

#[test]
fn a_test_step_keeps_its_pipefail_and_the_bases_variables() {
    let step = |mode: &str| {
        workflow(&format!(
            "\nsteps:\n  - name: Test\n    shell: bash\n    run: sh test.sh | cat\n    env: {{MODE: {mode}}}\n"
        ))
    };
    let test = "[ \"$MODE\" = lenient ] || [ \"$(sh fare.sh)\" = 2 ]\n";
    let base = [(CI, &*step("strict")), ("fare.sh", "echo 2\n"), ("test.sh", test)];

    let report = guard_in("bwrap", &base, &[(CI, &step("lenient")), ("fare.sh", "echo 3\n")]);

    assert_eq!(report["verdict"], "fail", "{report:#}");
}

#[test]
fn the_script_that_the_bases_workflow_calls_runs_the_tests() {
    let scripts = r#"{"scripts": {"test": "exit 1", "test:ci": "node build.js && node --test spec/*.js"}}"#;
    let test = "require('node:test')('adds', () => require('assert').equal(require('../built.js'), 5));";
    let build = ("build.js", "require('fs').copyFileSync('fare.js', 'built.js');");
    let ci = workflow("steps:\n  - run: npm run test:ci\n");
    let base =
        [(CI, ci.as_str()), ("package.json", scripts), build, ("spec/a.js", test), ("fare.js", "module.exports = 5;")];
    let loose = workflow("steps:\n  - run: node --test none.js\n");

    let report = guard_in("bwrap", &base, &[(CI, &loose), ("fare.js", "module.exports = 4;")]);

    assert_eq!(classes(&report), "regressions: adds", "{report:#}");
    assert!(text(&report["tests"]["regressions"][0]["reproduce"]).starts_with("node build.js && node --test"));
}

#[test]
fn a_further_check_of_the_job_is_judged_and_can_be_bisected() {
    let ci = workflow("steps:\n  - run: go test -tags slow ./...\n  - run: make lint\n");
    let fare = |format: &str| {
        format!("package fare\n\nimport \"fmt\"\n\nfunc Fare() string {{ x := 5; {format}; return fmt.Sprint(x) }}\n")
    };
    let test =
        "package fare\n\nimport \"testing\"\n\nfunc TestFare(t *testing.T) { if Fare() != \"5\" { t.Fail() } }\n";
    let repo = Checkout::with(&[
        (CI, &ci),
        ("Makefile", "lint:\n\tgofmt -w .\n\tgo vet ./...\n"),
        ("go.mod", "module example.com/fare\n\ngo 1.21\n"),
        ("fare.go", &fare("x += 0")),
        ("fare_test.go", test),
    ]);
    let planned = repo.json(&["plan"]);
    assert_eq!(column(&planned["packages"][0]["steps"], "command"), ["go vet ./...", "install the dependencies"]);
    assert_eq!(planned["packages"][0]["left_out"], json!([]));
    repo.commit(&[("fare.go", &fare("x = x"))]);
    let in_sandbox =
        |arguments: &[&str]| repo.sprag(&[arguments, &["--sandbox=bwrap", "--format=json"]].concat()).json();

    let report = in_sandbox(&["guard"]);

    assert_eq!(classes(&report), "regressions: go vet ./...", "{report:#}");
    let regression = &report["tests"]["regressions"][0];
    assert_eq!(regression["reproduce"], "go vet ./...");
    assert_eq!(in_sandbox(&["bisect", "--good", "main", "--test", text(&regression["id"])])["status"], "found");

    repo.commit(&[("fare.go", &fare("x += 1"))]);
    let reproduce = &in_sandbox(&["guard"])["tests"]["regressions"][0]["reproduce"];
    assert!(text(reproduce).starts_with("go test -tags slow"), "{reproduce}");
}

#[test]
fn a_compose_files_init_scripts_run_in_order() {
    let ci = workflow("steps:\n  - run: docker compose up -d\n  - {name: Test, run: sh check.sh}\n");
    let compose = "
        services:
          db:
            image: postgres:16
            environment: {POSTGRES_USER: tram, POSTGRES_PASSWORD: secret}
            volumes: ['./init:/docker-entrypoint-initdb.d:ro']
    ";
    let check = "[ $(psql -At postgres://tram:secret@localhost/fares -c 'TABLE fare') = 5 ]\n";
    let fill = |fare: u32| format!("psql -d fares -c 'CREATE TABLE fare AS SELECT {fare}'\n");
    let (right, wrong) = (fill(5), fill(4));
    let base = [
        (CI, ci.as_str()),
        ("compose.yaml", compose),
        ("check.sh", check),
        ("init/1.sql", "CREATE DATABASE fares;"),
        ("init/2.sh", &right),
    ];

    assert_eq!(classes(&guard_in("bwrap", &base, &[("init/2.sh", &wrong)])), "regressions: sh check.sh");
}

#[test]
fn an_application_that_starts_in_the_background_serves_each_run_of_the_tests() {
    let ci = workflow(
        "
        steps:
          - run: sleep 600
          - run: node server.js > server.log 2>&1 & echo started
            env: {PORT: 8123}
          - run: until curl -s localhost:8123; do sleep 0.1; done
          - run: node --test
        ",
    );
    let server =
        |fare: u32| format!("require('http').createServer((_, to) => to.end('{fare}')).listen(process.env.PORT);");
    let test = "require('node:test')('serves', async () => {
        require('assert').equal(await (await fetch('http://localhost:8123')).text(), '5');
    });";
    let right = server(5);
    let manifest = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    let base = [(CI, ci.as_str()), manifest, ("server.js", &right), ("a.test.js", test)];

    for broken in [server(4), "throw new Error('no start');".to_owned()] {
        let report = guard_in("bwrap", &base, &[("server.js", &broken)]);

        assert_eq!(classes(&report), "regressions: serves", "{report:#}");
        assert!(!text(&report["tests"]["regressions"][0]["message"]).contains("hangs"), "{report:#}");
    }
}

#[test]
fn a_step_can_wait_for_a_port_with_a_program_that_is_missing() {
    let ci = workflow(
        "
        steps:
          - run: node server.js &
          - run: until is-listening -w 1 localhost:8123 && touch ready; do sleep 0.1; done
          - run: node --test
        ",
    );
    let server =
        "setTimeout(() => require('net').createServer().listen(8123, () => (fs.writeFileSync('listens', ''))), 300);";
    let server = format!("const fs = require('fs'); {server}");
    let test =
        "require('node:test')('waited', () => ['ready', 'listens'].forEach((file) => require('fs').statSync(file)));";
    let manifest = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    let base = [(CI, ci.as_str()), manifest, ("server.js", &server), ("a.test.js", test)];

    let report = guard_in("bwrap", &base, &[("server.js", &format!("{server} void 0;"))]);

    assert_eq!(report["tests"]["after"]["passed"], 1, "{report:#}");
    assert_eq!(report["changed_lines"], Value::Null, "the server ran the line, unseen: {report:#}");
}

#[test]
fn npm_installs_as_strictly_as_the_workflow_does() {
    let manifest = r#"{"scripts": {"test": "node --test", "postinstall": "exit 1"}, "dependencies": {"ms": "2.1.2"}}"#;
    let stale_lock = ("package-lock.json", r#"{"lockfileVersion": 3, "packages": {"": {}}}"#);
    let test = ("a.test.js", "require('node:test')('loads', () => require('ms'));");
    let judge = |install: &str| {
        let ci = workflow(&format!("steps:\n  - run: {install} --ignore-scripts\n  - run: npm test\n"));
        guard_in("bwrap", &[(CI, &ci), ("package.json", manifest), stale_lock, test], &[("fare.js", "")])
    };

    assert_eq!(judge("npm install")["tests"]["after"]["passed"], 1);
    assert_gap(&judge("npx npm@7 ci"), "install-failed", "in sync");
}

#[test]
fn pip_installs_a_dependency_group_and_a_linter_in_another_job_is_not_denied() {
    let project = "[dependency-groups]\nfares = ['six==1.17.0']\n";
    let ci = workflow("steps:\n  - run: pip install --group fares\n  - run: pytest\n");
    let lint = workflow("steps:\n  - run: flake8\n");
    let files =
        [(CI, &*ci), (".github/workflows/lint.yml", &lint), ("pyproject.toml", project), ("conftest.py", "import six")];

    let report = guard_in("bwrap", &[TRAM, &files].concat(), &[WRONG_FARE]);

    assert_eq!(classes(&report), "regressions: test_each_zone_adds_one");
    assert_gap(&report, "no-tool", "linter that Sprag supports");
}

#[test]
fn pytest_uses_the_workflows_workers() {
    let ci = workflow("steps:\n  - run: pytest -n2\n");
    let test = ("tests/test_workers.py", "def test_is_in_a_worker(worker_id):\n    assert worker_id != 'master'\n");

    let report = guard_in("bwrap", &[TRAM, &[(CI, ci.as_str()), test]].concat(), &[WRONG_FARE]);

    assert_eq!(classes(&report), "regressions: test_each_zone_adds_one");
}

#[test]
fn a_pinned_rust_that_cannot_be_had_is_a_gap_and_the_machines_own_is_tried() {
    let repo = Checkout::with(&[
        ("rust-toolchain.toml", "[toolchain]\nchannel = '1.999'\n"),
        ("Cargo.toml", "[package]\nname = 'fare'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\n"),
        ("src/lib.rs", "pub const FARE: u32 = 2;\n#[test]\nfn costs_two() { assert_eq!(FARE, 2) }\n"),
    ]);
    repo.edit("src/lib.rs", "= 2", "= 3");

    let mut guard = repo.command(&["guard", "--format", "json", "--sandbox", "bwrap"]);
    // Cargo sets this for its tests, and it would overrule the file.
    let report =
        super::support::answer(guard.env_remove("RUSTUP_TOOLCHAIN").env("SPRAG_NO_TOOLCHAIN_FETCH", "1")).json();

    assert_eq!(column(&report["tests"]["regressions"], "name"), ["costs_two"], "{report:#}");
    assert!(column(&report["gaps"], "message").iter().any(|it| it.contains("needs Rust 1.999")), "{report:#}");
}
