//! Runs one process to its end, within the limits, and leaves nothing of it behind.

mod disk;
mod family;
mod output;
mod stall;
mod usage;

use std::fs::File;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use self::disk::DiskWatch;
use self::family::Family;
use self::output::Capture;
pub use self::stall::StallWatch;
pub use self::usage::ServiceUsage;
use super::Limits;
use super::masking::Secrets;
use crate::engine::model::{Cancellation, without_colours};
use crate::engine::tools::executor::{Ending, Finished, Limit};

const WATCH_INTERVAL: Duration = Duration::from_millis(50);
/// How long the processes of a stalled command get to print their stacks.
const STACK_DUMP_TIME: Duration = Duration::from_secs(2);

pub struct Run<'a> {
    pub limits: Limits,
    /// The folders that count against the disk limit.
    pub folders: [&'a Path; 2],
    pub stdin: Option<File>,
    pub stdout: Option<File>,
    pub stall_watch: Option<StallWatch>,
    pub secrets: &'a Secrets,
    pub cancellation: &'a Cancellation,
    pub service_usage: &'a ServiceUsage,
    /// The service's index, if the command being run is itself a service.
    pub service: Option<usize>,
}

impl Run<'_> {
    pub fn supervise(mut self, mut command: Command) -> io::Result<Finished> {
        let group = Group::new()?;
        let mut family = Family::new(group.id(), &mut command);
        let mut disk = DiskWatch::new(self.folders, self.limits.disk);
        command.stdin(self.stdin.take().map_or_else(Stdio::null, Stdio::from));
        command.stdout(self.stdout.take().map_or_else(Stdio::piped, Stdio::from));
        let started = Instant::now();
        let mut child = match command.stderr(Stdio::piped()).process_group(group.id()).spawn() {
            Ok(child) => child,
            Err(error) => return Ok(not_started(&command, &error)),
        };
        family.adopt(child.id());
        let stdout = child.stdout.take().map(|pipe| Capture::start(self.secrets.mask(pipe), self.limits.output / 2));
        let stderr = child.stderr.take().map(|pipe| Capture::start(self.secrets.mask(pipe), self.limits.output / 2));
        let (sender, exit) = mpsc::channel();
        thread::spawn(move || sender.send(child.wait()));

        let bytes_printed = || stdout.iter().chain(&stderr).map(Capture::bytes_read).sum();
        let ending = self.watch(&exit, started, &mut family, &mut disk, &bytes_printed);
        let duration = started.elapsed();
        let longest_stall = self.stall_watch.as_ref().map(StallWatch::longest).unwrap_or_default();
        let is_out_of_time = matches!(ending, Ok(Ending::Stalled(_) | Ending::TimedOut(_)));
        if is_out_of_time && self.stall_watch.as_ref().is_some_and(StallWatch::dumps_stack_on_quit) {
            family.request_stack_dumps();
            let _ = exit.recv_timeout(STACK_DUMP_TIME);
        }
        family.end(|| drop(group));
        let [stdout, stderr] = [stdout, stderr].map(|capture| capture.map(Capture::finish).unwrap_or_default());
        let [stdout, stderr] = [stdout, stderr].map(|text| without_colours(&text).into_owned());
        Ok(Finished { ending: ending?, stdout, stderr, duration, longest_stall, refused_hosts: Vec::new() })
    }

    fn watch(
        &mut self,
        exit: &Receiver<io::Result<ExitStatus>>,
        started: Instant,
        family: &mut Family,
        disk: &mut DiskWatch,
        bytes_printed: &dyn Fn() -> u64,
    ) -> io::Result<Ending> {
        let Limits { time, memory, processes, .. } = self.limits;
        loop {
            let status = match exit.recv_timeout(WATCH_INTERVAL) {
                Ok(status) => Some(status?),
                Err(RecvTimeoutError::Timeout) => None,
                Err(lost) => return Err(io::Error::other(lost)),
            };
            if disk.is_over_limit(family) {
                return Ok(Ending::OverLimit(Limit::Disk { bytes: self.limits.disk }));
            }
            if let Some(status) = status {
                return Ok(Ending::Exited(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))));
            }
            family.refresh();
            if let Some(service) = self.service {
                self.service_usage.record(service, family);
            }
            let services = self.service_usage.total_without(self.service);
            let stall_limit = self.stall_watch.as_mut().and_then(|watch| watch.exceeded_limit(bytes_printed()));
            if self.cancellation.is_cancelled() {
                return Ok(Ending::Cancelled);
            } else if started.elapsed() >= time {
                return Ok(Ending::TimedOut(time));
            } else if let Some(limit) = stall_limit {
                return Ok(Ending::Stalled(limit));
            } else if family.processes().max(family.threads() / Limits::THREADS_PER_PROCESS) + services.processes
                > processes
            {
                return Ok(Ending::OverLimit(Limit::Processes { count: processes }));
            } else if family.uses_more_memory_than(memory.saturating_sub(services.memory)) {
                return Ok(Ending::OverLimit(Limit::Memory { bytes: memory }));
            }
        }
    }
}

/// The result for a command that could not be started, with the exit status that a shell would give. It is not an error
/// in Sprag, since the cause is the program or its working folder.
fn not_started(command: &Command, error: &io::Error) -> Finished {
    let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
    let stderr = format!("{}: {error}", command.get_program().display());
    Finished { stderr, ..Finished::unstarted(Ending::Exited(status)) }
}

/// A process group that is killed when dropped, and also when Sprag dies: its leader waits for a pipe to close.
struct Group(Child);

impl Group {
    fn new() -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read _; kill -s KILL 0"]).env_clear().process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }

    fn id(&self) -> i32 {
        Pid::from_child(&self.0).as_raw_nonzero().get()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
        let _ = self.0.wait();
    }
}
