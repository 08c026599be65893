//! A small graph, drawn from left to right.

use std::fmt::Display;

use super::escape;

/// A longer label is truncated at its start, since paths and test ids are distinguished by their ends.
const LONGEST_LABEL: usize = 60;

/// Nodes are identified by their labels, which may be untrusted text.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Graph {
    labels: Vec<String>,
    edges: Vec<(usize, usize)>,
}

impl Graph {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn is_empty(&self) -> bool {
        self.edges.is_empty()
    }

    /// Adds an arrow, unless it is there already.
    pub fn edge(&mut self, from: impl Display, to: impl Display) -> &mut Self {
        let edge = (self.node(from), self.node(to));
        if !self.edges.contains(&edge) {
            self.edges.push(edge);
        }
        self
    }

    fn node(&mut self, label: impl Display) -> usize {
        let label = escape::one_line(&label.to_string());
        self.labels.iter().position(|known| *known == label).unwrap_or_else(|| {
            self.labels.push(label);
            self.labels.len() - 1
        })
    }

    pub(super) fn mermaid(&self) -> Vec<String> {
        let node = |(number, label): (usize, &String)| {
            let shown = match label.char_indices().nth_back(LONGEST_LABEL) {
                Some((start, first)) => format!("…{}", &label[start + first.len_utf8()..]),
                None if label.is_empty() => " ".to_owned(),
                None => label.clone(),
            };
            format!("  n{number}[\"{}\"]", escape::mermaid(&shown))
        };
        let edges = self.edges.iter().map(|(from, to)| format!("  n{from} --> n{to}"));
        ["flowchart LR".to_owned()].into_iter().chain(self.labels.iter().enumerate().map(node)).chain(edges).collect()
    }

    /// One line for each node with outgoing edges.
    pub(super) fn lines(&self) -> impl Iterator<Item = String> {
        self.labels.iter().enumerate().filter_map(|(node, label)| {
            let leaving = self.edges.iter().filter(|(from, _)| *from == node);
            let targets: Vec<&str> = leaving.map(|&(_, to)| self.labels[to].as_str()).collect();
            (!targets.is_empty()).then(|| format!("{label} -> {}", targets.join(", ")))
        })
    }
}
