"""The check that ./dev lint runs on the includes."""

import layers
import pytest


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({"shim/host/a.c": '#include "shim/record/rows.h"'}, "shim/host may not use"),
        ({"shim/gpu/cuda/a.c": '#include "shim/gpu/level_zero/a.h"'}, "may not use"),
        ({"daemon/metrics/a.h": '#include "daemon/query/query.h"'}, "may not use"),
        ({"client/run/a.c": '#include "../commands/listing.h"'}, "may not use"),
        ({"daemon/model/a.c": "#include <lmdb.h>"}, "only daemon/store"),
        ({"shim/loose.c": ""}, "in no layer"),
        ({f"shim/send/{n}.c": "" for n in range(17)}, "17 .c files"),
    ],
)
def test_it_finds(tmp_path, files, fault):
    for name, text in {**files, "shim/send/fine.h": '#include "proto/base/buffer.h"'}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    [found] = layers.faults(tmp_path)
    assert fault in found
