"""Go, Rust, C++ and Java projects."""

PROJECTS = []
