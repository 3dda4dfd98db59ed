/* The probe's Python files, as strings. */
.macro embed name, file
    .globl \name
    .hidden \name
    .type \name, %object
\name:
    .incbin "\file"
    .byte 0
    .size \name, . - \name
.endm

    .section .rodata
    embed probe_bootstrap_py, "shim/triton/bootstrap.py"
    embed probe_wire_py, "shim/triton/_track_probe/wire.py"
    embed probe_values_py, "shim/triton/_track_probe/values.py"
    embed probe_compiles_py, "shim/triton/_track_probe/compiles.py"
    embed probe_loads_py, "shim/triton/_track_probe/loads.py"

    .section .note.GNU-stack, "", %progbits
