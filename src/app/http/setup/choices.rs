//! What the operator enters on the set-up page.

use url::Url;

use crate::app::manifest::Manifest;
use crate::config::server::is_loopback;
use crate::github::Repo;

/// GitHub refuses a longer name for an App.
const LONGEST_NAME: usize = 34;

pub struct Choices {
    pub webhook: Url,
    /// `None` for the personal account.
    pub organization: Option<String>,
}

impl Choices {
    /// Validates the form's fields. The error message tells the operator what to enter instead.
    pub fn read(address: &str, organization: &str, github: &Url) -> Result<Self, &'static str> {
        let address = address.trim();
        let full = if address.contains("://") { address.to_owned() } else { format!("https://{address}") };
        let is_usable = |url: &Url| {
            matches!(url.scheme(), "http" | "https") && url.username().is_empty() && url.password().is_none()
        };
        let webhook = Url::parse(&full).ok().filter(is_usable);
        let mut webhook = webhook.ok_or("The webhook address must look like https://sprag.example.com/webhook.")?;
        if is_loopback(&webhook) && !is_loopback(github) {
            return Err("GitHub cannot reach this machine's own address. Enter that of your proxy or tunnel.");
        }
        if webhook.path() == "/" {
            webhook.set_path("/webhook");
        }
        let organization = Some(organization.trim().trim_start_matches('@')).filter(|name| !name.is_empty());
        if organization.is_some_and(|name| !Repo::is_name(name)) {
            return Err("Enter the organization's name as it appears in its address on GitHub, such as acme-labs.");
        }
        Ok(Self { webhook, organization: organization.map(str::to_owned) })
    }

    /// GitHub's page that takes the manifest.
    pub fn form(&self, github: &Url, state: &str) -> String {
        let owner = self.organization.as_ref().map(|name| format!("organizations/{name}/")).unwrap_or_default();
        format!("{github}{owner}settings/apps/new?state={state}")
    }

    pub fn manifest(&self, way_back: &Url) -> Manifest {
        let mut manifest = Manifest::load();
        // An App's name must be unique on its GitHub server.
        if let Some(organization) = &self.organization {
            manifest.name = format!("{} for {organization}", manifest.name).chars().take(LONGEST_NAME).collect();
        }
        manifest.url = self.webhook.origin().ascii_serialization();
        manifest.hook_attributes.url = self.webhook.to_string();
        manifest.redirect_url = Some(way_back.to_string());
        manifest
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn github() -> Url {
        "https://git.example.com/".parse().unwrap()
    }

    #[test]
    fn an_address_is_completed_or_refused() {
        let read = |address| Choices::read(address, "", &github()).map(|choices| choices.webhook.to_string()).ok();
        assert_eq!(read(" sprag.example.com ").unwrap(), "https://sprag.example.com/webhook");
        assert_eq!(read("http://ci.example.com:81/hooks/7").unwrap(), "http://ci.example.com:81/hooks/7");
        for wrong in ["", "localhost:3000", "http://127.0.0.1/webhook", "ftp://example.com", "https://me:x@example.com"]
        {
            assert_eq!(read(wrong), None, "{wrong}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn no_organization_leads_anywhere_but_to_githubs_form(organization in r"(\.\.|[a-z/?#@:% -]){0,3}|[a-z]{40}") {
            if let Ok(choices) = Choices::read("sprag.example.com", &organization, &github()) {
                let form = Url::parse(&choices.form(&github(), "s")).unwrap();
                prop_assert!(form.origin() == github().origin() && form.path().ends_with("/settings/apps/new"));
                prop_assert_eq!(form.query(), Some("state=s"));
                prop_assert!(choices.manifest(&github()).name.len() <= LONGEST_NAME);
            }
        }
    }
}
