"""The schedule that Axera's Pulsar2 compiler writes with `--compiler.npu_perf`."""

from npulens.readers.pulsar2 import layout
from npulens.readers.reader import OnUse, Reader

KIND = "pulsar2"
READER = Reader(
    KIND,
    layout.wants,
    layout.detect,
    layout.identify,
    OnUse(f"{__name__}.merge"),
    companions=layout.companions,
    generated=layout.generated,
)
