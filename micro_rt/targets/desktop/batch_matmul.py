"""Desktop TFLite's BATCH_MATMUL."""

import numpy as np

from micro_rt.targets.desktop.common import inherit
from micro_rt.targets.tflm.batch_matmul import OPERATORS

TFLITE_2_14 = {"BATCH_MATMUL": inherit(OPERATORS["BATCH_MATMUL"]).tuned(per_tensor_product=np.float32)}
