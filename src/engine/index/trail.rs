//! Records which symbols a forward walk reached, and from where. One walk handles up to 64 starting points at once.
//! Each starting point has a lane, which is one bit of a [`Lanes`] mask.

use super::SymbolId;

/// A set of lanes, one bit for each.
pub(super) type Lanes = u64;
pub(super) const LANES: usize = Lanes::BITS as usize;

pub(super) fn each_lane(mut lanes: Lanes) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (lanes != 0).then(|| lanes.trailing_zeros() as usize)?;
        lanes &= lanes - 1;
        Some(lane)
    })
}

/// Records that the walk reached a symbol for the first time from the starting points in `lanes`.
#[derive(Debug)]
pub(super) struct Arrival {
    pub symbol: SymbolId,
    pub lanes: Lanes,
    /// The index of the latest arrival at the symbol from which the walk came.
    pub from: Option<u32>,
    /// The previous arrival at the same symbol.
    pub earlier: Option<u32>,
}

#[derive(Debug, Default)]
pub(super) struct Trail {
    /// In the order of the walk, which is roughly nearest first.
    pub arrivals: Vec<Arrival>,
    /// The number of leading entries in `arrivals` that were reached through calls and uses alone, without guesses.
    pub direct: usize,
}

impl Trail {
    /// The symbols from an arrival back to the lane's starting point.
    pub fn chain(&self, arrival: u32, lane: usize) -> impl Iterator<Item = SymbolId> {
        let in_lane = move |latest: u32| {
            let mut arrivals = std::iter::successors(Some(latest), |&at| self.arrivals[at as usize].earlier);
            arrivals.find(|&at| self.arrivals[at as usize].lanes >> lane & 1 == 1)
        };
        std::iter::successors(in_lane(arrival), move |&at| in_lane(self.arrivals[at as usize].from?))
            .map(|at| self.arrivals[at as usize].symbol)
    }
}
