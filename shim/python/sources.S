/* The Python files that all probes share, and torch.distributed's probe. */
#include "shim/python/modules.inc"

    begin probes_bootstrap_py
    .incbin "shim/python/bootstrap.py"
    .byte 0

    begin shared_modules
    modules python, wire, stacks

    begin distributed_modules
    modules python, distributed
