//! What `/metrics` shows.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::store::{Lane, Store};

/// Label values are static strings, so that incoming requests cannot create an unbounded number of time series.
type Labels<const N: usize> = [(&'static str, &'static str); N];

pub struct Metrics {
    registry: Registry,
    deliveries: Family<Labels<1>, Counter>,
    jobs: Family<Labels<2>, Counter>,
    job_seconds: Family<Labels<1>, Histogram>,
    open_jobs: Family<Labels<1>, Gauge>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut this = Self {
            registry: Registry::with_prefix("sprag"),
            deliveries: Family::default(),
            jobs: Family::default(),
            job_seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.25, 4.0, 8))),
            open_jobs: Family::default(),
        };
        this.registry.register("deliveries", "Webhooks received", this.deliveries.clone());
        this.registry.register("jobs", "Runs of jobs that have ended", this.jobs.clone());
        this.registry.register("job_seconds", "How long those runs took", this.job_seconds.clone());
        this.registry.register("open_jobs", "Jobs that wait or run, in all processes", this.open_jobs.clone());
        this
    }

    pub fn count_delivery(&self, outcome: &'static str) {
        self.deliveries.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub fn deliveries(&self, outcome: &'static str) -> u64 {
        self.deliveries.get(&[("outcome", outcome)]).map_or(0, |count| count.get())
    }

    pub fn count_job(&self, kind: &'static str, outcome: &'static str, took: Duration) {
        self.jobs.get_or_create(&[("kind", kind), ("outcome", outcome)]).inc();
        self.job_seconds.get_or_create(&[("kind", kind)]).observe(took.as_secs_f64());
    }

    pub async fn render(&self, store: &Store) -> String {
        // The counters matter most when the database is down, so do not wait long for it.
        let count = async {
            for lane in Lane::ALL {
                if let Ok(open) = store.open_jobs(lane).await {
                    self.open_jobs.get_or_create(&[("lane", lane.name())]).set(open);
                }
            }
        };
        let _ = tokio::time::timeout(Duration::from_secs(3), count).await;
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).expect("a string takes any text");
        text
    }
}
