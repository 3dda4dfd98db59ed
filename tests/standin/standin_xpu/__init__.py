"""A Triton backend in the shape of Intel's, whose own is not on PyPI. Triton finds it by an entry point."""
