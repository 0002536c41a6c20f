"""The limit on a model's memory, which is known before any pairs are made."""

from gpssm_core.wording import count
from gpssm_ui.errors import SettingError
from gpssm_ui.framework.page import MOST_MEGABYTES
from gpssm_ui.framework.view import View
from gpssm_ui.model.data_columns import table_of
from gpssm_ui.model.keys import measured_count

# The states, each with every lag, that an equilibrium, its check and its band keep between them.
_SIMULATED_STATES = 250_000
_MEGABYTES_PER_NUMBER = 8e-6


def require_room(view: View) -> None:
    """One lag fits whatever file can be read. Each further one adds a copy of every state."""
    if (lags := view.get("lags") or 1) == 1:
        return
    rows = len(table_of(view).lines) // view.get("thin", 1) + _SIMULATED_STATES
    per_lag = rows * measured_count(view) * _MEGABYTES_PER_NUMBER
    if lags * per_lag > MOST_MEGABYTES:
        raise SettingError(
            f"With {lags} lags the model would take {count(lags * per_lag)} MB, and the limit is "
            f"{MOST_MEGABYTES} MB. Lower Lags to {int(MOST_MEGABYTES / per_lag)}, or tick fewer "
            "States.",
            "lags",
        )
