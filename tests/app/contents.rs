//! Submodules and LFS objects.

use sha2::{Digest, Sha256};

use crate::story::{RIGHT_TAX, Story};

const TEST: &str = "def test_contents():\n    assert open('rates/vat').read() == open('large.bin').read() == '20'\n";

#[test]
fn what_the_default_branch_names_is_fetched_and_the_rest_is_a_gap() {
    let oid = hex::encode(Sha256::digest("20"));
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 2\n");
    let attributes = (".gitattributes", "*.bin filter=lfs -text\n");
    let story = Story::begin(&[("large.bin", &pointer), attributes]);
    story.hub.world().repos[story.repo].large_files.insert(oid, "20".into());
    let git = story.hub.git(story.repo);
    let mut modules = String::new();
    let mut add_module = |branch: &str, name: &str, url: &str| {
        let commit = story.hub.git(story.hub.create_repo(name, &[("vat", "20")])).run(&["rev-parse", "main"]);
        modules += &format!("[submodule \"{name}\"]\n\tpath = {name}\n\turl = {url}\n");
        git.commit(branch, &[(".gitmodules", &modules)]);
        git.run(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},{name}")]);
        git.commit(branch, &[]);
    };
    add_module("main", "rates", "../rates.git");
    let pull = story.hub.prepare_pull(story.repo, "dev", &[("tests/test_contents.py", TEST)]);
    add_module("topic-1", "payroll", "../payroll.git");
    add_module("topic-1", "elsewhere", "https://git.invalid/acme/elsewhere.git");
    story.hub.push(pull, &[(crate::sample::PRICES, &crate::sample::tax(RIGHT_TAX))]);

    assert_eq!(story.conclusions(pull)[0], "success", "{}", story.report(pull, "guard"));
    let report = story.report(pull, "guard");
    assert!(report.contains("`payroll` is empty") && report.contains("`elsewhere` is empty"), "{report}");
    let world = story.hub.world();
    let reached: Vec<&str> = world.tokens.values().map(|token| &*world.repos[token.repo.unwrap()].name).collect();
    assert!(reached.iter().all(|name| ["shop", "rates"].contains(name)), "{reached:?}");
}
