"""Command lines are stored with their secrets masked."""

import shlex

from harness import SHIM, WORKLOAD

MASKED = {
    "--api-token=hunter2": "--api-token=***",
    "--api-token hunter2": "--api-token ***",
    "-password -hunter2": "-password ***",
    "--no-auth --Key hunter2": "--no-auth --Key ***",
    "HF_TOKEN=hunter2": "HF_TOKEN=***",
    "--set=db.passwd=hunter2": "--set=db.passwd=***",
    "--name=hunter2-secret": "--name=***",
    "--db=postgres://me:hunter2@host/db": "--db=postgres://***",
    "https://host/hooks/hunter2": "https://***",
    "-H 'Authorization: Bearer hunter2'": "-H Authorization:***",
    """'{"api_key" : "hunter2"}'""": """'{"api_key" :***'""",
    "'python a.py --credentials hunter2'": "'python a.py --credentials ***'",
    "tokenizer.py --lr=3 --key= data": "tokenizer.py --lr=3 --key= data",
}
GIVEN, KEPT = (shlex.split(" ".join(lines)) for lines in (MASKED, MASKED.values()))
JOB = [WORKLOAD, "kernel=k", "launch=1", "exit=0", *GIVEN]


def test_the_shim_and_run_mask_each_kind_of_secret(track):
    track.call(JOB, env={"LD_PRELOAD": SHIM, "ASAN_OPTIONS": "verify_asan_link_order=0"})
    track.run(*JOB)
    commands = [session["command"] for session in track.rows("sessions", "--all")]
    assert [command[4:] for command in commands] == [KEPT, KEPT]


def test_no_secret_reaches_a_file_and_the_job_gets_them_all(track):
    track.run("env", "HF_TOKEN=hunter2", *JOB, options=["--output", "out"])
    files = [file.read_bytes() for file in (track.root / "out").iterdir()]
    assert [(b"--api-token=***" in file, b"hunter2" in file) for file in files] == [
        (True, False)
    ] * 2
    assert track.run("echo", "--api-token=hunter2").stdout == "--api-token=hunter2\n"
