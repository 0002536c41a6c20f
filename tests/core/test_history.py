"""A DataFrame given as a forecast's history is read as a log is."""

import numpy as np
import pandas as pd

from gpssm_core import learn
from tests.core.made_up_logs import A, B
from tests.core.test_frames import HOURS


def test_a_frame_as_a_forecasts_history():
    frame = pd.DataFrame({"a": A, "b": B}, HOURS)
    model = learn(frame, lags=2, sensor_noise=False)

    def forecast(history):
        return model.forecast(2, history, samples=200).mean

    for history in (frame[::-1], frame[["b", "a"]].assign(c=A * B), frame.tail(2)[::-1]):
        np.testing.assert_array_equal(forecast(history), forecast(None))
    holed = frame.astype("Float64")
    holed.iloc[-2] = pd.NA
    expected = forecast(holed.to_numpy(float, na_value=np.nan))
    for history in (holed, frame.drop(HOURS[-2])):
        np.testing.assert_array_equal(forecast(history), expected)
