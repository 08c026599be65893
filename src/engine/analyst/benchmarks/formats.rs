//! Parses the output of benchmark tools.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Format;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Sample {
    pub name: String,
    pub value: f64,
    pub unit: String,
    pub bigger_is_better: bool,
}

impl Sample {
    fn new(name: &str, value: f64, unit: &str) -> Self {
        let is_rate = ["/s", "/sec", "/second", "/ms", "/min"].iter().any(|ending| unit.ends_with(ending))
            || ["ops", "rps", "qps", "tps", "fps", "hz"].contains(&unit.to_ascii_lowercase().as_str());
        Self { name: name.trim().to_owned(), value, unit: unit.to_owned(), bigger_is_better: is_rate }
    }
}

/// On failure, returns a phrase that follows the command's name in a message.
pub(super) fn read(format: Format, output: &str) -> Result<Vec<Sample>, String> {
    let samples = match format {
        Format::Json => own(output)?,
        Format::PytestBenchmark => pytest(output)?,
        Format::Hyperfine => hyperfine(output)?,
        Format::Go => go(output),
        Format::Criterion => criterion(output),
    };
    match samples.iter().find(|sample| !sample.value.is_finite()) {
        Some(sample) => Err(format!("gave no number for `{}`", sample.name)),
        None if samples.is_empty() => Err("printed no measurement in its format".into()),
        None => Ok(samples),
    }
}

/// Finds the first JSON document of type `T` among other output. Only the first `opener` of each line is tried.
fn json<T: DeserializeOwned>(output: &str, opener: char, wanted: &str) -> Result<T, String> {
    const MAX_STARTS: usize = 200;
    let lines =
        output.split_inclusive('\n').scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
    let mut complaint = None;
    for start in lines.filter_map(|(start, line)| Some(start + line.find(opener)?)).take(MAX_STARTS) {
        match T::deserialize(&mut serde_json::Deserializer::from_str(&output[start..])) {
            Ok(document) => return Ok(document),
            Err(error) => _ = complaint.get_or_insert(format!(" ({error})")),
        }
    }
    Err(format!("did not print {wanted}{}", complaint.unwrap_or_default()))
}

fn own(output: &str) -> Result<Vec<Sample>, String> {
    #[derive(Deserialize)]
    struct Row {
        name: String,
        value: f64,
        #[serde(default)]
        unit: String,
        bigger_is_better: Option<bool>,
    }
    let rows: Vec<Row> = json(output, '[', "a JSON list of `{name, value, unit}`")?;
    let sample = |row: Row| {
        let sample = Sample::new(&row.name, row.value, &row.unit);
        Sample { bigger_is_better: row.bigger_is_better.unwrap_or(sample.bigger_is_better), ..sample }
    };
    Ok(rows.into_iter().map(sample).collect())
}

#[derive(Deserialize)]
struct Times {
    median: Option<f64>,
    mean: Option<f64>,
}

impl Times {
    fn sample(&self, name: &str) -> Sample {
        Sample::new(name, self.median.or(self.mean).unwrap_or(f64::NAN), "s")
    }
}

fn pytest(output: &str) -> Result<Vec<Sample>, String> {
    #[derive(Deserialize)]
    struct Report {
        benchmarks: Vec<Row>,
    }
    #[derive(Deserialize)]
    struct Row {
        name: String,
        fullname: Option<String>,
        stats: Times,
    }
    let report: Report = json(output, '{', "the report of `--benchmark-json`")?;
    Ok(report.benchmarks.iter().map(|row| row.stats.sample(row.fullname.as_ref().unwrap_or(&row.name))).collect())
}

fn hyperfine(output: &str) -> Result<Vec<Sample>, String> {
    #[derive(Deserialize)]
    struct Report {
        results: Vec<Row>,
    }
    #[derive(Deserialize)]
    struct Row {
        command: String,
        #[serde(flatten)]
        times: Times,
        memory_usage_byte: Option<Vec<f64>>,
    }
    let report: Report = json(output, '{', "the report of `--export-json`")?;
    let samples = |row: &Row| {
        let memory = row.memory_usage_byte.as_deref().and_then(super::statistics::median).filter(|&bytes| bytes > 0.0);
        let memory = memory.map(|bytes| Sample::new(&format!("{} (memory)", row.command), bytes, "B"));
        [row.times.sample(&row.command)].into_iter().chain(memory)
    };
    Ok(report.results.iter().flat_map(samples).collect())
}

/// Parses lines such as `BenchmarkSum-8  1000  1234 ns/op  16 B/op`, below a line `pkg: example.com/shop`. A
/// benchmark's own output may come between its name and its figures.
fn go(output: &str) -> Vec<Sample> {
    let mut rows = Vec::new();
    let mut package = String::new();
    let mut begun = None;
    for line in output.lines() {
        let mut words: Vec<&str> = line.split_whitespace().collect();
        match words[..] {
            ["pkg:", name] => package = format!("{name}."),
            [name, ..] if name.starts_with("Benchmark") => begun = Some(words.remove(0)),
            _ => {}
        }
        if matches!(words[..], [rounds, value, unit, ..] if rounds.parse::<u64>().is_ok() && value.parse::<f64>().is_ok() && unit.contains('/'))
        {
            rows.extend(begun.take().map(|name| (format!("{package}{name}"), words)));
        }
    }
    // Go appends the number of cores to every name. Strip that suffix only if all names share it.
    let cores =
        rows.first().and_then(|(name, _)| name.rsplit_once('-')).and_then(|(_, cores)| cores.parse::<u32>().ok());
    let ending =
        cores.map(|cores| format!("-{cores}")).filter(|ending| rows.iter().all(|(name, _)| name.ends_with(ending)));
    let mut samples = Vec::new();
    for (name, words) in &rows {
        let name = &name[..name.len() - ending.as_ref().map_or(0, String::len)];
        for [value, unit] in words[1..].as_chunks().0 {
            let name = if *unit == "ns/op" { name.to_owned() } else { format!("{name} ({unit})") };
            samples.extend(value.parse().ok().map(|value| Sample::new(&name, value, unit)));
        }
    }
    samples
}

/// Parses `sum  time:  [1.1 µs 1.2 µs 1.3 µs]`, where a long name is on the line before. Also parses `--output-format
/// bencher`.
fn criterion(output: &str) -> Vec<Sample> {
    let mut samples = Vec::new();
    let mut before = "";
    for line in output.lines() {
        if let Some((name, estimates)) = line.split_once("time:")
            && let [_, _, value, unit, _, _] = estimates.split_whitespace().collect::<Vec<_>>()[..]
        {
            let nanoseconds = [("ps", 1e-3), ("ns", 1.0), ("µs", 1e3), ("us", 1e3), ("ms", 1e6), ("s", 1e9)];
            let scale = nanoseconds.iter().find(|(known, _)| *known == unit).map(|(_, scale)| scale);
            let name = if name.trim().is_empty() { before } else { name };
            samples.extend(
                value.parse::<f64>().ok().zip(scale).map(|(value, scale)| Sample::new(name, value * scale, "ns")),
            );
        } else if let Some((name, figures)) = line.strip_prefix("test ").and_then(|line| line.split_once("... bench:"))
        {
            let value = figures.split_whitespace().next().and_then(|value| value.replace(',', "").parse().ok());
            samples.extend(value.map(|value| Sample::new(name, value, "ns")));
        }
        before = line;
    }
    samples
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shown(format: Format, output: &str) -> String {
        let show =
            |at: &Sample| format!("{} {} {}{}", at.name, at.value, at.unit, if at.bigger_is_better { "+" } else { "" });
        read(format, output).unwrap().iter().map(show).collect::<Vec<_>>().join("; ")
    }

    #[test]
    fn each_format_is_read_among_other_output() {
        let own = "[info] warm\n[{\"name\": \"a\", \"value\": 2, \"unit\": \"req/s\"}]\ndone";
        assert_eq!(shown(Format::Json, own), "a 2 req/s+");
        let pytest = r#"..{"machine_info": {}, "benchmarks": [{"name": "a", "fullname": "t.py::a", "stats": {"median": 0.5}}]} ok"#;
        assert_eq!(shown(Format::PytestBenchmark, pytest), "t.py::a 0.5 s");
        let hyperfine =
            "Benchmark 1: ls\n{\"results\": [{\"command\": \"ls\", \"median\": 0.25, \"memory_usage_byte\": [8]}]}";
        assert_eq!(shown(Format::Hyperfine, hyperfine), "ls 0.25 s; ls (memory) 8 B");
        let go = "pkg: shop\nBenchmarkSum/big-8  \t100\t 12.5 ns/op\t 3 MB/s\t 16 B/op\nBenchmarkIdle\nPASS";
        let figures = "shop.BenchmarkSum/big 12.5 ns/op; shop.BenchmarkSum/big (MB/s) 3 MB/s+; shop.BenchmarkSum/big (B/op) 16 B/op";
        assert_eq!(shown(Format::Go, go), figures);
        assert_eq!(
            shown(Format::Go, "BenchmarkA/n-1 1 2 ns/op\nBenchmarkA/n-9 1 3 ns/op"),
            "BenchmarkA/n-1 2 ns/op; BenchmarkA/n-9 3 ns/op"
        );
        let criterion = "fib 20  time:   [1 µs 2 µs 3 µs]\n change:\n time:   [-1% +2% +3%] (p = 0.1 > 0.05)\n\
                         a long name\n   time:   [900 ps 1 ns 2 ns]\ntest sum ... bench:  1,200 ns/iter (+/- 4)";
        assert_eq!(shown(Format::Criterion, criterion), "fib 20 2000 ns; a long name 1 ns; sum 1200 ns");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn nonsense_is_an_error_or_a_number(
            output in r#"(\[|\]|\{|\}|"name":|"value":|"results":|time:|Benchmark|-2|ns/op|NaN|1|µs|é| |\n|,){0,30}"#,
        ) {
            for format in [Format::Json, Format::PytestBenchmark, Format::Hyperfine, Format::Go, Format::Criterion] {
                if let Ok(samples) = read(format, &output) {
                    prop_assert!(!samples.is_empty() && samples.iter().all(|sample| sample.value.is_finite()));
                }
            }
        }
    }
}
