"""A Triton backend in the shape of Intel's, which is not on PyPI. An entry point names it."""
