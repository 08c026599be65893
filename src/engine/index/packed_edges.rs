//! Stores a list of edges as fixed-width records. A warm scan reads all edges, and decoding each field is much slower.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

use super::graph::{Edge, Link};

/// Each link is at the index of its discriminant.
const LINKS: [Link; 9] = [
    Link::Reads,
    Link::Inherits,
    Link::MayRead,
    Link::Alias,
    Link::Enclosed,
    Link::Loads,
    Link::Member,
    Link::Extension,
    Link::Subtype,
];
const RECORD_BYTES: usize = 9;

pub fn serialize<S: Serializer>(edges: &[Edge], serializer: S) -> Result<S::Ok, S::Error> {
    let mut bytes = Vec::with_capacity(edges.len() * RECORD_BYTES);
    for edge in edges {
        bytes.extend(edge.from.to_le_bytes());
        bytes.extend(edge.to.to_le_bytes());
        bytes.push(edge.link as u8);
    }
    serializer.serialize_bytes(&bytes)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Edge>, D::Error> {
    let (records, _) = <&[u8]>::deserialize(deserializer)?.as_chunks::<RECORD_BYTES>();
    let mut edges = Vec::with_capacity(records.len());
    for &[f0, f1, f2, f3, t0, t1, t2, t3, link] in records {
        let link = *LINKS.get(usize::from(link)).ok_or_else(|| D::Error::custom("an unknown kind of link"))?;
        edges.push(Edge { from: u32::from_le_bytes([f0, f1, f2, f3]), to: u32::from_le_bytes([t0, t1, t2, t3]), link });
    }
    Ok(edges)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::index::link::Links;

    #[test]
    fn every_kind_of_edge_is_read_back() {
        let edges = LINKS.map(|link| Edge { from: 0x0102_0304, to: u32::MAX - 1, link }).to_vec();
        let stored = postcard::to_stdvec(&Links { edges: edges.clone(), ..Links::default() }).unwrap();
        assert_eq!(postcard::from_bytes::<Links>(&stored).unwrap().edges, edges);
    }
}
