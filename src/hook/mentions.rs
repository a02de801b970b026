//! The files that a prompt mentions with `@`. The agent attaches their text, and no other hook sees that.

use std::sync::LazyLock;

use regex::Regex;

/// `@path`, `@"a path"` or `@a\ path`, at the start of a word.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:^|[^0-9A-Za-z_.])@(?:"([^"]+)"|((?:\\ |[^ \t\r\n])+))"#).expect("the pattern is valid")
});

/// Each way in which a mention may be read: as it stands, and without what may belong to the sentence.
pub fn paths_in(prompt: &str) -> Vec<String> {
    let mut paths = Vec::new();
    if !prompt.contains('@') {
        return paths;
    }
    for groups in MENTION.captures_iter(prompt) {
        let whole = groups.get(1).or(groups.get(2)).map_or("", |group| group.as_str()).replace("\\ ", " ");
        // `@.env#L1-5` asks for some lines, and a full-width stop or comma needs no space after it.
        let path = whole.split(['#', ',', '，', '。', '、']).next().unwrap_or_default();
        let readings = [&whole, path, path.trim_end_matches(|last: char| !last.is_alphanumeric())];
        paths.extend(readings.map(str::to_owned));
    }
    paths.dedup();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_is_found_however_the_sentence_goes_on() {
        for prompt in
            ["@.env", "see @.env.", "why (@.env)?", "@.env#L1-5", "看看@.env，好吗", "a\n@\".env\" b"]
        {
            assert!(paths_in(prompt).contains(&".env".to_owned()), "{prompt}");
        }
        assert_eq!(paths_in(r#"@"my keys.txt" @my\ keys.txt ann@.env"#), ["my keys.txt"]);
    }
}
