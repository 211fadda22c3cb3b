//! Lays the release binary out so that start-up touches few pages of it; see docs/performance.md.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=function-order.ld");
    let variable = |name| env::var(name).unwrap_or_default();
    // `omp update` asks for the release of the same target.
    println!("cargo::rustc-env=OMP_TARGET={}", variable("TARGET"));
    // The script is written for the linker that Rust brings on this target.
    let own_linker = variable("TARGET") == "x86_64-unknown-linux-gnu"
        && variable("RUSTC_LINKER").is_empty()
        && !variable("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if own_linker && variable("PROFILE") == "release" {
        println!("cargo::rustc-link-arg-bins=-T{}/function-order.ld", variable("CARGO_MANIFEST_DIR"));
        // A position-independent binary would apply 130,000 relocations at each start. A static build must also pass
        // `-C relocation-model=static`, as packaging/build.sh does, or it links and then crashes at once.
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
