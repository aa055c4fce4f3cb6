from django.urls import path

from citysafe.api.voting import Standing
from citysafe.participants import editing, my_data, recruitment, reviewing, translating, views
from citysafe.site.routes import Routes, Section

ROUTES = Routes(
    pages=[
        path("", views.vote, name="vote"),
        path("declined/", views.declined, name="declined"),
        path("credits/", my_data.photo_credits, name="photo-credits"),
        path("my-data/", my_data.my_data, name="my-data"),
        path("my-data/download/", my_data.download, name="my-data-download"),
        path("my-data/erased/", my_data.erased, name="erased"),
        path("my-data/erased-in-part/", my_data.erased, name="erased-in-part"),
    ],
    api=[path("voters/me/", Standing.as_view(), name="standing")],
    console=[
        path("survey/", editing.survey, name="survey"),
        path("survey/background/<int:pk>/remove/", editing.remove_background, name="remove-background"),
        path("survey/translations/", translating.translations, name="translations"),
        path("survey/preview/", editing.preview, name="preview"),
        path("recruitment/", recruitment.recruitment, name="recruitment"),
        path("recruitment/approvals.csv", recruitment.approval_list, name="approval-list"),
        path("voters/", reviewing.voters, name="voters"),
        path("voters/exclude/", reviewing.exclude, name="exclude-voters"),
        path("voters/find/", reviewing.find, name="find-voter"),
        path("voters/<int:pk>/", reviewing.voter, name="voter"),
        path("voters/<int:pk>/data/", reviewing.voter_data, name="voter-data"),
    ],
    sections=[
        Section("Survey", "console:survey"),
        Section("Recruitment", "console:recruitment", editors_only=True),
        Section("Voters", "console:voters", editors_only=True),
    ],
)
