#include "proto/capabilities.h"

#include <string.h>

/* The names are on the wire, and never change. The index is the capability's bit. */
static const struct {
    const char *name;
    const char *meaning;
    /* Counts the records that need it, and with `remove` takes that part out of them. */
    size_t (*find)(Track__Batch *batch, bool remove);
} CAPABILITIES[] = {
    {"report-unknown", NULL, NULL},
};
_Static_assert(ALL_CAPABILITIES == (1 << COUNT_OF(CAPABILITIES)) - 1, "each has a row");

void frame_append_welcome(buffer_t *out)
{
    char *names[COUNT_OF(CAPABILITIES)];
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        names[i] = (char *)CAPABILITIES[i].name;
    }
    Track__Welcome welcome = TRACK__WELCOME__INIT;
    welcome.protocol = PROTOCOL_VERSION;
    welcome.version = TRACKD_VERSION;
    welcome.n_capabilities = COUNT_OF(names);
    welcome.capabilities = names;
    Track__Frame frame = TRACK__FRAME__INIT;
    frame.body_case = TRACK__FRAME__BODY_WELCOME;
    frame.welcome = &welcome;
    frame_append(out, &frame);
}

capabilities_t capabilities_of(const Track__Welcome *welcome)
{
    capabilities_t found = 0;
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        for (size_t j = 0; j < welcome->n_capabilities; j++) {
            found |= (unsigned)(strcmp(welcome->capabilities[j], CAPABILITIES[i].name) == 0) << i;
        }
    }
    return found;
}

capabilities_t batch_needs(const Track__Batch *batch)
{
    capabilities_t needed = 0;
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        if (CAPABILITIES[i].find && CAPABILITIES[i].find((Track__Batch *)batch, false) > 0) {
            needed |= 1U << i;
        }
    }
    return needed;
}

size_t batch_leave_out(Track__Batch *batch, capabilities_t lacking)
{
    size_t records = 0;
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        if (CAPABILITIES[i].find && lacking & 1U << i) {
            records += CAPABILITIES[i].find(batch, true);
        }
    }
    return records;
}

void capabilities_describe(capabilities_t capabilities, buffer_t *out)
{
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(CAPABILITIES); i++) {
        if (CAPABILITIES[i].meaning && capabilities & 1U << i) {
            buffer_printf(out, "%s%s", separator, CAPABILITIES[i].meaning);
            separator = ", ";
        }
    }
}

// NOLINTNEXTLINE(misc-no-recursion): no message contains itself
size_t count_unknown_fields(const ProtobufCMessage *message, const char **where)
{
    size_t unknown = message->n_unknown_fields;
    if (unknown > 0) {
        *where = message->descriptor->short_name;
    }
    const char *bytes = (const char *)message;
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->type != PROTOBUF_C_TYPE_MESSAGE) {
            continue;
        }
        ProtobufCMessage *const *items = (const void *)(bytes + field->offset);
        size_t count = *items != NULL;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            count = *(const size_t *)(bytes + field->quantifier_offset);
            items = (const void *)*items;
        } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
            count = *(const uint32_t *)(bytes + field->quantifier_offset) == field->id;
        }
        for (size_t j = 0; j < count; j++) {
            unknown += count_unknown_fields(items[j], unknown ? &(const char *){NULL} : where);
        }
    }
    return unknown;
}
