mod archives;
#[path = "../../../omp-syntax/tests/it/bench.rs"]
mod bench;
mod conflicts;
mod converted;
mod notebooks;
mod sqlite;

use std::io::{Cursor, Write};
use zip::{ZipWriter, write::SimpleFileOptions};

fn project() -> bench::Bench {
    let options = omp_tools::Options { readers: omp_documents::readers(), ..omp_tools::Options::default() };
    bench::Bench::with(options, Vec::new())
}

fn zipped(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}
