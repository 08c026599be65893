//! `GET /`: that Sprag runs, or how to register its App.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::extract::State;
use axum::response::Html;
use serde::Deserialize;
use url::Url;

use super::Site;

#[derive(Deserialize)]
struct Manifest {
    name: String,
    description: String,
    public: bool,
    default_permissions: BTreeMap<String, String>,
    default_events: Vec<String>,
}

pub async fn show(State(site): State<Arc<Site>>) -> Html<String> {
    let content = match (&site.webhook, site.can_execute) {
        (None, _) => {
            include_str!("register.html").replace("{form}", &form(&site.github).as_str().replace('&', "&amp;"))
        }
        (Some(_), true) => "<p>Sprag is running.</p>".into(),
        (Some(_), false) => {
            "<p>Sprag is running, but its sandbox does not work, so it runs no tests. The log says why.</p>".into()
        }
    };
    Html(include_str!("page.html").replace("{version}", env!("CARGO_PKG_VERSION")).replace("{content}", &content))
}

/// GitHub's form for a new App, filled in from the manifest.
fn form(github: &Url) -> Url {
    let manifest: Manifest =
        serde_saphyr::from_str(include_str!("../../../app-manifest.yml")).expect("the manifest is valid");
    let mut form = github.clone();
    form.set_path("settings/apps/new");
    form.query_pairs_mut()
        .append_pair("name", &manifest.name)
        .append_pair("description", &manifest.description)
        .append_pair("public", &manifest.public.to_string())
        .append_pair("webhook_active", "true")
        .extend_pairs(&manifest.default_permissions)
        .extend_pairs(manifest.default_events.iter().map(|event| ("events[]", event)));
    form
}
