//! The vocabulary that every omp crate shares.
