//! The processes that one command has started, as `/proc` shows them. Without `/proc` there are none to see.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rustix::process::{Pid, Signal, kill_process};

/// Inherited by everything that a command starts, so that a daemon is still known once its parent has gone.
const MARK: &str = "SPRAG_RUN";

struct Status {
    is_dead: bool,
    parent: i32,
    group: i32,
    threads: u64,
    /// Tells a process from a later one with the same id.
    started: u64,
}

impl Status {
    fn of(process: i32) -> Option<Self> {
        let bytes = fs::read(format!("/proc/{process}/stat")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let fields: Vec<&str> = text.rsplit_once(") ")?.1.split(' ').collect();
        let threads = fields.get(17)?.parse().ok()?;
        Some(Self {
            is_dead: ["Z", "X"].contains(fields.first()?) && threads <= 1,
            parent: fields.get(1)?.parse().ok()?,
            group: fields.get(2)?.parse().ok()?,
            threads,
            started: fields.get(19)?.parse().ok()?,
        })
    }
}

pub struct Family {
    group: i32,
    mark: String,
    members: BTreeMap<i32, Status>,
    unrelated_processes: BTreeSet<i32>,
}

impl Family {
    /// Call this before the command starts. All processes that exist at this point are recorded as not belonging to it.
    pub fn new(group: i32, command: &mut Command) -> Self {
        let id = uuid::Uuid::new_v4().simple().to_string();
        command.env(MARK, &id);
        Self { group, mark: format!("{MARK}={id}"), members: BTreeMap::new(), unrelated_processes: all_processes() }
    }

    pub fn adopt(&mut self, child: u32) {
        // If the machine runs out of memory between two polls, the kernel's OOM killer picks these processes first.
        let _ = fs::write(format!("/proc/{child}/oom_score_adj"), "1000");
        self.members.extend(i32::try_from(child).ok().and_then(|child| Some((child, Status::of(child)?))));
    }

    pub fn refresh(&mut self) {
        let running = all_processes();
        self.unrelated_processes.retain(|process| running.contains(process));
        let before = std::mem::take(&mut self.members);
        for process in running {
            if self.unrelated_processes.contains(&process) {
                continue;
            }
            let Some(status) = Status::of(process) else { continue };
            if before.get(&process).is_some_and(|known| known.started == status.started)
                || status.group == self.group
                || self.members.contains_key(&status.parent)
                || before.contains_key(&status.parent)
            {
                self.members.insert(process, status);
                continue;
            }
            // A process's environment reads as empty in the middle of an `exec`. In that case the next poll decides.
            let environment = fs::read(format!("/proc/{process}/environ"));
            if environment.as_ref().is_ok_and(|all| all.split(|byte| *byte == 0).any(|it| it == self.mark.as_bytes())) {
                self.members.insert(process, status);
            } else if self.unrelated_processes.contains(&status.parent) && !environment.is_ok_and(|all| all.is_empty())
            {
                self.unrelated_processes.insert(process);
            }
        }
    }

    pub fn processes(&self) -> u64 {
        self.members.len() as u64
    }

    pub fn threads(&self) -> u64 {
        self.members.values().map(|status| status.threads).sum()
    }

    /// Resident set sizes are quick to read, but count shared pages once per process. So they are only a first check,
    /// and the exact measurement runs if they exceed the limit.
    pub fn uses_more_memory_than(&self, limit: u64) -> bool {
        self.members.keys().filter_map(|process| resident_size(*process)).sum::<u64>() > limit && self.memory() > limit
    }

    /// Counts each shared page once.
    pub fn memory(&self) -> u64 {
        let share = |process: &i32| {
            sum_of_sizes(*process, "smaps_rollup", &["Pss_Anon:", "Pss_Shmem:", "SwapPss:"])
                .or_else(|| resident_size(*process))
        };
        self.members.keys().filter_map(share).sum()
    }

    /// The size of files that are deleted but still open, which no walk of a folder finds.
    pub fn bytes_in_deleted_files(&self) -> u64 {
        let descriptors = self.members.keys().filter_map(|process| fs::read_dir(format!("/proc/{process}/fd")).ok());
        let files = descriptors.flatten().flatten().filter_map(|descriptor| descriptor.path().metadata().ok());
        let deleted = files.filter(|file| file.is_file() && file.nlink() == 0);
        deleted.map(|file| ((file.dev(), file.ino()), file.blocks() * 512)).collect::<BTreeMap<_, _>>().values().sum()
    }

    /// Sends SIGQUIT only to the processes that handle it. It would kill any other process, which could bring down the
    /// rest.
    pub fn request_stack_dumps(&self) {
        for &process in self.members.keys() {
            if handles(process, Signal::QUIT)
                && let Some(process) = Pid::from_raw(process)
            {
                let _ = kill_process(process, Signal::QUIT);
            }
        }
    }

    /// Kills them all, and waits until they are gone.
    pub fn end(&mut self, kill_group: impl FnOnce()) {
        self.refresh();
        kill_group();
        let deadline = Instant::now() + Duration::from_secs(10);
        while self.members.values().any(|status| !status.is_dead) && Instant::now() < deadline {
            for process in self.members.keys().filter_map(|process| Pid::from_raw(*process)) {
                let _ = kill_process(process, Signal::KILL);
            }
            thread::sleep(Duration::from_millis(1));
            self.refresh();
        }
    }
}

fn all_processes() -> BTreeSet<i32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

fn handles(process: i32, signal: Signal) -> bool {
    let status = fs::read(format!("/proc/{process}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let caught = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigCgt:")?.trim(), 16).ok());
    caught.is_some_and(|mask| mask & (1 << (signal.as_raw() - 1)) != 0)
}

fn resident_size(process: i32) -> Option<u64> {
    sum_of_sizes(process, "status", &["RssAnon:", "RssShmem:", "VmSwap:"])
}

/// Adds up lines such as `RssAnon:  120 kB`. `None` unless the first name is among them.
fn sum_of_sizes(process: i32, file: &str, names: &[&str]) -> Option<u64> {
    let bytes = fs::read(format!("/proc/{process}/{file}")).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let size = |name: &&str| {
        text.lines().find_map(|line| line.strip_prefix(name)?.trim().strip_suffix(" kB")?.parse::<u64>().ok())
    };
    size(names.first()?).map(|_| names.iter().filter_map(size).sum::<u64>() << 10)
}
