//! A test that fails in 30% of its runs from the culprit on. Nothing hints at the commit.

use rayon::prelude::*;

use crate::sprag;
use crate::support::Checkout;

const SIMULATIONS: u64 = 100;
const MIN_RIGHT: usize = 95;
const COMMITS: usize = 30;

/// Each run takes the next line of a file of seeded throws.
const TEST: &str = r#"read -r run < "$DICE/run"
echo $((run + 1)) > "$DICE/run"
test -f fault && test "$(sed -n "${run}p" "$DICE/throws")" = true && failure='<failure message="too late"/>'
echo "<testsuite><testcase file='check.sh' name='race'>$failure</testcase></testsuite>"
"#;

pub fn measure() -> bool {
    let ends: Vec<(Option<bool>, usize)> = (0..SIMULATIONS).into_par_iter().map(simulate).collect();
    let count = |wanted| ends.iter().filter(|(is_right, _)| *is_right == wanted).count();
    let ([right, wrong, unnamed], runs) =
        ([Some(true), Some(false), None].map(count), ends.iter().map(|end| end.1).sum::<usize>());
    println!("| Simulations | Right | Wrong | No commit named | Mean runs |\n|---|---|---|---|---|");
    println!("| {SIMULATIONS} | {right} | {wrong} | {unnamed} | {} |", runs / ends.len());
    right >= MIN_RIGHT
}

/// Whether the commit that was named is the culprit, and the runs to find it.
fn simulate(seed: u64) -> (Option<bool>, usize) {
    let (repo, mut random) = (Checkout::empty(), fastrand::Rng::with_seed(seed));
    repo.write("../throws", String::from_iter((0..2_000).map(|_| format!("{}\n", random.f64() < 0.3))));
    repo.write("../run", "1\n");
    let settings = format!(
        "guard: {{setup: [], env: {{DICE: {:?}}}, tests: [{{command: sh check.sh}}]}}\n",
        repo.path().join("..")
    );
    let good = repo.commit(&[(".github/sprag.yml", &settings), ("check.sh", TEST)]);
    let pad = |commits| (0..commits).for_each(|_| drop(repo.git(&["commit", "-q", "--allow-empty", "-m", "Change"])));
    let before = random.usize(0..COMMITS);
    pad(before);
    let culprit = repo.commit(&[("fault", "\n")]);
    pad(COMMITS - before - 1);

    let report = sprag(&repo, &["bisect", "--good", &good, "--test", "check.sh::race"]);
    (report["culprit"]["commit"].as_str().map(|named| named == culprit), report["trail"].as_array().unwrap().len())
}
