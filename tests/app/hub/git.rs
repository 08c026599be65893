//! The stand-in's repositories, kept and served by git itself.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// Paths with their new content.
pub type Files<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone)]
pub struct Git(PathBuf);

impl Git {
    pub fn init(folder: PathBuf) -> Self {
        std::fs::create_dir_all(&folder).unwrap();
        let git = Self(folder);
        git.run(&["init", "-q", "-b", "main"]);
        git
    }

    pub fn path(&self) -> &std::path::Path {
        &self.0
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=dev", "-c", "user.email=dev@example.com", "-c", "gc.auto=0"]).args(args);
        git.current_dir(&self.0).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        // Fixed times give fixed hashes, which snapshots can hold.
        git.env("GIT_AUTHOR_DATE", "2026-01-01T00:00:00Z").env("GIT_COMMITTER_DATE", "2026-01-01T00:00:00Z");
        git
    }

    pub fn try_run(&self, args: &[&str]) -> Option<String> {
        let done = self.command(args).output().expect("git is installed");
        done.status.success().then(|| String::from_utf8_lossy(&done.stdout).trim().to_owned())
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> String {
        self.try_run(args).unwrap_or_else(|| panic!("git {args:?} failed"))
    }

    /// Commits to a branch, which starts at `main` if it is new. Returns the commit.
    pub fn commit(&self, branch: &str, files: Files) -> String {
        if self.try_run(&["checkout", "-q", branch, "--"]).is_none() {
            self.try_run(&["checkout", "-q", "-b", branch, "main"]);
        }
        for (path, content) in files {
            std::fs::create_dir_all(self.0.join(path).parent().unwrap()).unwrap();
            std::fs::write(self.0.join(path), content).unwrap();
            self.run(&["add", "--force", path]);
        }
        self.run(&["commit", "-q", "--allow-empty", "-m", "Change"]);
        self.run(&["rev-parse", "HEAD"])
    }

    /// A tree like another, with these entries of GitHub's API written or, without content, deleted.
    pub fn write_tree(&self, base: &str, entries: &[serde_json::Value]) -> String {
        let scratch = tempfile::tempdir().unwrap();
        let run = |args: &[&str]| {
            let done = self.command(args).env("GIT_INDEX_FILE", scratch.path().join("index")).output().unwrap();
            assert!(done.status.success(), "git {args:?} failed");
            String::from_utf8_lossy(&done.stdout).trim().to_owned()
        };
        run(&["read-tree", base]);
        for entry in entries {
            let (path, file) = (entry["path"].as_str().unwrap(), scratch.path().join("content"));
            let Some(content) = entry["content"].as_str() else {
                run(&["update-index", "--force-remove", path]);
                continue;
            };
            std::fs::write(&file, content).unwrap();
            let blob = run(&["hash-object", "-w", file.to_str().unwrap()]);
            run(&["update-index", "--add", "--cacheinfo", entry["mode"].as_str().unwrap(), &blob, path]);
        }
        run(&["write-tree"])
    }

    /// Whether GitHub's diff, with its three lines of context, shows this line of the head's file.
    pub fn is_in_diff(&self, base: &str, head: &str, path: &str, line: u64) -> bool {
        let range = |header: &str| {
            let new = header.strip_prefix("@@ ")?.split(' ').nth(1)?.strip_prefix('+')?;
            let (start, length) = new.split_once(',').unwrap_or((new, "1"));
            Some(start.parse().ok()?..start.parse::<u64>().ok()? + length.parse::<u64>().ok()?)
        };
        let diff = self.run(&["diff", &format!("{base}...{head}"), "--", path]);
        diff.lines().filter_map(range).any(|lines| lines.contains(&line))
    }

    /// One exchange of version 2 of git's smart protocol. With no request, it is the opening one.
    pub fn upload_pack(&self, request: Option<&[u8]>) -> Vec<u8> {
        let mut git = self.command(&["upload-pack", "--stateless-rpc"]);
        git.args(request.is_none().then_some("--advertise-refs")).arg(".").env("GIT_PROTOCOL", "version=2");
        let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        git.stdin.take().unwrap().write_all(request.unwrap_or_default()).unwrap();
        git.wait_with_output().unwrap().stdout
    }
}
