"""The script that reproduces the main panel's numbers."""

from gpssm_ui.framework.view import View
from gpssm_ui.model.script import arguments, model_script
from gpssm_ui.model.training_data import training_data
from gpssm_ui.views.trajectories.forecast import COVERED, LEAVES, final_label
from gpssm_ui.views.trajectories.results import is_forecast, tube_arguments


def script(view: View) -> str:
    training = training_data(view)
    lines = [
        _tube_script(view),
        "centre = tube.quantile(0.5)[tube.last_step]",
        "lower, upper = (edge[tube.last_step] for edge in tube.band())",
        "for name, low, high in zip(model.names, lower, upper):",
        '    print(f"95% band of the final {name}: {low} to {high}")',
        "results = {}",
        *(
            f"results[{final_label(training, i)!r}] = centre[{i}]"
            for i in range(min(training.space.measured, 3))
        ),
        "if tube.leaves_data_at is not None:",
        f"    results[{LEAVES!r}] = tube.leaves_data_at",
    ]
    if training.system:
        lines += [
            f"truth = system.trajectory({arguments(x0=view['x0'], steps=view['steps'])})",
            f"results[{COVERED!r}] = tube.coverage(truth.states).share",
        ]
    lines.append("print(tube.headline(truth))" if training.system else "print(tube.summary)")
    return model_script(view) + "\n".join(lines) + "\n"


def _tube_script(view: View) -> str:
    method = view["method"][0]
    if is_forecast(view, method):
        call = arguments(**{key: view[key] for key in ("steps", "samples", "seed")})
        return f"tube = model.forecast({call})"
    call = arguments(method=method, samples=view["samples"], **tube_arguments(view))
    return f"from gpssm_core.propagation import propagate\ntube = propagate(model, {call})"
