"""`survey --report`: units ranked by how far each is from the others."""

from collections import Counter
from collections.abc import Mapping, Sequence

from coilwatch.baseline.survey import SurveyedUnit
from coilwatch.indicator_words import words_of
from coilwatch.reports.page import render
from coilwatch.reports.recordings import RecordingFacts, period_words


def survey_page(
    units: Sequence[SurveyedUnit], facts: Mapping[str, RecordingFacts], unread: Mapping[str, str]
) -> str:
    """`facts` are by each unit's name, and `unread` gives the reason by each file's."""
    recordings = list(facts.values())
    compared = [unit for unit in units if unit.score is not None]
    return render(
        "survey.html",
        units=units,
        facts=facts,
        unread=unread,
        compared=len(compared),
        odd=[facts[unit.name].name for unit in compared if (unit.score or 0) >= 1],
        period=period_words(recordings),
        sensors=dict.fromkeys(sensor for one in recordings for sensor in one.sensors),
        cannot_see=Counter(reason for unit in units for reason in unit.unseen.values()),
        simulated=any(one.simulated for one in recordings),
        words_of=words_of,
    )
