//! The position of each key and value in a YAML file, so that an error's position can be reported as a key.

use serde_saphyr::granit_parser::{Event, Parser};

// Every node stores its path of keys, so their length and depth are limited. No valid setting comes near either limit.
const LONGEST_KEY: usize = 80;
const DEEPEST_KEY: usize = 6;

pub struct Node {
    /// Line and column, from 1.
    pub position: (u64, u64),
    /// The path of keys to this node, including the node itself if it is a key.
    pub keys: Vec<String>,
    /// Empty for a list or a mapping.
    pub text: String,
}

enum Open {
    List,
    /// Holds the key whose value is being read.
    Mapping(Option<String>),
}

/// The nodes in source order, up to the first syntax error.
pub fn outline(text: &str) -> Vec<Node> {
    let (mut nodes, mut open) = (Vec::new(), Vec::new());
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        let position = (span.start.line() as u64, span.start.col() as u64 + 1);
        let (text, opened) = match event {
            Event::Scalar { value, .. } => (value.into_owned(), None),
            Event::Alias { .. } => (String::new(), None),
            Event::SequenceStart { .. } => (String::new(), Some(Open::List)),
            Event::MappingStart { .. } => (String::new(), Some(Open::Mapping(None))),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                open.pop();
                end_value(&mut open);
                continue;
            }
            _ => continue,
        };
        let is_key = matches!(open.last(), Some(Open::Mapping(None)));
        if is_key && let Some(mapping) = open.last_mut() {
            *mapping = Open::Mapping(Some(text.chars().take(LONGEST_KEY).collect()));
        }
        let keys = open.iter().filter_map(|level| if let Open::Mapping(key) = level { key.clone() } else { None });
        nodes.push(Node { position, keys: keys.take(DEEPEST_KEY).collect(), text });
        match opened {
            Some(level) => open.push(level),
            None if is_key => {}
            None => end_value(&mut open),
        }
    }
    nodes
}

fn end_value(open: &mut [Open]) {
    if let Some(Open::Mapping(key)) = open.last_mut() {
        *key = None;
    }
}
