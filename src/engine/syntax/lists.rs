//! Structs of word lists. Each language fills one in, and the analyses use their union.

/// Defines a struct whose fields are all lists of words, and a `union` that joins several of them field by field.
///
/// The struct has no default value, so a language that leaves out a field does not compile.
macro_rules! word_lists {
    ($(#[$outer:meta])* $name:ident { $($(#[$inner:meta])* $field:ident,)* }) => {
        $(#[$outer])*
        pub struct $name {
            $($(#[$inner])* pub $field: &'static [&'static str],)*
        }

        impl $name {
            /// The lists are never freed, so call this once and keep the result in a static.
            pub(crate) fn union(parts: &[&Self]) -> Self {
                Self { $($field: $crate::engine::syntax::lists::join(parts.iter().map(|part| part.$field)),)* }
            }
        }
    };
}

/// Like [`word_lists`], with the lists in optional groups. The union is a separate struct without the groups.
macro_rules! grouped_word_lists {
    ($(#[$outer:meta])* $name:ident, joined in $union:ident {
        $($(#[$about:meta])* $group:ident: $Group:ident { $($(#[$inner:meta])* $field:ident,)* },)*
    }) => {
        $(#[$outer])*
        pub struct $name {
            $(pub $group: Option<$Group>,)*
        }

        $(
            $(#[$about])*
            pub struct $Group {
                $($(#[$inner])* pub $field: &'static [&'static str],)*
            }
        )*

        pub struct $union {
            $($($(#[$inner])* pub $field: &'static [&'static str],)*)*
        }

        impl $union {
            /// The lists are never freed, so call this once and keep the result in a static.
            fn union(parts: &[&$name]) -> Self {
                use $crate::engine::syntax::lists::join;
                Self { $($($field: join(parts.iter().flat_map(|part| &part.$group).map(|group| group.$field)),)*)* }
            }
        }
    };
}

pub(crate) use {grouped_word_lists, word_lists};

/// The words of all the lists, each once, in the order in which they first appear.
pub(crate) fn join(lists: impl Iterator<Item = &'static [&'static str]>) -> &'static [&'static str] {
    let mut words = Vec::new();
    for &word in lists.flatten() {
        if !words.contains(&word) {
            words.push(word);
        }
    }
    words.leak()
}

pub fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

pub fn ends_with_any(text: &str, suffixes: &[&str]) -> bool {
    suffixes.iter().any(|suffix| text.ends_with(suffix))
}

pub fn contains_any(text: &str, parts: &[&str]) -> bool {
    parts.iter().any(|part| text.contains(part))
}

/// A regular expression that matches any of the words literally.
pub fn any_word_pattern(words: &[&str]) -> String {
    let escaped: Vec<String> = words.iter().map(|word| regex::escape(word)).collect();
    format!("(?:{})", escaped.join("|"))
}

#[cfg(test)]
mod tests {
    use super::*;

    word_lists! {
        Sample { files, folders, }
    }

    #[test]
    fn a_union_holds_each_word_once_in_its_own_field() {
        let first = Sample { files: &["a", "b"], folders: &[] };
        let second = Sample { files: &["b", "c"], folders: &["a"] };
        let both = Sample::union(&[&first, &second]);
        assert_eq!(both.files, ["a", "b", "c"]);
        assert_eq!(both.folders, ["a"]);
    }

    #[test]
    fn a_pattern_takes_punctuation_literally() {
        let pattern = regex::Regex::new(&any_word_pattern(&["a.b", "??="])).unwrap();
        assert!(pattern.is_match("a.b") && pattern.is_match("x ??= 1"));
        assert!(!pattern.is_match("axb"));
    }
}
