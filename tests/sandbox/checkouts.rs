//! What a scratch checkout holds.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use sprag::testing::engine::repo::Repository;
use sprag::testing::engine::tools::executor::Trust;
use sprag::testing::sandbox::{Fetcher, LfsObject, Mode, Submodule};

use crate::bench::{BOTH_MODES, Bench, shell, write};
use crate::support::Checkout;

#[test]
fn git_works_in_a_checkout_and_leaves_the_users_repository_alone() {
    for mode in BOTH_MODES {
        let bench = Bench::new(mode, &[("a.txt", "one")]);
        bench.repo.git(&["tag", "-am", "Release", "v1.2"]);
        bench.repo.git(&["remote", "add", "origin", "/canary"]);
        let head = bench.repo.commit(&[("b.txt", "two")]);
        let state = || ["show-ref", "status", "count-objects"].map(|asked| bench.repo.git(&[asked]));
        let (before, workspace) = (state(), bench.check_out(Trust::Change));

        let described = shell(&*workspace, "git diff-index HEAD; git describe --dirty; git ls-files; git remote");
        assert_eq!(described, format!("v1.2-1-g{}\na.txt\nb.txt", &head[..7]));
        shell(
            &*workspace,
            "echo new >a.txt; git -c user.name=t -c user.email=t@example.com commit -qam New; git tag v2",
        );
        assert_eq!(state(), before);
    }
}

fn pointer(content: &str) -> (String, String) {
    let hash = hex::encode(Sha256::digest(content));
    let text = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{hash}\nsize {}\n", content.len());
    (text, format!(".git/lfs/objects/{}/{}/{hash}", &hash[..2], &hash[2..4]))
}

/// Has a submodule and an LFS file, both in its own stores.
fn with_parts(library: &Checkout) -> Bench {
    let (text, object) = pointer("weights");
    let files = [(".gitattributes", "*.bin filter=lfs -text\n"), ("data/model.bin", &text), ("sample.txt", &text)];
    let bench = Bench::new(Mode::Bwrap, &[]);
    let url = library.path().display().to_string();
    bench.repo.git(&["-c", "protocol.file.allow=always", "submodule", "add", "-q", &url, "vendor/library"]);
    bench.repo.commit(&files);
    bench.repo.write(&object, "weights");
    bench
}

const PARTS: &str = "cat vendor/library/code.txt data/model.bin; head -c 7 sample.txt";

#[test]
fn submodules_and_lfs_files_come_from_the_local_stores() {
    let bench = with_parts(&Checkout::with(&[("code.txt", "library ")]));
    let workspace = bench.check_out(Trust::Change);

    assert_eq!((&*shell(&*workspace, PARTS), workspace.gaps()), ("library weightsversion", &[][..]));
    shell(&*workspace, "git -C vendor/library log");
}

struct FromFolder;

impl Fetcher for FromFolder {
    fn submodule(&self, submodule: &Submodule) -> Result<Repository, String> {
        Repository::open(&PathBuf::from(&submodule.url)).map_err(|error| error.to_string())
    }

    fn lfs_objects(&self, repository: &Repository, objects: &[LfsObject]) -> Result<(), String> {
        objects.iter().for_each(|object| write(&object.path(repository), "weights"));
        Ok(())
    }
}

#[test]
fn what_the_stores_lack_is_fetched_or_else_a_gap() {
    let library = Checkout::with(&[("code.txt", "library ")]);
    let mut bench = with_parts(&library);
    for folder in [".git/modules", ".git/lfs", "vendor"] {
        fs::remove_dir_all(bench.repo.path().join(folder)).unwrap();
    }

    let gaps = bench.check_out(Trust::Change).gaps().to_vec();
    assert_eq!(gaps.iter().map(|gap| gap.kind.name()).collect::<Vec<_>>(), ["missing-lfs-object", "missing-submodule"]);
    assert!(gaps[0].message.contains("`data/model.bin` is") && gaps[1].message.contains("`vendor/library`"));

    bench.job.fetcher = Some(Arc::new(FromFolder));
    assert_eq!(shell(&*bench.check_out(Trust::Change), PARTS), "library weightsversion");
}

#[test]
fn scratch_folders_go_when_dropped_or_abandoned_but_not_while_in_use() {
    let bench = Bench::new(Mode::Bwrap, &[]);
    let scratch = bench.job.state_dir.join("scratch");
    write(&scratch.join("sprag-scratch-killed/locked"), "");
    write(&scratch.join("sprag-scratch-killed/w/repo/file"), "");

    let (first, second) = (bench.check_out(Trust::Base), bench.check_out(Trust::Change));
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 2);
    shell(&*first, "mkdir -p shut/in $(printf 'deep/%.0s' $(seq 1500)); chmod 0 shut");

    drop((first, second));
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 0);
}
