#include "shim/record/parameters.h"

#include <string.h>

size_t parameters_parse(const char *list, parameter_t parameters[PARAMETERS_MAX])
{
    size_t count = 0;
    size_t integers = 0;
    while (list && count < PARAMETERS_MAX && integers < ARGUMENTS_MAX) {
        size_t length = strcspn(list, ",");
        if (length < sizeof "p8 " || length > PARAMETER_NAME_MAX || !strchr("1248", list[1])) {
            break;
        }
        parameters[count] = (parameter_t){.name = list + strlen("p8 "),
                                          .name_length = (uint8_t)(length - strlen("p8 ")),
                                          .size = (uint8_t)(list[1] - '0'),
                                          .is_integer = list[0] != 'p',
                                          .is_signed = list[0] == 'i'};
        integers += parameters[count++].is_integer;
        list = list[length] ? list + length + 1 : NULL;
    }
    return count;
}

int64_t parameter_read(const parameter_t *parameter, const void *bytes)
{
    uint64_t value = 0;
    memcpy(&value, bytes, parameter->size);
    uint64_t sign = parameter->is_signed ? UINT64_C(1) << (8 * parameter->size - 1) : 0;
    return (int64_t)((value ^ sign) - sign);
}
