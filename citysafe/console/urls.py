from django.contrib.auth.views import LoginView, LogoutView
from django.urls import path, re_path

from citysafe.console import accounts, imports, jobs, overview, photos, results, studies, team, tokens
from citysafe.site.routes import Routes, Section

ROUTES = Routes(
    staff=[
        path("", studies.home, name="home"),
        path("new/", studies.new_study, name="new-study"),
        path("login/", LoginView.as_view(template_name="console/login.html"), name="login"),
        path("logout/", LogoutView.as_view(), name="logout"),
        path("password/", accounts.ChangePassword.as_view(), name="password"),
        path("setup/<str:token>/", accounts.setup, name="setup"),
        path("join/<slug:secret>/", team.join, name="join"),
        re_path(r"^thumbnails/(?P<key>[0-9a-f]{32})\.webp\Z", photos.thumbnail, name="thumbnail"),
    ],
    console=[
        path("", overview.overview, name="overview"),
        path("state/", studies.change_state, name="state"),
        path("photos/", photos.photos, name="photos"),
        path("import/", imports.imports, name="import"),
        path("upload/<slug:name>/", jobs.upload, name="upload"),
        path("jobs/", jobs.jobs, name="jobs"),
        path("jobs/<int:job_id>/", jobs.job_page, name="job"),
        path("scores/", results.runs, name="runs"),
        path("scores/<int:run_id>/pin/", results.pin_run, name="pin-run"),
        path("exports/", results.exports, name="exports"),
        path("team/", team.team, name="team"),
        path("team/<int:member_id>/", team.change_member, name="change-member"),
        path(
            "invitations/<int:invitation_id>/withdraw/", team.withdraw_invitation, name="withdraw-invitation"
        ),
        path("tokens/", tokens.tokens, name="tokens"),
        path("tokens/<int:token_id>/revoke/", tokens.revoke_token, name="revoke-token"),
        path("tokens/<int:token_id>/take-over/", tokens.take_over_token, name="take-over-token"),
        path("settings/", studies.settings, name="settings"),
        path("delete/", studies.delete_study, name="delete-study"),
    ],
    sections=[
        Section("Overview", "console:overview"),
        Section("Photos", "console:photos"),
        Section("Import", "console:import", editors_only=True),
        Section("Scores", "console:runs"),
        Section("Exports", "console:exports", editors_only=True),
        Section("Team", "console:team", editors_only=True),
        Section("API", "console:tokens", editors_only=True),
        Section("Settings", "console:settings", editors_only=True),
    ],
)
