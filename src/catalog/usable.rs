//! Tells an agent's description that can never find anything from one whose agent is not installed.

use super::agent::Agent;
use crate::host::spellings;

impl Agent {
    /// Takes out the parts that would match every file. Returns what is wrong with it, if anything.
    pub fn keep_usable(&mut self) -> Option<String> {
        let signs = self.signatures.len() + self.banners.len() + self.openings.len();
        self.signatures.retain(|words| words.iter().any(|word| !word.is_empty()));
        self.banners.retain(|words| words.iter().any(|word| !word.is_empty()));
        self.openings.retain(|opening| !opening.is_empty());
        let matches_all = self.banner_pattern.take_if(|pattern| pattern.matches(b"")).is_some();
        if matches_all || self.signatures.len() + self.banners.len() + self.openings.len() < signs {
            return Some("an empty signature or opening would match every file".to_owned());
        }
        if self.roots.is_empty() && signs == 0 || self.roots.iter().any(|root| root.paths.is_empty()) {
            return Some("it needs a `root` with `paths`".to_owned());
        }
        let banner = self.banner_pattern.iter().map(|pattern| &pattern.source);
        let mut patterns = self.cloud.iter().filter_map(|sign| sign.contains.as_ref()).chain(banner);
        if let Some(pattern) = patterns.find(|pattern| regex::bytes::Regex::new(pattern).is_err()) {
            return Some(format!("`{pattern}` is no regular expression"));
        }
        let mut templates = self.roots.iter().flat_map(|root| &root.paths);
        templates.find(|template| !spellings(template).iter().all(|it| can_exist(it))).map(|template| {
            format!("`{template}` must start with `~/`, `$NAME`, a known `{{folder}}` or a real path, and may use `*` but not `**`")
        })
    }
}

fn can_exist(spelling: &str) -> bool {
    let first = spelling.split('/').next().unwrap_or_default();
    let starts_well = match first.as_bytes() {
        [b'{', ..] => matches!(first, "{tmp}" | "{shared-tmp}" | "{project}"),
        [b'~', _, ..] | [b'$'] | [b'$', b'{', ..] | [b'%', .., b'%'] => false,
        _ => true,
    };
    starts_well && !spelling.contains("**")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dead_description_is_named() {
        for (fields, cause) in [
            ("root = []", "needs a `root`"),
            ("root = [{}]", "needs a `root`"),
            ("root = [{ paths = ['{dta}/relay'] }]", "{dta}"),
            ("root = [{ paths = ['${HOME}/relay'] }]", "$NAME"),
            ("root = [{ paths = ['~/relay'] }]\nsignatures = [[]]", "every file"),
            ("root = [{ paths = ['~/relay'] }]\nbanner-pattern = 'x*'", "every file"),
            ("root = [{ paths = ['~/relay'] }]\nbanner-pattern = '('", "no regular expression"),
        ] {
            let mut agent: Agent =
                toml::from_str(&format!("id = 'relay'\nname = 'Relay'\n{fields}")).unwrap();
            assert!(agent.keep_usable().is_some_and(|why| why.contains(cause)), "{fields}");
        }
    }

    #[test]
    fn every_built_in_description_is_usable() {
        for agent in crate::catalog::Catalog::new(crate::data::DataDetail::Full, Vec::new()).agents {
            let mut agent = std::sync::Arc::into_inner(agent).unwrap();
            assert_eq!(agent.keep_usable(), None, "{}", agent.id);
        }
    }
}
