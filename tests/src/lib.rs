//! Black-box tests, the cluster harness and the benchmark.
