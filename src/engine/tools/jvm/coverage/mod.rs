//! A Java agent that records each line as it starts, and is told about each test by JUnit.
//!
//! JaCoCo records a block only after it ends. A method that an exception passes through then counts as never run, and a
//! test that expects the exception would be missed.

use crate::engine::model::RepoPath;
use crate::engine::tools::coverage::supply::{cached_folder, download};
use crate::engine::tools::coverage::{Attachment, Instrument, Supply, appended, unmeasurable};
use crate::engine::tools::executor::Command;
use crate::engine::tools::{ToolContext, ToolError};

/// Needed on JDK 25 and later, which no longer bundle ASM.
const ASM_VERSION: &str = "9.9";

const FILES: [(&str, &str); 4] = [
    ("Agent.java", include_str!("Agent.java")),
    ("Probes.java", include_str!("Probes.java")),
    ("Weaver.java", include_str!("Weaver.java")),
    ("build.sh", include_str!("build.sh")),
];
const EXTENSIONS: [&str; 4] = ["java", "kt", "groovy", "scala"];

pub(super) struct Agent;

impl Instrument for Agent {
    fn fits(&self, runner: &str) -> bool {
        ["Maven", "Gradle"].contains(&runner)
    }

    /// Tests read the build's copies of resources, not the repository's files.
    fn watches_files(&self) -> bool {
        false
    }

    fn attach(&self, context: &ToolContext, supply: Supply) -> Result<Attachment, ToolError> {
        Self::attach_to(context, supply, &|path| EXTENSIONS.contains(&path.extension()))
    }
}

impl Agent {
    /// Attaches the agent so that it records only the classes of the source files that `is_wanted` accepts.
    pub(super) fn attach_to(
        context: &ToolContext,
        supply: Supply,
        is_wanted: &dyn Fn(&RepoPath) -> bool,
    ) -> Result<Attachment, ToolError> {
        let asked = context.run(Command::shell("javac -version 2>&1; true"))?;
        if let Some(old) = asked.stdout.lines().find_map(|line| line.strip_prefix("javac 1.")?.split('.').next()) {
            return Err(unmeasurable(format!("its agent needs JDK 11 or later, and this is JDK {old}"), String::new()));
        }
        let edition = xxhash_rust::xxh3::xxh3_64(format!("{}{ASM_VERSION}{FILES:?}", asked.stdout).as_bytes());
        let folder = cached_folder(context, &format!("agent-{edition:x}"), |folder| {
            FILES
                .iter()
                .try_for_each(|(name, source)| context.workspace.write(&folder.join(name), source.as_bytes()))?;
            let build = Command::new("sh").arg(folder.join("build.sh").display()).arg(ASM_VERSION);
            match supply {
                Supply::Pinned => download(context, "the agent's bytecode library", build),
                Supply::Installed => match context.run(build.arg("--offline"))? {
                    finished if finished.succeeded() => Ok(()),
                    failed => Err(unmeasurable(
                        "its agent needs JDK 11 or later, and also the ASM library on JDK 25 or later",
                        failed.last_lines(10),
                    )),
                },
            }
        })?;
        let sources = context.package.snapshot.files().filter(|entry| is_wanted(&entry.path));
        let sources =
            context.write("sources.txt", sources.map(|entry| format!("{}\n", entry.path)).collect::<String>())?;
        let agent = format!("\"-javaagent:{}={}\"", folder.join("agent.jar").display(), sources.display());
        let mut attachment = Attachment::default();
        attachment.environment.set("JAVA_TOOL_OPTIONS", appended(context, "JAVA_TOOL_OPTIONS", " ", &agent));
        Ok(attachment)
    }
}
