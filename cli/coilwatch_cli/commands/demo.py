import asyncio

import click


@click.command("demo")
@click.option("--fast", is_flag=True, help="Do not pause between bursts.")
@click.option("--json", "as_json", is_flag=True, help="Print the alerts as the topic carries them.")
def command(fast: bool, as_json: bool) -> None:
    """Watch a small simulated fleet, in which two faults set in."""
    asyncio.run(_run(fast, as_json))


async def _run(fast: bool, as_json: bool) -> None:
    from coilwatch.models.bundle import find_bundles
    from coilwatch.models.classifier import Classifier
    from coilwatch_cli.demo import show
    from coilwatch_cli.demo.fleet import fleet_of, make_transformers
    from coilwatch_cli.demo.pipeline import LocalPipeline

    transformers, narrator = make_transformers(), show.Narrator(as_json)
    classifiers = map(Classifier, find_bundles(None).values())
    pipeline = LocalPipeline(classifiers, fleet_of(transformers), narrator.hear)
    narrator.say("Four simulated transformers send flux, vibration and ultrasound.")
    narrator.say("First a healthy week, from which each one's baseline is learnt.")
    await show.send_history(pipeline, transformers)
    narrator.say("Now live, two bursts a second.\n")
    await show.play(
        pipeline, transformers, narrator, range(show.ROUNDS), 0 if fast else show.ROUND_S
    )
    narrator.sum_up()
