"""The URL keys that turn a data set into pairs, and the pairs that they make."""

from gpssm_core.checks import InputError
from gpssm_core.data.result import Transitions
from gpssm_ui.params import Param, Settings
from gpssm_ui.view import View

DATA_PARAMS: tuple[Param, ...] = ()


def data_state_count(settings: Settings) -> int:
    """States of the model, lags included."""
    return 1


def transitions(view: View) -> Transitions:
    raise InputError("system is data, but no data set has been chosen.")


def data_script(view: View) -> str:
    """Python that sets `data` to the view's Transitions."""
    return ""
