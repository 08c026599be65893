//! Finds the endpoints that a change affects through one middleware or base, so that a report can say so once.

use std::collections::{BTreeMap, BTreeSet};

use super::{AffectedEndpoint, EndpointStatus};

/// The fewest URL paths that are reported as a group. One view often has two, a list and a detail, and its endpoints
/// should still be shown one by one.
const MIN_PATHS: usize = 3;

/// Clears `through` unless many endpoints share it. `unaffected` is the number of the head's other endpoints.
pub(super) fn keep_widely_shared(endpoints: &mut [AffectedEndpoint], unaffected: usize) {
    let path_of = |endpoint: &AffectedEndpoint| endpoint.name.split_once(' ').map(|(_, path)| path.to_owned());
    let mut paths: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for endpoint in endpoints.iter() {
        if let Some(through) = &endpoint.through {
            paths.entry((endpoint.confidence, through.clone())).or_default().insert(path_of(endpoint));
        }
    }
    // If one step leads to every endpoint, two paths are enough.
    let is_only_step = unaffected == 0 && paths.len() == 1 && endpoints.iter().all(|it| it.through.is_some());
    let fewest = if is_only_step { 2 } else { MIN_PATHS };
    for endpoint in endpoints.iter_mut() {
        let confidence = endpoint.confidence;
        endpoint.through.take_if(|through| paths[&(confidence, through.clone())].len() < fewest);
    }
    if unaffected == 0 && endpoints.iter().map(path_of).collect::<BTreeSet<_>>().len() >= MIN_PATHS {
        share_common_start(endpoints);
    }
}

/// Handles endpoints whose handlers each reach the change separately, for example through a dependency that they all
/// declare. Sets `through` to the last step that their paths from the change have in common.
fn share_common_start(endpoints: &mut [AffectedEndpoint]) {
    let is_alike =
        |it: &AffectedEndpoint| it.status == EndpointStatus::Changed && it.confidence == endpoints[0].confidence;
    let shared = |at: &usize| endpoints.iter().all(|it| it.via.get(*at) == endpoints[0].via.get(*at));
    let last = (0..endpoints[0].via.len()).take_while(shared).last();
    if let Some(last) = last.filter(|_| endpoints.iter().all(is_alike)) {
        let through = endpoints[0].via[last].clone();
        endpoints.iter_mut().for_each(|endpoint| endpoint.through = Some(through.clone()));
    }
}
