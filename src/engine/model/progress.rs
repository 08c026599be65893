use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Reports progress to the user.
pub trait Progress: Send + Sync {
    /// Ends the previous step and begins a new one, with `total` units if that is known.
    fn step(&self, what: &str, total: Option<u64>);
    /// One more unit of the current step is done.
    fn advance(&self);
}

pub struct Silent;

impl Progress for Silent {
    fn step(&self, _: &str, _: Option<u64>) {}
    fn advance(&self) {}
}

/// Asks running work to stop. Clones share one flag.
#[derive(Clone, Debug, Default)]
pub struct Cancellation {
    flag: Arc<AtomicBool>,
    parent: Option<Arc<Self>>,
}

impl Cancellation {
    /// For a part of the work, which stops with the whole and can also be stopped alone.
    pub fn child(&self) -> Self {
        Self { flag: Arc::default(), parent: Some(Arc::new(self.clone())) }
    }

    pub fn cancel(&self) {
        self.flag.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.flag.load(Ordering::Relaxed) || self.parent.as_ref().is_some_and(|parent| parent.is_cancelled())
    }
}
