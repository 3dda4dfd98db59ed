/* A library that is linked to the driver, to be loaded with RTLD_LOCAL as Python loads extensions.
 */
#include <cuda.h>
#include <dlfcn.h>

int plugin_marker;

CUresult plugin_launch(CUfunction function)
{
    return cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL);
}

/* It is found only if dlsym sees this library as its caller. */
int plugin_finds_itself(void)
{
    return dlsym(RTLD_DEFAULT, "plugin_marker") == &plugin_marker;
}
