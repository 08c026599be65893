use std::path::PathBuf;

use secrecy::{ExposeSecret, SecretString};

use super::ServerSettingsError;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "The App")]
pub struct CredentialSettings {
    /// The App ID, from the App's settings page
    #[arg(long, value_name = "ID", env = "SPRAG_APP_ID")]
    app_id: Option<String>,
    /// The file that holds the App's private key
    #[arg(long, value_name = "FILE", env = "SPRAG_PRIVATE_KEY_PATH")]
    pub(super) private_key_path: Option<PathBuf>,
    /// The private key itself
    #[arg(long, value_name = "PEM", env = "SPRAG_PRIVATE_KEY", hide_env_values = true, allow_hyphen_values = true)]
    private_key: Option<SecretString>,
    /// The secret that GitHub signs webhooks with
    #[arg(long, value_name = "SECRET", env = "SPRAG_WEBHOOK_SECRET", hide_env_values = true)]
    webhook_secret: Option<SecretString>,
}

#[derive(Clone, Debug)]
pub struct Credentials {
    pub app_id: u64,
    pub private_key: SecretString,
    pub webhook_secret: SecretString,
}

/// Treats an empty variable as unset, since Compose and systemd pass unset variables that way.
pub(super) fn given(secret: &Option<SecretString>) -> Option<SecretString> {
    secret.clone().filter(|secret| !secret.expose_secret().trim().is_empty())
}

impl CredentialSettings {
    /// `None` if no App has been registered yet.
    pub fn load(&self) -> Result<Option<Credentials>, ServerSettingsError> {
        let app_id = self.app_id.as_deref().map(str::trim).filter(|id| !id.is_empty());
        match (app_id, self.key()?, given(&self.webhook_secret)) {
            (None, None, None) => Ok(None),
            (Some(id), Some(private_key), Some(webhook_secret)) => {
                let wrong = |_| format!("SPRAG_APP_ID is `{id}`. Give the number that the App's page shows as App ID");
                let app_id = id.parse().map_err(wrong).map_err(ServerSettingsError)?;
                Ok(Some(Credentials { app_id, private_key, webhook_secret }))
            }
            (id, key, secret) => {
                let settings = [
                    ("SPRAG_APP_ID", id.is_none()),
                    ("SPRAG_PRIVATE_KEY_PATH (or SPRAG_PRIVATE_KEY)", key.is_none()),
                    ("SPRAG_WEBHOOK_SECRET", secret.is_none()),
                ];
                let missing: Vec<&str> =
                    settings.iter().filter(|(_, missing)| *missing).map(|(name, _)| *name).collect();
                Err(ServerSettingsError(format!("the App's credentials are incomplete. Set {}", missing.join(" and "))))
            }
        }
    }

    fn key(&self) -> Result<Option<SecretString>, ServerSettingsError> {
        match (&self.private_key_path, given(&self.private_key)) {
            (Some(_), Some(_)) => {
                Err(ServerSettingsError("both SPRAG_PRIVATE_KEY_PATH and SPRAG_PRIVATE_KEY are set. Unset one".into()))
            }
            (Some(path), None) => match std::fs::read(path) {
                Ok(bytes) => Ok(Some(crate::engine::model::decode_text(&bytes).as_ref().into())),
                // Leave the path out of the message, since a common mistake is to set this variable to the key itself.
                Err(cause) => Err(ServerSettingsError(format!(
                    "could not read the file that SPRAG_PRIVATE_KEY_PATH names: {cause}. \
                     Check the path and its permissions"
                ))),
            },
            // Many hosting platforms allow only single-line variables.
            (None, key) => Ok(key.map(|key| key.expose_secret().replace("\\n", "\n").into())),
        }
    }
}
