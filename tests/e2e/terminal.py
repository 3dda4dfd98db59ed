"""A real terminal: tmux, on a socket of the test's own."""

import re
import shutil

import pytest
from harness import wait_until


class Terminal:
    def __init__(self, track, command):
        if not shutil.which("tmux"):
            pytest.skip("no tmux: ./dev test installs it")
        self.track, self.socket = track, track.root / f"tmux{len(list(track.root.iterdir()))}"
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", "150", "-y", "24", command)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.tmux("kill-server", status=None)

    def tmux(self, *arguments, status=0):
        return self.track.call(["tmux", "-S", self.socket, *arguments], status=status).stdout

    def wait_for(self, pattern):
        def look():
            screen = self.tmux("capture-pane", "-p")
            return re.search(pattern, screen, re.MULTILINE) and screen

        return wait_until(look, f"the screen shows {pattern}")
