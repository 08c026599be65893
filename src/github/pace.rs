//! Keeps each installation within GitHub's rate limits.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Enough for a few pull requests at once. With one write a second after that, a minute holds GitHub's eighty.
const BURST: u32 = 20;

pub(super) struct Pace {
    spacing: Duration,
    /// By installation; `None` is the App itself.
    accounts: Mutex<HashMap<Option<i64>, Account>>,
}

struct Account {
    blocked_until: Instant,
    /// When the writes so far would have ended, had they all been spaced.
    written_until: Instant,
    limits_in_a_row: u32,
}

impl Pace {
    pub fn new(writes_per_minute: NonZeroU32) -> Self {
        Self { spacing: Duration::from_secs(60) / writes_per_minute.get(), accounts: Mutex::default() }
    }

    fn with<T>(&self, installation: Option<i64>, change: impl FnOnce(&mut Account, Instant) -> T) -> T {
        let (mut accounts, now) = (self.accounts.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        let fresh = Account { blocked_until: now, written_until: now, limits_in_a_row: 0 };
        change(accounts.entry(installation).or_insert(fresh), now)
    }

    /// What is left of a wait that GitHub asked for.
    pub fn blocked_for(&self, installation: Option<i64>) -> Option<Duration> {
        self.with(installation, |account, now| Some(account.blocked_until - now).filter(|left| !left.is_zero()))
    }

    /// Returns the wait to keep: what was asked, and exponentially more if the limit is met again and again.
    pub fn block(&self, installation: Option<i64>, asked: Duration) -> Duration {
        self.with(installation, |account, now| {
            account.limits_in_a_row += u32::from(account.blocked_until <= now);
            let wait = (asked * (1 << account.limits_in_a_row.saturating_sub(1).min(4))).min(Duration::from_secs(900));
            account.blocked_until = account.blocked_until.max(now + wait.max(asked));
            account.blocked_until - now
        })
    }

    pub fn succeeded(&self, installation: Option<i64>) {
        self.with(installation, |account, _| account.limits_in_a_row = 0);
    }

    /// Books one write, and tells how long it has to wait.
    pub fn book_write(&self, installation: i64) -> Duration {
        self.with(Some(installation), |account, now| {
            account.written_until = account.written_until.max(now) + self.spacing;
            (account.written_until - now).saturating_sub(self.spacing * BURST)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_installations_writes_and_limits_do_not_slow_another() {
        let pace = Pace::new(NonZeroU32::MIN);
        assert!((0..BURST).all(|_| pace.book_write(1).is_zero()));
        assert!(pace.book_write(1) > Duration::from_secs(30));
        pace.block(Some(1), Duration::from_secs(600));
        assert!(pace.blocked_for(Some(1)).is_some());
        assert_eq!((pace.book_write(2), pace.blocked_for(Some(2))), (Duration::ZERO, None));
    }
}
