//! The printed commands, run by the real runners. In each project one test's name begins with another's, and two files
//! share a name, of which only one is selected.

use std::fs;
use std::process::Command;

use crate::support::{Checkout, tools_dir, tools_path};

/// For each file, its tests and whether they name the requirement.
const FILES: [(&str, &[(&str, bool)]); 2] = [
    ("cart", &[("total", true), ("totalled", false), ("shared", true)]),
    ("till", &[("shared", false), ("other", true)]),
];

/// In the templates `FILE` and `NAME` stand for those names, `Class` for the file's in upper case, `NOTE` for a comment's
/// text and `TESTS` for the tests. Each test appends `FILE.NAME` to the file that `RAN` names.
struct Project<'a> {
    others: &'a [(&'a str, &'a str)],
    path: &'a str,
    file: &'a str,
    test: &'a str,
}

impl Project<'_> {
    fn check(&self) {
        let repo = Checkout::empty();
        for (file, tests) in FILES {
            let test = |&(name, is_named): &(&str, bool)| {
                self.test.replace("NAME", name).replace("NOTE", if is_named { "REQ-1" } else { "none" })
            };
            let fill = |text: &str| text.replace("FILE", file).replace("Class", &file.to_uppercase());
            repo.write(
                &fill(self.path),
                fill(&self.file.replace("TESTS", &tests.iter().map(test).collect::<String>())),
            );
        }
        repo.commit(&[self.others, &[("project/requirements/shop.md", "- REQ-1 It adds up.\n")]].concat());
        repo.branch();
        repo.edit("project/requirements/shop.md", "adds", "sums");
        assert_eq!(ran(&repo), ["cart.shared", "cart.total", "till.other"]);

        repo.git(&["clean", "-fdq"]);
        repo.commit(&[("rates.csv", "1\n")]);
        assert_eq!(ran(&repo), ["cart.shared", "cart.total", "cart.totalled", "till.other", "till.shared"]);
    }
}

fn ran(repo: &Checkout) -> Vec<String> {
    let log = tempfile::NamedTempFile::new().unwrap();
    let report = repo.json(&["scope"]);
    for line in report["commands"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()) {
        let mut shell = Command::new("sh");
        shell.args(["-c", line]).current_dir(repo.path()).env("PATH", tools_path()).env("RAN", log.path());
        // `npx` takes the installed runners, as it would a project's own.
        shell.env("npm_config_prefix", tools_dir().join("node")).env("npm_config_offline", "true");
        let done = shell.env("CARGO_TARGET_DIR", repo.data_dir().join("target")).output().unwrap();
        let [out, errors] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(done.status.success(), "{line}\n{out}{errors}");
        println!("{line}");
    }
    let mut names: Vec<String> =
        fs::read_to_string(log.path()).unwrap().split_whitespace().map(str::to_owned).collect();
    names.sort();
    names
}

#[test]
fn pytest() {
    Project {
        others: &[("pytest.ini", "[pytest]\n")],
        path: "tests/test_FILE.py",
        file: "import os\n\nTESTS",
        test: "# NOTE\ndef test_NAME():\n    with open(os.environ['RAN'], 'a') as log:\n        log.write('FILE.NAME ')\n\n",
    }
    .check();
}

#[test]
fn django() {
    let manage = "import os, sys\nfrom django.core.management import execute_from_command_line\n\
                  os.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nexecute_from_command_line(sys.argv)\n";
    Project {
        others: &[("manage.py", manage), ("settings.py", "SECRET_KEY = 'a'\n"), ("shop/__init__.py", "")],
        path: "shop/test_FILE.py",
        file: "import os\nfrom django.test import SimpleTestCase\n\nclass Tests(SimpleTestCase):\nTESTS",
        test: "    # NOTE\n    def test_NAME(self):\n        with open(os.environ['RAN'], 'a') as log:\n            log.write('FILE.NAME ')\n",
    }
    .check();
}

fn node(command: &str, imports: &str) {
    Project {
        others: &[("package.json", &format!(r#"{{"name": "shop", "scripts": {{"test": "{command}"}}}}"#))],
        path: "test/FILE.test.js",
        file: &format!("const fs = require('node:fs');\n{imports}\ndescribe('a shop (open)', () => {{\nTESTS}});\n"),
        test: "  // NOTE\n  it('has 1+1 NAME', () => fs.appendFileSync(process.env.RAN, 'FILE.NAME '));\n",
    }
    .check();
}

#[test]
fn jest() {
    node("jest", "");
}

#[test]
fn vitest() {
    node("vitest --globals", "");
}

#[test]
fn mocha() {
    node("mocha", "");
}

#[test]
fn node_test() {
    node("node --test", "const { describe, it } = require('node:test');");
}

#[test]
fn go() {
    Project {
        others: &[("go.mod", "module example.com/shop\n\ngo 1.21\n")],
        path: "FILE/FILE_test.go",
        file: "package FILE\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nTESTS",
        test: "// NOTE\nfunc Test_NAME(t *testing.T) {\n\tlog, _ := os.OpenFile(os.Getenv(\"RAN\"), os.O_APPEND|os.O_WRONLY, 0)\n\
               \tlog.WriteString(\"FILE.NAME \")\n}\n\n",
    }
    .check();
}

#[test]
fn cargo() {
    Project {
        others: &[("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2021\"\n"), ("src/lib.rs", "")],
        path: "tests/FILE.rs",
        file: "use std::io::Write;\n\nTESTS",
        test: "// NOTE\n#[test]\nfn NAME() {\n    let log = std::fs::File::options().append(true).open(std::env::var(\"RAN\").unwrap());\n\
               \x20   log.unwrap().write_all(b\"FILE.NAME \").unwrap();\n}\n\n",
    }
    .check();
}

fn java(build: &[(&str, &str)]) {
    Project {
        others: build,
        path: "src/test/java/shop/ClassTest.java",
        file: "package shop;\n\nimport org.junit.Test;\n\npublic class ClassTest {\nTESTS}\n",
        test: "  // NOTE\n  @Test\n  public void NAME() throws Exception {\n\
               \x20   try (var log = new java.io.FileWriter(System.getenv(\"RAN\"), true)) { log.write(\"FILE.NAME \"); }\n  }\n",
    }
    .check();
}

#[test]
fn maven() {
    let pom = "<project><modelVersion>4.0.0</modelVersion><groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
        <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
        <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
        <build><plugins><plugin><artifactId>maven-surefire-plugin</artifactId><version>3.2.5</version></plugin></plugins></build>
        </project>";
    java(&[("pom.xml", pom)]);
}

#[test]
fn gradle() {
    let build = "apply plugin: 'java'\nrepositories { mavenCentral() }\ndependencies { testImplementation 'junit:junit:4.13.2' }\n";
    java(&[("build.gradle", build), ("gradle.properties", "org.gradle.daemon=false\n")]);
}

#[test]
fn rspec() {
    Project {
        others: &[(".rspec", "")],
        path: "spec/FILE_spec.rb",
        file: "RSpec.describe 'a shop' do\nTESTSend\n",
        test: "  # NOTE\n  it 'has NAME' do\n    File.write(ENV['RAN'], 'FILE.NAME ', mode: 'a')\n  end\n",
    }
    .check();
}

#[test]
fn phpunit() {
    let settings =
        "<phpunit><testsuites><testsuite name=\"all\"><directory>tests</directory></testsuite></testsuites></phpunit>";
    Project {
        others: &[("phpunit.xml", settings)],
        path: "tests/ClassTest.php",
        file: "<?php\n\nfinal class ClassTest extends PHPUnit\\Framework\\TestCase {\nTESTS}\n",
        test: "  // NOTE\n  public function test_NAME(): void {\n\
               \x20   $this->assertNotFalse(file_put_contents(getenv('RAN'), 'FILE.NAME ', 8 /* append */));\n  }\n",
    }
    .check();
}
