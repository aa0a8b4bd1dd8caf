import pytest

from coilwatch.errors import BadInputError
from coilwatch_cli.services import alerting


def models_of(monkeypatch, *flags):
    started = []
    monkeypatch.setattr(alerting, "run_service", lambda _, serve, __: started.append(serve))
    alerting.command.main(list(flags), standalone_mode=False)
    return started[0].args[0].models


def test_named_models_are_called_beside_those_of_the_older_flags(monkeypatch):
    monkeypatch.setenv("COILWATCH_MODELS", "north=a:1 south=b:2")

    assert models_of(monkeypatch, "--gaf", "none", "--convnext", "c:3") == {
        "convnext": "dns:///c:3",
        "north": "dns:///a:1",
        "south": "dns:///b:2",
    }


@pytest.mark.parametrize(
    ("flags", "message"),
    [(["a:1"], "NAME=HOST:PORT"), (["baseline=a:1"], "cannot be called"), (["a=b:1"] * 2, "twice")],
)
def test_a_mistaken_model_is_refused(monkeypatch, flags, message):
    with pytest.raises(BadInputError, match=message):
        models_of(monkeypatch, *(f"--model={flag}" for flag in flags))
