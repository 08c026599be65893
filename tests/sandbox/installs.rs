//! Each package manager, under bubblewrap and through the proxy, with small packages from the public registries.

use sprag::testing::engine::model::Cancellation;
use sprag::testing::engine::tools::Ecosystem;
use sprag::testing::engine::tools::executor::{Command, Environment, Executor, Trust, Workspace};
use sprag::testing::engine::tools::installs::{InstallError, Installer};
use sprag::testing::sandbox::Mode;

use crate::bench::{BOTH_MODES, Bench, run};
use crate::support::{dedent, tools_dir};

pub struct Installed {
    pub workspace: Box<dyn Workspace>,
    pub environment: Environment,
}

impl Installed {
    /// What a shell line prints, without a network.
    #[track_caller]
    pub fn prints(&self, line: &str) -> String {
        let finished = run(&*self.workspace, &Command::shell(line).within(&self.environment));
        assert!(finished.succeeded(), "{line}: {finished:?}");
        finished.stdout.trim().to_owned()
    }
}

impl Bench {
    fn with_installer(mut self, name: &str) -> Self {
        self.put_on_path(&tools_dir().join("installers").join(name).join("bin"));
        self
    }

    fn prepare(
        &self,
        trust: Trust,
        steps: impl Fn(&Installer) -> Result<Environment, InstallError>,
    ) -> Result<Installed, InstallError> {
        let (executor, snapshot) = (&self.executor(), &self.snapshot());
        let (environment, cancellation) = (&Environment::default(), &Cancellation::default());
        let workspace = executor.check_out(snapshot, trust)?;
        let installer = Installer {
            executor,
            workspace: &*workspace,
            snapshot,
            environment,
            timeout: None,
            cancellation,
            notes: Default::default(),
        };
        Ok(Installed { environment: steps(&installer)?, workspace })
    }

    #[track_caller]
    pub fn install(&self, trust: Trust, ecosystem: Ecosystem, package: &str) -> Installed {
        self.prepare(trust, |installer| installer.install(ecosystem, &package.into())).unwrap()
    }

    /// Commits the lock file that a tool writes.
    #[track_caller]
    pub fn lock(&self, line: &str, file: &str) {
        let locked = self.prepare(Trust::Change, |installer| installer.set_up(&[line.to_owned()])).unwrap();
        self.repo.write(file, locked.workspace.text(file.as_ref()).unwrap());
        self.repo.commit(&[]);
    }

    /// Installs the base, edits `file` from `old` to `new`, and expects the head to see that with no registry in reach.
    #[track_caller]
    fn assert_reused(&mut self, ecosystem: Ecosystem, package: &str, file: &str, line: &str, expected: &str) {
        assert_eq!(self.install(Trust::Base, ecosystem, package).prints(line), format!("old {expected}"));
        self.repo.edit(file, "old", "new");
        self.settings.without_public_hosts = true;
        assert_eq!(self.install(Trust::Change, ecosystem, package).prints(line), format!("new {expected}"));
    }
}

const SHOW_PYTHON: &str = "cd / && python -c 'import shop, six, iniconfig; print(shop.AGE, six.__version__)'";
const SHOP: (&str, &str) = ("src/shop/__init__.py", "AGE = 'old'\n");
const PYPROJECT: &str = r#"
    [build-system]
    requires = ["flit_core>=3.4"]
    build-backend = "flit_core.buildapi"

    [project]
    name = "shop"
    version = "1.0"
    description = ""
    requires-python = ">=3.9"
    dependencies = ["six==1.16.0"]
    optional-dependencies = { test = ["iniconfig"] }
"#;

#[test]
fn pip_installs_test_extras_and_each_side_imports_its_own_code() {
    for (mode, installer) in [(Mode::Bwrap, "none"), (Mode::None, "uv")] {
        // Installed this way, the project would be a copy.
        let files = [
            ("pyproject.toml", PYPROJECT),
            SHOP,
            ("requirements.txt", ".\n"),
            ("tox.ini", "[testenv]\ndeps =\n    .[test]\n"),
            ("test_shop.py", "def test_six(): import six\n"),
        ];
        let mut bench = Bench::new(mode, &files).with_installer(installer);
        bench.assert_reused(ecosystem("python"), "", SHOP.0, SHOW_PYTHON, "1.16.0");
        let head = bench.install(Trust::Change, ecosystem("python"), "");
        assert!(head.prints("pytest").contains("1 passed"));
        head.prints("mypy -c 'import iniconfig' && pylint --disable=all --enable=import-error test_shop.py");
    }
}

#[test]
fn a_build_that_writes_code_is_made_again_when_any_file_changes() {
    let setup = "from setuptools import setup\nopen('shop/age.py', 'w').write(open('age.table').read())\n\
        setup(name='shop', version='1', packages=['shop'])\n";
    let files = [("setup.py", setup), ("shop/__init__.py", ""), ("age.table", "print('old')\n")];
    let bench = Bench::new(Mode::Bwrap, &files).with_installer("uv");
    assert_eq!(bench.install(Trust::Base, ecosystem("python"), "").prints("python -m shop.age"), "old");
    bench.repo.edit("age.table", "old", "new");
    assert_eq!(bench.install(Trust::Change, ecosystem("python"), "").prints("python -m shop.age"), "new");
}

#[test]
fn without_a_lock_file_only_changed_requirements_are_resolved_anew() {
    let groups =
        "[dependency-groups]\ntests = [{include-group = 'base'}]\nbase = ['six<1.16']\ndev = ['heavy-and-absent']\n";
    let files =
        [("pyproject.toml", groups), ("requirements.txt", "-r more.txt\n"), ("more.txt", "python-dateutil==2.8.2\n")];
    let bench = Bench::new(Mode::Bwrap, &files).with_installer("uv");
    let six =
        |trust| bench.install(trust, ecosystem("python"), "").prints("python -c 'import six; print(six.__version__)'");
    assert_eq!(six(Trust::Base), "1.15.0");

    bench.repo.edit("pyproject.toml", "six<1.16", "six<1.17");
    assert_eq!(six(Trust::Change), "1.16.0");
}

#[test]
fn a_checkers_pins_do_not_change_what_the_tests_use() {
    let files = [("requirements.txt", "six<1.17\n"), ("requirements/mypy.txt", "six==1.15.0\nidna==3.7\n")];
    let bench = Bench::new(Mode::Bwrap, &files).with_installer("uv");

    let installed = bench.install(Trust::Base, ecosystem("python"), "");

    assert_eq!(
        installed.prints("python -c 'import six, idna; print(six.__version__, idna.__version__)'"),
        "1.16.0 3.7"
    );
}

#[test]
fn uv_installs_a_workspace_from_its_lock_file_and_pip_follows_that_too() {
    let top = "[project]\nname = 'top'\nversion = '0'\nrequires-python = '>=3.9'\n[tool.uv.workspace]\nmembers = ['libs/*']\n";
    let files =
        [("pyproject.toml", top), ("libs/shop/pyproject.toml", PYPROJECT), ("libs/shop/src/shop/__init__.py", SHOP.1)];
    let mut bench = Bench::new(Mode::Bwrap, &files);
    let without_uv = bench.settings.clone();
    bench = bench.with_installer("uv");
    bench.lock("uv lock", "uv.lock");
    bench.repo.edit(files[1].0, "six==1.16.0", "six");
    bench.assert_reused(ecosystem("python"), "libs/shop", files[2].0, SHOW_PYTHON, "1.16.0");

    bench.settings = without_uv;
    assert_eq!(bench.install(Trust::Base, ecosystem("python"), "libs/shop").prints(SHOW_PYTHON), "new 1.16.0");
}

#[test]
fn poetry_installs_from_its_lock_file() {
    let mut bench =
        Bench::new(Mode::Bwrap, &[("pyproject.toml", PYPROJECT), SHOP]).with_installer("poetry").with_installer("uv");
    bench.lock("poetry lock", "poetry.lock");
    bench.assert_reused(ecosystem("python"), "", SHOP.0, SHOW_PYTHON, "1.16.0");
}

const SHOW_NODE: &str = "cd apps/web && node -p 'require(`shop`) + ` ` + require(`ms/package.json`).version'";

fn node_workspace(mode: Mode, top: &str, link: &str) -> Bench {
    let web = format!(r#"{{"name": "web", "version": "1.0.0", "dependencies": {{"ms": "2.1.2", "shop": "{link}"}}}}"#);
    Bench::new(
        mode,
        &[
            ("package.json", &format!(r#"{{"private": true, "workspaces": ["apps/*"]{top}}}"#)),
            ("apps/web/package.json", &web),
            (
                "apps/shop/package.json",
                r#"{"name": "shop", "version": "1.0.0", "scripts": {"postinstall": "cp source.js index.js"}}"#,
            ),
            ("apps/shop/source.js", "module.exports = 'old';"),
        ],
    )
}

#[test]
fn npm_pnpm_and_yarn_install_a_workspace_and_rerun_its_scripts() {
    for (installer, link, locking, lock_file) in [
        ("npm", "*", "npm install --package-lock-only", "package-lock.json"),
        ("pnpm", "workspace:*", "pnpm install --lockfile-only", "pnpm-lock.yaml"),
        ("yarn", "*", "yarn install", "yarn.lock"),
        ("yarn-berry", "workspace:*", "yarn install --no-immutable --mode=update-lockfile", "yarn.lock"),
    ] {
        let mut bench = node_workspace(Mode::Bwrap, "", link).with_installer(installer);
        if installer == "pnpm" {
            bench.repo.commit(&[("pnpm-workspace.yaml", "packages: ['apps/*']\n")]);
        }
        bench.lock(locking, lock_file);
        bench.assert_reused(ecosystem("node"), "apps/web", "apps/shop/source.js", SHOW_NODE, "2.1.2");
    }
}

#[test]
fn a_pinned_package_manager_is_installed_and_one_of_unknown_version_is_asked_for() {
    let mut bench = node_workspace(Mode::None, r#", "packageManager": "yarn@1.22.22""#, "*");
    bench.assert_reused(ecosystem("node"), "apps/web", "apps/shop/source.js", SHOW_NODE, "2.1.2");

    bench.repo.commit(&[("package.json", r#"{"dependencies": {"ms": "2"}}"#), ("pnpm-lock.yaml", "")]);
    bench.set("PATH", "/nonexistent");
    let error =
        bench.prepare(Trust::Change, |installer| installer.install(ecosystem("node"), &"".into())).err().unwrap();
    assert!(error.to_string().starts_with("`pnpm` is not installed"), "{error}");
}

#[test]
fn without_a_lock_file_a_change_keeps_the_bases_versions() {
    let bench = Bench::new(
        Mode::Bwrap,
        &[("package.json", r#"{"dependencies": {"ms": "2.1.1"}}"#), (".npmrc", "package-lock=false")],
    );
    bench.install(Trust::Base, ecosystem("node"), "");
    bench.repo.edit("package.json", r#""2.1.1""#, r#""^2.1.1", "isarray": "2.0.5""#);

    let head = bench.install(Trust::Change, ecosystem("node"), "");
    assert_eq!(head.prints("node -p 'require(`isarray`) && require(`ms/package.json`).version'"), "2.1.1");
}

#[test]
fn cargo_keeps_compiled_dependencies_but_never_the_projects_own_build() {
    let manifest = "[package]\nname = 'shop'\nversion = '0.1.0'\nedition = '2021'\n[dependencies]\nitoa = '=1.0.11'\n";
    let main = r#"fn main() { println!("old {}", itoa::Buffer::new().format(7)) }"#;
    for mode in BOTH_MODES {
        let bench = Bench::new(mode, &[("Cargo.toml", manifest), ("src/main.rs", main), ("tests/it.rs", "")]);
        bench.repo.edit("src/main.rs", "old", "new");
        // The head's files are older than the base's build.
        let head = bench.prepare(Trust::Change, |installer| {
            bench.repo.branch();
            bench.install(Trust::Base, ecosystem("rust"), "");
            installer.install(ecosystem("rust"), &"".into())
        });
        let printed = head.unwrap().prints("cargo run --target-dir target 2>&1");
        assert!(printed.ends_with("new 7") && !printed.contains("itoa"), "{printed}");
    }
}

#[test]
fn bundler_installs_gems_beside_the_checkout() {
    let gemspec =
        "Gem::Specification.new('tax', '1.2') { |it| it.summary = 's'; it.authors = ['a']; it.files = ['lib/tax.rb'] }";
    let files = [("Gemfile", "source 'file:///nonexistent'\ngem 'tax'\n"), ("shop.rb", "print 'old '")];
    let mut bench = Bench::new(Mode::Bwrap, &files);
    let gems = tempfile::tempdir().unwrap();
    crate::bench::write(&gems.path().join("lib/tax.rb"), "print 7");
    crate::bench::write(&gems.path().join("tax.gemspec"), gemspec);
    let build = "mkdir gems && gem build -q tax.gemspec -o gems/tax-1.2.gem && gem generate_index -q";
    assert!(std::process::Command::new("sh").args(["-c", build]).current_dir(&gems).output().unwrap().status.success());
    bench.repo.edit("Gemfile", "/nonexistent", gems.path().to_str().unwrap());
    bench.settings.mounts = vec![gems.path().into()];

    bench.assert_reused(ecosystem("ruby"), "", "shop.rb", "bundle exec ruby -e 'load %(shop.rb); require %(tax)'", "7");
}

#[test]
fn composer_maps_each_sides_own_classes() {
    let manifest = dedent(
        r#"
        {"autoload": {"classmap": ["src"]}, "require": {"shop/tax": "1.0"},
         "repositories": [{"packagist.org": false}, {"type": "path", "url": "tax"}]}
    "#,
    );
    let mut bench = Bench::new(
        Mode::Bwrap,
        &[
            ("composer.json", &manifest),
            ("src/Shop.php", "<?php class old {}"),
            ("tax/composer.json", r#"{"name": "shop/tax", "version": "1.0", "autoload": {"files": ["tax.php"]}}"#),
            ("tax/tax.php", "<?php const TAX = 7;"),
        ],
    );
    bench.repo.edit("src/Shop.php", "old", "old_cart");
    let show = r#"php -r 'require "vendor/autoload.php"; echo class_exists("new_cart") ? "new " : "old ", TAX;'"#;
    bench.assert_reused(ecosystem("php"), "", "src/Shop.php", show, "7");
}

#[test]
fn setup_commands_install_into_a_virtualenv_of_the_sides_own() {
    let bench = Bench::new(Mode::None, &[]);
    let set_up = |line: &str| bench.prepare(Trust::Base, |installer| installer.set_up(&[line.to_owned()]));

    let side = set_up("pip install -q six==1.16.0").unwrap();
    assert!(
        side.prints("python -c 'import six; print(six.__file__)'")
            .starts_with(side.workspace.tool_folder().to_str().unwrap())
    );

    let Err(InstallError::Failed { cause, output }) = set_up("echo no compiler >&2; exit 3") else {
        panic!("it fails")
    };
    assert_eq!(
        (&*cause, &*output),
        ("`echo no compiler >&2; exit 3` exited with status 3: `no compiler`", "no compiler")
    );
}

fn ecosystem(name: &str) -> Ecosystem {
    Ecosystem::named(name).unwrap()
}
