//! Compiles the one file of C, if it is wanted.

fn main() {
    println!("cargo:rerun-if-changed=src/reduce/wide.c");
    #[cfg(feature = "wide-floats")]
    cc::Build::new().file("src/reduce/wide.c").flags(["-fvisibility=hidden", "-ffp-contract=off"]).compile("wide");
}
