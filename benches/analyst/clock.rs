//! Seconds to the culprit under bubblewrap, against `git bisect run` with the same test. Both start with warm caches.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::support::{Checkout, OWN_TOOLS, tools_path};

const COMMITS: usize = 120;
const CULPRIT: usize = 77;
const MODULES: usize = 8;
const HIGHEST_RATIO: f64 = 1.0;
const HIGHEST_MEAN: f64 = 0.5;

/// In each text, `@M` stands for the module's number, `@E` for its edition and `@V` for the value that the test checks.
struct Project {
    language: &'static str,
    manifest: (&'static str, &'static str),
    source: (&'static str, &'static str),
    tests: (&'static str, &'static str),
    /// Module 0's test, as Sprag names it and as a person runs it.
    test: (&'static str, &'static str),
}

const POM: &str = "<project><modelVersion>4.0.0</modelVersion><groupId>bus</groupId><artifactId>bus</artifactId>\
    <version>1</version><properties><maven.compiler.source>11</maven.compiler.source>\
    <maven.compiler.target>11</maven.compiler.target></properties><dependencies><dependency><groupId>junit</groupId>\
    <artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies></project>";

const PROJECTS: [Project; 5] = [
    Project {
        language: "Python",
        manifest: ("pytest.ini", "[pytest]\npythonpath = .\n"),
        source: ("fare@M.py", "def fare():\n    edition = @E\n    return @V + edition * 0\n"),
        tests: ("test_fare@M.py", "from fare@M import fare\n\ndef test_fare@M():\n    assert fare() == 2\n"),
        test: ("test_fare0", "PYTHONDONTWRITEBYTECODE=1 pytest -q test_fare0.py"),
    },
    Project {
        language: "TypeScript",
        manifest: ("package.json", r#"{"type": "module", "scripts": {"test": "vitest --globals"}}"#),
        source: (
            "fare@M.ts",
            "export function fare(): number {\n  const edition = @E;\n  return @V + edition * 0;\n}\n",
        ),
        tests: (
            "fare@M.test.ts",
            "import { fare } from './fare@M';\n\ntest('fare @M', () => expect(fare()).toBe(2));\n",
        ),
        test: ("fare 0", "vitest run --globals fare0"),
    },
    Project {
        language: "Go",
        manifest: ("go.mod", "module example.com/bus\n\ngo 1.21\n"),
        source: ("fare@M.go", "package bus\n\nfunc Fare@M() int {\n\tedition := @E\n\treturn @V + edition*0\n}\n"),
        tests: (
            "fare@M_test.go",
            "package bus\n\nimport \"testing\"\n\nfunc TestFare@M(t *testing.T) {\n\tif Fare@M() != 2 {\n\t\tt.Fail()\n\t}\n}\n",
        ),
        test: ("TestFare0", "go test -count=1 -run TestFare0"),
    },
    Project {
        language: "Rust",
        manifest: ("Cargo.toml", "[package]\nname = 'bus'\nversion = '0.1.0'\nedition = '2021'\n"),
        source: ("src/fare@M.rs", "pub fn fare() -> u32 {\n    let edition: u32 = @E;\n    @V + edition.min(0)\n}\n"),
        tests: ("tests/fare@M.rs", "#[test]\nfn fare_@M() {\n    assert_eq!(bus::fare@M::fare(), 2);\n}\n"),
        test: ("fare_0", "CARGO_TARGET_DIR=target cargo test -q --test fare0 || exit 1"),
    },
    Project {
        language: "Java",
        manifest: ("pom.xml", POM),
        source: (
            "src/main/java/Fare@M.java",
            "class Fare@M {\n  static int of() {\n    int edition = @E;\n    return @V + edition * 0;\n  }\n}\n",
        ),
        tests: (
            "src/test/java/Fare@MTest.java",
            "import org.junit.*;\n\npublic class Fare@MTest {\n  @Test public void fare@M() {\n    Assert.assertEquals(2, Fare@M.of());\n  }\n}\n",
        ),
        test: ("fare0", "mvn -B -q test -Dtest=Fare0Test"),
    },
];

pub fn measure() -> bool {
    println!(
        "| Language | `git bisect run` | Sprag, to the culprit | Ratio | With hunks and the fix |\n|---|---|---|---|---|"
    );
    let ratios = PROJECTS.map(|project| {
        let (repo, commits) = project.create();
        // A search of the last two commits ends at once, and leaves the install in the cache.
        sprag(&repo, &project, [&commits[COMMITS - 1], &commits[COMMITS]]);
        let git = git(&repo, &project, &commits);
        let (culprit, all, report) = sprag(&repo, &project, [&commits[0], &commits[COMMITS]]);
        assert!(report["culprit"]["commit"] == commits[CULPRIT] && report["fix"]["verified"] == true, "{report:#}");
        println!("| {} | {git:.1} s | {culprit:.1} s | {:.2} | {all:.1} s |", project.language, culprit / git);
        culprit / git
    });
    ratios.iter().all(|ratio| *ratio <= HIGHEST_RATIO)
        && ratios.iter().sum::<f64>() <= HIGHEST_MEAN * ratios.len() as f64
}

impl Project {
    /// Each commit edits one module, and the culprit edits module 0.
    fn create(&self) -> (Checkout, Vec<String>) {
        let (repo, mut random) = (Checkout::empty(), fastrand::Rng::with_seed(20));
        let write = |(path, text): (&str, &str), module: usize, edition: usize| {
            let value = if module == 0 && edition >= CULPRIT { "3" } else { "2" };
            let fill = |text: &str| text.replace("@M", &module.to_string()).replace("@E", &edition.to_string());
            repo.write(&fill(path), fill(text).replace("@V", value));
        };
        (0..MODULES).for_each(|module| [self.source, self.tests].into_iter().for_each(|file| write(file, module, 0)));
        match self.language {
            "Rust" => {
                repo.write("src/lib.rs", (0..MODULES).map(|nth| format!("pub mod fare{nth};\n")).collect::<String>())
            }
            "Python" | "TypeScript" => repo.write(OWN_TOOLS.0, OWN_TOOLS.1),
            _ => {}
        }
        let mut commits = vec![repo.commit(&[self.manifest])];
        for edition in 1..=COMMITS {
            write(self.source, if edition == CULPRIT { 0 } else { random.usize(..MODULES) }, edition);
            commits.push(repo.commit(&[]));
        }
        (repo, commits)
    }
}

fn git(repo: &Checkout, project: &Project, commits: &[String]) -> f64 {
    let cache = repo.data_dir().with_file_name("go-build");
    let run = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(repo.path()).env("PATH", tools_path()).env("GOCACHE", &cache);
        command.output().expect("it is installed");
    };
    run("sh", &["-c", project.test.1]);
    let began = Instant::now();
    repo.git(&["bisect", "start", &commits[COMMITS], &commits[0]]);
    run("git", &["bisect", "run", "sh", "-c", project.test.1]);
    let seconds = began.elapsed().as_secs_f64();
    assert_eq!(repo.git(&["rev-parse", "refs/bisect/bad"]), commits[CULPRIT]);
    repo.git(&["bisect", "reset"]);
    seconds
}

/// The seconds until the culprit is shown and until the end, and the report.
fn sprag(repo: &Checkout, project: &Project, [good, bad]: [&str; 2]) -> (f64, f64, serde_json::Value) {
    let report = repo.data_dir().with_file_name("report.json");
    let mut sprag = repo.command(&["bisect", "--good", good, "--bad", bad, "--test", project.test.0]);
    sprag.args(["--sandbox", "bwrap", "--format", "json"]).stderr(Stdio::piped());
    let began = Instant::now();
    let mut sprag = sprag.stdout(std::fs::File::create(&report).unwrap()).spawn().unwrap();
    let lines = BufReader::new(sprag.stderr.take().unwrap()).lines().map_while(Result::ok);
    let shown = lines.filter(|line| line.contains("The search points to")).map(|_| began.elapsed()).last();
    sprag.wait().unwrap();
    let report = serde_json::from_slice(&std::fs::read(report).unwrap()).unwrap();
    (shown.unwrap_or_default().as_secs_f64(), began.elapsed().as_secs_f64(), report)
}
