#include "daemon/model/launch_rows.h"

void launch_row_resolve(definitions_t *definitions, launch_row_t *row)
{
    static const Track__Row UNDEFINED = TRACK__ROW__INIT;
    row->row = row->stored->row ? row->stored->row : &UNDEFINED;
    row->definitions = definitions;
    row->kind = row_kind(row->row);
    row->label = definitions_label(definitions, row->row->label);
    row->kernel = row->kind->is_replay ? definitions_graph(definitions, row->row->graph)
                                       : definitions_function(definitions, row->row->function);
    row->device = definitions_device(definitions, row->row->device);
}

bool launch_rows_next(definitions_t *definitions, scan_t *scan, launch_row_t *row)
{
    do {
        row->stored = store_read_next(definitions->reader->transaction, scan, &definitions->arena);
    } while (row->stored && (row->stored->launches == 0 || !row_kind(row->stored->row)->name));
    if (row->stored) {
        row->number = (uint32_t)scan->key.number;
        launch_row_resolve(definitions, row);
    }
    return row->stored != NULL;
}
