"""The output of Ascend's cycle-accurate simulator (CAModel), in all the forms that the tools write."""

from npulens.readers.ascend_sim import layout
from npulens.readers.reader import OnUse, Reader

KIND = "ascend-sim"
READER = Reader(KIND, layout.wants, layout.detect, layout.identify, OnUse(f"{__name__}.merge"), layout.passes_over)
