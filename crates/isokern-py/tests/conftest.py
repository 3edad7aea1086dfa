"""Tests run on every device present, or on the one that ISOKERN_DEVICE names."""

import os

import isokern
import numpy as np
import pytest

DEVICES = [isokern.Device()] if os.environ.get("ISOKERN_DEVICE") else isokern.devices()


@pytest.fixture(params=DEVICES, ids=lambda device: device.name)
def device(request):
    return request.param


@pytest.fixture
def cuda():
    for device in DEVICES:
        if device.name.startswith("cuda"):
            return device
    pytest.skip("there is no CUDA device")


@pytest.fixture
def rng():
    return np.random.default_rng(1)
