//! Releases that the scripts in `packaging/` make of a stand-in for omp, served on loopback, installed and updated.

use super::{Args, release::Releases};
use omp_testkit::{Project, Reply};

const PACKAGING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../packaging");
const TARGET: &str = env!("OMP_TARGET");
const ARCHIVE: &str = concat!("omp-", env!("OMP_TARGET"), ".tar.gz");

struct Publisher {
    project: Project,
    key: String,
}

impl Publisher {
    fn new() -> Self {
        let project = Project::new("");
        let key = project.shell(
            "openssl genpkey -algorithm ed25519 -out key.pem
             openssl pkey -in key.pem -pubout -outform DER | tail -c 32 | openssl base64",
        );
        Self { project, key: key.trim().to_owned() }
    }

    /// Publishes a program that answers `--version` by running `answer`.
    fn publish_program(&self, version: &str, answer: &str) {
        let program = format!("#!/bin/sh\ncase $1 in --version) {answer} ;; *) echo \"$* {version}\" ;; esac\n");
        self.project.write("built/omp", &program);
        self.project.write("built/omp-stt", &program);
        self.project.shell(&format!(
            "export OMP_RELEASE_URL={} OMP_RELEASE_KEY={}
             '{PACKAGING}/package.sh' built/omp {TARGET} dist
             '{PACKAGING}/describe.sh' {version} dist key.pem",
            self.project.model.url(),
            self.key
        ));
        for name in ["manifest.json", "manifest.json.sig"] {
            self.offer(&format!("/latest/download/{name}"), name);
        }
        self.offer(&format!("/download/v{version}/{ARCHIVE}"), ARCHIVE);
    }

    fn publish(&self, version: &str) {
        self.publish_program(version, &format!("echo omp {version}"));
    }

    /// Serves a file of `dist` as it is now, through a redirect as GitHub does.
    fn offer(&self, path: &str, name: &str) {
        let (store, content) = (format!("/store{path}"), std::fs::read(self.project.dir.join("dist").join(name)));
        let (redirect, file) = (Reply::status(302, "").header("location", &store), Reply::raw([content.unwrap()]));
        self.project.model.route(path, move |_| redirect.clone()).route(&store, move |_| file.clone());
    }

    /// What the installer says, and its exit code.
    fn install(&self, flags: &str) -> String {
        self.project.shell(&format!("set +e; sh -s -- {flags} <dist/install.sh 2>&1; echo \"exit $?\""))
    }

    fn with_omp_installed(version: &str) -> Self {
        let publisher = Self::new();
        publisher.publish(version);
        assert!(publisher.install("").ends_with("exit 0\n"));
        publisher
    }

    /// The installed omp's version, and all that lies beside it.
    fn installed(&self) -> String {
        self.project.shell("cd ~/.local/bin; echo $(./omp --version) $(ls -A)").trim().to_owned()
    }

    async fn update(&self, current: &str, args: Args) -> String {
        let releases = Releases { url: &self.project.model.url(), key: &self.key, target: TARGET };
        let done = releases.update(&self.project.home.join(".local/bin/omp"), current, args).await;
        done.unwrap_or_else(|error| format!("error: {error:#}"))
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in: {text}");
}

#[test]
fn the_installer_puts_each_file_in_its_place_and_minds_the_path() {
    let mut publisher = Publisher::new();
    publisher.publish("1.0.0");
    assert_has(&publisher.install(""), ".local/bin is not on PATH");
    assert_eq!(publisher.installed(), "omp 1.0.0 omp omp-stt");
    let files = "man/man1/omp.1 bash-completion/completions/omp zsh/site-functions/_omp fish/*/omp.fish";
    let shared = publisher.project.shell(&format!("cd ~/.local/share; cat {files}; grep -c ^MIT doc/omp/LICENSE"));
    assert_eq!(shared, "man 1.0.0\ncompletions bash 1.0.0\ncompletions zsh 1.0.0\ncompletions fish 1.0.0\n1\n");

    let (home, dir) = (publisher.project.home.display(), publisher.project.dir.display());
    let path = format!("{home}/.local/bin:{dir}/my tools/bin:{}", std::env::var("PATH").unwrap());
    publisher.project.set_env("PATH", Some(&path));
    publisher.publish("1.1.0");
    assert_has(&publisher.install("--prefix 'my tools' --from dist"), ".local/bin/omp comes before it on PATH");
    assert!(publisher.install("").ends_with(".local/bin/omp.\nexit 0\n"));
    assert_eq!(publisher.installed(), "omp 1.1.0 omp omp-stt");
}

#[test]
fn the_installer_keeps_another_omp_and_refuses_a_damaged_archive() {
    let publisher = Publisher::new();
    publisher.publish("1.0.0");
    publisher.project.write(publisher.project.home.join(".local/bin/omp"), "#!/bin/sh\necho omp/18.2.3\n");
    publisher.project.shell("chmod +x ~/.local/bin/omp; mkdir damaged; cp dist/*.gz damaged; echo | tee -a damaged/*");
    assert_has(&publisher.install(""), "is another program");
    assert_has(&publisher.install("--force --from damaged"), "wrong checksum. Nothing was installed.\nexit 1");
    assert_eq!(publisher.installed(), "omp/18.2.3 omp");

    assert_has(&publisher.install("--force"), "exit 0");
    assert_eq!(publisher.installed(), "omp 1.0.0 omp omp-stt omp.old");
    assert_eq!(publisher.project.shell("~/.local/bin/omp.old"), "omp/18.2.3\n");
}

#[tokio::test]
async fn an_update_goes_only_forward_and_renews_what_was_installed() {
    let publisher = Publisher::with_omp_installed("1.9.0");
    let (plain, check, force) =
        (Args::default(), Args { check: true, ..Args::default() }, Args { force: true, ..Args::default() });
    assert_eq!(publisher.update("1.9.0", plain).await, "omp 1.9.0 is up to date.");
    assert_eq!(publisher.update("1.9.0", force).await, "Updated omp from 1.9.0 to 1.9.0.");
    publisher.publish("1.8.0");
    assert_has(&publisher.update("1.9.0", force).await, "is newer than the latest release");
    publisher.publish("1.10.0");
    assert_eq!(publisher.update("1.9.0", check).await, "omp 1.10.0 is available; this is 1.9.0.");
    assert_eq!(publisher.installed(), "omp 1.9.0 omp omp-stt");

    publisher.project.shell("rm -r ~/.local/share/fish");
    assert_eq!(publisher.update("1.9.0", plain).await, "Updated omp from 1.9.0 to 1.10.0.");
    assert_eq!(publisher.installed(), "omp 1.10.0 omp omp-stt");
    let others = publisher.project.shell("cd ~/.local; bin/omp-stt engine; cat share/man/man1/omp.1; echo $(ls share)");
    assert_eq!(others, "engine 1.10.0\nman 1.10.0\nbash-completion doc man zsh\n");
}

#[tokio::test]
async fn a_release_that_fails_a_check_leaves_the_old_binary() {
    let publisher = Publisher::with_omp_installed("1.0.0");
    let refused = async |reason: &str| {
        let said = publisher.update("1.0.0", Args::default()).await;
        assert!(said.starts_with("error: ") && said.contains(reason), "{said}");
        assert_eq!(publisher.installed(), "omp 1.0.0 omp omp-stt");
    };
    publisher.publish_program("2.0.0", "echo omp/2.0.0");
    refused("calls itself `omp/2.0.0`").await;
    publisher.publish_program("2.0.0", "exit 3");
    refused("does not run here").await;

    publisher.publish("2.0.0");
    let archive = format!("/download/v2.0.0/{ARCHIVE}");
    publisher.offer(&archive, "install.sh");
    refused("wrong checksum").await;
    publisher.project.model.route(&archive, |_| Reply::raw(["half", "rest"]).cut_after("half"));
    refused("Cannot download").await;

    let rewrite = |edit: &str, key: &str| {
        publisher.project.shell(&format!(
            "cd dist; sed -i.old '{edit}' manifest.json
             openssl pkeyutl -sign -rawin -inkey ../{key} -in manifest.json -out manifest.json.sig"
        ));
        publisher.offer("/latest/download/manifest.json", "manifest.json");
        publisher.offer("/latest/download/manifest.json.sig", "manifest.json.sig");
    };
    rewrite(&format!("s/{TARGET}/other-target/"), "key.pem");
    refused("has no build for").await;
    rewrite("s/omp/other/", "key.pem");
    refused("is of other, not of omp").await;
    publisher.publish("2.0.0");
    publisher.project.shell("openssl genpkey -algorithm ed25519 -out stranger.pem");
    rewrite("", "stranger.pem");
    refused("is not signed with this build's key").await;
}

#[test]
fn a_release_is_not_signed_with_a_key_that_its_binaries_would_refuse() {
    let publisher = Publisher::new();
    let sign = format!("OMP_RELEASE_URL=x OMP_RELEASE_KEY=other '{PACKAGING}/describe.sh' 1.0.0 dist key.pem");
    assert_has(&publisher.project.shell(&format!("! {sign} 2>&1")), "does not belong to key.pem");
}
