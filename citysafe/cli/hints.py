"""Commands for messages to suggest, written so that they can be run as they stand."""

from survey.models import Question


def command_for(question: Question, verb: str, *arguments: str) -> str:
    """Such as `citysafe train lisbon --question lively`. The study's first question needs no option."""
    option = () if question == question.study.question() else ("--question", question.key)
    return " ".join(["citysafe", verb, question.study.slug, *arguments, *option])
