#include "shim/gpu/cuda/arguments.h"

#include "shim/host/problems.h"
#include "shim/record/functions.h"

enum { KNOWN = 1, IS_KERNEL = 2, COUNT_SHIFT = 2, COUNT_MAX = 1 << 15 };

bool arguments_place(CUfunction handle, parameter_layout_t layout, size_t index, size_t *offset,
                     size_t *size)
{
    return (layout.is_kernel
                ? DRIVER(cuKernelGetParamInfo, handle, index, offset, size)
                : DRIVER(cuFuncGetParamInfo, handle, index, offset, size)) == CUDA_SUCCESS;
}

/* The count is where the driver's answers end. A call that fails takes 2 us, so it is remembered.
 */
bool arguments_layout(CUfunction handle, parameter_layout_t *layout)
{
    uint32_t known = functions_parameter_layout(handle);
    *layout = (parameter_layout_t){known >> COUNT_SHIFT, known & IS_KERNEL};
    if (known || !driver.cuFuncGetParamInfo) {
        return known;
    }
    const char *name;
    layout->is_kernel = DRIVER(cuFuncGetName, &name, handle) != CUDA_SUCCESS;
    size_t unused;
    while (layout->count < COUNT_MAX &&
           arguments_place(handle, *layout, layout->count, &unused, &unused)) {
        layout->count++;
    }
    functions_set_parameter_layout(handle, (uint32_t)layout->count << COUNT_SHIFT |
                                               (layout->is_kernel ? IS_KERNEL : 0) | KNOWN);
    return true;
}

uint32_t arguments_size(CUfunction handle)
{
    parameter_layout_t layout;
    size_t offset;
    size_t size;
    return arguments_layout(handle, &layout) && layout.count > 0 &&
                   arguments_place(handle, layout, layout.count - 1, &offset, &size)
               ? (uint32_t)(offset + size)
               : 0;
}

/* Reading by a wrong list could read past an argument. */
static bool agrees_with_driver(CUfunction handle, const parameter_t *parameters, size_t count)
{
    parameter_layout_t layout;
    bool agrees = arguments_layout(handle, &layout) && count <= layout.count;
    for (size_t i = 0, offset, size; agrees && i < count; i++) {
        agrees = arguments_place(handle, layout, i, &offset, &size) && size == parameters[i].size;
    }
    return agrees;
}

void arguments_capture(sample_t *sample, CUfunction handle, void *const *values)
{
    const function_t *function = functions_find(handle);
    parameter_t parameters[PARAMETERS_MAX];
    size_t count = parameters_parse(function ? function->parameters : NULL, parameters);
    if (count > 0 && (!values || !agrees_with_driver(handle, parameters, count))) {
        problem_count(PROBLEM_CAPTURE_SKIPPED, 1,
                      driver.cuFuncGetParamInfo
                          ? "arguments: a kernel's parameters are not those of its signature"
                          : "arguments: the driver lacks cuFuncGetParamInfo");
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (parameters[i].is_integer) {
            sample->arguments[sample->argument_count++] = parameter_read(&parameters[i], values[i]);
        }
    }
}
