//! `sprag plan`: what Sprag reads from workflows, version files and Compose files.

use serde_json::json;

use super::support::dedent;
use super::*;

pub const CI: &str = ".github/workflows/ci.yml";

/// A workflow with one job, given from its third line on.
pub fn workflow(job: &str) -> String {
    let body: String = dedent(job).lines().map(|line| format!("    {line}\n")).collect();
    format!("on: [push, pull_request]\njobs:\n  test:\n    runs-on: ubuntu-latest\n{body}")
}

fn plan(files: Files) -> Value {
    Checkout::with(&[TRAM, files].concat()).sprag(&["plan", "--format", "json"]).json()
}

#[test]
fn the_plan_has_a_jobs_parts_with_their_sources() {
    let ci = workflow(
        r#"
        strategy:
          matrix: {python: ["3.9", "3.12", "3.15-dev"]}
        services:
          db: {image: "postgres:16", ports: ["5433:5432"]}
          search: {image: "elasticsearch:8"}
        env: {LEVEL: "py${{ matrix.python }}", TOKEN: "${{ secrets.TOKEN }}"}
        steps:
          - uses: actions/setup-python@v5
            with: {python-version: "${{ matrix.python }}"}
          - run: sudo apt-get install gettext && python migrate.py
          - run: ./on-windows.sh
            if: runner.os == 'Windows'
          - run: make test
          - run: ./notify.sh
        "#,
    );
    let makefile = "RUN = python -m\ntest:\n\t$(info Testing)\n\t@$(RUN) pytest tests -m 'not slow' --cov fare -x\n";

    let report = plan(&[(CI, &ci), ("Makefile", makefile)]);

    let package = &report["packages"][0];
    assert_eq!(package["toolchains"], json!([{"name": "python", "version": "3.12", "source": format!("{CI}:12")}]));
    assert_eq!(package["services"], json!([{"name": "postgresql", "version": "16", "source": format!("{CI}:8")}]));
    assert_eq!(package["env"], json!({"LEVEL": "py3.12"}));
    assert_eq!(column(&package["steps"], "command"), ["install the dependencies", "python migrate.py"]);
    assert_eq!(column(&package["left_out"], "reason"), ["comes after the tests", "needs root"]);
    assert_eq!(package["arguments"], json!(["-m", "not slow", "tests"]));
    assert_gap(&report, "service", "elasticsearch:8");
}

#[test]
fn a_make_variable_keeps_its_quotes() {
    let makefile = "GREEN=\"\\033[0;32m\"\ntest:\n\tpython paint.py $(GREEN)\n\tpytest\n";

    let report = plan(&[(CI, &workflow("steps:\n  - run: make test\n")), ("Makefile", makefile)]);

    let steps = column(&report["packages"][0]["steps"], "command");
    assert_eq!(steps, ["install the dependencies", r#"python paint.py "\033[0;32m""#]);
}

#[test]
fn reusable_workflows_composite_actions_and_compose_files_are_followed() {
    let caller =
        "on: pull_request\njobs:\n  all:\n    uses: ./.github/workflows/inner.yml\n    with: {python: '3.11'}\n";
    let inner = "
        on: workflow_call
        jobs:
          unit:
            runs-on: ubuntu-latest
            steps:
              - uses: ./.github/actions/prepare
                with: {version: '${{ inputs.python }}'}
              - run: docker compose up -d cache
              - run: uv run pytest
    ";
    let action = "
        runs:
          using: composite
          steps:
            - uses: actions/setup-python@v5
              with: {python-version: '${{ inputs.version }}'}
    ";
    let compose = "services:\n  cache: {image: 'redis:${TAG:-7}'}\n  db: {image: mysql}\n";

    let report = plan(&[
        (CI, caller),
        (".github/workflows/inner.yml", inner),
        (".github/actions/prepare/action.yml", action),
        ("compose.yaml", compose),
    ]);

    let package = &report["packages"][0];
    assert_eq!(package["toolchains"][0]["version"], "3.11");
    assert_eq!(package["services"], json!([{"name": "redis", "version": "7", "source": "compose.yaml:2"}]));
}

#[test]
fn settings_outrank_version_files_which_outrank_the_manifest() {
    let manifest = ("pyproject.toml", "[project]\nrequires-python = '>=3.9'\n");
    let pinned = (".tool-versions", "nodejs 22.1.0\npython 3.12.4\n");
    let settings = (".github/sprag.yml", "guard:\n  toolchains: {python: '3.13'}\n");
    let own_tools = (".github/sprag.yml", "guard:\n  setup: []\n");
    let sources = |files: Files| column(&plan(files)["packages"][0]["toolchains"], "source").join(", ");

    assert_eq!(sources(&[manifest]), "pyproject.toml:2");
    assert_eq!(sources(&[manifest, pinned]), ".tool-versions:2");
    assert_eq!(sources(&[manifest, pinned, settings]), "settings");
    assert_eq!(sources(&[manifest, pinned, own_tools]), "");
}

#[test]
fn a_compose_file_gives_only_the_services_that_have_a_client() {
    let compose = "services:\n  db: {image: postgres}\n  cache: {image: redis}\n";

    let report = plan(&[("docker-compose.yml", compose), ("requirements.txt", "psycopg\n")]);

    assert_eq!(column(&report["packages"][0]["services"], "name"), ["postgresql"]);
}

#[test]
fn servers_come_from_system_commands_and_from_a_job_that_tests_through_an_action() {
    let services = |job: &str| column(&plan(&[(CI, &workflow(job))])["packages"][0]["services"], "name").join(" ");
    let system = "sudo apt-get install -y redis-server postgresql-client && sudo service redis start";
    let with_action =
        |action: &str| format!("services: {{db: {{image: mysql}}}}\nsteps:\n  - uses: acme/{action}@v1\n");

    assert_eq!(services(&format!("steps:\n  - run: {system}\n  - run: pytest\n")), "redis");
    assert_eq!(services(&with_action("test-python")), "mysql");
    assert_eq!(services(&with_action("anything")), "mysql", "the job is named `test`");
    let diagram = workflow(&with_action("schema-diagram")).replace("  test:", "  diagram:");
    assert_eq!(plan(&[(CI, &diagram)])["packages"][0]["services"], json!([]));
}

#[test]
fn a_local_url_in_the_tests_gives_a_server_if_there_is_a_client() {
    let urls = "CACHE = 'redis://localhost'\nDB = 'postgresql://shop@localhost/shop'\nDEAD = 'mongodb://localhost:1'\n";

    let report = plan(&[("test_urls.py", urls), ("requirements.txt", "psycopg\npymongo\n")]);

    let services = &report["packages"][0]["services"];
    assert_eq!(column(services, "name"), ["postgresql"]);
    assert_eq!(column(services, "source"), ["test_urls.py:2"]);
}

#[test]
fn a_port_in_the_tests_or_a_name_in_other_ci_settings_gives_a_server() {
    let clients = ("requirements.txt", "redis\npymongo\npsycopg\n");
    let tests = ("test_cache.py", "import redis\nCACHE = redis.Redis(port=6379)\n");

    let report = plan(&[clients, tests, (".travis.yml", "language: python\nservices:\n  - mongodb\n")]);

    assert_eq!(column(&report["packages"][0]["services"], "source"), [".travis.yml:3", "test_cache.py:2"]);
}

#[test]
fn a_job_that_tests_another_project_against_this_one_comes_last() {
    let steps = |checkout: &str, prepare: &str| {
        workflow(&format!("steps:\n  - {{uses: actions/checkout@v4{checkout}}}\n  - run: {prepare}\n  - run: pytest\n"))
    };
    let downstream = steps(", with: {repository: example/bus}", "./link.sh");

    let report = plan(&[(".github/workflows/a.yml", &downstream), (CI, &steps("", "./generate.sh"))]);

    assert!(column(&report["packages"][0]["steps"], "command").contains(&"./generate.sh".into()), "{report:#}");
}

#[test]
fn static_files_are_collected_for_a_manifest_storage() {
    let steps = |storage: &str| {
        let settings = format!("STATICFILES_STORAGE = 'django.contrib.staticfiles.storage.{storage}'\n");
        let report = plan(&[("manage.py", "import django\n"), ("shop/settings.py", &settings)]);
        column(&report["packages"][0]["steps"], "command").join("; ")
    };

    assert!(steps("ManifestStaticFilesStorage").contains("collectstatic"));
    assert!(!steps("StaticFilesStorage").contains("collectstatic"));
    let settings = ("shop/settings.py", "STORAGE = 'ManifestStaticFilesStorage'\n");
    let committed = plan(&[("manage.py", "import django\n"), settings, ("static/staticfiles.json", "{}")]);
    assert!(!committed.to_string().contains("collectstatic"));
}

#[test]
fn the_checks_of_other_jobs_are_listed_as_left_out() {
    let lint = workflow("steps:\n  - run: flake8 .\n");

    let report = plan(&[(CI, &workflow("steps:\n  - run: pytest\n")), (".github/workflows/lint.yml", &lint)]);

    assert_eq!(column(&report["packages"][0]["left_out"], "command"), ["flake8 ."]);
}

#[test]
fn bad_input_gives_a_gap_and_the_next_best_plan() {
    let unknown = workflow("steps:\n  - run: python seed.py ${{ needs.build.outputs.rows }}\n  - run: pytest\n");

    let report = plan(&[(CI, &unknown), (".github/workflows/old.yml", "on: [push\n"), (".python-version", "pypy\n")]);

    assert_gap(&report, "workflow", "old.yml");
    assert_gap(&report, "workflow", "needs.build.outputs.rows");
    assert_gap(&report, "toolchain", "pypy");
    assert_eq!(report["packages"][0]["runner"], "pytest");
}

#[test]
fn a_job_that_publishes_or_is_turned_off_is_not_followed() {
    let steps = "steps:\n  - run: python seed.py\n  - run: pytest\n";
    let publishing = workflow(&format!("{steps}  - run: twine upload dist/*\n"));
    let off = (".github/sprag.yml", "guard:\n  workflow: false\n");

    for report in [plan(&[(CI, &publishing)]), plan(&[(CI, &workflow(steps)), off])] {
        assert_eq!(column(&report["packages"][0]["steps"], "source"), ["detected"]);
    }
}

#[test]
fn no_deployment_is_planned_and_a_matrix_that_splits_the_suite_leaves_no_test_out() {
    let ci = workflow(
        r#"
        strategy:
          matrix: {suite: [unit, api]}
        steps:
          - run: npx vercel deploy --prod && ./scripts/deploy.sh && aws s3 sync out s3://site
          - run: python migrate.py
          - run: pytest tests/${{ matrix.suite }}
        "#,
    );

    let package = &plan(&[(CI, &ci)])["packages"][0];

    assert_eq!(column(&package["steps"], "command"), ["install the dependencies", "python migrate.py"], "{package:#}");
    assert_eq!(package["arguments"], json!([]), "{package:#}");
}

#[test]
fn checks_that_rewrite_files_may_fail_or_have_a_checker_are_not_run_as_steps() {
    let ci = workflow(
        "
        steps:
          - run: black . && ruff check . && ruff format --check . && pre-commit run
          - {run: bandit -r ., continue-on-error: true}
          - run: pytest && flake8
        ",
    );

    let report = plan(&[(CI, &ci), ("ruff.toml", "")]);

    let steps = column(&report["packages"][0]["steps"], "command");
    assert_eq!(steps, ["flake8", "install the dependencies", "ruff format --check ."]);
}

#[test]
fn servers_come_from_actions_and_detached_containers_and_a_remote_workflow_is_a_gap() {
    let ci = workflow(
        "
        steps:
          - uses: mirromutth/mysql-action@v1.1
            with: {mysql version: '8.0'}
          - run: docker run --rm mongo:7 mongosh
          - run: docker run --name db -d -e POSTGRES_PASSWORD=a=b -p 5433:5432 postgres:15-alpine -c fsync=off
          - run: pytest
        ",
    );
    assert_eq!(column(&plan(&[(CI, &ci)])["packages"][0]["services"], "version"), ["15-alpine", "8.0"]);

    let remote = "on: push\njobs:\n  test:\n    uses: tram/workflows/.github/workflows/python.yml@v1\n";
    assert_gap(&plan(&[(CI, remote)]), "workflow", "tram/workflows/.github/workflows/python.yml@v1");
}

#[test]
fn what_uv_and_tox_are_told_to_add_is_in_the_plan() {
    let ci = workflow("steps:\n  - run: uv run --extra=redis --with six --frozen tox\n");
    let tox = "[testenv]\nsetenv =\n  SETTINGS = tram.ci\n  py39: OLD = 1\ncommands = pytest {posargs}\n";

    let package = &plan(&[(CI, &ci), ("tox.ini", tox)])["packages"][0];

    assert_eq!(column(&package["steps"], "command"), ["uv pip install six", "uv sync --extra=redis"]);
    assert_eq!(package["env"], json!({"SETTINGS": "tram.ci"}));
}

#[test]
fn a_job_that_measures_coverage_comes_after_the_main_one() {
    let steps = |prepare: &str| workflow(&format!("steps:\n  - run: {prepare}\n  - run: pytest\n"));

    let report = plan(&[(".github/workflows/a-coverage.yml", &steps("./other.sh")), (CI, &steps("./generate.sh"))]);

    assert!(column(&report["packages"][0]["steps"], "command").contains(&"./generate.sh".into()), "{report:#}");
}

#[test]
fn task_runners_are_replaced_by_the_commands_that_they_run() {
    let taskfile = "
        vars: {MARK: fast}
        env: {LEVEL: low, TOWN: Bern}
        tasks:
          generate: python generate.py
          test:
            deps: [generate]
            cmds: ['pytest -m {{ .MARK }} {{.CLI_ARGS}}']
    ";
    let poe = "
        [tool.poe.tasks]
        generate = 'python generate.py'
        unit = {cmd = 'pytest $OPTIONS', env = {OPTIONS.default = '-m fast tests', TOWN = 'Bern'}}
        test = ['generate', 'unit']
    ";
    let pdm = "
        [tool.pdm.scripts]
        test = {composite = ['python generate.py', 'pytest -m fast {args:tests}'], env = {TOWN = 'Bern'}}
    ";
    let hatch =
        "[tool.hatch.envs.ci.scripts]\ntest = ['python generate.py', 'unit {args}']\nunit = 'pytest -m fast {args}'\n";
    let make = "PYTHON ?= $(shell command -v python 2> /dev/null)\ntest:\n\t$(PYTHON) generate.py\n\t$(PYTHON) -m pytest -m fast tests\n";
    let calls = [
        ("task test -- tests", ("Taskfile.yml", taskfile), true),
        ("poe test", ("pyproject.toml", poe), true),
        ("pdm run test", ("pyproject.toml", pdm), true),
        ("hatch run +py=3.12 ci:test tests", ("pyproject.toml", hatch), false),
        ("devbox run -- make test", ("Makefile", make), false),
    ];
    for (call, file, sets_town) in calls {
        let report = plan(&[(CI, &workflow(&format!("env: {{LEVEL: high}}\nsteps:\n  - run: {call}\n"))), file]);

        let package = &report["packages"][0];
        assert_eq!(column(&package["steps"], "command"), ["install the dependencies", "python generate.py"], "{call}");
        assert_eq!(package["arguments"], json!(["-m", "fast", "tests"]), "{call}");
        assert_eq!((&package["env"]["LEVEL"], package["env"]["TOWN"] == "Bern"), (&json!("high"), sets_town), "{call}");
    }
}

#[test]
fn a_build_does_without_a_secret_that_it_does_not_name() {
    let ci = workflow(
        r#"
        env: {OPTIONS: "${{ github.event.inputs.options }}"}
        steps:
          - {run: ./build.sh, env: {CACHE_TOKEN: "${{ secrets.CACHE }}"}}
          - {run: ./build.sh $KEY, env: {KEY: "${{ secrets.KEY }}"}}
          - {run: ./notify.sh, env: {KEY: "${{ secrets.KEY }}"}}
          - {run: pytest tests, shell: 'script -c "bash -e {0}"'}
        "#,
    );

    let report = plan(&[(CI, &ci)]);

    let package = &report["packages"][0];
    assert_eq!(column(&package["steps"], "command"), ["./build.sh", "install the dependencies"]);
    assert_eq!(column(&package["left_out"], "reason"), ["needs a secret"; 2]);
    assert_eq!((&package["arguments"], &report["gaps"]), (&json!(["tests"]), &json!([])));
}

#[test]
fn a_job_whose_services_can_all_start_is_preferred() {
    let job = |image: &str| {
        workflow(&format!("services: {{cache: {{image: redis}}, db: {{image: {image}}}}}\nsteps:\n  - run: pytest\n"))
    };

    let report = plan(&[(".github/workflows/a.yml", &job("mariadb")), (CI, &job("postgres"))]);

    assert_eq!(column(&report["packages"][0]["services"], "name"), ["postgresql", "redis"]);
}

#[test]
fn the_workflows_own_test_step_replaces_only_a_script_that_needs_a_browser() {
    let plan_with = |script: &str, call: &str| {
        let manifest = format!(r#"{{"scripts": {{"test": "{script}", "test-backend": "node check.js"}}}}"#);
        let ci = workflow(&format!("steps:\n  - run: {call}\n"));
        Checkout::with(&[(CI, &ci), ("package.json", &manifest)]).sprag(&["plan", "--format", "json"]).json()
    };
    let with_browser = "npm run test-backend && playwright test";

    let replaced = plan_with(with_browser, "npm run test-backend");
    assert_eq!(column(&replaced["packages"], "runner"), ["npm run test-backend"]);
    assert_gap(&replaced, "not-run", "`npm test` needs a browser");
    assert_eq!(column(&plan_with(with_browser, "npm test")["packages"], "runner"), ["npm test"]);
    assert_eq!(column(&plan_with("node all.js", "npm run test-backend")["packages"], "runner"), ["npm test"]);
}

#[test]
fn a_task_passes_its_variables_on_and_one_that_calls_itself_ends() {
    let taskfile = "
        tasks:
          test: {cmds: [{task: run, vars: {SUITE: tests}}]}
          run: {cmds: [{cmd: ./optional.sh, ignore_error: true}, 'pytest {{.SUITE}}']}
          again: {cmds: ['task again -- {{.CLI_ARGS}} {{.CLI_ARGS}} {{.CLI_ARGS}} x', {task: again}, {task: again}]}
    ";
    let pdm = format!("[tool.pdm.scripts]\nagain = 'pdm run again x {}'\n", "{args} ".repeat(50));
    let ci = workflow("steps:\n  - run: task test\n  - run: task again\n  - run: pdm run again\n");

    let report = plan(&[(CI, &ci), ("Taskfile.yml", taskfile), ("pyproject.toml", &pdm)]);

    let package = &report["packages"][0];
    assert_eq!(column(&package["steps"], "command"), ["./optional.sh || true", "install the dependencies"]);
    assert_eq!(package["arguments"], json!(["tests"]));
}
