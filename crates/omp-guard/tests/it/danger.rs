use crate::{assert_all, lines, parse};
use omp_guard::Place;
use std::{fs, path::PathBuf};

/// A home folder with a project in it, all inside a temporary folder.
struct Machine {
    _top: tempfile::TempDir,
    home: PathBuf,
    project: PathBuf,
}

impl Machine {
    fn new() -> Self {
        let top = tempfile::tempdir().unwrap();
        let home = top.path().canonicalize().unwrap().join("home");
        for folder in ["documents", "project/.git", "project/src", "project/vendor/lib/.git"] {
            fs::create_dir_all(home.join(folder)).unwrap();
        }
        let project = home.join("project");
        std::os::unix::fs::symlink("../documents", project.join("documents-link")).unwrap();
        Self { _top: top, home, project }
    }

    fn with_place<T>(&self, judge: impl FnOnce(&Place<'_>) -> T) -> T {
        let env = |name: &str| (name == "TMPDIR").then(|| "/var/tmp".to_owned());
        judge(&Place { cwd: &self.project, home: &self.home, roots: std::slice::from_ref(&self.project), env: &env })
    }

    fn danger(&self, text: &str) -> Option<String> {
        self.with_place(|place| parse(text).danger(place))
    }
}

#[test]
fn ordinary_commands_never_ask() {
    let (machine, ordinary) = (Machine::new(), include_str!("ordinary.txt"));
    assert!(lines(ordinary).count() >= 200);
    assert_all(ordinary, |line| machine.danger(line).is_none());
}

#[test]
fn commands_that_destroy_what_undo_lacks_ask() {
    let machine = Machine::new();
    let dangerous = r#"
        rm -rf /
        rm -rf /*
        rm -rf ~
        rm -rf "$HOME"
        rm -rf ${HOME}/documents
        rm -f ~/*
        rm -rf ~/..
        rm -rf /tmp
        rm --recursive --force /opt/data
        rm /opt/data --rec
        /bin/rm -R ../documents
        \rm -r {build,../documents}
        rm -rf .
        rm -rf ../project
        rm -rf .git
        rm -rf .*
        rm -rf .git/objects
        rm .git/index
        rm -rf vendor/lib
        rm -rf documents-link/
        rm -rf documents-link/*
        rm -rf $UNSET/build
        rm -rf "$(cat list)"
        cd .. && rm -rf documents
        cd; rm -rf documents
        cd /tmp/not-there/a; rm -rf ../documents
        cd "$UNSET" && rm -rf build
        d=~; rm -rf $d
        d="build /opt/data"; rm -rf $d
        d=/opt/data; if true; then d=build; fi; rm -rf $d
        d=build; read d; rm -rf $d
        for d in build ~; do rm -rf "$d"; done
        x=rm; $x -rf ~
        true && (echo | rm -rf ~)
        ( (rm -rf ~) )
        echo $(rm -rf ~)
        echo "`rm -rf ~`"
        echo ${x:=$(rm -rf ~)}
        cat <(rm -rf ~)
        f() { rm -rf ~; }; f
        bash -lc 'rm -rf ~'
        bash <<< 'rm -rf ~'
        eval "rm -rf ~"
        trap 'rm -rf ~' EXIT
        sudo -u root env A=b timeout -s KILL 5 nice -n 5 nohup rm -rf /opt/data
        env -C / rm -rf opt
        ls | xargs rm -rf
        find ~ -name '*.txt' -delete
        find . -delete
        find . -name .git -exec rm -rf {} +
        find /opt -type f | xargs rm
        find /opt -exec sh -c 'rm -rf {}' \;
        rsync -a --delete empty/ ~/documents/
        rsync -a --delete dist/ host:/srv/www/
        shred -u ~/documents/key
        dd if=image of=/dev/sda
        cat image > /dev/nvme0n1
        mkfs.ext4 /dev/sdb1
        wipefs -a /dev/sdb
        zpool destroy tank
        git push --force
        git push -uf origin main
        git -C src push --force-with-lease
        git push origin +main
        git push origin :feature
        git push origin --delete feature
        git reflog expire --expire=now --all
        git gc --prune=now
        git stash clear
        git clean -ffd
        git -C ~/documents reset --hard
    "#;
    assert_all(dangerous, |line| machine.danger(line).is_some());
    assert!(machine.danger("sh <<'END'\nrm -rf ~\nEND\n").is_some());
    assert_eq!(machine.danger("cat > clean.sh <<'END'\nrm -rf ~\nEND\n"), None);
}

#[test]
fn cleaning_ignored_files_asks_only_if_undo_lacks_them() {
    let machine = Machine::new();
    let project = &machine.project;
    fs::remove_dir_all(project.join("vendor")).unwrap();
    assert!(omp_core::process::git(project).args(["init", "-q"]).status().unwrap().success());
    let write = |path: &str, text: &str| omp_core::fs::write_atomic(&project.join(path), text.as_bytes()).unwrap();
    write(".gitignore", "target/\ndata/\n.env\n");
    write("target/app", "x");
    write(".env", "x");
    assert_eq!(machine.danger("git clean -fdx"), None);
    write("data/users.db", "x");
    assert!(machine.danger("git clean -fdx").unwrap().contains("data/"));
    assert_eq!(machine.danger("git clean -fd"), None);

    fs::create_dir_all(project.join("work/data")).unwrap();
    write("work/notes.md", "x");
    (0..5001).for_each(|nth| fs::write(project.join(format!("work/data/{nth}")), "").unwrap());
    assert_all("rm -r work/data\nrm -r work", |line| machine.danger(line).is_some());
    fs::rename(project.join("work/data"), project.join("work/kept")).unwrap();
    assert_eq!(machine.danger("rm -r work"), None);
}

#[test]
fn written_paths_are_resolved() {
    let machine = Machine::new();
    let settings = machine.home.join("documents/config.yml");
    let writes =
        |line: &str| machine.with_place(|place| parse(line).targets(place)).iter().any(|it| it.real == settings);
    let writing = r#"
        echo x >> ~/documents/config.yml
        { echo x; } > documents-link/config.yml
        cd ~/documents && echo x | sudo tee -a config.yml
        cp config.yml ../documents
        mv ~/documents/config.yml .
        sed -i -e s/a/b/ "$HOME/documents/config.yml"
        f=~/documents/config.yml; rm $f
        dd of=$HOME/documents/config.yml
    "#;
    assert_all(writing, writes);
    assert_all("cp ~/documents/config.yml .\nsed s/a/b/ ~/documents/config.yml > out", |line| !writes(line));
}
