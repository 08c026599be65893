use super::{Outcome, Status, output, serve};
use crate::app::doctor::{self, Finding, Health};
use crate::report::json::Versioned;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
#[group(id = "doctor")]
pub struct Args {
    /// How to print the findings
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    format: Format,
    #[command(flatten)]
    server: serve::Args,
}

pub fn run(args: Args) -> Outcome {
    let (server, sandbox) = args.server.load()?;
    let findings = tokio::runtime::Runtime::new()?.block_on(doctor::examine(&server, sandbox));
    match args.format {
        Format::Text => output::print(&findings.iter().map(lines).collect::<String>())?,
        Format::Json => output::print_json(&Versioned::new(serde_json::json!({"findings": findings}), []))?,
    }
    Ok(if findings.iter().any(|finding| finding.status == Health::Problem) { Status::Failing } else { Status::Fine })
}

fn lines(finding: &Finding) -> String {
    let status = match finding.status {
        Health::Ok => "ok",
        Health::Warning => "warning",
        Health::Problem => "PROBLEM",
    };
    let line = |status, subject, text: &str| format!("{status:9}{subject:15}{}\n", text.replace(char::is_control, " "));
    let remedy = finding.remedy.iter().map(|remedy| line("", "", &format!("→ {remedy}")));
    [line(status, finding.subject, &finding.message)].into_iter().chain(remedy).collect()
}
