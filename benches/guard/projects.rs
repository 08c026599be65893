//! Generated projects. Their tests do almost nothing, which leaves Sprag's own work the least room to hide.

use std::process::Command;

use crate::support::{Checkout, OWN_TOOLS};

const TESTS_A_MODULE: usize = 20;

type Create = fn() -> Project;

pub const ALL: [(&str, Create); 2] = [("pytest, mypy, Ruff", python), ("Vitest, tsc, ESLint", typescript)];

pub struct Project {
    pub repo: Checkout,
    pub tests: usize,
    /// The tools as a person runs them, linting only the changed file as Sprag does.
    pub bare: &'static str,
    /// A source file, and a line for it with `NAME` in it.
    edit: (&'static str, &'static str),
}

impl Project {
    pub fn change(&self, name: &str) {
        let (file, line) = self.edit;
        let text = std::fs::read_to_string(self.repo.path().join(file)).expect("the file exists");
        self.repo.write(file, text + &line.replace("NAME", name));
        self.repo.git(&["commit", "-qam", "Add a constant"]);
    }

    fn on_a_branch(self) -> Self {
        self.repo.git(&["add", "--all"]);
        self.repo.git(&["commit", "-qm", "Begin"]);
        self.repo.branch();
        self.change("first");
        self
    }
}

fn each_test(line: impl Fn(usize) -> String) -> String {
    (0..TESTS_A_MODULE).map(line).collect()
}

/// Uses the tools on `PATH`.
fn python() -> Project {
    const MODULES: usize = 100;
    let repo = Checkout::empty();
    repo.write(OWN_TOOLS.0, OWN_TOOLS.1);
    let settings = "[tool.pytest.ini_options]\npythonpath = ['src']\n[tool.mypy]\nfiles = ['src']\n[tool.ruff.lint]\nselect = ['F']\n";
    repo.write("pyproject.toml", settings);
    repo.write("src/fares/__init__.py", "");
    for line in 0..MODULES {
        let code = each_test(|n| format!("def zone_{n}(price: int) -> int:\n    return price + {n}\n\n\n"));
        let tests = each_test(|n| format!("\n\ndef test_zone_{n}():\n    assert line.zone_{n}(0) == {n}\n"));
        repo.write(&format!("src/fares/line_{line}.py"), code);
        repo.write(&format!("tests/test_line_{line}.py"), format!("from fares import line_{line} as line\n{tests}"));
    }
    let (bare, edit) = ("pytest; mypy; ruff check src/fares/line_0.py", ("src/fares/line_0.py", "NAME = 1\n"));
    Project { repo, tests: MODULES * TESTS_A_MODULE, bare, edit }.on_a_branch()
}

/// Has no settings, so its dependencies are restored from Sprag's cache for each run.
fn typescript() -> Project {
    const MODULES: usize = 20;
    let repo = Checkout::empty();
    let tools = r#"{"eslint": "9.39.1", "typescript": "5.9.3", "vitest": "3.2.4"}"#;
    repo.write(
        "package.json",
        format!(r#"{{"type": "module", "scripts": {{"test": "vitest"}}, "devDependencies": {tools}}}"#),
    );
    repo.write(
        "tsconfig.json",
        r#"{"compilerOptions": {"allowJs": true, "checkJs": true, "types": []}, "include": ["src"]}"#,
    );
    repo.write("eslint.config.js", "export default [{ rules: { 'no-unused-vars': 'error' } }];\n");
    repo.write(".gitignore", "node_modules\n");
    for line in 0..MODULES {
        let tests = each_test(|n| format!("test('zone {n}', () => expect(line.zone{n}(0)).toBe({n}));\n"));
        let imports =
            format!("import {{ expect, test }} from 'vitest';\nimport * as line from '../src/line{line}.js';\n");
        repo.write(
            &format!("src/line{line}.js"),
            each_test(|n| format!("export const zone{n} = (price = 0) => price + {n};\n")),
        );
        repo.write(&format!("test/line{line}.test.js"), imports + &tests);
    }
    let installed = Command::new("npm").args(["install", "--silent"]).current_dir(repo.path()).status();
    assert!(installed.is_ok_and(|status| status.success()), "npm install failed");
    let bare = "PATH=node_modules/.bin:$PATH; vitest run; tsc --noEmit; eslint src/line0.js";
    Project { repo, tests: MODULES * TESTS_A_MODULE, bare, edit: ("src/line0.js", "export const NAME = 1;\n") }
        .on_a_branch()
}
