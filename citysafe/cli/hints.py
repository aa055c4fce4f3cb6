"""Builds the command lines that messages suggest, ready to be run."""

from survey.models import Question


def command_for(question: Question, verb: str, *arguments: str) -> str:
    """The command for a question, such as `citysafe train lisbon --question lively`."""
    option = () if question == question.study.question() else ("--question", question.key)
    return " ".join(["citysafe", verb, question.study.slug, *arguments, *option])
