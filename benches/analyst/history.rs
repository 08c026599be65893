//! A seeded history of a Python project, in which one commit breaks one test.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use fastrand::Rng;

use crate::support::Checkout;

pub const TEST: &str = "tests/test_total.py::test_total";
const MODULES: usize = 50;
const FUNCTIONS: usize = 8;

type Files = BTreeMap<String, String>;

pub struct History {
    pub repo: Checkout,
    pub good: String,
    pub culprit: String,
}

struct Writer {
    dice: Rng,
    /// For `git fast-import`.
    stream: String,
    commits: usize,
    /// Of each function, its edition and its result. The test wants 0 of all that it reaches.
    functions: Vec<(usize, usize)>,
    /// The test reaches so many functions, the first ones.
    reached: usize,
    culprit: usize,
}

impl History {
    /// Of the commits, 70% edit one to three functions of one module, 15% the documents and 15% other tests. About a
    /// quarter are on merged branches, and one in fifty does not load until the next. The culprit edits a function
    /// that the test reaches, or in one history of ten a data file, of which the graph knows nothing.
    pub fn seeded(seed: u64, length: usize, reached_percent: usize) -> Self {
        let (functions, reached) = (vec![(0, 0); MODULES * FUNCTIONS], MODULES * FUNCTIONS * reached_percent / 100);
        let mut dice = Rng::with_seed(seed);
        let due = dice.usize(1..length);
        let mut writer = Writer { dice, stream: String::new(), commits: 0, functions, reached, culprit: 0 };
        let mut tip = writer.commit(&[], &writer.project());
        while writer.commits <= length {
            tip = match writer.dice.usize(0..50) {
                0 => writer.broken_pair(tip),
                1..=6 => writer.merged_branch(tip, due),
                _ => writer.change(tip, due, |_| true).0,
            };
        }
        if writer.culprit == 0 {
            writer.change(tip, due, |_| true);
        }
        writer.import()
    }
}

impl Writer {
    fn module(&self, module: usize) -> (String, String) {
        let own = self.functions.iter().enumerate().skip(module * FUNCTIONS).take(FUNCTIONS);
        let function =
            |(at, (edition, result))| format!("def part_{at}():\n    edition = {edition}\n\n    return {result}\n\n\n");
        (format!("app/module_{module}.py"), own.map(|(at, &state)| function((at, state))).collect())
    }

    fn project(&self) -> Files {
        let imports = (0..self.reached).map(|at| format!("from app.module_{} import part_{at}\n", at / FUNCTIONS));
        let sum = (0..self.reached).map(|at| format!(" + part_{at}()"));
        let total = format!(
            "{}\ndef total():\n    return int(open('rate.txt').read()){}\n",
            String::from_iter(imports),
            String::from_iter(sum)
        );
        let others = [
            (
                ".github/sprag.yml",
                "guard: {setup: [], tests: [{command: python3 -BS run_tests.py, report: junit.xml}]}\n",
            ),
            ("run_tests.py", include_str!("../../fixtures/app/run_tests.py")),
            ("tests/test_total.py", "from app.total import total\n\ndef test_total():\n    assert total() == 0\n"),
            ("app/total.py", &total),
            ("rate.txt", "0"),
        ];
        (0..MODULES)
            .map(|module| self.module(module))
            .chain(others.map(|(path, text)| (path.into(), text.into())))
            .collect()
    }

    /// One commit, which edits only modules that are `free`.
    fn change(&mut self, parent: usize, due: usize, free: impl Fn(usize) -> bool) -> (usize, Files) {
        let (number, target) = (self.commits, self.dice.usize(0..self.reached));
        let is_culprit = self.culprit == 0 && number >= due && free(target / FUNCTIONS);
        let file = match self.dice.usize(0..100) {
            0..10 if is_culprit => ("rate.txt".into(), "1".into()),
            _ if is_culprit => {
                self.functions[target] = (number, 1);
                self.module(target / FUNCTIONS)
            }
            0..15 => (format!("docs/page_{number}.md"), "News\n".into()),
            15..30 => (format!("tests/other/test_{number}.py"), "def test_other():\n    pass\n".into()),
            _ => {
                let module = std::iter::repeat_with(|| self.dice.usize(0..MODULES)).find(|&at| free(at)).unwrap();
                for _ in 0..self.dice.usize(1..=3) {
                    self.functions[module * FUNCTIONS + self.dice.usize(0..FUNCTIONS)].0 = number;
                }
                self.module(module)
            }
        };
        let files = Files::from([file]);
        let commit = self.commit(&[parent], &files);
        self.culprit = if is_culprit { commit } else { self.culprit };
        (commit, files)
    }

    fn broken_pair(&mut self, parent: usize) -> usize {
        let (path, text) = self.module(0);
        let broken = self.commit(&[parent], &Files::from([(path.clone(), format!("{text}def ("))]));
        self.commit(&[broken], &Files::from([(path, text)]))
    }

    /// The two sides edit different halves of the modules, so they never conflict.
    fn merged_branch(&mut self, fork: usize, due: usize) -> usize {
        let (mut main, mut branch, mut brought, half) = (fork, fork, Files::new(), self.dice.usize(0..2));
        for _ in 0..self.dice.usize(1..=5) {
            let (commit, files) = self.change(branch, due, |module| module % 2 == half);
            branch = commit;
            brought.extend(files);
        }
        for _ in 0..self.dice.usize(0..=3) {
            main = self.change(main, due, |module| module % 2 != half).0;
        }
        self.commit(&[main, branch], &brought)
    }

    /// Gives the commit's mark.
    fn commit(&mut self, parents: &[usize], files: &Files) -> usize {
        self.commits += 1;
        let (mark, time) = (self.commits, 1_700_000_000 + 60 * self.commits);
        write!(
            self.stream,
            "commit refs/heads/main\nmark :{mark}\ncommitter dev <dev@example.com> {time} +0000\ndata 0\n"
        )
        .unwrap();
        for (word, parent) in ["from", "merge"].iter().zip(parents) {
            writeln!(self.stream, "{word} :{parent}").unwrap();
        }
        for (path, text) in files {
            writeln!(self.stream, "M 100644 inline {path}\ndata {}\n{text}", text.len()).unwrap();
        }
        mark
    }

    fn import(self) -> History {
        let (repo, mut git) = (Checkout::empty(), Command::new("git"));
        git.args(["fast-import", "--quiet"]).current_dir(repo.path()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut git = git.spawn().expect("git is installed");
        write!(git.stdin.take().unwrap(), "{}\nget-mark :1\nget-mark :{}\n", self.stream, self.culprit).unwrap();
        let marks = String::from_utf8(git.wait_with_output().unwrap().stdout).unwrap();
        let (good, culprit) = marks.trim().split_once('\n').expect("two commits");
        repo.git(&["reset", "-q", "--hard"]);
        History { repo, good: good.into(), culprit: culprit.into() }
    }
}
