//! The files that the log is read to have touched.

use sprag::testing::engine::repo::Repository;

use crate::support::Checkout;

/// Git sorts a folder as if its name ended in a slash, and a file may take a folder's place.
const PATHS: [&str; 9] = ["a", "a.py", "a/b", "a/b/c.py", "a/b-c.py", "a0", "a-b/c.py", "tests/a.py", "z.py"];

#[test]
fn they_are_those_that_git_lists_in_the_wanted_folders() {
    let (checkout, mut random) = (Checkout::with(&[("README.md", "")]), fastrand::Rng::with_seed(3));
    for _ in 0..30 {
        checkout.git(&["rm", "-rq", "--ignore-unmatch", "."]);
        for path in PATHS {
            let is_free = checkout.path().join(path).ancestors().all(|above| !above.is_file());
            if is_free && random.u8(..4) != 0 {
                checkout.write(path, random.u8(..2).to_string());
            }
        }
        checkout.commit(&[]);
    }
    let repository = Repository::open(&checkout.path()).unwrap();
    let head = repository.resolve("HEAD").unwrap();
    let commits = repository.recent_changes_in(head, 99, &|folder| folder != "tests/").unwrap();
    assert_eq!(commits.len(), 30);
    for touched in commits {
        let listed = checkout.git(&["diff-tree", "-r", "--no-commit-id", "--name-status", &touched.commit.to_string()]);
        let mut expected: Vec<&str> = listed.lines().filter(|line| !line.contains("tests/")).collect();
        let status = |old: bool, new: bool| ["A", "D", "M"][usize::from(old) + usize::from(old && new)];
        let files = touched.files.iter();
        let mut found: Vec<String> =
            files.map(|file| format!("{}\t{}", status(file.old.is_some(), file.new.is_some()), file.path)).collect();
        expected.sort_unstable();
        found.sort_unstable();
        assert_eq!(found, expected);
    }
}
