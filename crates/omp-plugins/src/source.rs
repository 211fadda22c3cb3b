//! Reads what the user types to name a plugin or a marketplace.

use anyhow::{Result, bail, ensure};

const MAX_NAME_BYTES: usize = 64;
const MAX_PACKAGE_NAME_BYTES: usize = 214;
/// What may follow `name@` and mean a release on npm, although it could be the name of a marketplace.
const RELEASE_TAGS: [&str; 6] = ["latest", "next", "alpha", "beta", "canary", "rc"];
const FORGES: [(&str, &str); 6] = [
    ("github:", "https://github.com/"),
    ("gitlab:", "https://gitlab.com/"),
    ("bitbucket:", "https://bitbucket.org/"),
    ("codeberg:", "https://codeberg.org/"),
    ("sourcehut:", "https://git.sr.ht/~"),
    ("srht:", "https://git.sr.ht/~"),
];

/// Checks the name of a marketplace or of a plugin in one. Both become names of folders.
pub fn check_name(name: &str) -> Result<()> {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    ensure!(
        name.len() <= MAX_NAME_BYTES
            && name.starts_with(plain)
            && name.ends_with(plain)
            && name.chars().all(|c| plain(c) || "-.".contains(c)),
        "`{name}` is not a valid name: use up to {MAX_NAME_BYTES} lowercase letters and digits, with `-` or `.` between"
    );
    Ok(())
}

fn is_word(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with(['.', '-'])
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._~".contains(c))
}

/// Checks `name` or `@scope/name`, which becomes a path below `node_modules`.
pub fn check_package_name(name: &str) -> Result<()> {
    let valid = match name.strip_prefix('@') {
        Some(scoped) => scoped.split_once('/').is_some_and(|(scope, name)| is_word(scope) && is_word(name)),
        None => is_word(name),
    };
    ensure!(
        valid && name.len() <= MAX_PACKAGE_NAME_BYTES,
        "`{name}` is not a package name: write `name` or `@scope/name` in letters, digits, `-`, `_` and `.`"
    );
    Ok(())
}

pub fn is_path(text: &str) -> bool {
    [".", "..", "~"].contains(&text) || ["./", "../", "~/", "/"].iter().any(|start| text.starts_with(*start))
}

pub fn is_owner_and_repository(text: &str) -> bool {
    text.split_once('/').is_some_and(|(owner, repository)| is_word(owner) && is_word(repository))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub url: String,
    /// A branch, tag or commit.
    pub revision: Option<String>,
}

impl Repository {
    /// `None` if `text` does not name a git repository.
    pub fn parse(text: &str) -> Option<Self> {
        let tagged = || text.rsplit_once('@').filter(|(place, tag)| place.contains('/') && !tag.contains(['/', ':']));
        let pinned = text.split_once('#').or_else(tagged);
        let place = pinned.map_or(text, |(place, _)| place);
        let place = place.strip_prefix("git+").unwrap_or(place);
        let prefixed = place.strip_prefix("git:").filter(|rest| !rest.starts_with("//"));
        let place = prefixed.unwrap_or(place);

        let is_url = ["https://", "http://", "ssh://", "git://", "file://"].iter().any(|it| place.starts_with(*it));
        let is_scp = place.split_once('@').is_some_and(|(user, rest)| is_word(user) && rest.contains(':'));
        let on_forge = FORGES.iter().find_map(|(short, base)| Some((base, place.strip_prefix(*short)?)));
        let url = match on_forge {
            Some((base, path)) => format!("{base}{}", path.trim_start_matches('~')),
            None if is_url || is_scp => place.to_owned(),
            None if is_owner_and_repository(place) => format!("https://github.com/{place}.git"),
            None if prefixed.is_some() => format!("https://{place}"),
            None => return None,
        };
        Some(Self { url, revision: pinned.map(|(_, revision)| revision.to_owned()).filter(|it| !it.is_empty()) })
    }

    /// The last part of its URL.
    pub fn name(&self) -> &str {
        self.url.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default().trim_end_matches(".git")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    pub name: String,
    /// A version, range or tag.
    pub release: String,
}

impl Package {
    pub fn new(name: &str, release: Option<&str>) -> Result<Self> {
        check_package_name(name)?;
        let release = release.unwrap_or("latest");
        // Anything else would be read by the package manager as a path, a URL or another package.
        ensure!(
            !release.starts_with('.')
                && release.chars().all(|c| c.is_ascii_alphanumeric() || ".-+^~<>=*| ".contains(c)),
            "`{release}` is not a version, range or tag"
        );
        Ok(Self { name: name.to_owned(), release: release.to_owned() })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Marketplace { plugin: String, marketplace: String },
    Npm(Package),
    Git(Repository),
    Folder(String),
}

impl Source {
    /// `marketplaces` are the names of those that were added.
    pub fn parse(text: &str, marketplaces: &[String]) -> Result<Self> {
        if is_path(text) {
            return Ok(Self::Folder(text.to_owned()));
        }
        let on_npm = text.strip_prefix("npm:");
        if let Some(repository) = Repository::parse(text).filter(|_| on_npm.is_none()) {
            return Ok(Self::Git(repository));
        }
        let spec = on_npm.unwrap_or(text);
        let Some((name, rest)) = spec.rsplit_once('@').filter(|(name, _)| !name.is_empty()) else {
            return Ok(Self::Npm(Package::new(spec, None)?));
        };
        if on_npm.is_none() && !name.starts_with('@') {
            let marketplace = rest.to_lowercase();
            if marketplaces.contains(&marketplace) {
                return Ok(Self::Marketplace { plugin: name.to_lowercase(), marketplace });
            }
            // A mistyped marketplace must not fetch a stranger's package of the same name.
            if rest.starts_with(char::is_alphabetic) && !RELEASE_TAGS.contains(&rest) {
                bail!(
                    "There is no marketplace `{rest}`. Add it with `omp marketplace add`, or write npm:{spec} for a tag on npm."
                );
            }
        }
        Ok(Self::Npm(Package::new(name, Some(rest))?))
    }
}

/// Splits `target[feature,feature]`.
pub fn split_features(text: &str) -> (&str, Option<Vec<String>>) {
    match text.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        Some((target, list)) => {
            (target, Some(list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()))
        }
        None => (text, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{prelude::*, test_runner::RngSeed};
    use std::path::{Component, Path};

    fn read(text: &str) -> String {
        match Source::parse(text, &["acme".to_owned()]) {
            Ok(Source::Marketplace { plugin, marketplace }) => format!("{plugin} in {marketplace}"),
            Ok(Source::Npm(package)) => format!("npm {} {}", package.name, package.release),
            Ok(Source::Git(git)) => format!("git {} {}", git.url, git.revision.as_deref().unwrap_or("HEAD")),
            Ok(Source::Folder(path)) => format!("folder {path}"),
            Err(_) => "refused".to_owned(),
        }
    }

    #[test]
    fn each_way_to_name_a_plugin_is_understood() {
        for (text, meaning) in [
            ("Lint@Acme", "lint in acme"),
            ("lint", "npm lint latest"),
            ("lint@^1.2", "npm lint ^1.2"),
            ("lint@next", "npm lint next"),
            ("npm:lint@acme", "npm lint acme"),
            ("@acme/lint", "npm @acme/lint latest"),
            ("npm:@acme/lint@1.0.0", "npm @acme/lint 1.0.0"),
            ("acme/lint#v1", "git https://github.com/acme/lint.git v1"),
            ("gitlab:acme/lint", "git https://gitlab.com/acme/lint HEAD"),
            ("git:example.com/acme/lint@v2", "git https://example.com/acme/lint v2"),
            ("git@example.com:acme/lint.git", "git git@example.com:acme/lint.git HEAD"),
            ("git+ssh://git@example.com/lint#fix/it", "git ssh://git@example.com/lint fix/it"),
            ("../lint", "folder ../lint"),
            ("lint@acne", "refused"),
            ("npm:lint@file:../x", "refused"),
            ("npm:--global", "refused"),
            ("", "refused"),
        ] {
            assert_eq!(read(text), meaning, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn an_accepted_name_stays_in_its_folder(name in "@?[-a./]{0,6}") {
            if check_package_name(&name).is_ok() || check_name(&name).is_ok() {
                prop_assert!(!name.is_empty());
                prop_assert!(Path::new(&name).components().all(|part| matches!(part, Component::Normal(_))));
            }
        }
    }
}
