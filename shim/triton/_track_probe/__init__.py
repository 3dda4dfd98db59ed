"""The Triton probe. The shim holds these files, and bootstrap.py makes modules of them."""
