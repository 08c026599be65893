//! Checks the App's registration on GitHub: credentials, permissions, events, installations and webhook.

use super::{Finding, Topic};
use crate::app::connect;
use crate::app::manifest::{Manifest, missing_permissions};
use crate::config::server::ServerSettings;
use crate::github::{GitHub, GitHubError, Registration};

const CREDENTIALS: Topic = Topic("credentials");
const PERMISSIONS: Topic = Topic("permissions");
const EVENTS: Topic = Topic("events");
const INSTALLATIONS: Topic = Topic("installations");
const WEBHOOK: Topic = Topic("webhook");

const ON_GITHUB: &str = "In the App's settings on GitHub, under “Permissions & events”,";

pub async fn examine(settings: &ServerSettings) -> Vec<Finding> {
    let (github, app) = match sign_in(settings).await {
        Ok(signed_in) => signed_in,
        Err(finding) => return vec![finding],
    };
    let manifest = Manifest::load();
    let signed_in = CREDENTIALS.ok(format!("{} knows them as the App {}", github.web().authority(), app.slug));
    let mut findings = vec![signed_in, permissions(&manifest, &app), events(&manifest, &app)];
    findings.extend(installations(&github, &app).await.unwrap_or_else(|error| vec![unanswered(INSTALLATIONS, &error)]));
    findings.push(webhook(&github).await.unwrap_or_else(|error| unanswered(WEBHOOK, &error)));
    findings
}

fn unanswered(subject: Topic, error: &GitHubError) -> Finding {
    subject.problem(error, "Check SPRAG_GITHUB_API_URL, the network and SSL_CERT_FILE, or try again later")
}

async fn sign_in(settings: &ServerSettings) -> Result<(GitHub, Registration), Finding> {
    let credentials = settings.credentials().map_err(|error| CREDENTIALS.error(error))?.ok_or_else(|| {
        let remedy = "Run `sprag serve` and open the link that it prints, or set SPRAG_APP_ID, SPRAG_PRIVATE_KEY_PATH \
                      and SPRAG_WEBHOOK_SECRET";
        CREDENTIALS.problem("there is no GitHub App", remedy)
    })?;
    let github = connect(settings, &credentials).map_err(|error| CREDENTIALS.error(error))?;
    match github.registration().await {
        Ok(app) => Ok((github, app)),
        Err(GitHubError::NoToken(message) | GitHubError::Refused { message, .. }) => Err(CREDENTIALS.problem(
            format!("{} rejects them: {message}", settings.github_api_url),
            "Check that SPRAG_APP_ID, the private key and SPRAG_GITHUB_API_URL belong together, and that the clock is right",
        )),
        Err(error) => Err(unanswered(CREDENTIALS, &error)),
    }
}

fn permissions(manifest: &Manifest, app: &Registration) -> Finding {
    let lacking = missing_permissions(&manifest.default_permissions, &app.permissions).join(", ");
    let needless = missing_permissions(&app.permissions, &manifest.default_permissions).join(", ");
    if !lacking.is_empty() {
        PERMISSIONS.problem(format!("the App lacks {lacking}"), format!("{ON_GITHUB} add that"))
    } else if !needless.is_empty() {
        PERMISSIONS.warning(format!("Sprag does not need {needless}"), format!("{ON_GITHUB} remove those permissions"))
    } else {
        PERMISSIONS.ok("all that Sprag needs, and no more")
    }
}

fn events(manifest: &Manifest, app: &Registration) -> Finding {
    // GitHub sends check events to every App that may write checks, with no subscription.
    let is_lacking = |event: &&str| !event.starts_with("check_") && !app.events.iter().any(|known| known == event);
    let lacking: Vec<&str> = manifest.default_events.iter().map(String::as_str).filter(is_lacking).collect();
    if lacking.is_empty() {
        return EVENTS.ok("all that Sprag needs");
    }
    EVENTS.problem(format!("the App does not get {}", lacking.join(", ")), format!("{ON_GITHUB} subscribe to that"))
}

async fn installations(github: &GitHub, app: &Registration) -> Result<Vec<Finding>, GitHubError> {
    let all = github.installations().await?;
    if all.is_empty() {
        let remedy = format!("Install it at {}", app.install_url().as_deref().unwrap_or("its page on GitHub"));
        return Ok(vec![INSTALLATIONS.warning("no account has installed the App", remedy)]);
    }
    let mut findings = Vec::new();
    for installation in &all {
        let account = installation.account.as_ref().map_or("an enterprise", |account| &account.login);
        let unaccepted = missing_permissions(&app.permissions, &installation.permissions).join(", ");
        let remedy = |step| format!("An owner of {account} can {step} in its settings, under “GitHub Apps”");
        if installation.suspended_at.is_some() {
            findings.push(INSTALLATIONS.warning(format!("{account} has suspended the App"), remedy("unsuspend it")));
        } else if !unaccepted.is_empty() {
            findings.push(
                INSTALLATIONS.problem(format!("{account} has yet to accept {unaccepted}"), remedy("accept that")),
            );
        }
    }
    let working = all.len() - findings.len();
    if working > 0 {
        findings.push(INSTALLATIONS.ok(format!("{working} in working order")));
    }
    Ok(findings)
}

/// GitHub never reveals the webhook secret, so only the last delivery can show whether Sprag has the same one.
async fn webhook(github: &GitHub) -> Result<Finding, GitHubError> {
    let hook = match github.hook().await {
        Err(error) if error.has_status(404) => None,
        hook => hook?.url.filter(|url| !url.is_empty()),
    };
    let Some(url) = hook else {
        let remedy = "In the App's settings on GitHub, make it active and enter https://YOUR-HOST/webhook";
        return Ok(WEBHOOK.problem("the App has none", remedy));
    };
    let latest = github.latest_delivery().await?.map(|attempt| (attempt.status_code, attempt.event));
    Ok(match latest {
        // The ping is sent as the App is created, before Sprag can know its secret.
        None => undelivered(&url),
        Some((503, event)) if event == "ping" => undelivered(&url),
        Some((200..=299, _)) if !url.starts_with("https://") => WEBHOOK.warning(
            format!("deliveries reach {url} unencrypted"),
            "Put a proxy that terminates TLS in front of Sprag",
        ),
        Some((200..=299, _)) => WEBHOOK.ok(format!("the last delivery reached {url}")),
        Some((401, _)) => WEBHOOK.problem(
            format!("{url} refused the last delivery's signature"),
            "Make SPRAG_WEBHOOK_SECRET and the secret in the App's settings the same",
        ),
        Some((status, _)) => WEBHOOK.problem(
            format!(
                "{url} gave {} to the last delivery",
                if status == 0 { "no answer".into() } else { status.to_string() }
            ),
            "Check that `sprag serve` runs, and that this address leads to its /webhook",
        ),
    })
}

fn undelivered(url: &str) -> Finding {
    WEBHOOK.warning(format!("GitHub has delivered nothing to {url} lately"), "Open a pull request, then run this again")
}
