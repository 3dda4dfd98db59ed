#include "client/daemon/ir.h"

#include "client/daemon/daemon.h"

bool daemon_read_ir(const Track__Selection *selection, const char *variant, const char *stage,
                    buffer_t *text, failure_t *failure)
{
    Track__Request request = request_named("show");
    request.selection = (Track__Selection *)selection;
    request.stage = (char *)stage;
    request.operands = (char **)&variant;
    request.n_operands = 1;
    table_t pieces = {0};
    bool answered = daemon_ask(&request, PATIENCE_S, &pieces, failure);
    for (size_t row = 0; answered && row < table_rows(&pieces); row++) {
        buffer_append_text(text, table_text(&pieces, row, "text"));
    }
    require_memory(!text->failed);
    table_free(&pieces);
    return answered;
}
