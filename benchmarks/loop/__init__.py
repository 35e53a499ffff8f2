"""The loop, measured on simulated judges whose faults are known. See docs/benchmarks.md."""
