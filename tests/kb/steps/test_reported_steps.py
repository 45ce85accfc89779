"""The step for one-line pastes whose wording or numbers tell two situations apart."""

import pytest

SAVED = "RuntimeError: one of the variables needed for gradient computation has been modified by an inplace operation: "
PRODUCT = "RuntimeError: mat1 and mat2 shapes cannot be multiplied "
CAST = "RuntimeError: result type Float can't be cast to the desired output type "
SIZES = "RuntimeError: The size of tensor a (4) must match the size of tensor b (3) at non-singleton dimension "
KEY = "ValueError: API key must be 40 characters long, yours was "
JOINED = "RuntimeError: Sizes of tensors must match except in dimension 1. Expected size "
NO_FILE = "FileNotFoundError: [WinError 2] The system cannot find the file specified"
NO_LIBRARY = ": cannot open shared object file: No such file or directory"
NO_DATA = """  File "train.py", line 9, in main\n    {}\nAttributeError: 'NoneType' object has no attribute 'data'"""


@pytest.mark.parametrize(
    ("words", "paste", "look_alike"),
    [
        (
            "broadcast_buffers=False",
            f"{SAVED}[torch.cuda.FloatTensor [96]] is at version 3; expected version 2 instead.",
            f"{SAVED}[torch.cuda.FloatTensor [96]], which is output 0 of ExpBackward0, is at version 1",
        ),
        (
            "before its optimizer's",
            f"{SAVED}[torch.cuda.FloatTensor [32, 16, 4, 4]] is at version 2; expected version 1 instead.",
            f"{SAVED}[torch.cuda.FloatTensor [8, 3, 224, 224]] is at version 2; expected version 1 instead.",
        ),
        ("Assign the gradient", NO_DATA.format("a.grad.data = b.grad.data"), NO_DATA.format("size = a.grad.data")),
        ("one model family", f"{PRODUCT}(231x1024 and 768x320)", f"{PRODUCT}(32x1024 and 768x10)"),
        ("bitsandbytes", f"{PRODUCT}(40x2048 and 1x2097152)", f"{PRODUCT}(40x2048 and 1x64)"),
        ("gain[3].long()", f"{CAST}long int", f"{CAST}Long"),
        ("gain[3].long()", f"{CAST}__int64", f"{CAST}Long"),
        ("alpha channel", f"{SIZES}0", f"{SIZES}2"),
        (
            "Normalize((0.5,), (0.5,))",
            "RuntimeError: output with shape [1, 64, 48] doesn't match the broadcast shape [3, 64, 48]",
            "RuntimeError: output with shape [1, 64] doesn't match the broadcast shape [3, 64]",
        ),
        (
            "weights file",
            "RuntimeError: shape '[256, 128, 3, 3]' is invalid for input of size 100003",
            "RuntimeError: shape '[256, 128, 3, 3]' is invalid for input of size 36864",
        ),
        ("ffmpeg", NO_FILE, f"{NO_FILE}: 'runs/a.pt'"),
        (
            "total stride",
            f"{JOINED}24 but got size 23 for tensor number 1",
            f"{JOINED}24 but got size 8 for tensor number 1",
        ),
        ("cudatoolkit", f"ImportError: libcudart.so.10.1{NO_LIBRARY}", f"ImportError: libcudart.so.12{NO_LIBRARY}"),
        ("0.22.3", f"{KEY}86", f"{KEY}8"),
        (
            "WANDB__SERVICE_WAIT",
            "ServiceStartTimeoutError: Timed out waiting for wandb service to start after 30.0 seconds.",
            "wandb: ERROR Run initialization has timed out after 90.0 sec.",
        ),
        (
            "launch script",
            "RuntimeError: No CUDA GPUs are available",
            "RuntimeError: Found no NVIDIA driver on your system.",
        ),
        (
            "SyncBN",
            "AssertionError: Default process group is not initialized",
            "KeyError: 'LOCAL_RANK'",
        ),
        (
            "--shm-size",
            "RuntimeError: NCCL Error 2: unhandled system error",
            "n1:41:45 [0] include/socket.h:403 NCCL WARN Connect to 10.0.0.2<40001> failed : Connection timed out",
        ),
        (
            "newer PyTorch build",
            "RuntimeError: cuDNN error: CUDNN_STATUS_EXECUTION_FAILED",
            "RuntimeError: cuDNN error: CUDNN_STATUS_NOT_INITIALIZED",
        ),
        (
            "onnxruntime-gpu",
            f"Failed to load library libonnxruntime_providers_cuda.so with error: libcublasLt.so.11{NO_LIBRARY}",
            f"Failed to load library libonnxruntime_providers_cuda.so with error: libcublasLt.so.12{NO_LIBRARY}",
        ),
    ],
)
def test_a_narrow_step_is_given_for_its_paste_and_not_for_the_look_alike(bundled, words, paste, look_alike):
    assert words in bundled.match(paste).step.text
    assert words not in bundled.match(look_alike).step.text
