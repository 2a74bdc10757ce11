"""What `msprof op` measured on a real chip: one kernel's time, and how busy each pipe of each core was."""

from npulens.readers.ascend_onboard.layout import detect, identify, wants
from npulens.readers.reader import OnUse, Reader

KIND = "ascend-onboard"
READER = Reader(KIND, wants, detect, identify, OnUse(f"{__name__}.merge"))
