import pytest

from coilwatch_cli.commands import serve


@pytest.mark.parametrize("service", serve.command.commands.values(), ids=lambda one: one.name)
def test_each_flag_of_a_service_is_also_a_variable(service):
    for option in service.params:
        variable = option.opts[0].replace("--", "coilwatch_").replace("-", "_").upper()
        # COILWATCH_MODEL is the inference service's folder.
        is_plural = (service.name, variable) == ("alerting", "COILWATCH_MODEL")
        assert option.envvar == variable + "S" * is_plural


def test_the_gateway_takes_its_file_flags_from_variables(monkeypatch):
    monkeypatch.setenv("COILWATCH_SIGNAL", "flux=1,2,3 vibration=4")
    monkeypatch.setenv("COILWATCH_LINE_HZ", "60")

    given = serve.command.commands["gateway"].make_context("gateway", []).params

    assert (given["signal"], given["line_hz"]) == (("flux=1,2,3", "vibration=4"), 60)
