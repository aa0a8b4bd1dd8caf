import asyncio
from contextlib import suppress

import click


@click.command("demo")
@click.option(
    "--open", "with_console", is_flag=True, help="Show the web console, and run until Ctrl-C."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=0,
    help="For --open, on 127.0.0.1. Default: any that is free.",
)
@click.option("--no-browser", is_flag=True, help="For --open: only print the console's address.")
@click.option("--fast", is_flag=True, help="Do not pause between bursts.")
@click.option("--json", "as_json", is_flag=True, help="Print the alerts as the topic carries them.")
def command(with_console: bool, port: int, no_browser: bool, fast: bool, as_json: bool) -> None:
    """Watch a small simulated fleet, in which two faults set in."""
    from coilwatch_cli.demo.run import Demo

    demo = Demo(fast, as_json)
    if with_console:
        with suppress(KeyboardInterrupt):
            asyncio.run(demo.run_with_console(port, not no_browser))
    else:
        asyncio.run(demo.run())
