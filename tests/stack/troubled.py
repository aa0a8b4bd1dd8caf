"""`coilwatch`, but a service misbehaves once, when the test leaves it an order in a file."""

import asyncio
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from coilwatch.serving import health
from coilwatch_cli.main import main


def delay_s():
    """Take the order, if there is one, and return how long to hold the batch in hand."""
    path, order = Path(os.environ["ORDER"]), None
    with suppress(FileNotFoundError):
        order = path.read_text()
        path.unlink()
    if order == "raise":
        raise ZeroDivisionError("a fault in the program")
    if order == "stall":
        health.STALLED_S = 2.0
    return {"stall": 3600, "dawdle": 1}.get(order, 0)


def trouble_processor(processor):
    process = processor.process

    async def troubled(self, records):
        await asyncio.sleep(delay_s())
        return await process(self, records)

    processor.process = troubled


def trouble_model(app):
    predict = app.predict

    def troubled(classifier, request):
        time.sleep(delay_s() if request.windows else 0)
        return predict(classifier, request)

    app.predict = troubled


if __name__ == "__main__":
    if "inference" in sys.argv:
        from coilwatch_inference import app

        trouble_model(app)
    elif "windowing" in sys.argv:
        from coilwatch_windowing.processor import Windowing

        trouble_processor(Windowing)
    elif "alerting" in sys.argv:
        from coilwatch_alerting.processor import Alerting

        trouble_processor(Alerting)
    main()
