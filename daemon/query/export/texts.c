/* One piece of an IR or a source: the operand is its digest, and the selection names its owner.
 * It is unknown if it never reached the store. */
#include "daemon/store/texts.h"

#include "daemon/query/export/requests.h"
#include "daemon/query/select/selection.h"

bool answer_texts(query_t *query)
{
    const Track__Request *request = query->request;
    if (request->n_operands != 1 || !query->selection->has_owner) {
        return FAIL_USAGE(&query->failure, "texts takes one digest, and its owner");
    }
    if (!may_read_owner(query, KNOWN(query->selection->owner))) {
        return false;
    }
    answer_text(&query->answer, "text", NULL);
    answer_end_columns(&query->answer);
    answer_text(&query->answer, "text",
                texts_read(query->reader.transaction, query->selection->owner, request->operands[0],
                           &query->arena));
    answer_end_row(&query->answer);
    return true;
}
