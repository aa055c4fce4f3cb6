import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from django.contrib.auth.models import User
from django.test import Client, RequestFactory

from citysafe.console.cleanup_jobs import delete_expired_allowances
from citysafe.features.voting import limits
from citysafe.models import Allowance
from citysafe.web import rate_limits
from citysafe.web.rate_limits import RateLimit, client_network
from scoring.base.caching import clear_caches
from survey.models import Vote, Voter
from survey.voting.errors import TooManyError
from tests.builders import add_images
from tests.citysafe.features.voting.calls import Api, refusal
from tests.servers import spare_port

PASSWORD = "correct horse battery"


@pytest.fixture
def clock(monkeypatch):
    class Clock:
        now = 1_800_000_000.0

        def time(self):
            return self.now

    monkeypatch.setattr(rate_limits, "time", Clock())
    monkeypatch.setattr("citysafe.console.cleanup_jobs.time", rate_limits.time)
    return rate_limits.time


def uses(limit, tries, who="somebody"):
    allowed = 0
    for _ in range(tries):
        try:
            limit.spend(who)
            allowed += 1
        except TooManyError:
            pass
    return allowed


def test_a_burst_comes_back_at_its_rate_however_hard_it_is_tried(db, clock):
    limit = RateLimit("test", burst=5, per_hour=60, refusal="No.")
    assert uses(limit, 20) == 5
    assert uses(limit, 20, "somebody else") == 5
    allowed = 0
    for _ in range(600):
        clock.now += 1
        allowed += uses(limit, 3)
    assert allowed == 10
    clock.now += 10**6
    assert uses(limit, 20) == 5


@pytest.mark.parametrize("set_back", [60, 2 * 3600, 10**8])
@pytest.mark.parametrize("used", [2, 20])
def test_setting_the_clock_back_neither_takes_nor_gives_allowance(db, clock, set_back, used):
    limit = RateLimit("test", burst=5, per_hour=60, refusal="No.")
    left = 5 - uses(limit, used)
    clock.now -= set_back
    assert uses(limit, 20) == left
    clock.now += 120
    assert uses(limit, 20) == 2


def test_processes_that_charge_in_batches_pass_the_limit_by_less_than_a_batch_each(db, clock):
    processes = [RateLimit("test", burst=100, per_hour=60, batch=10, refusal="No.") for _ in range(3)]
    assert sum(uses(process, 1) for _ in range(200) for process in processes) == 100 + 3 * 9


def test_a_flood_is_refused_without_the_database(db, clock, django_assert_num_queries):
    limit = RateLimit("test", burst=2, per_hour=60, refusal="No.")
    uses(limit, 3)
    with django_assert_num_queries(0):
        assert uses(limit, 100) == 0


@pytest.mark.parametrize(("throttle", "allowed"), [(0, 50), (1, 5), (3, 15)])
def test_the_setting_lifts_or_multiplies_the_limits(db, clock, settings, throttle, allowed):
    settings.THROTTLE = throttle
    assert uses(RateLimit("test", burst=5, per_hour=60, refusal="No."), 50) == allowed


def test_a_count_names_no_address_and_goes_once_it_has_run_out(study, clock):
    for _ in range(5):
        Api(study, client=Client(REMOTE_ADDR="203.0.113.7")).post("voters/", consent=True)
    delete_expired_allowances()
    name, digest = Allowance.objects.get().key.split(":")
    assert (name, len(bytes.fromhex(digest))) == ("consents", 3)
    clock.now += 91
    delete_expired_allowances()
    assert not Allowance.objects.exists()


@pytest.mark.parametrize(
    ("proxies", "peer", "forwarded", "origin"),
    [
        (0, "203.0.113.7", "198.51.100.1", "203.0.113.7"),
        (1, "127.0.0.1", "198.51.100.1, 203.0.113.7", "203.0.113.7"),
        (2, "127.0.0.1", "198.51.100.1, 203.0.113.7, 10.0.0.1", "203.0.113.7"),
        (2, "127.0.0.1", "198.51.100.1", "127.0.0.1"),
        (1, "127.0.0.1", "not an address", "127.0.0.1"),
        (1, "127.0.0.1", "", "127.0.0.1"),
        (1, "127.0.0.1", "203.0.113.7:51234", "203.0.113.7"),
        (1, "127.0.0.1", "[2001:db8:0:1ff::9]:51234", "2001:db8:0:100::/56"),
        (0, "::ffff:203.0.113.7", "", "203.0.113.7"),
        (0, "2001:db8:0:1ab:1:2:3:4", "", "2001:db8:0:100::/56"),
    ],
)
def test_only_our_own_proxies_say_where_a_request_comes_from(settings, proxies, peer, forwarded, origin):
    settings.PROXIES = proxies
    assert (
        client_network(RequestFactory().get("/", REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)) == origin
    )


def test_no_thread_gets_past_while_a_batch_is_being_charged(monkeypatch):
    limit = RateLimit("test", burst=5, per_hour=60, batch=5, refusal="No.")
    monkeypatch.setattr(limit, "_charge", lambda *_: time.sleep(0.1))  # slow, and then refused
    monkeypatch.setattr(limit, "_correct_for_clock", lambda *_: False)
    with ThreadPoolExecutor(8) as threads:
        assert sum(threads.map(lambda _: uses(limit, 3), range(8))) == 4


def test_300_people_behind_one_address_can_cast_100_votes_each_at_once(db, clock):
    request, calls_of_a_visit = RequestFactory().get("/"), 100 + 8  # the page also asks for pairs
    for person in range(300):
        limits.count_consent(request, "town")
        for _ in range(calls_of_a_visit):
            limits.count_call(request, "town", limits.Identity(str(person)))
    with pytest.raises(TooManyError, match="this network"):  # noqa: PT012
        for fresh_cookie in range(1000):
            limits.count_call(request, "town", limits.Identity(f"script {fresh_cookie}"))


def test_a_voter_who_is_too_fast_waits_and_loses_nothing(study, clock, monkeypatch):
    monkeypatch.setattr(limits.CALLS_OF_A_VOTER, "burst", 20)
    add_images(study, 12)
    voter = Api.voter(study)
    pair = voter.pair()
    for _ in range(38):
        pair = voter.vote(pair).json()["next"]
    refused = voter.vote(pair)
    assert refusal(refused) == (429, "too_many", None)
    assert Api.voter(study).get("pair/").status_code == 200
    clock.now += int(refused["Retry-After"])
    assert voter.vote(pair).status_code == 201
    assert Vote.objects.count() == 39


def test_a_refused_consent_makes_no_voter(study, clock, monkeypatch):
    monkeypatch.setattr(limits.CONSENTS, "burst", 5)
    assert [Api(study).post("voters/", consent=True).status_code for _ in range(10)] == [201] * 9 + [429]
    assert Voter.objects.count() == 9


@pytest.fixture
def admin(db):
    return User.objects.create_superuser("admin", password=PASSWORD)


def sign_in(password, address="203.0.113.7", page="/console/login/", username="admin"):
    return Client(REMOTE_ADDR=address).post(page, {"username": username, "password": password})


@pytest.mark.parametrize("page", ["/console/login/", "/admin/login/"])
def test_after_ten_wrong_passwords_even_the_right_one_must_wait(admin, clock, page):
    assert {sign_in("wrong", page=page).status_code for _ in range(10)} == {200}
    clear_caches()  # as another process would find it
    refused = sign_in(PASSWORD, page=page)
    assert refused.status_code == 429
    assert "too many wrong passwords" in refused.text
    clock.now += int(refused["Retry-After"])
    assert sign_in(PASSWORD, page=page).status_code == 302


def test_one_network_cannot_lock_the_owner_out(admin, clock):
    for _ in range(150):
        clock.now += 30
        sign_in("wrong")
    assert sign_in(PASSWORD, address="198.51.100.1").status_code == 302


def test_guesses_are_limited_over_accounts_and_over_networks(admin, clock):
    over_accounts = [sign_in("wrong", username=f"user{number}").status_code for number in range(32)]
    over_networks = [sign_in("wrong", address=f"198.51.100.{number}").status_code for number in range(102)]
    assert (over_accounts.count(200), over_networks.count(200)) == (30, 100)


def test_right_passwords_use_up_nothing(admin, clock):
    assert {sign_in(PASSWORD).status_code for _ in range(35)} == {302}


def test_an_open_session_cannot_be_used_to_guess_the_password(admin, client, clock):
    client.force_login(admin)
    answers = [client.post("/console/password/", {"old_password": "wrong"}).status_code for _ in range(11)]
    assert answers == [200] * 10 + [429]


def test_a_script_with_fresh_cookies_and_forged_addresses_is_stopped_by_every_process(new_site):
    site = new_site(WEB_PROCESSES=2, BROKER_URL=f"redis://127.0.0.1:{spare_port()}/0")  # so no workers start
    site.run("study", "create", "town")
    site.serve()

    def consent(number):
        forged = {"X-Forwarded-For": f"198.51.{number // 256}.{number % 256}", "Connection": "close"}
        return api.post("voters/", json={"consent": True}, headers=forged | {"Cookie": ""}).status_code

    with site.api("town") as api, ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(consent, range(600)))
    assert set(answers) == {201, 429}
    assert 500 <= answers.count(201) <= 515  # each process may pass it by four, and a few come back
    assert httpx.get(f"{site.url}/healthz").status_code == 200
    assert "198.51." not in site.logs()
