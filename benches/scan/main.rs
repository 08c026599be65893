//! A scan of Django beside two peers, in turns: Ruff's import graph and ast-grep's parse. Then ten times the code,
//! and a project in each of TypeScript and Go.
//!
//! The peers and Django's source come from PyPI, into Cargo's temporary folder.

mod projects;
#[path = "../../tests/support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use projects::Project;
use support::{Checkout, copy_tree};

const ROUNDS: usize = 7;
/// Runs a command, and prints its peak memory in kilobytes.
const PEAK_MEMORY: &str = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True); \
                           print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)";

fn run(command: &mut Command) {
    assert!(command.status().expect("the program exists").success(), "{command:?} failed");
}

fn seconds(command: &mut Command) -> f64 {
    let start = Instant::now();
    let status = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    // For ast-grep, 1 means that nothing matched.
    assert!(matches!(status.code(), Some(0 | 1)), "{command:?} failed");
    start.elapsed().as_secs_f64()
}

/// The median of each measure over the rounds.
fn medians<const N: usize>(round: impl FnMut(usize) -> [f64; N]) -> [f64; N] {
    let rounds: Vec<[f64; N]> = (0..ROUNDS).map(round).collect();
    std::array::from_fn(|measure| {
        let mut times: Vec<f64> = rounds.iter().map(|round| round[measure]).collect();
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    })
}

fn downloads() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("scan-bench");
    if !folder.join("django-5.2.20").exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(&folder));
        let pip = |args: &[&str]| run(Command::new(folder.join("bin/pip")).arg("-q").args(args).current_dir(&folder));
        pip(&["install", "ruff==0.17.8", "ast-grep-cli==0.51.3"]);
        pip(&["download", "--no-deps", "--no-binary", "django", "django==5.2.20"]);
        run(Command::new("tar").args(["xzf", "django-5.2.20.tar.gz", "--no-same-owner"]).current_dir(&folder));
    }
    folder
}

fn pack(checkout: &Checkout) {
    checkout.commit(&[]);
    checkout.git(&["gc", "-q"]);
}

/// Commits a new change to one function of `package`.
fn change(checkout: &Checkout, package: &str, round: usize) {
    checkout.edit(
        &format!("{package}/utils/lorem_ipsum.py"),
        "word_list = list(",
        &format!("count += {round}\n    word_list = list("),
    );
}

/// Django's package, `count` times under other names, so that no two files are alike.
fn copies(django: &Path, count: usize) -> Checkout {
    let checkout = Checkout::empty();
    let mut pending = vec![django.join("django")];
    while let Some(path) = pending.pop() {
        pending.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
        for copy in (0..count).filter(|_| path.extension().is_some_and(|extension| extension == "py")) {
            let rename = |text: &str| text.replace("django", &format!("django{copy}"));
            let name = rename(path.strip_prefix(django).unwrap().to_str().unwrap());
            checkout.write(&name, format!("{}\nORIGIN = {name:?}\n", rename(&fs::read_to_string(&path).unwrap())));
        }
    }
    pack(&checkout);
    checkout.branch();
    (0..count).for_each(|copy| change(&checkout, &format!("django{copy}"), 0));
    checkout
}

fn scan(checkout: &Checkout, flags: &[&str]) -> Command {
    checkout.command(&[&["scan", "--format", "json"], flags].concat())
}

fn time_project(tools: &Path, project: &Project) {
    let checkout = Checkout::empty();
    copy_tree(&project.source, &checkout.path());
    pack(&checkout);
    let mut parse = Command::new(tools.join("bin/ast-grep"));
    parse.args(["run", "-l", project.language, "--kind", "ERROR"]).current_dir(checkout.path());
    let (file, statement) = project.edited;
    let [edited, added, cold, ast_grep] = medians(|round| {
        checkout.branch();
        seconds(&mut scan(&checkout, &[]));
        checkout.edit(file, statement, &format!("print({round})\n{statement}"));
        let edited = seconds(&mut scan(&checkout, &[]));
        let text = fs::read_to_string(checkout.path().join(file)).unwrap();
        checkout.commit(&[(&file.replace('.', &format!("{round}.")), &text)]);
        [
            edited,
            seconds(&mut scan(&checkout, &[])),
            seconds(&mut scan(&checkout, &["--no-cache"])),
            seconds(&mut parse),
        ]
    });
    println!(
        "{}: warm {edited:.3} s, {:.2} times that with a new file; cold {cold:.2} s, {:.2} times ast-grep's parse",
        project.name,
        added / edited,
        cold / ast_grep
    );
}

fn main() {
    let (tools, checkout) = (downloads(), Checkout::empty());
    let django = tools.join("django-5.2.20");
    copy_tree(&django, &checkout.path());
    pack(&checkout);
    let peer = |name: &str, args: &[&str]| {
        seconds(
            Command::new(tools.join("bin").join(name))
                .args(args)
                .args(["django", "tests"])
                .current_dir(checkout.path()),
        )
    };
    seconds(&mut scan(&checkout, &[]));
    let [warm, ruff, cold, ast_grep] = medians(|round| {
        checkout.branch();
        change(&checkout, "django", round);
        [
            seconds(&mut scan(&checkout, &[])),
            peer("ruff", &["analyze", "graph"]),
            seconds(&mut scan(&checkout, &["--no-cache"])),
            peer("ast-grep", &["run", "-l", "python", "--kind", "ERROR"]),
        ]
    });
    println!("warm scan of a new commit: {warm:.3} s, {:.2} times Ruff's graph ({ruff:.3} s)", warm / ruff);
    println!(
        "cold scan: {cold:.2} s, {:.2} times ast-grep's parse ({ast_grep:.2} s), {:.1} times Ruff",
        cold / ast_grep,
        cold / ruff
    );

    let mut meter = Command::new("python3");
    meter.args(["-c", PEAK_MEMORY]).arg(support::binary()).args(["scan", "--no-cache", "--format", "json"]);
    let kilobytes = String::from_utf8(meter.current_dir(checkout.path()).output().unwrap().stdout).unwrap();
    println!("cold scan's peak memory: {} MB", kilobytes.trim().parse::<u64>().unwrap() / 1024);

    let sizes = [copies(&django, 1), copies(&django, 10)];
    let [one, ten] = medians(|_| sizes.each_ref().map(|checkout| seconds(&mut scan(checkout, &["--no-cache"]))));
    println!("ten times the code: {ten:.2} s, {:.1} times as long", ten / one);

    projects::download(&tools).iter().for_each(|project| time_project(&tools, project));
}
