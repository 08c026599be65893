//! One generated suite in each language. Its tests are tiny, so the cost for each test shows in full.

use crate::support::{Checkout, OWN_TOOLS};

const MODULES: usize = 20;
const FUNCTIONS: usize = 20;
pub const TESTS: usize = MODULES * FUNCTIONS;

/// In each text, `@M` stands for the module's number and `@F` for the function's.
struct Template {
    path: &'static str,
    start: &'static str,
    each: &'static str,
    end: &'static str,
}

pub struct Project {
    pub runner: &'static str,
    /// A line for `sh`.
    pub plain: &'static str,
    /// The npm packages that it needs.
    pub peers: &'static [&'static str],
    manifest: (&'static str, &'static str),
    source: Template,
    tests: Template,
}

impl Project {
    pub fn create(&self) -> Checkout {
        let repo = Checkout::empty();
        for (module, template) in (0..MODULES).flat_map(|module| [(module, &self.source), (module, &self.tests)]) {
            let each: String = (0..FUNCTIONS).map(|at| template.each.replace("@F", &at.to_string())).collect();
            let numbered = |text: &str| text.replace("@M", &module.to_string());
            repo.write(&numbered(template.path), numbered(&[template.start, &each, template.end].concat()));
        }
        repo.commit(&[OWN_TOOLS, self.manifest]);
        repo
    }
}

const JAVASCRIPT: Template = Template {
    path: "src/fares@M.js",
    start: "",
    each: "exports.fare@F = function (zones) {\n  let sum = 0;\n  for (let zone = 0; zone < zones; zone++) {\n    \
           sum += zone % 2 ? @F : 1;\n  }\n  return sum;\n};\n",
    end: "",
};
const JAVASCRIPT_TESTS: Template = Template {
    path: "test/fares@M.test.js",
    start: "const assert = require('assert');\nconst fares = require('../src/fares@M');\n",
    each: "it('fare @M @F', () => assert.ok(fares.fare@F(100)));\n",
    end: "",
};
const POM: &str = "<project><modelVersion>4.0.0</modelVersion><groupId>bus</groupId><artifactId>bus</artifactId>\
    <version>1</version><properties><maven.compiler.source>11</maven.compiler.source>\
    <maven.compiler.target>11</maven.compiler.target></properties><dependencies><dependency><groupId>junit</groupId>\
    <artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>";

pub const ALL: [Project; 6] = [
    Project {
        runner: "pytest",
        plain: "export PYTHONPATH=$(echo \"$TOOLS\"/coverage/venv/lib/*/site-packages)
                \"$TOOLS/python/bin/python\" -m coverage run --branch -m pytest -q
                \"$TOOLS/python/bin/python\" -m coverage report",
        peers: &[],
        manifest: ("pytest.ini", "[pytest]\npythonpath = src\n"),
        source: Template {
            path: "src/fares@M.py",
            start: "",
            each: "def fare@F(zones):\n    total = 0\n    for zone in range(zones):\n        \
                   total += @F if zone % 2 else 1\n    return total\n",
            end: "",
        },
        tests: Template {
            path: "tests/test_fares@M.py",
            start: "import fares@M\n",
            each: "def test_fare@F():\n    assert fares@M.fare@F(100)\n",
            end: "",
        },
    },
    Project {
        runner: "Jest",
        plain: "jest --coverage",
        peers: &[],
        manifest: ("package.json", r#"{"scripts": {"test": "jest"}}"#),
        source: JAVASCRIPT,
        tests: JAVASCRIPT_TESTS,
    },
    Project {
        runner: "Vitest",
        plain: "vitest run --globals --coverage",
        peers: &["vitest@3.2.4", "@vitest/coverage-v8@3.2.4"],
        manifest: ("package.json", r#"{"type": "module", "scripts": {"test": "vitest --globals"}}"#),
        source: Template {
            each: "export function fare@F(zones) {\n  let sum = 0;\n  for (let zone = 0; zone < zones; zone++) {\n    \
                   sum += zone % 2 ? @F : 1;\n  }\n  return sum;\n}\n",
            ..JAVASCRIPT
        },
        tests: Template {
            start: "import assert from 'node:assert';\nimport * as fares from '../src/fares@M';\n",
            ..JAVASCRIPT_TESTS
        },
    },
    Project {
        runner: "Mocha",
        plain: "nyc mocha",
        peers: &["nyc@17.1.0"],
        manifest: ("package.json", r#"{"scripts": {"test": "mocha"}}"#),
        source: JAVASCRIPT,
        tests: JAVASCRIPT_TESTS,
    },
    Project {
        runner: "Go",
        plain: "go test -count=1 -coverpkg=./... -coverprofile=cover.out ./...",
        peers: &[],
        manifest: ("go.mod", "module example.com/bus\n\ngo 1.21\n"),
        source: Template {
            path: "fares@M/fares.go",
            start: "package fares\n",
            each: "func Fare@F(zones int) (sum int) {\n\tfor zone := 0; zone < zones; zone++ {\n\t\t\
                   sum += zone%2*@F + 1\n\t}\n\treturn\n}\n",
            end: "",
        },
        tests: Template {
            path: "fares@M/fares_test.go",
            start: "package fares\nimport \"testing\"\n",
            each: "func TestFare@F(t *testing.T) {\n\tif Fare@F(100) == 0 {\n\t\tt.Fail()\n\t}\n}\n",
            end: "",
        },
    },
    Project {
        runner: "Maven",
        plain: "jacoco=org.jacoco:jacoco-maven-plugin:0.8.13; mvn -B -q $jacoco:prepare-agent test $jacoco:report",
        peers: &[],
        manifest: ("pom.xml", POM),
        source: Template {
            path: "src/main/java/bus/Fares@M.java",
            start: "package bus;\nclass Fares@M {\n",
            each: "static int fare@F(int zones) {\n  int sum = 0;\n  for (int zone = 0; zone < zones; zone++) {\n    \
                   sum += zone % 2 == 1 ? @F : 1;\n  }\n  return sum;\n}\n",
            end: "}\n",
        },
        tests: Template {
            path: "src/test/java/bus/Fares@MTest.java",
            start: "package bus;\nimport org.junit.*;\npublic class Fares@MTest {\n",
            each: "@Test public void fare@F() {\n  Assert.assertTrue(Fares@M.fare@F(100) > 0);\n}\n",
            end: "}\n",
        },
    },
];
