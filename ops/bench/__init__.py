"""The benchmarks, one module each. docs/dev/benchmarks.md has their methods and figures."""
