//! Keeps each installation within GitHub's rate limits.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// How many writes may be sent at once before pacing begins, which is enough for a few pull requests. At one write per
/// second after that, Sprag stays within GitHub's limit of eighty per minute.
const BURST: u32 = 20;

/// A group of calls that share a rate limit and a write rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Budget {
    App,
    Deliveries,
    Installation(i64),
}

pub(super) struct Pace {
    spacing: Duration,
    accounts: Mutex<HashMap<Budget, Account>>,
}

struct Account {
    blocked_until: Instant,
    /// When the writes so far would have ended if all of them had been evenly spaced.
    written_until: Instant,
    /// Until this time, non-urgent writes are held back in favour of urgent ones.
    urgent_until: Instant,
    limits_in_a_row: u32,
}

impl Pace {
    pub fn new(writes_per_minute: NonZeroU32) -> Self {
        Self { spacing: Duration::from_secs(60) / writes_per_minute.get(), accounts: Mutex::default() }
    }

    fn with<T>(&self, budget: Budget, change: impl FnOnce(&mut Account, Instant) -> T) -> T {
        let (mut accounts, now) = (self.accounts.lock().unwrap_or_else(PoisonError::into_inner), Instant::now());
        let fresh = Account { blocked_until: now, written_until: now, urgent_until: now, limits_in_a_row: 0 };
        change(accounts.entry(budget).or_insert(fresh), now)
    }

    /// What is left of a wait that GitHub asked for.
    pub fn blocked_for(&self, budget: Budget) -> Option<Duration> {
        self.with(budget, |account, now| Some(account.blocked_until - now).filter(|left| !left.is_zero()))
    }

    /// Returns how long to wait: what GitHub asked for, growing exponentially if the limit is hit repeatedly.
    pub fn block(&self, budget: Budget, asked: Duration) -> Duration {
        self.with(budget, |account, now| {
            account.limits_in_a_row += u32::from(account.blocked_until <= now);
            let wait = (asked * (1 << account.limits_in_a_row.saturating_sub(1).min(4))).min(Duration::from_secs(900));
            account.blocked_until = account.blocked_until.max(now + wait.max(asked));
            account.blocked_until - now
        })
    }

    pub fn succeeded(&self, budget: Budget) {
        self.with(budget, |account, _| account.limits_in_a_row = 0);
    }

    /// How long an installation's next write would have to wait.
    pub fn write_delay(&self, installation: i64) -> Duration {
        self.with(Budget::Installation(installation), |account, now| {
            (account.written_until.max(now) + self.spacing - now).saturating_sub(self.spacing * BURST)
        })
    }

    /// Notes that an urgent write is about to wait its turn. More are likely to follow it.
    pub fn note_urgent_write(&self, installation: i64) {
        let lasts = self.write_delay(installation) + self.spacing * 2;
        self.with(Budget::Installation(installation), |account, now| account.urgent_until = now + lasts);
    }

    pub fn has_urgent_writes(&self, installation: i64) -> bool {
        self.with(Budget::Installation(installation), |account, now| now < account.urgent_until)
    }

    /// Reserves a slot for one write, and returns how long the write has to wait.
    pub fn book_write(&self, budget: Budget) -> Duration {
        let burst = match budget {
            // Minting a token is never delayed, since every job needs one.
            Budget::App => return Duration::ZERO,
            Budget::Deliveries => 1,
            Budget::Installation(_) => BURST,
        };
        self.with(budget, |account, now| {
            account.written_until = account.written_until.max(now) + self.spacing;
            (account.written_until - now).saturating_sub(self.spacing * burst)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_installations_writes_and_limits_do_not_slow_another() {
        let pace = Pace::new(NonZeroU32::MIN);
        let [busy, quiet] = [1, 2].map(Budget::Installation);
        assert!((0..BURST).all(|_| pace.book_write(busy).is_zero()));
        assert!(pace.book_write(busy) > Duration::from_secs(30));
        pace.block(busy, Duration::from_secs(600));
        assert!(pace.blocked_for(busy).is_some());
        assert_eq!((pace.book_write(quiet), pace.blocked_for(quiet)), (Duration::ZERO, None));
    }

    #[test]
    fn redeliveries_are_spaced_from_the_first_on() {
        let pace = Pace::new(NonZeroU32::MIN);
        assert!(pace.book_write(Budget::Deliveries).is_zero());
        assert!(pace.book_write(Budget::Deliveries) > Duration::from_secs(30));
    }
}
