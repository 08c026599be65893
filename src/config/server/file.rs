//! The settings file: TOML whose keys are the flags' names. The flags' own parsers read its values.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::marker::PhantomData;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, value_parser};
use toml::{Spanned, Value};

use super::ServerSettingsError;
use crate::engine::model::decode_text;

const FLAG: &str = "settings";

/// The flags `T`, plus `--settings FILE`, which supplies values that no flag or variable sets.
pub struct WithFile<T> {
    matches: ArgMatches,
    flags: PhantomData<T>,
}

impl<T: Args> WithFile<T> {
    pub fn path(&self) -> Option<&PathBuf> {
        self.matches.get_one(FLAG)
    }

    pub fn load(&self) -> Result<T, ServerSettingsError> {
        let refused = |error: clap::Error| ServerSettingsError(first_line(&error));
        let Some(path) = self.path() else {
            return T::from_arg_matches(&self.matches).map_err(refused);
        };
        let unreadable = |cause| format!("could not read the settings in {}: {cause}", path.display());
        let bytes = std::fs::read(path).map_err(unreadable).map_err(ServerSettingsError)?;
        let command = T::augment_args(Command::new("sprag").no_binary_name(true));
        let in_file = |(line, cause)| ServerSettingsError(format!("{}, line {line}: {cause}", path.display()));
        let mut from_file = read(&command, &decode_text(&bytes)).map_err(in_file)?;

        let mut words = Vec::new();
        for (arg, long) in flags(&command) {
            let id = arg.get_id().as_str();
            match self.matches.value_source(id) {
                Some(ValueSource::CommandLine) if !arg.get_action().takes_values() => {
                    words.push(format!("--{long}").into())
                }
                Some(ValueSource::CommandLine) => {
                    words.extend(self.matches.get_raw(id).into_iter().flatten().map(|value| word(long, value)));
                }
                Some(ValueSource::EnvVariable) => {}
                _ => words.extend(from_file.remove(long).unwrap_or_default()),
            }
        }
        command.try_get_matches_from(words).and_then(|matches| T::from_arg_matches(&matches)).map_err(refused)
    }
}

fn flags(command: &Command) -> impl Iterator<Item = (&Arg, &str)> {
    command.get_arguments().filter_map(|arg| Some((arg, arg.get_long()?)))
}

fn word(long: &str, value: impl AsRef<std::ffi::OsStr>) -> OsString {
    let mut word = OsString::from(format!("--{long}="));
    word.push(value);
    word
}

/// Converts the file to command-line arguments, grouped by flag. On error, returns the line and the cause.
fn read(command: &Command, text: &str) -> Result<BTreeMap<String, Vec<OsString>>, (usize, String)> {
    // The parser's full message quotes the line, which may hold a secret.
    let table: BTreeMap<Spanned<String>, Value> = toml::from_str(text).map_err(|error| {
        (
            line_at(text, error.span().map_or(0, |span| span.start)),
            format!("{}. The file is TOML", error.message().trim()),
        )
    })?;
    let mut words = BTreeMap::new();
    for (key, value) in table {
        let (line, key) = (line_at(text, key.span().start), key.into_inner());
        let long = key.to_lowercase().replace('_', "-");
        let Some((arg, _)) = flags(command).find(|(_, known)| *known == long) else {
            let nearest = flags(command).map(|(_, known)| known).min_by_key(|known| strsim::levenshtein(known, &long));
            let nearest = nearest.unwrap_or_default().replace('-', "_");
            return Err((line, format!("there is no setting `{key}`. The nearest is `{nearest}`")));
        };
        let own = words_of(arg, &long, value).map_err(|wanted| (line, format!("`{key}` must be {wanted}")))?;
        command.clone().try_get_matches_from(&own).map_err(|error| (line, first_line(&error)))?;
        if words.insert(long, own).is_some() {
            return Err((line, format!("`{key}` is set twice. Remove one")));
        }
    }
    Ok(words)
}

fn words_of(arg: &Arg, long: &str, value: Value) -> Result<Vec<OsString>, &'static str> {
    match value {
        Value::Boolean(is_set) if !arg.get_action().takes_values() => {
            Ok(is_set.then(|| format!("--{long}").into()).into_iter().collect())
        }
        Value::String(text) => Ok(vec![word(long, text)]),
        Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Ok(vec![word(long, value.to_string())]),
        // An empty list means "none", which differs from leaving the setting out.
        Value::Array(items) if items.is_empty() => Ok(vec![word(long, "")]),
        Value::Array(items) => {
            Ok(items.into_iter().map(|item| words_of(arg, long, item)).collect::<Result<Vec<_>, _>>()?.concat())
        }
        Value::Table(_) | Value::Datetime(_) => Err("text, a number or a list of them"),
    }
}

pub(super) fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

fn first_line(error: &clap::Error) -> String {
    error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

impl<T: Args> FromArgMatches for WithFile<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { matches: matches.clone(), flags: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.matches = matches.clone();
        Ok(())
    }
}

impl<T: Args> Args for WithFile<T> {
    fn augment_args(command: Command) -> Command {
        let file = Arg::new(FLAG).long(FLAG).value_name("FILE").env("SPRAG_SETTINGS");
        let help = "A TOML file of settings. Keys are the flags' names, as in max_webhook_mb = 25";
        T::augment_args(command.arg(file.value_parser(value_parser!(PathBuf)).help(help)))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(Debug, PartialEq, Args)]
    struct Sample {
        #[arg(long, default_value_t = 1)]
        max_size: u8,
        #[arg(long, value_delimiter = ',')]
        owners: Option<Vec<String>>,
        #[arg(long)]
        secret: Option<String>,
    }

    fn load(file: &str, flags: &[&str]) -> Result<Sample, String> {
        let path = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&path, file).unwrap();
        let words = [&["sprag", "--settings", path.path().to_str().unwrap()], flags].concat();
        let matches = WithFile::<Sample>::augment_args(Command::new("sprag")).get_matches_from(words);
        WithFile::from_arg_matches(&matches).unwrap().load().map_err(|error| error.to_string())
    }

    #[test]
    fn a_flag_outranks_the_file_and_the_file_the_default() {
        let file = "\u{feff}max_size = 2\r\nowners = ['a', 'b']\r\n";
        let owners = Some(vec!["a".into(), "b".into()]);
        assert_eq!(load(file, &[]), Ok(Sample { max_size: 2, owners, secret: None }));
        assert_eq!(load(file, &["--max-size", "3", "--owners", "c"]).unwrap().owners, Some(vec!["c".into()]));
        assert_eq!(load(file, &["--max-size", "3"]).unwrap().max_size, 3);
        assert_eq!(load("", &[]).unwrap().max_size, 1);
    }

    #[test]
    fn a_mistake_is_named_with_its_line_and_without_the_secret() {
        let error = |file| load(file, &[]).unwrap_err();
        assert!(error("\nmax_siez = 2").ends_with("line 2: there is no setting `max_siez`. The nearest is `max_size`"));
        assert!(error("\n\nmax_size = 300").contains("line 3: invalid value '300'"));
        assert!(!error("secret = 'hunter2").contains("hunter2"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_arrives_unchanged(secret in "[ -~\né]{0,20}") {
            let file = format!("secret = {}", Value::String(secret.clone()));
            prop_assert_eq!(load(&file, &[]).unwrap().secret, Some(secret));
        }
    }
}
