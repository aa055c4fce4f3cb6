"""Participants, and the settings that they meet."""

from survey.models import Panel
from tests.citysafe.features.voting.calls import Api

CODES = {"completed": "DONE42", "no_consent": "NOPE42", "screened_out": "OUT42", "failed_attention": "LAX42"}


def configure(study, **settings):
    for name, value in settings.items():
        setattr(study, name, value)
    study.save()


def use_panel(study, quota=3, **fields):
    configure(study, quota=quota)
    return Panel.objects.create(
        study=study, **{f"{name}_code": code for name, code in CODES.items()}, **fields
    )


def add_screener(study):
    return study.background_questions.create(
        text="Do you live here?", options=["Yes", "No"], screening_out=["No"]
    )


def recruit(study, participant="pid0001", *, expect=201, **body):
    api = Api(study)
    link = {"PROLIFIC_PID": participant, "SESSION_ID": "session1", "STUDY_ID": "study1"}
    assert api.post("voters/", consent=True, panel=link, **body).status_code == expect
    return api


def standing(api, **query):
    return api.get("voters/me/", **query).json()


def obedient(pair):
    return {"“Equal”.": "equal", "“Skip”.": "skip"}.get(pair["question"].split()[-1], "left")


def take_part(api, choose=obedient, most=500):
    """Follows the turns as the page does, and gives the pairs that were shown."""
    shown = []
    while len(shown) < most and (turn := standing(api)["turn"]):
        pair, left = turn["pair"], most if turn["votes"] is None else max(turn["votes"], 1)
        while pair and left and len(shown) < most:
            shown.append(pair)
            left -= not pair.get("slot", "").startswith("check")
            pair = api.vote(pair, choose(pair)).json()["next"]
    return shown
