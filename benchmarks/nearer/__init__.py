"""Does calibrating bring two real judges nearer to people? See docs/benchmarks.md."""
