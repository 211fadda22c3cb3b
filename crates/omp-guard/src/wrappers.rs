//! Finds the commands that other commands run.

use crate::{
    arguments::{Arguments, split_leading},
    parse::Builder,
    script::{Command, Part, Role, Scope, Step, Word, join, listed},
};
use anyhow::Result;

/// A program that runs the rest of its words: its options with values, and how many operands precede the command.
fn wrapper(name: &str) -> Option<(Role, &'static str, usize)> {
    Some(match name {
        "command" | "builtin" | "nohup" | "setsid" | "busybox" => (Role::Transparent, "", 0),
        "exec" => (Role::Transparent, "-a", 0),
        "nice" => (Role::Transparent, "-n --adjustment", 0),
        "ionice" => (Role::Transparent, "-c -n --class --classdata", 0),
        "stdbuf" => (Role::Transparent, "-i -o -e", 0),
        "timeout" => (Role::Transparent, "-k -s --kill-after --signal", 1),
        "env" => (Role::Transparent, "-u -C -S --unset --chdir --split-string", 0),
        "time" => (Role::Wrapper, "-f -o --format --output", 0),
        "flock" => (Role::Wrapper, "-w -E --timeout", 1),
        "watch" => (Role::Wrapper, "-n --interval", 0),
        "sudo" | "doas" => (Role::Wrapper, "-u -g -p -C -D -R -T -U --user --group --prompt --chdir", 0),
        "xargs" => (Role::Wrapper, "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs", 0),
        _ => return None,
    })
}

impl Builder {
    /// Adds `command` and whatever it runs. `input` is its here-document.
    pub fn run(&mut self, command: Command, input: Option<&str>) -> Result<()> {
        let piped = self.piped.take();
        let index = self.steps.len();
        self.steps.push(Step::Run(command.clone()));
        let arguments = command.arguments();
        let role = match command.name() {
            "sh" | "bash" | "zsh" | "dash" | "ksh" | "su" => self.shell(&command, input)?,
            "eval" => self.source(&join(arguments)).map(|()| Role::Wrapper)?,
            "trap" if arguments.len() > 1 => {
                self.scoped(Scope::Subshell, |this| this.source(&arguments[0].text)).map(|()| Role::Wrapper)?
            }
            "find" => self.find(arguments)?,
            "read" | "unset" | "mapfile" | "readarray" | "getopts" => {
                self.steps.extend(arguments.iter().map(|name| Step::Set(name.text.clone(), Word::unknown())));
                Role::Plain
            }
            _ => self.wrapped(&command, piped, input)?,
        };
        if let Step::Run(added) = &mut self.steps[index] {
            added.role = role;
        }
        Ok(())
    }

    fn wrapped(&mut self, outer: &Command, piped: Option<Word>, input: Option<&str>) -> Result<Role> {
        let name = outer.name();
        let Some((role, valued, skipped)) = wrapper(name) else { return Ok(Role::Plain) };
        let (options, rest) = split_leading(outer.arguments(), valued);
        let mut rest = rest.get(skipped..).unwrap_or_default();
        if name == "env"
            && let Some(line) = options.values("-S --split-string").first()
        {
            self.scoped(Scope::Subshell, |this| this.source(&format!("{} {}", line.text, join(rest))))?;
            return Ok(Role::Wrapper);
        }
        let mut inner = Command { checked: outer.checked, ..Command::default() };
        while let Some((variable, _)) = rest.first().and_then(|word| word.text.split_once('=')) {
            inner.assignments.push((variable.to_owned(), rest[0].after(variable.len() + 1)));
            rest = &rest[1..];
        }
        if rest.is_empty() || (name == "command" && options.has("vV", "")) {
            return Ok(Role::Plain);
        }
        // An expansion among the wrapper's own words could split into another command.
        let own = &outer.words[..outer.words.len() - rest.len()];
        let role = if own.iter().all(Word::is_literal) { role } else { Role::Wrapper };
        inner.words = rest.to_vec();
        if name == "xargs" {
            let item = piped.filter(|_| !options.has("a", "arg-file")).unwrap_or_else(Word::unknown);
            match options.values("-I").first() {
                Some(mark) => inner.words = fill(rest, &mark.text, &item),
                None if options.has("i", "replace") => inner.words = fill(rest, "{}", &item),
                None => inner.words.push(item),
            }
        }
        if listed("command builtin", name) {
            // These two run `cd` in the shell itself.
            self.nested(|this| this.run(inner, input))?;
            return Ok(role);
        }
        let folder = options.values(if name == "env" { "-C --chdir" } else { "-D --chdir" });
        self.scoped(Scope::Subshell, |this| {
            this.set_all(&outer.assignments);
            if !folder.is_empty() {
                this.steps.push(Step::Set("PWD".to_owned(), Word::unknown()));
            }
            this.nested(|this| this.run(inner, input))
        })?;
        Ok(role)
    }

    fn shell(&mut self, command: &Command, input: Option<&str>) -> Result<Role> {
        let (options, rest) = split_leading(command.arguments(), "-o -O --rcfile --init-file");
        let by_su = Arguments::new(command.arguments(), "-c --command").values("-c --command");
        let (text, parameters) = match (rest, input) {
            _ if command.name() == "su" => (by_su.first().map(|word| word.text.as_str()), &rest[..0]),
            ([text, parameters @ ..], _) if options.has("c", "") => (Some(text.text.as_str()), parameters),
            _ if rest.is_empty() || options.has("s", "") => (input, &rest[..0]),
            _ => (None, rest),
        };
        let Some(text) = text else { return Ok(Role::Plain) };
        // Where `find` or `xargs` pastes a path into the text, any expansion that is not known can stand for it.
        let pasted = rest.first().is_some_and(|word| word.parts.iter().any(|part| matches!(part, Part::OneOf(_))));
        let text = if pasted { text.replace("{}", "$?") } else { text.to_owned() };
        self.scoped(Scope::Subshell, |this| {
            this.set_all(&command.assignments);
            let numbered = parameters.iter().enumerate();
            this.steps.extend(numbered.map(|(number, value)| Step::Set(number.to_string(), value.clone())));
            this.source(&text)
        })?;
        Ok(Role::Wrapper)
    }

    fn find(&mut self, arguments: &[Word]) -> Result<Role> {
        let found = found_by(arguments);
        let mut role = Role::Plain;
        for action in arguments.split(|word| listed("; +", &word.text)) {
            let Some(start) = action.iter().position(is_exec) else { continue };
            let inner = Command { words: fill(&action[start + 1..], "{}", &found), ..Command::default() };
            self.scoped(Scope::Subshell, |this| this.nested(|this| this.run(inner, None)))?;
            role = Role::Wrapper;
        }
        self.piped = (role == Role::Plain).then_some(found);
        Ok(role)
    }
}

fn is_exec(word: &Word) -> bool {
    listed("-exec -execdir -ok -okdir", &word.text)
}

/// `words` with `item` in place of `mark`.
fn fill(words: &[Word], mark: &str, item: &Word) -> Vec<Word> {
    let fill = |word: &Word| {
        let Some((before, after)) = word.text.split_once(mark).filter(|_| word.is_literal()) else {
            return word.clone();
        };
        let parts = vec![Part::Text(before.to_owned()), Part::OneOf(vec![item.clone()]), Part::Text(after.to_owned())];
        Word { text: word.text.clone(), parts }
    };
    words.iter().map(fill).collect()
}

/// Paths that stand for what `find` finds: names below its starting points, or with no test all of them.
pub fn found_by(arguments: &[Word]) -> Word {
    let arguments = &arguments[arguments.iter().take_while(|word| listed("-H -L -P -E", &word.text)).count()..];
    let starts = arguments.iter().take_while(|word| !word.text.starts_with(['-', '(', '!'])).count();
    let (starts, tests) = arguments.split_at(starts);
    let tests = &tests[..tests.iter().position(is_exec).unwrap_or(tests.len())];
    let mut endings = Vec::new();
    for (index, test) in tests.iter().enumerate() {
        let negated = index > 0 && listed("! -not", &tests[index - 1].text);
        let value = tests.get(index + 1).map_or("", |word| word.text.as_str());
        let pruned = tests.get(index + 2).is_some_and(|word| word.text == "-prune")
            && tests.get(index + 3).is_some_and(|word| word.text == "-o");
        let selects = listed("-name -iname -path -ipath -regex -empty -size -mtime -mmin -newer", &test.text);
        if listed("-name -iname", &test.text) && !negated && !pruned {
            endings.push(format!("/{value}"));
        } else if selects && (!negated || value.contains(".git")) {
            endings.push("/*".to_owned());
        }
    }
    if endings.is_empty() {
        endings.push(String::new());
    }
    let starts = if starts.is_empty() { vec![Word::literal(".")] } else { starts.to_vec() };
    let endings = endings.iter().map(|ending| Word::literal(ending)).collect();
    Word { text: "{}".to_owned(), parts: vec![Part::OneOf(starts), Part::OneOf(endings)] }
}
