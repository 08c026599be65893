//! Published packages that include their tests, and the peers. All are installed into Cargo's temporary folder.

use std::ffi::OsString;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Checkout, OWN_TOOLS, copy_tree};

pub struct Project {
    pub peer: &'static str,
    /// Installs the peer, and unpacks the package into `source`.
    install: &'static str,
    settings: &'static [(&'static str, &'static str)],
    pub file: &'static str,
    /// The change adds these lines, which are whole functions.
    pub lines: RangeInclusive<usize>,
    /// Runs the peer. `@` stands for the lines.
    command: &'static str,
}

const INSTALL_MUTMUT: &str = "python3 -m venv . && bin/pip install -q mutmut==3.10.0 pytest==8.4.2 \
    && bin/pip download -q --no-deps --no-binary sqlparse sqlparse==0.5.3 \
    && tar xzf sqlparse-*.tar.gz -C source --strip-components=1 --no-same-owner && rm source/tests/test_cli.py";

pub const ALL: [Project; 4] = [
    // One function of a module.
    Project {
        peer: "mutmut",
        install: INSTALL_MUTMUT,
        settings: &[
            ("setup.cfg", "[mutmut]\nsource_paths = sqlparse\nonly_mutate = sqlparse/filters/others.py\n"),
            ("pytest.ini", "[pytest]\npythonpath = .\n"),
        ],
        file: "sqlparse/filters/others.py",
        lines: 112..=121,
        command: "mutmut run",
    },
    // Nearly all of a module, which the whole suite runs.
    Project {
        peer: "mutmut",
        install: INSTALL_MUTMUT,
        settings: &[
            ("setup.cfg", "[mutmut]\nsource_paths = sqlparse\nonly_mutate = sqlparse/utils.py\n"),
            ("pytest.ini", "[pytest]\npythonpath = .\n"),
        ],
        file: "sqlparse/utils.py",
        lines: 36..=106,
        command: "mutmut run",
    },
    Project {
        peer: "Stryker",
        install: "npm install -s --prefix . @stryker-mutator/core@9.6.1 @stryker-mutator/vitest-runner@9.6.1 vitest@3.2.4 \
            typescript@5.9.3 && npm pack -s zod@3.25.76 && tar xzf zod-*.tgz --no-same-owner && cp -r package/src/v3 source/src \
            && find source/src/tests -name '*.test.ts' ! -name 'error.*' ! -name 'all-errors.*' ! -name 'refine.*' -delete",
        settings: &[
            ("package.json", r#"{"type": "module", "scripts": {"test": "vitest run"}}"#),
            (
                "vitest.config.js",
                "export default { resolve: { alias: { 'zod/v3': new URL('src/index.ts', import.meta.url).pathname } } };\n",
            ),
        ],
        file: "src/ZodError.ts",
        lines: 215..=264,
        command: "stryker run --testRunner vitest --reporters clear-text --mutate src/ZodError.ts:@",
    },
    Project {
        peer: "cargo-mutants",
        install: "[ -x bin/cargo-mutants ] || cargo install -q --locked --root . cargo-mutants@27.1.0; \
            cargo info -q semver@1.0.26 >/dev/null \
            && tar xzf ${CARGO_HOME:-~/.cargo}/registry/cache/*/semver-1.0.26.crate -C source --strip-components=1 --no-same-owner",
        settings: &[],
        file: "src/eval.rs",
        lines: 44..=114,
        // It exits with 2 if a mutant survives.
        command: "git diff main >../change.diff; cargo mutants --in-diff ../change.diff || [ $? = 2 ]",
    },
];

impl Project {
    fn folder(&self) -> PathBuf {
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("mutants-bench").join(self.peer)
    }

    pub fn path(&self) -> OsString {
        let own = ["bin", "node_modules/.bin"].map(|name| self.folder().join(name));
        let machine = std::env::var_os("PATH").unwrap_or_default();
        std::env::join_paths(own.into_iter().chain(std::env::split_paths(&machine))).unwrap()
    }

    pub fn command(&self) -> String {
        self.command.replace('@', &format!("{}-{}", self.lines.start(), self.lines.end()))
    }

    pub fn checkout(&self) -> Checkout {
        let (folder, repo) = (self.folder(), Checkout::empty());
        if !folder.join("source").join(self.file).exists() {
            fs::create_dir_all(folder.join("source")).unwrap();
            assert!(Command::new("sh").args(["-ec", self.install]).current_dir(&folder).status().unwrap().success());
        }
        copy_tree(&folder.join("source"), &repo.path());
        // Node finds it from the repository, and from Sprag's checkouts in the data folder.
        std::os::unix::fs::symlink(folder.join("node_modules"), repo.path().with_file_name("node_modules")).unwrap();
        let text = fs::read_to_string(repo.path().join(self.file)).unwrap();
        let kept = (1..).zip(text.split_inclusive('\n')).filter(|(number, _)| !self.lines.contains(number));
        repo.write(self.file, kept.map(|(_, line)| line).collect::<String>());
        repo.commit(&[self.settings, &[OWN_TOOLS]].concat());
        repo.branch();
        repo.write(self.file, text);
        repo.commit(&[]);
        repo
    }
}
