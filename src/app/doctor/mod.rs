//! `sprag doctor`: checks that a server with these settings would work. It changes nothing that a server uses.

mod github;
mod machine;
mod toolchains;

use serde::Serialize;

use crate::config::server::ServerSettings;
use crate::sandbox;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// Sprag works, though not as well or as safely as it could.
    Warning,
    Problem,
}

#[derive(Serialize)]
pub struct Finding {
    pub subject: &'static str,
    pub status: Health,
    pub message: String,
    /// `None` where nothing is wrong, or where the message holds the remedy.
    pub remedy: Option<String>,
}

/// Builds the findings for one topic, such as the database.
#[derive(Clone, Copy)]
struct Topic(&'static str);

impl Topic {
    fn ok(self, message: impl ToString) -> Finding {
        Finding { subject: self.0, status: Health::Ok, message: message.to_string(), remedy: None }
    }

    fn warning(self, message: impl ToString, remedy: impl ToString) -> Finding {
        Finding { status: Health::Warning, remedy: Some(remedy.to_string()), ..self.ok(message) }
    }

    fn problem(self, message: impl ToString, remedy: impl ToString) -> Finding {
        Finding { status: Health::Problem, ..self.warning(message, remedy) }
    }

    /// Reports an error as a problem. It needs no separate remedy, since Sprag's error messages include one.
    fn error(self, error: impl ToString) -> Finding {
        Finding { status: Health::Problem, ..self.ok(error) }
    }
}

pub async fn examine(settings: &ServerSettings, sandbox: sandbox::Settings) -> Vec<Finding> {
    let mut findings = github::examine(settings).await;
    findings.extend(machine::files(settings));
    findings.push(machine::database(settings).await);
    let (finding, sandbox) = machine::sandbox(settings, sandbox);
    findings.push(finding);
    findings.extend(sandbox.iter().flat_map(toolchains::examine));
    findings
}
