//! Splits a command line as far as it takes to tell what it prints.

/// How a pipeline follows the one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sequel {
    Always,
    OnSuccess,
    OnFailure,
}

/// Commands that are joined by `|`.
#[derive(Debug)]
pub struct Pipeline<'a> {
    pub sequel: Sequel,
    pub stages: Vec<&'a str>,
}

/// One program and what it is given.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    /// Empty if the command only sets variables.
    pub program: String,
    /// Without their quotes, and with one space between them.
    pub arguments: String,
    /// Its output goes to a file.
    pub is_redirected: bool,
}

/// The pipelines of a list such as `cd shop && printenv NAME | head -1`.
pub fn pipelines(command: &str) -> Vec<Pipeline<'_>> {
    let mut pipelines = Vec::new();
    let mut current = Pipeline { sequel: Sequel::Always, stages: Vec::new() };
    let mut start = 0;
    for at in unquoted(command).chain([command.len()]) {
        let (sequel, len) = match &command.as_bytes()[at..] {
            _ if at < start => continue,
            [b'&', b'&', ..] => (Some(Sequel::OnSuccess), 2),
            [b'|', b'|', ..] => (Some(Sequel::OnFailure), 2),
            [b'|', ..] => (None, 1),
            [b';' | b'\n', ..] | [] => (Some(Sequel::Always), 1),
            _ => continue,
        };
        let stage = command[start..at].trim();
        start = at + len;
        // A list may go on in the next line.
        if stage.is_empty() {
            continue;
        }
        current.stages.push(stage);
        if let Some(sequel) = sequel {
            pipelines.push(std::mem::replace(&mut current, Pipeline { sequel, stages: Vec::new() }));
        }
    }
    pipelines
}

/// The offsets of the bytes that are not in quotes, in brackets or after a backslash.
fn unquoted(command: &str) -> impl Iterator<Item = usize> {
    let (mut quote, mut depth, mut is_escaped) = (None, 0_usize, false);
    command.bytes().enumerate().filter_map(move |(at, byte)| {
        match (quote, byte) {
            _ if std::mem::take(&mut is_escaped) => {}
            (None | Some(b'"'), b'\\') => is_escaped = true,
            (Some(open), _) if open == byte => quote = None,
            (Some(_), _) => {}
            (None, b'"' | b'\'' | b'`') => quote = Some(byte),
            (None, b'(') => depth += 1,
            (None, b')') => depth = depth.saturating_sub(1),
            (None, _) => return (depth == 0).then_some(at),
        }
        None
    })
}

impl Invocation {
    /// Reads one stage of a pipeline. Where its errors go makes no difference.
    pub fn of(stage: &str) -> Self {
        let mut invocation = Self::default();
        let (mut words, mut start, mut is_target) = (Vec::new(), 0, false);
        let spaces = unquoted(stage).filter(|&at| stage.as_bytes()[at].is_ascii_whitespace());
        for end in spaces.chain([stage.len()]) {
            let word = &stage[std::mem::replace(&mut start, end + 1)..end];
            let redirection = unquoted(word).find(|&at| word.as_bytes()[at] == b'>');
            let is_assignment = words.is_empty() && word.contains('=');
            if word.is_empty() || std::mem::take(&mut is_target) || is_assignment {
                continue;
            }
            if let Some(at) = redirection {
                invocation.is_redirected |= &word[..at] != "2" && !word.ends_with("&2");
                is_target = word.ends_with('>');
            } else {
                words.extend(shlex::split(word).unwrap_or_else(|| vec![word.to_owned()]));
            }
        }
        if let [program, arguments @ ..] = &words[..] {
            (invocation.program, invocation.arguments) = (program.clone(), arguments.join(" "));
        }
        invocation
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unquoted_signs_divide_a_command() {
        let found = pipelines("cd 'a;b' &&\n echo $(x | y) | tr -d \"|\"; false || z");
        let found: Vec<_> = found.iter().map(|it| (it.sequel, &it.stages[..])).collect();
        let expected: [(_, &[&str]); 4] = [
            (Sequel::Always, &["cd 'a;b'"]),
            (Sequel::OnSuccess, &["echo $(x | y)", "tr -d \"|\""]),
            (Sequel::Always, &["false"]),
            (Sequel::OnFailure, &["z"]),
        ];
        assert_eq!(found, expected);
    }
}
