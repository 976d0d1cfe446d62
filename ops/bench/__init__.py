"""The benchmarks, a module each. docs/dev/benchmarks.md has their methods and figures."""
