//! Lists the manual's pages, for `omp://`.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    let docs = Path::new("../../docs").canonicalize()?;
    println!("cargo::rerun-if-changed={}", docs.display());
    let mut pages = Vec::new();
    for entry in fs::read_dir(&docs)?.chain(fs::read_dir(docs.join("reference"))?) {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "md") {
            let name = path.strip_prefix(&docs).map_err(io::Error::other)?.with_extension("");
            pages.push(format!("({name:?}, include_str!({path:?}))"));
        }
    }
    pages.sort();
    let out = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&out).join("pages.rs"), format!("&[{}]", pages.join(",")))
}
