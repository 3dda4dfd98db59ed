"""The cases that the stand-in passes, on the real driver."""

from driver_cases import *  # noqa: F403
