//! The status page. It is public, so it shows only counts: no names, error causes or secrets.

use std::time::Duration;

use super::HttpState;
use super::page::{Markup, Page, problem, text};
use crate::store::Lane;

pub async fn show(http_state: &HttpState) -> Page {
    let is_ready = http_state.is_ready().await;
    let state = if !is_ready {
        problem("The database does not accept writes, so reviews have stopped. They resume when it is back.")
    } else if http_state.working.get().is_some_and(|working| working.lacks_sandbox) {
        problem("The sandbox does not work, so no tests are run. On the server, “sprag doctor” says how to fix it.")
    } else {
        Markup::fill(r#"<p class="notice">Sprag is running.</p>"#, &[])
    };
    let count = |outcomes: &[&'static str]| {
        text(outcomes.iter().map(|outcome| http_state.metrics.deliveries(outcome)).sum::<u64>())
    };
    let mut values = vec![
        ("state", state),
        ("uptime", text(roughly(http_state.started.elapsed()))),
        ("stored", count(&["stored"])),
        ("needless", count(&["repeated", "ignored"])),
        ("refused", count(&["unsigned", "unreadable", "too_large"])),
        ("not_stored", count(&["not_stored"])),
    ];
    for lane in Lane::ALL {
        let open = if is_ready { http_state.store.open_jobs(lane).await.ok() } else { None };
        values.push((lane.name(), open.map_or_else(|| text("unknown"), text)));
    }
    Page::new("Sprag", Markup::fill(include_str!("status.html"), &values))
}

fn roughly(time: Duration) -> String {
    let units = [(86_400, "days"), (3_600, "hours"), (60, "minutes")];
    let fitting = units.into_iter().find(|(seconds, _)| time.as_secs() >= 2 * seconds);
    fitting.map_or_else(|| "a moment".into(), |(seconds, name)| format!("{} {name}", time.as_secs() / seconds))
}
