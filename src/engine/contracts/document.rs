//! A YAML or JSON document as a tree whose nodes know their lines.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use serde_saphyr::granit_parser::{Event, Parser};

/// Limits the mappings that one lookup searches through merge keys.
const MAX_MERGES: usize = 32;

enum Content {
    Scalar(String),
    List(Vec<usize>),
    /// Keys and values in turn.
    Mapping(Vec<usize>),
}

pub struct Document {
    /// The first is the root. An alias is the same node as its anchor.
    nodes: Vec<(Content, u32)>,
}

#[derive(Clone, Copy)]
pub struct Node<'d> {
    document: &'d Document,
    /// Its index in the document.
    pub id: usize,
    /// The line of its key, if it has one.
    pub line: u32,
}

impl Document {
    /// Reads the first document of a text. The error is the line at which it stops parsing.
    pub fn parse(text: &str) -> Result<Self, u32> {
        // JSON may be indented with tabs, which YAML does not allow.
        let text = if text.trim_start().starts_with('{') { Cow::Owned(text.replace('\t', " ")) } else { text.into() };
        let mut nodes: Vec<(Content, u32)> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        let mut anchors: FxHashMap<usize, usize> = FxHashMap::default();
        let mut line = 1;
        for event in Parser::new_from_str(&text) {
            let (event, span) = event.map_err(|_| line)?;
            line = span.start.line() as u32;
            let (content, anchor) = match event {
                Event::Scalar { value, anchor_id, .. } => (Content::Scalar(value.into_owned()), anchor_id),
                Event::SequenceStart { anchor_id, .. } => (Content::List(Vec::new()), anchor_id),
                Event::MappingStart { anchor_id, .. } => (Content::Mapping(Vec::new()), anchor_id),
                Event::Alias { anchor_id, .. } => {
                    attach(&mut nodes, &open, *anchors.get(&anchor_id).ok_or(line)?);
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    open.pop();
                    continue;
                }
                Event::DocumentEnd { .. } => break,
                _ => continue,
            };
            let id = nodes.len();
            attach(&mut nodes, &open, id);
            if !matches!(content, Content::Scalar(_)) {
                open.push(id);
            }
            anchors.insert(anchor, id);
            nodes.push((content, line));
        }
        if nodes.is_empty() { Err(1) } else { Ok(Self { nodes }) }
    }

    pub fn root(&self) -> Node<'_> {
        self.node(0)
    }

    pub fn node(&self, id: usize) -> Node<'_> {
        Node { document: self, id, line: self.nodes[id].1 }
    }
}

fn attach(nodes: &mut [(Content, u32)], open: &[usize], child: usize) {
    if let Some((Content::List(children) | Content::Mapping(children), _)) = open.last().map(|&at| &mut nodes[at]) {
        children.push(child);
    }
}

impl<'d> Node<'d> {
    pub fn text(self) -> Option<&'d str> {
        if let Content::Scalar(text) = &self.document.nodes[self.id].0 { Some(text) } else { None }
    }

    pub fn is_mapping(self) -> bool {
        matches!(self.document.nodes[self.id].0, Content::Mapping(_))
    }

    /// The items of a list, or else the node alone.
    pub fn items(self) -> Vec<Self> {
        match &self.document.nodes[self.id].0 {
            Content::List(items) => items.iter().map(|&item| self.document.node(item)).collect(),
            _ => vec![self],
        }
    }

    fn own_entries(self) -> impl Iterator<Item = (&'d str, Self)> {
        let pairs = if let Content::Mapping(pairs) = &self.document.nodes[self.id].0 { &pairs[..] } else { &[] };
        pairs.chunks_exact(2).filter_map(move |pair| {
            let key = self.document.node(pair[0]);
            Some((key.text()?, Self { line: key.line, ..self.document.node(pair[1]) }))
        })
    }

    /// The keys and values of a mapping, followed by those that it merges in with `<<`.
    pub fn entries(self) -> Vec<(&'d str, Self)> {
        let mut entries: Vec<(&str, Self)> = self.own_entries().collect();
        for _ in 0..MAX_MERGES {
            let Some(at) = entries.iter().position(|(key, _)| *key == "<<") else { break };
            for (key, value) in entries.remove(at).1.items().into_iter().flat_map(Self::own_entries) {
                if entries.iter().all(|(known, _)| *known != key) {
                    entries.push((key, value));
                }
            }
        }
        entries
    }

    pub fn get(self, key: &str) -> Option<Self> {
        match self.own_entries().find(|(other, _)| *other == key) {
            Some((_, value)) => Some(value),
            None if self.own_entries().all(|(other, _)| other != "<<") => None,
            None => self.entries().into_iter().find(|(other, _)| *other == key).map(|(_, value)| value),
        }
    }

    pub fn text_of(self, key: &str) -> Option<&'d str> {
        self.get(key)?.text()
    }

    pub fn is_true(self, key: &str) -> bool {
        self.text_of(key).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    /// The items of the list under a key.
    pub fn list(self, key: &str) -> Vec<Self> {
        self.get(key).map(Self::items).unwrap_or_default()
    }

    /// The entries of the mapping under a key.
    pub fn mapping(self, key: &str) -> Vec<(&'d str, Self)> {
        self.get(key).map(Self::entries).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_merged_mapping_gives_way_to_own_keys() {
        let document = Document::parse("base: &base {a: 1, b: 2}\nown:\n  <<: *base\n  b: 3\n").unwrap();
        let own = document.root().get("own").unwrap();
        assert_eq!((own.line, own.text_of("a"), own.text_of("b")), (2, Some("1"), Some("3")));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn json_reads_as_written(members in prop::collection::btree_map("[a-z/{}~]{1,5}", "[ -~é]{0,8}", 1..5)) {
            let text = serde_json::to_string_pretty(&members).unwrap().replace("\n  ", "\r\n\t");
            let document = Document::parse(&text).unwrap();
            for (line, (key, value)) in (2..).zip(&members) {
                let node = document.root().get(key).unwrap();
                prop_assert_eq!((node.text(), node.line), (Some(value.as_str()), line));
            }
        }

        #[test]
        fn no_text_is_too_odd_to_read(text in r"(&a |\*a|<<: |a: |- |\n|  |\[|\]|\{|\}|,){0,14}") {
            if let Ok(document) = Document::parse(&text) {
                let root = document.root();
                prop_assert!(root.entries().iter().all(|(key, _)| root.get(key).is_some()));
            }
        }
    }
}
