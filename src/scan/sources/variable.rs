//! A name and its value, as a file of settings or credentials gives them.

/// One setting of a file, which may or may not be a secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub value: String,
    /// Commented out: still a secret, but not the one in use.
    pub retired: bool,
    /// Where it starts in its file, in bytes, if the format tells.
    pub offset: Option<usize>,
}

impl Variable {
    /// One that is in use, at no known place.
    pub fn new(name: &str, value: &str) -> Self {
        Self { name: name.to_owned(), value: value.replace("\r\n", "\n"), retired: false, offset: None }
    }

    /// The same variable, starting at `offset`.
    pub fn at(self, offset: usize, retired: bool) -> Self {
        Self { offset: Some(offset), retired, ..self }
    }
}

/// The longest start of `text` that could be a variable's name, and the rest.
pub fn split_name(text: &str) -> Option<(&str, &str)> {
    let end = text.find(|next: char| !next.is_ascii_alphanumeric() && !"_.-".contains(next));
    let starts_well = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    starts_well.then(|| text.split_at(end.unwrap_or(text.len())))
}

/// `text` without `prefix`, which it may have in any letter case.
pub fn strip_keyword<'t>(text: &'t str, prefix: &str) -> Option<&'t str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// Whether what follows a secret's name in a comment is a remark about it, as in `# password managed-by-ansible`.
pub fn is_remark(value: &str) -> bool {
    let is_plain_word = |word: &str| word.chars().skip(1).all(char::is_lowercase);
    value.contains(' ')
        || value.trim_end_matches(['.', ',', '!', ':']).split(['-', '_', '/']).all(is_plain_word)
}
