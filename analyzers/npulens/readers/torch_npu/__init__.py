"""The profiles of torch_npu and MindSpore on Ascend, as Text or Db, and a `kernel_details.csv` alone."""

from npulens.readers.reader import OnUse, Reader
from npulens.readers.torch_npu.layout import companions, detect, identify, passes_over, wants

KIND = "torch-npu"
READER = Reader(KIND, wants, detect, identify, OnUse(f"{__name__}.exports"), passes_over, companions)
